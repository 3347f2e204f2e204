"""Follows objects by their markers, for those that depth misses: glass, foil and paper.

A small marker's outline gives its direction well, and its range and tilt badly. So an object is
taken to ride in a hand, or to stand level on something, for as long as the outline allows that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array, invert, to_local, transform
from instructmove_ros.objects.markers import marker_height
from instructmove_ros.rig.tracking.held_objects import is_between
from instructmove_ros.rig.tracking.marker_detection import (
    MarkerDetection,
    sight_anywhere,
    sight_near,
)
from instructmove_ros.rig.tracking.partial_markers import glimpse
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.scene import FIXED_ERROR, LATENCY, WRIST_ERROR, SensedScene
from instructmove_ros.rig.tracking.track import CALM, Track, grounds_under
from instructmove_ros.tasks.spec import Marker

_STILL = 0.003
_CAMERAS_DISAGREE = FIXED_ERROR + WRIST_ERROR
_SEARCH_PERIOD = 0.25  # Seconds between searches of whole images, which are slow.
_LEAST_POINTS = 8


@dataclass(eq=False)
class _Hold:
    arm: str
    start: Array
    """The object's frame when the fingers closed."""
    in_hand: Array
    in_camera: Array | None
    """The marker's frame as that wrist's camera first saw it, which no calibration enters."""


class _Marked:
    def __init__(self, track: Track, marker: Marker) -> None:
        self.track, self.marker = track, marker
        self.mount = transform((0, 0, marker_height(track.item.size, track.item.cavity)))
        self.solid = True
        """False if it was found by its marker, until depth has shown it too."""
        self._hold: _Hold | None = None
        self._resting_by: str | None = None
        """The camera that saw it come to rest."""

    @property
    def frame(self) -> Array:
        """The marker's, in the world."""
        return self.track.frame @ self.mount

    def update(
        self, sightings: list[MarkerDetection], tracks: Sequence[Track], scene: SensedScene
    ) -> bool:
        """Returns whether any of the marker was seen."""
        track, hold = self.track, self._hold
        if hold and self._rides(hold, sightings, scene):
            self._move(scene.hands[hold.arm].frame @ hold.in_hand, None, scene.time)
            track.see(scene.time)
            return True
        self._hold = None
        if not sightings and track.found:
            wrists = (view for view in scene.views if view.camera.arm)
            sightings = [s for view in wrists if (s := glimpse(view, self.marker, self.frame))]
        if sightings or not self.solid:
            track.grip = None  # Depth's own idea of a grasp, which it is not following up.
        if not sightings:
            return False
        self._place(min(sightings, key=lambda sighting: sighting.slack), tracks, scene)
        self._take_hold(sightings, scene)
        if not track.found:
            track.found, track.moved_at, track.surface = True, None, _outline(track)
            self.solid = False
        track.see(scene.time)
        return True

    def _rides(self, hold: _Hold, sightings: Sequence[MarkerDetection], scene: SensedScene) -> bool:
        hand, index = scene.hands[hold.arm], scene.wrist_view(hold.arm)
        riding = hand.frame @ hold.in_hand
        if not hand.squeezing:
            return False
        if index is not None and hold.in_camera is not None:
            view = scene.views[index]
            expected = view.frame @ hold.in_camera
            read = next((sighting for sighting in sightings if sighting.view is view), None)
            if own := read or glimpse(view, self.marker, expected):
                if np.linalg.norm(riding[:3, 3] - hold.start[:3, 3]) < 2 * WRIST_ERROR:
                    return bool(np.linalg.norm((own.local - hold.in_camera)[:3, 3]) < _STILL)
                # It has clearly come along, and may go on turning between the fingers.
                hold.in_hand = invert(hand.frame) @ own.frame @ invert(expected) @ riding
                hold.in_camera = own.local
                return own.miss(expected) < WRIST_ERROR
        if not sightings:
            return False
        best = min(sightings, key=lambda sighting: sighting.slack)
        miss, if_left = (best.miss(frame @ self.mount) for frame in (riding, hold.start))
        return miss < min(_CAMERAS_DISAGREE + LATENCY * hand.speed, if_left + _STILL)

    def _take_hold(self, sightings: Sequence[MarkerDetection], scene: SensedScene) -> None:
        frame = self.track.frame
        for arm, hand in scene.hands.items():
            if hand.squeezing and is_between(self.track, hand):
                seen = next((s.local for s in sightings if s.view.camera.arm == arm), None)
                self._hold = _Hold(arm, frame, invert(hand.frame) @ frame, seen)

    def _place(
        self, sighting: MarkerDetection, tracks: Sequence[Track], scene: SensedScene
    ) -> None:
        track, camera = self.track, sighting.view.camera
        error = scene.error_of(sighting.view) if camera.arm else _STILL
        if self._resting_by != camera.name:
            error = max(error, _CAMERAS_DISAGREE)
        if self._resting_by and sighting.miss(self.frame) < error:
            if track.moved_at is not None and scene.time - track.moved_at > CALM:
                track.moved_at = None
            return
        level = self._standing(sighting, tracks)
        stands = sighting.miss(level) < (FIXED_ERROR if camera.arm else _STILL)
        if stands or not track.found or sighting.miss(self.frame) > _STILL:
            frame = (level if stands else sighting.frame) @ invert(self.mount)
            self._move(frame, camera.name if track.found else None, scene.time)
        self._resting_by = camera.name if stands else None

    def _standing(self, sighting: MarkerDetection, tracks: Sequence[Track]) -> Array:
        """The marker's frame, with the object on the ground that best suits the marker's size."""
        rise = self.track.size[2] / 2 + self.mount[2, 3]
        frame = sighting.frame
        ground = frame[2, 3] - rise
        for _ in range(2):  # What lies under it depends on its place, and that on its height.
            above = np.array([*frame[:2, 3], ground + sighting.slack + FIXED_ERROR])
            grounds = grounds_under(self.track, tracks, above)
            frame = sighting.level_at(rise + grounds[np.abs(grounds - ground).argmin()])
        return frame

    def _move(self, frame: Array, camera: str | None, time: float) -> None:
        self.track.place(frame, camera)
        self.track.moved_at, self._resting_by = time, None


class MarkerTracker:
    """For those of the tracks that have one. With none, it does nothing."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks = tracks
        self._marked = {t: _Marked(t, t.item.marker) for t in tracks if t.item.marker}
        self._searched_at = -np.inf

    def update(self, scene: SensedScene) -> set[Track]:
        """Returns the objects that depth must leave alone: those read, and those it cannot see."""
        sightings = {
            marked: [
                sighting
                for view in scene.views
                if (sighting := sight_near(view, marked.marker, marked.frame[:3, 3]))
            ]
            for marked in self._marked.values()
        }
        lost = {m.marker: seen for m, seen in sightings.items() if not seen and _astray(m.track)}
        if lost and scene.time - self._searched_at >= _SEARCH_PERIOD:
            self._searched_at = scene.time
            for view in scene.views:
                for marker, sighting in sight_anywhere(view, set(lost)).items():
                    lost[marker].append(sighting)
        # Containers come first, since the others may stand in them.
        return {
            marked.track
            for marked in sorted(sightings, key=lambda marked: not marked.track.item.cavity)
            if marked.update(sightings[marked], self._tracks, scene) or not marked.solid
        }

    def learn(self, track: Track, own: PointCloud) -> None:
        """Note what depth shows of an object, to follow it by when its marker is hidden."""
        marked = self._marked[track]
        own = own[own.fixed & (track.distance(own.points) < FIXED_ERROR)]
        # The label itself has depth, even on glass, but shows nothing once it is hidden.
        beside = np.abs(to_local(marked.frame, own.points)).max(axis=1) > marked.marker.side * 0.75
        if np.count_nonzero(beside) >= _LEAST_POINTS:
            track.found = marked.solid  # Its colours are kept from its first sight.
            track.learn(own)
            marked.solid = True


def _astray(track: Track) -> bool:
    return not track.found or track.gone or track.touched


def _outline(track: Track) -> Array:
    """Points around an object, or around a container's rim, at which an arm would touch it."""
    angles = np.arange(24) * np.pi / 12
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    cavity = track.item.cavity
    if not (cavity and cavity.round):
        ring /= np.abs(ring).max(axis=1, keepdims=True)
    levels = (1,) if cavity else (-1, 0, 1)
    return np.vstack([np.column_stack([ring, np.full(len(ring), z)]) for z in levels]) * (
        track.size / 2
    )
