"""Makes one training dataset of many recordings."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from instructmove_ros.config.poses import Lenses
from instructmove_ros.data.export.aloha import AlohaWriter
from instructmove_ros.data.export.assembly import Assembly, Totals
from instructmove_ros.data.export.card.writing import write_card
from instructmove_ros.data.export.conversion import DatasetLayout, DatasetWriter
from instructmove_ros.data.export.framing import Framing
from instructmove_ros.data.export.lerobot_v2 import LeRobotV2Writer
from instructmove_ros.data.export.lerobot_v3 import LeRobotV3Writer
from instructmove_ros.data.export.mixture import Mixture, PerSource
from instructmove_ros.data.export.parallel_conversion import Converter
from instructmove_ros.data.export.provenance import Provenance
from instructmove_ros.data.export.recipes.writing import write_recipes
from instructmove_ros.data.export.rewording import reworded
from instructmove_ros.data.export.selection import (
    EpisodeFilter,
    Omissions,
    ParallelMap,
    Recording,
    select,
)
from instructmove_ros.data.export.source import Size
from instructmove_ros.data.export.staging import busy_message, staged_dataset, staging_dir
from instructmove_ros.data.export.videos import MAX_DEPTH
from instructmove_ros.data.manifest import MANIFEST_PATH, SOURCES_PATH, Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.tasks.wording.model import Wording
from instructmove_ros.utils.parallel.consistency import environment, software, value_digest
from instructmove_ros.utils.parallel.pool import WorkerPool, parallel_map
from instructmove_ros.utils.parallel.shards import Shard, ShardStore
from instructmove_ros.utils.parallel.staging import scratch_dir

FORMATS: dict[str, type[DatasetWriter]] = {
    "lerobot-v2.1": LeRobotV2Writer,
    "lerobot-v3.0": LeRobotV3Writer,
    "aloha-hdf5": AlohaWriter,
}
_MAX_DEPTHS = {"lerobot-v3.0": MAX_DEPTH, "aloha-hdf5": 65535}  # Millimetres.


@dataclass(frozen=True)
class ExportOptions:
    """The options of one export, as `instructmove export` takes them."""

    format: str
    wanted: EpisodeFilter = field(default_factory=EpisodeFilter)
    cap: PerSource = ()
    """The most episodes that a source gives."""
    weight: PerSource = ()
    """How often each episode of a source is in the dataset."""
    instructions: Mapping[Path, str] = field(default_factory=dict)
    """By recording, instructions to use in place of those that the files hold."""
    wording: Wording | None = None
    """A lab's own, in which every instruction is written anew."""
    size: Size | None = None
    cameras: tuple[str, ...] = ()
    """Only these. By default all, which every recording must have."""
    crop: bool = False
    """Whether unlike views are cropped to what they share, or refused."""
    rate: int = CONTROL_RATE
    action_space: str = "joints"
    gripper: str = "metres"
    mosaic: bool = False
    depth: bool = False
    max_gap: float = 0.5
    keep_idle: bool = False
    workers: int | WorkerPool = 1

    def __post_init__(self) -> None:
        if self.wording and self.instructions:
            raise InstructMoveError("--wording would replace the --instructions; leave out one")
        if self.depth and self.format not in _MAX_DEPTHS:
            raise InstructMoveError(
                f"only {' and '.join(_MAX_DEPTHS)} hold depth; use one, or leave out --depth"
            )
        if self.size and self.format != "aloha-hdf5" and any(side % 2 for side in self.size):
            raise InstructMoveError("a video needs an even width and height; change --size")
        if self.mosaic and self.format == "lerobot-v2.1" and self.action_space != "joints":
            raise InstructMoveError(
                "Motus scales joint states and actions by one range, so it cannot learn "
                f"{self.action_space}; leave out --mosaic or --action-space"
            )

    def terms(self) -> dict[str, str]:
        """What converted episodes must have in common to go into one dataset."""
        options = (
            *("format", "size", "cameras", "crop", "rate", "action_space", "gripper"),
            *("mosaic", "depth", "max_gap", "keep_idle"),
        )
        given = {f"--{name.replace('_', '-')}": str(getattr(self, name)) for name in options}
        return software() | given

    def selection_terms(self, paths: Sequence[Path]) -> dict[str, str]:
        """Which episodes are selected. Shards must agree, or the last to end would decide."""
        wanted = self.wanted
        filters = {"--task": wanted.tasks, "--split": wanted.splits, "--verdict": wanted.verdicts}
        instructions = sorted((str(path), text) for path, text in self.instructions.items())
        return {key: ",".join(sorted(set(names))) or "all" for key, names in filters.items()} | {
            "--include": ",".join(sorted(set(wanted.include))) or "none",
            "--corrections-only": str(wanted.corrections_only),
            "list of folders": value_digest([str(path.resolve()) for path in paths]),
            "--instructions": value_digest(instructions),
            "--wording": str(self.wording),
            "--cap": value_digest(sorted((str(path.resolve()), n) for path, n in self.cap)),
            "--weight": value_digest(sorted((str(path.resolve()), n) for path, n in self.weight)),
        }

    def select(
        self,
        paths: Sequence[Path],
        mapper: ParallelMap,
        omitted: Omissions,
        shard: Shard | None = None,
    ) -> list[Recording]:
        wanted, instructions = self.wanted, self.instructions
        if self.wording:  # It leaves none of the held-out words.
            wanted = replace(wanted, include=(*wanted.include, "unseen-wording"))
        chosen = select(paths, wanted, instructions, mapper, omitted, shard, cameras=self.cameras)
        return reworded(chosen, self.wording, omitted) if self.wording else chosen

    def mapper(self, scratch: Path) -> ParallelMap:
        requirements = partial(environment, scratch)
        return partial(parallel_map, workers=self.workers, requirements=requirements)


def export(
    paths: Sequence[Path], out: Path, options: ExportOptions, warn: Callable[[str], None]
) -> Totals:
    """Writes the dataset, reusing what shards or a killed export on a cluster have converted."""
    totals, mixture = Totals(), Mixture(paths, options.cap, options.weight)
    with staged_dataset(out) as folder, scratch_dir(folder.parent) as scratch:
        shard_store, mapper = ShardStore(folder.parent), options.mapper(scratch)
        provenance = Provenance(folder / SOURCES_PATH, paths)
        if shard_store.metadata:  # Else the terms, which read all of the code, are not needed.
            shard_store.check(options.terms())
        chosen = options.select(paths, mapper, totals.omitted)
        for warning in totals.omitted.warnings:
            warn(warning)
        try:
            if chosen:
                mixture.refuse_ineffective(chosen, totals.omitted)
                converter = _converter(chosen, options, scratch)
                if not isinstance(options.workers, int):
                    shard_store.create(options.terms())
                    converter.store(mixture.within_caps(chosen), shard_store, mapper)
                convert = partial(converter.episodes, shard_store=shard_store, parallel_map=mapper)
                with closing(converter.writer(folder, converter.layout)) as dataset:
                    assembly = Assembly(dataset, mixture, provenance, totals)
                    assembly.write(chosen, convert)
        finally:
            for error in totals.omitted.errors:
                warn(f"left out: {error}")
        if not totals.episodes:
            raise InstructMoveError(f"nothing to export; left out {totals.omitted}")
        _warn_of_loose_caps(totals, warn)
        _warn_of_stale_images(totals, options.rate, warn)
        found = {"seeds": provenance.seeds(), **assembly.ranges()}
        manifest = converter.layout.manifest.model_copy(update=found)
        (folder / MANIFEST_PATH).write_text(manifest.model_dump_json(indent=2) + "\n")
        name, tasks = out.resolve().name, {label.task for label in provenance.labels}
        write_recipes(
            folder, manifest, name=name, format=options.format, mosaic=options.mosaic, tasks=tasks
        )
        write_card(folder, manifest, options, totals)
    return totals


def export_shard(
    paths: Sequence[Path], out: Path, options: ExportOptions, shard: Shard
) -> str | None:
    """Converts a share of the episodes. Returns a message, or None if `export` is to follow."""
    mixture = Mixture(paths, options.cap, options.weight)
    with staging_dir(out) as folder:
        shard_store, terms = ShardStore(folder), options.terms() | options.selection_terms(paths)
        with shard_store.open_shard(shard, terms, busy_message(out)) as scratch:
            mapper = options.mapper(scratch)
            part = None if options.cap else shard  # A cap chooses among all of a source's.
            chosen = options.select(paths, mapper, Omissions(), part)
            if own := chosen if part else shard.select(mixture.within_caps(chosen)):
                _converter(chosen, options, scratch).store(own, shard_store, mapper)
        return shard_store.pending_message(shard)


def _warn_of_loose_caps(totals: Totals, warn: Callable[[str], None]) -> None:
    for given in totals.contributions:
        if (cap := given.source.cap) and cap > (count := len(given.exported)):
            warn(f"{given.source.path} has only {count:,} to export, under its cap of {cap:,}")


def _warn_of_stale_images(totals: Totals, rate: int, warn: Callable[[str], None]) -> None:
    """A policy that learns from late images is given fresh ones in `evaluate`."""
    for given in totals.contributions:
        drawn = {each.camera_rate for each in given.exported if not each.is_live}
        if slow := [each for each in drawn if each < CONTROL_RATE and each % rate]:
            warn(
                f"{given.source.path} was generated with {min(slow)} pictures a second, so at "
                f"--rate {rate} some rows show an earlier row's; give --rate {min(slow)}"
            )


def _converter(chosen: Sequence[Recording], options: ExportOptions, scratch: Path) -> Converter:
    robots = {recording.robot: recording.path for recording in chosen}
    if len(robots) > 1:
        examples = " and ".join(f"{robot} ({path})" for robot, path in robots.items())
        raise InstructMoveError(f"these episodes are of {examples}; export each robot by itself")
    framing = Framing.of(chosen, options.cameras, crop=options.crop)
    size = options.size or framing.size
    if options.format != "aloha-hdf5":
        size = size[0] + size[0] % 2, size[1] + size[1] % 2
    fields = {"robot": chosen[0].robot, "rate": options.rate, "gripper": options.gripper}
    fields |= {
        "image_size": size,
        "camera_sizes": framing.sizes,
        "action_space": options.action_space,
        "max_depth": _MAX_DEPTHS[options.format] if options.depth else 0,
    }
    manifest = Manifest.checked(fields | {"lenses": Lenses.of(framing.views)}, "")
    depth = _with_depth(chosen, manifest.cameras) if options.depth else ()
    layout = DatasetLayout(
        manifest, size, options.mosaic, depth, options.max_gap, options.keep_idle, framing
    )
    return Converter(FORMATS[options.format], layout, scratch)


def _with_depth(chosen: Sequence[Recording], cameras: Sequence[str]) -> tuple[str, ...]:
    found = tuple(name for name in cameras if all(name in each.with_depth for each in chosen))
    if not found:
        raise InstructMoveError("no camera has depth in all of these episodes; leave out --depth")
    return found
