"""How close the simulator's pictures come to a rig's, before and after `calibrate`.

The rig is drawn, in a lab of which the simulator knows nothing, with its cameras out of place,
distorting lenses, sensor noise and an exposure that changes from picture to picture.
"""

import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import click
import cv2
import numpy as np

from instructmove_ros.config import Config, load_config, robot_of
from instructmove_ros.config.poses import Lens, PoseConfig, Poses
from instructmove_ros.geometry import Array
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.rig.calibration.board import board_surface
from instructmove_ros.rig.calibration.lenses import guessed_lenses, stored_lenses
from instructmove_ros.rig.calibration.output import save_scenery
from instructmove_ros.rig.calibration.routine import collect
from instructmove_ros.rig.calibration.scenery.building import build_scenery
from instructmove_ros.rig.calibration.scenery.capture import look_around, pictures_without_board
from instructmove_ros.rig.calibration.scenery.photos import photos_of
from instructmove_ros.rig.calibration.solution import solve
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from instructmove_ros.tasks.spec import CameraShift, Variation
from sim_bridge.emulated import optics
from sim_bridge.emulated.sensor import DepthCamera
from sim_bridge.renderer import Renderer

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.drawn_rig import ELSEWHERE, DrawnRig, lab

SIZE = (320, 240)


class NoisyRig(DrawnRig):
    rng = np.random.default_rng(0)

    @cached_property
    def _sensors(self) -> dict[str, DepthCamera]:
        cameras = self.robot.cameras.items()
        return {n: DepthCamera.behind_lens(c, self.resolution, self.rng) for n, c in cameras}

    def pictures(self) -> Snapshot:
        clean: Snapshot = super().pictures()
        return replace(clean, images={n: self._exposed(n, i) for n, i in clean.images.items()})

    def _exposed(self, name: str, image: CameraImage) -> CameraImage:
        on_arm = self.robot.cameras[name].arm
        gain = self.rng.uniform(0.8, 1.1) * self.rng.uniform(0.95, 1.05, 3) if on_arm else 1
        lit = replace(image, color=(image.color * gain).clip(0, 255).astype(np.uint8))
        return replace(self._sensors[name].expose(lit), intrinsics=image.intrinsics)


def true_poses(config: Config, seed: int) -> Poses:
    """Each camera is off by up to 10 mm and 2 degrees each way, and its lens by 2%."""
    rng, robot = np.random.default_rng(seed), robot_of(config)
    shifts, lenses = {}, {}
    for name, camera in robot.cameras.items():
        position, rotation = rng.uniform(-1, 1, (2, 3)) * [[0.01], [np.radians(2)]]
        shifts[name] = CameraShift(position=tuple(position), rotation=tuple(rotation))
        lens, (zoom, x, y) = camera.lens, rng.uniform(-0.02, 0.02, 3)
        lens = replace(lens, fx=lens.fx * (1 + zoom), fy=lens.fy * (1 + zoom))
        lens = replace(lens, cx=lens.cx + x * lens.fx, cy=lens.cy + y * lens.fx)
        lenses[name] = Lens.of(replace(lens, distortion=optics.DISTORTION))
    moved = Variation(cameras=shifts).applied_to(robot).cameras
    return Poses(**{n: PoseConfig.of(each.mount) for n, each in moved.items()}, lenses=lenses)


def calibrated(rig: DrawnRig, room: list, folder: Path) -> Poses:
    config, robot = rig.config, rig.believed
    rig.furnish([*room, board_surface(ELSEWHERE)])
    views = collect(rig, robot, config.limits, lambda _: None)
    found = solve(robot, views, guessed=guessed_lenses(config, views))
    poses = found.poses.changed(lenses=stored_lenses(config, found.lenses))
    pictures = look_around(rig, robot, config.limits, lambda _: None, plan_path)
    before, robot = rig.pictures(), robot_of(config, poses)
    rig.furnish(room)
    last = pictures_without_board(rig, robot, found.board, before, 60)
    started = time.process_time()
    scenery, seen = build_scenery(photos_of(robot, pictures, found.board, last))
    print(f"Built in {time.process_time() - started:.0f} s of CPU; {seen:.1%} was seen")
    return poses.changed(scenery=save_scenery(folder / "poses.yaml", scenery))


def working_states(robot: Robot, count: int) -> list[Array]:
    """Poses that the calibration has not used, with each hand low over the work area."""
    rng, states = np.random.default_rng(1), [robot.home.copy() for _ in range(count)]
    for index, state in enumerate(states[1:]):
        arm = list(robot.arms.values())[index % len(robot.arms)]
        turned = arm.home + rng.uniform(-0.7, 0.7, (500, 7)) * (1, 1, 1, 1, 1, 1, 0)
        x, y, z = arm.grasp_frame(turned)[:, :3, 3].T
        state[arm.span] = turned[(x > 0.2) & (x < 0.5) & (abs(y) < 0.35) & (abs(z - 0.13) < 0.07)][
            0
        ]
    return states


def drawn(robot: Robot, room: list, states: list[Array], config: Config) -> list[dict]:
    with closing(Renderer(robot, [], SIZE, config.simulation, room)) as renderer:
        return [renderer.draw(Snapshot(0, s, 0 * s, {}), robot.cameras).images for s in states]


@click.command(help=__doc__)
@click.option("--config", "file", type=Path)
@click.option("--seed", default=0)
@click.option("--quality", default="smooth")
@click.option("--out", type=Path, help="A folder for the scenery, and for the pictures compared.")
def main(file: Path | None, seed: int, quality: str, out: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, config = out or Path(scratch), load_config(file, "sim")
        table, room = lab(folder, 20 * seed)
        rig = NoisyRig(true_poses(config, seed).changed(scenery=table), config=config)
        poses, states = calibrated(rig, room, folder), working_states(rig.robot, 13)
        true, twin = drawn(rig.robot, room, states, config), config.with_quality(quality)
        stages = {"before": None, "poses": poses.changed(scenery=None), "after": poses}
        shown = {k: drawn(robot_of(config, each), [], states, twin) for k, each in stages.items()}
    print("| Camera | Stage | Mean colour error | Median depth error (mm) |\n|---|---|---|---|")
    for name in rig.robot.cameras:
        for stage, pictures in shown.items():
            pairs = [(a[name], b[name]) for a, b in zip(true, pictures, strict=True)]
            color = np.mean([cv2.absdiff(a.color, b.color) for a, b in pairs])
            depths = [cv2.absdiff(a.depth, b.depth) for a, b in pairs if a.has_depth] or [np.nan]
            print(f"| `{name}` | {stage} | {color:.1f} | {np.median(depths):.0f} |")
    if out:
        rows = [[i.color for s in each[:2] for i in s.values()] for each in (true, *shown.values())]
        cv2.imwrite(str(out / "compared.png"), np.vstack([np.hstack(r) for r in rows])[..., ::-1])


if __name__ == "__main__":
    main()
