"""Turns images and joint states into object poses.

Of an object it is told what an operator knows: its name, colour and measured size, a container's
inside, and roughly where it was put. It never loads a mesh.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.rig.tracking.arms import ArmShapes
from instructmove_ros.rig.tracking.delay_alignment import DelayAligner
from instructmove_ros.rig.tracking.flat_objects import flat_pixels
from instructmove_ros.rig.tracking.free_objects import reacquire, update_free
from instructmove_ros.rig.tracking.held_objects import detect_grips, detect_pinches, update_held
from instructmove_ros.rig.tracking.initialization import SEARCH_RADIUS, locate, locate_flat
from instructmove_ros.rig.tracking.marker_tracking import MarkerTracker
from instructmove_ros.rig.tracking.masks import MaskLabeller, apply_labels, recover
from instructmove_ros.rig.tracking.outlines import with_outlines
from instructmove_ros.rig.tracking.point_cloud import PointCloud, raised_pixels
from instructmove_ros.rig.tracking.scene import SensedHand, SensedScene
from instructmove_ros.rig.tracking.scene_monitor import SceneMonitor
from instructmove_ros.rig.tracking.track import Track, assign_points
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject

_GATE = 0.02  # How far from an object's box a point may be assigned to it.
_TOUCH, _MAY_TOUCH = 0.012, 0.04  # From the surface that was seen, which is not all of it.
_SETTLING = 0.6  # Seconds after a touch in which an object may yet topple.
_NARROW = 0.05  # A flat object that is no wider, such as a pen, is found as any other is.
_JITTER = 0.008  # Of the points of a thing that lies still.
_GRACE = 0.3  # Seconds for which an object that may have been moved is still reported.


class Tracker:
    """Tracks one scene's objects. Until `start`, it looks for them afresh in each snapshot."""

    def __init__(
        self,
        robot: Robot,
        objects: Sequence[SceneObject],
        masks: MaskLabeller | None = None,
        aligner: DelayAligner | None = None,
    ) -> None:
        """An `aligner` from an earlier trial brings the cameras' delays that it has measured."""
        self._aligner = aligner or DelayAligner(robot)
        self._robot, self._objects, self._masks = robot, objects, masks
        self._arms, self._monitor = ArmShapes(robot), SceneMonitor(robot)
        self._reset()
        self._hands: dict[str, SensedHand] = {}
        self._time = 0.0

    def start(self) -> None:
        """From the next snapshot on, the objects are followed wherever they go."""
        self._monitor.started = True

    def update(self, snapshot: Snapshot) -> Snapshot:
        """The moment that the pictures show, with the poses of the objects that are reliably
        known, and any warnings. It is earlier than `snapshot` by about the longest delay."""
        if not self._monitor.started:
            self._reset()
        snapshot, exposures = self._aligner.align(self._robot, snapshot)
        state, time = snapshot.state, snapshot.stamp / NANOSECONDS
        views, tables = self._monitor.views(snapshot.images, exposures, self._tracks)
        self._move_hands(state, time)
        fixed_view = bool(tables)
        if views:
            pixels = [raised_pixels(view, tables.get(view.camera.name)) for view in views]
            raised = PointCloud.of(views, pixels, exposures, tables)
            scene = SensedScene(time, views, self._hands, self._arms, raised, exposures, tables)
            self._update_tracks(scene)
            self._monitor.check_arms(scene, self._tracks)
            self._monitor.check_hands(scene, self._tracks)
        warnings = self._monitor.conclude(time)
        missing = [f"the {t.name} is missing" for t in self._tracks if fixed_view and not t.found]
        known = {
            track.item.id: Pose.from_matrix(track.published)
            for track in self._tracks
            if not self._monitor.suspicious and _is_known(track, time, fixed_view=fixed_view)
        }
        return replace(snapshot, objects=known, warnings=(*snapshot.warnings, *warnings, *missing))

    def _reset(self) -> None:
        self._tracks = [Track(item) for item in self._objects]
        self._markers = MarkerTracker(self._tracks)
        self._clutter: KDTree | None = None

    def _move_hands(self, state: Array, time: float) -> None:
        hands = {
            name: SensedHand(arm.grasp_frame(state[arm.span]), float(state[arm.span][-1]))
            for name, arm in self._robot.arms.items()
        }
        if self._hands and time > self._time:
            hands = {n: hand.after(self._hands[n], time - self._time) for n, hand in hands.items()}
        self._hands, self._time = hands, time
        self._arms.move(state)
        detect_pinches(self._tracks, hands)

    def _update_tracks(self, scene: SensedScene) -> None:
        tracks, cloud = self._tracks, scene.raised[scene.raised.clearance > 0]
        marked = self._markers.update(scene)
        if not all(track.found for track in tracks):
            self._locate(scene, cloud[cloud.fixed])
        free = _update_all_held([track for track in tracks if track not in marked], scene)
        near, owner = self._near_arms(scene), self._assign(scene, cloud)

        def own(track: Track) -> PointCloud:
            if track.flat:
                return self._flat_points(track, scene, _GATE)
            return cloud[owner == tracks.index(track)]

        for track in marked:
            self._markers.learn(track, own(track))
        resting = [track for track in free if not track.disturbed]
        unexplained = cloud[owner < 0]
        strays = self._without_clutter(scene, unexplained)
        for track in free:
            if track.flat:  # It takes no strays.
                update_free(track, tracks, scene, own(track), strays[:0])
            else:
                strays = strays[~update_free(track, tracks, scene, own(track), strays)]
        for track in (*marked, *free):
            is_moving_unseen = track.moved_at is not None and track.seen_at < scene.time
            track.touched |= track in near or is_moving_unseen
        lost = [t for t in free if t.seen_at < scene.time and (t.gone or t.touched) and not t.flat]
        reacquire(lost, tracks, scene, strays)
        detect_grips(tracks, scene)
        self._monitor.check_objects(tracks, resting, scene.time)
        self._monitor.check_extra(scene, tracks, unexplained)

    def _without_clutter(self, scene: SensedScene, cloud: PointCloud) -> PointCloud:
        """Leaves out the points at which something already lay when the trial began."""
        if self._clutter is None:
            self._clutter = KDTree(cloud.points[cloud.fixed]) if scene.tables else None
            return cloud[:0]
        return cloud[np.isinf(self._clutter.query(cloud.points, distance_upper_bound=_JITTER)[0])]

    def _assign(self, scene: SensedScene, cloud: PointCloud) -> Array:
        tracks, gates = self._tracks, [_GATE if track.found else 0 for track in self._tracks]
        if self._masks is None:
            return assign_points(tracks, cloud, gates)
        labels = self._masks.label(scene, tracks, cloud)
        recover(tracks, scene, cloud, labels)
        return apply_labels(tracks, cloud, assign_points(tracks, cloud, gates), labels)

    def _locate(self, scene: SensedScene, cloud: PointCloud) -> None:
        tracks = self._tracks
        for track in (track for track in tracks if not track.found):
            # What an arm may have moved before it was ever seen has no known place to start from.
            track.touched |= bool(scene.arms.distance(track.frame[None, :3, 3])[0] < _TOUCH)
            if track.flat and not track.touched:
                locate_flat(track, self._flat_points(track, scene, SEARCH_RADIUS / 2))
        gates = [0.007 if track.found else 0 for track in tracks]
        wanted = [track for track in tracks if not (track.found or track.touched)]
        wanted = [track for track in wanted if not track.flat or min(track.size[:2]) < _NARROW]
        left = cloud[assign_points(tracks, cloud, gates) < 0]
        locate(wanted, with_outlines(left, wanted, tracks, scene))

    def _flat_points(self, track: Track, scene: SensedScene, margin: float) -> PointCloud:
        pixels = [
            np.zeros(0, np.intp) if view.camera.arm else flat_pixels(track, view, margin)
            for view in scene.views
        ]
        cloud = PointCloud.of(scene.views, pixels, scene.exposures, scene.tables)
        others = [other for other in self._tracks if other is not track and other.found]
        theirs = assign_points(others, cloud, [0.004] * len(others)) >= 0
        return cloud[(cloud.clearance > 0) & ~theirs]

    def _near_arms(self, scene: SensedScene) -> set[Track]:
        """The objects that an arm, or another object that moves, may be touching.

        It also sets which are `disturbed`.
        """
        found = [track for track in self._tracks if track.found]
        surfaces = [track.surface_in_world for track in found]
        if not found:
            return set()
        points = np.concatenate(surfaces)
        owners = np.repeat(np.arange(len(found)), [len(surface) for surface in surfaces])
        distances = scene.arms.distance(points)
        for index, track in enumerate(found):
            if track.moved_at is not None and scene.time - track.moved_at < _GRACE:
                others = owners != index
                distances[others] = np.minimum(distances[others], track.distance(points[others]))
        for index, track in enumerate(found):
            if (distances[owners == index] < _MAY_TOUCH).any():
                track.approached_at = scene.time
            is_recent = scene.time - track.approached_at < _SETTLING
            track.disturbed = is_recent or track.touched or track.moved_at is not None
        return {found[index] for index in owners[distances < _TOUCH]}


def _update_all_held(tracks: Sequence[Track], scene: SensedScene) -> list[Track]:
    """Moves those that ride in a hand. Returns the others that have been found."""
    free = []
    for track in tracks:
        if update_held(track, scene):
            track.mark_seen(scene.time)
        elif track.found:
            free.append(track)
    return free


def _is_known(track: Track, time: float, *, fixed_view: bool) -> bool:
    """Out of sight, a thing stays put, as long as nothing can have come near it unseen."""
    undisturbed = fixed_view and not track.touched
    if not track.found or track.gone or time - (track.dangling_since or time) > _GRACE:
        return False
    return undisturbed or time - track.seen_at <= _GRACE
