"""lerobot's `--env.type=instructmove`. Every lerobot command imports this, so it imports little."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lerobot.configs import parser
from lerobot.envs.configs import EnvConfig

if TYPE_CHECKING:
    from instructmove_ros.data.manifest import Manifest

_PASSED_ON = (
    *("task", "split", "objects", "language", "wording", "randomize", "time_limit"),
    *("resolution", "quality", "config", "mosaic", "training_scenes"),
)
_CONTROL_MODES = {"joints": "position", "hand_poses": "eef_pose"}


@EnvConfig.register_subclass("instructmove")
@dataclass
class InstructMoveEnvConfig(EnvConfig):
    """The options are those of `instructmove evaluate`. The manifest decides robot and rate."""

    task: str | None = "pick_category"
    split: str | None = None
    objects: str | None = None
    language: str | None = None
    wording: str | None = None
    randomize: str | None = None
    time_limit: float | None = None
    resolution: str | None = None
    quality: str | None = None
    config: str | None = None
    # Also gives the frame that `instructmove export --mosaic` adds.
    mosaic: bool = False
    # Takes --seed as it is, and allows the scenes that the policy was trained on.
    training_scenes: bool = False
    # The export that the policy is trained on. By default, the dataset's or the checkpoint's.
    manifest: Path | None = None

    def __post_init__(self) -> None:
        """A mistake must not first show at the evaluation, hours into a training."""
        from sim_bridge.gym.lerobot_env import LerobotEnv

        settings = self.sim_settings()
        LerobotEnv(**settings["kwargs"]["gym_kwargs"]).close()
        self.fps = settings["fps"]

    def sim_settings(self) -> dict[str, Any]:
        from instructmove_ros.robot.action_spaces import action_names
        from instructmove_ros.robot.catalog import load_robot

        manifest = self._manifest()
        robot, space = load_robot(manifest.robot), manifest.action_space
        given = {key: value for key in _PASSED_ON if (value := getattr(self, key)) is not None}
        return {
            "type": "gym",
            "task": self.task,
            "fps": round(manifest.rate),  # For its videos, which take a whole number.
            "control_mode": _CONTROL_MODES.get(space, "delta"),
            "semantics": f"instructmove-{'position' if space == 'joints' else space}-v1",
            "state_names": action_names(robot, "joints"),
            "action_names": action_names(robot, space),
            "robot_type": manifest.robot,
            "kwargs": {
                "gym_id": "sim_bridge/Lerobot-v0",
                "gym_kwargs": given | {"manifest": manifest.model_dump_json()},
            },
        }

    def _manifest(self) -> "Manifest":
        """lerobot tells an environment nothing of the policy, so this reads the command line."""
        from instructmove_ros.data.manifest import Manifest
        from instructmove_ros.policies.lerobot.checkpoint import Checkpoint, training_manifest

        root, repo, settings = map(
            parser.parse_arg, ("dataset.root", "dataset.repo_id", "config_path")
        )
        if root or repo:
            return training_manifest(root and Path(root), repo or "", self.manifest)
        if settings and parser.parse_arg("resume"):
            folder = settings.removesuffix("train_config.json") or "."
            return Checkpoint.find(folder).manifest(self.manifest)
        if checkpoint := parser.get_path_arg("policy"):
            return Checkpoint.find(checkpoint).manifest(self.manifest)
        if settings and not self.manifest:
            raise ValueError(f"{settings} must give env.manifest, the export's folder")
        return Manifest.read(self.manifest) if self.manifest else Manifest()
