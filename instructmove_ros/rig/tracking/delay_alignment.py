"""Allows for pictures that are older than their stamps, by a different delay for each camera."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from instructmove_ros.geometry import Array, to_parent
from instructmove_ros.rig.tracking.arms import ArmShapes
from instructmove_ros.rig.tracking.delays import CameraDelays
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage, Snapshot

_KEPT = 12  # Snapshots: 0.4 s at 30 Hz.
_LEAST_ADVANCE = 0.25  # Of the time since the last snapshot, while a delay is found to be longer.
_SPACING, _MOST_POSES = 0.02, 6  # Of the poses that stand for an arm whose place is in doubt.
_STILL = 0.001  # Radians.
_AHEAD = np.array([(0, 0, 0.25)])  # Where a wrist camera sees objects, in metres.


@dataclass(frozen=True, eq=False)
class Exposure:
    """The moment that a picture shows, and where the arms and its camera were then."""

    time: float
    states: Array
    """The joints then, and as they were if the delay is the shortest or longest that is likely."""
    frame: Array
    """The optical frame."""
    arms: ArmShapes
    """For a fixed camera whose delay is in doubt, in every place where they may have been."""
    doubt: float
    """Metres by which the arms, or what a wrist camera sees, may be misplaced in the picture, since
    they move and its delay is not known exactly."""


class DelayAligner:
    """Regroups pictures by the moment that they show. Keep one from trial to trial."""

    def __init__(self, robot: Robot) -> None:
        self._arms, self.delays = ArmShapes(robot), CameraDelays(robot)
        self._history = self.delays.history
        self._recent: deque[Snapshot] = deque(maxlen=_KEPT)
        self._moment = 0

    def align(self, robot: Robot, snapshot: Snapshot) -> tuple[Snapshot, dict[str, Exposure]]:
        """The latest moment that every camera has shown, and the exposure of each of its pictures.

        The moment is that of the first camera's picture, and its joint state is of that moment.
        A camera whose delay is too long is left out, with a warning.
        """
        last = self._history.stamp
        if last is None or not 0 < snapshot.stamp - last < NANOSECONDS:
            self._recent.clear()
        self.delays.update(robot, snapshot)
        self._recent.append(snapshot)
        pictures = self._pictures(robot)
        moment = min(next((at for at, _ in pictures.values()), snapshot.stamp), snapshot.stamp)
        if last is not None and len(self._recent) > 1:
            moment = max(moment, self._moment + round(_LEAST_ADVANCE * (snapshot.stamp - last)))
        self._moment = moment = max(moment, self._recent[0].stamp)
        nearest = min(self._recent, key=lambda each: abs(each.stamp - moment))
        aligned = replace(
            snapshot,
            stamp=moment,
            state=self._history.at(moment),
            velocity=nearest.velocity,
            images={name: image for name, (_, image) in pictures.items()},
            warnings=self.delays.warnings,
            earlier_states=(),
        )
        return aligned, {n: self._exposure(robot, n, at) for n, (at, _) in pictures.items()}

    def _pictures(self, robot: Robot) -> dict[str, tuple[int, CameraImage]]:
        """Each camera's picture that is nearest in time to the slowest one's, and its moment."""
        meters = {name: self.delays.meters[name] for name in robot.cameras}
        delays = {n: round(m.delay * NANOSECONDS) for n, m in meters.items() if not m.excessive}
        target = self._recent[-1].stamp - max(delays.values(), default=0)
        pictures = {}
        for name, delay in delays.items():
            offsets = [abs(each.stamp - delay - target) for each in self._recent]
            chosen = self._recent[offsets.index(min(offsets))]
            if name == next(iter(delays)):  # The others should agree with the first.
                target = chosen.stamp - delay
            if image := chosen.images.get(name):
                pictures[name] = (image.stamp or chosen.stamp) - delay, image
        return pictures

    def _exposure(self, robot: Robot, name: str, stamp: int) -> Exposure:
        meter, time = self.delays.meters[name], stamp / NANOSECONDS
        earlier = np.subtract(meter.bounds, meter.delay)
        state, *extremes = states = self._history.before(stamp, np.append(0, earlier))
        frame = robot.camera_frame(name, state)
        if np.ptp(states, axis=0).max() < _STILL:
            return Exposure(time, states, frame, self._arms.at(state), 0)
        if robot.cameras[name].arm:
            frames = np.array([frame, *(robot.camera_frame(name, each) for each in extremes)])
            doubt = _farthest(to_parent(frames, _AHEAD))
            return Exposure(time, states, frame, self._arms.at(state), doubt)
        doubt = max(_farthest(arm.spheres(states[:, arm.span])) for arm in robot.arms.values())
        if doubt <= _SPACING / 2:
            return Exposure(time, states, frame, self._arms.at(state), doubt)
        count = min(int(2 * doubt / _SPACING) + 2, _MOST_POSES)
        others = self._history.before(stamp, np.linspace(earlier[0], earlier[1], count))
        return Exposure(time, states, frame, self._arms.at(state, *others), _SPACING / 2)


def _farthest(places: Array) -> float:
    """How far any of the points (poses, N, 3) gets from its first place."""
    return float(np.linalg.norm(places - places[0], axis=2).max())
