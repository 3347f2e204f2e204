"""A library of imported assets on disk.

Each asset is one zip file, `assets/NAME.npz`, so that one rename adds or replaces it whole. It
holds `asset.json` and NumPy arrays.
"""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Asset, Cavity, VisualMesh, read_only
from instructmove_ros.objects.labels import Labels, Noun
from instructmove_ros.utils.files import open_atomic
from instructmove_ros.utils.schema import StrictModel

_NAME = re.compile(r"[a-z0-9][a-z0-9_]{0,99}")
_MAX_HULLS = 64
MAX_SURFACES = 16
MAX_BYTES = 32_000_000
"""The limit for an asset's file, packed or unpacked."""

_RECORD = "asset.json"
_FIRST_MEMBER = b"hull0.npy"
_MAX_RECORD_BYTES = 200_000
_Triple = tuple[float, float, float]
_Length = Annotated[float, Field(gt=0, le=2)]


class Finish(StrictModel):
    """The colour and gloss of one visual mesh."""

    rgb: _Triple
    gloss: float = 0.2


class AssetRecord(StrictModel):
    """All of an asset but its arrays. Fields that `Asset` has too mean the same."""

    format: Literal[1] = 1
    noun: Noun
    split: Literal["seen", "unseen_instance", "unseen_category"]
    color: str
    shape: str
    material: str
    captions: tuple[str, ...] = ()
    unseen_captions: tuple[str, ...] = ()
    labelled_by: Literal["source", "user", "model"]
    """Users are shown the last as model-labelled."""
    labeller: str | None = None
    """The model's name, if one gave any label."""
    size: tuple[_Length, _Length, _Length]
    mass: Annotated[float, Field(gt=0, le=50)]
    mass_estimated: bool = False
    center_of_mass: _Triple
    inertia: tuple[_Triple, _Triple, _Triple]
    friction: Annotated[PositiveFloat, Field(le=5)]
    cavity: Cavity | None = None
    hulls: Annotated[int, Field(ge=1, le=_MAX_HULLS)]
    finishes: Annotated[tuple[Finish, ...], Field(min_length=1, max_length=MAX_SURFACES)]
    """One for each surface."""
    flaw: str | None = None
    """Why no task may use the asset."""
    origin: str = ""
    """The path that it was imported from."""
    fingerprint: str = ""
    """A hash of the files and options that it was imported from."""

    def labels(self, name: str, folder: Path) -> dict[str, Any]:
        """The fields of the asset's `Labels`."""
        own = {"name": name, "category": self.noun.name, "folder": str(folder.resolve())}
        return own | self.model_dump(include={field.name for field in fields(Labels)})


def names(folder: Path) -> list[str]:
    """The sorted names of every asset, with or without a flaw."""
    files = _assets_folder(folder).glob("*.npz")
    return sorted(path.stem for path in files if _NAME.fullmatch(path.stem))


def is_foreign(folder: Path, name: str) -> bool:
    """Whether a file has this asset's place, and does not even begin as an asset does."""
    path = _path_of(folder, name)
    if not path.is_file():
        return os.path.lexists(path)
    with path.open("rb") as file:
        return _FIRST_MEMBER not in file.read(64)


def read_index(folder: Path) -> list[tuple[Labels, Noun]]:
    """The labels and nouns of the assets that have no flaw, sorted by name."""
    records = ((name, read_record(folder, name)) for name in names(folder))
    return [(Labels(**r.labels(name, folder)), r.noun) for name, r in records if r.flaw is None]


def read_record(folder: Path, name: str) -> AssetRecord:
    with _open_npz(folder, name) as arrays:
        return _parse_record(arrays)


def read_asset(folder: Path, name: str) -> Asset:
    """Read an asset, with or without a flaw. Its visual meshes are read when they are drawn."""
    folder = folder.resolve()
    with _open_npz(folder, name) as arrays:
        record = _parse_record(arrays)
        hulls = tuple(_checked_rows(arrays[f"hull{index}"], 3) for index in range(record.hulls))
        if any(len(hull) > 256 or np.linalg.matrix_rank(hull - hull[0]) < 3 for hull in hulls):
            raise ValueError("a collision part is flat or too detailed")
    return Asset(
        **record.labels(name, folder),
        size=read_only(record.size),
        mass=record.mass,
        center_of_mass=read_only(record.center_of_mass),
        inertia=read_only(record.inertia),
        friction=record.friction,
        hulls=hulls,
        cavity=record.cavity,
        surfaces=lambda: _read_surfaces(folder, name),
    )


def write_asset(
    folder: Path,
    name: str,
    record: AssetRecord,
    hulls: Sequence[Array],
    surfaces: Sequence[VisualMesh],
) -> None:
    """Add or replace an asset, whole or not at all."""
    arrays: dict[str, Any] = {f"hull{index}": hull for index, hull in enumerate(hulls)}
    for index, surface in enumerate(surfaces):
        for field in ("vertices", "faces", "normals", "uv", "texture"):
            if (array := getattr(surface, field)) is not None:
                arrays[f"{field}{index}"] = array
    (folder / "assets").mkdir(parents=True, exist_ok=True)
    with open_atomic(_path_of(folder, name)) as file:
        np.savez_compressed(file, **arrays)
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(_RECORD, record.model_dump_json(indent=1))


def _path_of(folder: Path, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise InstructMoveError(
            f"{name[:120]!r} cannot name an asset; use up to 100 of a-z, 0-9 and the underscore"
        )
    return _assets_folder(folder) / f"{name}.npz"


def _assets_folder(folder: Path) -> Path:
    if not os.path.isdir(folder / "assets"):  # noqa: PTH112  (Path's raises on too long a name.)
        raise InstructMoveError(
            f"{folder} is not an object library; make one with `instructmove objects import`"
        )
    return folder / "assets"


@contextmanager
def _open_npz(folder: Path, name: str) -> Iterator[Any]:
    path = _path_of(folder, name)
    if not path.is_file():
        raise InstructMoveError(f"{folder} holds no object {name!r}; import it first")
    with path.open("rb") as file:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise ValueError(f"over {MAX_BYTES:,} bytes")
            arrays: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            with arrays:
                if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"over {MAX_BYTES:,} bytes when unpacked")
                yield arrays
        except (
            *(ValueError, LookupError, TypeError, EOFError, MemoryError, RuntimeError, OSError),
            *(zipfile.BadZipFile, zlib.error),
        ) as error:
            raise InstructMoveError(
                f"{path} cannot be read ({error}); import it again, or delete it"
            ) from None


def _parse_record(arrays: Any) -> AssetRecord:
    with arrays.zip.open(_RECORD) as file:
        return AssetRecord.checked(file.read(_MAX_RECORD_BYTES), _RECORD)


def _read_surfaces(folder: Path, name: str) -> tuple[VisualMesh, ...]:
    with _open_npz(folder, name) as arrays:
        return tuple(_surface(arrays, *pair) for pair in enumerate(_parse_record(arrays).finishes))


def _surface(arrays: Any, index: int, finish: Finish) -> VisualMesh:
    vertices = _checked_rows(arrays[f"vertices{index}"], 3)
    faces = _checked_rows(arrays[f"faces{index}"], 3).astype(np.int32)
    normals, uv = (
        _checked_rows(arrays[key], columns) if key in arrays else None
        for key, columns in ((f"normals{index}", 3), (f"uv{index}", 2))
    )
    texture = arrays.get(f"texture{index}")
    if (
        not 0 <= faces.min() <= faces.max() < len(vertices)
        or any(array is not None and len(array) != len(vertices) for array in (normals, uv))
        or (texture is not None and (texture.dtype, texture.shape[2:]) != (np.uint8, (3,)))
    ):
        raise ValueError("a surface's arrays do not match")
    return VisualMesh(vertices, faces, finish.rgb, finish.gloss, normals, uv, texture)


def _checked_rows(array: Array, columns: int) -> Array:
    if np.shape(array)[1:] != (columns,) or not len(array) or not np.isfinite(array).all():
        raise ValueError(f"expected rows of {columns} numbers")
    return read_only(array)
