"""A seed's scene in an InstructMove task: the benchmark's, or another where the rig needs one."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.library import Library
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.casting import Cast, Family, ObjectPool
from instructmove_ros.tasks.grounding import reason_to_reject
from instructmove_ros.tasks.layout import sample_layout, suits_rig
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import SceneObject, is_own_family
from instructmove_ros.tasks.workspace import Workspace, layout_robot
from instructmove_ros.tasks.workspace_checks import no_room

_START_NOISE = 0.05  # Radians, as in the InstructMove benchmark.
_ATTEMPTS = 200  # Casts for one seed.
_SPACED = 15  # Attempts after which one place may meet two goals. The chance level allows for it.
_MISSES = 20  # Failed layouts, of up to a second each, after which `_is_hopeless` is asked.
_TRIAL_LAYOUTS = 20
_FIRST_CASTS = 8
# On a lab's rig: layouts of the benchmark's cast, and then of others. A family keeps its first
# choices, which a rig may not allow, so it is restarted after every few casts.
_WITH_USUAL_CAST, _RESTARTS, _AFTER_RESTART = 3, 12, 5


class Scene(NamedTuple):
    """The objects and the robot's state, before any goal is drawn."""

    cast: Cast
    objects: tuple[SceneObject, ...]
    start: tuple[float, ...]
    rejections: tuple[str, ...] = ()
    """Why each earlier layout of the seed did not suit its instructions."""


@lru_cache(maxsize=64)
def scene_of(
    family: Family,
    seed: int,
    split: str,
    library: Library,
    robot_name: str,
    workspace: Workspace | None,
) -> Scene:
    """The benchmark's scene if the rig can see and reach it. Else its objects are laid out anew."""
    robot = layout_robot(robot_name, workspace)
    if workspace is None:
        return _benchmark_scene(family, seed, split, library, robot)
    usual = scene_of(family, seed, split, library, robot_name, None)
    state = np.array(usual.start)
    if suits_rig(robot, state, usual.cast, usual.objects, moved=bool(workspace.bases)):
        return usual
    rng = random_stream("own layout", family.name, split, seed)
    pool = ObjectPool(library, split, rng)
    others = (islice(casts_of(family, pool), _AFTER_RESTART) for _ in range(_RESTARTS))
    for cast in chain([usual.cast] * _WITH_USUAL_CAST, chain.from_iterable(others)):
        objects = sample_layout(robot, state, cast, rng, framed=True)
        if objects and not reason_to_reject(cast, objects, library):
            return Scene(cast, objects, usual.start, usual.rejections)
    raise no_room(family.name, robot)


def _benchmark_scene(
    family: Family, seed: int, split: str, library: Library, robot: Robot
) -> Scene:
    rng = random_stream("layout", family.name, split, seed)
    state = _start_state(robot, rng)
    cause, rejections, misses = f"it needs {family.needs}", list[str](), 0
    for number, cast in enumerate(casts_of(family, ObjectPool(library, split, rng))):
        refusal = partial(reason_to_reject, cast, library=library)
        spaced = number < _SPACED
        objects = sample_layout(robot, state, cast, rng, spaced=spaced, is_refused=refusal)
        if objects is None:
            cause = f"they cannot all be laid out in view and within the {robot.name}'s grasp"
            if (misses := misses + 1) == _MISSES and _is_hopeless(family, split, library, robot):
                break
        elif cause := refusal(objects) or "":
            rejections.append(cause)
        else:
            return Scene(cast, objects, tuple(state), tuple(rejections))
    raise InstructMoveError(f"the {split} objects allow no {family.name} scene: {cause}")


@lru_cache(maxsize=64)
def _is_hopeless(family: Family, split: str, library: Library, robot: Robot) -> bool:
    """Whether a lab's family gets no layout in some fixed tries. Every seed has the same answer."""
    rng = random_stream("trial layouts")
    casts = islice(casts_of(family, ObjectPool(library, split, rng)), _TRIAL_LAYOUTS)
    layouts = (sample_layout(robot, robot.home, cast, rng) for cast in casts)
    return is_own_family(family.name) and not any(layouts)


def casts_of(family: Family, pool: ObjectPool) -> Iterator[Cast]:
    """The family's usable casts, among its first `_ATTEMPTS` draws."""
    for cast in islice(family.casts(pool), _ATTEMPTS):
        # Two libraries may each have an asset of the same name.
        if cast and len({labels.name for labels in cast.objects}) == len(cast.objects):
            yield cast


@lru_cache(maxsize=64)
def first_casts(family: Family, library: Library, split: str) -> tuple[Cast, ...]:
    """A few of a family's casts, which show its mistakes and its kinds of goal before a run."""
    rngs = (random_stream("first casts", number) for number in range(_FIRST_CASTS))
    pools = (ObjectPool(library, split, rng) for rng in rngs)
    firsts = (next(casts_of(family, pool), None) for pool in pools)
    return tuple(filter(None, takewhile(bool, firsts)))


def _start_state(robot: Robot, rng: np.random.Generator) -> Array:
    state = robot.home
    for arm in robot.arms.values():
        joints = arm.home[:-1] + rng.normal(0, _START_NOISE, len(arm.home) - 1)
        state[arm.span][:-1] = np.clip(joints, arm.chain.lower + 1e-3, arm.chain.upper - 1e-3)
    return state.round(4)
