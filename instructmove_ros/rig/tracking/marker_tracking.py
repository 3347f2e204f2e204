"""Follows objects by their markers, for those that depth misses: glass, foil and paper.

A small marker's outline gives its direction well, and its range and tilt badly. So an object is
taken to ride in a hand, or to stand level on something, for as long as the outline allows that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array, invert, to_local, transform
from instructmove_ros.objects.markers import marker_height
from instructmove_ros.objects.mesh import ring
from instructmove_ros.rig.tracking.held_objects import is_between
from instructmove_ros.rig.tracking.marker_detection import (
    MarkerDetection,
    detect_anywhere,
    detect_near,
)
from instructmove_ros.rig.tracking.partial_markers import detect_partial
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.scene import FIXED_ERROR, LATENCY, WRIST_ERROR, SensedScene
from instructmove_ros.rig.tracking.track import REST_TIME, Track, support_heights
from instructmove_ros.tasks.spec import Marker

_STILL = 0.003
_CAMERAS_DISAGREE = FIXED_ERROR + WRIST_ERROR
_SEARCH_PERIOD = 0.25  # Seconds between searches of whole images, which are slow.
_MIN_POINTS = 8


@dataclass(eq=False)
class _Hold:
    """A grasp of a marked object. `start` is the object's frame when the fingers closed."""

    arm: str
    start: Array
    in_hand: Array
    in_camera: Array | None
    """The marker's frame as that wrist's camera first saw it, which no calibration enters."""


class _MarkedObject:
    """Updates one track from its marker."""

    def __init__(self, track: Track, marker: Marker) -> None:
        self.track, self.marker = track, marker
        self.mount = transform((0, 0, marker_height(track.item.size, track.item.cavity)))
        self.has_depth = True
        """False if it was found by its marker, until depth has shown it too."""
        self._hold: _Hold | None = None
        self._resting_by: str | None = None
        """The camera that saw it come to rest."""

    @property
    def frame(self) -> Array:
        """The marker's frame in the world."""
        return self.track.frame @ self.mount

    def detect(self, scene: SensedScene) -> list[MarkerDetection]:
        found = (detect_near(view, self.marker, self.frame[:3, 3]) for view in scene.views)
        return [detection for detection in found if detection]

    def update(
        self, detections: list[MarkerDetection], tracks: Sequence[Track], scene: SensedScene
    ) -> bool:
        """Returns whether any of the marker was seen."""
        track, hold = self.track, self._hold
        if detections:
            track.dangling_since = None
        if hold and self._carried(hold, detections, scene):
            self._move(scene.hands[hold.arm].frame @ hold.in_hand, None, scene.time)
            track.mark_seen(scene.time)
            return True
        self._hold = None
        if not detections and track.found:
            wrists = (view for view in scene.views if view.camera.arm)
            parts = (detect_partial(view, self.marker, self.frame) for view in wrists)
            detections = [part for part in parts if part]
        if detections or not self.has_depth:
            track.grip = None  # A grip that depth detected, and is no longer tracking.
        if not detections:
            return False
        self._place(min(detections, key=lambda d: d.range_error), tracks, scene)
        self._detect_hold(detections, scene)
        if not track.found:
            track.found, track.moved_at, track.surface = True, None, _outline(track)
            self.has_depth = False
        track.mark_seen(scene.time)
        return True

    def _carried(self, hold: _Hold, detections: list[MarkerDetection], scene: SensedScene) -> bool:
        """Whether the object has moved with the hand that holds it."""
        hand, index = scene.hands[hold.arm], scene.wrist_view(hold.arm)
        in_grip = hand.frame @ hold.in_hand
        if not hand.squeezing:
            return False
        if index is not None and hold.in_camera is not None:
            view = scene.views[index]
            expected = view.frame @ hold.in_camera
            whole = next((d for d in detections if d.view is view), None)
            if own := whole or detect_partial(view, self.marker, expected):
                if np.linalg.norm(in_grip[:3, 3] - hold.start[:3, 3]) < 2 * WRIST_ERROR:
                    return bool(np.linalg.norm((own.local - hold.in_camera)[:3, 3]) < _STILL)
                # It has clearly come along, and may go on turning between the fingers.
                hold.in_hand = invert(hand.frame) @ own.frame @ invert(expected) @ in_grip
                hold.in_camera = own.local
                return own.residual(expected) < WRIST_ERROR
        if not detections:
            return False
        best = min(detections, key=lambda d: d.range_error)
        if_carried, if_left = (best.residual(frame @ self.mount) for frame in (in_grip, hold.start))
        return if_carried < min(_CAMERAS_DISAGREE + LATENCY * hand.speed, if_left + _STILL)

    def _detect_hold(self, detections: Sequence[MarkerDetection], scene: SensedScene) -> None:
        frame = self.track.frame
        for arm, hand in scene.hands.items():
            if hand.squeezing and is_between(self.track, hand):
                seen = next((d.local for d in detections if d.view.camera.arm == arm), None)
                self._hold = _Hold(arm, frame, invert(hand.frame) @ frame, seen)

    def _place(
        self, detection: MarkerDetection, tracks: Sequence[Track], scene: SensedScene
    ) -> None:
        track, camera = self.track, detection.view.camera
        error = scene.error_of(detection.view) if camera.arm else _STILL
        if self._resting_by != camera.name:
            error = max(error, _CAMERAS_DISAGREE)
        if self._resting_by and detection.residual(self.frame) < error:
            if track.moved_at is not None and scene.time - track.moved_at > REST_TIME:
                track.moved_at = None
            return
        level = self._standing(detection, tracks)
        stands = detection.residual(level) < (FIXED_ERROR if camera.arm else _STILL)
        if stands or not track.found or detection.residual(self.frame) > _STILL:
            frame = (level if stands else detection.frame) @ invert(self.mount)
            self._move(frame, camera.name if track.found else None, scene.time)
        self._resting_by = camera.name if stands else None

    def _standing(self, detection: MarkerDetection, tracks: Sequence[Track]) -> Array:
        """The marker's frame, with the object on the ground that best suits the marker's size."""
        rise = self.track.size[2] / 2 + self.mount[2, 3]
        frame = detection.frame
        ground = frame[2, 3] - rise
        for _ in range(2):  # What lies under it depends on its place, and that on its height.
            above = np.array([*frame[:2, 3], ground + detection.range_error + FIXED_ERROR])
            supports = support_heights(self.track, tracks, above)
            frame = detection.level_at(rise + supports[np.abs(supports - ground).argmin()])
        return frame

    def _move(self, frame: Array, camera: str | None, time: float) -> None:
        self.track.place(frame, camera)
        self.track.moved_at, self._resting_by = time, None


class MarkerTracker:
    """Tracks those objects that have a marker. If none has, it does nothing."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks = tracks
        self._marked = {t: _MarkedObject(t, t.item.marker) for t in tracks if t.item.marker}
        self._searched_at = -np.inf

    def update(self, scene: SensedScene) -> set[Track]:
        """Returns the objects that depth must leave alone: those read, and those it cannot see."""
        detections = {marked: marked.detect(scene) for marked in self._marked.values()}
        lost = {m.marker: seen for m, seen in detections.items() if not seen and _in_doubt(m.track)}
        if lost and scene.time - self._searched_at >= _SEARCH_PERIOD:
            self._searched_at = scene.time
            for view in scene.views:
                for marker, detection in detect_anywhere(view, set(lost)).items():
                    lost[marker].append(detection)
        # Containers come first, since the others may stand in them.
        return {
            marked.track
            for marked in sorted(detections, key=lambda marked: not marked.track.item.cavity)
            if marked.update(detections[marked], self._tracks, scene) or not marked.has_depth
        }

    def learn(self, track: Track, own: PointCloud) -> None:
        """Note what depth shows of an object, to follow it by when its marker is hidden."""
        marked = self._marked[track]
        own = own[own.fixed & (track.distance(own.points) < FIXED_ERROR)]
        # The label itself has depth, even on glass, but shows nothing once it is hidden.
        beside = np.abs(to_local(marked.frame, own.points)).max(axis=1) > marked.marker.side * 0.75
        if np.count_nonzero(beside) >= _MIN_POINTS:
            track.found = marked.has_depth  # Its colours are kept from its first detection.
            track.learn(own)
            marked.has_depth = True


def _in_doubt(track: Track) -> bool:
    return not track.found or track.gone or track.touched


def _outline(track: Track) -> Array:
    """Points around an object, or around a container's rim, at which an arm would touch it."""
    angles = np.arange(24) * np.pi / 12
    outline = np.column_stack([np.cos(angles), np.sin(angles)])
    cavity = track.item.cavity
    if not (cavity and cavity.round):
        outline /= np.abs(outline).max(axis=1, keepdims=True)
    levels = (1,) if cavity else (-1, 0, 1)
    return np.vstack([ring(outline, z) for z in levels]) * (track.size / 2)
