"""Gives a dataset one set of cameras, and each camera one view and size.

Else a policy could tell the sources apart by scale or by black bars, and no lens would be its own.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Self

from instructmove_ros.config.cameras import MIN_SIDE
from instructmove_ros.data.export.selection import Recording
from instructmove_ros.data.export.source import Size
from instructmove_ros.data.images import policy_size
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.views import Crop, alike, crop_to, describe, shared_view, size_of


@dataclass(frozen=True)
class Framing:
    """What a dataset shows of its recordings."""

    views: Mapping[str, Intrinsics]
    """By camera."""
    sizes: tuple[Size, ...]
    """Those of the recorded images, once they are cropped."""
    size: Size
    """The default size of the dataset's images, which enlarges none."""
    cropped: bool = False

    @classmethod
    def of(cls, chosen: Sequence[Recording], wanted: Sequence[str], *, crop: bool) -> Self:
        """The framing of the `wanted` cameras, or all. Unlike views are refused without `crop`."""
        cameras = _cameras(chosen, wanted)
        lenses = {name: Counter(each.lenses[name] for each in chosen) for name in cameras}
        unlike = [name for name in cameras if not alike(*lenses[name])]
        if unlike and not crop:
            raise InstructMoveError(
                f"{_unlike_views(chosen, unlike[0])}; add --crop to keep the view that all share, "
                "or export each kind by itself"
            )
        if unlike:
            return cls._cropped(chosen, lenses)
        views = {name: counts.most_common(1)[0][0] for name, counts in lenses.items()}
        sizes = {size_of(lens) for counts in lenses.values() for lens in counts}
        own = (_own_size(each, size_of(each.lenses[name])) for each in chosen for name in cameras)
        return cls(views, tuple(sorted(sizes)), min(own, key=math.prod))

    @classmethod
    def _cropped(cls, chosen: Sequence[Recording], lenses: Mapping[str, Counter]) -> Self:
        views = {}
        for name, counts in lenses.items():
            view = shared_view(counts)
            if view is None or min(size_of(view)) < MIN_SIDE:
                raise InstructMoveError(
                    f"{_unlike_views(chosen, name)}, and too little is in both; "
                    "export each kind by itself"
                )
            views[name] = view
        # One size holds all cameras, so they need one shape.
        aspect = median_low(view.width / view.height for view in views.values())
        views = {name: view.at((round(1000 * aspect), 1000)) for name, view in views.items()}
        width = min(_sharpest(each, views) for each in chosen)
        width, height = (max(2 * round(x / 2), MIN_SIDE) for x in (width, width / aspect))
        size = width, height
        return cls({name: view.at(size) for name, view in views.items()}, (size,), size, True)

    def crops(self, recording: Recording) -> dict[str, Crop]:
        """By camera, the part of a recording's images that is exported."""
        lenses = {name: recording.lenses[name] for name in self.views}
        return {
            name: crop_to(lens, self.views[name]) if self.cropped else Crop(0, 0, *size_of(lens))
            for name, lens in lenses.items()
        }


def _cameras(chosen: Sequence[Recording], wanted: Sequence[str]) -> list[str]:
    known = dict.fromkeys(name for each in chosen for name in each.lenses)
    named = {choose("camera", name, known) for name in wanted} or set(known)
    cameras = [name for name in known if name in named]
    shared = [name for name in known if all(name in each.lenses for each in chosen)]
    if partial := next((name for name in cameras if name not in shared), None):
        having, lacking = (
            next(each.path for each in chosen if (partial in each.lenses) == has)
            for has in (True, False)
        )
        remedy = f"give --cameras {','.join(shared)}, which all have, or " if shared else ""
        raise InstructMoveError(
            f"{having} has the camera {partial}, and {lacking} has not; "
            f"{remedy}export each rig by itself"
        )
    return cameras


def _unlike_views(chosen: Sequence[Recording], camera: str) -> str:
    """Names two recordings in which a camera's views are unlike."""
    examples = {each.lenses[camera]: each.path for each in reversed(chosen)}
    lenses = list(reversed(examples))
    pairs = ((a, b) for a in lenses for b in lenses if not alike(a, b))
    pair = next(pairs, (lenses[0], lenses[-1]))
    first, second = (f"{describe(x)} at {x.width}x{x.height} in {examples[x]}" for x in pair)
    return f"the {camera} camera sees {first}, and {second}"


def _own_size(recording: Recording, size: Size) -> Size:
    """The size that a recording asks for. A live one has its cameras', and not a policy's."""
    return policy_size(size) if recording.is_live else size


def _sharpest(recording: Recording, views: Mapping[str, Intrinsics]) -> float:
    """The most pixels that any camera of a recording has across its view."""
    widths = []
    for name, view in views.items():
        lens = recording.lenses[name]
        widest = _own_size(recording, size_of(lens))[0]
        widths.append(min(view.width / view.fx * lens.fx, widest))
    return max(widths)
