"""Whether the arms can carry out a goal's stages, and with which arm each action is done."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array, transform
from instructmove_ros.planning.clutter import ClutterPlanner, Landing, landing_on
from instructmove_ros.planning.grasps import plan_grasp
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.tasks.goals import occupants
from instructmove_ros.tasks.relations import AXES
from instructmove_ros.tasks.spec import Goal
from instructmove_ros.tasks.stages import SIDES, Predicate, Side


class ActionPlan(NamedTuple):
    """The arm that can bring about a predicate, and where the object's centre then is."""

    arm: Arm
    center: Array
    side: Side | None = None  # For `beside`.


def first_out_of_reach(
    robot: Robot, state: Array, bodies: Mapping[str, Body], goal: Goal
) -> Predicate | None:
    """The first action that no arm can do, with the objects where the earlier ones leave them.

    Plans aim at a target's middle, so they ignore what shares it.
    """
    bodies, actions = dict(bodies), goal.actions
    for index, action in enumerate(actions):
        there = occupants(actions[:index], action)
        others = {name: body for name, body in bodies.items() if name not in there}
        if (plan := plan_action(robot, state, others, action)) is None:
            return action
        body = bodies[action.object]
        bodies[action.object] = Body(body.asset, transform(plan.center, body.frame[:3, :3]))
    return None


def plan_action(
    robot: Robot, state: Array, bodies: Mapping[str, Body], action: Predicate
) -> ActionPlan | None:
    """The plan with the nearest arm that has one. A thing to topple need only be within touch."""
    body = bodies[action.object]
    center, target = body.frame[:3, 3], bodies[action.target or action.object]
    if action.kind in ("lifted", "inside"):
        grasp = plan_grasp(robot, state, bodies, action.object, action.target)
        center = landing_on(body, target).center if action.target else center
        return ActionPlan(grasp.arm, center) if grasp else None
    others = [other for other in bodies.values() if other is not body]
    ends = np.array([center, target.frame[:3, 3]])
    for arm in sorted(robot.arms.values(), key=lambda arm: _furthest(arm, ends)):
        planner = ClutterPlanner(robot, arm, state, others)
        if action.target is None and planner.plan_press(body) is not None:
            return ActionPlan(arm, center)
        for side, landing in _landings(planner, action, body, target):
            if planner.plan_grasp(body, landing, 0):
                return ActionPlan(arm, landing.center, side)
    return None


def _furthest(arm: Arm, points: Array) -> float:
    return float(np.linalg.norm(points - arm.chain.base[:3, 3], axis=1).max())


def _landings(
    planner: ClutterPlanner, action: Predicate, body: Body, target: Body
) -> Iterator[tuple[Side | None, Landing]]:
    if action.kind == "on":
        yield None, landing_on(body, target)
    if action.kind != "beside":
        return
    for side in [action.side] if action.side else SIDES:
        landing = planner.landing_beside(body, target, np.array([*AXES[side], 0]))
        if planner.distances(landing.center[None])[0] > body.size[0] / 2:
            yield side, landing
