"""Makes one training dataset of many recordings."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.export.aloha import Aloha
from instructmove_ros.export.conversion import Dataset, Layout, Part, convert
from instructmove_ros.export.lerobot_v2 import LeRobotV2
from instructmove_ros.export.lerobot_v3 import LeRobotV3
from instructmove_ros.export.recipes import write_recipes
from instructmove_ros.export.selection import Candidate, Filter, Omissions, fault_of, select
from instructmove_ros.export.source import Size
from instructmove_ros.export.staging import staged
from instructmove_ros.learning.manifest import MANIFEST_PATH, Manifest, Range
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.trials.terminal import progress
from instructmove_ros.workers import spread

FORMATS: dict[str, type[Dataset]] = {
    "lerobot-v2.1": LeRobotV2,
    "lerobot-v3.0": LeRobotV3,
    "aloha-hdf5": Aloha,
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
    workers: int = 1

    def __post_init__(self) -> None:
        if self.depth and self.format != "aloha-hdf5":
            raise InstructMoveError("only aloha-hdf5 holds depth; use that, or leave out --depth")
        if self.size and self.format != "aloha-hdf5" and any(side % 2 for side in self.size):
            raise InstructMoveError("a video needs an even width and height; change --size")


@dataclass
class Totals:
    episodes: int = 0
    frames: int = 0
    omitted: Omissions = field(default_factory=Omissions)


def export(paths: Sequence[Path], out: Path, job: Export, warn: Callable[[str], None]) -> Totals:
    totals = Totals()
    with staged(out) as folder:
        chosen = select(paths, job.wanted, job.instructions, job.workers, totals.omitted)
        try:
            if chosen:
                layout = _layout(chosen, job)
                for warning in _warnings(chosen, layout):
                    warn(warning)
                manifest = _write(folder, chosen, job, layout, totals)
        finally:
            for fault in totals.omitted.faults:
                warn(f"left out: {fault}")
        if not totals.episodes:
            raise InstructMoveError(f"nothing to export; left out {totals.omitted}")
        (folder / MANIFEST_PATH).write_text(manifest.model_dump_json(indent=2) + "\n")
        name = out.resolve().name
        write_recipes(folder, manifest, name=name, format=job.format, mosaic=job.mosaic)
    return totals


def _layout(chosen: Sequence[Candidate], job: Export) -> Layout:
    """Unless a size is given it is the smallest recorded, so that no picture is enlarged."""
    robots = {candidate.robot: candidate.path for candidate in chosen}
    if len(robots) > 1:
        examples = " and ".join(f"{robot} ({path})" for robot, path in robots.items())
        raise InstructMoveError(f"these episodes are of {examples}; export each robot by itself")
    sizes = sorted({size for candidate in chosen for size in candidate.sizes})
    width, height = job.size or min(sizes, key=lambda size: size[0] * size[1])
    if job.format != "aloha-hdf5":
        width, height = width + width % 2, height + height % 2
    fields = {"robot": chosen[0].robot, "rate": job.rate, "gripper": job.gripper}
    manifest = Manifest.checked(fields | {"image_size": (width, height), "camera_sizes": sizes}, "")
    return Layout(manifest, (width, height), job.mosaic, job.depth, job.max_gap)


def _warnings(chosen: Sequence[Candidate], layout: Layout) -> list[str]:
    found = []
    sizes = layout.manifest.camera_sizes
    ratios = [width / height for width, height in sizes]
    if max(ratios) > 1.02 * min(ratios):
        found.append(
            f"the pictures differ in aspect ratio ({', '.join(f'{w}x{h}' for w, h in sizes)}), so "
            "black bars tell their sources apart; generate with the rig's ratio to avoid that"
        )
    splits = Counter(c.label.split for c in chosen if c.label.split.startswith("unseen"))
    for split, count in splits.items():
        found.append(f"the held-out split {split} is in {count} episodes; --split seen omits them")
    return found


def _write(
    folder: Path, chosen: Sequence[Candidate], job: Export, layout: Layout, totals: Totals
) -> Manifest:
    """Writes the episodes, and returns the manifest with their ranges."""
    kind, scratch = FORMATS[job.format], folder / "parts"
    low = np.full((2, len(layout.joint_names)), np.inf)
    high = -low
    scratch.mkdir()
    (folder / SOURCES_PATH).parent.mkdir()
    converted = spread(partial(_convert, kind, layout, scratch), [*enumerate(chosen)], job.workers)
    with closing(kind(folder, layout)) as dataset, closing(converted):
        with (folder / SOURCES_PATH).open("w") as sources, progress(len(chosen)) as advance:
            for part in _in_order(converted):
                if isinstance(part, str):
                    totals.omitted.add_fault(part)
                    advance("")
                    continue
                dataset.add(part)
                shutil.rmtree(part.folder)
                sources.write(_provenance(totals.episodes, part))
                both = np.stack([part.table.state, part.table.action])
                low, high = np.minimum(low, both.min(1)), np.maximum(high, both.max(1))
                totals.episodes, totals.frames = totals.episodes + 1, totals.frames + both.shape[1]
                advance(f'{part.table.source.path.name} "{part.table.source.label.instruction}"')
        if not totals.episodes:
            return layout.manifest
        dataset.finish()
    shutil.rmtree(scratch)
    state, action = (Range(low=a, high=b) for a, b in zip(low.tolist(), high.tolist(), strict=True))
    return layout.manifest.model_copy(update={"state": state, "action": action})


def _convert(
    kind: type[Dataset], layout: Layout, scratch: Path, item: tuple[int, Candidate]
) -> tuple[int, Part | str]:
    number, candidate = item
    try:
        return number, convert(kind, layout, candidate, scratch / str(number))
    except InstructMoveError as error:
        return number, fault_of(candidate.path, error)


def _in_order(
    converted: Generator[tuple[int, Part | str], None, None],
) -> Generator[Part | str, None, None]:
    """So that the dataset is the same whichever worker finished first."""
    early, due = {}, 0
    for number, part in converted:
        early[number] = part
        while due in early:
            yield early.pop(due)
            due += 1


def _provenance(index: int, part: Part) -> str:
    source = part.table.source
    line = {
        "episode_index": index,
        "source": str(source.path),
        "task": source.label.task,
        "backend": source.label.backend,
        "verdicts": source.label.verdicts,
        "start": part.table.start,
    }
    return json.dumps(line) + "\n"
