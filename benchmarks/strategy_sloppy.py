"""Strategies that do as they are told, in the untidy ways of a learned policy."""

from collections.abc import Callable

import numpy as np
from strategy_moves import (
    UP,
    Actions,
    carry_over,
    dip,
    go_home,
    go_to,
    grasp_for,
    hand_of,
    lift_and_drop,
    lift_and_return,
    nudge,
    straddle,
    top_of,
)

from instructmove_ros.planning.grasps import Grasp
from instructmove_ros.policies.scripted.agents import Script, achieve
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.tasks.robofollow.grounding import support_of
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import ONLY_TARGETS, Goal, Spec

_Move = Callable[[Expert, Grasp, str], Actions]


def _neighbour(expert: Expert, spec: Spec, goal: Goal) -> tuple[Grasp, str]:
    """The nearest other thing that can be grasped, and that nothing stands on."""
    here = expert.now.objects[goal.pick].position
    covered = [support_of(item, spec.objects) for item in spec.objects] if goal.steps else []
    for item in sorted(spec.objects, key=lambda item: float(np.linalg.norm(item.position - here))):
        if item.id == goal.pick or item.cavity or item.category in ONLY_TARGETS or item in covered:
            continue
        try:
            return grasp_for(expert, goal, item.id), item.id
        except NoPlanError:
            continue
    raise NoPlanError(f"{goal.pick} has no neighbour within reach")


def _first_at_neighbour(move: _Move) -> Script:
    def script(expert: Expert, spec: Spec, goal: Goal) -> Actions:
        yield from move(expert, *_neighbour(expert, spec, goal))
        yield from go_home(expert)
        yield from achieve(expert, goal)

    return script


def _first_at_target(move: _Move) -> Script:
    def script(expert: Expert, spec: Spec, goal: Goal) -> Actions:
        yield from move(expert, grasp_for(expert, goal), goal.pick)
        yield from achieve(expert, goal)

    return script


def _dip_open(expert: Expert, grasp: Grasp, name: str) -> Actions:
    return dip(expert, grasp, name, 0.01, (grasp.arm.max_opening, grasp.arm.max_opening))


def _dip_closing(expert: Expert, grasp: Grasp, name: str) -> Actions:
    return dip(expert, grasp, name, 0.013, (0.012, 0.0))


def _close_above(expert: Expert, grasp: Grasp, name: str) -> Actions:
    """Any lower, and the fingertips would pinch the object."""
    return dip(expert, grasp, name, 0.022, (grasp.arm.max_opening, 0.0))


def _idle_closed(expert: Expert, spec: Spec, goal: Goal) -> Actions:
    busy = goal.steps[0].arm if goal.steps else grasp_for(expert, goal).arm.name
    for arm in expert.robot.arms.values():
        if arm.name != busy:
            yield from expert.grip(arm, 0.0)
    yield from achieve(expert, goal)


def _shaky(expert: Expert, spec: Spec, goal: Goal) -> Actions:
    """Every joint target has 3 mrad of noise, which is 1 to 2 mm at the hand."""
    rng = random_stream("shaky", spec.task, spec.seed)
    spread = np.full(len(expert.action), 0.003)
    spread[[arm.span.stop - 1 for arm in expert.robot.arms.values()]] = 0
    return (action + rng.normal(0, spread) for action in achieve(expert, goal))


def _over_containers(expert: Expert, spec: Spec, goal: Goal) -> Actions:
    """The empty hand comes to 12 mm above the rim of each container."""
    grasp = grasp_for(expert, goal)
    arm = grasp.arm
    yield from expert.move(arm, np.append(grasp.lift[-1], arm.max_opening))
    height = max(hand_of(expert, arm)[2, 3], 0.18)
    for item in spec.objects:
        if item.cavity:
            above = np.append(item.position[:2], height)
            for point in (above, top_of(expert, item.id) + 0.012 * UP, above):
                yield from go_to(expert, arm, point)
    yield from go_home(expert)
    yield from achieve(expert, goal)


def _detour(expert: Expert, spec: Spec, goal: Goal) -> Actions:
    """Holds the object over the other container first."""
    grasp = yield from expert.pick(goal.pick, goal.place)
    other = next(str(each.place) for each in spec.candidates if each.place != goal.place)
    yield from expert.shift(grasp.arm, 0.04 * UP)
    yield from carry_over(expert, grasp, other)
    yield from expert.place(grasp, goal.pick, str(goal.place))
    yield from go_home(expert)


def _carry_on(expert: Expert, spec: Spec, goal: Goal) -> Actions:
    """Does not know when to stop, and keeps the idle gripper closed so the paper's rule cannot."""
    yield from _idle_closed(expert, spec, goal)
    yield from expert.wait(1)
    yield from lift_and_return(expert, _neighbour(expert, spec, goal)[0], 1)


SLOPPY: dict[str, Script] = {
    "near_miss": _first_at_neighbour(_dip_open),
    "closed_near_miss": _first_at_neighbour(_dip_closing),
    "close_on_air": _first_at_neighbour(_close_above),
    "straddle": _first_at_neighbour(lambda expert, grasp, _: straddle(expert, grasp)),
    "brush": _first_at_neighbour(lambda expert, grasp, _: nudge(expert, grasp, 0.02)),
    "miss_first": _first_at_target(_close_above),
    "drop_first": _first_at_target(lambda expert, grasp, _: lift_and_drop(expert, grasp)),
    "put_back_first": _first_at_target(lambda e, grasp, _: lift_and_return(e, grasp, 0.6)),
    "idle_closed": _idle_closed,
    "shaky": _shaky,
    "over_containers": _over_containers,
    "detour": _detour,
    "carry_on": _carry_on,
}


def suits(name: str, goal: Goal) -> bool:
    if name in ("over_containers", "detour", "carry_on"):
        return goal.place is not None and not goal.steps
    if name in ("drop_first", "put_back_first"):
        return all(step.action != "push" for step in goal.steps)  # What is lifted is not pushed.
    return name != "idle_closed" or len(goal.steps) < 2
