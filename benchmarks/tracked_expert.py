"""How often the expert succeeds when it sees only what the tracker makes of imperfect cameras."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import click
import cv2
import numpy as np
from noisy_rig import NoisyRig

from instructmove_ros.config.cameras import parse_resolution
from instructmove_ros.evaluation.trial import TrialJudge
from instructmove_ros.geometry import Array
from instructmove_ros.objects.inventory.twins import PLAIN, from_recipe
from instructmove_ros.policies.scripted.agents import FINAL_WAIT, SCRIPTS, make_expert
from instructmove_ros.policies.scripted.expert import NoPlanError
from instructmove_ros.policies.scripted.tracked_expert import GENTLE_PACE, TrackedExpert
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, CONTROL_RATE
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import SceneObject, Spec
from instructmove_ros.utils.parallel.pool import parallel_map
from sim_bridge.world import FIRST_STAMP, World

LATE = 6 * CONTROL_PERIOD_NS
NUDGE = 0.01  # Metres that an object may move, and count as left alone.


class TakeOutcome(NamedTuple):
    """What came of one take."""

    objects: str
    task: str
    success: bool
    kept: bool
    disturbed: bool
    """Whether anything but the target was moved, in the take or on the way back."""
    home: bool
    """Whether it put back what it held and went home, without the operator."""


def as_told(item: SceneObject, rng: np.random.Generator) -> SceneObject:
    """Half lie the other way round, and of a lab's own the expert knows only a plain form."""
    changes: dict[str, object] = {"yaw": item.yaw + np.pi * rng.integers(2)}
    if twin := from_recipe(item.library):
        plain = twin.model_copy(update={"like": PLAIN})
        changes["library"] = plain.labels(item.asset).folder
    return item.model_copy(update=changes)


class TrackedLoop:
    """The simulation, its cameras, the tracker and both judges."""

    def __init__(self, spec: Spec, resolution: tuple[int, int], rate: int) -> None:
        rig = NoisyRig(spec, resolution)
        rng = random_stream("ends", spec.task, spec.seed)
        told = [as_told(item, rng) for item in rig.spec.objects]
        self.robot, sizes = rig.robot, {item.id: {"size": item.size} for item in spec.objects}
        # A model is loaded only at its own size, so only the tracker is told a wrong one.
        modelled = tuple(item.model_copy(update=sizes[item.id]) for item in told)
        self.spec = spec.model_copy(update={"objects": modelled})
        self.world = World(load_robot("dual_piperx"), Limits(), spec.objects, spec.state)
        self.truth = TrialJudge(spec, FIRST_STAMP, demonstration=True)
        self.tracked = TrialJudge(rig.spec, FIRST_STAMP, demonstration=True)
        self._tracker, self._period = Tracker(rig.robot, told), CONTROL_RATE // rate
        self._unrendered: deque[Snapshot] = deque()
        self.frames = rig.render(iter(self._unrendered.popleft, None), every=self._period)
        self._tracker.start()
        self._tracked_snapshots: deque[Snapshot] = deque()
        self._steps = 0

    def sense(self) -> Snapshot:
        now, recent = self.world.snapshot(), self._tracked_snapshots
        self.truth.observe(now)
        self._unrendered.append(now)
        if self._steps % self._period == 0:
            recent.append(self._tracker.update(next(self.frames)))
            self.tracked.observe(recent[-1])
        while len(recent) > 1 and recent[1].stamp <= now.stamp - LATE:
            recent.popleft()
        return replace(now, objects={}, tracked=recent[0])

    def play(self, expert: TrackedExpert, actions: Iterable[Array]) -> str:
        """Returns why the expert gave up, if it did."""
        try:
            for action in actions:
                self.world.limiter.command(action, self.world.seconds)
                self.world.step()
                self._steps += 1
                expert.update(self.sense())
        except NoPlanError as error:
            return str(error)
        return ""


def run(resolution: tuple[int, int], rate: int, job: tuple[str, str, int]) -> TakeOutcome:
    cv2.setNumThreads(1)
    objects, task, seed = job
    spec = make_spec(task, seed, objects=objects, time_limit=120)
    assert spec.goal
    loop = TrackedLoop(spec, resolution, rate)
    with closing(loop.frames):
        expert = make_expert(TrackedExpert, loop.spec, loop.sense(), loop.robot, Limits())
        expert.pace = GENTLE_PACE
        take = SCRIPTS["expert"](expert, loop.spec, spec.goal)
        gave_up = loop.play(expert, chain(take, expert.wait(FINAL_WAIT)))
        loop.truth.stop_reason = loop.tracked.stop_reason = "policy_finished"
        stuck = loop.play(expert, expert.withdraw())
    truth, kept = loop.truth.verdict, loop.tracked.verdict.success and not gave_up
    end = loop.world.snapshot().objects
    moved = [
        item.id
        for item in spec.objects
        if item.id != spec.goal.pick
        and np.linalg.norm(end[item.id].position - item.position) > NUDGE
    ]
    notes = (truth.failure, "kept" if kept else "redone", gave_up, stuck, *moved)
    print(*job, spec.goal.pick, *filter(None, notes), sep=", ", file=sys.stderr)
    return TakeOutcome(objects, task, truth.success, kept, bool(moved), not stuck)


def rows(outcomes: Sequence[TakeOutcome]) -> Iterator[str]:
    yield "| Objects | Task | Takes | True successes | Kept | Kept failures | Disturbed | Home |"
    yield "|---" * 8 + "|"
    for cell in sorted({outcome[:2] for outcome in outcomes}):
        own = [outcome for outcome in outcomes if outcome[:2] == cell]
        flags = [(1, o.success, o.kept, o.kept and not o.success, o.disturbed, o.home) for o in own]
        yield "| " + " | ".join(map(str, (*cell, *np.sum(flags, axis=0)))) + " |"


@click.command(help=__doc__)
@click.option("--seeds", default=50, help="For each task and set of objects.")
@click.option("--first-seed", default=0, help="The expert was tuned on seeds from 900000.")
@click.option("--objects", multiple=True, default=("built-in", "config/inventory.csv"))
@click.option("--task", "tasks", multiple=True, default=tuple(TASKS))
@click.option("--resolution", default="640x480")
@click.option("--rate", default=10, type=click.IntRange(1, CONTROL_RATE), help="The tracker's, Hz.")
@click.option("--workers", default=os.cpu_count())
def main(
    seeds: int,
    first_seed: int,
    objects: tuple[str, ...],
    tasks: tuple[str, ...],
    resolution: str,
    rate: int,
    workers: int,
) -> None:
    jobs = [(o, task, first_seed + n) for n in range(seeds) for o in objects for task in tasks]
    with closing(
        parallel_map(partial(run, parse_resolution(resolution), rate), jobs, workers)
    ) as done:
        print(*rows(list(done)), sep="\n")


if __name__ == "__main__":
    main()
