"""How well `instructmove calibrate` recovers misplaced, late cameras and bases when emulated."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.config import Config, load_config, robot_of
from instructmove_ros.config.poses import Delays, PoseConfig, Poses
from instructmove_ros.geometry import Pose, transform
from instructmove_ros.rig.calibration.bundle_adjustment import rig_frames
from instructmove_ros.rig.calibration.solution import difference

DISTANCE, ANGLE = 0.015, np.radians(3)
LONGEST_DELAY = 0.2


def perturbed(seed: int) -> Poses:
    """Each camera is moved and turned in a random direction, and the right base on the table."""
    rng, robot = np.random.default_rng(seed), robot_of(Config())
    frames = {}
    for name, camera in robot.cameras.items():
        shift, axis = Rotation.random(2, rng).apply((0, 0, 1))
        turn = Rotation.from_rotvec(ANGLE * axis).as_matrix()
        frames[name] = camera.mount.matrix @ transform(DISTANCE * shift, turn)
    bearing = rng.uniform(-np.pi, np.pi)
    slide = DISTANCE * np.array([np.cos(bearing), np.sin(bearing), 0])
    frames["right_base"] = (
        robot.arms["right"].chain.base @ Pose.upright(slide, rng.choice((-ANGLE, ANGLE))).matrix
    )
    poses = {name: PoseConfig.of(Pose.from_matrix(frame)) for name, frame in frames.items()}
    delays = {name: round(rng.uniform(0, LONGEST_DELAY), 3) for name in robot.cameras}
    return Poses(delays=Delays(**delays), **poses)


def calibrated(truth: Poses) -> Poses:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "rig.yaml")
        config.write_text(json.dumps({"emulation": {"poses": truth.model_dump(mode="json")}}))
        command = [sys.executable, "-P", "-m", "instructmove_ros.cli.main", "calibrate"]
        command += ["--backend", "emulated", "--config", str(config)]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True, timeout=600)
        config.write_text("poses: poses.yaml")
        return load_config(config).poses


@click.command(help=__doc__)
@click.option("--seeds", default=3, type=click.IntRange(1))
def main(seeds: int) -> None:
    errors = []
    for seed in range(seeds):
        truth, started = perturbed(seed), time.monotonic()
        poses = calibrated(truth)
        true, found = rig_frames(robot_of(Config(), truth)), rig_frames(robot_of(Config(), poses))
        errors.append([difference(true[name], found[name]) for name in true])
        seconds = time.monotonic() - started
        print(f"Seed {seed}: residual {poses.residual} pixels, {seconds:.0f} s", flush=True)
        for name, delay in truth.delays.entries.items():
            print(f"  {name}: a delay of {delay} s, found as {poses.delays.entries.get(name)}")
    print("\n| Pose | Worst error (mm) | Worst error (degrees) |\n|---|---|---|")
    for name, (distance, angle) in zip(true, np.max(errors, axis=0), strict=True):
        print(f"| `{name}` | {distance * 1000:.2f} | {np.degrees(angle):.3f} |")


if __name__ == "__main__":
    main()
