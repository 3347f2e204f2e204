"""Drives one follower arm: enables it safely, sends it limited commands, and watches it.

After any fault it stops sending, which leaves the arm holding its last target. It moves again
only on `resume`, and then from where it is measured to be.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from instructmove_ros.config import Config, robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arm_controller import ArmController
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.rig.confirmation import Confirmation
from instructmove_ros.rig.drivers.arm_driver import Clock, FirmwareFaultError, Reading, driver_of
from instructmove_ros.rig.drivers.filters import CommandInterpolator, GripKeeper
from instructmove_ros.rig.drivers.motion_checks import GripperWatch, JointWatch
from instructmove_ros.rig.drivers.neighbour import Neighbour
from instructmove_ros.rig.drivers.target_writer import TargetWriter
from instructmove_ros.rig.health import ERROR, OK, WARN, Health
from instructmove_ros.robot.arm_state import ArmState
from instructmove_ros.robot.limiter import ArmLimiter

# An arm that gets no new target for its servos' lag has lost most of its speed. At low rates, a
# few periods must pass as well, or ordinary jitter would count.
_STALL, _STALL_PERIODS = 0.04, 5


class Follower:
    """The driver of one follower arm. Call `step` once in each `period`."""

    def __init__(self, name: str, config: Config, clock: Clock, timeout: float = 3.0) -> None:
        """`timeout` is the seconds to wait for the arm's first feedback."""
        self._robot, self._settings, self._clock = robot_of(config), config.arms, clock
        self.arm = self._robot.arms[name]
        planner = load_planner(config.planner, self._robot)
        self.bus = driver_of(self._robot).follower(self.arm, config.arms, clock)
        acceleration = min(config.limits.joint_acceleration, self.bus.max_acceleration)
        self._limits = config.limits.model_copy(update={"joint_acceleration": acceleration})
        self.period = 1 / config.arms.rate
        limiter = ArmLimiter(self.arm, self._limits, self.period, self.arm.home)
        self._controller = ArmController(self._robot, planner, limiter)
        self.neighbours = {
            other.name: Neighbour(other, self._limits, config.arms)
            for other in self._robot.arms.values()
            if other is not self.arm
        }
        self._clear_commands()
        self._writer = TargetWriter(self._robot, self.arm, self.bus)
        self._resetting = Confirmation(soonest=0)
        self._startup: Iterator[None] | None = self._start(timeout)
        self._description = ""
        self._ran_at = -np.inf
        self.fault: str | None = None
        self.gripper_fault: str | None = None
        """One that `resume` has not cleared. The joints still work, so the arm can be parked."""
        self.keeps_still = False
        """Set while someone may be near, so that not even sag is corrected."""
        self.contested = False
        """Set while another backend shares the topics, whose commands are not meant for this."""

    @property
    def refusal(self) -> str | None:
        """Why commands are refused, or None if they are accepted."""
        unheard = self._unheard_neighbour()
        reasons = (
            (self.fault, f"{self.fault}; then call resume"),
            (self._startup, "enabling"),
            (self._controller.stopped, "stopped"),
            (self.contested, "holding while another backend uses these topics; set namespace:="),
            (unheard, f"holding until the {unheard} arm is heard"),
            (self._controller.homing, "homing"),
        )
        return next((text for applies, text in reasons if applies), None)

    @property
    def state(self) -> ArmState:
        if self.fault:
            return ArmState.FAULTED
        if self._startup:
            return ArmState.HOLDING
        state = self._controller.state(now := self._clock())
        is_settling = state == ArmState.HOLDING and self._corrects_sag(now)
        return ArmState.FOLLOWING if is_settling else state

    def health(self) -> Health:
        refusal, blocked = self.refusal, self._limiter.blocked_by
        warning = refusal or (f"held back by {blocked}" if blocked else self._controller.failure)
        if refusal == "stopped" and self.failure:
            warning = f"stopped, and not parked: {self.failure}"
        level = ERROR if self.fault else WARN if warning else OK
        values = {
            "holding": bool(refusal),
            "firmware": self._description.removeprefix("firmware "),
            "sag": " ".join(f"{angle:.3f}" for angle in self.sag),
        }
        return Health(level, warning or f"running, {self._description}", values)

    def step(self) -> list[Reading]:
        """Runs one cycle and returns the new readings. Raises only if the first enabling fails."""
        now = self._clock()
        self.bus.poll(now)
        try:
            if self._startup:
                if next(self._startup, "done") == "done":
                    self._startup = None
            elif self.fault:
                self.bus.reconnect(now)
            else:
                self._check_feedback(now)
                self._drive(now)
        except InstructMoveError as error:
            # A firmware fault is mended through this driver, so that must stay up.
            if not self._description and not isinstance(error, FirmwareFaultError):
                raise
            self._controller.hold(str(error))
            self._clear_commands()
            self.fault, self._startup = str(error), None
        return self.bus.take_readings()

    def command(self, names: Sequence[str], positions: Sequence[float], age: float = 0) -> None:
        """Sets joint targets, from a message that is `age` seconds old, or raises the refusal."""
        if refusal := self.refusal:
            raise InstructMoveError(refusal)
        target = self._limiter.checked(names, positions, age)
        opening = self.bus.measured.position[-1]
        target[-1] = self._grip.filter(target[-1], self._limiter.position[-1], opening)
        self._controller.yield_to_command()
        self._limiter.set_target(target, self._clock())
        self._interpolator.set_target(target, self._clock())

    def follow(self, goal: TrajectoryGoal, wait: float = 0) -> None:
        """Start a trajectory after `wait` seconds, or refuse it."""
        refusal = f"the arm cannot move: {reason}" if (reason := self.refusal) else None
        # An arm that refuses may never have sent feedback.
        measured = self._limiter.position if refusal else self.bus.measured.position
        self._controller.follow(goal, self._clock(), wait, measured, refusal)

    def stop(self) -> str:
        self._controller.stop()
        self._clear_commands()
        return "holding"

    def resume(self) -> str:
        self._controller.stopped = False
        if self.fault or self.gripper_fault:
            self.fault, self._startup = None, self._start(timeout=1)
            return "enabling again, from the measured pose"
        return "taking commands"

    def go_to(self, joints: Array, boxes: Sequence[Box], *, then_stop: bool = False) -> str:
        """Starts a planned move to these joint angles, around `boxes`."""
        if refusal := self.refusal:
            raise InstructMoveError(f"the arm cannot move: {refusal}")
        self._controller.go_to(joints, boxes, then_stop=then_stop)
        return "moving"

    def reset(self) -> str:
        """Clears a firmware fault. That cuts the motors' power, so it must be asked for twice."""
        if not self.fault:
            raise InstructMoveError("a reset is only for an arm that is faulted")
        self.bus.require_resettable(now := self._clock())
        self._resetting.require(now, "a reset cuts the motors' power; steady the arm, and call")
        self.bus.cut_power_and_clear_errors()
        return "reset; call resume to enable it"

    @property
    def sag(self) -> Array:
        """The radians that are added to each joint's target, so that it ends where it is told."""
        return self._writer.sag.offset

    @property
    def busy(self) -> bool:
        """Whether it is homing or on a trajectory."""
        return self._controller.busy

    @property
    def failure(self) -> str:
        """Why the last `go_to` did not arrive, if it did not."""
        return self._controller.failure

    @property
    def still(self) -> bool:
        return bool(self.fault or self._startup) or self._limiter.still

    @property
    def _limiter(self) -> ArmLimiter:
        return self._controller.limiter

    def _start(self, timeout: float) -> Iterator[None]:
        bus, clock = self.bus, self._clock
        description = yield from bus.connect(timeout, again=bool(self._description))
        yield from self._writer.take_control()
        self._controller.limiter = ArmLimiter(
            self.arm, self._limits, self.period, self._writer.start
        )
        lower, upper = bus.joint_ranges
        self._limiter.restrict_range(np.append(lower, 0), np.append(upper, np.inf))
        self._description, self.gripper_fault = description, bus.gripper_fault
        self._joint_watch = JointWatch(clock(), self._settings.feedback_timeout)
        self._gripper_watch = GripperWatch(clock(), self.arm.max_opening)
        self._check_feedback(clock())

    def _check_feedback(self, now: float) -> None:
        """Raises if the feedback shows a fault."""
        bus = self.bus
        if problem := bus.fault(now) or (None if self.gripper_fault else bus.gripper_fault):
            raise InstructMoveError(problem)
        measured, commanded = bus.measured, self._limiter.position
        if problem := self._joint_watch.fault(commanded, measured, now):
            # Left with its last target, it would go on pushing, or jump when it came free.
            commanded[:-1] = measured.position[:-1]
            self._writer.send(commanded)
            raise InstructMoveError(problem)
        opening, effort = measured.position[-1], bus.gripper_effort
        if problem := self._gripper_watch.fault(commanded[-1], opening, effort, now):
            commanded[-1] = opening
            self._writer.send(commanded)
            raise InstructMoveError(problem)

    def _drive(self, now: float) -> None:
        controller, measured = self._controller, self.bus.measured
        if self._unheard_neighbour() or self.contested:
            controller.pause(f"the arm is {self.refusal}")
        elif self._joint_watch.lagging:
            controller.pause("the arm is not following")
        elif controller.busy:
            self._clear_commands()
            state = self._robot.home
            state[self.arm.span] = measured.position
            for other in self.neighbours.values():
                state[other.arm.span] = other.position
            controller.advance(now, state, measured.velocity)
        else:
            controller.idle()
            self._limiter.move_target(self._interpolator.at(now))
        self._halt_if_stalled()
        self._limiter.step(
            now, (each.sweep() for each in self.neighbours.values() if each.is_known)
        )
        self._writer.sag.follow(self._limiter)
        if self._corrects_sag(now):
            self._writer.sag.learn(measured, homing=controller.homing)
        else:
            self._writer.sag.freeze()
        self._writer.send(self._limiter.position)
        self._halt_if_stalled()

    def _corrects_sag(self, now: float) -> bool:
        """Whether sag is being corrected, which is only as part of a motion."""
        if self.keeps_still or self.refusal not in (None, "homing"):
            return False
        return self._controller.state(now) != ArmState.HOLDING or not self._writer.sag.settled

    def _halt_if_stalled(self) -> None:
        """Halts if this loop has stalled: the arm has stopped, and the old speed would jerk it."""
        before, self._ran_at = self._ran_at, self._clock()
        if self._ran_at - before > max(_STALL, _STALL_PERIODS * self.period):
            self._controller.halt()
            self._writer.sag.halt()

    def _unheard_neighbour(self) -> str | None:
        now = self._clock()
        return next((name for name, each in self.neighbours.items() if each.is_silent(now)), None)

    def _clear_commands(self) -> None:
        self._interpolator = CommandInterpolator(len(self.arm.home), self.period)
        self._grip = GripKeeper()
