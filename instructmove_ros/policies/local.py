"""A user's own policy class, which sees the cameras, the joints and the instruction only."""

import pkgutil
import random
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.policies.cameras import require_cameras
from instructmove_ros.policies.class_fingerprint import class_fingerprint, track_opened_files
from instructmove_ros.policies.history import frame_offsets
from instructmove_ros.policies.options import Arguments
from instructmove_ros.policies.policy import Observation, Reply, seed_of
from instructmove_ros.robot.action_spaces import space_named
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.utils.source_files import search_working_directory


class LocalClient:
    """The `PolicyClient` for a class. Python cannot interrupt it, so callers keep the deadline."""

    def __init__(self, name: str, robot: Robot, arguments: Arguments = ()) -> None:
        self._name, self._robot, self._arguments = name, robot, dict(arguments)
        self._policy: Any = None
        self.cameras, self.declares_cameras = tuple(robot.cameras), False
        self.history: tuple[int, ...] = ()
        self.manifest, self.declares_manifest = Manifest(robot=robot.name), False
        self.fingerprint = Fingerprint()

    def connect(self, timeout: float) -> None:
        if self._policy is not None:
            return
        with self._as_policy_error("could not be loaded"):
            _seed_generators(0)
            policy, self.fingerprint = self._load()
            if not hasattr(policy, "act") and not hasattr(policy, "act_batch"):
                raise InstructMoveError("it has no attribute 'act'; give it that method")
            self.history = frame_offsets(getattr(policy, "history", 0))
            if (own := getattr(policy, "manifest", None)) is not None:
                self.manifest = own if isinstance(own, Manifest) else Manifest.read(Path(own))
                self.declares_manifest = True
            # A class may hold a Gymnasium space under this name, which says nothing to us.
            if isinstance(space := getattr(policy, "action_space", None), str):
                self.manifest = self.manifest.with_action_space(space_named(space), "the class")
            self.declares_cameras = hasattr(policy, "cameras")
            wanted = getattr(policy, "cameras", self.cameras)
            self.cameras = require_cameras(wanted, self._robot, self.manifest)
        self._policy = policy

    @property
    def takes_batches(self) -> bool:
        return hasattr(self._policy, "act_batch")

    def require_batches(self) -> None:
        if not self.takes_batches:
            raise PolicyError(
                f"policy {self._name} answers one trial at a time, having no act_batch; "
                "leave out --batch"
            )

    def reset(self, timeout: float, seed: int = 0) -> None:
        _seed_generators(seed)
        if hasattr(self._policy, "reset"):
            with self._as_policy_error("failed in reset"):
                self._policy.reset()

    def infer(self, observation: Observation, timeout: float) -> Reply:
        if not hasattr(self._policy, "act"):
            return self.infer_batch([observation])[0]
        _seed_generators(observation.seed)
        began = time.monotonic()
        with self._as_policy_error("failed in act"):
            return _reply(self._policy.act(observation), time.monotonic() - began)

    def infer_batch(self, observations: list[Observation]) -> list[Reply]:
        first, *others = seeds = [observation.seed for observation in observations]
        _seed_generators(seed_of(*seeds) if others else first)
        began, count = time.monotonic(), len(observations)
        with self._as_policy_error("failed in act_batch"):
            chunks = self._policy.act_batch(observations)
            chunks = [] if chunks is None else list(chunks)
            if len(chunks) != count:
                raise InstructMoveError(
                    f"it returned {len(chunks)} chunks for {count} observations; return one each"
                )
            return [_reply(chunk, time.monotonic() - began) for chunk in chunks]

    def close(self) -> None:
        pass

    def _load(self) -> tuple[Any, Fingerprint]:
        search_working_directory()
        with track_opened_files(self._name, self._arguments):
            kind = _resolve(self._name)
            _seed_generators(0)  # The module may have imported torch.
            policy = kind(**self._arguments)
        return policy, class_fingerprint(self._name, self._arguments, policy)

    @contextmanager
    def _as_policy_error(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # Its `sys.exit` must not end the run.
            if isinstance(error, InstructMoveError):  # It explains itself, and its line is ours.
                raise PolicyError(f"policy {self._name} {what}: {error}") from error
            frame = traceback.extract_tb(error.__traceback__)[-1]
            ours = frame.filename in (__file__, pkgutil.__file__)
            theirs = Path(frame.filename).is_file() and not ours
            where = f" ({frame.filename}, line {frame.lineno})" if theirs else ""
            problem = " ".join(f"{type(error).__name__}: {error}".split())
            raise PolicyError(f"policy {self._name} {what}: {problem}{where}") from error


def _reply(actions: Any, seconds: float) -> Reply:
    """Wraps actions. A non-array is a bad action of one trial, and not an error of its batch."""
    if actions is None:
        return Reply(np.empty(0), seconds, "returned None; return the targets")
    try:
        return Reply(np.asarray(actions, float).copy(), seconds)
    except (ValueError, TypeError) as error:
        return Reply(np.empty(0), seconds, f"returned no array of numbers ({error})")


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


def _seed_generators(seed: int) -> None:
    """Seeds Python, NumPy and, if imported, torch, so that a sampling policy repeats its trials."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
