"""The faults, their seeded order, and the moments at which they strike."""

import random
import signal
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from disk import Disk
from monitor import ARMS, PERIOD
from rig import Rig

_CAMERAS = ("overhead", "left_wrist", "right_wrist")
_DEVICE_FAULTS = {"starve": ("stall", "flow"), "unplug": ("unplug", "plug")}
_DEVICE_FAULTS |= {"cut": ("bus_off", "bus_on")}
GENTLE = tuple(_DEVICE_FAULTS)
"""The kinds that end no process."""
KINDS = ("kill", "stall", *GENTLE, "fill")

_LEFT_FREE = {"nearly": 66 << 20, "wholly": 0}  # The first is just over the recorder's reserve.
_MOMENTS = ("moving", "gripping", "moving", "gripping", "saving")
_MOVING = 0.5  # rad/s
_MOMENT_TIMEOUT, _RECOVERY_TIMEOUT, _GENTLE_PAUSE = 30.0, 150.0, 60.0


class Fault(NamedTuple):
    kind: str
    target: str
    moment: str
    seconds: float
    delay: float = 0
    """Or it would always strike an episode's first move."""


def schedule(nodes: Sequence[str], kinds: Sequence[str], rng: random.Random) -> Iterator[Fault]:
    """Rounds without end. Each has every fault once, and begins with one of every kind."""
    buses = [*ARMS, *(node for node in nodes if node.endswith(("left_leader", "right_leader")))]
    targets = {"kill": nodes, "stall": nodes, "starve": _CAMERAS, "cut": buses}
    targets |= {"unplug": (*_CAMERAS, "all"), "fill": list(_LEFT_FREE)}
    while True:
        decks = [[(k, t) for t in rng.sample(targets[k], len(targets[k]))] for k in kinds]
        while decks := [deck for deck in decks if deck]:
            for kind, target in (deck.pop() for deck in decks):
                # Either side of the timeouts for commands, feedback and health: 0.5, 2 and 5 s.
                seconds = 20.0 if kind == "fill" else rng.choice((0.4, 1.5, 3.0, 7.0))
                yield Fault(kind, target, rng.choice(_MOMENTS), seconds, rng.uniform(0, 5))


class Campaign:
    def __init__(self, rig: Rig, disk: Disk) -> None:
        self._rig, self._disk = rig, disk
        self.struck, self.moments = Counter[str](), Counter[str]()
        self.recoveries: list[float] = []
        self.failures: list[str] = []
        """Once the rig does not come back, no more faults are tried."""
        self._recover("the start")

    def run(self, faults: Iterator[Fault], end: float, at_least: int = 0) -> None:
        """Until the monotonic time `end`."""
        for count, fault in enumerate(faults):
            if self.failures or (time.monotonic() > end and count >= at_least):
                return
            self._strike(fault)

    def run_gently(self, faults: Iterator[Fault], end: float) -> None:
        """Mostly plain work, so that whatever an episode leaves in memory adds up."""
        for fault in faults:
            self._rig.wait(min(_GENTLE_PAUSE, end - time.monotonic()))
            if self.failures or time.monotonic() > end:
                return
            self._strike(fault)

    def _strike(self, fault: Fault) -> None:
        rig, (kind, target, moment, seconds, delay) = self._rig, fault
        rig.wait(delay)
        met = rig.until(lambda: self._is_now(moment, target), _MOMENT_TIMEOUT)
        moment = moment if met else "at another moment"
        rig.say(f"{kind} {target}{f' for {seconds:g} s' * (kind != 'kill')}, {moment}")
        self.struck[kind] += 1
        self.moments[moment] += 1
        rig.attended = kind == "fill"  # A launch onto a full disk must lose nothing either.
        if kind == "kill":
            rig.send_signal(target, signal.SIGKILL)
            if not rig.until(lambda: not rig.running, _RECOVERY_TIMEOUT):
                self.failures.append(f"the graph went on without {target}")
        elif kind == "stall":
            rig.send_signal(target, signal.SIGSTOP)
            rig.wait(seconds)
            rig.send_signal(target, signal.SIGCONT)
        elif kind == "fill":
            self._disk.leave(_LEFT_FREE[target])
            rig.wait(seconds)
            self._disk.make_room()
        else:
            for action, pause in zip(_DEVICE_FAULTS[kind], (seconds, 0), strict=True):
                for device in _CAMERAS if target == "all" else [target]:
                    rig.inject(f"{device} {action}")
                rig.wait(pause)
        rig.attended = True
        self._recover(f"{kind} {target}")

    def _is_now(self, moment: str, target: str) -> bool:
        if moment == "saving":
            return self._rig.state == "saving"
        arms = self._rig.monitor.arms
        own = [arm for name, arm in arms.items() if target.removesuffix("_arm") == name]
        return self._rig.working and any(
            arm.grip if moment == "gripping" else abs(arm.joints.step).max() > _MOVING * PERIOD
            for arm in own or arms.values()
        )

    def _recover(self, after: str) -> None:
        """The rig is back once an episode that began after the fault is under way."""
        rig, begun, since = self._rig, len(self._rig.begun), time.monotonic()
        if rig.until(lambda: len(rig.begun) > begun and rig.working, _RECOVERY_TIMEOUT):
            self.recoveries.append(time.monotonic() - since)
        else:
            self.failures.append(f"no episode began after {after}: {rig.trouble}")
