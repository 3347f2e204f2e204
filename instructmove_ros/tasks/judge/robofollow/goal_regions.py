"""Where a step wants its source, how far off that is in each frame, and which goals overlap."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from instructmove_ros.geometry import Array
from instructmove_ros.tasks.judge.robofollow.trace import Trace, within_cone
from instructmove_ros.tasks.relations import AXES
from instructmove_ros.tasks.spec import Spec, Step

Z_TOLERANCE = 0.018  # Metres that a height may be off, between two tracked poses.
BESIDE = 0.12  # Metres between two centres, in plan.

_PUSH_CONE = 35  # Degrees.
_SPOT = 0.05  # From the free place of an `unstack`.
_GRID = np.mgrid[-0.12:0.12:61j, -0.12:0.12:61j].reshape(2, -1).T


class GoalDistance:
    """The offsets of a step's source from its goal, in metres, with a row for each frame."""

    def __init__(self, trace: Trace, step: Step) -> None:
        self._trace, self.step = trace, step
        self.source = source = trace.objects[step.source]
        self.target = target = trace.objects[step.target or step.source]
        self.apart = source.away_from(target.centers if step.spot is None else np.array(step.spot))
        """The distance in plan, from the target or from the free place."""
        self.above = source.centers[:, 2] - target.centers[:, 2]  # Between their centres.
        self.above_top = self.above - (source.height + target.height) / 2  # Between their faces.
        self.above_table = source.centers[:, 2] - source.height / 2
        self.yaw_error = np.degrees(source.yaw_error(step.yaw or 0))
        offset = (target.centers - source.centers)[0, :2]
        self.heading = offset / max(float(np.linalg.norm(offset)), 1e-9)
        """The unit vector (2,) from the source to the target, as they began."""

    @property
    def beside(self) -> Array:
        return is_beside((self.source.centers - self.target.centers)[:, :2], self.step.side or "")

    def from_slab(self, name: str | None) -> Array:
        """The source's offsets (frames, 2) from a slab."""
        return (self.source.centers - self._trace.objects[name or self.step.source].centers)[:, :2]

    def near_goal(self) -> Array:
        """The frames in which letting go would meet the strict rule's intent."""
        match self.step.action:
            case "place_beside":
                return self.beside
            case "stack":
                return (self.apart <= 0.04) & (self.above_top > -Z_TOLERANCE)
            case "put_in":
                return self.apart <= self.target.item.size[0] / 2
            case "unstack":
                return self.apart <= 0.07
            case _:
                return (self.apart <= 0.05) & (self.yaw_error <= 40)

    def at_goal(self) -> Array:
        """The frames in which the source is where the strict rule wants it."""
        on_table = np.abs(self.above_table) <= Z_TOLERANCE
        inside = self.apart <= self.target.item.size[0] / 2
        match self.step.action:
            case "place_beside":
                return self.beside & on_table
            case "stack":
                return is_stacked(self.apart, self.above_top)
            case "put_in":
                return inside & (self.above_top < 0)
            case "unstack":
                return (self.apart <= _SPOT) & on_table
            case _:
                return inside & on_table & (self.yaw_error <= 20)

    def push_progress(self) -> Array:
        """How far the source has been pushed by each frame, or 0 if not towards the target."""
        moves = (self.source.centers - self.source.centers[0])[:, :2]
        return np.where(within_cone(moves, self.heading, _PUSH_CONE), moves @ self.heading, 0)


def is_beside(offsets: Array, side: str | None, reach: float = BESIDE) -> Array:
    """The published test: within reach of the anchor in plan, and 45 degrees of any named side."""
    near = np.linalg.norm(offsets, axis=-1) <= reach
    return near & within_cone(offsets, np.array(AXES[side]), 45) if side else near


def is_stacked(apart: ArrayLike, above_top: ArrayLike) -> Array:
    """Whether one object is on another, by their distance in plan and the gap between them."""
    return np.less_equal(apart, 0.03) & (np.abs(above_top) <= Z_TOLERANCE)


def on_route(from_over: Array, from_avoid: Array) -> Array:
    """The published test: level with the right slab, and nearer to it than to the wrong one."""
    right, wrong = np.abs(from_over[:, 0]), np.abs(from_avoid[:, 0])
    return (np.abs(from_over[:, 1]) < 0.01) & (right < 0.06) & (wrong > 0.04) & (right < wrong)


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
    """The most that one motion completes, of steps that differ only in the source's destination."""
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
