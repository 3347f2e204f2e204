"""Checks a shape's scale, and finds how it rests."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, QhullError

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.mass_properties import FOOT

_LONGEST = (0.01, 0.6)
"""Metres: the range of an object's longest side."""

_USUAL = (0.02, 0.45)
_UNITS = {
    0.001: "in millimetres",
    0.01: "in centimetres",
    0.0254: "in inches",
    1: "in metres",
    100: "scaled from centimetres twice",
    1000: "scaled from millimetres twice",
}
_HEIGHT_SLACK = 1.5  # A source's heights are a language model's estimates.
_LEAN = np.tan(np.radians(5))


def check_scale(size: Array, scale: float, heights: tuple[float, float] | None) -> None:
    """Refuse an unlikely scale. `size` is in the file's units, and any side may be the height."""

    def fits(factor: float, longest: tuple[float, float]) -> bool:
        low, high = heights or (0, np.inf)
        tall = (size * factor >= low / _HEIGHT_SLACK) & (size * factor <= high * _HEIGHT_SLACK)
        return bool(longest[0] <= size.max() * factor <= longest[1] and tall.any())

    if fits(scale, _LONGEST):
        return
    if _LONGEST[0] <= size.max() * scale <= _LONGEST[1] and heights:
        expected = f"its URDF gives a height of {heights[0]:g} to {heights[1]:g} m"
    else:
        expected = f"an object is {_LONGEST[0]:g} to {_LONGEST[1]:g} m long"
    remedies = [
        f"if it is {unit}, pass --scale {factor:g} ({size.max() * factor * 1000:.0f} mm long)"
        for factor, unit in _UNITS.items()
        if fits(factor, _USUAL)
    ]
    measured = " x ".join(f"{side:.4g}" for side in size * scale)
    remedy = "; ".join(remedies) or "pass the --scale that brings it to metres"
    raise InstructMoveError(f"wrong scale: it measures {measured} m, and {expected}; {remedy}")


def rest_rotation(points: Array, center_of_mass: Array, up: str) -> Array:
    """The rotation to the stable pose nearest to `up`, with x along the longer side.

    Points are in millimetres, and are turned by `points @ rotation.T`.
    """
    hull = ConvexHull(points - center_of_mass)
    outline = hull.points[hull.vertices]
    down = np.eye(3)["xyz".index(up[-1])] * (1 if up[0] == "-" else -1)
    normals = hull.equations[:, :3]
    best, steadiest = np.eye(3), -np.inf
    for normal in (down, *normals[np.argsort(-normals @ down)]):
        tilt = trimesh.geometry.align_vectors(normal, (0, 0, -1))[:3, :3]
        if (lean := _lean(outline @ tilt.T)) > steadiest:
            best, steadiest = tilt, lean
        if lean >= _LEAN:
            break
    return _align_yaw((outline @ best.T)[:, :2]) @ best


def _lean(points: Array) -> float:
    """The tangent of the tilt that topples points whose centre of mass is the origin."""
    ground = points[:, 2].min()
    try:
        foot = ConvexHull(points[points[:, 2] < ground + FOOT, :2])
    except QhullError:
        return -1e9
    return foot.equations[:, 2].max() / ground


def _align_yaw(plan: Array) -> Array:
    """The rotation about z that lays the longer side along x. Round things keep their heading."""
    turn = np.eye(3)
    flat, sides = trimesh.bounds.oriented_bounds_2D(plan)
    if np.prod(sides) < 0.97 * np.prod(np.ptp(plan, axis=0)):
        turn[:2, :2] = flat[:2, :2]
    return turn
