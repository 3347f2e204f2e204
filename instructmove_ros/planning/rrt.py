"""Collision-free paths in joint space: a straight line if one is free, else RRT-Connect."""

from collections.abc import Callable, Generator
from itertools import pairwise

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import FIRST_OBSTACLE, Obstacles
from instructmove_ros.robot.embodiment import Arm

MARGIN = 0.02  # Metres kept from everything, or half the gap at the path's nearer end if less.
MAX_OVERLAP = 0.03  # Metres of overlap that the size of the arm's spheres can explain.

_SPACING = 0.025  # An upper bound on travel between checks; the true travel is about half.
_SAMPLES = 300
_SAMPLES_AT_A_TIME = 3  # Each takes about 3 ms among obstacles.

PathSearch = Generator[None, None, Array | None]
"""A generator that yields often, and returns waypoints, or None if no path is found."""

_IsFree = Callable[[Array, Array], bool]


def with_opening(joints: Array, opening: float) -> Array:
    """Configurations (N, joints + 1) from joint angles (N, joints) and one gripper opening."""
    return np.column_stack([joints, np.full(len(joints), opening)])


def densify(arm: Arm, path: Array) -> Array:
    """Configurations along a path, close enough together that nothing can pass between them."""
    travelled = np.append(0, (np.abs(np.diff(path, axis=0)) @ arm.levers).cumsum())
    count = 2 + int(travelled[-1] / _SPACING)
    return interpolate(path, travelled, np.linspace(0, travelled[-1], count))


def interpolate(path: Array, knots: Array, at: Array) -> Array:
    """Interpolate linearly, at the times `at`, a path whose rows lie at the times `knots`."""
    return np.array([np.interp(at, knots, column) for column in path.T]).T


def required_gaps(obstacles: Obstacles, start: Array, goal: Array) -> Array | None:
    """The gap that a path must keep to each obstacle, or None if the goal lies inside one.

    An arm may leave, or stay in, what it starts in, such as the box of an object that it holds.
    """
    at_start, at_goal = obstacles.gaps(np.stack([start, goal]))
    inside = at_goal < np.minimum(at_start, 0) - MAX_OVERLAP
    # Another arm may be on its way out, and the limiter waits for that.
    inside[FIRST_OBSTACLE : obstacles.first_body] = False
    at_ends = np.minimum(at_start, at_goal)
    return None if inside.any() else np.minimum(np.minimum(at_ends, at_ends / 2) - 0.002, MARGIN)


def plan_path(
    obstacles: Obstacles, start: Array, goal: Array, rng: np.random.Generator
) -> Array | None:
    """Waypoints from one configuration to another, or None if no way is found."""
    steps = search_path(obstacles, start, goal, rng)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def search_path(
    obstacles: Obstacles, start: Array, goal: Array, rng: np.random.Generator
) -> PathSearch:
    """`plan_path` as a generator, which works a little at a time."""
    needed = required_gaps(obstacles, start, goal)
    if needed is None:
        return None

    def is_free(a: Array, b: Array) -> bool:
        return bool((obstacles.gaps(densify(obstacles.arm, np.stack([a, b]))) >= needed).all())

    if is_free(start, goal):
        return np.stack([start, goal])
    path = yield from _connect(obstacles.arm, start, goal, is_free, rng)
    return None if path is None else (yield from _shorten(path, is_free))


def _connect(
    arm: Arm, start: Array, goal: Array, is_free: _IsFree, rng: np.random.Generator
) -> Generator[None, None, list[Array] | None]:
    """RRT-Connect, with samples that start near the straight line so that detours are small."""
    trees: tuple[list[list[Array]], list[list[Array]]] = ([[start]], [[goal]])
    for count in range(_SAMPLES):
        if count % _SAMPLES_AT_A_TIME == 0:
            yield
        sample = start + rng.uniform(0.1, 0.9) * (goal - start)
        sample[:-1] += rng.normal(0, 0.15 + 0.01 * count, len(sample) - 1)
        sample = np.clip(sample, arm.lower, arm.upper)
        reached = []
        for tree in trees:
            branch = min(tree, key=lambda nodes: np.abs(nodes[-1] - sample) @ arm.levers)
            if is_free(sample, sample) and is_free(branch[-1], sample):
                tree.append([*branch, sample])
                reached.append(tree[-1])
        if len(reached) == 2:
            return reached[0] + reached[1][-2::-1]
    return None


def _shorten(path: list[Array], is_free: _IsFree) -> PathSearch:
    """Drops the waypoints that are not needed, and pulls the others towards their neighbours."""
    for _ in range(2):
        yield
        kept = [path[0]]
        for here, after in pairwise(path[1:]):
            if is_free(kept[-1], after):
                continue
            tighter = here / 2 + (kept[-1] + after) / 4
            kept.append(tighter if is_free(kept[-1], tighter) and is_free(tighter, after) else here)
        path = [*kept, path[-1]]
    return np.array(path)
