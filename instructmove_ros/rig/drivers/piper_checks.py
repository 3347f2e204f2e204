"""What is checked before an arm is enabled. It sends only queries, so nothing moves."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from instructmove_ros.config import SIMULATED_BUSES, ArmsConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers import piper_status
from instructmove_ros.rig.drivers.piper import (
    CAN_CONTROL,
    FEEDBACK,
    MOTORS,
    STATUS,
    TARGETS,
    PiperBus,
)

Clock = Callable[[], float]
_Steps = Generator[None, None, str]
"""Advance it once after each poll of the bus. It ends with a description of the arm."""

_OLDEST_FIRMWARE = (1, 6, 3)
"""Earlier versions put the joints' zeros elsewhere."""
_SWITCHES_MODE_SAFELY = (1, 8, 6)

_FRESH = 0.5
_REPLY_TIMEOUT = 3.0
_NARROWEST_RANGE = 0.5  # Radians.


class FirmwareFaultError(InstructMoveError):
    """The arm itself reports a fault."""


def until(
    condition: Callable[[], object],
    timeout: float,
    clock: Clock,
    each: Callable[[], object] = lambda: None,
    every: float = 0,
) -> Generator[None, None, bool]:
    """Wait, doing `each` at most once in `every` seconds. Returns whether it came true."""
    deadline, due = clock() + timeout, clock()
    while not condition():
        if clock() > deadline:
            return False
        if clock() >= due:
            each()
            due = clock() + every
        yield
    return True


def hear(link: PiperBus, ids: tuple[int, ...], timeout: float, clock: Clock) -> Iterator[None]:
    """Open the bus, and wait until all these frames are coming."""
    if not (yield from until(link.open, timeout, clock)):
        raise InstructMoveError(
            f"cannot open {link.bus}; plug in its adapter, then run: "
            f"sudo ip link set {link.bus} up type can bitrate 1000000"
        )
    link.heard.clear()
    if ids and not (yield from until(lambda: link.age(ids, clock()) < _FRESH, timeout, clock)):
        raise InstructMoveError(_why_silent(link, ids))


def survey(
    link: PiperBus, arms: ArmsConfig, timeout: float, clock: Clock, *, again: bool = False
) -> _Steps:
    """Refuses, with the cause and the remedy, a follower that is not safe to enable.

    `again` says that this driver has had it in the configured mode before.
    """
    if link.bus in SIMULATED_BUSES.values():
        raise InstructMoveError("sim needs no arm driver; set backend:= to real or emulated")
    yield from hear(link, (STATUS, *FEEDBACK, *MOTORS), timeout, clock)
    version = yield from _identify(link, clock)
    problem = _settings_problem(link, version) or _state_problem(link, arms, version, again=again)
    if problem:
        raise InstructMoveError(f"{link.bus}: {problem}")
    if problem := piper_status.describe(link.status):
        raise FirmwareFaultError(f"{link.bus}: {problem}")
    return f"firmware {_spelled(version)}"


def check_arm(arms: ArmsConfig, bus: str, *, leader: bool) -> str:
    """Describes the arm on a bus, or raises what is wrong with it."""
    with closing(PiperBus(arms.interface, bus)) as link:
        steps = (
            _listen(link, arms, leader=leader)
            if leader or arms.wiring == "shared_bus"
            else survey(link, arms, 2, time.monotonic)
        )
        while True:
            link.poll(time.monotonic())
            try:
                next(steps)
            except StopIteration as finished:
                return finished.value
            time.sleep(0.01)


def _listen(link: PiperBus, arms: ArmsConfig, *, leader: bool) -> _Steps:
    if leader and arms.wiring != "teach_button":
        yield from hear(link, TARGETS, 2, time.monotonic)
        return "in the leader role"
    yield from hear(link, (STATUS, *FEEDBACK), 2, time.monotonic)
    if arms.wiring == "shared_bus":
        return "on a shared bus, where the host can neither limit nor stop it"
    return f"firmware {_spelled((yield from _identify(link, time.monotonic)))}"


def _identify(link: PiperBus, clock: Clock) -> Generator[None, None, tuple[int, ...]]:
    link.ask()
    yield from until(
        lambda: link.firmware and len(link.ranges) == 6, _REPLY_TIMEOUT, clock, link.ask, 1
    )
    # The version's last digit and the stroke may be in frames still to come.
    yield from until(lambda: False, 0.15, clock)
    if link.firmware is None or set(link.ranges) != set(range(1, 7)):
        raise InstructMoveError(
            f"{link.bus}: the arm is heard but does not answer; check the CAN wiring"
        )
    return link.firmware


def _why_silent(link: PiperBus, ids: tuple[int, ...]) -> str:
    heard, bus = set(link.heard), link.bus
    if ids == TARGETS:
        if STATUS in heard:
            return (
                f"{bus}: this arm has the follower role; change that, or set wiring: teach_button"
            )
        return f"{bus}: no leader is heard; check its power, and move it and its gripper a little"
    if moved := heard & {STATUS + offset for offset in (0x10, 0x20, 0x100)}:
        return (
            f"{bus}: the arm's feedback is on shifted ids ({min(moved):#x}), left from use as a "
            "leader; restore the follower role with the maker's tool, then power-cycle it"
        )
    if STATUS not in heard and heard & set(TARGETS):
        return f"{bus}: the arm here has the leader role; check buses and wiring in the config"
    if heard:
        missing = ", ".join(f"{frame_id:#x}" for frame_id in ids if frame_id not in heard)
        return f"{bus}: feedback is incomplete ({missing or 'too slow'}); check gripper and cables"
    return f"{bus}: nothing is heard; check the arm's power, the CAN cable and the bitrate"


def _settings_problem(link: PiperBus, version: tuple[int, ...]) -> str | None:
    if version < _OLDEST_FIRMWARE:
        return (
            f"firmware {_spelled(version)} is too old; {_spelled(_OLDEST_FIRMWARE)} is the oldest"
        )
    for motor, (lower, upper) in sorted(link.ranges.items()):
        if upper - lower < _NARROWEST_RANGE:
            return (
                f"joint {motor} reports an impossible range ({lower:.3f} to {upper:.3f} rad); "
                "restore the default limits with the maker's tool"
            )
    if link.stroke == 0:
        return "the gripper has no stroke set and will not move; set 100 mm with the maker's tool"
    return None


def _state_problem(
    link: PiperBus, arms: ArmsConfig, version: tuple[int, ...], *, again: bool
) -> str | None:
    status = link.status
    if link.heard.keys() & set(TARGETS[:3]):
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
            f"on firmware {_spelled(version)}, position control can leave the arm limp; "
            "set control: follow, or fold the arm and power-cycle it"
        )
    return None


def _spelled(version: tuple[int, ...]) -> str:
    return "{}.{}-{}".format(*version)
