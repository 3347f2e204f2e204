"""Where the strict rule wants a step's source, and which goals want it in the same place."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.tasks.judge.robofollow.goal_distance import GoalDistance, is_beside
from instructmove_ros.tasks.judge.robofollow.trace import within_cone
from instructmove_ros.tasks.spec import Spec, Step

LEVEL = 0.018
"""How far a height may be off, between two tracked poses."""

_PUSH_CONE = 35  # Degrees.
_SPOT = 0.05  # From the free place of an `unstack`.
_GRID = np.mgrid[-0.12:0.12:61j, -0.12:0.12:61j].reshape(2, -1).T


def aimed(layout: GoalDistance) -> Array:
    """The frames in which letting go would show that the right place was meant."""
    match layout.step.action:
        case "place_beside":
            return layout.beside
        case "stack":
            return (layout.apart <= 0.04) & (layout.above_top > -LEVEL)
        case "put_in":
            return layout.apart <= layout.target.item.size[0] / 2
        case "unstack":
            return layout.apart <= 0.07
        case _:
            return (layout.apart <= 0.05) & (layout.yaw_error <= 40)


def in_place(layout: GoalDistance) -> Array:
    """The frames in which the source is in its place."""
    on_table = np.abs(layout.above_table) <= LEVEL
    inside = layout.apart <= layout.target.item.size[0] / 2
    match layout.step.action:
        case "place_beside":
            return layout.beside & on_table
        case "stack":
            return (layout.apart <= 0.03) & (np.abs(layout.above_top) <= LEVEL)
        case "put_in":
            return inside & (layout.above_top < 0)
        case "unstack":
            return (layout.apart <= _SPOT) & on_table
        case _:
            return inside & on_table & (layout.yaw_error <= 20)


def progress(layout: GoalDistance) -> Array:
    """How far the source has been pushed in each frame, or 0 if that is not towards the target."""
    moves = (layout.source.centers - layout.source.centers[0])[:, :2]
    return np.where(within_cone(moves, layout.heading, _PUSH_CONE), moves @ layout.heading, 0)


def goals_at_once(spec: Spec) -> int:
    """The most of a scene's goals that one motion can complete.

    A free layout may have two targets in nearly the same direction, or two places that overlap.
    """
    alike: dict[tuple[str, str, str], list[Step]] = defaultdict(list)
    for step in (goal.steps[0] for goal in spec.candidates if len(goal.steps) == 1):
        if step.action in ("push", "place_beside", "unstack"):
            alike[step.action, step.arm, step.source].append(step)
    at = {item.id: np.array(item.position[:2]) for item in spec.objects}
    return max((_overlap(steps, at) for steps in alike.values() if steps[1:]), default=1)


def _overlap(steps: Sequence[Step], at: dict[str, Array]) -> int:
    """Of steps that differ only in where the source is to go."""
    centers = [np.array(step.spot or at[str(step.target)]) for step in steps]
    if steps[0].action == "push":
        lines = np.array(centers) - at[steps[0].source]
        headings = np.degrees(np.arctan2(lines[:, 1], lines[:, 0]))
        return int(((headings - headings[:, None]) % 360 <= 2 * _PUSH_CONE).sum(axis=1).max())
    points = np.vstack([center + _GRID for center in centers])
    met = [
        np.linalg.norm(points - center, axis=1) <= _SPOT
        if step.spot
        else is_beside(points - center, str(step.side))
        for step, center in zip(steps, centers, strict=True)
    ]
    return int(np.sum(met, axis=0).max())
