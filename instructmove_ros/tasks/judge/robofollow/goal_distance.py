"""Where a step's source is, in each frame, compared with where the step wants it."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.tasks.judge.robofollow.trace import ObjectTrace, Trace, within_cone
from instructmove_ros.tasks.relations import AXES
from instructmove_ros.tasks.spec import Step


class GoalDistance:
    def __init__(self, trace: Trace, step: Step) -> None:
        self._trace, self.step = trace, step
        self.source = trace.objects[step.source]

    @property
    def target(self) -> ObjectTrace:
        return self._trace.objects[self.step.target or self.step.source]

    @property
    def apart(self) -> Array:
        """In plan, from the target or from the free place."""
        spot = self.step.spot
        return self.source.away_from(self.target.centers if spot is None else np.array(spot))

    @property
    def above(self) -> Array:
        """From the target's centre up to the source's."""
        return self.source.centers[:, 2] - self.target.centers[:, 2]

    @property
    def above_top(self) -> Array:
        """From the target's top up to the source's underside."""
        return self.above - (self.source.height + self.target.height) / 2

    @property
    def above_table(self) -> Array:
        return self.source.centers[:, 2] - self.source.height / 2

    @property
    def beside(self) -> Array:
        return is_beside((self.source.centers - self.target.centers)[:, :2], self.step.side or "")

    @property
    def heading(self) -> Array:
        """The unit vector from the source to the target, as they began."""
        offset = (self.target.centers - self.source.centers)[0, :2]
        return offset / max(float(np.linalg.norm(offset)), 1e-9)

    @property
    def yaw_error(self) -> Array:
        return np.degrees(self.source.yaw_error(self.step.yaw or 0))

    def from_slab(self, name: str | None) -> Array:
        """The source's offsets in plan."""
        return (self.source.centers - self._trace.objects[name or self.step.source].centers)[:, :2]


def is_beside(offsets: Array, side: str) -> Array:
    """The published test: within 0.12 m of the anchor in plan, and 45 degrees of the named side."""
    near = np.linalg.norm(offsets, axis=-1) <= 0.12
    return near & within_cone(offsets, np.array(AXES[side]), 45)


def on_route(from_over: Array, from_avoid: Array) -> Array:
    """The published test: level with the right slab, and nearer to it than to the wrong one."""
    right, wrong = np.abs(from_over[:, 0]), np.abs(from_avoid[:, 0])
    return (np.abs(from_over[:, 1]) < 0.01) & (right < 0.06) & (wrong > 0.04) & (right < wrong)
