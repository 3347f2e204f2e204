"""One scene in MuJoCo, behind the safety limiter."""

from collections.abc import Sequence

import mujoco
import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, CONTROL_RATE, Robot
from instructmove_ros.robot.limiter import Limiter, Limits
from instructmove_ros.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject
from sim_bridge import physics, skeleton

FIRST_STAMP = NANOSECONDS
"""Not zero, which ROS reads as no time at all."""

_SETTLE_STEPS = 120


class UnstableError(InstructMoveError):
    """The simulation has failed numerically, and cannot go on."""


class World:
    """Send commands to `limiter`, at the time `seconds`, then call `step`."""

    def __init__(
        self,
        robot: Robot,
        limits: Limits,
        objects: Sequence[SceneObject],
        state: Array,
        stamp: int = FIRST_STAMP,
    ) -> None:
        self.model = physics.build(robot, objects)
        self.data = mujoco.MjData(self.model)
        self.limiter = Limiter(robot, limits, 1 / CONTROL_RATE, state)
        self.stamp = stamp
        self._ticks = 0
        self._ids = [item.id for item in objects]
        self._joints, self._to_joints = skeleton.state_map(self.model, robot)
        self._to_state = np.linalg.pinv(self._to_joints).round(9)
        self.data.qpos[self._joints] = self.data.ctrl[:] = self.data.act[:] = (
            self._to_joints @ state
        )
        mujoco.mj_step(self.model, self.data, _SETTLE_STEPS)

    @property
    def seconds(self) -> float:
        """Since this scene was loaded, so that no result depends on when that was."""
        return self._ticks / CONTROL_RATE

    def step(self) -> None:
        """Advance one control period."""
        self.data.ctrl[:] = self._to_joints @ self.limiter.step(self.seconds)
        mujoco.mj_step(self.model, self.data, physics.SUBSTEPS)
        if not np.abs(self.data.qpos).max() < 1e3:
            raise UnstableError("the physics became unstable; check the scene for overlaps")
        self.stamp += CONTROL_PERIOD_NS
        self._ticks += 1

    def snapshot(self) -> Snapshot:
        poses = self.data.qpos[len(self._joints) :].reshape(-1, 7)[:, [0, 1, 2, 4, 5, 6, 3]]
        return Snapshot(
            stamp=self.stamp,
            state=self._to_state @ self.data.qpos[self._joints],
            velocity=self._to_state @ self.data.qvel[self._joints],
            objects={
                name: Pose(row[:3], row[3:]) for name, row in zip(self._ids, poses, strict=True)
            },
        )
