"""What export needs of a recording, whichever program made it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Literal, NamedTuple, Protocol

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot

Size = tuple[int, int]
"""Width and height."""


class ImageStream(NamedTuple):
    camera: str
    kind: Literal["colour", "depth"] = "colour"


@dataclass(frozen=True, slots=True)
class Label:
    """What selection goes by."""

    task: str
    split: str
    backend: str
    instruction: str
    verdicts: tuple[str, ...]
    """One of success, failure and unknown; then kept, if an operator vouched for it."""
    flaw: str = ""
    """Why it is never exported."""
    seed: int | None = None
    """None unless a seed drew its scene."""
    kinds: tuple[str, ...] = ()
    """What sets it apart from a demonstration for training, as `--include` names it."""
    deployed: bool = False
    drawn: Mapping[str, object] = field(default_factory=dict)
    """More of how its scene and goal were drawn, so that an export's entropy can be measured."""


@dataclass(frozen=True, eq=False)
class JointStreams:
    """An episode's joints. Each list is in the order of its stamps, in nanoseconds."""

    states: dict[str, list[tuple[int, Array]]]
    """For each arm, its positions followed by its velocities."""
    commands: dict[str, list[tuple[int, Array]]]
    """For each arm, stamped with the observation that they answer. NaN is a joint left out."""


class FrameStore:
    """An episode's frames, still encoded, in a scratch file: a long one would not fit in memory."""

    def __init__(self, views: Sequence[ImageStream], file: IO[bytes]) -> None:
        self.stamps: dict[ImageStream, list[int]] = {view: [] for view in views}
        self._file = file
        self._places: dict[ImageStream, list[tuple[int, int]]] = defaultdict(list)

    def add(self, view: ImageStream, stamp: int, data: bytes) -> None:
        self.stamps[view].append(stamp)
        self._places[view].append((self._file.tell(), self._file.write(data)))

    def frame(self, view: ImageStream, index: int) -> bytes:
        """Once all have been added."""
        offset, length = self._places[view][index]
        self._file.seek(offset)
        return self._file.read(length)


class EpisodeSource(Protocol):
    robot: Robot
    versions: dict[str, str]
    """Of the software that made it, as far as it says."""

    def label(self) -> Label: ...

    def read(self, film: FrameStore) -> JointStreams:
        """Adds the frames of the film's views to it on the way."""

    def frames(self, views: Sequence[ImageStream]) -> Iterator[tuple[ImageStream, bytes]]:
        """Still encoded, in the order of their stamps."""

    def pixels(self, view: ImageStream, data: bytes) -> Array:
        """RGB, or millimetres with 0 for no reading."""


def camera_sizes(source: EpisodeSource) -> set[Size]:
    views = [ImageStream(camera) for camera in source.robot.cameras]
    sizes: dict[ImageStream, Size] = {}
    for view, data in source.frames(views):
        if view not in sizes:
            height, width, _ = np.shape(source.pixels(view, data))
            sizes[view] = width, height
        if len(sizes) == len(views):
            return set(sizes.values())
    missing = next(view.camera for view in views if view not in sizes)
    raise InstructMoveError(f"has no images from {missing}")
