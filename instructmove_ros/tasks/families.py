"""The task families, and how a seed becomes a spec.

The layout comes first and allows every candidate goal. The goal is then drawn uniformly, from a
random stream of its own, so nothing that a policy can see says which one was drawn.
"""

import zlib
from collections.abc import Callable, Sequence

import numpy as np

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.objects import library
from instructmove_ros.objects.asset import Asset
from instructmove_ros.planning.placements import fits
from instructmove_ros.robot.embodiment import Robot, load_robot
from instructmove_ros.tasks.instructions import describe, resolve, word
from instructmove_ros.tasks.layout import lay_out
from instructmove_ros.tasks.spec import Goal, Spec

DEFAULT_TIME_LIMIT = 20.0

_START_NOISE = 0.05  # Radians, as in the InstructMove benchmark.
_ATTEMPTS = 200

Cast = tuple[list[Asset], list[Goal]]
"""The objects of a scene, and every goal that they allow."""


def _pick_category(split: str, rng: np.random.Generator) -> Cast | None:
    things = _draw(6, split, rng, containers=False)
    return (things, [Goal(pick=thing.name) for thing in things]) if things else None


def _place_a2b(split: str, rng: np.random.Generator) -> Cast | None:
    containers = _draw(2, split, rng, containers=True)
    things = _draw(3, split, rng, containers=False, fitting=containers)
    goals = [Goal(pick=thing.name, place=box.name) for thing in things for box in containers]
    return (things + containers, goals) if goals else None


TASKS: dict[str, Callable[[str, np.random.Generator], Cast | None]] = {
    "pick_category": _pick_category,
    "place_a2b": _place_a2b,
}


def stream(*labels: str | int) -> np.random.Generator:
    """A random stream that depends on these labels and on nothing else."""
    return np.random.default_rng(
        [zlib.crc32(x.encode()) if isinstance(x, str) else x for x in labels]
    )


def make_spec(
    task: str,
    seed: int,
    *,
    split: str = "seen",
    robot: str = "dual_piperx",
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Spec:
    """The episode that a seed stands for."""
    task, split = choose("task", task, TASKS), choose("split", split, library.SPLITS)
    embodiment = load_robot(robot)
    rng = stream("layout", task, split, seed)
    state = _start_state(embodiment, rng)
    for _ in range(_ATTEMPTS):
        if (cast := TASKS[task](split, rng)) is None:
            continue
        assets, goals = cast
        objects = lay_out(embodiment, state, assets, goals, rng)
        if objects and all(resolve(describe(g, objects), objects) == [g] for g in goals):
            break
    else:
        raise InstructMoveError(f"the {split} objects allow no {task} scene for seed {seed}")

    rng = stream("goal", task, split, seed)
    goal = goals[rng.integers(len(goals))]
    meaning = describe(goal, objects)
    return Spec(
        task=task,
        seed=seed,
        split=split,
        robot=embodiment.name,
        instruction=word(meaning, rng),
        meaning=meaning,
        objects=objects,
        goal=goal,
        candidates=tuple(goals),
        start=tuple(state),
        time_limit=time_limit,
    )


def _start_state(robot: Robot, rng: np.random.Generator) -> Array:
    state = robot.home
    for arm in robot.arms.values():
        joints = arm.home[:-1] + rng.normal(0, _START_NOISE, len(arm.home) - 1)
        state[arm.span][:-1] = np.clip(joints, arm.chain.lower + 1e-3, arm.chain.upper - 1e-3)
    return state.round(4)


def _draw(
    count: int,
    split: str,
    rng: np.random.Generator,
    *,
    containers: bool,
    fitting: Sequence[Asset] = (),
) -> list[Asset]:
    """Assets of `count` categories that share no name, or none if there are too few."""
    nouns = library.categories(split, containers=containers)
    drawn: list[Asset] = []
    for index in rng.permutation(len(nouns)):
        noun = nouns[index]
        if any(library.answers_to(noun) & library.answers_to(a.category) for a in drawn):
            continue
        names = library.instances(noun, split)
        asset = library.load(names[rng.integers(len(names))])
        if all(fits(asset, container) for container in fitting):
            drawn.append(asset)
        if len(drawn) == count:
            return drawn
    return []
