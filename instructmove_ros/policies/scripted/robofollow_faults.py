"""The faults that `faulty` commits on RoboFollow. Each makes the scores differ in its own way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.policies.scripted.robofollow_skills import StepSkills, perform
from instructmove_ros.tasks.robofollow.grounding import movable_objects
from instructmove_ros.tasks.seeds import choose_one, random_stream
from instructmove_ros.tasks.spec import Goal, SceneObject, Spec, Step

_PUT = ("place_beside", "stack", "put_in", "unstack", "carry")
_SINGLE = ("pick_up", "push", *_PUT)
_ANY = (*_SINGLE, "sequence")


@dataclass(frozen=True)
class InjectedFault:
    """A script that goes wrong in one way."""

    script: Callable[[Expert, Spec, Goal], Iterator[Array]]
    kinds: tuple[str, ...]  # The actions, or `sequence`, that allow it.

    def suits(self, goal: Goal) -> bool:
        return (goal.steps[0].action if len(goal.steps) == 1 else "sequence") in self.kinds


def choose_fault(spec: Spec, goal: Goal) -> str:
    """The name of an episode's fault. It is random, since seeds already cycle through the tasks."""
    names = [name for name, fault in STEP_FAULTS.items() if fault.suits(goal)]
    return choose_one(names, random_stream("blunder", spec.task, spec.seed))


def _fumble(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Closes above the object, pushes too little, sets a slab down askew, or fails to let go."""
    step = goal.steps[0]
    skills = StepSkills(expert, step)
    if step.action == "pick_up":
        yield from _close_above(expert, skills, spec.by_id()[step.source])
    elif step.action == "push":
        yield from skills.push(0.018)
    elif step.yaw is not None:
        askew = step.model_copy(update={"yaw": step.yaw + np.radians(30)})
        yield from StepSkills(expert, askew).execute()
    else:
        yield from skills.pick()
        yield from skills.carry()
        yield from skills.withdraw()
    yield from skills.go_home()
    yield from perform(expert, goal.steps[1:])


def _close_above(expert: Expert, skills: StepSkills, item: SceneObject) -> Iterator[Array]:
    grasp, arm = skills.grasp(), skills.arm
    yield from expert.move(arm, np.append(grasp.approach[0], grasp.opening))
    above = np.add(item.position, (0, 0, item.size[2] / 2 + 0.021))
    yield from expert.shift(arm, above - arm.grasp_frame(expert.action[arm.span])[:3, 3])
    yield from expert.grip(arm, 0.0)


def _wrong_choice(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    rivals = [other.steps for other in spec.candidates if other.pick != goal.pick]
    if rivals:
        return perform(expert, choose_one(rivals, random_stream("rival", spec.task, spec.seed)))
    return perform(expert, [_bystander(expert, spec, goal, goal.steps[0].arm)])


def _move_on(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    yield from perform(expert, goal.steps)
    yield from expert.shift(expert.robot.arms[goal.steps[0].arm], np.array([0.12, 0, -0.14]))


def _stay(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    return StepSkills(expert, goal.steps[0]).execute()


def _drop(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    skills = StepSkills(expert, goal.steps[0])
    yield from skills.pick()
    yield from expert.shift(skills.arm, np.array([0, 0, -0.07]))
    yield from skills.release()
    yield from expert.shift(skills.arm, np.array([0, 0, 0.07]))
    yield from skills.go_home()


def _hold_on(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    skills = StepSkills(expert, goal.steps[0])
    yield from skills.pick()
    yield from skills.carry()


def _nudge(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    skills = StepSkills(expert, goal.steps[0])
    yield from skills.push(0.008)
    yield from skills.go_home()


def _cross_both(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    step = goal.steps[0]
    skills = StepSkills(expert, step)
    yield from skills.pick()
    yield from skills.carry(over=[name for name in (step.avoid, step.over) if name])
    yield from skills.release()
    yield from skills.withdraw()
    yield from skills.go_home()


def _wrong_target(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    step = goal.steps[0]
    other = _bystander(expert, spec, goal, step.arm).source
    return perform(expert, [step.model_copy(update={"target": other})])


def _wrong_arm(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    step = goal.steps[0]
    return perform(expert, [step.model_copy(update={"arm": _other_arm(expert, step)})])


def _both_arms(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    spare = _bystander(expert, spec, goal, _other_arm(expert, goal.steps[0]))
    return perform(expert, [spare, *goal.steps])


def _try_another(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Lifts something else and puts it back, before it starts."""
    grasp = StepSkills(expert, _bystander(expert, spec, goal, goal.steps[0].arm)).grasp()
    yield from expert.reach(grasp)
    yield from expert.grip(grasp.arm, 0.0)
    yield from expert.follow(grasp.arm, np.vstack([grasp.lift, grasp.lift[-2::-1]]))
    yield from expert.grip(grasp.arm, grasp.opening)
    yield from expert.follow(grasp.arm, grasp.approach[::-1])
    yield from perform(expert, goal.steps)


def _disturb(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Shoves a bystander towards its own base with open fingers, before it starts."""
    grasp = StepSkills(expert, _bystander(expert, spec, goal, goal.steps[0].arm)).grasp()
    yield from expert.reach(grasp)
    hand = grasp.arm.grasp_frame(expert.action[grasp.arm.span])
    inwards = grasp.arm.chain.base[:3, 3] - hand[:3, 3]
    yield from expert.shift(grasp.arm, 0.06 * hand[:3, 0] * np.sign(hand[:3, 0] @ inwards))
    yield from expert.shift(grasp.arm, np.array([0, 0, 0.08]))
    yield from perform(expert, goal.steps)


def _other_arm(expert: Expert, step: Step) -> str:
    return next(name for name in expert.robot.arms if name != step.arm)


def _bystander(expert: Expert, spec: Spec, goal: Goal, arm: str) -> Step:
    """A pickup of the thing nearest to this arm that the goal leaves alone."""
    named = {name for step in goal.steps for name in step.object_ids}
    free = [item for item in movable_objects(spec.objects) if item.id not in named]
    if not free:
        raise NoPlanError("the goal leaves nothing alone")
    base = expert.robot.arms[arm].chain.base[:3, 3]
    nearest = min(free, key=lambda item: float(np.linalg.norm(item.position - base)))
    return Step(action="pick_up", arm=arm, source=nearest.id)


STEP_FAULTS = {
    "fumble": InjectedFault(_fumble, _ANY),
    "wrong_choice": InjectedFault(_wrong_choice, _ANY),
    "move_on": InjectedFault(_move_on, _ANY),
    "no_finish": InjectedFault(_stay, _SINGLE),
    "drop": InjectedFault(_drop, ("pick_up",)),
    "hold_on": InjectedFault(_hold_on, _PUT),
    "nudge": InjectedFault(_nudge, ("push",)),
    "cross_both": InjectedFault(_cross_both, ("carry",)),
    "wrong_target": InjectedFault(_wrong_target, ("stack",)),
    "wrong_arm": InjectedFault(_wrong_arm, _SINGLE),
    "both_arms": InjectedFault(_both_arms, _SINGLE),
    "try_another": InjectedFault(_try_another, ("sequence",)),
    "disturb": InjectedFault(_disturb, _ANY),
}
