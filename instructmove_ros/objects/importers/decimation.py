"""Decimates a textured mesh, keeping its appearance. Lengths are in millimetres."""

from dataclasses import replace

import fast_simplification
import numpy as np
import trimesh
from scipy.spatial import KDTree

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.objects.importers.meshes import TexturedMesh
from instructmove_ros.objects.paint import Rgb

TRIANGLES = 3000

_SAMPLES = 60_000
_STEPS = 6
_CREASE = np.cos(np.radians(35))
_NORMAL_WEIGHT = 1.5  # Millimetres. Tells the two sides of a thin wall apart.


def weld(corners: Array) -> tuple[Array, Array]:
    """Merge the corners (triangles, 3, 3) that coincide, and return vertices and faces."""
    points = corners.reshape(-1, 3)
    first, faces = trimesh.grouping.unique_rows(points, digits=3)
    return points[first], faces.reshape(-1, 3)


def area_vectors(corners: Array) -> Array:
    """Each triangle's normal, scaled by its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def sample_surface(corners: Array, count: int) -> tuple[Array, Array]:
    """Points spread evenly over triangles, and the triangle that each is on."""
    rng, total = np.random.default_rng(0), np.linalg.norm(area_vectors(corners), axis=1).cumsum()
    chosen = np.searchsorted(total, rng.uniform(0, total[-1], count))
    return (rng.dirichlet((1, 1, 1), count)[:, None] @ corners[chosen])[:, 0], chosen


def decimate(mesh: TexturedMesh) -> TexturedMesh:
    """The mesh without slivers, wound outwards, and with about `TRIANGLES` triangles at most."""
    real = np.linalg.norm(area_vectors(mesh.corners), axis=1) > 1e-8
    corners, uv = mesh.corners[real], mesh.uv[real]
    if len(corners) < 4:
        raise InstructMoveError("the mesh is broken (its triangles have no area); export it again")
    if np.linalg.det(corners - corners.mean(axis=(0, 1))).sum() < 0:
        corners, uv = corners[:, ::-1], uv[:, ::-1]
    mesh = TexturedMesh(corners, uv, mesh.texture_ids[real], mesh.textures)
    if len(corners) <= TRIANGLES:
        return mesh
    vertices, faces = weld(corners)
    # The library's error thresholds are absolute, and suit a shape of about this size.
    unit = np.ptp(vertices, axis=0).max() / 10
    vertices, faces = fast_simplification.simplify(vertices / unit, faces, target_count=TRIANGLES)
    coarse = (vertices * unit)[faces]
    coarse = coarse[np.linalg.norm(area_vectors(coarse), axis=1) > 1e-8]
    if not 4 <= len(coarse) <= 2 * TRIANGLES:
        raise InstructMoveError(
            f"the mesh is broken (too many loose pieces to decimate to {TRIANGLES:,} triangles); "
            "merge its vertices, or remesh it"
        )
    return _transfer_uv(coarse, mesh)


def _transfer_uv(coarse: Array, fine: TexturedMesh) -> TexturedMesh:
    """Texture `coarse` like `fine`, walking from each triangle's middle and stopping at a seam.

    A triangle whose corners lay on both sides of a seam would show all the texture between.
    """
    normals = _unit(area_vectors(fine.corners)) * _NORMAL_WEIGHT
    points, owners = sample_surface(fine.corners, _SAMPLES)
    tree = KDTree(np.hstack([points, normals[owners]]))
    facing = np.repeat(_unit(area_vectors(coarse)) * _NORMAL_WEIGHT, 3, axis=0)

    def look_up(places: Array) -> tuple[Array, Array, Array]:
        faces = owners[tree.query(np.hstack([places, facing]))[1]]
        corners, uv = fine.corners[faces], fine.uv[faces]
        slopes = np.linalg.pinv(corners[:, 1:] - corners[:, :1]) @ (uv[:, 1:] - uv[:, :1])
        return faces, uv[:, 0] + ((places - corners[:, 0])[:, None] @ slopes)[:, 0], slopes

    middles = np.repeat(coarse.mean(axis=1), 3, axis=0)
    step = (coarse.reshape(-1, 3) - middles) / _STEPS
    start, uv, slopes = look_up(middles)
    reach = np.linalg.norm(slopes, axis=(1, 2)) * (2 * np.linalg.norm(step, axis=1) + 0.5)
    walking = np.ones(len(uv), bool)
    for count in range(1, _STEPS + 1):
        faces, ahead, _ = look_up(middles + count * step)
        walking &= fine.texture_ids[faces] == fine.texture_ids[start]
        walking &= np.linalg.norm(ahead - uv, axis=1) <= reach
        uv = np.where(walking[:, None], ahead, uv)
    return TexturedMesh(coarse, uv.reshape(-1, 3, 2), fine.texture_ids[start[::3]], fine.textures)


def visual_meshes(mesh: TexturedMesh, plain: Rgb) -> tuple[VisualMesh, ...]:
    """One mesh for each texture, in metres. `plain` is the colour of a mesh that has none."""
    vertices, faces = weld(mesh.corners)
    area, summed = area_vectors(mesh.corners)[:, None], np.zeros_like(vertices)
    np.add.at(summed, faces, area)
    smooth, flat = _unit(summed)[faces], _unit(area)
    normals = np.where((smooth * flat).sum(axis=2, keepdims=True) > _CREASE, smooth, flat)
    rows = np.concatenate([mesh.corners / 1000, normals, mesh.uv], axis=2).round(6)
    made = []
    for texture_id in np.unique(mesh.texture_ids):
        own = rows[mesh.texture_ids == texture_id].reshape(-1, 8)
        table, index = np.unique(own, return_inverse=True, axis=0)
        surface = VisualMesh(table[:, :3], index.reshape(-1, 3), plain, normals=table[:, 3:6])
        if mesh.textures:
            texture = mesh.textures[texture_id]
            surface = replace(surface, rgb=(1, 1, 1), uv=table[:, 6:], texture=texture)
        made.append(surface)
    return tuple(made)


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
