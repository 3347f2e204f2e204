"""The benchmark as a Gymnasium environment: `gymnasium.make("sim_bridge:InstructMove-v0")`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from instructmove_ros.config import load_config, robot_of
from instructmove_ros.config.simulable import require_simulable
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.evaluation.trial import TrialJudge
from instructmove_ros.geometry import Array
from instructmove_ros.robot.action_spaces import ActionSpace
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.tasks.sampling import Conditions, TaskSet, task_name
from instructmove_ros.tasks.workspace import workspace_of
from sim_bridge.gym.actions import EnvActions, frame_space, space_of
from sim_bridge.gym.cameras import EnvCameras
from sim_bridge.gym.info import info_of
from sim_bridge.gym.instruction_space import InstructionSpace
from sim_bridge.renderer import Renderer
from sim_bridge.world import FIRST_STAMP, UnstableError, World

_Observation = dict[str, Any]

_FIXED = (
    "robot",
    "resolution",
    "cameras",
    "quality",
    "render_mode",
    "config",
    "manifest",
    "action_space",
    "workspace",
)
_OPTIONS = ("task", *(name for name in Conditions.model_fields if name not in _FIXED))


class InstructMoveEnv(gymnasium.Env[_Observation, Array]):
    """A task in simulation. `reset(seed=K)` gives `--seed K`'s scene; strict success earns 1."""

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": ["rgb_array"],
        "render_fps": CONTROL_RATE,
    }

    def __init__(
        self,
        task: str = "pick_category",
        resolution: tuple[int, int] | None = None,
        cameras: Sequence[str] | None = None,
        quality: str | None = None,
        render_mode: str | None = None,
        config: str | Path | None = None,
        manifest: str | Path | Manifest | None = None,
        action_space: str | None = None,
        **conditions: Any,
    ) -> None:
        """`conditions` are `robot`, `split`, `objects`, `language`, `wording`, `randomize` and
        `time_limit`. They, `config` and `manifest` are as on the command line. `action_space`
        names one, and is by default the manifest's, or else `joints`."""
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        if isinstance(manifest, str | Path):
            manifest = Manifest.read(Path(manifest).expanduser())
        path = None if config is None else Path(config).expanduser()
        name = conditions.get("robot") or (manifest.robot if manifest else None)
        rig = load_config(path, "sim", robot=name).with_quality(quality)
        require_simulable(rig)
        self._cameras = EnvCameras(rig, resolution, cameras, manifest)
        self._config, self._resolution = self._cameras.config, self._cameras.resolution
        own = {"workspace": workspace_of(rig, self._cameras.given_size)}
        # Only those that were given, since the default time limit depends on the task.
        self._given = Conditions.checked(own | conditions | {"robot": rig.robot}, "").model_dump(
            exclude_unset=True
        )
        self._conditions = _one_task(task, self._given)
        self._conditions.require_room(self._conditions.tasks)
        self._robot = robot = robot_of(self._config)
        self._renderer: Renderer | None = None
        self._judge: TrialJudge | None = None
        self.render_mode = render_mode
        self._actions = EnvActions(robot, rig.limits, space_of(action_space, manifest))
        self._set_spaces()

    def _set_spaces(self) -> None:
        robot = self._robot
        self._range = lower, upper = robot.lower.astype(np.float32), robot.upper.astype(np.float32)
        shapes = {camera: self._cameras.shape(camera) for camera in self._cameras.names}
        self.action_space = spaces.Box(*self._actions.bounds(CONTROL_RATE).astype(np.float32))
        self.observation_space = spaces.Dict(
            images=spaces.Dict({c: spaces.Box(0, 255, s, np.uint8) for c, s in shapes.items()}),
            state=spaces.Box(lower, upper),
            hands=spaces.Dict({name: frame_space(arm) for name, arm in robot.arms.items()}),
            instruction=InstructionSpace(),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        """Starts an episode, for which `options` may set `task` and any condition but `robot`.

        The info's `spec` holds the answer, so keep it from the policy.
        """
        conditions = self._conditions_with(options) if options else self._conditions
        super().reset(seed=seed)
        scene = int(self.np_random.integers(2**53)) if seed is None else seed
        # Any of these may refuse, and the running episode must then go on as it was.
        spec = conditions.spec_of(conditions.tasks[0], scene)
        self._cameras.require_in_view(spec)
        world = World(self._robot, self._config.limits, spec.objects, spec.state)
        judge = TrialJudge(spec, FIRST_STAMP, robot=self._robot)
        renderer = Renderer.of(spec, self._resolution, self._config, depth=False)
        self.close()
        self._world, self._judge, self._renderer = world, judge, renderer
        observation = self._observe(judge, renderer)
        self._actions.begin(self._snapshot.state)
        return observation, {"spec": info_of(spec)}

    def step(self, action: Array) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        """Takes an action for one control period. The last step's info has the verdict."""
        judge, renderer = self._judge, self._renderer
        if judge is None or renderer is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        targets = self._actions.take(action, self._snapshot.state)
        self._actions.pass_period()
        running = judge.stop_reason is None
        self._world.limiter.command(targets, self._world.seconds)
        try:
            self._world.step()
        except UnstableError:
            judge.stop_reason = judge.stop_reason or "fault"
        observation = self._observe(judge, renderer)
        if judge.stop_reason is None:
            return observation, 0.0, False, False, self._actions.info
        verdict, decided = judge.verdict, judge.stop_reason == "decided"
        info = info_of(verdict)
        info.update(self._actions.info)  # A union would be a plain dictionary.
        return observation, float(verdict.success and running), decided, not decided, info

    def actions_in(self, space: ActionSpace) -> EnvActions:
        """A converter for this rig, for a wrapper whose steps are not control periods."""
        return EnvActions(self._robot, self._config.limits, space)

    def render(self) -> Any:
        """All the cameras, side by side."""
        if self._renderer is None or self.render_mode is None:
            return None
        images = self._renderer.draw(self._snapshot, self._robot.cameras).images
        return np.hstack([images[camera].color for camera in self._robot.cameras])

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
        self._renderer = self._judge = None

    def _conditions_with(self, options: dict[str, Any]) -> TaskSet:
        for key in options:
            if key in _FIXED:
                raise InstructMoveError(f"reset cannot change {key}; give it to gymnasium.make")
            if key not in _OPTIONS:
                raise unknown("reset option", key, _OPTIONS)
        changes = {key: value for key, value in options.items() if value is not None}
        task = changes.pop("task", self._conditions.tasks[0])
        return _one_task(task, self._given | changes)

    def _observe(self, judge: TrialJudge, renderer: Renderer) -> _Observation:
        if judge.stop_reason != "fault":
            self._snapshot = self._world.snapshot()
            judge.observe(self._snapshot)
        snapshot = self._snapshot
        images = renderer.draw(snapshot, self._cameras.names).images
        return {
            "images": {name: self._cameras.shown(name, image) for name, image in images.items()},
            # A servo can rest a hair outside its joint's range.
            "state": np.clip(snapshot.state.astype(np.float32), *self._range),
            "hands": {
                name: arm.grasp_frame(snapshot.state[arm.span]).astype(np.float32)
                for name, arm in self._robot.arms.items()
            },
            "instruction": judge.spec.instruction,
        }


def _one_task(task: object, conditions: dict[str, Any]) -> TaskSet:
    return TaskSet.checked(conditions | {"tasks": task_name(str(task))}, "")
