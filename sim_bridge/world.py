"""The physics of one scene: bare (`Simulation`), and behind the safety limiter (`World`)."""

from collections.abc import Sequence

import mujoco
import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.limiter import Limiter, Limits
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject
from sim_bridge.model import bodies, physics

FIRST_STAMP = NANOSECONDS
"""A scene's first stamp, in nanoseconds. It is not zero, which ROS reads as no time at all."""

_SETTLE_STEPS = 120
_W_LAST = np.array([0, 1, 2, 4, 5, 6, 3])


class UnstableError(InstructMoveError):
    """The simulation has failed numerically, and cannot go on."""


class Simulation:
    """A MuJoCo model and its state, with the objects come to rest."""

    def __init__(
        self, robot: Robot, objects: Sequence[SceneObject], state: Array, overtravel: float = 0
    ) -> None:
        """`overtravel` is the radians by which a joint can be pushed past its range."""
        self.model = physics.build(robot, objects)
        hinges = self.model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE
        self.model.jnt_range[hinges] += (-overtravel, overtravel)
        self.data = mujoco.MjData(self.model)
        self.timestep = float(self.model.opt.timestep)
        self._ids = [item.id for item in objects]
        self._rows = np.full((len(objects), 7), np.nan)
        self._poses: dict[str, Pose] = {}
        self._joints, self._to_joints = bodies.state_map(self.model, robot)
        self._to_state = np.linalg.pinv(self._to_joints).round(9)
        self._gains = self.model.actuator_gainprm.copy(), self.model.actuator_biasprm.copy()
        self._damping: dict[str, float | None] = {}
        self.data.qpos[self._joints] = self.data.act[:] = self._to_joints @ state
        self.advance(state, _SETTLE_STEPS)

    def advance(self, targets: Array, steps: int) -> None:
        self.data.ctrl[:] = self._to_joints @ targets
        if steps:
            mujoco.mj_step(self.model, self.data, steps)
        if not np.abs(self.data.qpos).max() < 1e3:
            raise UnstableError("the physics became unstable; check the scene for overlaps")

    def snapshot(self, stamp: int) -> Snapshot:
        qpos = self.data.qpos
        rows = qpos[len(self._joints) :].reshape(-1, 7).take(_W_LAST, axis=1)
        # An object that lies still keeps its `Pose`, whose matrix is then worked out once.
        for index in np.flatnonzero((rows != self._rows).any(axis=1)):
            self._poses[self._ids[index]] = Pose(rows[index, :3], rows[index, 3:])
        self._rows = rows
        return Snapshot(
            stamp=stamp,
            state=self._to_state @ qpos[self._joints],
            velocity=self._to_state @ self.data.qvel[self._joints],
            objects=dict(self._poses),
        )

    def set_power(self, arm: Arm, damping: float | None) -> None:
        """Powers an arm, or with `damping` (per N m of a motor's strength) leaves it to gravity."""
        if self._damping.get(arm.name) == damping:
            return
        self._damping[arm.name], model = damping, self.model
        servos = self._to_joints[:, arm.span][:, :-1].any(axis=1)
        gains, biases = self._gains
        model.actuator_gainprm[servos] = gains[servos]
        model.actuator_biasprm[servos] = biases[servos]
        if damping is not None:
            model.actuator_gainprm[servos, 0] = model.actuator_biasprm[servos, 1] = 0
            model.actuator_biasprm[servos, 2] = -damping * model.actuator_forcerange[servos, 1]
        base = model.body(f"{arm.name}_base_link").id
        model.body_gravcomp[model.body_rootid == base] = damping is None

    def gravity_torques(self, arm: Arm) -> Array:
        """What gravity does to each joint of a powered arm, in N m."""
        return -(self._to_state @ self.data.qfrc_gravcomp[self._joints])[arm.span][:-1]

    def copy_arms_from(self, other: "Simulation") -> None:
        for name in ("qpos", "qvel"):
            getattr(self.data, name)[self._joints] = getattr(other.data, name)[self._joints]
        self.data.act[:] = other.data.act
        self.data.qfrc_gravcomp[self._joints] = other.data.qfrc_gravcomp[self._joints]


class World:
    """A simulation behind the limiter. Command `limiter` at the time `seconds`, then `step`."""

    def __init__(
        self,
        robot: Robot,
        limits: Limits,
        objects: Sequence[SceneObject],
        state: Array,
        stamp: int = FIRST_STAMP,
    ) -> None:
        self.simulation = Simulation(robot, objects, state)
        self.limiter = Limiter(robot, limits, 1 / CONTROL_RATE, state)
        self.stamp = stamp
        self._ticks = 0

    @property
    def seconds(self) -> float:
        """The time since this scene was loaded, so that no result depends on when that was."""
        return self._ticks / CONTROL_RATE

    def step(self) -> None:
        """Advance one control period."""
        self.simulation.advance(self.limiter.step(self.seconds), physics.SUBSTEPS)
        self.stamp += CONTROL_PERIOD_NS
        self._ticks += 1

    def snapshot(self) -> Snapshot:
        return self.simulation.snapshot(self.stamp)
