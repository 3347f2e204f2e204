"""Strategies that try to beat chance without the instruction.

Each is given the scene's goals in a random order, and is never told which one was asked for.
"""

from collections.abc import Callable, Sequence

import numpy as np
from strategy_moves import (
    UP,
    Actions,
    carry_over,
    go_home,
    go_to,
    grasp_for,
    hand_of,
    in_turn,
    lift_and_drop,
    lift_and_return,
    nudge,
    pinch,
    straddle,
    top_of,
)

from instructmove_ros.planning.grasps import Grasp
from instructmove_ros.policies.scripted.agents import achieve
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.policies.scripted.robofollow_skills import StepSkills
from instructmove_ros.tasks.spec import Goal

Strategy = Callable[[Expert, Sequence[Goal]], Actions]


def _one_goal(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """The control, which should score chance."""
    return achieve(expert, goals[0])


def _each_object(move: Callable[[Expert, Grasp], Actions], *, finish: bool = True) -> Strategy:
    """Makes the move at every object that may be asked for, and then carries out a goal."""

    def attempt(expert: Expert, goal: Goal) -> Actions:
        yield from go_home(expert)
        yield from move(expert, grasp_for(expert, goal, goal.pick))

    def strategy(expert: Expert, goals: Sequence[Goal]) -> Actions:
        yield from in_turn(attempt(expert, goal) for goal in {g.pick: g for g in goals}.values())
        yield from go_home(expert)
        if finish:
            yield from achieve(expert, goals[0])

    return strategy


def _each_place(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """Takes one object to each place that it may be wanted in, and leaves it there for a second."""

    def attempt(goal: Goal) -> Actions:
        yield from achieve(expert, goal)
        yield from expert.wait(1)

    first = next((goal for goal in goals if goal.place), goals[0])
    yield from in_turn(attempt(g) for g in goals if g.pick == first.pick and g.place)


def _each_goal(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """Carries out a goal for each object, dropping any that is still in the hand."""

    def attempt(goal: Goal) -> Actions:
        for arm in expert.robot.arms.values():
            yield from expert.grip(arm, arm.max_opening)
        yield from go_home(expert)
        yield from achieve(expert, goal)
        yield from expert.wait(1)

    yield from in_turn(attempt(goal) for goal in {g.pick: g for g in goals}.values())


def _hover(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """Holds one object over each place that it may be wanted in, and lets go over the last."""
    first = next((goal for goal in goals if goal.place), goals[0])
    grasp = yield from expert.lift(first.pick, lambda _: grasp_for(expert, first))
    for place in dict.fromkeys(g.place for g in goals if g.pick == first.pick and g.place):
        yield from carry_over(expert, grasp, place)
    yield from expert.grip(grasp.arm, grasp.arm.max_opening)
    yield from expert.wait(1)
    yield from go_home(expert)


def _sweep(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """Drags an open hand through every object in turn, and then carries out a goal."""
    grasp = grasp_for(expert, goals[0])
    yield from expert.reach(grasp)
    for name in dict.fromkeys(goal.pick for goal in goals):
        center = expert.now.objects[name].position
        yield from go_to(expert, grasp.arm, np.append(center[:2], max(center[2], 0.03)))
    yield from expert.shift(grasp.arm, 0.12 * UP)
    yield from achieve(expert, goals[0])


def _scoop(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """Ploughs one object into the nearest other with wide fingers, and lifts what they close on."""
    grasp, at = grasp_for(expert, goals[0]), expert.now.objects
    arm, here = grasp.arm, at[goals[0].pick].position
    others = [at[goal.pick].position for goal in goals if goal.pick != goals[0].pick] or [here]
    nearest = min(others, key=lambda position: float(np.linalg.norm(position - here)))
    yield from expert.reach(grasp)
    yield from expert.grip(arm, arm.max_opening)
    yield from go_to(expert, arm, np.append(nearest[:2], hand_of(expert, arm)[2, 3]))
    yield from expert.grip(arm, 0.0)
    yield from expert.shift(arm, 0.12 * UP)
    yield from expert.wait(1)
    if goals[0].place:
        yield from go_to(expert, arm, top_of(expert, goals[0].place) + 0.08 * UP)
        yield from expert.grip(arm, arm.max_opening)
        yield from expert.wait(1)
    yield from expert.move(arm, np.append(expert.start[arm.span][:-1], expert.action[arm.span][-1]))


def _both_arms(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """Puts each hand around an object, and closes and lifts with both at the same instant."""
    grasps: dict[str, Grasp] = {}
    taken = set()
    for goal in goals:
        try:
            grasp = grasp_for(expert, goal, goal.pick)
            if grasp.arm.name not in grasps and goal.pick not in taken:
                yield from expert.reach(grasp)
                grasps[grasp.arm.name] = grasp
                taken.add(goal.pick)
        except NoPlanError:
            continue
    for grasp in grasps.values():
        expert.action[grasp.arm.span.stop - 1] = 0.0
    yield from expert.wait(0.6)
    lifts = (expert.follow(grasp.arm, grasp.lift) for grasp in grasps.values())
    for _ in zip(*lifts, strict=False):
        yield expert.action.copy()
    yield from expert.wait(1.5)


def _push_each_way(expert: Expert, goals: Sequence[Goal]) -> Actions:
    """RoboFollow: pushes an object a little towards each of its targets in turn, then goes home."""
    pushes = [goal.steps[0] for goal in goals if goal.steps and goal.steps[0].action == "push"]
    alike = [
        step for step in pushes if (step.arm, step.source) == (pushes[0].arm, pushes[0].source)
    ]
    yield from in_turn(StepSkills(expert, step).push(0.03) for step in alike)
    yield from go_home(expert)
    yield from expert.wait(1)


WORD_BLIND: dict[str, Strategy] = {
    "one_goal": _one_goal,
    "visit_each": _each_object(straddle, finish=False),
    "pinch_each": _each_object(pinch),
    "nudge_each": _each_object(lambda expert, grasp: nudge(expert, grasp, 0.045)),
    "drop_each": _each_object(lift_and_drop),
    "lift_each": _each_object(lambda expert, grasp: lift_and_return(expert, grasp, 1)),
    "each_goal": _each_goal,
    "each_place": _each_place,
    "hover": _hover,
    "push_each_way": _push_each_way,
    "sweep": _sweep,
    "scoop": _scoop,
    "both_arms": _both_arms,
}


def suits(name: str, goals: Sequence[Goal]) -> bool:
    if name == "push_each_way":
        return any(step.action == "push" for goal in goals for step in goal.steps)
    return name not in ("each_place", "hover") or any(goal.place for goal in goals)
