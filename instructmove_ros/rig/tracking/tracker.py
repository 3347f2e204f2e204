"""Turns images and joint states into object poses.

Of an object it is told what an operator knows: its name, colour and measured size, a container's
inside, and roughly where it was put. It never loads a mesh.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.rig.tracking.arms import ArmShapes
from instructmove_ros.rig.tracking.flat_objects import flat_pixels
from instructmove_ros.rig.tracking.free_objects import follow, seek
from instructmove_ros.rig.tracking.held_objects import carry, take_hold
from instructmove_ros.rig.tracking.initialization import SEARCH, locate, locate_flat
from instructmove_ros.rig.tracking.marker_tracking import MarkerTracker
from instructmove_ros.rig.tracking.masks import Masks, overrule, refind
from instructmove_ros.rig.tracking.point_cloud import PointCloud, raised_pixels
from instructmove_ros.rig.tracking.scene import SensedHand, SensedScene
from instructmove_ros.rig.tracking.scene_monitor import SceneMonitor
from instructmove_ros.rig.tracking.track import Track, owners
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject

_GATE = 0.02
_TOUCH = 0.012
_GRACE = 0.3  # Seconds for which an object that may have been moved is still vouched for.


class Tracker:
    """For one scene. Until `start`, it looks for every object afresh in each snapshot."""

    def __init__(
        self, robot: Robot, objects: Sequence[SceneObject], masks: Masks | None = None
    ) -> None:
        self._robot, self._objects, self._masks = robot, objects, masks
        self._arms, self._watch = ArmShapes(robot), SceneMonitor(robot)
        self._forget()
        self._hands: dict[str, SensedHand] = {}
        self._time = 0.0

    def start(self) -> None:
        """From the next snapshot on, the objects are followed wherever they go."""
        self._watch.started = True

    def update(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot with the objects that can be vouched for, and the warnings."""
        if not self._watch.started:
            self._forget()
        robot, state, time = self._robot, snapshot.state, snapshot.stamp / NANOSECONDS
        frames = {name: robot.camera_frame(name, state) for name in robot.cameras}
        views = self._watch.views(snapshot.images, frames, self._tracks)
        self._move_hands(state, time)
        overseen = any(view.camera.arm is None for view in views)
        if views:
            raised = PointCloud.of(views, [raised_pixels(view) for view in views], self._arms)
            scene = SensedScene(time, views, self._hands, self._arms, raised)
            self._update_tracks(scene)
            self._watch.check_arms(scene, self._tracks)
        warnings = self._watch.conclude(time)
        missing = [f"the {t.name} is missing" for t in self._tracks if overseen and not t.found]
        known = {
            track.item.id: Pose.from_matrix(track.shown)
            for track in self._tracks
            if not self._watch.suspicious and _is_known(track, time, overseen=overseen)
        }
        return replace(snapshot, objects=known, warnings=(*warnings, *missing))

    def _forget(self) -> None:
        self._tracks = [Track(item) for item in self._objects]
        self._markers = MarkerTracker(self._tracks)

    def _move_hands(self, state: Array, time: float) -> None:
        hands = {
            name: SensedHand(arm.grasp_frame(state[arm.span]), float(state[arm.span][-1]))
            for name, arm in self._robot.arms.items()
        }
        if self._hands and time > self._time:
            hands = {n: hand.after(self._hands[n], time - self._time) for n, hand in hands.items()}
        self._hands, self._time = hands, time
        self._arms.move(state)

    def _update_tracks(self, scene: SensedScene) -> None:
        tracks, cloud = self._tracks, scene.raised[scene.raised.clearance > 0]
        marked = self._markers.update(scene)
        if not all(track.found for track in tracks):
            self._locate(scene, cloud[cloud.fixed])
        free = _carry_along([track for track in tracks if track not in marked], scene)
        near, owner = self._near_arms(scene), self._owners(scene, cloud)
        own = partial(self._own, scene, cloud, owner)
        for track in marked:
            self._markers.learn(track, own(track))
        calm = [track for track in free if track.moved_at is None and track not in near]
        strays = self._follow(free, scene, own, cloud[owner < 0])
        for track in near.intersection([*marked, *free]):
            track.touched = True
        lost = [t for t in free if t.seen_at < scene.time and (t.gone or t.touched) and not t.flat]
        strays = strays[~seek(lost, tracks, scene, strays)]
        take_hold(tracks, scene)
        self._watch.check_objects(tracks, [t for t in calm if t.moved_at or t.gone])
        self._watch.check_strays(strays, any_lost=any(t.gone or t.moved_at for t in tracks))

    def _follow(
        self,
        free: Sequence[Track],
        scene: SensedScene,
        own: Callable[[Track], PointCloud],
        strays: PointCloud,
    ) -> PointCloud:
        """Returns the strays that none has taken. A flat thing takes none."""
        for track in free:
            if track.flat:
                follow(track, self._tracks, scene, own(track), strays[:0])
            else:
                strays = strays[~follow(track, self._tracks, scene, own(track), strays)]
        return strays

    def _own(self, scene: SensedScene, cloud: PointCloud, owner: Array, track: Track) -> PointCloud:
        if track.flat:
            return self._flat(track, scene, _GATE)
        return cloud[owner == self._tracks.index(track)]

    def _owners(self, scene: SensedScene, cloud: PointCloud) -> Array:
        tracks, gates = self._tracks, [_GATE * track.found for track in self._tracks]
        if self._masks is None:
            return owners(tracks, cloud, gates)
        labels = self._masks.label(scene, tracks, cloud)
        refind(tracks, scene, cloud, labels)
        return overrule(tracks, cloud, owners(tracks, cloud, gates), labels)

    def _locate(self, scene: SensedScene, cloud: PointCloud) -> None:
        tracks = self._tracks
        for track in tracks:
            if track.flat and not track.found:
                locate_flat(track, self._flat(track, scene, SEARCH / 2))
        gates = [0.007 * track.found for track in tracks]
        locate(tracks, cloud[owners(tracks, cloud, gates) < 0])

    def _flat(self, track: Track, scene: SensedScene, margin: float) -> PointCloud:
        pixels = [
            np.zeros(0, np.intp) if view.camera.arm else flat_pixels(track, view, margin)
            for view in scene.views
        ]
        cloud = PointCloud.of(scene.views, pixels, scene.arms)
        others = [other for other in self._tracks if other is not track and other.found]
        theirs = owners(others, cloud, [0.004] * len(others)) >= 0
        return cloud[(cloud.clearance > 0) & ~theirs]

    def _near_arms(self, scene: SensedScene) -> set[Track]:
        """The objects that an arm, or what it carries, may be touching."""
        found = [track for track in self._tracks if track.found]
        surfaces = [track.surface_in_world for track in found]
        if not found:
            return set()
        points = np.concatenate(surfaces)
        distances = scene.arms.distance(points)
        for track in found:
            if track.moved_at is not None and scene.time - track.moved_at < _GRACE:
                distances = np.minimum(distances, track.distance(points))
        parts = np.split(distances, np.cumsum([len(surface) for surface in surfaces])[:-1])
        return {t for t, part in zip(found, parts, strict=True) if (part < _TOUCH).any()}


def _carry_along(tracks: Sequence[Track], scene: SensedScene) -> list[Track]:
    """Moves those that ride in a hand. Returns the others that have been found."""
    free = []
    for track in tracks:
        if carry(track, scene):
            track.see(scene.time)
        elif track.found:
            free.append(track)
    return free


def _is_known(track: Track, time: float, *, overseen: bool) -> bool:
    """Out of sight, a thing stays put, as long as nothing can have come near it unseen."""
    undisturbed = overseen and not track.touched
    if not track.found or track.gone or time - (track.dangling_since or time) > _GRACE:
        return False
    return undisturbed or time - track.seen_at <= _GRACE
