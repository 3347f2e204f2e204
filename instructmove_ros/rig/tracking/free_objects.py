"""Follows an object that no hand is known to carry: it stands, slides, falls or is sought."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.rig.tracking.box_fitting import BoxFit, differ, half_height, overhang, slide
from instructmove_ros.rig.tracking.held_objects import is_between
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.scene import FIXED_ERROR, SensedScene
from instructmove_ros.rig.tracking.track import CALM, SAME_COLOR, Track, grounds_under

_LEAST = 4
_GATHER = 0.05  # How far from its box an object that moves may have got since the last image.
_SNUG = 0.01
_MOTION = 0.004, np.radians(10)
_AFLOAT = 0.008
_WORTH_MOVING = 0.008, np.radians(12)


def follow(
    track: Track, tracks: Sequence[Track], scene: SensedScene, own: PointCloud, strays: PointCloud
) -> Array:
    """Returns which of the strays it has taken."""
    taken = np.zeros(len(strays), bool)
    there, gone = scene.shares(track.surface_in_world)
    own = own[track.unlike(own.colors) < 2 * SAME_COLOR] if track.moved_at else own
    vanished = gone > 0.2 and gone > 0.6 * there
    held = any(hand.squeezing and is_between(track, hand) for hand in scene.hands.values())
    afloat = track.moved_at is not None and _drop(track, tracks) > _AFLOAT
    track.dangling_since = (track.dangling_since or scene.time) if held and afloat else None
    falling = afloat and not held
    # What a hand has just let go of comes to lie flat.
    falling |= track.moved_at is not None and not held and np.abs(track.frame[2, :3]).max() < 0.999
    stirred = _sticks_out(track, scene, own) or vanished
    if stirred or falling or track.moved_at is not None:
        near = track.distance(strays.points) < _GATHER + falling * _drop(track, tracks)
        taken[near] = track.unlike(strays.colors[near]) < SAME_COLOR
        own += strays[taken]
        stirred = stirred or _sticks_out(track, scene, own)
    if len(own) < _LEAST:
        track.gone = track.gone or vanished
        if track.flat and not track.gone and _glimpsed(track, scene):
            track.see(scene.time)
        return taken
    if stirred or falling:
        own = _best_seen(own)
        fit = _refit(track, tracks, own, held=held)
        if _too_big(track, fit):
            return np.zeros(len(strays), bool)
        if differ(track.frame, fit.frame, *_MOTION) or falling:
            track.place(fit.frame, scene.views[own.view[0]].camera.name)
            track.grip, track.moved_at = None, scene.time
        track.learn(own)
    elif track.moved_at is not None and scene.time - track.moved_at > CALM and not held:
        _measure_again(track, tracks, own[own.fixed])
    track.see(scene.time)
    return taken


def seek(
    lost: Sequence[Track], tracks: Sequence[Track], scene: SensedScene, strays: PointCloud
) -> Array:
    """Gives each lost object the cluster that only it resembles. Returns the strays taken."""
    taken = np.zeros(len(strays), bool)
    claims = []
    for indices in strays.clusters(2 * _LEAST) if lost else ():
        cluster = _best_seen(strays[indices])
        fits = [
            (track, _refit(track, tracks, cluster, held=False))
            for track in lost
            if (track.unlike(cluster.colors) < SAME_COLOR).mean() > 0.5
        ]
        fits = [(t, fit) for t, fit in fits if not _too_big(t, fit)]
        if len(fits) == 1:
            claims.append((indices, cluster, *fits[0]))
    for indices, cluster, track, fit in sorted(claims, key=lambda claim: -len(claim[0])):
        if track.seen_at < scene.time:
            track.place(fit.frame)
            track.grip, track.moved_at = None, scene.time
            track.see(scene.time)
            track.learn(cluster)
            taken[indices] = True
    return taken


def _glimpsed(track: Track, scene: SensedScene) -> bool:
    """Whether a wrist camera finds a flat thing's colour where it should be."""
    for view in (view for view in scene.views if view.camera.arm):
        found = view.testify(to_local(view.frame, track.surface_in_world), scene.error_of(view))
        if (found.there & (track.unlike(view.colors(found.pixels)) < SAME_COLOR)).mean() > 0.15:
            return True
    return False


def _sticks_out(track: Track, scene: SensedScene, own: PointCloud) -> bool:
    for index, view in enumerate(scene.views):
        points = own.points[own.view == index]
        # Whichever camera placed it last may disagree with this one.
        error = scene.error_of(view) + FIXED_ERROR * (track.moved_at is not None)
        if len(points) >= _LEAST and overhang(track.frame, track.size, points) > error:
            return True
    return False


def _best_seen(own: PointCloud) -> PointCloud:
    """One camera's points, since two cameras' would make the object seem larger."""
    return own[own.view == np.bincount(own.view, 1 + own.fixed).argmax()]


def _refit(track: Track, tracks: Sequence[Track], cloud: PointCloud, *, held: bool) -> BoxFit:
    if held and (slid := slide(track.frame, track.size, cloud.points)).excess < _SNUG:
        return slid
    return _stand(track, tracks, cloud, whole=False)


def _measure_again(track: Track, tracks: Sequence[Track], cloud: PointCloud) -> None:
    if len(cloud) < 2 * _LEAST or cloud.clearance.min() < 0.02:
        return
    fit = _stand(track, tracks, cloud, whole=True)
    if fit.shortfall < 0.008 + 0.15 * track.size.max() and fit.excess < _SNUG:
        if differ(track.frame, fit.frame, *_WORTH_MOVING):
            track.place(fit.frame, "full view")
        if overhang(track.frame, track.size, cloud.points) < 0.003:
            track.moved_at = None
        track.learn(cloud)


def _stand(track: Track, tracks: Sequence[Track], cloud: PointCloud, *, whole: bool) -> BoxFit:
    top, grounds = track.frame[2, 3] + track.size[2], partial(grounds_under, track, tracks)
    return track.fit(track.frame, top, cloud, grounds, whole=whole, tips=not track.bears)


def _too_big(track: Track, fit: BoxFit) -> bool:
    """Generously, since an object may lie at any angle."""
    return bool(fit.excess > 0.02 + 0.2 * track.size.max())


def _drop(track: Track, tracks: Sequence[Track]) -> float:
    """How far it would fall."""
    underside = track.frame[2, 3] - half_height(track.frame, track.size)
    return underside - grounds_under(track, tracks, track.frame[:3, 3]).max()
