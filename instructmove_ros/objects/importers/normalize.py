"""Turns a source's meshes into a shape at rest, in an asset's frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import QUARTER_TURN
from instructmove_ros.objects.importers import collision, decimation, rest_pose
from instructmove_ros.objects.importers.convex_decomposition import decompose
from instructmove_ros.objects.importers.meshes import TexturedMesh
from instructmove_ros.objects.mass_properties import mass_properties

_TIPPED = np.cos(np.radians(15))
_OPEN = 0.1  # A cube without one face has 0.2.
_MISMATCH = 0.15  # Of the longest side.


@dataclass(frozen=True, eq=False)
class NormalizedShape:
    """An imported object's geometry: its visual mesh in millimetres, and the rest in metres."""

    mesh: TexturedMesh
    hulls: tuple[Array, ...]
    size: Array
    volume: float
    notes: tuple[str, ...]
    """What a user should know of how it was made."""


def normalize_shape(
    mesh: TexturedMesh, collisions: Sequence[Any], scale: float, up: str, cache: Path | None
) -> NormalizedShape:
    """Scale to metres, decimate, decompose and stand upright. Without `cache`, it is one hull."""
    middle = mesh.corners.mean(axis=(0, 1)) * scale * 1000
    mesh = decimation.decimate(replace(mesh, corners=mesh.corners * scale * 1000 - middle))
    points = mesh.corners.reshape(-1, 3)
    if np.ptp(points @ np.linalg.eigh(np.cov(points.T))[1][:, 0]) < 0.1:
        raise InstructMoveError("the mesh is broken (it is flat); export the whole object")
    supplied = [part - middle for part in collision.supplied_parts(collisions, scale * 1000)]
    notes = []
    if supplied and not _same_box(np.vstack(supplied), points):
        notes.append("its collision parts do not match its look, and were not used")
        supplied = []
    areas = decimation.area_vectors(mesh.corners)
    if np.linalg.norm(areas.sum(axis=0)) > _OPEN * np.linalg.norm(areas, axis=1).sum():
        notes.append("its mesh has large holes")
    parts = collision.merge_parts(_convex_parts(mesh, supplied, cache))
    center = mass_properties(parts, [1] * len(parts), 1)[0]
    turn = rest_pose.rest_rotation(np.vstack(parts), center, up)
    if turn[2, "xyz".index(up[-1])] * (-1 if up[0] == "-" else 1) < _TIPPED:
        notes.append(f"it does not stand with {up} up, and was tipped over")
    mesh = replace(mesh, corners=mesh.corners @ turn.T)
    return _to_asset_frame(mesh, [part @ turn.T for part in parts], notes)


def _convex_parts(mesh: TexturedMesh, supplied: list[Array], cache: Path | None) -> list[Array]:
    points = mesh.corners.reshape(-1, 3)
    if cache is None or (not supplied and collision.nearly_convex(mesh.corners)):
        return [points]
    parts = supplied or decompose(*decimation.weld(mesh.corners), cache)
    # Decomposition swells a shape, which would then hover over the table.
    return [part.clip(points.min(axis=0), points.max(axis=0)) for part in parts]


def _same_box(points: Array, others: Array) -> bool:
    gaps = [points.min(axis=0) - others.min(axis=0), points.max(axis=0) - others.max(axis=0)]
    return bool(np.abs(gaps).max() < _MISMATCH * np.ptp(others, axis=0).max())


def _to_asset_frame(mesh: TexturedMesh, parts: list[Array], notes: list[str]) -> NormalizedShape:
    ground = np.vstack(parts)[:, 2].min()
    hulls = [collision.simplify_part(part, ground) for part in parts]
    points = np.vstack([mesh.corners.reshape(-1, 3), *hulls])
    low, high = points.min(axis=0), points.max(axis=0)
    low[2] = ground
    middle, size = (low + high) / 2, high - low
    turn = QUARTER_TURN if size[1] > size[0] else np.eye(3)
    placed = tuple((hull - middle) @ turn / 1000 for hull in hulls)
    return NormalizedShape(
        mesh=replace(mesh, corners=(mesh.corners - middle) @ turn),
        hulls=placed,
        size=size @ np.abs(turn) / 1000,
        volume=sum(ConvexHull(hull).volume for hull in placed),
        notes=tuple(notes),
    )
