"""Moves an object with the hand, once the wrist camera shows that it goes along.

That camera sees a held object stand still whatever its calibration, so the test is a fine one.
"""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.geometry import Array, box_distance, invert, to_local, to_parent
from instructmove_ros.rig.tracking.box_fitting import differ, half_height
from instructmove_ros.rig.tracking.scene import LATENCY, SensedHand, SensedScene
from instructmove_ros.rig.tracking.track import SAME_COLOR, Grip, Track

_EMPTY = 0.002
_NEAR = 0.015
_LOOSE = 0.008  # How much wider than the box the fingers may be, and still be closed on it.
_STEADY_OPENING = 0.002
_TELLING_SHIFT = 0.006
_SAME_DEPTH = 0.003
_LEAST, _MOST = 6, 120
_NO_SIGHT = np.zeros((0, 3))


def carry(track: Track, scene: SensedScene) -> bool:
    """Whether the object rides in a hand. If not, it is left where it last was."""
    grip = track.grip
    if grip is None:
        return False
    hand, index = scene.hands[grip.arm], scene.wrist_view(grip.arm)
    riding = hand.frame @ grip.in_hand
    if abs(hand.opening - grip.opening) > _STEADY_OPENING:
        return _let_go(track, riding, scene.time)
    if index is None or not len(grip.sight):
        unseen = _carry_unseen(track, grip, riding, scene)
        if index is not None and len(_sight(track, hand, scene, index)):
            track.grip = None  # So that it is taken hold of anew, with that sight.
        return unseen
    view = scene.views[index]
    rides = view.testify(grip.sight, _SAME_DEPTH).there.mean()
    if not grip.carrying:
        telling = _TELLING_SHIFT + LATENCY * hand.speed
        left_behind = to_local(view.calibrated, to_parent(grip.camera, grip.sight))
        if np.linalg.norm(left_behind - grip.sight, axis=1).mean() < telling:
            return False
        if rides <= view.testify(left_behind, _SAME_DEPTH).there.mean():
            return _let_go(track, riding, scene.time)
    if rides < 0.6:
        return _let_go(track, riding, scene.time)
    track.place(riding)
    grip.carrying, track.moved_at, track.dangling_since = True, scene.time, None
    return True


def take_hold(tracks: Sequence[Track], scene: SensedScene) -> None:
    """Note each object that lies between closed fingers."""
    for arm, hand in scene.hands.items():
        index = scene.wrist_view(arm)
        if any(t.grip and t.grip.arm == arm for t in tracks):
            continue
        between = [t for t in tracks if t.found and not (t.grip or t.flat) and is_between(t, hand)]
        if not between:
            continue
        track = min(between, key=lambda t: t.distance(hand.frame[None, :3, 3])[0])
        in_hand = invert(hand.frame) @ track.frame
        sight = _NO_SIGHT if index is None else _sight(track, hand, scene, index)
        camera = np.eye(4) if index is None else scene.views[index].calibrated
        track.grip = Grip(arm, hand.opening, in_hand, sight, camera)


def is_between(track: Track, hand: SensedHand) -> bool:
    width = np.abs(hand.frame[:3, 0] @ track.frame[:3, :3]) @ track.size
    return bool(
        _EMPTY < hand.opening < width + _LOOSE
        and track.distance(hand.frame[None, :3, 3])[0] < _NEAR
    )


def _sight(track: Track, hand: SensedHand, scene: SensedScene, index: int) -> Array:
    cloud = scene.raised[scene.raised.view == index]
    in_gap = np.abs(to_local(hand.frame, cloud.points)[:, 0]) < hand.opening / 2 - 0.004
    local = to_local(track.frame, cloud.points)
    underside = track.frame[2, 3] - half_height(track.frame, track.size)
    own = (
        (box_distance(local, track.size) < 0.012)
        & (cloud.points[:, 2] > underside + 0.005)
        & ((cloud.clearance > 0) | in_gap)
    )
    alike = own & (track.unlike(cloud.colors) < 1.5 * SAME_COLOR)
    pixels = cloud.pixel[alike if alike.sum() >= 2 * _LEAST else own]
    if len(pixels) < _LEAST:
        return _NO_SIGHT
    return scene.views[index].local_points(pixels[:: len(pixels) // _MOST + 1])


def _carry_unseen(track: Track, grip: Grip, riding: Array, scene: SensedScene) -> bool:
    """Out of the wrist camera's sight it is lost, unless seen to stay behind."""
    if not grip.carrying:
        if not differ(track.frame, riding, _TELLING_SHIFT, np.pi):
            return False
        there, gone = scene.shares(track.surface_in_world)
        if there > 0.5 and gone < 0.15:
            return False
    track.place(riding)
    grip.carrying, track.moved_at, track.dangling_since = True, scene.time, -np.inf
    return True


def _let_go(track: Track, riding: Array, time: float) -> bool:
    if track.carried:
        track.place(riding)
        track.moved_at = time
    track.grip = None
    return False
