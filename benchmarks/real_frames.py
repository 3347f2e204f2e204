"""Colour and depth frames from real cameras, read from a folder that the user names."""

from pathlib import Path

import click
import cv2
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import CameraImage

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
LAYOUT = (
    "Each frame is a 16-bit PNG in millimetres with `depth` in its name, and a PNG or JPEG with "
    "`color` or `rgb` in its place."
)
_MIN_FRAMES = 6  # With fewer, one chunk could hold a frame twice, and store it once.


def read_frames(folder: Path, size: tuple[int, int]) -> list[CameraImage]:
    """The folder's different frames in the order of their names, cropped and scaled to `size`."""
    frames = {}
    for path in sorted(folder.glob("*depth*.png")):
        depth = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if depth is None or depth.dtype != np.uint16 or depth.ndim != 2:
            raise click.ClickException(f"{path} is not a 16-bit PNG. {LAYOUT}")
        frames[depth.tobytes()] = CameraImage(_fit(_color_of(path), size), _fit(depth, size))
    if len(frames) < _MIN_FRAMES:
        raise click.ClickException(
            f"{folder} has {len(frames)} different frames, and needs {_MIN_FRAMES}. {LAYOUT}"
        )
    return list(frames.values())


def _color_of(depth: Path) -> Array:
    for word in ("color", "rgb"):
        for suffix in (".png", ".jpg", ".jpeg"):
            path = depth.with_name(depth.stem.replace("depth", word) + suffix)
            if path.is_file() and (pixels := cv2.imread(str(path))) is not None:
                return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    raise click.ClickException(f"{depth} has no colour image. {LAYOUT}")


def _fit(image: Array, size: tuple[int, int]) -> Array:
    """It samples pixels, since averaging them would remove noise and so flatter a codec."""
    height, width = image.shape[:2]
    scale = min(width / size[0], height / size[1])
    left, top = round((width - size[0] * scale) / 2), round((height - size[1] * scale) / 2)
    middle = image[top : height - top, left : width - left]
    return cv2.resize(middle, size, interpolation=cv2.INTER_NEAREST_EXACT)
