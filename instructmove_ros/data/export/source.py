"""What export needs of a recording, whichever program made it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Literal, NamedTuple, Protocol

from instructmove_ros.backends import Backend
from instructmove_ros.config.cameras import MAX_SIDE, MIN_SIDE
from instructmove_ros.config.poses import Lens
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Robot

Size = tuple[int, int]  # Width and height.


class ImageStream(NamedTuple):
    """The colour or the depth images of one camera."""

    camera: str
    kind: Literal["colour", "depth"] = "colour"


@dataclass(frozen=True, slots=True)
class Label:
    """The facts about an episode that decide whether it is exported."""

    task: str
    split: str
    backend: Backend
    instruction: str
    verdicts: tuple[str, ...]
    """One of success, failure and unknown; then kept, if an operator vouched for it."""
    flaw: str = ""  # Why it is never exported.
    seed: int | None = None  # None unless a seed drew its scene.
    kinds: tuple[str, ...] = ()
    """What sets it apart from a demonstration for training, as `--include` names it."""
    deployed: bool = False
    drawn: Mapping[str, object] = field(default_factory=dict)
    """More of how its scene and goal were drawn, so that an export's entropy can be measured."""


class Span(NamedTuple):
    """The stamps from `start` up to but without `end`, in nanoseconds."""

    start: int
    end: int


class Takeover(NamedTuple):
    """A stretch of a deployed policy's run in which the operator was in control."""

    commanded: Span  # When the latest command was the operator's.
    correction: Span | None  # The part to learn from, if it has one.
    ends_run: bool  # If not, the arms were handed back.


@dataclass(frozen=True, eq=False)
class JointStreams:
    """An episode's joint states and commands, each in the order of its stamps in nanoseconds."""

    states: dict[str, list[tuple[int, Array]]]
    """For each arm, its positions followed by its velocities."""
    commands: dict[str, list[tuple[int, Array]]]
    """For each arm, stamped with the observation that they answer. NaN is a joint left out."""


class FrameStore:
    """An episode's frames, still encoded, in a scratch file: a long one would not fit in memory."""

    def __init__(self, streams: Sequence[ImageStream], file: IO[bytes]) -> None:
        self.stamps: dict[ImageStream, list[int]] = {stream: [] for stream in streams}
        self._file = file
        self._places: dict[ImageStream, list[tuple[int, int]]] = defaultdict(list)

    def add(self, stream: ImageStream, stamp: int, data: bytes) -> None:
        self.stamps[stream].append(stamp)
        self._places[stream].append((self._file.tell(), self._file.write(data)))

    def frame(self, stream: ImageStream, index: int) -> bytes:
        """Reads a frame back. Call it only once all have been added."""
        offset, length = self._places[stream][index]
        self._file.seek(offset)
        return self._file.read(length)


class EpisodeSource(Protocol):
    """One recording, opened for export."""

    robot: Robot
    versions: dict[str, str]  # Of the software that made it, as far as it says.
    camera_rate: int  # Hz.
    is_live: bool  # Whether it was recorded from a running graph.
    is_generated: bool  # Whether `generate` made it, which may push the arms off their commands.

    def label(self) -> Label: ...

    def lens(self, camera: str) -> Intrinsics | None:
        """A camera's first `camera_info`, if it has any."""

    def takeovers(self) -> tuple[Takeover, ...]: ...

    def read(self, store: FrameStore, span: Span | None) -> JointStreams:
        """Reads the joints, and adds the frames of the store's streams to it on the way.

        `span` is one of its corrections, or None for the whole.
        """

    def frames(self, streams: Sequence[ImageStream]) -> Iterator[tuple[ImageStream, bytes]]:
        """The frames of these streams, still encoded, in the order of their stamps."""

    def pixels(self, stream: ImageStream, data: bytes) -> Array:
        """Decodes a frame to RGB (H, W, 3), or to millimetres (H, W) with 0 for no reading."""


def recorded_lenses(source: EpisodeSource, needed: Sequence[str] = ()) -> dict[str, Intrinsics]:
    """By camera, its lens at the size of its images. It is the robot's if none was recorded.

    If only some cameras are `needed`, the others may have no images.
    """
    lenses = {}
    for name, size in _image_sizes(source, needed).items():
        if min(size) < MIN_SIDE or max(size) > MAX_SIDE:
            raise InstructMoveError(f"has images outside {MIN_SIDE} to {MAX_SIDE} pixels")
        lenses[name] = _usable(source.lens(name), size) or source.robot.cameras[name].lens.at(size)
    return lenses


def _usable(lens: Intrinsics | None, size: Size) -> Intrinsics | None:
    """The lens at this size, if a manifest can state it. An uncalibrated camera gives zeros."""
    if lens is None or min(lens.width, lens.height) < 1:
        return None
    for distortion in (lens.distortion[:5], (0,) * 5):  # Another model's may mean nothing here.
        with suppress(ValueError):
            return Lens.of(replace(lens.at(size), distortion=distortion)).intrinsics
    return None


def _image_sizes(source: EpisodeSource, needed: Sequence[str]) -> dict[str, Size]:
    streams = [ImageStream(camera) for camera in source.robot.cameras]
    sizes: dict[ImageStream, Size] = {}
    for stream, data in source.frames(streams):
        if stream not in sizes:
            height, width, _ = source.pixels(stream, data).shape
            sizes[stream] = width, height
        if len(sizes) == len(streams):
            break
    for stream in streams:
        if stream not in sizes and (stream.camera in needed or not needed):
            raise InstructMoveError(f"has no images from {stream.camera}")
    return {stream.camera: sizes[stream] for stream in streams if stream in sizes}
