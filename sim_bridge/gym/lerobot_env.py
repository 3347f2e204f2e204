"""The Gymnasium environment as lerobot takes one: in an export's keys, units, size and rate."""

import math
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from instructmove_ros.config.cameras import parse_resolution
from instructmove_ros.data.camera_keys import MOSAIC_KEY, camera_key, mosaic_of
from instructmove_ros.data.images import MOSAIC_SIZE
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.action_spaces import ActionSpace, hand_poses
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.tasks.sampling import TaskSet, task_name
from instructmove_ros.user_options import EVALUATION_SEED
from sim_bridge.gym.env import InstructMoveEnv

_Observation = dict[str, Any]


class LerobotEnv(gymnasium.Env[_Observation, Array]):
    """`InstructMoveEnv` for lerobot. A step lasts one dataset frame, and success is strict."""

    def __init__(
        self,
        task: str,
        manifest: str,
        *,
        resolution: str | None = None,
        quality: str | None = None,
        config: str | None = None,
        mosaic: bool = False,
        training_scenes: bool = False,
        **conditions: Any,
    ) -> None:
        """`manifest` is JSON text."""
        self._manifest = own = Manifest.checked(manifest, "the manifest")
        size = parse_resolution(resolution) if resolution else None
        joints = own.model_copy(update={"action_space": "joints", "action": None})
        self._env = InstructMoveEnv(
            task, size, quality=quality, config=config, manifest=joints, **conditions
        )
        self._actions = self._env.actions_in(own.action_space)
        self._mosaic, self._training_scenes = mosaic, training_scenes
        self._steps = self._periods = 0
        self.task, self.task_description = task_name(task), ""
        scenes = TaskSet.checked(conditions | {"tasks": task, "robot": own.robot}, "")
        seconds = scenes.spec_of(self.task, 0).time_limit
        self._max_episode_steps = math.ceil(seconds * own.rate) + 1  # The judge ends it first.
        self.action_space = self._box(own.action_space)
        self._states = {"agent_pos": self._box("joints"), "hands": self._box("hand_poses")}
        images = cast(Any, self._env.observation_space)["images"]
        pixels = {camera_key(own.robot, camera): space for camera, space in images.items()}
        if mosaic:
            pixels[MOSAIC_KEY] = spaces.Box(0, 255, (*MOSAIC_SIZE[::-1], 3), np.uint8)
        self.observation_space = spaces.Dict(
            {"pixels": spaces.Dict([*pixels.items()]), **self._states}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        """Starts an episode. A low seed counts from evaluation's, to avoid training scenes."""
        super().reset(seed=seed)
        if seed is not None and seed < EVALUATION_SEED and not self._training_scenes:
            seed += EVALUATION_SEED
        self._latest, info = self._env.reset(seed=seed, options=options)
        self._steps = self._periods = 0
        self._actions.begin(self._latest["state"].astype(float))
        self.task_description, spec = self._latest["instruction"], info["spec"]
        scene = spec["task"], spec["split"], spec["seed"]
        trained = any(span.contains(*scene) for span in self._manifest.seeds)
        if trained and not self._training_scenes:
            raise InstructMoveError(
                f"the policy was trained on seed {spec['seed']}; "
                "set another --seed, or --env.training_scenes=true"
            )
        return self._observation(), {"is_success": False}

    def step(self, action: Array) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        action = self._manifest.from_policy(np.asarray(action, float), self._manifest.action_space)
        targets = self._actions.take(action, self._latest["state"])
        self._steps += 1
        due = round(self._steps * CONTROL_RATE / self._manifest.rate)
        reward, terminated, truncated = 0.0, False, False
        while self._periods < due and not (terminated or truncated):
            self._latest, reward, terminated, truncated, _ = self._env.step(targets)
            self._actions.pass_period()
            self._periods += 1
        info = {"is_success": reward > 0} | self._actions.info
        return self._observation(), reward, terminated, truncated, info

    def close(self) -> None:
        self._env.close()

    def _observation(self) -> _Observation:
        robot, images = self._manifest.robot, self._latest["images"]
        pixels = {camera_key(robot, camera): image for camera, image in images.items()}
        if self._mosaic:
            pixels[MOSAIC_KEY] = mosaic_of(pixels)
        state = self._manifest.to_policy(self._latest["state"])
        rows = {"agent_pos": state, "hands": hand_poses(state[None], self._actions.robot)[0]}
        return {"pixels": pixels} | {
            key: np.clip(rows[key].astype(np.float32), box.low, box.high)
            for key, box in self._states.items()
        }

    def _box(self, space: ActionSpace) -> spaces.Box:
        ends = self._env.actions_in(space).bounds(self._manifest.rate)
        return spaces.Box(*np.sort(self._manifest.to_policy(ends, space), 0).astype(np.float32))
