"""Drives one follower arm: enables it safely, sends it limited commands, and watches it.

After any fault it stops sending, which leaves the arm holding its last target. It moves again
only on `resume`, and then from where it is measured to be.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from instructmove_ros.config import Config, robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arm_controller import ArmController
from instructmove_ros.planning.execution.trajectory_follower import STILL, lagging_joint
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.rig.drivers import piper_status
from instructmove_ros.rig.drivers.grip import GripKeeper, first_target
from instructmove_ros.rig.drivers.interpolation import CommandInterpolator
from instructmove_ros.rig.drivers.piper import (
    CAN_CONTROL,
    EMERGENCY_STOP,
    FEEDBACK,
    MOTORS,
    STATUS,
    PiperBus,
    Reading,
)
from instructmove_ros.rig.drivers.piper_checks import Clock, FirmwareFaultError, survey, until
from instructmove_ros.rig.health import ERROR, OK, WARN, Health
from instructmove_ros.robot.limiter import ArmLimiter
from instructmove_ros.robot.swept_volume import SweptVolume

_ENABLE_TIMEOUT = 5.0
_MODE_SETTLING = 0.4  # Seconds after a change of mode during which targets may be lost.
_FAILED_SENDS = 5  # In a row. One alone can be a full transmit queue.
_MAX_LAG_TIME = 0.5  # Seconds of lagging that make a fault.
_NEIGHBOUR_TIMEOUT = 0.2  # Seconds beyond the feedback timeout.
# An arm that gets no new target for its servos' lag has lost most of its speed. At low rates, a
# few periods must pass as well, or ordinary jitter would count.
_PAUSE, _PAUSE_PERIODS = 0.04, 5
_IN_FLIGHT = 3  # Targets that an adapter may have accepted, and lost with the bus.
_REOPEN_EVERY = 1.0
_CONFIRM_WITHIN = 15.0
_POSITION_MODE_ACCELERATION = 4.0  # rad/s^2, under the firmware's 5, so that it keeps to the path.


class Follower:
    """Call `step` once in each period."""

    def __init__(self, name: str, config: Config, clock: Clock, timeout: float = 3.0) -> None:
        """`timeout` is how long the arm may take to be heard at first."""
        self._robot, self._settings, self._clock = robot_of(config.poses), config.arms, clock
        self.arm = self._robot.arms[name]
        (self._other,) = (arm for arm in self._robot.arms.values() if arm is not self.arm)
        self._limits, self.period = config.limits, 1 / config.arms.rate
        if config.arms.control == "position":
            gentler = min(config.limits.joint_acceleration, _POSITION_MODE_ACCELERATION)
            self._limits = config.limits.model_copy(update={"joint_acceleration": gentler})
        planner = load_planner(config.planner, self._robot)
        self.link = PiperBus(config.arms.interface, getattr(config.arms.buses, name))
        self.link.claim()
        limiter = ArmLimiter(self.arm, self._limits, self.period, self.arm.home)
        self._pilot = ArmController(
            self._robot, self.arm, self._limits, self.period, planner, limiter
        )
        self._shadow = ArmLimiter(self._other, self._limits, self.period, self._other.home)
        self._neighbour: tuple[float, Array, Array] | None = None
        self._forget_commands()
        self._starting: Iterator[None] | None = self._start(timeout)
        self._description = ""
        self._failed_sends = 0
        self._sent_openings = deque[float](maxlen=_IN_FLIGHT + 1)
        self._kept_up = self._awake = self._reopened = self._reset_asked = -np.inf
        self.fault: str | None = None
        self.contested = False
        """Set while another backend shares the topics, whose commands are not meant for this."""

    @property
    def refusal(self) -> str | None:
        """Why commands are not being taken."""
        reasons = (
            (self.fault, f"{self.fault}; then call resume"),
            (self._starting, "enabling"),
            (self._pilot.stopped, "stopped"),
            (self.contested, "holding while another backend uses these topics; set namespace:="),
            (not self._sees_neighbour(), f"holding until the {self._other.name} arm is heard"),
            (self._pilot.homing, "homing"),
        )
        return next((words for applies, words in reasons if applies), None)

    def health(self) -> Health:
        refusal, blocked = self.refusal, self._limiter.blocked_by
        warning = refusal or (f"held back by {blocked}" if blocked else self._pilot.failure)
        level = ERROR if self.fault else WARN if warning else OK
        return Health(level, warning or f"running, {self._description}", {"holding": bool(refusal)})

    def step(self) -> list[Reading]:
        """Returns the readings that are new. Raises only if the arm cannot be enabled at first."""
        now = self._clock()
        self.link.poll(now)
        try:
            if self._starting:
                if next(self._starting, "done") == "done":
                    self._starting = None
            elif self.fault:
                self._reconnect(now)
            else:
                self._watch(now)
                self._drive(now)
        except InstructMoveError as error:
            # A firmware fault is mended through this driver, so that must stay up.
            if not self._description and not isinstance(error, FirmwareFaultError):
                raise
            self._pilot.hold(str(error))
            self._forget_commands()
            self.fault, self._starting = str(error), None
        return self.link.feedback.take()

    def command(self, names: Sequence[str], positions: Sequence[float], age: float = 0) -> None:
        if refusal := self.refusal:
            raise InstructMoveError(refusal)
        target = self._limiter.checked(names, positions, age)
        opening = self.link.measured.position[-1]
        target[-1] = self._grip.passed(target[-1], self._limiter.position[-1], opening)
        self._pilot.yield_to_command()
        self._limiter.aim(target, self._clock())
        self._ramp.aim(target, self._clock())

    def follow(self, goal: TrajectoryGoal, wait: float = 0) -> None:
        """Start a trajectory after `wait` seconds, or refuse it."""
        refusal = self.refusal and f"the arm cannot move: {self.refusal}"
        # An arm that refuses may never have been heard.
        measured = self._limiter.position if refusal else self.link.measured.position
        self._pilot.follow(goal, self._clock(), wait, measured, refusal)

    def see_neighbour(self, position: Array, velocity: Array) -> None:
        if np.isfinite(position).all() and np.isfinite(velocity).all():
            self._neighbour = self._clock(), position, velocity

    def stop(self) -> str:
        self._pilot.stop()
        self._forget_commands()
        return "holding"

    def resume(self) -> str:
        self._pilot.stopped = False
        if self.fault:
            self.fault, self._starting = None, self._start(timeout=1)
            return "enabling again, from the measured pose"
        return "taking commands"

    def go_to(self, joints: Array, boxes: Sequence[Box], *, then_stop: bool = False) -> str:
        if refusal := self.refusal:
            raise InstructMoveError(f"the arm cannot move: {refusal}")
        self._pilot.go_to(joints, boxes, then_stop=then_stop)
        return "moving"

    def reset(self) -> str:
        """Clears a firmware fault, which cuts the motors' power. It must be asked for twice."""
        now = self._clock()
        if not self.fault or self.link.age(FEEDBACK, now) > self._settings.feedback_timeout:
            raise InstructMoveError("a reset is only for an arm that is faulted and can be heard")
        if not self._is_parked():
            raise InstructMoveError(
                "a reset would drop the arm from where it is; hold it up by hand, and switch off "
                "its power instead"
            )
        asked, self._reset_asked = self._reset_asked, now
        if now - asked > _CONFIRM_WITHIN:
            raise InstructMoveError(
                "a reset cuts the motors' power; steady the arm, and call again "
                f"within {_CONFIRM_WITHIN:g} s"
            )
        self._reset_asked = -np.inf
        self.link.cut_power_and_clear_errors()
        return "reset; call resume to enable it"

    @property
    def still(self) -> bool:
        return bool(self.fault or self._starting) or self._limiter.still

    @property
    def _limiter(self) -> ArmLimiter:
        return self._pilot.limiter

    def _start(self, timeout: float) -> Iterator[None]:
        link, clock = self.link, self._clock
        description = yield from survey(
            link, self._settings, timeout, clock, again=bool(self._description)
        )
        enabled = yield from until(
            lambda: link.status.enabled,
            _ENABLE_TIMEOUT,
            clock,
            lambda: link.enable(link.measured.position[:-1]),
            0.01,
        )
        pose = link.measured.position.copy()
        if self._description:
            pose[-1] = min(pose[-1], max(self._sent_openings))  # Keep any grip.
        else:
            pose[-1] = first_target(pose[-1], link.gripper_effort, self.arm.max_opening)
        self._sent_openings.append(pose[-1])
        self._pilot.limiter = ArmLimiter(self.arm, self._limits, self.period, pose)
        lower, upper = np.array([link.ranges[motor] for motor in range(1, 7)]).T
        self._limiter.narrow(np.append(lower, 0), np.append(upper, link.stroke or np.inf))
        if not enabled or not (
            yield from until(
                lambda: link.status.mode == CAN_CONTROL, _ENABLE_TIMEOUT, clock, self._send
            )
        ):
            raise InstructMoveError(
                f"{link.bus}: the arm does not take control; fold it and power-cycle it"
            )
        yield from until(lambda: False, _MODE_SETTLING, clock, self._send)
        self._description, self._kept_up, self._failed_sends = description, clock(), 0

    def _watch(self, now: float) -> None:
        link, timeout = self.link, self._settings.feedback_timeout
        # The motors report at a fifth of the rate of the rest.
        if link.age((STATUS, *FEEDBACK), now) > timeout or link.age(MOTORS, now) > 5 * timeout:
            raise InstructMoveError(
                f"feedback on {link.bus} has stopped; check the arm's power and cable"
            )
        if self._failed_sends >= _FAILED_SENDS:
            raise InstructMoveError(f"sending on {link.bus} fails; check the cable and the adapter")
        status = link.status
        if problem := piper_status.describe(status):
            raise InstructMoveError(problem)
        if not status.enabled:
            raise InstructMoveError("a motor has been switched off; check the arm's power")
        if status.mode != CAN_CONTROL:
            raise InstructMoveError(
                "the arm has left CAN control; press its teach button if it is lit"
            )
        lagging = lagging_joint(
            self._limiter.position, link.measured.position, link.measured.velocity
        )
        if lagging is None:
            self._kept_up = now
        elif now - self._kept_up > max(_MAX_LAG_TIME, timeout):
            # Left with its last target, it would go on pushing, or leap when it came free.
            self._limiter.position[:-1] = link.measured.position[:-1]
            self._send()
            raise InstructMoveError(f"joint {lagging + 1} is not following; free the arm")

    def _drive(self, now: float) -> None:
        pilot, measured = self._pilot, self.link.measured
        if self._neighbour is None or not self._sees_neighbour() or self.contested:
            pilot.pause(f"the arm is {self.refusal}")
        elif self._kept_up != now:
            pilot.pause("the arm is not following")
        elif pilot.busy:
            self._forget_commands()
            state = self._robot.home
            state[self.arm.span], state[self._other.span] = measured.position, self._neighbour[1]
            pilot.advance(now, state, measured.velocity)
        else:
            pilot.idle()
            self._limiter.steer(self._ramp.at(now))
        self._halt_if_held_up()
        self._limiter.step(now, self._neighbour_sweeps())
        self._send()
        self._halt_if_held_up()

    def _halt_if_held_up(self) -> None:
        """The arm has stopped meanwhile, and to go on at the old speed would be a leap."""
        before, self._awake = self._awake, self._clock()
        if self._awake - before > max(_PAUSE, _PAUSE_PERIODS * self.period):
            self._pilot.halt()

    def _neighbour_sweeps(self) -> Iterator[SweptVolume]:
        if self._neighbour:
            yield self._shadow.sweep_from(*self._neighbour[1:])

    def _sees_neighbour(self) -> bool:
        timeout = self._settings.feedback_timeout + _NEIGHBOUR_TIMEOUT
        return self._neighbour is not None and self._clock() - self._neighbour[0] < timeout

    def _send(self) -> None:
        follow, effort = self._settings.control == "follow", self._settings.gripper_effort
        sent = self.link.move(self._limiter.position, follow=follow, effort=effort)
        self._failed_sends = 0 if sent else self._failed_sends + 1
        if sent:
            self._sent_openings.append(self._limiter.position[-1])

    def _forget_commands(self) -> None:
        self._ramp, self._grip = CommandInterpolator(len(self.arm.home), self.period), GripKeeper()

    def _reconnect(self, now: float) -> None:
        """The SDK never recovers a bus by itself."""
        if min(self.link.age(FEEDBACK, now), now - self._reopened) > _REOPEN_EVERY:
            self._reopened = now
            self.link.open()

    def _is_parked(self) -> bool:
        """Still, and either folded or sunk onto the table. A powered arm only hovers there."""
        reading, status = self.link.measured, self.link.status
        frames = self.arm.chain.frames(reading.position[:-1])
        lowest = self.arm.envelope.corner_heights(frames, reading.position[-1]).min()
        sunk = lowest < 0.015 and (status.condition == EMERGENCY_STOP or not status.enabled)
        folded = np.abs(reading.position[1:3]).max() < 0.15
        return bool((folded or sunk) and np.abs(reading.velocity[:-1]).max() < STILL)
