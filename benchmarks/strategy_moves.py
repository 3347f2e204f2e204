"""The moves that the strategies are made of. Objects move by contact alone."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.grasps import Grasp
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.policies.scripted.robofollow_skills import StepSkills
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.tasks.spec import Goal, Step

Actions = Iterator[Array]

UP = np.array([0, 0, 1.0])


def in_turn(attempts: Iterable[Actions]) -> Actions:
    """Plays each attempt in turn, skipping those for which there is no plan."""
    for attempt in attempts:
        with suppress(NoPlanError):
            yield from attempt


def grasp_for(expert: Expert, goal: Goal, name: str | None = None) -> Grasp:
    """A grasp of the goal's object or of another, with the goal's arm if it names one."""
    if not goal.steps:
        return expert.choose_grasp(name) if name else expert.choose_grasp(goal.pick, goal.place)
    step = Step(action="pick_up", arm=goal.steps[0].arm, source=name or goal.pick)
    return StepSkills(expert, step).grasp()


def hand_of(expert: Expert, arm: Arm) -> Array:
    return arm.grasp_frame(expert.action[arm.span])


def go_to(expert: Expert, arm: Arm, point: Array) -> Actions:
    """Moves the hand in a straight line, whatever is in the way."""
    return expert.shift(arm, point - hand_of(expert, arm)[:3, 3])


def top_of(expert: Expert, name: str) -> Array:
    body = expert.bodies()[name]
    return body.frame[:3, 3] + UP * (np.abs(body.frame[2, :3]) @ body.asset.size / 2)


def withdraw(expert: Expert, grasp: Grasp) -> Actions:
    yield from expert.grip(grasp.arm, grasp.opening)
    yield from expert.follow(grasp.arm, grasp.approach[::-1])


def dip(
    expert: Expert, grasp: Grasp, name: str, height: float, openings: tuple[float, float]
) -> Actions:
    """Comes to `height` above an object's top and leaves, with these openings before and there."""
    arm, (before, there) = grasp.arm, openings
    yield from expert.move(arm, np.append(grasp.approach[0], before))
    start = hand_of(expert, arm)[:3, 3]
    yield from go_to(expert, arm, top_of(expert, name) + height * UP)
    yield from expert.grip(arm, there)
    yield from expert.wait(0.3)
    yield from go_to(expert, arm, start)


def straddle(expert: Expert, grasp: Grasp) -> Actions:
    """Puts open fingers around an object, and takes them away."""
    yield from expert.reach(grasp)
    yield from expert.wait(0.3)
    yield from withdraw(expert, grasp)


def pinch(expert: Expert, grasp: Grasp) -> Actions:
    yield from expert.reach(grasp)
    yield from expert.grip(grasp.arm, 0.0)
    yield from expert.wait(0.2)
    yield from withdraw(expert, grasp)


def nudge(expert: Expert, grasp: Grasp, distance: float) -> Actions:
    """Moves open fingers sideways around an object, so that one of them shoves it."""
    yield from expert.reach(grasp)
    sideways = distance * hand_of(expert, grasp.arm)[:3, 0] * (1, 1, 0)
    yield from expert.shift(grasp.arm, sideways)
    yield from expert.shift(grasp.arm, -sideways)
    yield from withdraw(expert, grasp)


def lift_and_return(expert: Expert, grasp: Grasp, seconds: float) -> Actions:
    yield from expert.reach(grasp)
    yield from expert.grip(grasp.arm, 0.0)
    yield from expert.follow(grasp.arm, grasp.lift)
    yield from expert.wait(seconds)
    yield from expert.follow(grasp.arm, grasp.lift[::-1])
    yield from withdraw(expert, grasp)


def lift_and_drop(expert: Expert, grasp: Grasp) -> Actions:
    """Lifts an object by 25 mm, and drops it."""
    yield from expert.reach(grasp)
    yield from expert.grip(grasp.arm, 0.0)
    yield from expert.shift(grasp.arm, 0.025 * UP)
    yield from expert.wait(0.2)
    yield from expert.grip(grasp.arm, grasp.opening)
    yield from expert.shift(grasp.arm, 0.08 * UP)
    yield from expert.wait(0.3)


def carry_over(expert: Expert, grasp: Grasp, container: str) -> Actions:
    """Holds what is in the hand above a container for a second."""
    height = hand_of(expert, grasp.arm)[2, 3]
    yield from go_to(expert, grasp.arm, np.append(top_of(expert, container)[:2], height))
    yield from expert.wait(1)


def go_home(expert: Expert) -> Actions:
    """Returns the arms that have moved to their start, fingers included."""
    for arm in expert.robot.arms.values():
        if not np.allclose(expert.action[arm.span], expert.start[arm.span]):
            yield from expert.move(arm, expert.start[arm.span])
