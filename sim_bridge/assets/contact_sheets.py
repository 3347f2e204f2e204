"""Contact sheets: assets as the overhead camera sees them."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.objects import printouts
from instructmove_ros.objects.asset import Asset
from instructmove_ros.robot.cameras import Camera, Intrinsics
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import SceneObject
from instructmove_ros.utils.lettering import put_text
from sim_bridge.renderer import Renderer

PAGE_SIZE = 54  # Assets on one sheet.

_COLUMNS, _TILE, _CAPTION = 9, 176, 42  # The last two are in pixels.
_SPOT = (0.4, 0.0)
_FIELD = 0.2  # Metres across a tile, unless the asset needs more.


def render(asset: Asset, yaw: float, pixels: int = _TILE) -> Array:
    """A square RGB image of an asset, from the overhead camera's place with a longer lens."""
    robot, item = load_robot("dual_piperx"), SceneObject.of(asset, *_SPOT, yaw)
    eye = robot.cameras["overhead"].mount.position
    ahead = np.array(item.position) - eye
    distance = np.linalg.norm(ahead)
    axes = np.column_stack([(0, -1, 0), np.cross(ahead / distance, (0, -1, 0)), ahead / distance])
    field = max(_FIELD, 1.05 * float(np.linalg.norm(asset.size)))
    lens = Intrinsics.centred(pixels, pixels, float(pixels * distance / field))
    camera = Camera("overhead", None, Pose.from_matrix(transform(eye, axes)), lens)
    rig = replace(robot, cameras={camera.name: camera})
    arms_aside = robot.home
    arms_aside[[0, 7]] = 1.5, -1.5
    with closing(Renderer(rig, [item], (pixels, pixels), SimulationConfig())) as renderer:
        snapshot = Snapshot(0, arms_aside, 0 * arms_aside, {item.id: item.pose})
        return renderer.draw(snapshot, [camera.name]).images[camera.name].color


def sheet_path(folder: Path, index: int) -> Path:
    """The path for the page of that index. It skips a name that somebody else's file has."""
    stem = f"sheet-{index + 1:02}"
    paths = (folder / (f"{stem}.{n}.png" if n else f"{stem}.png") for n in count())
    return next(filter(printouts.is_replaceable, paths))


def draw_sheet(path: Path, assets: Sequence[Asset], notes: Mapping[str, str] | None = None) -> None:
    """Writes up to `PAGE_SIZE` assets as a PNG. A note, by asset name, is printed in red."""
    height = _TILE + _CAPTION
    page = np.full((-(-len(assets) // _COLUMNS) * height, _COLUMNS * _TILE, 3), 255, np.uint8)
    for index, asset in enumerate(assets):
        top, left = index // _COLUMNS * height, index % _COLUMNS * _TILE
        tile = page[top : top + height, left : left + _TILE - 2]
        tile[:_TILE] = render(asset, yaw=0.9 + 2.4 * index)[:, 1:-1]
        note = (notes or {}).get(asset.name)
        facts = "x".join(f"{side * 1000:.0f}" for side in asset.size)
        lines = (
            asset.name,
            f"{asset.color} {asset.material} {asset.shape}",
            note or f"{facts} mm, {asset.mass * 1000:.0f} g",
        )
        for row, line in enumerate(lines):
            ink = (200, 0, 0) if note else (0, 0, 0)
            put_text(tile, line, (2, _TILE + 11 + 13 * row), 0.38, ink)
    printouts.write(path, cv2.imencode(".png", page[..., ::-1])[1].tobytes())
