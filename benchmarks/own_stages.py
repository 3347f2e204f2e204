"""How the judge scores the example's own stages: from true poses, and from the modelled cameras."""

from collections import Counter
from collections.abc import Iterator

import click
import numpy as np
import tracking

from instructmove_ros.geometry import Array
from instructmove_ros.planning.clutter import ClutterPlanner
from instructmove_ros.planning.rrt import with_opening
from instructmove_ros.policies.scripted.agents import SCRIPTS, Script, achieve
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.policies.scripted.stage_skills import perform_action
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Goal, Spec
from instructmove_ros.tasks.stages import on

TASK = "examples.stack_and_ring.task:stack_and_ring"


def wrong_order(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Rings, stacks, and rings again."""
    yield from perform_action(expert, goal.stages[1].predicates[0])
    yield from achieve(expert, goal)


def wrong_block(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    return achieve(expert, next(each for each in spec.candidates if each.pick != goal.pick))


def wrong_base(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Tries the other base first, and then does as it was told."""
    (base,) = next(g for g in spec.candidates if g.pick == goal.pick and g != goal).targets
    yield from perform_action(expert, on(goal.pick, base))
    yield from achieve(expert, goal)


def knocks_over(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Stacks, sweeps the top block off with closed fingers, and rings."""
    stack, ring = (stage.predicates[0] for stage in goal.stages)
    yield from perform_action(expert, stack)
    top = expert.bodies()[goal.pick]
    for arm in expert.robot.arms.values():
        if (path := ClutterPlanner(expert.robot, arm, expert.action, []).plan_press(top)) is None:
            continue
        inward = (arm.chain.base - top.frame)[:3, 3] * (1, 1, 0)
        across = np.cross(inward, (0, 0, 1)) / np.linalg.norm(inward)
        yield from expert.move(arm, with_opening(path[:1], 0))
        for offset in (-0.07 * across, (0, 0, -0.085), 0.13 * across, (0, 0, 0.08)):
            yield from expert.shift(arm, np.array(offset))
        yield from expert.move(arm, arm.home)
        yield from perform_action(expert, ring)
        return
    raise NoPlanError("no arm reaches the stack")


def never_rings(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    return perform_action(expert, goal.stages[0].predicates[0])


MISTAKES: dict[str, Script] = {
    each.__name__: each for each in (wrong_order, wrong_block, wrong_base, knocks_over, never_rings)
}


def _outcome(verdict: Verdict) -> str:
    return {True: "success", False: str(verdict.failure), None: "unknown"}[verdict.outcome]


@click.command(help=__doc__)
@click.option("--scenes", default=3, help="For each policy.")
@click.option("--first-seed", default=0, help="The judge was tuned on seeds from 900000.")
@click.option("--policy", "policies", multiple=True, default=("expert", *MISTAKES))
@click.option("--cameras/--no-cameras", default=True)
def main(scenes: int, first_seed: int, policies: tuple[str, ...], *, cameras: bool) -> None:
    SCRIPTS.update(MISTAKES)
    for index, policy in enumerate(policies):
        seeds = range(first_seed + index * scenes * cameras, 10**9)[:scenes]
        jobs = [tracking.TrackingJob(TASK, "seen", seed, policy) for seed in seeds]
        if not cameras:
            print(policy, dict(Counter(_outcome(tracking.play_job(job)[1]) for job in jobs)))
            continue
        for job in jobs:
            pair = tracking.run((640, 480), job)
            same = sum(truth == tracked for _, truth, tracked in tracking.stages(pair))
            outcomes = f"truth {_outcome(pair.truth)}, cameras {_outcome(pair.tracked)}"
            print(f"{policy} {job.seed}: {outcomes}; {same} of 3 stages agree", flush=True)


if __name__ == "__main__":
    main()
