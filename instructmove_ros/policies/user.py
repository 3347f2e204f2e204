"""A user's own policy class, which sees the cameras, the joints and the instruction only."""

import pkgutil
import sys
import traceback
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.snapshot import Snapshot
from instructmove_ros.tasks.spec import Spec

MAX_CHUNK = 1000


@dataclass(frozen=True, eq=False)
class Observation:
    """What a policy's `act` is given."""

    images: Mapping[str, Array]
    """By camera: height x width x 3 bytes, RGB."""
    depths: Mapping[str, Array]
    """By camera: height x width, 16-bit millimetres; 0 where there is no reading."""
    state: Array
    instruction: str


class UserPolicy:
    """Plays each chunk of actions to its end before it asks for the next."""

    def __init__(self, name: str, robot: Robot) -> None:
        self._name, self._size = name, len(robot.home)
        self._chunk: deque[Array] = deque()
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        with self._blamed("could not be loaded"):
            self._policy = pkgutil.resolve_name(name)()
            self._act = self._policy.act
            wanted = getattr(self._policy, "cameras", robot.cameras)
            self.cameras = tuple(choose("camera", camera, robot.cameras) for camera in wanted)

    @property
    def wants_pictures(self) -> bool:
        return not self._chunk

    def begin(self, spec: Spec) -> None:
        self._instruction = spec.instruction
        self._chunk.clear()
        if hasattr(self._policy, "reset"):
            with self._blamed("failed in reset"):
                self._policy.reset()

    def act(self, snapshot: Snapshot) -> Array:
        if not self._chunk:
            pictures = {camera: snapshot.pictures[camera] for camera in self.cameras}
            observation = Observation(
                images={camera: picture.color.copy() for camera, picture in pictures.items()},
                depths={camera: picture.depth.copy() for camera, picture in pictures.items()},
                state=snapshot.state.copy(),
                instruction=self._instruction,
            )
            with self._blamed("failed in act"):
                chunk = np.array(self._act(observation), float, ndmin=2)
            self._chunk.extend(self._checked(chunk))
        return self._chunk.popleft()

    def _checked(self, chunk: Array) -> Array:
        if chunk.shape[1:] != (self._size,) or not 1 <= len(chunk) <= MAX_CHUNK:
            raise InstructMoveError(
                f"policy {self._name} returned an array of shape {chunk.shape}; "
                f"return {self._size} targets, or up to {MAX_CHUNK} rows of them"
            )
        if not np.isfinite(chunk).all():
            raise InstructMoveError(f"policy {self._name} returned a target that is not finite")
        return chunk

    @contextmanager
    def _blamed(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            theirs = Path(frame.filename).is_file() and frame.filename not in (
                __file__,
                pkgutil.__file__,
            )
            where = f" ({frame.filename}, line {frame.lineno})" if theirs else ""
            problem = " ".join(f"{type(error).__name__}: {error}".split())
            raise InstructMoveError(f"policy {self._name} {what}: {problem}{where}") from error
