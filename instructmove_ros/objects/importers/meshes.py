"""Reads mesh files and their textures."""

import io
import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.importers.files import SourceTree, resolve_path
from instructmove_ros.objects.importers.limits import check_declared_size, check_triangles
from instructmove_ros.objects.importers.sources import MESHES, PlacedMesh
from instructmove_ros.objects.store import MAX_SURFACES

MAX_TEXTURE_PIXELS = 8192 * 8192
_TEXTURE_SIDE = 512
"""The longest side of a stored texture. An object spans about 100 pixels of the overhead camera."""

_FORMATS = ("PNG", "JPEG", "BMP", "TGA", "WEBP", "TIFF")
_LEVELS = 32
_UNPAINTED = (170, 170, 170)
# Every colour, so that a triangle of one colour is a textured triangle like any other.
_ALL_COLORS = np.indices((_LEVELS,) * 3).reshape(3, -1).T * 255 // (_LEVELS - 1)
_PALETTE = _ALL_COLORS.astype(np.uint8).reshape(128, 256, 3)


@dataclass(frozen=True, eq=False)
class TexturedMesh:
    """A source's visual meshes as loose triangles, wound outwards, with their textures."""

    corners: Array
    """Triangles x 3 x 3."""
    uv: Array
    """Triangles x 3 x 2, as `VisualMesh` has them."""
    texture_ids: Array
    """Each triangle's index into `textures`."""
    textures: tuple[Array, ...]
    """Empty if the files give no colour at all."""


def read_visuals(visuals: Sequence[PlacedMesh], tree: SourceTree) -> TexturedMesh:
    textures: dict[bytes, Array] = {}
    corners, uvs, texture_ids = [], [], []
    painted = False
    for placed in visuals:
        file = placed.texture
        override = file and _open_image(tree.read(file, "texture"), file)
        shrunk = {id(None): _PALETTE}  # Many meshes may share one large image.
        for mesh in _read_meshes(placed, tree, materials=override is None):
            image = override or _image_of(mesh)
            if image is None:
                colors = _face_colors(mesh)
                painted |= colors is not None
                uvs.append(_palette_uv(_UNPAINTED if colors is None else colors, len(mesh.faces)))
            else:
                uvs.append(_texture_uv(mesh, placed.path))
            if id(image) not in shrunk:
                shrunk[id(image)] = _downsample(image, placed)
            pixels = shrunk[id(image)]
            textures.setdefault(key := pixels.tobytes(), pixels)
            corners.append(mesh.triangles)
            texture_ids.append(np.full(len(mesh.faces), list(textures).index(key)))
            painted |= image is not None
            if len(textures) > MAX_SURFACES:
                raise InstructMoveError(
                    f"{placed.path} has over {MAX_SURFACES} textures; bake them into one"
                )
        check_triangles(sum(map(len, corners)), placed.path)
    kept = tuple(textures.values()) if painted else ()
    return TexturedMesh(np.vstack(corners), np.vstack(uvs), np.concatenate(texture_ids), kept)


def read_collisions(collisions: Sequence[PlacedMesh], tree: SourceTree) -> list[Any]:
    meshes = []
    for placed in collisions:
        meshes += _read_meshes(placed, tree)
        check_triangles(sum(len(mesh.faces) for mesh in meshes), placed.path)
    return meshes


def _read_meshes(placed: PlacedMesh, tree: SourceTree, *, materials: bool = False) -> list[Any]:
    """A file's `Trimesh` objects, in the source's frame."""
    path, suffix = placed.path, placed.path.suffix.lower()
    if suffix not in MESHES:
        raise InstructMoveError(f"{path} is not a mesh; convert it to one of {', '.join(MESHES)}")
    data, resolver = tree.read(path, "mesh"), _Resolver(path, tree)
    try:
        check_declared_size(data, path)
        with warnings.catch_warnings(action="ignore"):
            scene = trimesh.load_scene(
                io.BytesIO(data), suffix[1:], resolver, process=False, skip_materials=not materials
            )
            meshes = _scene_meshes(scene, placed)
    except InstructMoveError:
        raise
    except Exception as error:  # Each of trimesh's parsers fails in its own ways.
        cause = " ".join(str(error).split())[:100] or type(error).__name__
        raise InstructMoveError(f"{path} is a broken mesh ({cause}); export it again") from None
    if resolver.errors and any(getattr(m.visual, "uv", None) is not None for m in meshes):
        raise resolver.errors[0]
    if materials and b'"baseColorTexture"' in data and not any(map(_image_of, meshes)):
        raise InstructMoveError(f"the texture in {path} cannot be read; export it as PNG or JPEG")
    return meshes


def _scene_meshes(scene: Any, placed: PlacedMesh) -> list[Any]:
    nodes = [scene.graph[node] for node in scene.graph.nodes_geometry]
    parts = [(matrix, scene.geometry[name]) for matrix, name in nodes]
    solid = [(matrix, part) for matrix, part in parts if len(getattr(part, "faces", ()))]
    if not solid:
        raise ValueError("it has no triangles")
    check_triangles(sum(len(mesh.faces) for _, mesh in solid), placed.path)
    meshes = []
    for matrix, mesh in solid:
        if not np.isfinite(mesh.vertices[mesh.faces]).all() or mesh.vertices.shape[1] != 3:
            raise ValueError("a vertex is not three finite numbers")
        moved = trimesh.Trimesh(mesh.vertices, mesh.faces, visual=mesh.visual, process=False)
        meshes.append(moved.apply_transform(placed.matrix @ matrix))
    return meshes


class _Resolver(dict[str, bytes]):
    """Gives trimesh the files that a mesh refers to, and keeps the errors that it would ignore."""

    def __init__(self, mesh: Path, tree: SourceTree) -> None:
        self._referrer, self._tree = mesh, tree
        self.errors: list[InstructMoveError | OSError] = []

    def __missing__(self, reference: str) -> bytes:
        path = resolve_path(self._referrer, reference)
        # Exporters write options before the name, and paths from the machine that they ran on.
        name = path.name.split()[-1] if reference[0] == "-" else path.name
        nearby = resolve_path(self._referrer, name)
        kind = {".mtl": "material file", ".bin": "buffer"}.get(path.suffix.lower(), "texture")
        try:
            path = nearby if nearby.is_file() and not path.is_file() else path
            data = self._tree.read(path, kind)
            if kind == "texture":
                _open_image(data, path)
            elif kind == "material file":
                self._referrer = path
        except (InstructMoveError, OSError) as error:
            self.errors.append(error)
            raise
        return data

    def get(self, reference: str, _: Any = None) -> bytes:
        return self[reference]

    def __bool__(self) -> bool:
        return True


def _open_image(data: bytes, path: Path) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except (OSError, ValueError):
        raise InstructMoveError(f"the texture {path} is not an image; save it as PNG") from None


def _too_large(path: Path) -> InstructMoveError:
    return InstructMoveError(f"{path}: a texture may have {MAX_TEXTURE_PIXELS:,} pixels; shrink it")


def _downsample(image: Any, placed: PlacedMesh) -> Array:
    path = placed.texture or placed.path
    if image.width * image.height > MAX_TEXTURE_PIXELS:
        raise _too_large(path)
    try:
        if image.format not in _FORMATS:
            raise ValueError(f"it is {image.format}")
        size = [min(side, _TEXTURE_SIDE) for side in image.size]
        with closing(image):  # Its mesh would keep it at full size.
            return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX))
    except (OSError, ValueError, SyntaxError) as error:
        raise InstructMoveError(f"{path}: the texture is broken ({error}); save it again") from None


def _image_of(mesh: Any) -> Any:
    material = getattr(mesh.visual, "material", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    # Where a file has none, trimesh makes up a grey one, which has no format.
    return image if image is not None and image.format else None


def _face_colors(mesh: Any) -> Array | None:
    if mesh.visual.kind in ("vertex", "face"):
        return np.asarray(mesh.visual.face_colors)[:, :3]
    if (colors := getattr(mesh.visual, "vertex_attributes", {}).get("color")) is not None:
        return trimesh.visual.to_rgba(colors)[mesh.faces, :3].mean(axis=1)
    color = getattr(getattr(mesh.visual, "material", None), "main_color", None)
    made_up = color is None or tuple(color) == tuple(trimesh.visual.DEFAULT_COLOR)
    return None if made_up else np.asarray(color)[:3]


def _palette_uv(colors: Any, count: int) -> Array:
    levels = np.rint(np.broadcast_to(colors, (count, 3)) / 255 * (_LEVELS - 1)).astype(int)
    row, column = np.divmod(levels @ (_LEVELS**2, _LEVELS, 1), _PALETTE.shape[1])
    uv = (np.column_stack([column, row]) + 0.5) / _PALETTE.shape[1::-1]
    return np.repeat(uv[:, None], 3, axis=1)


def _texture_uv(mesh: Any, path: Path) -> Array:
    uv: Any = getattr(mesh.visual, "uv", None)
    if np.shape(uv) != (len(mesh.vertices), 2) or not np.isfinite(np.asarray(uv)).all():
        raise InstructMoveError(f"{path} has a texture and no valid UVs; export it with them")
    return np.asarray(uv)[mesh.faces] * (1, -1) + (0, 1)
