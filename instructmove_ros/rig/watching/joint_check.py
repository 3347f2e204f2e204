"""Checks the arms' joint angles against what the cameras see.

A joint that has been forced can slip while its feedback still equals its target. Swapped buses or
wrist cameras look much the same: the table or the arm is not where the joints put it.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from instructmove_ros.geometry import Array, to_local, to_parent
from instructmove_ros.rig.tracking.delays import CameraDelays
from instructmove_ros.rig.tracking.views import CameraView, in_area
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

_PERIOD = 0.2  # Seconds between two checks.
_CONFIRMATIONS = 3
# Radians of tilt and metres of depth that are allowed, after calibration and before.
_TOLERANCES, _ROUGH_TOLERANCES = (np.radians(6), 0.025), (np.radians(25), 0.06)
_IMAGE_DELAY = 0.12  # Seconds by which an image's delay may differ from the measured one.
_SPEED_MEMORY = 0.3  # Seconds.

_SAMPLES, _FEWEST_SAMPLES = 600, 100
_NEAREST, _FARTHEST = 0.16, 0.8  # Metres. Nearer are the fingers, and what they hold.
_TRIPLES = 40
_ON_PLANE = 0.006  # Metres.
_WIDEST_OBJECT = 0.25  # Metres. A plane that reaches further both ways is the table.
_UPRIGHT = np.radians(86)  # Within the tolerance of this, it may be a wall or the side of a box.

_HAND_REACH = 0.25  # Metres from the pads, within which the arm is looked for.
_THINNEST = 0.025  # Metres of radius. A camera may miss the fingers.
_FEWEST_SPHERES = 4


class JointCheck:
    """Finds an arm that is not where its joints say. It is silent while the cameras cannot tell."""

    def __init__(
        self, robot: Robot, delays: CameraDelays | None = None, *, calibrated: bool
    ) -> None:
        """Whoever gives `delays` updates them with each snapshot before it is checked."""
        self._robot, self._delays = robot, delays
        self._max_tilt, self._max_depth_error = _TOLERANCES if calibrated else _ROUGH_TOLERANCES
        ranging = [camera for camera in robot.cameras.values() if camera.has_depth]
        self._wrists = {camera.arm: camera for camera in reversed(ranging) if camera.arm}
        self._fixed = robot.table_camera
        self._speeds: deque[tuple[float, Array]] = deque()
        self._counts = dict.fromkeys(robot.arms, 0)
        self._due = -np.inf

    def check(self, snapshot: Snapshot) -> dict[str, str]:
        """By arm, what is wrong and its remedy. Give it every snapshot; it looks at a few."""
        time = snapshot.stamp / NANOSECONDS
        self._speeds.append((time, np.abs(snapshot.velocity)))
        while self._speeds[0][0] < time - _SPEED_MEMORY:
            self._speeds.popleft()
        if time < self._due:
            return {}
        self._due = time + _PERIOD
        return dict(self._confirmed(snapshot))

    def _confirmed(self, snapshot: Snapshot) -> Iterator[tuple[str, str]]:
        for name, arm in self._robot.arms.items():
            absent = self._is_absent(snapshot, arm)
            tilt = self._excess_tilt(snapshot, self._wrists.get(name), arm)
            self._counts[name] = self._counts[name] + 1 if absent or tilt else 0
            if self._counts[name] >= _CONFIRMATIONS:
                yield name, self._diagnosis(snapshot, arm, tilt, absent=absent)

    def _diagnosis(self, snapshot: Snapshot, arm: Arm, tilt: float | None, *, absent: bool) -> str:
        others = [each for each in self._robot.arms.values() if each is not arm]
        crossed = bool(tilt) and any(self._fit_exchanged(snapshot, arm, each) for each in others)
        if crossed or (absent and any(self._is_absent(snapshot, each) for each in others)):
            return (
                "the cameras see each arm where the other's joints say, so the buses or the wrist "
                "cameras are swapped; park, and run `instructmove commission`"
            )
        seen = (
            f"its wrist camera sees the table tilted by {np.degrees(tilt):.0f}°"
            if tilt
            else "the fixed camera does not see its hand there"
        )
        return (
            f"the arm is not where its joints say ({seen}), so a joint may have slipped; park it, "
            "hold it up, and power-cycle it. If that does not help, calibrate again"
        )

    def _fit_exchanged(self, snapshot: Snapshot, arm: Arm, other: Arm) -> bool:
        """Whether each one's wrist camera would see a level table from the other."""
        pairs = (self._wrists.get(arm.name), other), (self._wrists.get(other.name), arm)
        return all(self._excess_tilt(snapshot, *pair) == 0 for pair in pairs)

    def _excess_tilt(self, snapshot: Snapshot, camera: Camera | None, arm: Arm) -> float | None:
        """The table's tilt if the camera were on this arm: 0 if allowed, and None if unknown."""
        if camera is None or camera.name not in snapshot.images:
            return None
        frame = arm.chain.flange(self._shown(snapshot, camera)[arm.span][:-1]) @ camera.mount.matrix
        tilt = table_tilt(CameraView.of(camera, snapshot.images[camera.name], frame))
        allowed = self._max_tilt + _IMAGE_DELAY * self._recent_speeds(arm).sum()
        if tilt is None or tilt > _UPRIGHT - allowed:
            return None
        return tilt if tilt > allowed else 0

    def _is_absent(self, snapshot: Snapshot, arm: Arm) -> bool:
        """Whether the fixed camera sees through most of the hand, where that is in its view."""
        camera = self._fixed
        if camera is None or camera.name not in snapshot.images:
            return False
        view = CameraView.of(camera, snapshot.images[camera.name], camera.mount.matrix)
        configuration = self._shown(snapshot, camera)[arm.span]
        centers, pads = arm.spheres(configuration), arm.grasp_frame(configuration)[:3, 3]
        in_hand = np.linalg.norm(centers - pads, axis=1) < _HAND_REACH
        centers = centers[in_hand & (arm.collision.radii > _THINNEST)]
        travel = _IMAGE_DELAY * self._recent_speeds(arm) @ arm.levers[:-1]
        tolerance = self._max_depth_error + float(travel)
        evidence = view.check_depth(to_local(view.frame, centers), tolerance)
        in_view = np.count_nonzero(evidence.pixels)  # Holes count, since a dark arm has many.
        return bool(evidence.gone.sum() > max(in_view / 2, _FEWEST_SPHERES))

    def _shown(self, snapshot: Snapshot, camera: Camera) -> Array:
        """The joint state of the moment that a camera's image shows."""
        if self._delays is None:
            return snapshot.state
        delay = np.array([self._delays.meters[camera.name].delay])
        return np.asarray(self._delays.states(camera.name, snapshot, delay)[0])

    def _recent_speeds(self, arm: Arm) -> Array:
        return np.max([speeds[arm.span][:-1] for _, speeds in self._speeds], axis=0)


def table_tilt(view: CameraView) -> float | None:
    """Radians by which the table seems tilted in a wrist camera's view, or None if it is not seen.

    The table is the plane that holds most of the view, and is wider than any object. It is found
    afresh, since a slipped joint can put it anywhere.
    """
    depth = view.depth.ravel()
    pixels = np.flatnonzero((depth > _NEAREST) & (depth < _FARTHEST))
    if len(pixels) < max(0.25 * depth.size, _FEWEST_SAMPLES):
        return None
    points = to_parent(view.frame, view.local_points(pixels[:: len(pixels) // _SAMPLES + 1]))
    if (in_area(points) & (np.abs(points[:, 2]) < _ON_PLANE)).mean() > 0.5:
        return 0
    on = _largest_plane(points)
    if on.mean() < 0.5:
        return None
    offsets = points[on] - points[on].mean(axis=0)
    axes = np.linalg.svd(offsets, full_matrices=False)[2]
    low, high = np.percentile(offsets @ axes[:2].T, [2, 98], axis=0)
    tilt = float(np.arccos(min(abs(axes[2, 2]), 1)))
    is_wide = (high - low).max() > _WIDEST_OBJECT and (high - low).min() > _WIDEST_OBJECT / 2
    return tilt if is_wide else None


def _largest_plane(points: Array) -> Array:
    """A mask of the points on it, by RANSAC."""
    a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, _TRIPLES))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    distances = np.abs(points @ normals.T - (a * normals).sum(axis=1))
    on = distances < _ON_PLANE * lengths
    return on[:, on.sum(axis=0).argmax()]
