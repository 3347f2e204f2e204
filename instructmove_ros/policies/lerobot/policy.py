"""A lerobot checkpoint as a policy class, through lerobot's own policies and processors."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.processor import policy_output_to_transition, transition_to_policy_action
from lerobot.utils.import_utils import register_third_party_plugins
from safetensors import safe_open

from instructmove_ros.data.camera_keys import DEPTHS, MOSAIC_KEY, mosaic_of
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.policies.policy import Observation
from instructmove_ros.policies.transforms import hand_row
from instructmove_ros.robot.catalog import load_robot

_STATE, _HANDS, _IMAGES = "observation.state", "observation.hands", "observation.images."
# Their chunks depend on the observation alone, though lerobot declares that any may keep state.
_STATELESS = ("act", "groot", "pi0", "pi05", "smolvla")
_TAKE_STACKED_FRAMES = ("diffusion", "pi05")


class LerobotModel:
    """A checkpoint's policy between its two processors."""

    def __init__(self, folder: Path, manifest: Manifest, overrides: Mapping[str, str]) -> None:
        self.config = config = _config(folder, overrides)
        policy_class = get_policy_class(config.type)
        self.policy = policy_class.from_pretrained(folder, config=config, strict=True)
        if config.type.startswith("pi0"):
            _check_loaded(self.policy, folder)
        self.policy.to(config.device).eval()
        self._preprocess, self._postprocess = make_pre_post_processors(
            config,
            pretrained_path=str(folder),
            preprocessor_overrides={"device_processor": {"device": config.device}},
        )
        self.manifest = manifest
        maps = (getattr(step, "rename_map", {}) for step in self._preprocess.steps)
        renamed = {old: new for each in maps for old, new in each.items()}
        self.takes_hands = renamed.get(_HANDS, _HANDS) in config.input_features
        self.images = _images(config, renamed, manifest)
        """The cameras that make up each of the dataset's images that it takes, by key."""

    def reset(self) -> None:
        for each in (self.policy, self._preprocess, self._postprocess):
            each.reset()

    def run(self, method: str, inputs: dict[str, Any]) -> Array:
        device = torch.device(self.config.device).type
        with torch.inference_mode(), torch.autocast(device, enabled=self.config.use_amp):
            output = getattr(self.policy, method)(self._preprocess(inputs))
            actions = self._postprocess(
                transition_to_policy_action(policy_output_to_transition(output))
            )
        return actions.float().cpu().numpy()

    def inputs(self, observations: Sequence[Observation]) -> dict[str, Any]:
        """Observations as tensors, in the form of a batch from the dataset."""
        states = np.array([each.state for each in observations], np.float32)
        inputs = {_STATE: torch.from_numpy(states), "task": [o.instruction for o in observations]}
        if self.takes_hands:
            hands = [hand_row(each, load_robot(self.manifest.robot)) for each in observations]
            inputs[_HANDS] = torch.from_numpy(np.array(hands, np.float32))
        for key, cameras in self.images.items():
            images = np.array([self._image(key, cameras, each) for each in observations])
            inputs[key] = torch.from_numpy(images).permute(0, 3, 1, 2).contiguous() / 255
        return inputs

    def _image(self, key: str, cameras: Sequence[str], observation: Observation) -> Array:
        if key != _IMAGES + MOSAIC_KEY:
            return observation.images[cameras[0]]
        keys = self.manifest.camera_keys
        return mosaic_of({keys[camera]: observation.images[camera] for camera in cameras})


class _Policy:
    def __init__(self, model: LerobotModel) -> None:
        self._model, self.manifest = model, model.manifest
        self.cameras = list(dict.fromkeys(c for each in model.images.values() for c in each))


class StatefulPolicy(_Policy):
    """A policy that may keep state within a trial, as ACT's temporal ensembling does."""

    def __init__(self, model: LerobotModel, rows: int | None) -> None:
        """With no `rows`, it must be asked at every step."""
        super().__init__(model)
        self._rows = rows

    def reset(self) -> None:
        self._model.reset()

    def act(self, observation: Observation) -> Array:
        inputs = self._model.inputs([observation])
        if self._rows is None:
            return self._model.run("select_action", inputs)[0]
        return self._model.run("predict_action_chunk", inputs)[0, : self._rows]


class StatelessPolicy(_Policy):
    """A policy that keeps nothing between calls, so that trials can share it."""

    def __init__(
        self, model: LerobotModel, rows: int, offsets: Mapping[str, Sequence[int]]
    ) -> None:
        """`offsets` has the frames of each input that has a time axis."""
        super().__init__(model)
        self._rows, self._offsets = rows, offsets
        self.history = sorted({offset for each in offsets.values() for offset in each} - {0})

    def act_batch(self, observations: Sequence[Observation]) -> Array:
        inputs = self._model.inputs(observations)
        frames = {0: inputs.copy()}
        for index, offset in enumerate(self.history):
            frames[offset] = self._model.inputs([each.history[index] for each in observations])
        times = torch.tensor([[each.time * self.manifest.rate] for each in observations]).round()
        for key, offsets in self._offsets.items():
            inputs[key] = torch.stack([frames[offset][key] for offset in offsets], dim=1)
            inputs[f"{key}_is_pad"] = times + torch.tensor(offsets) < 0
        self._model.reset()
        return self._model.run("predict_action_chunk", inputs)[:, : self._rows]


def load_policy(
    folder: Path, manifest: Manifest, overrides: Mapping[str, str]
) -> StatelessPolicy | StatefulPolicy:
    model = LerobotModel(folder, manifest, overrides)
    config = model.config
    with suppress(ValueError):  # Raised if one observation does not decide a chunk.
        spec = model.policy.chunk_inference_spec()
        if config.type in _STATELESS or not spec.retains_session_state:
            return StatelessPolicy(model, spec.execution_steps, {})
        return StatefulPolicy(model, spec.execution_steps)
    if config.type not in _TAKE_STACKED_FRAMES:
        return StatefulPolicy(model, None)
    of_images, of_state = (
        getattr(config, f"{kind}_observation_delta_indices", None)
        or config.observation_delta_indices
        for kind in ("image", "state")
    )
    offsets = dict.fromkeys(model.images, of_images) | {_STATE: of_state}
    offsets[_HANDS] = model.takes_hands and config.observation_delta_indices
    return StatelessPolicy(model, config.n_action_steps, {k: v for k, v in offsets.items() if v})


def _config(folder: Path, overrides: Mapping[str, str]) -> Any:
    register_third_party_plugins()
    config = PreTrainedConfig.from_pretrained(folder)
    if overrides:
        names = [each.name for each in fields(config) if each.name != "trust_remote_code"]
        flags = [f"--{choose('argument', key, names)}={value}" for key, value in overrides.items()]
        config = PreTrainedConfig.from_pretrained(folder, cli_overrides=flags)
    if hasattr(config, "pretrained_backbone_weights"):
        config.pretrained_backbone_weights = None  # A pickle to download, and then to overwrite.
    return config


def _images(config: Any, renamed: Mapping[str, str], manifest: Manifest) -> dict[str, list[str]]:
    keys = manifest.camera_keys
    depths = (DEPTHS + key for key in keys.values())
    if depth := next((k for k in depths if renamed.get(k, k) in config.input_features), None):
        raise InstructMoveError(
            f"it takes {depth}, and a lerobot checkpoint is given no depth; train it with the "
            "--policy.input_features in the export's README.md, or wrap it in a policy class"
        )
    cameras = sorted(keys, key=keys.__getitem__)
    ours = {_IMAGES + keys[camera]: [camera] for camera in cameras}
    ours[_IMAGES + MOSAIC_KEY] = cameras
    taken = {k: v for k, v in ours.items() if renamed.get(k, k) in config.input_features}
    if config.image_features and not taken:
        raise InstructMoveError(
            f"it takes the images {', '.join(config.image_features)}, and an export has "
            f"{', '.join(ours)}; train it on an export"
        )
    return taken


def _check_loaded(policy: Any, folder: Path) -> None:
    """Raises if a weight was not loaded. lerobot's pi0 loader only prints that, and goes on."""
    aliases: dict[int, list[tuple[str, Any]]] = {}
    for name, parameter in policy.named_parameters(remove_duplicate=False):
        aliases.setdefault(id(parameter), []).append((name, parameter))
    with safe_open(folder / "model.safetensors", "pt") as file:
        stored = set(file.keys())
        for each in aliases.values():
            if not any(
                name in stored and torch.equal(file.get_tensor(name).to(value), value)
                for name, value in each
            ):
                raise InstructMoveError(
                    f"lerobot did not load its weight {each[0][0]}; "
                    "use the release of lerobot that trained it"
                )
