"""The manifest: a dataset's rate, units and images. Export writes it; deployment reads it."""

import json
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from instructmove_ros.config.cameras import MAX_SIDE, MIN_SIDE
from instructmove_ros.config.poses import Lenses
from instructmove_ros.data.camera_keys import camera_key
from instructmove_ros.data.images import DEFAULT_RESOLUTION, choose_size
from instructmove_ros.data.legacy_lenses import exported_lenses, legacy_lenses, rig_lenses
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.action_spaces import ActionSpace, action_names, action_spans
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.utils.schema import StrictModel

MANIFEST_PATH = "meta/instructmove.json"  # Within an export.
SOURCES_PATH = "meta/sources.jsonl"
METADATA_KEY = "instructmove_manifest"
"""The key in an openpi server's handshake whose value is the manifest's JSON text."""

_DATA_FIELDS = ("camera_sizes", "lenses", "max_depth", "state", "action", "seeds")
"""A manifest may omit them."""
_SEED_GAP = 100  # Seeds this close share a span, which keeps the manifest small.

_Side = Annotated[int, Field(ge=MIN_SIDE, le=MAX_SIDE)]


class JointGroup(NamedTuple):
    """An arm or its gripper, as a half-open slice of a state or an action."""

    name: str
    start: int
    end: int
    relative: bool
    """Whether it is learnt as an offset from the state, as absolute joints alone can be."""


def joint_groups(robot: Robot, space: ActionSpace = "joints") -> list[JointGroup]:
    """The parts of a state, or of an action in this space."""
    found = []
    for name, span in action_spans(robot, space).items():
        prefix = f"{name}_" if len(robot.arms) > 1 else ""
        gripper = span.stop - 1
        found.append(JointGroup(f"{prefix}arm", span.start, gripper, relative=space == "joints"))
        found.append(JointGroup(f"{prefix}gripper", gripper, span.stop, relative=False))
    return found


class Range(StrictModel):
    """The least and greatest value of each dimension, in the dataset's own units."""

    low: tuple[float, ...]
    high: tuple[float, ...]


class SeedRange(StrictModel):
    """A range of the seeds that drew a dataset's scenes, both ends included."""

    task: str
    split: str
    low: int
    high: int

    @classmethod
    def spanning(cls, scenes: Iterable[tuple[str, str, int]]) -> tuple[Self, ...]:
        """The ranges that cover these scenes, each of which is a task, a split and a seed."""
        spans: list[Self] = []
        for task, split, seed in sorted(scenes):
            joins = spans and spans[-1].contains(task, split, seed, _SEED_GAP)
            low = spans.pop().low if joins else seed
            spans.append(cls(task=task, split=split, low=low, high=seed))
        return tuple(spans)

    def contains(self, task: str, split: str, seed: int, beyond: int = 0) -> bool:
        return (task, split) == (self.task, self.split) and self.low <= seed <= self.high + beyond


class Manifest(StrictModel):
    """What a policy's training data was like. The defaults are this product's conventions."""

    format: Literal[1] = 1
    robot: str = "dual_piperx"
    rate: Annotated[float, Field(ge=1, le=200)] = CONTROL_RATE
    """Frames per second, which is also the rate of a chunk's rows."""
    units: Literal["radians"] = "radians"
    action_space: ActionSpace = "joints"
    """What an action's numbers are. A state is always joints."""
    gripper: Literal["metres", "open_fraction", "closed_fraction"] = "metres"
    """The opening itself, or 0 to 1 with 1 fully open, or 0 to 1 with 1 fully closed."""
    image_size: tuple[_Side, _Side] | None = None
    """Width and height, to which every image is letterboxed. None leaves it as it is."""
    camera_sizes: tuple[tuple[_Side, _Side], ...] = ()
    """The sizes that the episodes were recorded at."""
    lenses: Lenses = Field(default=Lenses(), exclude_if=lambda lenses: not lenses.entries)
    """For each camera that the data has, the lens whose whole view its images show."""
    max_depth: int = Field(default=0, ge=0, le=65535, exclude_if=lambda depth: not depth)
    """The most millimetres that the data's depth can hold. It is 0 if the data has no depth."""
    state: Range | None = None
    action: Range | None = None
    seeds: tuple[SeedRange, ...] = ()

    @model_validator(mode="after")
    def _check_range_sizes(self) -> Self:
        robot = load_robot(self.robot)
        sizes = len(robot.home), len(action_names(robot, self.action_space))
        for span, size in zip((self.state, self.action), sizes, strict=True):
            if span and not len(span.low) == len(span.high) == size:
                raise ValueError(f"a range must have {size} lows and highs for {self.robot}")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads a manifest's file, or that of an export's folder."""
        file = path / MANIFEST_PATH if path.is_dir() else path
        manifest = cls.from_file(file)
        if not manifest.predates_lenses:
            return manifest
        size = choose_size(manifest.camera_sizes, DEFAULT_RESOLUTION)
        lenses = exported_lenses(file.with_name(Path(SOURCES_PATH).name), manifest.robot, size)
        return manifest.model_copy(update={"lenses": Lenses.of(lenses)})

    @property
    def cameras(self) -> tuple[str, ...]:
        """The cameras that the data has. They are the robot's own, unless it has lenses."""
        return tuple(self.lenses.entries or load_robot(self.robot).cameras)

    @property
    def camera_keys(self) -> dict[str, str]:
        """What the dataset calls each of its cameras."""
        return {camera: camera_key(self.robot, camera) for camera in self.cameras}

    @property
    def views(self) -> dict[str, list[Intrinsics]]:
        """By camera, the views that the data may show, with the one to simulate first.

        There are several for an export of release 0.1 whose sources are mixed or unknown.
        """
        found = {camera: [lens.intrinsics] for camera, lens in self.lenses.entries.items()}
        if self.predates_lenses:
            sizes = choose_size(self.camera_sizes, DEFAULT_RESOLUTION), *self.camera_sizes
            for source, size in product((legacy_lenses, rig_lenses), sizes):
                for camera, lens in source(self.robot, size).items():
                    found.setdefault(camera, []).append(lens)
        return found

    @property
    def has_uncertain_views(self) -> bool:
        """Whether it was exported by release 0.1, at a size that a rig too may have recorded."""
        size = choose_size(self.camera_sizes, DEFAULT_RESOLUTION)
        return self.predates_lenses and bool(rig_lenses(self.robot, size))

    @property
    def predates_lenses(self) -> bool:
        """Whether it has an export's sizes and no lenses, as those of release 0.1 do."""
        return bool(self.image_size and self.camera_sizes and not self.lenses.entries)

    @property
    def states_action_space(self) -> bool:
        """Whether its space is more than the default. An earlier export's is, and is joints."""
        return "action_space" in self.model_fields_set or self.action is not None

    def with_action_space(self, space: ActionSpace, source: str) -> Self:
        """The same with the space that `source` states. Raises if it states another itself."""
        if self.states_action_space and space != self.action_space:
            raise InstructMoveError(
                f"the manifest has action_space {self.action_space}, and {source} says {space}; "
                "name the export that trained it, or correct the one that is wrong"
            )
        return self.model_copy(update={"action_space": space})

    def disagreement(self, other: Self) -> tuple[str, str] | None:
        """The first field that differs, as each has it. Either may omit the fields of its data."""
        ours, theirs = self.model_dump(mode="json"), other.model_dump(mode="json")
        for key in ours:
            comparable = key not in _DATA_FIELDS or (ours[key] and theirs.get(key))
            if comparable and ours[key] != theirs[key]:
                first, second = (json.dumps(each[key])[:60] for each in (ours, theirs))
                return f"{key} {first}", f"{key} {second}"
        return None

    def completed_by(self, other: Self) -> Self:
        stated = self.model_dump()
        missing = {key: getattr(other, key) for key in _DATA_FIELDS if not stated.get(key)}
        return self.model_copy(update=missing)

    def to_policy(self, positions: Array, space: ActionSpace = "joints") -> Array:
        """Converts states, or actions (..., A) in `space`, from our units to the dataset's."""
        scale, offset = self._conversion(space)
        return positions * scale + offset

    def from_policy(self, positions: Array, space: ActionSpace = "joints") -> Array:
        scale, offset = self._conversion(space)
        return (positions - offset) / scale

    def _conversion(self, space: ActionSpace) -> tuple[Array, Array]:
        robot = load_robot(self.robot)
        size = len(action_names(robot, space))
        scale, offset = np.ones(size), np.zeros(size)
        if self.gripper != "metres":
            sign, closed = (-1, 1) if self.gripper == "closed_fraction" else (1, 0)
            for name, span in action_spans(robot, space).items():
                scale[span][-1], offset[span][-1] = sign / robot.arms[name].max_opening, closed
        return scale, offset
