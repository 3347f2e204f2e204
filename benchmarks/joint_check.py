"""How often the cameras find a slipped joint or a swap, and how often one that is not there.

Scripted policies play under the tracking benchmark's noise. Each episode is checked as it was, and
then again with joint readings or images that are wrong in one way.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise

import click
import cv2
import numpy as np
from noisy_rig import NoisyRig
from tracking import TrackingJob, instructmove_jobs, play_job, robofollow_jobs, share

from instructmove_ros.config.cameras import parse_resolution
from instructmove_ros.rig.tracking.delays import CameraDelays
from instructmove_ros.rig.watching.joint_check import JointCheck
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.utils.parallel.pool import parallel_map

STRIDE = 3  # Control periods between images, by which late images are also late.
REST = 6  # Images of the arms as they stand before the start.


def slipped(joint: int, degrees: float, frame: Snapshot) -> Snapshot:
    return replace(frame, state=frame.state - np.radians(degrees) * np.eye(14)[joint])


def swapped_buses(frame: Snapshot) -> Snapshot:
    return replace(frame, state=np.roll(frame.state, 7), velocity=np.roll(frame.velocity, 7))


def swapped_cameras(frame: Snapshot) -> Snapshot:
    other = {"left_wrist": "right_wrist", "right_wrist": "left_wrist"}
    return replace(frame, images={other.get(n, n): image for n, image in frame.images.items()})


FAULTS: dict[str, Callable[[Snapshot], Snapshot]] = {
    **{f"joint {n + 1} slipped {d}°": partial(slipped, n, d) for n in range(6) for d in (20, -20)},
    "joint 5 slipped 85°": partial(slipped, 4, 85),
    "swapped buses": swapped_buses,
    "swapped wrist cameras": swapped_cameras,
}


def first_finding(robot: Robot, frames: Sequence[Snapshot]) -> tuple[float, str] | None:
    delays = CameraDelays(robot)
    check = JointCheck(robot, delays, calibrated=True)
    for frame in frames:
        delays.update(robot, frame)
        for text in check.check(frame).values():
            return (frame.stamp - frames[0].stamp) / NANOSECONDS, text
    return None


def run(resolution: tuple[int, int], job: TrackingJob) -> tuple[dict, float]:
    """Each case's first finding, and the CPU seconds for a second of the episode."""
    cv2.setNumThreads(1)
    spec, _, truth = play_job(job)
    truth = truth[::STRIDE]
    period = truth[1].stamp - truth[0].stamp
    truth[:0] = [replace(truth[0], stamp=truth[0].stamp - n * period) for n in range(REST, 0, -1)]
    rig = NoisyRig(spec, resolution, delay=0)
    frames, began = list(rig.render(truth, every=1)), time.thread_time()
    found = {"healthy": first_finding(rig.robot, frames)}
    cpu = (time.thread_time() - began) / (len(frames) * period / NANOSECONDS)
    late = [replace(f, images=old.images) for old, f in pairwise(frames)]
    found["healthy, images 100 ms late"] = first_finding(rig.robot, late)
    if any(found.values()):
        click.echo(f"{job}: {found}", err=True)
    for name, fault in FAULTS.items():
        found[name] = first_finding(rig.robot, list(map(fault, frames)))
    return found, cpu


@click.command(help=__doc__)
@click.option("--instructmove", default=48, help="Episodes, at least.")
@click.option("--robofollow", default=0, help="Episodes, at least.")
@click.option("--first-seed", default=0, help="The check was tuned on seeds from 900000.")
@click.option("--resolution", default="320x240")
@click.option("--workers", default=1)
def main(
    instructmove: int, robofollow: int, first_seed: int, resolution: str, workers: int
) -> None:
    jobs = instructmove_jobs(instructmove, first_seed) + robofollow_jobs(robofollow, first_seed)
    with closing(parallel_map(partial(run, parse_resolution(resolution)), jobs, workers)) as done:
        outcomes, cpu = zip(*done, strict=True)
    for case in outcomes[0]:
        found = [each[case] for each in outcomes if each[case]]
        line = f"{case}: a finding in {share(len(found), len(outcomes))}"
        if found:
            swaps = sum("swapped" in text for _, text in found)
            line += f", after {np.median([at for at, _ in found]):.1f} s; {swaps} blame a swap"
        print(line)
    print(f"CPU: {100 * np.mean(cpu):.1f}% of a core")


if __name__ == "__main__":
    main()
