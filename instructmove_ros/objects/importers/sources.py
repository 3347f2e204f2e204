"""Finds the assets under a path, and reads what each layout says of them."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, transform
from instructmove_ros.objects.importers.files import SourceTree, resolve_path
from instructmove_ros.objects.importers.metadata import LABELS, AssetMetadata
from instructmove_ros.objects.labels import asset_name
from instructmove_ros.objects.spreadsheets import MAX_TEXT_BYTES

MESHES = (".obj", ".stl", ".ply", ".glb")
MAX_MESHES = 256
"""How many meshes one asset's XML may refer to."""

_COLLISION = re.compile(r"(.*_)?(collision|coll?)(_\d+)?")
_GENERIC_STEMS = ("model", "mesh", "textured", "nontextured", "scene", "untitled")
_MAX_CAPTIONS, _MAX_CAPTION_LENGTH = 100, 200


@dataclass(frozen=True, eq=False)
class PlacedMesh:
    """A mesh file, and the transform from it to the source's frame."""

    path: Path
    matrix: Array = field(default_factory=lambda: np.eye(4))
    texture: Path | None = None
    """Takes the place of the file's own materials."""


@dataclass(frozen=True, eq=False)
class AssetSource:
    """What a URDF, a `model.xml` or a bare mesh says of an asset, before any mesh is read."""

    visuals: tuple[PlacedMesh, ...]
    collisions: tuple[PlacedMesh, ...] = ()
    metadata: AssetMetadata = field(default_factory=AssetMetadata)
    uuid: str = ""
    domain: str = ""
    tags: frozenset[str] = frozenset()
    friction: float | None = None
    heights: tuple[float, float] | None = None
    """The range that the source expects its height to be in."""
    captions: tuple[str, ...] = ()
    unseen_captions: tuple[str, ...] = ()


def find(source: Path) -> list[Path]:
    """The file that stands for each asset: a URDF, a `model.xml` or a mesh."""
    if source.is_dir():
        found = list(_walk(source))
    elif source.exists():
        found = [source] if source.suffix.lower() in (".urdf", ".xml", *MESHES) else []
    else:
        raise InstructMoveError(f"{source} does not exist; check the path")
    if not found:
        raise InstructMoveError(
            f"found nothing to import in {source}; give a URDF, a model.xml, a mesh "
            f"({', '.join(MESHES)}) or a folder that holds them"
        )
    return found


def _walk(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for folder, children, names in os.walk(root, onerror=fail):
        paths = [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        described = [p for p in paths if p.suffix.lower() == ".urdf" or p.name == "model.xml"]
        # The folders under a described asset hold its own meshes.
        children[:] = [] if described else sorted(c for c in children if not c.startswith("."))
        yield from described or (
            path
            for path in paths
            if path.suffix.lower() in MESHES and not _COLLISION.fullmatch(path.stem.lower())
        )


def name_of(path: Path) -> str:
    anonymous = path.stem.lower() in _GENERIC_STEMS
    return asset_name(Path(os.path.abspath(path)).parent.name if anonymous else path.stem)  # noqa: PTH100


def read(path: Path, tree: SourceTree) -> AssetSource:
    suffix = path.suffix.lower()
    if suffix in MESHES:
        up = "y" if suffix == ".glb" else None
        return AssetSource((PlacedMesh(path),), metadata=AssetMetadata(up=up))
    root = tree.xml(path)
    if len(root.findall("link/*/geometry/mesh") + root.findall("worldbody/body/geom")) > MAX_MESHES:
        raise InstructMoveError(f"{path} may refer to {MAX_MESHES} meshes at most; join them")
    source = _read_urdf(path, root, tree) if suffix == ".urdf" else _read_mjcf(path, root)
    if not source.visuals:
        raise InstructMoveError(f"{path} must refer to a visual mesh; add one")
    return source


def _read_urdf(path: Path, root: Element, tree: SourceTree) -> AssetSource:
    links = root.findall("link")
    if len(links) != 1:
        raise InstructMoveError(f"{path} has {len(links)} links; an object has exactly one")
    link = links[0]
    info = {child.tag: (child.text or "").strip() for child in link.findall("extra_info/*")}
    mass = next((element.get("value") for element in link.findall("inertial/mass")), None)
    heights = [_positive(info.get(f"{key}_height")) for key in ("min", "max", "real")]
    stated = [height for height in heights if height]
    labels = {key: info.get(key) for key in LABELS}
    friction = _positive(link.findtext("collision/gazebo/mu1"))
    seen, unseen = _captions(path, info.get("caption_candidates"), tree)
    return AssetSource(
        visuals=tuple(_urdf_mesh(path, element) for element in link.findall("visual")),
        collisions=tuple(_urdf_mesh(path, element) for element in link.findall("collision")),
        metadata=AssetMetadata.from_source({"mass": mass, **labels}),
        uuid=info.get("uuid", "").lower(),
        domain=asset_name(info.get("domain", "")),
        tags=frozenset(tag.strip() for tag in info.get("tags", "").lower().split(",")),
        friction=friction and min(friction, 2),
        heights=(min(stated), max(stated)) if stated else None,
        captions=seen,
        unseen_captions=unseen,
    )


def _urdf_mesh(path: Path, element: Element) -> PlacedMesh:
    if (mesh := element.find("geometry/mesh")) is None:
        raise InstructMoveError(f"{path} has a <{element.tag}> that is no mesh; export it as one")
    origin = element.find("origin")
    turn = Rotation.from_euler("xyz", _numbers(path, origin, "rpy", "0 0 0")).as_matrix()
    scale = _numbers(path, mesh, "scale", "1 1 1")
    matrix = transform(_numbers(path, origin, "xyz", "0 0 0"), turn * scale)
    return PlacedMesh(resolve_path(path, mesh.get("filename", "")), matrix)


def _captions(path: Path, link: str | None, tree: SourceTree) -> list[tuple[str, ...]]:
    """The seen captions and the unseen ones."""
    file = resolve_path(path, link or "caption_candidates.json")
    if not link and not file.exists():
        return [(), ()]
    text = tree.read(file, "captions file", MAX_TEXT_BYTES)
    try:
        data = json.loads(text)
        lists = [data.get("seen") or data.get("candidates") or [], data.get("unseen") or []]
        phrases = [[" ".join(phrase.split()) for phrase in [] + each] for each in lists]  # noqa: RUF005
    except (ValueError, AttributeError, TypeError, RecursionError):
        raise InstructMoveError(
            f"{file} is not JSON with lists of phrases under 'seen' and 'unseen'; mend it"
        ) from None
    return [
        tuple(p for p in each if 0 < len(p) <= _MAX_CAPTION_LENGTH)[:_MAX_CAPTIONS]
        for each in phrases
    ]


def _read_mjcf(path: Path, root: Element) -> AssetSource:
    unread = ("euler", "axisangle", "xyaxes", "zaxis", "refquat", "refpos", "meshdir", "assetdir")
    geoms = root.findall("worldbody/body/geom")
    if (
        len(root.findall(".//body")) != 1
        or any(key in element.attrib for element in root.iter() for key in unread)
        or any("mesh" not in geom.attrib for geom in geoms)
    ):
        raise InstructMoveError(
            f"{path} is not in the scanned-objects layout (one body of meshes, placed by pos and "
            "quat); import its mesh file instead"
        )
    visuals = [geom for geom in geoms if geom.get("contype") == geom.get("conaffinity") == "0"]
    return AssetSource(
        visuals=tuple(_geom(path, root, geom) for geom in visuals or geoms),
        collisions=tuple(_geom(path, root, geom) for geom in geoms if geom not in visuals),
    )


def _geom(path: Path, root: Element, geom: Element) -> PlacedMesh:
    def asset(tag: str, name: str | None) -> Element:
        for element in root.findall(f"asset/{tag}"):
            if element.get("name", Path(element.get("file", "")).stem) == name:
                return element
        raise InstructMoveError(f"{path} uses the {tag} {name!r} and does not declare it; mend it")

    mesh, texture = asset("mesh", geom.get("mesh")), None
    material = geom.get("material")
    if material is not None and (name := asset("material", material).get("texture")):
        texture = resolve_path(path, asset("texture", name).get("file", ""))
    xyzw = np.roll(_numbers(path, geom, "quat", "1 0 0 0"), -1)
    turn = Rotation.from_quat(xyzw).as_matrix() if xyzw.any() else np.eye(3)
    scale = _numbers(path, mesh, "scale", "1 1 1")
    matrix = transform(_numbers(path, geom, "pos", "0 0 0"), turn * scale)
    return PlacedMesh(resolve_path(path, mesh.get("file", "")), matrix, texture)


def _numbers(path: Path, element: Element | None, key: str, default: str) -> Array:
    text = default if element is None else element.get(key, default)
    try:
        return np.asarray_chkfinite(text.split(), float).reshape(len(default.split()))
    except ValueError:
        raise InstructMoveError(f'{path}: {key}="{text[:60]}" should be like "{default}"') from None


def _positive(text: str | None) -> float | None:
    return AssetMetadata.from_source({"scale": text}).scale
