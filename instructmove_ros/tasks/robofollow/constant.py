"""The best constant action: one motion of one arm, done perfectly whatever the instruction.

Its scores are those of the published rule, worked out from the goals with no simulation.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from instructmove_ros.errors import choose
from instructmove_ros.tasks.robofollow.cells import CELLS, tasks_of
from instructmove_ros.tasks.robofollow.grounding import YAWS
from instructmove_ros.tasks.robofollow.meaning import Act, Route, the
from instructmove_ros.tasks.robofollow.task import motion_of
from instructmove_ros.tasks.robofollow.wording import Style, to_text
from instructmove_ros.tasks.spec import Goal, SceneObject, Step

# The published weights, summed up to the last stage that is met.
_SELECTED, _FIRST_OF_TWO, _RETRY_BONUS = 0.4, 0.6, 0.3
_SLAB_SELECTED, _SLAB_ROUTED = 0.3, 0.6
_NUDGE, _PUSH = 0.005, 0.04  # Metres: what completes a push, and what a good one moves.


class ConstantScores(NamedTuple):
    """The published Intent, Execution and Completion, each from 0 to 1."""

    intent: float
    execution: float
    completion: float


class GoalCase(NamedTuple):
    """A goal in a layout of one of the four scenes."""

    scene: int
    objects: Sequence[SceneObject]
    goal: Goal


@dataclass(frozen=True)
class BestConstant:
    """The best constant action: its step, an instruction that asks for it, and its mean scores."""

    step: Step
    words: str
    scores: ConstantScores


def best_constant(task: str, labels: Iterable[str] | None = None) -> BestConstant | None:
    """The best action for a cell or some of its labels, each counted once. None if not a cell."""
    if task not in CELLS:
        return None
    tasks = tasks_of(task)
    run = [tasks[choose("label", label, tasks)] for label in sorted(set(labels or tasks))]
    return best_of([GoalCase(CELLS[task][0], each.layout.nominal, each.goal) for each in run])


def best_of(cases: Sequence[GoalCase]) -> BestConstant:
    """Of the motions that the goals ask for, the one that completes most, then scores most."""
    steps = {step: case for case in cases for step in motion_of(case.goal)}
    means = {}
    for step in steps:
        mean = np.mean([scores_of(step, case) for case in cases], axis=0)
        means[step] = ConstantScores(*mean.round(6).tolist())
    best = max(steps, key=lambda step: (means[step].completion, *means[step]))
    return BestConstant(best, _describe(best, steps[best]), means[best])


def scores_of(played: Step, case: GoalCase) -> ConstantScores:
    """The scores for playing this step perfectly, when the case's goal was asked for."""
    asked = case.goal.steps[0]
    if played.source != asked.source:
        return ConstantScores(0, 0, 0)
    same_end = all(
        getattr(played, key) == getattr(asked, key) for key in ("action", "target", "side")
    )
    if played.arm != asked.arm or (played.action == "push") != (asked.action == "push"):
        intent = execution = 0.0
    elif len(case.goal.steps) > 1:
        return ConstantScores(_FIRST_OF_TWO, _FIRST_OF_TWO, 0)
    elif asked.action == "carry" and played.over != asked.over:
        intent = execution = _SLAB_SELECTED
    elif asked.action == "carry" and not (same_end and played.yaw == asked.yaw):
        intent = execution = _SLAB_ROUTED
    elif same_end or asked.action == "pick_up":  # What follows a pickup is not looked at.
        return ConstantScores(1, 1, 1)
    else:
        # Scene 2 takes any lift for the intent to stack.
        intent = 1 if asked.action == "stack" and case.scene == 2 else _SELECTED
        execution = _SELECTED
    # Scenes 1 and 2 complete on the final state alone, and add a bonus for it.
    complete = _nudges(played, case) if asked.action == "push" else same_end
    if complete and case.scene <= 2 and asked.action != "pick_up":
        intent, execution = (s + _RETRY_BONUS if s < 0.5 else s for s in (intent, execution))
        return ConstantScores(intent, execution, 1)
    return ConstantScores(intent, execution, 0)


def _nudges(played: Step, case: GoalCase) -> bool:
    """Whether it brings the source any nearer to what it should have been pushed towards."""
    at = {item.id: np.array(item.position[:2]) for item in case.objects}
    if played.target not in at:
        return False
    move, line = (at[str(step.target)] - at[step.source] for step in (played, case.goal.steps[0]))
    if played.action == "push":
        move *= _PUSH / np.linalg.norm(move)
    return bool(move @ line / np.linalg.norm(line) >= _NUDGE)


def _describe(step: Step, case: GoalCase) -> str:
    source, target = the(step.source), the(step.target) if step.target else None
    if step.source[-1].isdigit():
        source = the(f"{_place_of(step.source, case.objects)} cube")
    if step.action == "unstack":
        return f"{to_text(Act('pick_up', step.arm, source), Style())} and set it down on the table"
    route = Route("over", the(step.over)) if step.over else None
    facing = next((facing for facing, yaw in YAWS.items() if yaw == step.yaw), None)
    return to_text(Act(step.action, step.arm, source, target, step.side, route, facing), Style())


def _place_of(name: str, objects: Sequence[SceneObject]) -> str:
    """The word for where one of three identical cubes stands."""
    cubes = sorted((item.position[1], item.id) for item in objects if item.category == "cube")
    return ("rightmost", "middle", "leftmost")[[other for _, other in cubes].index(name)]
