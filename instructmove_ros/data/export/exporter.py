"""Makes one training dataset of many recordings."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from instructmove_ros.data.export.aloha import AlohaWriter
from instructmove_ros.data.export.aspect_ratio import camera_sizes, common_aspect, differ_in_aspect
from instructmove_ros.data.export.conversion import ConvertedEpisode, DatasetLayout, DatasetWriter
from instructmove_ros.data.export.converter import Converter
from instructmove_ros.data.export.lerobot_v2 import LeRobotV2Writer
from instructmove_ros.data.export.lerobot_v3 import LeRobotV3Writer
from instructmove_ros.data.export.provenance import Provenance
from instructmove_ros.data.export.recipes import write_recipes
from instructmove_ros.data.export.selection import Candidate, Filter, Omissions, Spread, select
from instructmove_ros.data.export.source import Size
from instructmove_ros.data.export.staging import being_written, staged, staging_dir
from instructmove_ros.data.manifest import MANIFEST_PATH, Manifest, Range
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.utils.parallel.consistency import fingerprint, setup, software
from instructmove_ros.utils.parallel.pool import WorkerPool, parallel_map
from instructmove_ros.utils.parallel.shards import Shard, ShardStore
from instructmove_ros.utils.parallel.staging import drafting
from instructmove_ros.utils.progress import progress

FORMATS: dict[str, type[DatasetWriter]] = {
    "lerobot-v2.1": LeRobotV2Writer,
    "lerobot-v3.0": LeRobotV3Writer,
    "aloha-hdf5": AlohaWriter,
}
SOURCES_PATH = "meta/sources.jsonl"


@dataclass(frozen=True)
class Export:
    format: str
    wanted: Filter = field(default_factory=Filter)
    instructions: Mapping[Path, str] = field(default_factory=dict)
    """In place of those that the files hold."""
    size: Size | None = None
    rate: int = CONTROL_RATE
    gripper: str = "metres"
    mosaic: bool = False
    depth: bool = False
    max_gap: float = 0.5
    keep_idle: bool = False
    workers: int | WorkerPool = 1

    def __post_init__(self) -> None:
        if self.depth and self.format != "aloha-hdf5":
            raise InstructMoveError("only aloha-hdf5 holds depth; use that, or leave out --depth")
        if self.size and self.format != "aloha-hdf5" and any(side % 2 for side in self.size):
            raise InstructMoveError("a video needs an even width and height; change --size")

    def terms(self) -> dict[str, str]:
        """What parts must have in common to go into one dataset."""
        options = ("format", "size", "rate", "gripper", "mosaic", "depth", "max_gap", "keep_idle")
        given = {f"--{name.replace('_', '-')}": str(getattr(self, name)) for name in options}
        return software() | given

    def choice(self, paths: Sequence[Path]) -> dict[str, str]:
        """Shards must agree on this too, or the dataset would be that of whichever ended last."""
        wanted = self.wanted
        filters = {"--task": wanted.tasks, "--split": wanted.splits, "--verdict": wanted.verdicts}
        return {key: ",".join(sorted(set(names))) or "all" for key, names in filters.items()} | {
            "--include": ",".join(sorted(set(wanted.include))) or "none",
            "list of folders": fingerprint([str(path.resolve()) for path in paths]),
            "--instructions": fingerprint(
                sorted((str(k), v) for k, v in self.instructions.items())
            ),
        }

    def spread(self, drafts: Path) -> Spread:
        return partial(parallel_map, workers=self.workers, needs=partial(setup, drafts))


@dataclass
class Totals:
    episodes: int = 0
    frames: int = 0
    idle: int = 0
    """Frames that were trimmed."""
    omitted: Omissions = field(default_factory=Omissions)


def export(paths: Sequence[Path], out: Path, job: Export, warn: Callable[[str], None]) -> Totals:
    """Takes up whatever shards, or a killed export on a cluster, have converted already."""
    totals = Totals()
    with staged(out) as folder, drafting(folder.parent) as drafts:
        shard_store, spread = ShardStore(folder.parent), job.spread(drafts)
        provenance = Provenance(folder / SOURCES_PATH, paths)
        if shard_store.terms:  # Else the terms, which read all of the code, are not needed.
            shard_store.check(job.terms())
        chosen = select(paths, job.wanted, job.instructions, spread, totals.omitted)
        for doubt in totals.omitted.doubts:
            warn(doubt)
        try:
            if chosen:
                converter = Converter(FORMATS[job.format], _layout(chosen, job), drafts)
                _warn_of_black_bars(converter.layout.manifest.camera_sizes, warn)
                if not isinstance(job.workers, int):
                    shard_store.join(job.terms())
                    converter.store(chosen, shard_store, spread)
                with closing(converter.parts(chosen, shard_store, spread)) as parts:
                    manifest = _write(folder, provenance, converter, parts, len(chosen), totals)
        finally:
            for fault in totals.omitted.faults:
                warn(f"left out: {fault}")
        if not totals.episodes:
            raise InstructMoveError(f"nothing to export; left out {totals.omitted}")
        manifest = manifest.model_copy(update={"seeds": provenance.seeds()})
        (folder / MANIFEST_PATH).write_text(manifest.model_dump_json(indent=2) + "\n")
        name, tasks = out.resolve().name, {label.task for label in provenance.labels}
        write_recipes(
            folder, manifest, name=name, format=job.format, mosaic=job.mosaic, tasks=tasks
        )
    return totals


def export_shard(paths: Sequence[Path], out: Path, job: Export, shard: Shard) -> str | None:
    """Converts a share of the episodes. Gives what to say, or None if `export` is to follow."""
    with staging_dir(out) as folder:
        shard_store = ShardStore(folder)
        with shard_store.worked_by(
            shard, job.terms() | job.choice(paths), being_written(out)
        ) as drafts:
            spread = job.spread(drafts)
            if chosen := select(paths, job.wanted, job.instructions, spread, Omissions(), shard):
                converter = Converter(FORMATS[job.format], _layout(chosen, job), drafts)
                converter.store(chosen, shard_store, spread)
        return shard_store.awaited(shard)


def _layout(chosen: Sequence[Candidate], job: Export) -> DatasetLayout:
    """Unless a size is given it is the smallest recorded, so that no image is enlarged."""
    robots = {candidate.robot: candidate.path for candidate in chosen}
    if len(robots) > 1:
        examples = " and ".join(f"{robot} ({path})" for robot, path in robots.items())
        raise InstructMoveError(f"these episodes are of {examples}; export each robot by itself")
    aspect = common_aspect(chosen)
    sizes = camera_sizes(chosen, aspect)
    width, height = job.size or min(sizes, key=lambda size: size[0] * size[1])
    if job.format != "aloha-hdf5":
        width, height = width + width % 2, height + height % 2
    fields = {"robot": chosen[0].robot, "rate": job.rate, "gripper": job.gripper}
    manifest = Manifest.checked(fields | {"image_size": (width, height), "camera_sizes": sizes}, "")
    return DatasetLayout(
        manifest, (width, height), job.mosaic, job.depth, job.max_gap, job.keep_idle, aspect
    )


def _warn_of_black_bars(sizes: Sequence[Size], warn: Callable[[str], None]) -> None:
    if differ_in_aspect(sizes):
        warn(
            f"the images differ in aspect ratio ({', '.join(f'{w}x{h}' for w, h in sizes)}), so "
            "black bars tell their sources apart; generate with the rig's ratio to avoid that"
        )


def _write(
    folder: Path,
    provenance: Provenance,
    converter: Converter,
    parts: Iterable[ConvertedEpisode | str],
    count: int,
    totals: Totals,
) -> Manifest:
    """Writes the episodes, and returns the manifest with their ranges."""
    layout = converter.layout
    low = np.full((2, len(layout.joint_names)), np.inf)
    high = -low
    with closing(converter.kind(folder, layout)) as dataset:
        with progress(count) as advance:
            for part in parts:
                if isinstance(part, str):
                    totals.omitted.add_fault(part)
                    advance("")
                    continue
                dataset.add(part)
                shutil.rmtree(part.folder)
                provenance.add(part.table)
                both = np.stack([part.table.state, part.table.action])
                low, high = np.minimum(low, both.min(1)), np.maximum(high, both.max(1))
                totals.episodes, totals.frames = totals.episodes + 1, totals.frames + both.shape[1]
                totals.idle += part.table.idle
                advance(f'{part.table.source.path.name} "{part.table.source.label.instruction}"')
        if not totals.episodes:
            return layout.manifest
        dataset.finish()
    state, action = (Range(low=a, high=b) for a, b in zip(low.tolist(), high.tolist(), strict=True))
    return layout.manifest.model_copy(update={"state": state, "action": action})
