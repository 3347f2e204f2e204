"""What the tracker reports of a still scene, gathered while it is watched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from instructmove_ros.geometry import Pose
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject

_BEFORE_START = NANOSECONDS  # The tracker finds the objects then, as during a countdown.
_SAMPLES = 8  # Snapshots that are kept with their images.


@dataclass(frozen=True)
class Motion:
    """How one object seemed to move after the start. `gap` is the longest that it was lost."""

    kept: float
    kept_before_start: float
    gap: float
    jitter: float
    largest_move: float


class TrackingLog:
    """The tracker's answers in a still trial, and some images to measure once it is over."""

    def __init__(self, robot: Robot, objects: Sequence[SceneObject], seconds: float) -> None:
        self.robot, self.objects, self._length = robot, objects, round(seconds * NANOSECONDS)
        self._tracker = Tracker(robot.with_depth_cameras, objects)
        self.before: list[Snapshot] = []
        self.during: list[Snapshot] = []
        """The tracker's answers before and after the start, without their images."""
        self.samples: list[Snapshot] = []
        self.stamps: dict[str, list[int]] = {name: [] for name in robot.cameras}
        """Of every image of each camera, for the caller to fill."""

    @property
    def is_complete(self) -> bool:
        return bool(self.during) and self.during[-1].stamp - self.during[0].stamp >= self._length

    def add(self, snapshot: Snapshot) -> None:
        started = bool(self.before) and snapshot.stamp - self.before[0].stamp >= _BEFORE_START
        if started:
            self._tracker.start()
        answers = self.during if started else self.before
        answers.append(replace(self._tracker.update(snapshot), stamp=snapshot.stamp, images={}))
        last = self.samples[-1].stamp if self.samples else -self._length
        if started and snapshot.stamp - last >= self._length // _SAMPLES:
            self.samples.append(snapshot)

    def poses(self, item: SceneObject) -> list[Pose]:
        """An object's poses after the start, or else its last one before."""
        during, before = (
            [each.objects[item.id] for each in answers if item.id in each.objects]
            for answers in (self.during, self.before)
        )
        return during or before[-1:]

    def place(self, item: SceneObject) -> Pose:
        """Where it was found, or else where it was to be put."""
        return next(iter(self.poses(item)), item.pose)

    def motion(self, item: SceneObject) -> Motion | None:
        """Its motion while no warning lost every object. None if one always did."""
        answers = [each for each in self.during if not voids(each)]
        if len(answers) < 2:
            return None
        kept = np.array([item.id in each.objects for each in answers])
        gap, seen_at = 0, answers[0].stamp
        for answer, is_kept in zip(answers, kept, strict=True):
            seen_at = answer.stamp if is_kept else seen_at
            gap = max(gap, answer.stamp - seen_at)
        path = np.array([pose.position for pose in self.poses(item)] or [item.pose.position])
        jitter = np.sqrt(path.var(axis=0).sum())
        move = np.linalg.norm(path - path[0], axis=1).max()
        before = np.mean([item.id in each.objects for each in self.before])
        return Motion(*map(float, (kept.mean(), before, gap / NANOSECONDS, jitter, move)))


def scene_warnings(answer: Snapshot) -> list[str]:
    """The tracker's warnings, but for those that only name an object that it has not found."""
    return [warning for warning in answer.warnings if not warning.endswith(" is missing")]


def voids(answer: Snapshot) -> bool:
    """Whether a warning has lost every object."""
    return not answer.objects and bool(scene_warnings(answer))
