"""How soon the watcher sees a hand, and how often it sees one that is not there.

Scripted policies play under the tracking benchmark's noise. Each episode is watched as it was, and
then again with a person's arm that comes in from a random side.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import click
import cv2
import numpy as np
from noisy_rig import NoisyRig
from scipy.spatial.transform import Rotation
from tracking import TrackingJob, instructmove_jobs, play_job, robofollow_jobs, share

from instructmove_ros.config import Config
from instructmove_ros.config.cameras import parse_resolution
from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.rig.watching.table_watch import TableWatch
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.utils.parallel.pool import parallel_map
from sim_bridge.emulated.person import arm_capsules
from sim_bridge.renderer import Renderer

AREA = np.array([(0.05, -0.55), (0.8, 0.55)])
"""Delays count from when the fingertips enter it."""
SPEED, TRAVEL, REST = 1.0, 0.9, 0.6  # Of a reach: m/s, metres, and seconds at its end.
ROUGH = 0.04, np.radians(3)  # The overhead camera's error before calibration.
LATE = 3  # Control periods by which late images are older than their stamps.
SIDES = {"front": (135, 225), "left or right": (60, 120), "behind": (-15, 15)}
CASES = ("calibrated", "images 100 ms late", "uncalibrated")


class Outcome(NamedTuple):
    """What the watcher made of one episode, in each of `CASES`."""

    seconds: float
    false_stops: dict[str, bool]
    side: str
    delays: dict[str, float]
    """Infinite if the hand was missed."""
    cpu: float
    """Seconds for each image."""


def roughly_posed(robot: Robot, rng: np.random.Generator) -> Robot:
    shift, turn = (v / np.linalg.norm(v) for v in rng.standard_normal((2, 3)))
    error = transform(ROUGH[0] * shift, Rotation.from_rotvec(ROUGH[1] * turn).as_matrix())
    camera = robot.cameras["overhead"]
    camera = replace(camera, mount=Pose.from_matrix(camera.mount.matrix @ error))
    return replace(robot, cameras=robot.cameras | {"overhead": camera})


def reach(side: str, rng: np.random.Generator) -> Iterator[tuple[Array, float]]:
    """The fingertips and the heading in each control period. Some slide along the table."""
    heading = np.radians(rng.uniform(*SIDES[side])) * rng.choice((-1, 1))
    width = 0.08 if side == "behind" else 0.3
    end = np.array([rng.uniform(0.25, 0.55), rng.uniform(-width, width), rng.uniform(0.015, 0.25)])
    for seconds in np.arange(0, TRAVEL / SPEED + REST, 1 / CONTROL_RATE):
        left = max(TRAVEL - SPEED * seconds, 0)
        yield end - left * np.array([np.cos(heading), np.sin(heading), 0]), heading


def hazards(case: str, robot: Robot, frames: Sequence[Snapshot]) -> list[str | None]:
    if case == "images 100 ms late":
        frames = [replace(f, images=frames[max(n - LATE, 0)].images) for n, f in enumerate(frames)]
    watch = TableWatch(robot, calibrated=case != "uncalibrated")
    return [watch.check(frame) for frame in frames]


def run(resolution: tuple[int, int], job: TrackingJob) -> Outcome:
    cv2.setNumThreads(1)
    (spec, _, truth), rng = play_job(job), random_stream("hands", *job)
    rig, side = NoisyRig(spec, resolution), str(rng.choice(list(SIDES)))
    robots = dict.fromkeys(CASES, rig.robot) | {"uncalibrated": roughly_posed(rig.robot, rng)}
    path = list(reach(side, rng))
    start = int(rng.integers(1, max(len(truth) - len(path), 2)))
    with closing(Renderer.of(spec, resolution, Config().with_quality("fast"))) as renderer:

        def sensed(snapshot: Snapshot, *hand: tuple[Array, float]) -> Snapshot:
            person = [capsule for each in hand for capsule in arm_capsules(*each)]
            image = renderer.draw(snapshot, ["overhead"], person).images["overhead"]
            return replace(snapshot, images={"overhead": rig.sensors["overhead"].expose(image)})

        alone = [sensed(snapshot) for snapshot in truth]
        visited = alone[:start] + list(map(sensed, truth[start:], path))
    began = time.thread_time()
    false = {case: any(hazards(case, robots[case], alone)) for case in CASES}
    cpu = (time.thread_time() - began) / len(alone) / len(CASES)
    entry = next(n for n, (at, _) in enumerate(path) if (np.clip(at[:2], *AREA) == at[:2]).all())
    delays = {}
    for case in CASES:
        found = hazards(case, robots[case], visited)[start:]
        first = next((n for n, hazard in enumerate(found) if hazard), np.inf)
        delays[case] = (first - entry) / CONTROL_RATE
    if any(false.values()) or np.inf in delays.values():
        click.echo(f"{job}: false stops {false}; from the {side}, {delays}", err=True)
    return Outcome(len(truth) / CONTROL_RATE, false, side, delays, cpu)


def print_results(outcomes: Sequence[Outcome]) -> None:
    print(f"{len(outcomes)} episodes, {sum(each.seconds for each in outcomes):.0f} s in all")
    for case in CASES:
        stops = sum(each.false_stops[case] for each in outcomes)
        print(f"\n{case}: episodes with a false stop: {share(stops, len(outcomes))}")
        for side in SIDES:
            delays = np.array([each.delays[case] for each in outcomes if each.side == side])
            if len(seen := delays[np.isfinite(delays)]):
                print(
                    f"  {side}: seen {share(len(seen), len(delays))}, "
                    f"after {np.median(seen):.2f} s in the median and {seen.max():.2f} s at most"
                )
    print(f"\nCPU for an image: {1000 * np.mean([each.cpu for each in outcomes]):.1f} ms")


@click.command(help=__doc__)
@click.option("--instructmove", default=48, help="Episodes, at least.")
@click.option("--robofollow", default=48, help="Episodes, at least.")
@click.option(
    "--first-seed", default=20000, help="The detector was tuned on those from 0 and 900000."
)
@click.option("--resolution", default="320x240")
@click.option("--workers", default=1)
def main(
    instructmove: int, robofollow: int, first_seed: int, resolution: str, workers: int
) -> None:
    jobs = instructmove_jobs(instructmove, first_seed) + robofollow_jobs(robofollow, first_seed)
    with closing(parallel_map(partial(run, parse_resolution(resolution)), jobs, workers)) as done:
        print_results(list(done))


if __name__ == "__main__":
    main()
