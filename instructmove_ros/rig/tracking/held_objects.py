"""Moves an object with the hand, once the wrist camera shows that it goes along.

That camera sees a held object stand still whatever its calibration, so the test is a fine one.
An arm that has none depends on a fixed camera's seeing the object where the hand should have it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from instructmove_ros.geometry import Array, box_distance, invert, to_local, to_parent
from instructmove_ros.rig.tracking.box_fitting import frames_differ
from instructmove_ros.rig.tracking.scene import LATENCY, SensedHand, SensedScene
from instructmove_ros.rig.tracking.track import SAME_COLOR, Grip, Track

_EMPTY = 0.002  # An opening below which the fingers hold nothing.
_NEAR = 0.015
_LOOSE = 0.008  # How much wider than the box the fingers may be, and still be closed on it.
_STEADY_OPENING = 0.002
_MIN_SHIFT = 0.006  # How far a hand must move to show whether the object comes along.
_SAME_DEPTH = 0.003
_ON_BOX, _ALOFT = 0.008, 0.03
_SEEN_THROUGH = 0.15  # The share of an object's surface that noise may put a hole in.
_MIN_POINTS, _MAX_POINTS = 6, 120
_NO_POINTS = np.zeros((0, 3))


def update_held(track: Track, scene: SensedScene) -> bool:
    """Moves a gripped object with the hand. Returns whether it is carried; if not, it stays put."""
    grip = track.grip
    if grip is None:
        return False
    hand, index = scene.hands[grip.arm], scene.wrist_view(grip.arm)
    carried_to = hand.frame @ grip.in_hand
    if abs(hand.opening - grip.opening) > _STEADY_OPENING:
        return _release(track, carried_to, scene.time)
    if track.pinched_by != grip.arm and not _is_push(track, grip, hand, carried_to):
        track.grip = None
        return False
    if index is None or not len(grip.points):
        unseen = _carry_unseen(track, grip, carried_to, scene)
        if index is not None and len(_wrist_points(track, hand, scene, index)):
            track.grip = None  # So that the grip is detected again, with these points.
        return unseen
    view = scene.views[index]
    in_place = view.check_depth(grip.points, _SAME_DEPTH).present.mean()
    if not grip.carrying:
        min_shift = _MIN_SHIFT + LATENCY * hand.speed
        left_behind = to_local(view.calibrated, to_parent(grip.camera, grip.points))
        if np.linalg.norm(left_behind - grip.points, axis=1).mean() < min_shift:
            return False
        if in_place <= view.check_depth(left_behind, _SAME_DEPTH).present.mean():
            return _release(track, carried_to, scene.time)
    if in_place < 0.6:
        return _release(track, carried_to, scene.time)
    track.place(carried_to)
    grip.carrying, track.moved_at, track.dangling_since = True, scene.time, None
    return True


def detect_pinches(tracks: Sequence[Track], hands: Mapping[str, SensedHand]) -> None:
    """Sets each object's `pinched_by`. Fingers that arrive already closed can only push."""
    for arm, hand in hands.items():
        pads = hand.frame[None, :3, 3]
        for track in tracks:
            if track.carried and track.pinched_by:
                continue
            if hand.closing and track.found and track.distance(pads)[0] < 2 * _NEAR:
                track.pinched_by = arm
            elif track.pinched_by == arm and not hand.squeezing:
                track.pinched_by = None


def detect_grips(tracks: Sequence[Track], scene: SensedScene) -> None:
    """Sets the `grip` of each object that lies between closed fingers."""
    for arm, hand in scene.hands.items():
        index = scene.wrist_view(arm)
        if any(t.grip and t.grip.arm == arm for t in tracks):
            continue
        between = [t for t in tracks if t.found and not (t.grip or t.flat) and is_between(t, hand)]
        if not between:
            continue
        track = min(between, key=lambda t: t.distance(hand.frame[None, :3, 3])[0])
        in_hand = invert(hand.frame) @ track.frame
        points = _NO_POINTS if index is None else _wrist_points(track, hand, scene, index)
        camera = np.eye(4) if index is None else scene.views[index].calibrated
        track.grip = Grip(arm, hand.opening, in_hand, points, camera, track.frame)


def is_between(track: Track, hand: SensedHand) -> bool:
    """Whether the object lies between the hand's fingers."""
    width = np.abs(hand.frame[:3, 0] @ track.frame[:3, :3]) @ track.size
    return bool(
        _EMPTY < hand.opening < width + _LOOSE
        and track.distance(hand.frame[None, :3, 3])[0] < _NEAR
    )


def _is_push(track: Track, grip: Grip, hand: SensedHand, carried_to: Array) -> bool:
    """Whether the hand moves level, and not away from the object."""
    step, ahead = (carried_to - track.frame)[:3, 3], (track.frame - hand.frame)[:2, 3]
    rise = carried_to[2, 3] - grip.resting[2, 3]
    return bool(abs(rise) < _MIN_SHIFT and step[:2] @ ahead > -0.001 * np.linalg.norm(ahead))


def _wrist_points(track: Track, hand: SensedHand, scene: SensedScene, index: int) -> Array:
    """The object's points in the wrist camera's frame, or none if too few show."""
    cloud = scene.raised[scene.raised.view == index]
    in_gap = np.abs(to_local(hand.frame, cloud.points)[:, 0]) < hand.opening / 2 - 0.004
    local = to_local(track.frame, cloud.points)
    own = (
        (box_distance(local, track.size) < 0.012)
        & (cloud.points[:, 2] > track.bottom + 0.005)
        & ((cloud.clearance > 0) | in_gap)
    )
    alike = own & (track.color_distance(cloud.colors) < 1.5 * SAME_COLOR)
    pixels = cloud.pixel[alike if alike.sum() >= 2 * _MIN_POINTS else own]
    if len(pixels) < _MIN_POINTS:
        return _NO_POINTS
    return scene.views[index].local_points(pixels[:: len(pixels) // _MAX_POINTS + 1])


def _carry_unseen(track: Track, grip: Grip, carried_to: Array, scene: SensedScene) -> bool:
    """Carries an object that the wrist camera cannot see, unless it is seen to stay behind."""
    if not grip.carrying:
        if not frames_differ(track.frame, carried_to, _MIN_SHIFT, np.pi):
            return False
        present, gone = scene.visibility(track)
        if present > 0.5 and gone < 0.15:
            return False
    track.place(carried_to)
    grip.carrying, track.moved_at = True, scene.time
    if scene.wrist_view(grip.arm) is not None:
        track.dangling_since = -np.inf
    elif _is_seen_carried(track, grip, scene):
        track.dangling_since = None
    else:
        track.dangling_since = track.dangling_since or scene.time
    return True


def _is_seen_carried(track: Track, grip: Grip, scene: SensedScene) -> bool:
    """Whether a fixed camera sees, or has seen, the object in the hand, and no part missing."""
    if scene.visibility(track)[1] > _SEEN_THROUGH:
        return False
    if grip.seen_aloft:  # The hand may hide it now, but the fingers would close if it fell.
        return True
    cloud = scene.raised[scene.raised.fixed & (track.distance(scene.raised.points) < _ON_BOX)]
    # What lies within its first box may be the object left behind.
    moved = box_distance(to_local(grip.resting, cloud.points), track.size) > _ON_BOX
    own = moved & (cloud.clearance > 0) & (track.color_distance(cloud.colors) < 1.5 * SAME_COLOR)
    is_seen = bool(own.sum() >= _MIN_POINTS)
    grip.seen_aloft = is_seen and track.frame[2, 3] > grip.resting[2, 3] + _ALOFT
    return is_seen


def _release(track: Track, carried_to: Array, time: float) -> bool:
    if track.carried:
        track.place(carried_to)
        track.moved_at = time
    track.grip = None
    return False
