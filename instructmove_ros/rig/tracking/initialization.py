"""Finds each object near the place where an operator was asked to put it."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from instructmove_ros.geometry import box_distance, to_local
from instructmove_ros.rig.tracking.box_fitting import BoxFit
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.track import Track, assign_points

SEARCH_RADIUS = 0.08  # How far from its place an object is looked for.
_MIN_POINTS = 4
_MAX_EXCESS = 0.015
_SWAP_MARGIN = 0.03
_SUPPORT_NOISE = 0.006
_GOOD_FIT = 0.025
_NO_MATCH = 1e3
_CROWDED = (0.03, 0.02, 0.012)  # The gates, in turn, of an object that shares a cluster.


def locate_flat(track: Track, cloud: PointCloud) -> None:
    """Places a flat object's track, if it is among the candidate points in `cloud`."""
    parts = [cloud[indices] for indices in cloud.clusters(2 * _MIN_POINTS)]
    # What stands on it may cut it in two, and a neighbour may reach into the window.
    parts = [p for p in parts if np.median(track.distance(p.points)) < 0.02] or parts
    if not parts:
        return
    for own in (sum(parts[1:], parts[0]), max(parts, key=len)):
        if _is_plausible(track, fit := _fit(track, own)):
            track.frame = fit.frame
            track.learn(own)
            return


def locate(wanted: Sequence[Track], cloud: PointCloud) -> None:
    """Places tracks that are not yet found. `cloud` is what the others leave.

    Each starts from its own place. One that fits badly there tries the clusters around, too.
    """
    placed = _share_out(wanted, cloud)
    doubtful = [t for t in wanted if t not in placed or _misfit(t, placed[t]) > _GOOD_FIT]
    if doubtful:
        gates = [0 if track in doubtful else _CROWDED[-1] for track in wanted]
        left = cloud[assign_points(wanted, cloud, gates) < 0]
        for track in doubtful:
            track.frame = track.item.pose.matrix
        for track, cluster in _match(doubtful, left).items():
            track.frame = _fit(track, cluster).frame
        for track, share in _share_out(doubtful, left).items():
            if track not in placed or _is_better(track, share, placed[track]):
                placed[track] = share
    swapped = _swapped(placed)
    for track in wanted:
        if track in placed and track not in swapped:
            track.frame = _fit(track, placed[track]).frame
            track.learn(placed[track])
        else:
            track.frame = track.item.pose.matrix


def _share_out(tracks: Sequence[Track], cloud: PointCloud) -> dict[Track, PointCloud]:
    """Moves the tracks onto the points near them. Returns the points of those that are plausible.

    Things that touch, or lie in or on each other, share a cluster, so it goes point by point.
    """
    for gate in _CROWDED:
        owner = assign_points(tracks, cloud, [gate] * len(tracks))
        shares = {track: cloud[owner == index] for index, track in enumerate(tracks)}
        fits = {t: _fit(t, share) for t, share in shares.items() if len(share) >= _MIN_POINTS}
        for track, fit in fits.items():
            track.frame = fit.frame
    return {track: shares[track] for track, fit in fits.items() if _is_plausible(track, fit)}


def _swapped(placed: Mapping[Track, PointCloud]) -> set[Track]:
    """The tracks that have each other's colours, and would fit in each other's places.

    One wrong colour alone may be a printed label.
    """
    cost = {
        (track, place): np.minimum(track.color_distance(cloud.colors), 0.3).mean()
        for track in placed
        for place, cloud in placed.items()
    }
    return {
        a
        for a, b in cost
        if min(cost[a, a] - cost[b, a], cost[b, b] - cost[a, b]) > _SWAP_MARGIN
        and _has_size_of(a, _fit(a, placed[b]))
        and _has_size_of(b, _fit(b, placed[a]))
    }


def _match(tracks: Sequence[Track], cloud: PointCloud) -> dict[Track, PointCloud]:
    """The objects that have a cluster to themselves, and the containers that have one around."""
    if not (clusters := [cloud[indices] for indices in cloud.clusters(_MIN_POINTS)]):
        return {}
    costs = np.array([[_mismatch(track, cluster) for cluster in clusters] for track in tracks])
    return {
        tracks[row]: clusters[column]
        for row, column in zip(*linear_sum_assignment(np.minimum(costs, 0.2)), strict=True)
        if costs[row, column] < 0.2
    }


def _is_better(track: Track, cloud: PointCloud, other: PointCloud) -> bool:
    """Whether these points suit it better. A small part of an object fits its box too easily."""
    return 2 * len(cloud) > len(other) and _mismatch(track, cloud) < _mismatch(track, other)


def _mismatch(track: Track, cloud: PointCloud) -> float:
    """The cost of assigning these points to a track, roughly in metres."""
    outside = box_distance(to_local(track.item.pose.matrix, cloud.points), track.size)
    if outside.min() > SEARCH_RADIUS or not _is_plausible(track, fit := _fit(track, cloud)):
        return _NO_MATCH
    away = np.linalg.norm(fit.frame[:3, 3] - track.item.position)
    return float(away / 2 + _misfit(track, cloud, fit))


def _misfit(track: Track, cloud: PointCloud, fit: BoxFit | None = None) -> float:
    """How badly the points suit the track in size and colour, roughly in metres."""
    fit = fit or _fit(track, cloud)
    color_cost = np.quantile(track.color_distance(cloud.colors), 0.25)
    return float(2 * fit.excess + fit.shortfall + 0.1 * color_cost)


def _fit(track: Track, cloud: PointCloud) -> BoxFit:
    item = track.item
    ground, top = item.position[2] - item.size[2] / 2, item.position[2] + item.size[2] / 2
    supports, above = np.array([ground]), cloud.points[:, 2] > ground + _SUPPORT_NOISE
    if ground > _SUPPORT_NOISE / 4 and not track.flat and above.sum() >= _MIN_POINTS:
        cloud = cloud[above]  # The rest may be of what it stands on.
    return track.fit(item.pose.matrix, top, cloud, lambda _: supports, whole=True, tips=False)


def _is_plausible(track: Track, fit: BoxFit) -> bool:
    away = np.linalg.norm(fit.frame[:3, 3] - track.item.position)
    return bool(away < SEARCH_RADIUS) and _has_size_of(track, fit)


def _has_size_of(track: Track, fit: BoxFit) -> bool:
    longest = track.size.max()
    return bool(fit.excess < _MAX_EXCESS + 0.05 * longest and fit.shortfall < 0.8 * longest)
