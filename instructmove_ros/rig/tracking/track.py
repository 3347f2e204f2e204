"""The tracker's state for one object, and the assignment of points to objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array, box_distance, to_local, to_parent, transform
from instructmove_ros.objects.paint import COLORS
from instructmove_ros.rig.tracking.box_fitting import BoxFit, SupportHeights, fit_standing
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.views import color_features
from instructmove_ros.tasks.spec import SceneObject

SAME_COLOR = 0.08  # A `color_distance` within which two colours match.
FLAT_HEIGHT = 0.012  # Depth alone cannot tell anything thinner from the table.
REST_TIME = 0.3  # Seconds without motion, after which an object has come to rest.

_CAMERAS_DISAGREE, _PLAINLY_WRONG = 0.015, 0.025
_TINTS = np.array([[0], [0.15], [0.3]])  # A colour's name also covers its tints.
_ROUND = ("sphere", "hemisphere", "cylinder", "cone", "disk", "ring")
_MAX_POINTS = 64
_COLOR_WEIGHT = 0.06  # Metres of distance that count as much as one unit of colour.


@dataclass(eq=False)
class Grip:
    """Fingers that have closed around an object, and may or may not be holding it."""

    arm: str
    opening: float
    in_hand: Array
    """The object's frame in the grasp frame."""
    points: Array
    """Points of the object, in the wrist camera's frame."""
    camera: Array
    """Where that camera was then."""
    resting: Array
    """Where the object was then."""
    carrying: bool = False
    seen_aloft: bool = False
    """Whether a fixed camera has seen the object in this grip, well above where it was."""


class Track:
    """One object's estimated box, its appearance, and when it was last seen and moved."""

    def __init__(self, item: SceneObject) -> None:
        self.item, self.size = item, np.array(item.size)
        self.frame = item.pose.matrix
        self.published = self.frame
        """What is published, which does not jump just because it is measured another way."""
        self._source: str | None = None
        self.flat = item.size[2] < FLAT_HEIGHT
        self.is_support = bool(item.cavity) or self.flat
        """Whether other objects may stand in or on it."""
        self.round = item.shape in _ROUND and max(item.size[:2]) < 1.1 * min(item.size[:2])
        self.found = False
        """Whether it has ever been seen."""
        self.gone = False
        """Whether the cameras see that it is not at `frame`."""
        self.seen_at = -np.inf
        self.touched = False
        """Whether an arm has been near, or it was still moving, since it was last seen."""
        self.approached_at = -np.inf
        """When an arm, or an object that moves, was last near enough to move it."""
        self.disturbed = False
        """Whether it is moving, or something may just have moved it."""
        self.gone_share = 0.0
        """How much of its surface the cameras last saw past."""
        self.vanished_at: float | None = None
        """Since when the cameras have seen past it."""
        self.distinct = False
        """Whether it is mostly of colours that the table has not."""
        self.moved_at: float | None = None
        """When it last moved, until it has been measured again in full view."""
        self.dangling_since: float | None = None
        """Since when it has hung in a hand, while no wrist camera shows how firmly."""
        self.pinched_by: str | None = None
        """The arm whose fingers last closed at it, until they open."""
        self.grip: Grip | None = None
        self.surface = np.zeros((0, 3))
        """Points seen of it, in its own frame."""
        self.palette: Array | None = None
        if named := COLORS.get(item.color):
            self.palette = color_features(200 * (named + _TINTS * np.subtract(1, named)))

    @property
    def name(self) -> str:
        """The name by which an operator knows it."""
        return f"{self.item.color} {self.item.category}"

    @property
    def surface_in_world(self) -> Array:
        return to_parent(self.frame, self.surface)

    @property
    def bottom(self) -> float:
        return self.frame[2, 3] - self._half_height

    @property
    def top(self) -> float:
        return self.frame[2, 3] + self._half_height

    @property
    def _half_height(self) -> float:
        return float(np.abs(self.frame[2, :3]) @ self.size / 2)

    @property
    def carried(self) -> bool:
        return self.grip is not None and self.grip.carrying

    def place(self, frame: Array, source: str | None = None) -> None:
        """Moves the estimate. `source` names the camera or method; None is always published."""
        shift = frame[:3, 3] - self.published[:3, 3]
        slight = np.linalg.norm(shift) < _CAMERAS_DISAGREE and abs(shift[2]) < 0.003
        stays = slight and source not in (None, self._source)
        self.published = transform(self.published[:3, 3], frame[:3, :3]) if stays else frame
        self.frame, self._source = frame, source

    def correct(self, frame: Array, time: float) -> None:
        """Mends the estimate after a move. Once it has rested, a jump would pass for another."""
        is_prompt = self.moved_at is not None and time - self.moved_at < 1.5 * REST_TIME
        if is_prompt or np.linalg.norm(frame[:3, 3] - self.published[:3, 3]) > _PLAINLY_WRONG:
            self.place(frame)
        else:
            self.frame, self.published = frame, transform(self.published[:3, 3], frame[:3, :3])

    def mark_seen(self, time: float) -> None:
        self.seen_at, self.gone, self.touched = time, False, False

    def learn(self, cloud: PointCloud) -> None:
        """Stores its surface points. Its colours are stored only when it is first found."""
        if not self.found:
            self.distinct = bool(cloud.distinct.mean() > 0.6)
        if self.distinct and cloud.distinct.any():
            cloud = cloud[cloud.distinct]
        some = np.linspace(0, len(cloud) - 1, min(len(cloud), _MAX_POINTS)).astype(int)
        self.surface = to_local(self.frame, cloud.points[some])
        if not self.found:
            self.place(self.frame)
            self.palette, self.found = cloud.colors[some], True

    def fit(
        self,
        frame: Array,
        top: float,
        cloud: PointCloud,
        supports: SupportHeights,
        *,
        whole: bool,
        tips: bool,
    ) -> BoxFit:
        """Fits its box, starting at `frame`. Points of what is in or on it are capped at `top`."""
        points = cloud.points[cloud.distinct] if cloud.distinct.mean() > 0.85 else cloud.points
        if self.is_support:
            points = np.minimum(points, (np.inf, np.inf, top), dtype=points.dtype)
        yaws = not self.round
        return fit_standing(frame, self.size, points, supports, whole=whole, tips=tips, yaws=yaws)

    def color_distance(self, colors: Array) -> Array:
        """The distance from each row of `color_features` to the nearest colour in its palette."""
        if self.palette is None:
            return np.full(len(colors), SAME_COLOR, float)
        squares = (self.palette * self.palette).sum(axis=1) - 2 * colors @ self.palette.T
        return np.sqrt(np.maximum(squares.min(axis=1) + (colors * colors).sum(axis=1), 0))

    def distance(self, points: Array) -> Array:
        """From each point to its box, or from inside a container to its floor or wall."""
        local = to_local(self.frame, points)
        distance = np.maximum(box_distance(local, self.size), 0)
        if cavity := self.item.cavity:
            inwards = 1 - cavity.relative_radius(local, cavity.rim_size)
            from_wall = inwards * min(cavity.rim_size) / 2
            depth = np.minimum(local[:, 2] - cavity.ground_z(local), from_wall)
            distance = np.maximum(distance, depth)
        return distance

    def height_at(self, place: Array) -> float | None:
        """The height of its top, or of a container's floor, if that place is over it."""
        local = to_local(self.frame, np.array([[*place[:2], self.frame[2, 3]]]))
        cavity = self.item.cavity
        if cavity and self.frame[2, 2] > 0.9:
            over = cavity.relative_radius(local, cavity.rim_size)[0] <= 1.05
            return self.frame[2, 3] + cavity.floor_z if over else None
        over = box_distance(local, self.size)[0] < 0.003
        return self.frame[2, 3] + self._half_height if over else None


def support_heights(track: Track, tracks: Iterable[Track], place: Array) -> Array:
    """The heights at which an object may stand: on the table, or on what is lower than `place`."""
    others = [t for t in tracks if t is not track and t.found and not (t.gone or t.carried)]
    heights = [(other.height_at(place), other) for other in others]
    below = [(z, other) for z, other in heights if z is not None and z < place[2]]
    # Over a container's floor, the table is out of reach.
    lowest = max((z for z, other in below if other.is_support), default=0.0)
    return np.array([lowest, *(z for z, _ in below if z > lowest)])


def assign_points(tracks: Sequence[Track], cloud: PointCloud, gates: Sequence[float]) -> Array:
    """For each point, the index of the track that explains it best within its gate, or -1."""
    best, costs = np.full(len(cloud), -1), np.full(len(cloud), np.inf)
    for index, (track, gate) in enumerate(zip(tracks, gates, strict=True)):
        offsets = cloud.points - track.frame[:3, 3]
        radius = np.linalg.norm(track.size) / 2 + gate
        near = np.flatnonzero((offsets * offsets).sum(axis=1) < radius * radius)
        if len(near) and gate > 0:
            distance = track.distance(cloud.points[near])
            color_cost = np.minimum(track.color_distance(cloud.colors[near]), 0.3)
            cost = distance + _COLOR_WEIGHT * color_cost
            better = (distance < gate) & (cost < costs[near])
            best[near[better]], costs[near[better]] = index, cost[better]
    return best
