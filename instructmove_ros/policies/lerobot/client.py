"""Loads a lerobot checkpoint as a policy class."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from instructmove_ros.data.policy_fingerprint import Fingerprint, digest, file_digests
from instructmove_ros.policies.lerobot.checkpoint import PREFIX, Checkpoint
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.options import Arguments
from instructmove_ros.robot.embodiment import Robot


class LerobotClient(LocalClient):
    """The client for a checkpoint. Making it may download one, outside the policy's deadlines."""

    def __init__(
        self, name: str, robot: Robot, arguments: Arguments, manifest: Path | None
    ) -> None:
        super().__init__(name, robot, arguments)
        with self._as_policy_error("could not be loaded"):
            self._checkpoint = Checkpoint.find(name.removeprefix(PREFIX))
            self.manifest = self._checkpoint.manifest(manifest)

    def _load(self) -> tuple[Any, Fingerprint]:
        from instructmove_ros.policies.lerobot.policy import load_policy

        fingerprint = Fingerprint(
            code=digest(("lerobot", version("lerobot"))),
            arguments=digest(self._arguments),
            weights=digest(file_digests(self._checkpoint.files)),
        )
        return load_policy(self._checkpoint.folder, self.manifest, self._arguments), fingerprint
