"""Finds each object near the place where an operator was asked to put it."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from instructmove_ros.geometry import box_distance, to_local
from instructmove_ros.rig.tracking.box_fitting import BoxFit
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.track import Track, owners

SEARCH = 0.08
"""How far from its place an object is looked for."""

_LEAST = 4
_TOO_BIG = 0.015
_CLEARLY = 0.03
_HOPELESS = 1e3


def locate_flat(track: Track, cloud: PointCloud) -> None:
    """`cloud` holds the pixels that may be its own."""
    parts = [cloud[indices] for indices in cloud.clusters(2 * _LEAST)]
    # What stands on it may cut it in two, and a neighbour may reach into the window.
    parts = [p for p in parts if np.median(track.distance(p.points)) < 0.02] or parts
    if parts:
        own = sum(parts[1:], parts[0])
        fit = _fit(track, own)
        if not _is_plausible(track, fit):
            own = max(parts, key=len)
            fit = _fit(track, own)
        if _is_plausible(track, fit):
            track.frame = fit.frame
            track.learn(own)


def locate(tracks: Sequence[Track], cloud: PointCloud) -> None:
    """Places those of the tracks that are not yet found. `cloud` is what the others leave."""
    wanted = [track for track in tracks if not track.found and not track.flat]
    clusters = [cloud[indices] for indices in cloud.clusters(_LEAST)]
    if not wanted or not clusters:
        return
    alone = _match(wanted, clusters)
    for track, cluster in alone.items():
        track.frame = _fit(track, cluster).frame
    # Things that touch, or lie in or on each other, share a cluster, point by point.
    for crowded in (0.03, 0.02, 0.012):
        gates = [0.008 if track in alone else crowded for track in wanted]
        owner = owners(wanted, cloud, gates)
        shares = {track: cloud[owner == index] for index, track in enumerate(wanted)}
        fits = {t: _fit(t, share) for t, share in shares.items() if len(share) >= _LEAST}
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
    """Those that have each other's colours. One that merely belies its own may have a label."""
    unlike = {
        (track, place): np.minimum(track.unlike(cloud.colors), 0.3).mean()
        for track in placed
        for place, cloud in placed.items()
    }
    return {
        a
        for a, b in unlike
        if unlike[a, a] - unlike[b, a] > _CLEARLY and unlike[b, b] - unlike[a, b] > _CLEARLY
    }


def _match(tracks: Sequence[Track], clusters: Sequence[PointCloud]) -> dict[Track, PointCloud]:
    """The objects that have a cluster to themselves, and the containers that have one around."""
    costs = np.array([[_mismatch(track, cluster) for cluster in clusters] for track in tracks])
    return {
        tracks[row]: clusters[column]
        for row, column in zip(*linear_sum_assignment(np.minimum(costs, 0.2)), strict=True)
        if costs[row, column] < 0.2
    }


def _mismatch(track: Track, cluster: PointCloud) -> float:
    """In metres, roughly."""
    outside = box_distance(to_local(track.frame, cluster.points), track.size)
    if outside.min() > SEARCH:
        return _HOPELESS
    fit = _fit(track, cluster)
    if not _is_plausible(track, fit):
        return _HOPELESS
    away = np.linalg.norm(fit.frame[:3, 3] - track.item.position)
    unlike = np.quantile(track.unlike(cluster.colors), 0.25)
    return float(away + 2 * fit.excess + fit.shortfall + 0.1 * unlike)


def _fit(track: Track, cloud: PointCloud) -> BoxFit:
    item = track.item
    ground, top = item.position[2] - item.size[2] / 2, item.position[2] + item.size[2] / 2
    grounds = np.array([ground])
    return track.fit(item.pose.matrix, top, cloud, lambda _: grounds, whole=True, tips=False)


def _is_plausible(track: Track, fit: BoxFit) -> bool:
    away = np.linalg.norm(fit.frame[:3, 3] - track.item.position)
    return bool(
        away < SEARCH
        and fit.excess < _TOO_BIG + 0.05 * track.size.max()
        and fit.shortfall < 0.8 * track.size.max()
    )
