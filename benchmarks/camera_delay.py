"""How well, and how soon, each camera's delay is measured in a trial with no stored value."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import click
import cv2
import numpy as np
from noisy_rig import NoisyRig
from tracking import TrackingJob, instructmove_jobs, play_job, share

from instructmove_ros.config.cameras import parse_resolution
from instructmove_ros.rig.tracking.delay_alignment import DelayAligner
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.utils.parallel.pool import parallel_map

LONGEST, CLOSE = 0.2, 0.015  # Seconds: of the true delays, and of an error that counts as settled.
WATCHED = 8  # Seconds of each trial.
MOVED = 0.002  # Radians.
RATE = CONTROL_RATE // 2


class Estimate(NamedTuple):
    """Of one camera in one trial."""

    on_wrist: bool
    error: float
    """Seconds, at the end."""
    settling: float
    """Seconds from the first picture that shows motion until the error stays `CLOSE`."""
    warned: bool
    cpu: float
    """Seconds for each update of all cameras."""


def run(resolution: tuple[int, int], job: TrackingJob) -> list[Estimate]:
    cv2.setNumThreads(1)
    spec, _, truth = play_job(job)
    truth = truth[: WATCHED * CONTROL_RATE]
    rng, cameras = random_stream("delays", *job), NoisyRig(spec, resolution).robot.cameras
    rig = NoisyRig(spec, resolution, {name: rng.uniform(0, LONGEST) for name in cameras})
    aligner, errors, warned, cpu = DelayAligner(rig.robot), [], False, 0.0
    for index, sensed in enumerate(rig.render(truth)):
        skipped = [(each.stamp, each.state) for each in truth[2 * index - 1 : 2 * index]]
        began = time.thread_time()
        moment, _ = aligner.align(rig.robot, replace(sensed, earlier_states=skipped))
        cpu, warned = cpu + time.thread_time() - began, warned or bool(moment.warnings)
        errors.append({n: m.delay - rig.delays[n] for n, m in aligner.delays.meters.items()})
    estimates = []
    for name, start in first_motions(rig.robot, truth):
        wrong = [index for index, each in enumerate(errors) if abs(each[name]) > CLOSE]
        settling = max((max(wrong, default=-1) + 1) / RATE - start - rig.delays[name], 0)
        on_wrist = cameras[name].arm is not None
        estimates.append(Estimate(on_wrist, errors[-1][name], settling, warned, cpu / len(errors)))
    return estimates


def first_motions(robot: Robot, truth: Sequence[Snapshot]) -> Iterator[tuple[str, float]]:
    """Each camera that has any motion to see, and when that begins."""
    travel = np.abs([each.state - truth[0].state for each in truth])
    for name, camera in robot.cameras.items():
        arms = [robot.arms[camera.arm]] if camera.arm else robot.arms.values()
        moved = np.hstack([travel[:, arm.span][:, :-1] for arm in arms]).max(axis=1) > MOVED
        if moved.any():
            yield name, float(moved.argmax() / CONTROL_RATE)


@click.command(help=__doc__)
@click.option("--trials", default=32, type=click.IntRange(1))
@click.option("--first-seed", default=0, type=click.IntRange(0))
@click.option("--resolution", default="320x240")
@click.option("--workers", default=1, type=click.IntRange(1))
def main(trials: int, first_seed: int, resolution: str, workers: int) -> None:
    jobs = instructmove_jobs(trials, first_seed)
    results = list(parallel_map(partial(run, parse_resolution(resolution)), jobs, workers))
    print("| Camera | Number | Error (ms): median, worst | Settled after (s): median, worst |")
    print("|---|---|---|---|")
    for kind, on_wrist in (("Fixed", False), ("Wrist", True)):
        own = [each for trial in results for each in trial if each.on_wrist == on_wrist]
        errors, times = np.abs([e.error for e in own]) * 1000, [e.settling for e in own]
        print(
            f"| {kind} | {len(own)} | {np.median(errors):.1f}, {errors.max():.1f} "
            f"| {np.median(times):.2f}, {max(times):.2f} |"
        )
    moving = [trial[0] for trial in results if trial]
    print(f"\nTrials with a warning: {share(sum(e.warned for e in moving), len(moving))}")
    print(f"CPU for an update: {1000 * np.mean([each.cpu for each in moving]):.1f} ms")


if __name__ == "__main__":
    main()
