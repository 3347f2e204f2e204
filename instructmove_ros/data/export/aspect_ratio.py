"""Gives simulated and real images one aspect ratio, so that no black bars tell them apart.

A simulated camera of any size holds the camera's native view in its middle, and may lose the rest.
"""

from collections.abc import Sequence

from instructmove_ros.data.export.roboorchard_source import TASK
from instructmove_ros.data.export.selection import Recording
from instructmove_ros.data.export.source import Size
from instructmove_ros.geometry import Array
from instructmove_ros.robot.cameras import NATIVE_RESOLUTION

_SMALLEST_SIDE = 16  # Pixels: the least that a manifest can state.
_SAME = 1.02  # Ratios this close leave no bars to speak of.


def differ_in_aspect(sizes: Sequence[Size]) -> bool:
    ratios = [width / height for width, height in sizes]
    return max(ratios) > _SAME * min(ratios)


def common_aspect(chosen: Sequence[Recording]) -> float | None:
    """The ratio to crop simulated images to. None if there is no need, or no way."""
    whole = camera_sizes(chosen, None)
    aspect = max(width / height for width, height in whole)
    cut = camera_sizes(chosen, aspect)
    keeps_the_view = aspect <= _SAME * NATIVE_RESOLUTION[0] / NATIVE_RESOLUTION[1]
    possible = keeps_the_view and min(map(min, cut)) >= _SMALLEST_SIDE
    return aspect if possible and differ_in_aspect(whole) and not differ_in_aspect(cut) else None


def camera_sizes(chosen: Sequence[Recording], aspect: float | None) -> list[Size]:
    return sorted({_cut(size, aspect_of(each, aspect)) for each in chosen for size in each.sizes})


def aspect_of(recording: Recording, aspect: float | None) -> float | None:
    """The ratio to crop one recording to. Only our own simulation's images have room to spare."""
    return None if recording.label.backend.has_drivers or recording.label.task == TASK else aspect


def cropped(image: Array, aspect: float | None) -> Array:
    height, width = image.shape[:2]
    _, kept = _cut((width, height), aspect)
    return image[(height - kept) // 2 :][:kept]


def _cut(size: Size, aspect: float | None) -> Size:
    return (size[0], min(round(size[0] / aspect), size[1])) if aspect else size
