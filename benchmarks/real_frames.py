"""Colour and depth frames from real cameras, read from a folder that the user names."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

import click
import cv2
import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.geometry import Array
from instructmove_ros.objects.labels import COLORS
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.snapshot import CameraImage
from instructmove_ros.utils.schema import StrictModel

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
LAYOUT = (
    "Each frame is a 16-bit PNG in millimetres with `depth` in its name, and a PNG or JPEG with "
    "`color` or `rgb` in its place."
)
_MIN_FRAMES = 6  # With fewer, one chunk could hold a frame twice, and store it once.

Outline = Annotated[list[tuple[float, float]], Field(min_length=3)]


class LabelledObject(StrictModel):
    """An object's name, colour and kind of shape, and the outline of what is seen of it."""

    name: str
    color: str
    shape: Literal["box", "square", "round", "bowl", "tray"] = "box"
    outline: Outline


class Lens(StrictModel):
    """The intrinsics of the images as they are stored, in pixels."""

    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float


class Labels(StrictModel):
    """The label file of one still scene. `real_tracking.py --help` describes it."""

    depth: Annotated[str, Field(pattern=r"^[^/]*depth[^/]*$")]
    sensor: str = "unknown"
    intrinsics: Lens
    table: Outline
    objects: Annotated[list[LabelledObject], Field(min_length=1)]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len({item.name for item in self.objects}) < len(self.objects):
            raise ValueError("two objects have the same name; number them")
        for item in self.objects:
            if item.color not in COLORS:
                raise ValueError(str(unknown("colour", item.color, COLORS)))
        return self


def read_labelled(path: Path) -> tuple[Labels, list[CameraImage]]:
    """A label file, and the frames that it names, in the order of their numbers."""
    labels = Labels.from_file(path)
    frames = [_read(depth) for depth in sorted(path.parent.glob(labels.depth), key=_natural_order)]
    if not frames:
        raise InstructMoveError(
            f"{path}: no file beside it matches {labels.depth}; correct `depth`"
        )
    size = frames[0].size
    if any(frame.size != size or frame.depth.shape != size[::-1] for frame in frames):
        raise InstructMoveError(f"{path}: its images differ in size; align depth with colour")
    lens = Intrinsics(*size, **labels.intrinsics.model_dump())
    return labels, [CameraImage(frame.color, frame.depth, lens) for frame in frames]


def read_frames(folder: Path, size: tuple[int, int]) -> list[CameraImage]:
    """The folder's different frames in the order of their names, cropped and scaled to `size`."""
    frames = {}
    for path in sorted(folder.glob("*depth*.png")):
        frame = _read(path)
        frames[frame.depth.tobytes()] = CameraImage(fit(frame.color, size), fit(frame.depth, size))
    if len(frames) < _MIN_FRAMES:
        raise click.ClickException(
            f"{folder} has {len(frames)} different frames, and needs {_MIN_FRAMES}. {LAYOUT}"
        )
    return list(frames.values())


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]


def _read(path: Path) -> CameraImage:
    depth = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    if depth is None or depth.dtype != np.uint16 or depth.ndim != 2:
        raise click.ClickException(f"{path} is not a 16-bit PNG. {LAYOUT}")
    return CameraImage(_color_of(path), depth)


def _color_of(depth: Path) -> Array:
    for word in ("color", "rgb"):
        for suffix in (".png", ".jpg", ".jpeg"):
            path = depth.with_name(depth.stem.replace("depth", word) + suffix)
            if path.is_file() and (pixels := cv2.imread(str(path))) is not None:
                return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    raise click.ClickException(f"{depth} has no colour image. {LAYOUT}")


def fit(image: Array, size: tuple[int, int]) -> Array:
    """The image cropped and scaled. It samples pixels, since averaging would remove noise."""
    height, width = image.shape[:2]
    scale = min(width / size[0], height / size[1])
    left, top = round((width - size[0] * scale) / 2), round((height - size[1] * scale) / 2)
    middle = image[top : height - top, left : width - left]
    return cv2.resize(middle, size, interpolation=cv2.INTER_NEAREST_EXACT)
