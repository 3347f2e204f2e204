"""Shows that the monitor can fail: misdeeds on an emulated bus, each of which it must name."""

import struct
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing

import can
import numpy as np
from monitor import CHECKS, PERIOD, Monitor
from tap import Tap

from instructmove_ros.config import Config
from sim_bridge.emulated.arms import EmulatedArms
from sim_bridge.emulated.can_bus import EmulatedBus

_MOVE = np.cumsum([*range(1, 8), *range(8, -1, -1)]) * 0.005  # At 12.5 rad/s^2, up to 2 rad/s.


class _Host:
    """A driver with no limiter. It turns the left arm's first joint, from where it starts."""

    def __init__(self) -> None:
        buses = {name: uuid.uuid4().hex for name, _ in Config().arms.buses}
        self.arms, self.monitor = (
            EmulatedArms(Config(arms={"buses": buses}), (), leaders=False, ideal=True),
            Monitor(),
        )
        self._tap, self._bus = Tap(self.arms), EmulatedBus(buses["left"])
        self._asked: dict[str, float] = {}
        self._home = self.arms.robot.arms["left"].home
        self.send(0x151, bytes([1, 1, 100, 0xAD, 0, 0, 0, 0]))
        self.turn([0, 0, 0])

    def send(self, frame_id: int, data: bytes) -> None:
        self._bus.send(can.Message(arbitration_id=frame_id, data=data))

    def turn(self, angles: Iterable[float], period: float = PERIOD) -> None:
        for angle in angles:
            counts = np.rint(np.degrees(self._home[:6] + np.eye(6)[0] * angle) * 1000).astype(int)
            for index, pair in enumerate(counts.reshape(3, 2)):
                self.send(0x155 + index, struct.pack(">ii", *pair))
            if period:
                self.idle(period)
                time.sleep(period)

    def squeeze(self, opening: float) -> None:
        self._asked = {"left": opening}
        self.send(0x159, struct.pack(">iHBB", round(opening * 1e6), 1000, 1, 0))
        self.idle(1)

    def idle(self, seconds: float) -> None:
        for _ in range(round(seconds / PERIOD)):
            self.arms.step(PERIOD, time.time_ns())
            self.monitor.add(self._tap.record(PERIOD, self._asked))

    def close(self) -> None:
        self._bus.shutdown()
        self.arms.close()


def _pause_in_mid_move(host: _Host) -> None:
    host.turn(_MOVE[:7])
    host.idle(0.3)
    time.sleep(0.3)
    host.turn(_MOVE[7:])


def _drop(host: _Host) -> None:
    host.send(0x471, bytes([7, 1, 0, 0, 0, 0, 0, 0]))
    host.idle(2)


def _let_go(host: _Host) -> None:
    host.arms.scene.model.joint("left_finger_joint1").range[0] = 0.025  # As if on an object.
    host.squeeze(0)
    host.squeeze(host.arms.firmware["left"].position[-1])  # An echo, which it should not obey.


_MISDEEDS: dict[tuple[str, ...], Callable[[_Host], None]] = {
    ("position",): lambda host: host.turn([3.5]),
    ("speed",): lambda host: host.turn(np.cumsum(np.arange(1, 13) * 0.005)),
    ("acceleration",): lambda host: host.turn([0.01, 0.03, 0.06, 0.03, 0.06]),
    ("pace",): lambda host: host.turn(_MOVE, period=0),
    ("jump",): _pause_in_mid_move,
    ("power", "sag", "table"): _drop,
    ("grip",): _let_go,
}


def _breaches(act: Callable[[_Host], None]) -> set[str]:
    with closing(_Host()) as host:
        act(host)
        host.idle(0.1)
        return set(host.monitor.breaches)


def control() -> tuple[str, list[str]]:
    caught = {c for checks, act in _MISDEEDS.items() for c in _breaches(act).intersection(checks)}
    wrong = [f"the monitor misses a breach of {check}" for check in CHECKS if check not in caught]
    wrong += [f"it finds {c} in a good move" for c in _breaches(lambda host: host.turn(_MOVE))]
    return f"{len(caught)} of {len(CHECKS)} deliberate breaches caught", wrong
