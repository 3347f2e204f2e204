"""The expert for a goal with stages, made of the primitives of both benchmarks."""

from collections.abc import Iterator

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.clutter import ClutterPlanner
from instructmove_ros.planning.rrt import with_opening
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.policies.scripted.robofollow_skills import StepSkills
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.tasks.judge.object_choice import LIFT_TIME
from instructmove_ros.tasks.spec import Goal, Step
from instructmove_ros.tasks.stage_plans import plan_action
from instructmove_ros.tasks.stages import Predicate

_PRESS_TIME, _PRESS_PACE = 0.4, 0.6


def perform_stages(expert: Expert, goal: Goal) -> Iterator[Array]:
    """The actions that meet each stage in turn, if the goal `has_expert`."""
    if not goal.has_expert:
        raise NoPlanError("the expert has no skill for these stages")
    actions = goal.actions
    for index, action in enumerate(actions):
        # A lift that is not the last action is done on the way to the object's place.
        if action.kind != "lifted" or index == len(actions) - 1:
            was_lift = index > 0 and actions[index - 1].kind == "lifted"
            yield from perform_action(expert, action, hold=LIFT_TIME if was_lift else 0)


def perform_action(expert: Expert, action: Predicate, hold: float = 0) -> Iterator[Array]:
    """The motions of one predicate. An object waits in the air for `hold` seconds."""
    name = action.object
    yield from expert.wait_for_pose(name)
    bodies = expert.bodies()
    if not {name, action.target or name} <= bodies.keys():
        raise NoPlanError(f"{name} or its place is out of sight")
    if action.kind in ("lifted", "inside"):
        grasp = yield from expert.pick(name, action.target)
        yield from expert.wait(hold)
        if action.target:
            yield from expert.place(grasp, name, action.target)
            yield from expert.move(grasp.arm, grasp.arm.home)
        return
    if (plan := plan_action(expert.robot, expert.action, bodies, action)) is None:
        raise NoPlanError(f"no arm can get {action}")
    if action.kind == "pressed":
        yield from _press(expert, plan.arm, name)
    else:
        step = Step(
            action="place_beside" if plan.side else "stack",
            arm=plan.arm.name,
            source=name,
            target=action.target,
            side=plan.side,
        )
        skills = StepSkills(expert, step)
        yield from skills.pick()
        yield from expert.wait(hold)
        for part in (skills.carry, skills.release, skills.withdraw):
            yield from part()
    yield from expert.move(plan.arm, expert.start[plan.arm.span])


def _press(expert: Expert, arm: Arm, name: str) -> Iterator[Array]:
    others = expert.bodies()
    body = others.pop(name)
    path = ClutterPlanner(expert.robot, arm, expert.action, list(others.values())).plan_press(body)
    if path is None:
        raise NoPlanError(f"{name} cannot be pressed")
    yield from expert.move(arm, with_opening(path[:1], 0))
    yield from expert.follow(arm, path, _PRESS_PACE)
    yield from expert.wait(_PRESS_TIME)
    yield from expert.follow(arm, np.flipud(path))
