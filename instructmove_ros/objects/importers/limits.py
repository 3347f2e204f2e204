"""How much a mesh file may expand to. It is checked before a parser allocates that much."""

import json
import re
from collections import Counter
from pathlib import Path

from instructmove_ros.errors import InstructMoveError

MAX_TRIANGLES = 1_000_000

_MAX_PARTS = 2000
# Loose triangles with indices, normals, UVs, tangents and colours have 18 each.
_MAX_ENTRIES = 20 * MAX_TRIANGLES
_MAX_NODES = 10 * _MAX_PARTS


def check_triangles(count: int, path: Path) -> None:
    _check(count, "triangles", MAX_TRIANGLES, path, "decimate it")


def check_declared_size(data: bytes, path: Path) -> None:
    """Refuse a mesh file that declares too much. A malformed one raises what its parser would."""
    suffix = path.suffix.lower()
    if suffix == ".obj":
        check_triangles(data.count(b"\nf "), path)
        materials = {match[0] for match in re.finditer(rb"usemtl .*", data)}
        _check(len(materials), "parts", _MAX_PARTS, path, "join them")
    elif suffix == ".ply" and (faces := re.search(rb"element face (\d+)", data)):
        check_triangles(int(faces[1]), path)
    elif suffix == ".glb" and data.startswith(b"glTF"):
        _check_glb(data, path)


def _check_glb(data: bytes, path: Path) -> None:
    """Count what a GLB expands to: nodes repeat meshes, and arrays may need no bytes at all."""
    header = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    nodes = header.get("nodes", ())
    _check(len(nodes), "nodes", _MAX_NODES, path, "join its parts")
    uses = Counter(node.get("mesh") for node in nodes)
    parts = [
        (primitive, max(uses[index], 1))
        for index, mesh in enumerate(header.get("meshes", ()))
        for primitive in mesh["primitives"]
    ]
    _check(sum(copies for _, copies in parts), "parts", _MAX_PARTS, path, "join them")
    counts = dict(enumerate(abs(array["count"]) for array in header.get("accessors", ())))
    entries = sum(
        copies * counts.get(index, 0)
        for primitive, copies in parts
        for index in (primitive.get("indices"), *primitive["attributes"].values())
    )
    _check(max(entries, sum(counts.values())), "array entries", _MAX_ENTRIES, path, "decimate it")


def _check(count: int, things: str, limit: int, path: Path, remedy: str) -> None:
    if count > limit:
        raise InstructMoveError(
            f"{path} has {count:,} {things}, over the limit of {limit:,}; {remedy}"
        )
