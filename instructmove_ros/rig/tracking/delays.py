"""Measures by how much each camera's pictures are older than their stamps, while the arms move."""

from collections import deque

import numpy as np

from instructmove_ros.config.poses import LONGEST_DELAY
from instructmove_ros.geometry import Array
from instructmove_ros.rig.tracking.delay_fit import DelaySample, misfits
from instructmove_ros.rig.tracking.state_history import StateHistory
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

CANDIDATES = np.hstack([range(-70, 260, 10), range(275, 500, 25), range(500, 1001, 50)]) / 1000
"""The delays that are tried, in seconds."""

_STEP = 0.01
_ALLOWED = CANDIDATES <= LONGEST_DELAY
_BASELINE = NANOSECONDS * 3 // 10  # Between two pictures that are compared.
_LEAST_PERIOD = NANOSECONDS // 20  # Between the pictures that are used, until it has settled.
_CONFIRMATIONS = 5
_STILL = 0.01  # Radians.
_SETTLED = 0.035  # Seconds that the plausible delays may span.
_SAME = 0.008  # Seconds from the starting value, within which that stands.
# Evidence is in the units of `misfits`.
_PRIOR = 0.3  # For each second from the starting value.
_RULED_OUT = 0.1
_MOST_AT_ONCE, _MOST = 0.25, 1.5  # So that no picture decides alone, and a change is followed.


class DelayMeter:
    """One camera's delay, from the evidence of its pictures."""

    def __init__(self, start: float = 0) -> None:
        self._start = self.estimate = min(start, LONGEST_DELAY)
        """In seconds, up to `LONGEST_DELAY`."""
        self._against = _PRIOR * np.abs(CANDIDATES - start)
        self._samples: deque[DelaySample] = deque()
        self._confirmations = 0
        self._rng = np.random.default_rng(0)

    @property
    def delay(self) -> float:
        """The seconds to allow for."""
        return self._start if abs(self.estimate - self._start) < _SAME else self.estimate

    @property
    def bounds(self) -> tuple[float, float]:
        """The shortest and the longest allowed delay that has not been ruled out."""
        low, high = CANDIDATES[self._likely()[[0, -1]]].tolist()
        return min(low, self.estimate), max(high, self.estimate)

    @property
    def is_settled(self) -> bool:
        return bool(np.ptp(self.bounds) < _SETTLED) and not self.excessive

    @property
    def excessive(self) -> float | None:
        """The delay, if it is surely longer than `LONGEST_DELAY`."""
        is_sure = self._against[_ALLOWED].min() > _MOST_AT_ONCE + _RULED_OUT
        return float(CANDIDATES[self._against.argmin()]) if is_sure else None

    def wants(self, stamp: int) -> bool:
        """Whether a picture is due. Few are, while they confirm a settled delay."""
        since = stamp - self._samples[-1].stamp if self._samples else -1
        is_confirmed = self._confirmations >= _CONFIRMATIONS
        return not 0 <= since < (_BASELINE if is_confirmed else _LEAST_PERIOD)

    def add(self, sample: DelaySample) -> None:
        """Weighs a picture, whose states are those at each of `CANDIDATES` before its stamp."""
        kept, camera = self._samples, sample.camera
        if kept and not 0 < sample.stamp - kept[-1].stamp < NANOSECONDS:
            kept.clear()
        while len(kept) > 1 and sample.stamp - kept[1].stamp >= _BASELINE:
            kept.popleft()
        kept.append(sample)
        span = sample.robot.arms[camera.arm].span if camera.arm else slice(None)
        if np.ptp((sample.states - kept[0].states)[:, span], axis=0).max() < _STILL:
            return
        best = self._against.argmin(keepdims=True)
        likely = self._likely() if _ALLOWED[best[0]] else best
        if (found := misfits(kept[0], sample, likely, self._rng)) is not None:
            self._weigh(found - found.min())

    def _likely(self) -> Array:
        allowed = self._against[_ALLOWED]
        return np.flatnonzero(allowed < allowed.min() + _RULED_OUT)

    def _weigh(self, found: Array) -> None:
        against = self._against + _MOST_AT_ONCE * np.tanh(found / _MOST_AT_ONCE)
        against = np.minimum(against - against.min(), _MOST)
        allowed, self._against = against[_ALLOWED], against
        # While a longer delay leads, the longest that is allowed is the nearest.
        best = int(allowed.argmin()) if allowed.min() < _MOST else len(allowed) - 1
        held = np.interp(self.estimate, CANDIDATES, against) - allowed[best] < _RULED_OUT / 2
        if not (held and abs(CANDIDATES[best] - self.estimate) > _SETTLED):
            self.estimate = float(CANDIDATES[best]) + _STEP * _vertex(allowed, best)
        agrees = self.is_settled and found[best] < _RULED_OUT
        self._confirmations = self._confirmations + 1 if agrees else 0


def _vertex(values: Array, least: int) -> float:
    """Where the parabola through the least value and its neighbours is lowest, in steps from it."""
    if not 0 < least < len(values) - 1:
        return 0
    before, at, after = values[least - 1 : least + 2]
    return float((before - after) / (2 * (before + after - 2 * at) + 1e-12))


class CameraDelays:
    """Each camera's meter, which starts from its calibrated delay, and the recent joint states."""

    def __init__(self, robot: Robot) -> None:
        self.history = StateHistory()
        self.meters = {name: DelayMeter(camera.delay) for name, camera in robot.cameras.items()}

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(too_late(n, late) for n, m in self.meters.items() if (late := m.excessive))

    def update(self, robot: Robot, snapshot: Snapshot) -> None:
        self.history.add(snapshot)
        for name, meter in self.meters.items():
            image = snapshot.images.get(name)
            if image and meter.wants(stamp := image.stamp or snapshot.stamp):
                states = self.history.before(stamp, CANDIDATES)
                meter.add(DelaySample(robot, robot.cameras[name], image, stamp, states))

    def states(self, camera: str, snapshot: Snapshot, delays: Array) -> Array:
        """The joint states that a camera's picture shows, for each of these delays."""
        return self.history.before(snapshot.images[camera].stamp or snapshot.stamp, delays)


def too_late(camera: str, delay: float) -> str:
    """The warning of too long a delay. Swapped buses or a slipped joint can look the same."""
    return (
        f"the {camera} camera's pictures seem {delay * 1000:.0f} ms older than their stamps, and a "
        f"delay of only {LONGEST_DELAY * 1000:.0f} ms can be allowed for; give it a USB 3 port of "
        "its own, or lower cameras.resolution. If that does not help, run `instructmove commission`"
    )
