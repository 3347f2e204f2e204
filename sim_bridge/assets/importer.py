"""Imports assets into a library, with the steps that need MuJoCo: checking and drawing them."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects import printouts, store
from instructmove_ros.objects.asset import Asset, VisualMesh
from instructmove_ros.objects.importers import meshes, rest_pose, sources
from instructmove_ros.objects.importers.files import SourceTree
from instructmove_ros.objects.importers.jobs import ImportJob
from instructmove_ros.objects.importers.labeller import Labeller
from instructmove_ros.objects.importers.metadata import LABELS, AssetMetadata, split_by_shape
from instructmove_ros.objects.importers.normalize import NormalizedShape, normalize_shape
from instructmove_ros.objects.importers.records import build_record
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.utils.locks import lock_folder
from sim_bridge.assets import checks, contact_sheets

_MODEL_LABELLED = "model-labelled"

_REVISION = 1  # Raise it when the same files would give a different asset.
_VIEW_YAWS = (0.6, 2.7, 4.8)
_VIEW_PIXELS = 384


@dataclass(frozen=True)
class ImportOptions:
    """The options that hold for every asset of one import."""

    root: Path
    """The folder that no reference may leave."""
    robot: Robot
    splits: Mapping[str, str] | None = None
    labeller: Labeller | None = None
    convex: bool = False
    replace: bool = False


@dataclass(frozen=True)
class ImportResult:
    """What became of one asset: "fit", "unfit", "unchanged" or "left out", and why."""

    status: str
    details: Sequence[str] = ()


@dataclass
class Importer:
    """Adds assets to the library in `folder`. Use it inside `opened`."""

    folder: Path
    options: ImportOptions
    records: dict[str, store.AssetRecord] = field(default_factory=dict)
    """The library's readable assets, by name."""

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Makes the library if need be, and keeps other imports out of it."""
        folder, assets = self.folder, self.folder / "assets"
        if folder.exists() and not assets.is_dir() and (folder.is_file() or any(folder.iterdir())):
            raise InstructMoveError(f"{folder} is not an object library; choose an empty folder")
        made = [path for path in (assets, *assets.parents) if not path.exists()]
        assets.mkdir(parents=True, exist_ok=True)
        try:
            with lock_folder(folder, f"another import is using {folder}; wait for it"):
                for name in store.names(folder):
                    with suppress(InstructMoveError):
                        self.records[name] = store.read_record(folder, name)
                yield
        finally:
            # A first import that added nothing leaves nothing, unless it cached some work.
            with suppress(OSError):
                for path in [] if (folder / "cache").exists() else made:
                    path.rmdir()

    def add(self, job: ImportJob) -> ImportResult:
        """Imports one asset. Nothing in the library changes until it is complete."""
        if job.problem:
            raise InstructMoveError(job.problem)
        options, tree = self.options, SourceTree(self.options.root)
        source = sources.read(job.path, tree)
        split = job.metadata.split or (options.splits or {}).get(source.uuid)
        # The published tasks draw containers from outside the splits.
        if not split and options.splits is not None and "is_container" not in source.tags:
            return ImportResult("left out", ["the split file does not list it"])
        skin = meshes.read_visuals(source.visuals, tree)
        given = replace(
            job.metadata.with_defaults(source.metadata), split=split or split_by_shape(skin.corners)
        )
        collisions = meshes.read_collisions(source.collisions, tree)
        model = options.labeller and options.labeller.model
        inputs = repr((_REVISION, given, model, options.convex, options.robot.name))
        # Stored fingerprints hash this text, with the class under its name in release 0.1.
        tree.digest.update(inputs.replace(type(given).__name__, "Given", 1).encode())
        provenance = {"fingerprint": tree.digest.hexdigest(), "origin": str(job.path.resolve())}
        old = self.records.get(job.name)
        if old and old.fingerprint == provenance["fingerprint"] and self._is_intact(job.name):
            return ImportResult("unchanged", [old.flaw] if old.flaw else [])
        if not options.replace:
            self._refuse_namesake(job.name, provenance["origin"])
        scale = given.scale or 1
        rest_pose.check_scale(np.ptp(skin.corners, axis=(0, 1)), scale, source.heights)
        if not given.category and not options.labeller:
            raise InstructMoveError("it has no category; pass --category, --labels or --labeller")
        cache = None if options.convex else self.folder / "cache"
        shape = normalize_shape(skin, collisions, scale, given.up or "z", cache)
        return self._store(job, source, shape, given, provenance)

    def _refuse_namesake(self, name: str, origin: str) -> None:
        old = self.records.get(name)
        if old and old.origin != origin:
            raise InstructMoveError(
                f"the library has one of this name from {old.origin}; pass --replace or --name"
            )
        if not old and store.is_foreign(self.folder, name):
            raise InstructMoveError(
                f"{self.folder / 'assets' / name}.npz is no asset; pass --replace or --name"
            )

    def _is_intact(self, name: str) -> bool:
        with suppress(InstructMoveError):
            return bool(store.read_asset(self.folder, name).surfaces())
        return False

    def _store(
        self,
        job: ImportJob,
        source: sources.AssetSource,
        shape: NormalizedShape,
        given: AssetMetadata,
        provenance: dict[str, str],
    ) -> ImportResult:
        by = "user" if any(getattr(job.metadata, key) for key in LABELS) else "source"
        # A mesh with no colour is painted as it is labelled, so an image cannot tell its colour.
        askable = [key for key in LABELS if key != "color" or shape.mesh.textures]
        wanted = [key for key in askable if getattr(given, key) is None]
        if (labeller := self.options.labeller) and wanted:
            nameless = replace(given, category="object", container=None)
            record, surfaces = build_record(shape, source, nameless, {}, labelled_by=by)
            with _staged(job.name, record, shape, surfaces) as asset:
                views = [contact_sheets.render(asset, yaw, _VIEW_PIXELS) for yaw in _VIEW_YAWS]
            given = given.with_defaults(labeller.label(views, shape.size, wanted))
            by, provenance = "model", provenance | {"labeller": labeller.model}
        nouns = {r.noun.name: r.noun for name, r in self.records.items() if name != job.name}
        record, surfaces = build_record(shape, source, given, nouns, labelled_by=by, **provenance)
        if job.metadata.mass and record.mass_estimated:
            raise InstructMoveError(
                f"{job.metadata.mass:g} kg is no possible mass for its size; a bare number is in "
                "kilograms, and grams are written as in '150 g'"
            )
        if record.flaw is None:
            with _staged(job.name, record, shape, surfaces) as asset:
                record = record.model_copy(update={"flaw": checks.flaw(asset, self.options.robot)})
        store.write_asset(self.folder, job.name, record, shape.hulls, surfaces)
        self.records[job.name] = record
        return ImportResult("unfit" if record.flaw else "fit", [*_summary(record), *shape.notes])

    def draw_sheets(self) -> list[Path]:
        """Draws the library's contact sheets, except those whose assets are unchanged."""
        names, size = sorted(self.records), contact_sheets.PAGE_SIZE
        folder, paths = self.folder / "sheets", []
        for start in range(0, len(names), size):
            folder.mkdir(exist_ok=True)
            page = {name: self.records[name] for name in names[start : start + size]}
            paths.append(path := contact_sheets.sheet_path(folder, start // size))
            stamp = path.with_name(f".{path.stem}")
            shown = "".join(f"{name} {record.fingerprint}\n" for name, record in page.items())
            if not (path.exists() and stamp.exists() and stamp.read_bytes() == shown.encode()):
                assets = [store.read_asset(self.folder, name) for name in page]
                contact_sheets.draw_sheet(path, assets, {name: _note(page[name]) for name in page})
                stamp.write_text(shown)
        for stale in filter(printouts.is_replaceable, set(folder.glob("sheet-*.png")) - set(paths)):
            stale.unlink()
        return paths


@contextmanager
def _staged(
    name: str, record: store.AssetRecord, shape: NormalizedShape, surfaces: Sequence[VisualMesh]
) -> Iterator[Asset]:
    """The asset in a temporary library, since the simulator loads assets by name and folder."""
    with tempfile.TemporaryDirectory() as scratch:
        store.write_asset(Path(scratch), name, record, shape.hulls, surfaces)
        yield store.read_asset(Path(scratch), name)


def _note(record: store.AssetRecord) -> str:
    if record.labeller:
        return f"{_MODEL_LABELLED}: {record.flaw or record.noun.name}"
    return record.flaw or ""


def _summary(record: store.AssetRecord) -> list[str]:
    size = "x".join(f"{side * 1000:.0f}" for side in record.size)
    mass = f"{record.mass * 1000:.0f} g{' (estimated)' if record.mass_estimated else ''}"
    role = f" (container, {record.noun.preposition})" if record.noun.preposition else ""
    facts = f"{record.noun.name}{role}, {record.split}, {size} mm, {mass}"
    by = record.labeller and f"{_MODEL_LABELLED} by {record.labeller}"
    return [part for part in (record.flaw, facts, by) if part]
