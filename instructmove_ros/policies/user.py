"""A user's own policy class, which sees the cameras, the joints and the instruction only."""

import pkgutil
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.learning.manifest import Manifest
from instructmove_ros.policies.link import Observation, PolicyError, Reply
from instructmove_ros.robot.embodiment import Robot


class ClassLink:
    """Python cannot interrupt a call, so whoever calls must keep the deadline."""

    def __init__(self, name: str, robot: Robot) -> None:
        self._name, self._robot = name, robot
        self._policy: Any = None
        self.cameras = tuple(robot.cameras)
        self.manifest = Manifest(robot=robot.name)

    def connect(self, timeout: float) -> None:
        if self._policy is not None:
            return
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        with self._blamed("could not be loaded"):
            policy = _resolve(self._name)()
            self._act = policy.act
            wanted = getattr(policy, "cameras", self.cameras)
            self.cameras = tuple(choose("camera", name, self._robot.cameras) for name in wanted)
            stated = getattr(policy, "manifest", self.manifest)
            self.manifest = stated if isinstance(stated, Manifest) else Manifest.read(Path(stated))
        self._policy = policy

    def reset(self, timeout: float) -> None:
        if hasattr(self._policy, "reset"):
            with self._blamed("failed in reset"):
                self._policy.reset()

    def infer(self, observation: Observation, timeout: float) -> Reply:
        began = time.monotonic()
        with self._blamed("failed in act"):
            actions = self._act(observation)
            if actions is None:
                raise InstructMoveError("it returned None; return the targets")
            return Reply(np.array(actions, float), time.monotonic() - began)

    def close(self) -> None:
        pass

    @contextmanager
    def _blamed(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # Its `sys.exit` must not end the run.
            if isinstance(error, InstructMoveError):  # It explains itself, and its line is ours.
                raise PolicyError(f"policy {self._name} {what}: {error}") from error
            frame = traceback.extract_tb(error.__traceback__)[-1]
            theirs = Path(frame.filename).is_file() and frame.filename not in (
                __file__,
                pkgutil.__file__,
            )
            where = f" ({frame.filename}, line {frame.lineno})" if theirs else ""
            problem = " ".join(f"{type(error).__name__}: {error}".split())
            raise PolicyError(f"policy {self._name} {what}: {problem}{where}") from error


def _resolve(name: str) -> Any:
    module = name.partition(":")[0]
    try:
        found = pkgutil.resolve_name(name)
    except (ModuleNotFoundError, AttributeError, ValueError):
        if not (module.endswith(".py") and Path(module).is_file()):
            raise
        raise InstructMoveError(
            f"{module} is a file; name its module, as in package.module:Class"
        ) from None
    if isinstance(found, ModuleType):
        raise InstructMoveError(f"that is a module; add its class, as in {module}:Policy")
    return found
