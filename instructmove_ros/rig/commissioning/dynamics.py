"""Measures an arm's sag at rest, and its speed and lag at the configured limits."""

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import MAX_SAG
from instructmove_ros.planning.execution.trajectory_follower import FAULT_LAG
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.rrt import MARGIN, densify
from instructmove_ros.rig.calibration.stands import stands
from instructmove_ros.rig.commissioning.logbook import judged
from instructmove_ros.rig.commissioning.session import Session, outwards
from instructmove_ros.rig.drivers.piper_follower import POSITION_MODE_ACCELERATION
from instructmove_ros.rig.health import ERROR
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import NANOSECONDS

_MAX_SAG = MAX_SAG + 0.005  # Radians, with the error of measuring it.
_MAX_LEFT = 0.02  # Radians, after the driver's correction.
_HEALTH_PERIOD = 1.1  # Seconds.
_SWING = 0.85  # Radians: enough to reach the default speed, and to hold it for 0.17 s.
_DIRECTIONS = np.array([1, -1, 1, -1, 1, 1, 0])  # Up and back from home, with the hand turned out.
_SHARES = 0.4, 1.0


def check_sag(session: Session, arm: Arm, joints: Array) -> None:
    """Measures the sag of an arm that has been sent to `joints`."""
    session.rig.pictures()  # It waits for the driver's correction to settle.
    session.pause(_HEALTH_PERIOD)
    health = session.monitor.health[f"{arm.name}_arm"]
    left = joints - session.pose(arm)[:-1]
    sag = np.abs(np.array(str(health.values["sag"]).split(), float) + left)
    text = (
        f"{sag.max():.3f} rad at joint {sag.argmax() + 1} when it reaches out, of which "
        f"{np.abs(left).max():.3f} is left after the driver's correction"
    )
    passed = sag.max() <= _MAX_SAG and np.abs(left).max() <= _MAX_LEFT
    session.log.note("sag", arm.name, judged(passed), text, sag.max())


def check_speed(session: Session, arm: Arm) -> None:
    """Swings every joint from home and back, first at a part of the limits and then at all."""
    log, limits, passed = session.log, session.config.limits, 0.0
    far = arm.home + _SWING * _DIRECTIONS * (outwards(arm), *[1] * 6)
    acceleration = limits.joint_acceleration
    if session.config.arms.control == "position":
        acceleration = min(acceleration, POSITION_MODE_ACCELERATION)
    for share in _SHARES:
        speed = share * limits.joint_speed
        warning = "FAST MOTION. " if speed > 1 else ""
        text = (
            f"{warning}The {arm.name} arm will swing every joint by 50 "
            f"degrees, outwards and back, at {speed:.1f} rad/s. Stand well clear."
        )
        if not session.may_move("swing", arm.name, text, optional=True):
            log.note("speed", arm.name, "not checked", f"{speed:.1f} rad/s was skipped")
            return
        boxes = [*session.rig.obstacles(), *stands(session.robot)]
        obstacles = Obstacles(session.robot, arm, session.rig.state(), boxes)
        if not obstacles.clear(densify(arm, np.stack([arm.home, far])), MARGIN):
            log.note("speed", arm.name, "not checked", "something stands in the swing's way")
            return
        shares = _profile(speed, share * acceleration)
        # At the full limits it is sent to the end at once, so that the limiter sets the pace.
        sent = np.ones_like(shares) if share == 1 else shares
        ways = [arm.home + np.outer([*s, *(1 - s)], far - arm.home) for s in (sent, shares)]
        try:
            peak, lag, delay = _swing(session, arm, *ways)
        except InstructMoveError:
            _note_fault(session, arm, speed, passed)
            raise
        passed = speed
    _note_speed(session, arm, peak, acceleration)
    text = f"it trails its commands by {delay * 1000:.0f} ms, and by {lag:.2f} rad at most"
    log.note("lag", arm.name, judged(lag < FAULT_LAG, "warning"), text, delay)
    if lag >= FAULT_LAG:
        _propose_speed(session, 0.9 * passed * FAULT_LAG / lag, f"the {arm.name} arm lags at more")


def _note_speed(session: Session, arm: Arm, peak: float, acceleration: float) -> None:
    default, speed = Limits(), session.config.limits.joint_speed
    text = f"no fault at {speed:g} rad/s and {acceleration:g} rad/s^2; it reached {peak:.2f} rad/s"
    tried = peak > 0.85 * default.joint_speed and acceleration >= default.joint_acceleration
    text += "" if tried else ", so the defaults are untried"
    session.log.note("speed", arm.name, judged(tried, "warning"), text, peak)


def _note_fault(session: Session, arm: Arm, speed: float, passed: float) -> None:
    health = session.monitor.health[f"{arm.name}_arm"]
    if health.level == ERROR:
        session.log.note("speed", arm.name, "problem", f"it faulted at {speed:.1f} rad/s")
        _propose_speed(session, passed or speed / 2, f"the {arm.name} arm faulted at {speed:.1f}")


def _propose_speed(session: Session, speed: float, reason: str) -> None:
    speed = max(float(np.floor(speed * 10 + 1e-6) / 10), 0.1)
    if speed < session.log.config.limits.joint_speed:
        session.log.propose("limits.joint_speed", speed, reason)


def _profile(speed: float, acceleration: float) -> Array:
    """The share of a swing that is done in each period, at these limits, and then a rest."""
    speed = min(speed, np.sqrt(_SWING * acceleration))
    duration = _SWING / speed + speed / acceleration
    times = np.arange(0.5, (duration + 0.5) * CONTROL_RATE) / CONTROL_RATE
    travel = np.clip(acceleration * np.minimum(times, duration - times), 0, speed).cumsum()
    return travel / travel[-1]


def _swing(session: Session, arm: Arm, targets: Array, path: Array) -> tuple[float, float, float]:
    """Sends the targets, under which an arm with no lag would be along `path` a period later.

    Returns the slowest joint's top speed, the greatest lag in radians, and the delay in seconds.
    """
    session.tick()
    stamps = np.array([session.send(arm, target) for target in targets])
    times, poses = session.rig.histories()[arm.name].since(stamps[0])
    sent, joints = (stamps - stamps[0]) / NANOSECONDS, poses[:, :-1]

    def at(moments: Array, known: Array, values: Array) -> Array:
        return np.column_stack([np.interp(moments, known, column) for column in values.T])

    def error(delay: float) -> Array:
        return at(times - delay, sent + 1 / CONTROL_RATE, path[:, :-1]) - joints

    delay = min(np.arange(0, 0.5, 0.002), key=lambda each: np.square(error(each)).mean())
    peak = np.abs(at(times + 0.1, times, joints) - joints).max(axis=0).min() / 0.1
    return float(peak), float(np.abs(error(0)).max()), float(delay)
