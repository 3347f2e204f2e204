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
_FRAGMENT = 0.2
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
    """Places tracks that are not yet found. `cloud` is what the others leave."""
    clusters = [cloud[indices] for indices in cloud.clusters(_MIN_POINTS)]
    if not wanted or not clusters:
        return
    alone = _match(wanted, clusters, cloud)
    for track, cluster in alone.items():
        track.frame = _fit(track, cluster).frame
    # Things that touch, or lie in or on each other, share a cluster, point by point.
    for crowded in _CROWDED:
        gates = [0.008 if track in alone else crowded for track in wanted]
        owner = assign_points(wanted, cloud, gates)
        shares = {track: cloud[owner == index] for index, track in enumerate(wanted)}
        fits = {t: _fit(t, share) for t, share in shares.items() if len(share) >= _MIN_POINTS}
        for track, fit in fits.items():
            track.frame = fit.frame
    placed = {t: shares[t] for t, fit in fits.items() if _is_plausible(t, fit)}
    swapped = _swapped(placed)
    for track in wanted:
        if track in placed and track not in swapped:
            track.learn(shares[track])
        else:
            track.frame = track.item.pose.matrix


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


def _match(
    tracks: Sequence[Track], clusters: Sequence[PointCloud], cloud: PointCloud
) -> dict[Track, PointCloud]:
    """The objects that have a cluster to themselves, and the containers that have one around.

    None takes a cluster that suits it less than the points at its own place do, or is far
    fewer.
    """
    costs = np.array([[_mismatch(track, cluster) for cluster in clusters] for track in tracks])
    owner = assign_points(tracks, cloud, [_CROWDED[0]] * len(tracks))
    for index, track in enumerate(tracks):
        if len(share := cloud[owner == index]) >= _MIN_POINTS:
            is_worse = costs[index] > _mismatch(track, share) + _SWAP_MARGIN
            is_fragment = np.less([len(cluster) for cluster in clusters], _FRAGMENT * len(share))
            costs[index, is_worse | is_fragment] = _NO_MATCH
    return {
        tracks[row]: clusters[column]
        for row, column in zip(*linear_sum_assignment(np.minimum(costs, 0.2)), strict=True)
        if costs[row, column] < 0.2
    }


def _mismatch(track: Track, cluster: PointCloud) -> float:
    """The cost of assigning a cluster to a track, roughly in metres."""
    outside = box_distance(to_local(track.frame, cluster.points), track.size)
    if outside.min() > SEARCH_RADIUS:
        return _NO_MATCH
    fit = _fit(track, cluster)
    if not _is_plausible(track, fit):
        return _NO_MATCH
    away = np.linalg.norm(fit.frame[:3, 3] - track.item.position)
    color_cost = np.quantile(track.color_distance(cluster.colors), 0.25)
    return float(away + 2 * fit.excess + fit.shortfall + 0.1 * color_cost)


def _fit(track: Track, cloud: PointCloud) -> BoxFit:
    item = track.item
    ground, top = item.position[2] - item.size[2] / 2, item.position[2] + item.size[2] / 2
    supports = np.array([ground])
    return track.fit(item.pose.matrix, top, cloud, lambda _: supports, whole=True, tips=False)


def _is_plausible(track: Track, fit: BoxFit) -> bool:
    away = np.linalg.norm(fit.frame[:3, 3] - track.item.position)
    return bool(away < SEARCH_RADIUS) and _has_size_of(track, fit)


def _has_size_of(track: Track, fit: BoxFit) -> bool:
    longest = track.size.max()
    return bool(fit.excess < _MAX_EXCESS + 0.05 * longest and fit.shortfall < 0.8 * longest)
