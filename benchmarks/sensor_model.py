"""The errors of real depth frames beside those of our sensor model, on the same scenes.

Each real scene is made clean: a perfect plane, and each object's smoothed depth out to its outline.
The model then measures that, as the camera that the label names, or else as a D435.
`real_tracking.py --help` describes the folder.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import cv2
import numpy as np
from real_frames import FOLDER
from real_scenes import RealScene
from scipy.ndimage import distance_transform_edt

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, box_distance, to_local, to_parent
from instructmove_ros.robot.cameras import LENSES
from instructmove_ros.robot.snapshot import CameraImage
from sim_bridge.emulated.camera_models import D455, MODELS
from sim_bridge.emulated.sensor import DepthCamera

_RANGE = 1100  # Millimetres. The table's figures leave out what is farther.
_RAISED = 0.01  # Metres above the table, or outside a box.
_FALSE = 20  # Millimetres from the table, beyond which a reading is no part of its residual.
_BAND = (2, 6)  # Millimetres outside an outline.
_SMEARED = 3  # Pixels inside an outline, in which real depth is not trusted.

Figures = dict[str, float]


class Comparison:
    """One real scene, its clean twin, and the figures of any depth image of it."""

    def __init__(self, scene: RealScene) -> None:
        self.scene, lens = scene, scene.lens
        v, u = np.indices((lens.height, lens.width))
        self._rays = np.dstack([(u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, np.ones(u.shape)])
        plane = -1000 * scene.camera[2, 3] / np.minimum(self._rays @ scene.camera[2, :3], -0.05)
        self._objects = np.any(list(scene.masks.values()), axis=0)
        self.clean = self._twin(plane)
        known = (scene.bare_table | self._objects).view(np.uint8)
        self.tabletop = cv2.morphologyEx(known, cv2.MORPH_CLOSE, np.ones((33, 33))) > 0
        self._table = scene.bare_table & (plane < _RANGE)
        self._pixel = float(np.median(plane[self._table])) / lens.fx
        outside, nearest = distance_transform_edt(~self._objects, return_indices=True)
        outside *= self.clean.depth[tuple(nearest)] / lens.fx
        self._band = (outside >= _BAND[0]) & (outside <= _BAND[1]) & self.tabletop

    def modelled(self, seed: int) -> list[Array]:
        """Two successive depth images of a camera with this seed."""
        named = (model for key, model in MODELS.items() if key in self.scene.sensor.lower())
        rng = np.random.default_rng([seed, *self.scene.name.encode()])
        camera = DepthCamera(next(named, MODELS["d435"]), self.scene.lens, rng)
        return [camera.expose(self.clean).depth for _ in range(2)]

    def points(self, depth: Array) -> Array:
        return to_parent(self.scene.camera, self._rays * depth[..., None] / 1000)

    def figures(self, depths: Sequence[Array]) -> Figures:
        points, seen = self.points(depths[0]), depths[0] > 0
        heights, table, band = 1000 * points[..., 2], self._table & seen, self._band
        false = table & (np.abs(heights) > _FALSE)
        table &= ~false
        raised = seen & (points[..., 2] > _RAISED)
        near = points[raised & self.tabletop & ~self.scene.bare_table]
        boxes = self.scene.boxes.values()
        outside = np.min([box_distance(to_local(b.pose.matrix, near), b.size) for b in boxes], 0)
        warp = _quadratic(heights, table)
        figures = {
            "Table residual, RMS, mm": np.sqrt(np.mean(heights[table] ** 2)),
            "Distance at which its correlation halves, mm": self._pixel
            * _half_correlation(heights - warp, table),
            "Warp, from lowest to highest, mm": np.ptp(np.percentile(warp[table], (1, 99))),
            "Holes in the table, %": 100 * np.mean(~seen[self._table]),
            "False depth in the table, over 2 cm, %": 100 * np.mean(false[self._table]),
            "Holes in objects, %": 100 * np.mean(~seen[self._objects]),
            "Raised pixels 2 to 6 mm outside an outline, %": 100 * np.mean(raised[band]),
            "No reading 2 to 6 mm outside an outline, %": 100 * np.mean(~seen[band]),
            "Flying pixels, over 1 cm outside every box, %": 100 * np.mean(outside > _RAISED),
        }
        if len(depths) > 1:
            change = 1000 * self.points(depths[1])[..., 2] - heights
            typical = np.median(np.abs(change[table & (depths[1] > 0)]))
            figures["Table's median change between frames, mm"] = typical
        return figures

    def _twin(self, plane: Array) -> CameraImage:
        real, depth = self.scene.frames[0], plane.copy()
        smooth = cv2.medianBlur(real.depth, 5)
        for mask in self.scene.masks.values():
            known = mask & (smooth > 0)
            inner = known & (distance_transform_edt(mask) > _SMEARED)
            unknown = ~(inner if inner.any() else known)
            nearest = distance_transform_edt(unknown, return_distances=False, return_indices=True)
            depth[mask] = np.minimum(smooth[tuple(nearest)], plane)[mask]
        return CameraImage(real.color, depth.round().clip(0, 0xFFFF).astype(np.uint16))


def _quadratic(heights: Array, mask: Array) -> Array:
    """The surface of the second degree that fits the masked heights best."""
    y, x = np.indices(mask.shape) / mask.shape[1]
    terms = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    return terms @ np.linalg.lstsq(terms[mask][::11], heights[mask][::11], rcond=None)[0]


def _half_correlation(values: Array, mask: Array) -> float:
    """The shift along the rows, in pixels, at which the values' correlation falls to a half."""
    last = 1.0
    for shift in range(1, 60):
        both = mask[::4, shift:] & mask[::4, :-shift]
        now = np.corrcoef(values[::4, shift:][both], values[::4, :-shift][both])[0, 1]
        if now < 0.5:
            return float(shift - (0.5 - now) / (last - now))
        last = now
    return 60


def rows(real: Sequence[Figures], ours: Sequence[Figures]) -> Iterator[str]:
    yield "| Median (least to most) | Real | Our model |\n|---|---|---|"
    for name in ours[0]:
        columns = ([each[name] for each in side if name in each] for side in (real, ours))
        cells = (
            "{:.1f} ({:.1f} to {:.1f})".format(*np.percentile(c, (50, 0, 100))) if c else "-"
            for c in columns
        )
        yield f"| {name} | {' | '.join(cells)} |"


def picture(comparison: Comparison) -> Array:
    """The colour image, and real and modelled heights from -10 to 60 mm. Holes are black."""
    real = comparison.scene.frames[0]
    panels = [real.color[..., ::-1]]
    for depth in (real.depth, comparison.modelled(0)[0]):
        levels = np.interp(comparison.points(depth)[..., 2], (-0.01, 0.06), (0, 255))
        colors = cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_TURBO)
        panels.append(colors * ((depth > 0) & comparison.tabletop)[..., None])
    return np.hstack(panels)


def milliseconds(clean: CameraImage, size: tuple[int, int]) -> float:
    """The CPU time that the model takes for one D455 frame."""
    image = CameraImage(cv2.resize(clean.color, size), cv2.resize(clean.depth, size))
    camera = DepthCamera(D455, LENSES["d455"].at(size), np.random.default_rng(0))
    camera.expose(image)
    began = time.process_time()
    for _ in range(50):
        camera.expose(image)
    return 1000 * (time.process_time() - began) / 50


@click.command(help=__doc__)
@click.option("--frames", type=FOLDER, required=True, help="A folder of labelled real scenes.")
@click.option("--cameras", default=8, type=click.IntRange(1), help="Modelled, for each scene.")
@click.option("--first-seed", default=0, help="The model was fitted on seeds from 900000.")
@click.option("--pictures", type=FOLDER, help="A folder for each scene's colour, real and ours.")
def main(frames: Path, cameras: int, first_seed: int, pictures: Path | None) -> None:
    cv2.setNumThreads(1)
    try:
        paths = sorted(frames.glob("*.json"))
        scenes = [Comparison(RealScene(path, surroundings=True)) for path in paths]
    except InstructMoveError as error:
        raise click.ClickException(str(error)) from None
    if not scenes:
        raise click.ClickException(f"{frames} has no label file; see real_tracking.py --help")
    real = [each.figures([frame.depth for frame in each.scene.frames]) for each in scenes]
    seeds = range(first_seed, first_seed + cameras)
    ours = [each.figures(each.modelled(seed)) for each in scenes for seed in seeds]
    print(f"{len(scenes)} scenes\n", *rows(real, ours), "", sep="\n")
    for size in ((640, 480), (160, 120)):
        print(
            "CPU for a frame of {}x{}: {:.1f} ms".format(*size, milliseconds(scenes[0].clean, size))
        )
    for each in scenes if pictures else ():
        cv2.imwrite(f"{pictures}/{each.scene.name}-beside-model.png", picture(each))


if __name__ == "__main__":
    main()
