"""The facts about a dataset that no policy server states. Export writes them; deployment reads."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot, load_robot
from instructmove_ros.utils.schema import StrictModel

MANIFEST_PATH = "meta/instructmove.json"
"""In an export."""
METADATA_KEY = "instructmove_manifest"
"""In an openpi server's handshake, where its value is the manifest's JSON text."""

CAMERA_KEYS = {
    "overhead": "cam_high",
    "left_wrist": "cam_left_wrist",
    "right_wrist": "cam_right_wrist",
    "ext1": "cam_high",
    "wrist": "cam_left_wrist",
    "ext2": "cam_right_wrist",
}
"""ALOHA's names, which datasets use for both robots since the trainers know them."""
MOSAIC_KEY = "cam_concatenated"

_OF_THE_DATA = ("camera_sizes", "state", "action", "seeds")  # They change no conversion.
_SEED_GAP = 100  # Seeds this close share a span, which keeps the manifest small.

_Side = Annotated[int, Field(ge=16, le=2048)]


class Range(StrictModel):
    """For each dimension, in the dataset's own units."""

    low: tuple[float, ...]
    high: tuple[float, ...]


class Seeds(StrictModel):
    """A span of the scenes that the episodes were of, both ends included."""

    task: str
    split: str
    low: int
    high: int

    @classmethod
    def spanning(cls, scenes: Iterable[tuple[str, str, int]]) -> tuple[Self, ...]:
        """Each scene is a task, a split and a seed."""
        spans: list[Self] = []
        for task, split, seed in sorted(scenes):
            joins = spans and spans[-1].holds(task, split, seed, _SEED_GAP)
            spans.append(
                cls(task=task, split=split, low=spans.pop().low if joins else seed, high=seed)
            )
        return tuple(spans)

    def holds(self, task: str, split: str, seed: int, beyond: int = 0) -> bool:
        return (task, split) == (self.task, self.split) and self.low <= seed <= self.high + beyond


class Manifest(StrictModel):
    """The defaults are this product's own conventions."""

    format: Literal[1] = 1
    robot: str = "dual_piperx"
    rate: Annotated[float, Field(ge=1, le=200)] = CONTROL_RATE
    """Of frames, and so of the rows of a chunk, in hertz."""
    units: Literal["radians"] = "radians"
    gripper: Literal["metres", "open_fraction", "closed_fraction"] = "metres"
    """The opening itself, or 0 to 1 with 1 fully open, or 0 to 1 with 1 fully closed."""
    image_size: tuple[_Side, _Side] | None = None
    """Width and height, to which every image is letterboxed. None leaves it as it is."""
    camera_sizes: tuple[tuple[_Side, _Side], ...] = ()
    """Those that the episodes were recorded at."""
    state: Range | None = None
    action: Range | None = None
    seeds: tuple[Seeds, ...] = ()

    @model_validator(mode="after")
    def _fits_the_robot(self) -> Self:
        size = len(load_robot(self.robot).home)
        for span in filter(None, (self.state, self.action)):
            if not len(span.low) == len(span.high) == size:
                raise ValueError(f"a range must have {size} lows and highs for {self.robot}")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        """From the file, or from the folder of the export that holds it."""
        return cls.from_file(path / MANIFEST_PATH if path.is_dir() else path)

    def disagreement(self, other: Self) -> tuple[str, str] | None:
        """What each says of the first fact on which they differ. One may leave out its data's."""
        ours, theirs = self.model_dump(mode="json"), other.model_dump(mode="json")
        for key in ours:
            both_say = key not in _OF_THE_DATA or (ours[key] and theirs[key])
            if both_say and ours[key] != theirs[key]:
                first, second = (json.dumps(each[key])[:60] for each in (ours, theirs))
                return f"{key} {first}", f"{key} {second}"
        return None

    def completed_by(self, other: Self) -> Self:
        missing = {key: getattr(other, key) for key in _OF_THE_DATA if not getattr(self, key)}
        return self.model_copy(update=missing)

    def to_policy(self, positions: Array) -> Array:
        """States or actions (..., D), from our units to the dataset's."""
        scale, offset = self._conversion(load_robot(self.robot))
        return positions * scale + offset

    def from_policy(self, positions: Array) -> Array:
        scale, offset = self._conversion(load_robot(self.robot))
        return (positions - offset) / scale

    def _conversion(self, robot: Robot) -> tuple[Array, Array]:
        scale, offset = np.ones(len(robot.home)), np.zeros(len(robot.home))
        for arm in robot.arms.values() if self.gripper != "metres" else ():
            flipped = self.gripper == "closed_fraction"
            scale[arm.span][-1] = (-1 if flipped else 1) / arm.max_opening
            offset[arm.span][-1] = flipped
        return scale, offset
