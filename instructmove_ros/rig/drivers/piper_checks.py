"""The checks made before an arm is enabled. They send only queries, so nothing moves."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import numpy as np

from instructmove_ros.config.arms import ArmsConfig, simulated_bus
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers.arm_driver import Clock, FirmwareFaultError
from instructmove_ros.rig.drivers.glitches import as_text
from instructmove_ros.rig.drivers.piper import (
    CAN_CONTROL,
    FEEDBACK,
    MOTORS,
    STATUS,
    TARGETS,
    PiperBus,
)
from instructmove_ros.rig.drivers.piper_status import describe_faults, gripper_errors

_Steps = Generator[None, None, str]
"""Advance it once after each poll of the bus. It ends with a description of the arm."""

_OLDEST_FIRMWARE = (1, 6, 3)  # Earlier versions put the joints' zeros elsewhere.
_SWITCHES_MODE_SAFELY = (1, 8, 6)

_FRESH = 0.5  # Seconds within which a frame counts as arriving.
_REPLY_TIMEOUT = 3.0
_NARROWEST_RANGE = 0.5  # Radians.
_OVERTRAVEL = 0.1  # Radians outside its range at which a joint may rest. Owners report 0.05.
_WIDEST_JOINT_4 = np.radians(95)  # A PiperX turns it by 89 or 90 degrees, and a Piper by 100.
_STROKE = 0.1


def wait_until(
    condition: Callable[[], object],
    timeout: float,
    clock: Clock,
    each: Callable[[], object] = lambda: None,
    every: float = 0,
) -> Generator[None, None, bool]:
    """Yields until `condition` holds or time runs out, and returns whether it held. Meanwhile it
    calls `each`, at most once in `every` seconds."""
    deadline, due = clock() + timeout, clock()
    while not condition():
        if clock() > deadline:
            return False
        if clock() >= due:
            each()
            due = clock() + every
        yield
    return True


def connect(bus: PiperBus, ids: tuple[int, ...], timeout: float, clock: Clock) -> Iterator[None]:
    """Opens the bus, and waits until all these frames are arriving."""
    if not (yield from wait_until(bus.open, timeout, clock)):
        raise InstructMoveError(
            f"cannot open {bus.name}; plug in its adapter. If it comes back down or unnamed, "
            "run `instructmove doctor --name-buses` once"
        )
    bus.received_at.clear()
    if ids and not (yield from wait_until(lambda: bus.age(ids, clock()) < _FRESH, timeout, clock)):
        raise InstructMoveError(f"{bus.name}: {_why_silent(bus, ids)}")


def check_follower(
    bus: PiperBus, arms: ArmsConfig, timeout: float, clock: Clock, *, again: bool = False
) -> _Steps:
    """Refuses, with the cause and the remedy, a follower that is not safe to enable.

    `again` says that this driver has had it in the configured mode before.
    """
    if bus.name.startswith(simulated_bus("")):
        raise InstructMoveError("sim needs no arm driver; set backend:= to real or emulated")
    yield from connect(bus, (STATUS, *FEEDBACK, *MOTORS), timeout, clock)
    version = yield from _query_firmware(bus, clock)
    yield from _await_sound_readings(bus, clock)
    problem = (
        _settings_problem(bus, version)
        or _range_problem(bus)
        or _state_problem(bus, arms, version, again=again)
    )
    if problem:
        raise InstructMoveError(f"{bus.name}: {problem}")
    if problem := describe_faults(bus.status):
        raise FirmwareFaultError(f"{bus.name}: {problem}")
    return f"firmware {_dotted(version)}"


def check_arm(arms: ArmsConfig, name: str, *, leader: bool) -> str:
    """Describes the arm on a bus, or raises what is wrong with it."""
    with closing(PiperBus(arms.interface, name)) as bus:
        steps = (
            _check_passive(bus, arms, leader=leader)
            if leader or arms.wiring == "shared_bus"
            else _check_with_gripper(bus, arms)
        )
        while True:
            bus.poll(time.monotonic())
            try:
                next(steps)
            except StopIteration as finished:
                return finished.value
            time.sleep(0.01)


def _check_with_gripper(bus: PiperBus, arms: ArmsConfig) -> _Steps:
    """Checks the gripper too, which the driver does only once it has tried to clear its errors."""
    description = yield from check_follower(bus, arms, 2, time.monotonic)
    if problem := gripper_errors(bus.status):
        raise InstructMoveError(f"{bus.name}: {problem}; let it cool, and power-cycle the arm")
    return description


def _check_passive(bus: PiperBus, arms: ArmsConfig, *, leader: bool) -> _Steps:
    if leader and arms.wiring != "teach_button":
        yield from connect(bus, TARGETS, 2, time.monotonic)
        if problem := bus.targets.glitches.problem:
            raise InstructMoveError(f"{bus.name}: {problem}")
        return "in the leader role"
    yield from connect(bus, (STATUS, *FEEDBACK), 2, time.monotonic)
    yield from _await_sound_readings(bus, time.monotonic)
    if arms.wiring == "shared_bus":
        return "on a shared bus, where the host can neither limit nor stop it"
    return f"firmware {_dotted((yield from _query_firmware(bus, time.monotonic)))}"


def _await_sound_readings(bus: PiperBus, clock: Clock) -> Iterator[None]:
    glitches = bus.feedback.glitches
    if not (yield from wait_until(lambda: glitches.settled and not glitches.problem, 2, clock)):
        problem = glitches.problem or "its readings keep jumping; check its cables"
        raise InstructMoveError(f"{bus.name}: {problem}")


def _query_firmware(bus: PiperBus, clock: Clock) -> Generator[None, None, tuple[int, ...]]:
    bus.query_settings()
    yield from wait_until(
        lambda: bus.firmware and len(bus.ranges) == 6, _REPLY_TIMEOUT, clock, bus.query_settings, 1
    )
    # The stroke may be in a frame still to come.
    yield from wait_until(lambda: False, 0.15, clock)
    if bus.firmware is None or set(bus.ranges) != set(range(1, 7)):
        raise InstructMoveError(
            f"{bus.name}: the arm is heard but does not answer; "
            "check the CAN wiring, and plug its adapter in again"
        )
    return bus.firmware


def _why_silent(bus: PiperBus, ids: tuple[int, ...]) -> str:
    """The likeliest reason, with its remedy, why these frames are not arriving."""
    received = set(bus.received_at)
    if ids == TARGETS:
        if STATUS in received:
            return "this arm has the follower role; change that, or set wiring: teach_button"
        return "no leader is heard; check its power, and move it and its gripper a little"
    if moved := received & {STATUS + offset for offset in (0x10, 0x20, 0x100)}:
        return (
            f"the arm's feedback is on shifted ids ({min(moved):#x}), left from use as a "
            "leader; restore the follower role with the maker's tool, then power-cycle it"
        )
    if STATUS not in received and received & set(TARGETS):
        return "the arm here has the leader role; check buses and wiring in the config"
    if received:
        missing = ", ".join(f"{frame_id:#x}" for frame_id in ids if frame_id not in received)
        return f"feedback is incomplete ({missing or 'too slow'}); check gripper and cables"
    return "nothing is heard; check the arm's power, the CAN cable and the bitrate"


def _settings_problem(bus: PiperBus, version: tuple[int, ...]) -> str | None:
    if version < _OLDEST_FIRMWARE:
        return f"firmware {_dotted(version)} is too old; {_dotted(_OLDEST_FIRMWARE)} is the oldest"
    for motor, (lower, upper) in sorted(bus.ranges.items()):
        if upper - lower < _NARROWEST_RANGE:
            return (
                f"joint {motor} reports an impossible range ({lower:.3f} to {upper:.3f} rad); "
                "restore the default limits with the maker's tool"
            )
    if bus.stroke == 0:
        return "the gripper has no stroke set and will not move; set 100 mm with the maker's tool"
    if bus.stroke not in (None, _STROKE):
        stroke = as_text(6, bus.stroke or 0)
        return f"the gripper's stroke is set to {stroke}; set 100 mm with the maker's tool"
    if (turn := np.abs(bus.ranges[4]).max()) > _WIDEST_JOINT_4:
        return (
            f"this is not a PiperX, whose joint 4 turns by 89° and not {as_text(3, turn)}, "
            "so our guards would misplace its hand; if it is one, restore its default limits"
        )
    return None


def _range_problem(bus: PiperBus) -> str | None:
    angles, (lower, upper) = bus.measured.position[:-1], bus.joint_ranges
    outside = np.abs(angles - np.clip(angles, lower, upper))
    for joint in np.flatnonzero(outside > _OVERTRAVEL).tolist():
        angle, low, high = (as_text(joint, each[joint]) for each in (angles, lower, upper))
        return (
            f"joint {joint + 1} reads {angle}, outside its range of {low} to {high}; if it is "
            "there, turn it back by hand, and if not, set its zero again with the maker's tool"
        )
    return None


def _state_problem(
    bus: PiperBus, arms: ArmsConfig, version: tuple[int, ...], *, again: bool
) -> str | None:
    status = bus.status
    if bus.received_at.keys() & set(TARGETS[:3]):
        return "something else is commanding this arm; end that program, or unplug the leader"
    if arms.wiring == "shared_bus":  # A leader that is not being moved may be silent.
        return (
            "this arm shares its bus with its leader; run the listener node, or change the wiring"
        )
    if status.dragged:
        return "the arm is being dragged; press its teach button"
    switching = status.mode and not (again and status.mode == CAN_CONTROL)
    if arms.control == "position" and switching and version < _SWITCHES_MODE_SAFELY:
        return (
            f"on firmware {_dotted(version)}, position control can leave the arm limp; "
            "set control: follow, or fold the arm and power-cycle it"
        )
    return None


def _dotted(version: tuple[int, ...]) -> str:
    return "{}.{}-{}".format(*version)
