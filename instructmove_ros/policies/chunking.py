"""Plays chunks, which are a policy's next actions (N, D), one row for each control period."""

from collections.abc import Iterator

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.policies.replies import Chunk
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.limiter import GRIPPER_ACCELERATION, Limits
from instructmove_ros.robot.target_history import TargetHistory

_FADE = 9  # Control periods over which a new chunk takes over from the old.
_HEADROOM = 0.95
_JOINT_GAIN, _GRIPPER_GAIN = 8.0, 15.0  # Per second, at which an error is made up.


class RowCursor:
    """Follows which of the policy's own rows is in force, before any interpolation or blending."""

    def __init__(self, robot: Robot, held: Array) -> None:
        self._history = TargetHistory(robot, held)
        self._coming: Iterator[tuple[Array, bool]] = iter(())

    def set_chunk(self, chunk: Chunk, skipped: int) -> None:
        self._coming = zip(chunk.rows[skipped:], chunk.unreachable[skipped:].tolist(), strict=True)

    def step(self) -> bool:
        """Moves on by a control period. Returns whether its row is out of reach."""
        row, unreachable = next(self._coming, (self._history.last, False))
        self._history.add(row)
        return unreachable

    def origin(self, state: Array) -> Array:
        """The joint target that the answer to an observation of `state` goes on from."""
        return self._history.origin(state)


class ChunkPlayer:
    """Plays a chunk's rows unchanged, as the papers did. When they run out, it repeats the last."""

    def __init__(self, action: Array) -> None:
        self._plan, self._target = np.empty((0, len(action))), action

    @property
    def remaining(self) -> int:
        return len(self._plan)

    @property
    def upcoming(self) -> Array:
        return self._plan[0] if self.remaining else self._target

    def set_chunk(self, rows: Array) -> None:
        """Replaces the rows to play. The first is for the next step."""
        self._plan = rows

    def step(self) -> Array:
        self._target, self._plan = self.upcoming, self._plan[1:]
        return self._target.copy()


class SmoothChunkPlayer(ChunkPlayer):
    """Keeps position and speed continuous, and inside the limits, whatever the chunks do.

    A new chunk fades in over the old one, since it starts from an old view of a lagging arm. The
    output follows that plan, and is never too fast to stop where the plan runs out.
    """

    def __init__(self, action: Array, robot: Robot, limits: Limits) -> None:
        super().__init__(action)
        arms = robot.arms.values()

        def by_joint(joint: float, gripper: float) -> Array:
            return np.concatenate([[*[joint] * (len(a.home) - 1), gripper] for a in arms])

        self._top_speed = _HEADROOM * np.concatenate([limits.speeds(arm) for arm in arms])
        self._acceleration = _HEADROOM * by_joint(limits.joint_acceleration, GRIPPER_ACCELERATION)
        self._gain = by_joint(_JOINT_GAIN, _GRIPPER_GAIN)
        self._range = robot.lower, robot.upper
        self._position, self._velocity = action.copy(), np.zeros(len(action))

    def set_chunk(self, rows: Array) -> None:
        rows = np.clip(rows, *self._range)
        last = self._plan[-1] if self.remaining else self._target
        old = np.vstack([self._plan, np.tile(last, (_FADE, 1))])
        count = min(_FADE, len(rows))
        share = np.arange(1, count + 1)[:, None] / count
        rows[:count] += (old[:count] - rows[:count]) * (1 - share**2 * (3 - 2 * share))
        super().set_chunk(rows)

    def step(self) -> Array:
        before = self._target
        distances = np.abs(np.diff(np.vstack([self._position, self.upcoming, self._plan]), axis=0))
        target = super().step()
        # Braking, for an error or for the plan's end, counts on half the acceleration.
        error = before - self._position
        size = np.abs(error)
        catch_up = np.minimum(self._gain * size, np.sqrt(self._acceleration * size))
        wanted = (target - before) * CONTROL_RATE + np.sign(error) * catch_up
        top = np.minimum(self._top_speed, np.sqrt(self._acceleration * distances.sum(axis=0)))
        change = self._acceleration / CONTROL_RATE
        self._velocity += np.clip(np.clip(wanted, -top, top) - self._velocity, -change, change)
        self._position = self._position + self._velocity / CONTROL_RATE
        return self._position.copy()
