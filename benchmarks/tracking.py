"""How often the cameras give the verdict that the simulator's own poses do, and how fast."""

import os
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import click
import cv2
import numpy as np
from noisy_rig import NoisyRig
from strategy_playing import sloppy_trial
from strategy_sloppy import SLOPPY, suits

from instructmove_ros.config.cameras import parse_resolution
from instructmove_ros.data import messages
from instructmove_ros.data.streams import sensor_messages
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.rig.tracking.synchronizer import Synchronizer
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.judge.score import make_judge
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.judge.world_state import world_state_of
from instructmove_ros.tasks.robofollow.cells import CELLS
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.utils.parallel.pool import parallel_map
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP

POLICIES = ("expert", "blind", "faulty", "sloppy")
HELD_OUT = ("unseen_instance", "unseen_category")
WORDS = {True: "met", False: "not met", None: "unknown"}

_TIME_LIMIT = 60  # Seconds. The sloppy strategies are slow.
_BEFORE, _AFTER = 12, 10  # Control steps.


class TrackingJob(NamedTuple):
    """One trial to play."""

    task: str
    split: str
    seed: int
    policy: str


class VerdictPair(NamedTuple):
    """One trial's verdict by the true poses, and by the tracked ones."""

    truth: Verdict
    tracked: Verdict
    seconds: list[float]
    """Of CPU for each instant, from the cameras' messages to the one on `objects`."""
    errors: list[float]
    """Of each object's position at the end, in metres."""


def play_job(job: TrackingJob) -> tuple[Spec, Verdict, list[Snapshot]]:
    """A sloppy trial is of the first strategy, counting from its seed, that suits the scene."""
    spec = make_spec(job.task, job.seed, split=job.split, time_limit=_TIME_LIMIT)
    assert spec.goal
    if job.policy == "sloppy":
        names = deque(SLOPPY)
        names.rotate(-job.seed)
        for name in names:
            if suits(name, spec.goal) and (played := sloppy_trial(name, spec)):
                return spec, *played
    trial = Trial(spec, ScriptedAgent(SCRIPTS[job.policy], Limits()), FIRST_STAMP)
    truth = [step.snapshot for step in play(trial, Limits(), None)]
    return spec, trial.verdict, truth


def padded(truth: list[Snapshot]) -> list[Snapshot]:
    """With the scene standing still before, while it is checked, and after, for the late images."""

    def still(snapshot: Snapshot, steps: range) -> list[Snapshot]:
        stamps = (snapshot.stamp + step * CONTROL_PERIOD_NS for step in steps)
        return [replace(snapshot, stamp=at, velocity=0 * snapshot.velocity) for at in stamps]

    return [*still(truth[0], range(-_BEFORE, 0)), *truth, *still(truth[-1], range(1, _AFTER))]


def run(resolution: tuple[int, int], job: TrackingJob, *, wrists: bool = True) -> VerdictPair:
    cv2.setNumThreads(1)
    spec, verdict, truth = play_job(job)
    rig, steps = NoisyRig(spec, resolution, wrists=wrists), padded(truth)
    synchronizer, tracker = Synchronizer(rig.robot), Tracker(rig.robot, rig.spec.objects)
    assert spec.goal
    judge, seconds, poses = make_judge(rig.spec, spec.goal), [], {}
    # The cameras run at 15 Hz, and the arms report at 30.
    for sensed, between in zip(rig.render(steps), steps[1::2], strict=False):
        joints = islice(sensor_messages(rig.robot, (), between, resolution), len(rig.robot.arms))
        published = [*sensor_messages(rig.robot, (), sensed, resolution), *joints]
        began = time.thread_time()
        for topic, data in published:
            if topic in synchronizer.topics:
                synchronizer.add(topic, data)
        if (snapshot := synchronizer.take()) is None:  # It waits for a dropped image.
            continue
        if snapshot.stamp >= FIRST_STAMP:
            tracker.start()
        tracked = tracker.update(snapshot)
        messages.objects(tracked.stamp, spec.objects, tracked.objects, tracked.warnings)
        seconds.append(time.thread_time() - began)
        if FIRST_STAMP <= tracked.stamp <= truth[-1].stamp:
            judge.update(world_state_of(rig.robot, tracked, FIRST_STAMP))
            poses = tracked.objects
    errors = [
        float(np.linalg.norm(pose.position - truth[-1].objects[name].position))
        for name, pose in poses.items()
    ]
    pair = VerdictPair(verdict, judge.verdict, seconds, errors)
    if differing := [f"{stage} {WORDS[b]}" for stage, a, b in stages(pair) if a != b]:
        print(*job, "tracked:", ", ".join(differing), *pair.tracked.warnings, file=sys.stderr)
    return pair


def stages(pair: VerdictPair) -> Iterator[tuple[str, bool | None, bool | None]]:
    for rule in ("paper", "strict"):
        for stage, met in getattr(pair.truth, rule).items():
            yield f"{rule} {stage}", met, getattr(pair.tracked, rule)[stage]


def instructmove_jobs(trials: int, first: int) -> list[TrackingJob]:
    """Every trial has a scene of its own. `faulty` takes its four faults in turn, by seed."""
    cells = [(task, policy) for task in TASKS for policy in POLICIES]
    return [
        TrackingJob(task, HELD_OUT[n // 4 % 2], first + 1000 * POLICIES.index(policy) + n, policy)
        for n in range(-(-trials // len(cells)))
        for task, policy in cells
    ]


def robofollow_jobs(trials: int, first: int) -> list[TrackingJob]:
    rng, cells = (
        random_stream("tracking benchmark", first),
        [(c, p) for p in POLICIES for c in CELLS],
    )
    return [
        TrackingJob(task, "seen", first + int(rng.integers(10_000)), policy)
        for _ in range(-(-trials // len(cells)))
        for task, policy in cells
    ]


def share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({count / max(total, 1):.1%})"


def print_results(title: str, pairs: Sequence[VerdictPair]) -> None:
    rows = [row for pair in pairs for row in stages(pair)]
    print(f"\n## {title}: {len(pairs)} trials\n")
    print("| Truth | " + " | ".join(f"Tracked: {word}" for word in WORDS.values()) + " |")
    print("|---" * 4 + "|")
    for rule in ("paper", "strict"):
        counts = Counter((a, b) for stage, a, b in rows if stage.startswith(rule))
        for met in (True, False):
            print(f"| `{rule}`, {WORDS[met]} | {' | '.join(str(counts[met, b]) for b in WORDS)} |")
    successes = [pair.truth.success for pair in pairs if pair.tracked.success]
    found = [pair.tracked.success for pair in pairs if pair.truth.success]
    wrong = [pair for pair in pairs if pair.truth.wrong_objects]
    named = sum(pair.tracked.wrong_objects == pair.truth.wrong_objects for pair in wrong)
    blamed = [bool(p.tracked.wrong_objects) for p in pairs if not p.truth.wrong_objects]
    errors = 1000 * np.quantile([e for pair in pairs for e in pair.errors], (0.5, 0.95))
    seconds = np.concatenate([pair.seconds for pair in pairs])
    print("\nStage verdicts that agree:", share(sum(a == b for _, a, b in rows), len(rows)))
    print("Successes that are false:", share(successes.count(False), len(successes)))
    print("True successes found:", share(sum(found), len(found)))
    print("Wrong objects named rightly:", share(named, len(wrong)))
    print("Wrong objects named where there were none:", share(sum(blamed), len(blamed)))
    print("Trials with a warning:", share(sum(bool(p.tracked.warnings) for p in pairs), len(pairs)))
    print("Position error at the end: median {:.1f} mm, 95th percentile {:.1f} mm".format(*errors))
    print(
        f"CPU for an instant: mean {1000 * seconds.mean():.0f} ms ({1 / seconds.mean():.0f} Hz), "
        f"99th percentile {1000 * np.quantile(seconds, 0.99):.0f} ms",
        flush=True,
    )


@click.command(help=__doc__)
@click.option("--instructmove", default=352, help="Trials, at least.")
@click.option("--robofollow", default=64, help="Trials, at least.")
@click.option("--first-seed", default=0, help="The tracker was tuned on seeds from 900000.")
@click.option("--resolution", default="640x480")
@click.option("--wrists/--no-wrists", default=True, help="Whether the arms carry cameras.")
@click.option("--workers", default=os.cpu_count())
def main(
    *,
    instructmove: int,
    robofollow: int,
    first_seed: int,
    resolution: str,
    wrists: bool,
    workers: int,
) -> None:
    work = partial(run, parse_resolution(resolution), wrists=wrists)
    for title, jobs in (
        ("InstructMove", instructmove_jobs(instructmove, first_seed)),
        ("RoboFollow", robofollow_jobs(robofollow, first_seed)),
    ):
        if jobs:
            with closing(parallel_map(work, jobs, workers)) as pairs:
                print_results(title, list(pairs))


if __name__ == "__main__":
    main()
