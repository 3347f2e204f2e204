"""Tracks objects that no hand is known to carry: they stand, slide, fall or are lost."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from instructmove_ros.geometry import Array, segments_cross_box, to_local, transform
from instructmove_ros.rig.tracking.box_fitting import (
    BoxFit,
    frames_differ,
    level_rotation,
    overhang,
    shift_box,
)
from instructmove_ros.rig.tracking.held_objects import is_between
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.scene import FIXED_ERROR, SensedScene
from instructmove_ros.rig.tracking.track import REST_TIME, SAME_COLOR, Track, support_heights

_MIN_POINTS, _ENOUGH_POINTS = 4, 8
_MAX_SHIFT = 0.05  # How far from its box an object that moves may have got since the last image.
_MAX_EXCESS = 0.01
_MOTION = 0.004, np.radians(10)
_AIRBORNE = 0.008
_CLEAR = 0.02  # Nearer to an arm, depth may be smeared from it.
_SHORT_FALL = 0.025  # From no higher, an object lands where it was let go.
_LEFT, _SOME, _STILL_THERE = 0.04, 0.25, 0.8  # Shares of the surface that was last seen.
_SURELY_GONE = 0.09  # Seconds for which an object that nothing has come near must be missing.
_REACH, _FASTEST = 0.05, 1.0  # How far a lost object may have got: metres, and more each second.
_MIN_CORRECTION = 0.008, np.radians(12)


def update_free(
    track: Track, tracks: Sequence[Track], scene: SensedScene, own: PointCloud, strays: PointCloud
) -> Array:
    """Updates a track from its own points, and from `strays`, which belong to no track. Returns a
    mask of the strays that it has taken."""
    taken = np.zeros(len(strays), bool)
    held = track.pinched_by is not None and is_between(track, scene.hands[track.pinched_by])
    drop = 0 if track.moved_at is None else _settle(track, tracks, own, held=held)
    track.dangling_since = (track.dangling_since or scene.time) if held and drop else None
    present, gone = scene.visibility(track, fixed_only=bool(scene.tables) and not track.disturbed)
    vanished = gone > 0.2 and gone > 0.6 * present
    track.gone_share = gone
    track.vanished_at = (track.vanished_at or scene.time) if vanished else None
    if not track.disturbed and scene.time - (track.vanished_at or scene.time) < _SURELY_GONE:
        if not vanished and (present > _SOME or (scene.tables and not track.gone)):
            track.mark_seen(scene.time)
        return taken
    # What a hand has just let go of comes to lie flat.
    is_tilted = track.moved_at is not None and np.abs(track.frame[2, :3]).max() < 0.999
    falling = not held and (drop > 0 or is_tilted)
    own = own[track.color_distance(own.colors) < 2 * SAME_COLOR]
    has_left = vanished or falling
    moved = has_left or (_sticks_out(track, scene, own) and not _has_stayed(track, scene))
    if moved or track.moved_at is not None:
        near = track.distance(strays.points) < _MAX_SHIFT + drop
        taken[near] = track.color_distance(strays.colors[near]) < SAME_COLOR
        own += strays[taken]
        moved = moved or _sticks_out(track, scene, own)
    if not moved:
        _confirm(track, tracks, scene, own, present=present > _SOME, held=held)
    elif not _follow(track, tracks, scene, own, held=held, slides=not has_left):
        track.gone |= vanished
        taken[:] = False
    return taken


def _settle(track: Track, tracks: Sequence[Track], own: PointCloud, *, held: bool) -> float:
    """Stands an object on what is just below it. Returns how far a higher one has to fall."""
    drop = track.bottom - support_heights(track, tracks, track.frame[:3, 3]).max()
    if held:
        return drop if drop > _AIRBORNE else 0
    heights = own.points[own.fixed & (own.clearance > _CLEAR), 2]
    higher = np.count_nonzero(heights > track.top - drop + _AIRBORNE)
    is_seen_higher = higher > max(len(heights) / 5, _MIN_POINTS)
    is_tilted = np.abs(track.frame[2, :3]).max() < np.cos(_MOTION[1])
    if drop > _SHORT_FALL or is_tilted or (drop > _AIRBORNE and is_seen_higher):
        return max(drop, 0)
    level = transform(track.frame[:3, 3], level_rotation(track.frame[:3, :3]))
    level[2, 3] = track.bottom - drop + np.abs(level[2, :3]) @ track.size / 2
    if frames_differ(track.frame, level, 0.001, 0.01):
        track.place(level)
    return 0


def _confirm(
    track: Track,
    tracks: Sequence[Track],
    scene: SensedScene,
    own: PointCloud,
    *,
    present: bool,
    held: bool,
) -> None:
    """Marks an object that has not moved as seen, if enough of it shows in its place."""
    # A few points near it may be a neighbour's, or smeared from a finger.
    is_there = present or (track.distance(own.points) < FIXED_ERROR).sum() >= _ENOUGH_POINTS
    if is_there or (track.flat and not track.gone and _seen_from_wrist(track, scene)):
        track.mark_seen(scene.time)
    if track.moved_at is not None and scene.time - track.moved_at > REST_TIME and not held:
        _measure_again(track, tracks, own[own.fixed], scene.time)


def _follow(
    track: Track,
    tracks: Sequence[Track],
    scene: SensedScene,
    own: PointCloud,
    *,
    held: bool,
    slides: bool,
) -> bool:
    """Fits the box to the points of an object that has moved. Returns whether they allow that."""
    if len(own) < _ENOUGH_POINTS or len(own := _best_seen(own)) < _ENOUGH_POINTS:
        return False
    fit = _refit(track, tracks, own, held=held, slides=slides)
    if _too_big(track, fit):
        return False
    if frames_differ(track.frame, fit.frame, *_MOTION) or not slides:
        track.place(fit.frame, scene.views[own.view[0]].camera.name)
        track.grip, track.moved_at = None, scene.time
    track.learn(own)
    track.mark_seen(scene.time)
    return True


def reacquire(
    lost: Sequence[Track],
    tracks: Sequence[Track],
    scene: SensedScene,
    strays: PointCloud,
    *,
    anywhere: bool = False,
) -> None:
    """Gives each lost object the cluster, in its reach or `anywhere`, that only it resembles."""
    claims = []
    for indices in strays.clusters(_ENOUGH_POINTS) if lost else ():
        cluster = _best_seen(strays[indices])
        fits = [
            (track, _refit(track, tracks, cluster, held=False, slides=False))
            for track in lost
            if (track.color_distance(cluster.colors) < SAME_COLOR).mean() > 0.5
        ]
        fits = [(t, fit) for t, fit in fits if _may_be_whole(t, fit)]
        fits = [(t, fit) for t, fit in fits if anywhere or _is_in_reach(t, fit, scene.time)]
        if len(fits) == 1:
            claims.append((cluster, *fits[0]))
    for cluster, track, fit in sorted(claims, key=lambda claim: -len(claim[0])):
        if track.seen_at < scene.time:
            track.place(fit.frame)
            track.grip, track.moved_at = None, scene.time
            track.mark_seen(scene.time)
            track.learn(cluster)


def _is_in_reach(track: Track, fit: BoxFit, time: float) -> bool:
    """Whether something can have taken a lost object to where the box was fitted."""
    away = np.linalg.norm(fit.frame[:2, 3] - track.frame[:2, 3])
    return bool(away < _REACH + track.disturbed * _FASTEST * (time - track.seen_at))


def _may_be_whole(track: Track, fit: BoxFit) -> bool:
    return bool(fit.shortfall < 0.7 * track.size.max()) and not _too_big(track, fit)


def _seen_from_wrist(track: Track, scene: SensedScene) -> bool:
    """Whether a wrist camera finds a flat thing's colour where it should be."""
    for view in (view for view in scene.views if view.camera.arm):
        local = to_local(view.frame, track.surface_in_world)
        evidence = view.check_depth(local, scene.error_of(view))
        alike = track.color_distance(view.colors(evidence.pixels)) < SAME_COLOR
        if (evidence.present & alike).mean() > 0.15:
            return True
    return False


def _has_stayed(track: Track, scene: SensedScene) -> bool:
    """Whether a fixed camera still finds a resting object's surface where it was.

    Real depth smears edges, so points beyond its box do not show by themselves that it has left.
    """
    if track.moved_at is not None:
        return False
    present, gone = scene.visibility(track, fixed_only=True)
    return present > _STILL_THERE and gone < _LEFT


def _sticks_out(track: Track, scene: SensedScene, own: PointCloud) -> bool:
    """Whether a camera sees it beside its box. Depth errs along rays, so those are tested."""
    for index, view in enumerate(scene.views):
        points = own.points[own.view == index]
        if len(points) < _MIN_POINTS:
            continue
        # Whichever camera placed it last may disagree with this one.
        error = scene.error_of(view) + (0 if track.moved_at is None else FIXED_ERROR)
        eye, seen = to_local(track.frame, view.frame[None, :3, 3]), to_local(track.frame, points)
        beside = ~segments_cross_box(eye, 2 * seen - eye, track.size + 2 * error)
        if beside.sum() >= max(_MIN_POINTS / 2, 0.04 * len(points)):
            return True
    return False


def _best_seen(own: PointCloud) -> PointCloud:
    """One camera's points, since two cameras' would make the object seem larger."""
    return own[own.view == np.bincount(own.view, 1 + own.fixed).argmax()]


def _refit(
    track: Track, tracks: Sequence[Track], cloud: PointCloud, *, held: bool, slides: bool
) -> BoxFit:
    """Fits the box again. One that `slides` stays on its face and its support."""
    if slides and not held:
        top = track.top
        cloud = replace(cloud, points=np.minimum(cloud.points, (np.inf, np.inf, top)))
        supports = np.array([track.bottom])
        return track.fit(track.frame, top, cloud, lambda _: supports, whole=False, tips=False)
    if held and (fit := shift_box(track.frame, track.size, cloud.points)).excess < _MAX_EXCESS:
        return fit
    return _fit_box(track, tracks, cloud, whole=False)


def _measure_again(track: Track, tracks: Sequence[Track], cloud: PointCloud, time: float) -> None:
    """Ends an object's move, once a fixed camera has it in full view."""
    if len(cloud) < _ENOUGH_POINTS or cloud.clearance.min() < _CLEAR:
        return
    fit = _fit_box(track, tracks, cloud, whole=True)
    if fit.shortfall < 0.008 + 0.15 * track.size.max() and fit.excess < _MAX_EXCESS:
        before, after = (overhang(at, track.size, cloud.points) for at in (track.frame, fit.frame))
        if frames_differ(track.frame, fit.frame, *_MIN_CORRECTION) and after < before - FIXED_ERROR:
            track.correct(fit.frame, time)
        track.moved_at = None
        track.learn(cloud)


def _fit_box(track: Track, tracks: Sequence[Track], cloud: PointCloud, *, whole: bool) -> BoxFit:
    top, supports = track.frame[2, 3] + track.size[2], partial(support_heights, track, tracks)
    return track.fit(track.frame, top, cloud, supports, whole=whole, tips=not track.is_support)


def _too_big(track: Track, fit: BoxFit) -> bool:
    """Whether the points overflow the box. It is lenient, since an object may lie at any angle."""
    return bool(fit.excess > 0.02 + 0.2 * track.size.max())
