"""Notices what would make tracking wrong: a covered or moved camera, a hand, a stray object."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from instructmove_ros.geometry import Array, segments_cross_box, to_local
from instructmove_ros.rig.tracking.box_fitting import frames_differ
from instructmove_ros.rig.tracking.delay_alignment import Exposure
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.scene import SensedScene
from instructmove_ros.rig.tracking.table_model import TableModel
from instructmove_ros.rig.tracking.track import FLAT_HEIGHT, SAME_COLOR, Track, assign_points
from instructmove_ros.rig.tracking.views import CameraView, in_area
from instructmove_ros.rig.watching.foreground import Cluster, Foreground
from instructmove_ros.rig.watching.hand_detector import HandDetector
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage
from instructmove_ros.tasks.layout import SPAWN_AREA

HAND_WARNING = "a hand or something else reaches into the scene"
EXTRA_OBJECT_WARNING = "there is an object on the table that is not in the scene"
_BUMP_WARNING = "several objects moved by themselves, so the table or a camera was bumped"

_AREA = np.add(SPAWN_AREA, [[-0.05], [0.05]])  # What stands outside it is clutter.
_STANDING = 0.04  # The lowest point that is seen of a thing on the table.
_LONGEST_OBJECT = 0.25
_APART = 0.03  # Any nearer to an arm or to clutter, and points may be a part of that.
_BOX_ERROR = 0.04  # Of an object that has turned unseen, under a hand.
_SMEAR = 0.008  # How far beside an outline its depth may be spoilt.
_MIN_DURATION = 0.25  # Seconds for which a problem must last.
_BUMP = 0.006, np.radians(0.6)
_TOGETHER, _SHIFTED = 1.0, 0.12  # Seconds between moves, and the share of a surface that has left.
_MAX_DOUBT = 0.015
_CLOSE_UP = 0.18  # Metres from a wrist camera to the table.
_MISCALIBRATED = 0.02, np.radians(2.5)


class SceneMonitor:
    """Collects warnings. One that invalidates a trial is latched until the next trial."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._corrections = {name: np.eye(4) for name in robot.cameras}
        self._hands = {name: HandDetector(calibrated=True) for name in robot.cameras}
        self._at_start: dict[str, Array] = {}
        self._since: dict[str, float] = {}
        self._issues: dict[str, bool] = {}  # This instant's warnings, and whether each latches.
        self._moved_alone: dict[Track, float] = {}
        self._latched: list[str] = []
        self.started = False
        self.suspicious = False
        """Whether something that would invalidate the trial is showing, or has been latched."""

    def views(
        self,
        images: Mapping[str, CameraImage],
        exposures: Mapping[str, Exposure],
        tracks: Sequence[Track],
    ) -> tuple[list[CameraView], dict[str, TableModel]]:
        """The usable cameras' views, each levelled on the table, and the fixed ones' tables."""
        boxes = np.array([t.frame for t in tracks]), np.array([t.size for t in tracks])
        views, tables = [], {}
        for name, camera in self._robot.cameras.items():
            if name not in images:
                self._issues[f"the {name} camera sends no usable images"] = False
                continue
            view = CameraView.of(camera, images[name], exposures[name].frame)
            sample = view.table_sample(*boxes)
            correction = view.find_table(sample)
            valid = np.count_nonzero(view.depth) / view.depth.size
            if valid < 0.05 or (correction is None and camera.arm is None):
                self._issues[f"the {name} camera is covered, or does not see the table"] = False
            elif camera.arm and exposures[name].doubt > _MAX_DOUBT:
                continue  # It moves too fast to be placed, until its delay is known better.
            elif correction is None or self._accept(view, correction):
                views.append(view.corrected(self._corrections[name]))
                if camera.arm is None:
                    tables[name] = TableModel.of(views[-1], sample)
        return views, tables

    def check_arms(self, scene: SensedScene, tracks: Sequence[Track]) -> None:
        """Warns if the arms show out of place: a camera turned about z still sees a level table."""
        high = scene.raised[scene.raised.fixed & (scene.raised.points[:, 2] > 0.2)]
        # A held object is expected beside the arm.
        held = assign_points(tracks, high, [0.02 if track.found else 0 for track in tracks]) >= 0
        high = high[~held | (high.clearance <= 0)]
        for index, view in enumerate(scene.views):
            clearance = high.clearance[high.view == index]
            near = clearance[clearance < 0.04]
            is_timed = scene.exposures[view.camera.name].doubt < _MAX_DOUBT / 2
            if is_timed and len(near) > 100 and (near > 0).mean() > 0.3:
                self._warn_moved(view)

    def check_objects(self, tracks: Sequence[Track], resting: Sequence[Track], time: float) -> None:
        """Warns of a bump. `resting` are the tracks that nothing had come near.

        A small bump shifts large objects by too little to move their boxes, but all at once.
        """
        self._moved_alone |= {track: time for track in resting if track.moved_at or track.gone}
        moved = {track for track, at in self._moved_alone.items() if time - at < _TOGETHER}
        shifted = moved | {track for track in resting if track.gone_share > _SHIFTED}
        several = max(1, 0.4 * sum(track.found for track in tracks))
        if len(moved) > several:
            self._latch(_BUMP_WARNING)
        elif len(shifted) > several:
            self._issues[_BUMP_WARNING] = True

    def check_hands(self, scene: SensedScene, tracks: Sequence[Track]) -> None:
        """Warns of what the watcher would take for a hand, unless it is one of the objects."""
        pads = [hand.frame[:3, 3] for hand in scene.hands.values() if hand.squeezing]
        loose = [track.frame[:3, 3] for track in tracks if track.gone and track.disturbed]
        grips = np.array([*pads, *loose]).reshape(-1, 3)
        for view in (view for view in scene.views if view.camera.arm is None):
            name = view.camera.name
            seen = Foreground.of(view, self._robot, scene.exposures[name].states)
            others = [cluster for cluster in seen.clusters if not _is_tracked(cluster, tracks)]
            if self._hands[name].update(replace(seen, clusters=others), grips, scene.time):
                self._issues[HAND_WARNING] = True
                self._latch(HAND_WARNING)  # The detector has already waited to be sure.

    def check_extra(self, scene: SensedScene, tracks: Sequence[Track], strays: PointCloud) -> None:
        """Warns of an extra object among the points that belong to no track.

        What is long, lies outside the work area or hangs in the air is clutter or a cable.
        """
        if any(track.gone or track.moved_at or not track.found for track in tracks):
            return
        strays = strays[strays.fixed & strays.distinct]
        strays = strays[~_behind_outlines(tracks, scene, strays) & ~_may_belong(tracks, strays)]
        for indices in strays.clusters(10, _APART):
            points = strays.points[indices]
            heights, length = points[:, 2], np.ptp(points[:, :2], axis=0).max()
            stands = heights.min() < _STANDING and np.quantile(heights, 0.8) > FLAT_HEIGHT
            is_inside = in_area(points, _AREA).mean() > 0.5
            is_apart = strays.clearance[indices].min() > _APART
            if stands and is_inside and is_apart and length < _LONGEST_OBJECT:
                self._issues[EXTRA_OBJECT_WARNING] = False

    def conclude(self, time: float) -> tuple[str, ...]:
        """Ends this instant's checks, and returns its warnings."""
        issues, self._issues = self._issues, {}
        self._since = {issue: self._since.get(issue, time) for issue in issues}
        lasting = [i for i in issues if not self.started or time - self._since[i] >= _MIN_DURATION]
        for issue in lasting:
            if issues[issue]:
                self._latch(issue)
        self.suspicious = self.started and (any(issues.values()) or bool(self._latched))
        return tuple(dict.fromkeys([*self._latched, *lasting]))

    def _accept(self, view: CameraView, correction: Array) -> bool:
        """Whether a view is usable. If its table is not where it was, this warns instead."""
        name = view.camera.name
        first = self._at_start.setdefault(name, correction) if self.started else correction
        bumped = view.camera.arm is None and frames_differ(first, correction, *_BUMP)
        if bumped or frames_differ(np.eye(4), correction, *_MISCALIBRATED):
            if view.camera.arm and view.frame[2, 3] < _CLOSE_UP:
                return True  # It may see only a board, or the slope of a bowl.
            self._warn_moved(view)
            return False
        # Once a trial is on, a fixed camera's noise must not shake the objects.
        self._corrections[name] = correction if view.camera.arm else first
        return True

    def _warn_moved(self, view: CameraView) -> None:
        name, arm = view.camera.name, view.camera.arm
        if arm is None:
            self._issues[f"the {name} camera has moved; calibrate again"] = True
        else:
            cause = f"a joint of the {arm} arm has slipped, or its camera has moved"
            self._issues[f"{cause}; power-cycle the arm, or else calibrate again"] = False

    def _latch(self, issue: str) -> None:
        if self.started and issue not in self._latched:
            self._latched.append(issue)


def _is_tracked(cluster: Cluster, tracks: Sequence[Track]) -> bool:
    points = cluster.points[:: 1 + len(cluster.points) // 40]
    inside = [track.distance(points) < (0.02 if track.found else 0.04) for track in tracks]
    return bool(np.any(inside, axis=0).mean() > 0.7)


def _may_belong(tracks: Sequence[Track], cloud: PointCloud) -> Array:
    """A mask of the points that may be of an object whose box is off, being near it and alike."""
    near = [track.distance(cloud.points) < _BOX_ERROR for track in tracks]
    alike = [track.color_distance(cloud.colors) < SAME_COLOR for track in tracks]
    return np.asarray(np.logical_and(near, alike).any(axis=0))


def _behind_outlines(tracks: Sequence[Track], scene: SensedScene, cloud: PointCloud) -> Array:
    """A mask of the points whose rays graze an object. Stereo depth smears its edges along them."""
    eyes = np.array([view.frame[:3, 3] for view in scene.views])[cloud.view]
    grazing = np.zeros(len(cloud), bool)
    for track in tracks:
        start, end = to_local(track.frame, eyes), to_local(track.frame, cloud.points)
        grazing |= segments_cross_box(start, end, track.size + 2 * _SMEAR)
    return grazing
