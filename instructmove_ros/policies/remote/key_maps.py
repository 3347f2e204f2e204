"""Under which keys a server expects the images and the state, and returns the actions."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from instructmove_ros.data.camera_keys import MOSAIC_KEY, camera_key, roboorchard_key
from instructmove_ros.data.manifest import joint_groups
from instructmove_ros.errors import InstructMoveError, choose, prefix_errors
from instructmove_ros.geometry import Array
from instructmove_ros.policies.policy import Observation
from instructmove_ros.policies.remote.codec import field, numbers
from instructmove_ros.policies.remote.errors import WireError
from instructmove_ros.policies.transforms import hand_row
from instructmove_ros.robot.action_spaces import ActionSpace
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.utils.schema import AnyCase, StrictModel
from instructmove_ros.utils.yaml_file import read_yaml

MOSAIC = "mosaic"
"""The name that stands in a layout, in place of a camera's, for the mosaic of the cameras."""
_WHOLE, _HANDS = "all", "hands"
_DROID_SIZE = 8  # Seven joints and a gripper.

_Name = Annotated[str, Field(min_length=1)]
Key = Annotated[
    tuple[_Name, ...],
    BeforeValidator(lambda key: (key,) if isinstance(key, str) else key),
    Field(min_length=1),
]
"""Nested keys, outermost first. No character separates them: real keys hold dots and slashes."""
_Parts = Annotated[
    dict[str, Key], BeforeValidator(lambda keys: keys if isinstance(keys, dict) else {_WHOLE: keys})
]


class KeyMap(StrictModel):
    """A layout: the server's keys, by our names for the cameras and the parts of a state."""

    format: Literal[1] = 1
    cameras: dict[str, Key]
    state: _Parts
    actions: _Parts
    instruction: Key = ("prompt",)
    channels: Annotated[Literal["first", "last"], AnyCase] = "first"


def parts(robot: Robot, space: ActionSpace = "joints") -> dict[str, slice]:
    """The slices of a state or an action, by the names that a layout uses."""
    groups = {group.name: slice(group.start, group.end) for group in joint_groups(robot, space)}
    return {_WHOLE: slice(None)} | groups


def hand_parts(robot: Robot) -> dict[str, str]:
    """By the name of each arm's part, that of its hand's pose: `left_hand` for `left_arm`."""
    return {p: f"{p.removesuffix('arm')}hand" for p in parts(robot) if p.endswith("arm")}


def state_parts(observation: Observation, robot: Robot) -> dict[str, Array]:
    """Every part that a layout's `state` may name."""
    hands, spans = hand_row(observation, robot), parts(robot, "hand_poses")
    found = {part: observation.state[span] for part, span in parts(robot).items()}
    poses = {hand: hands[spans[arm]] for arm, hand in hand_parts(robot).items()}
    return found | {_HANDS: hands} | poses


def openpi_presets(robot: Robot) -> dict[str, KeyMap]:
    cameras: dict[str, Key] = {c: ("images", camera_key(robot.name, c)) for c in robot.cameras}
    aloha = KeyMap(cameras=cameras, state={_WHOLE: ("state",)}, actions={_WHOLE: ("actions",)})
    motus = aloha.model_copy(update={"cameras": {MOSAIC: ("images", MOSAIC_KEY)}})
    droid = KeyMap(
        cameras={
            "ext1": ("observation/exterior_image_1_left",),
            "wrist": ("observation/wrist_image_left",),
        },
        state={
            "arm": ("observation/joint_position",),
            "gripper": ("observation/gripper_position",),
        },
        actions=aloha.actions,
        channels="last",
    )
    is_droid = droid.cameras.keys() <= robot.cameras.keys() and len(robot.home) == _DROID_SIZE
    return {"aloha": aloha, "motus": motus} | ({"droid": droid} if is_droid else {})


def groot_presets(robot: Robot) -> dict[str, KeyMap]:
    """GR00T's layouts, by name. The second is RoboOrchardSim's `policy/configs/groot_*.yaml`."""
    ours = {group.name: group.name for group in joint_groups(robot)}
    theirs = {part: f"{part.replace('arm', 'joint')}_pos" for part in ours}
    hands: dict[str, Key] = {hand: (hand,) for hand in hand_parts(robot).values()}
    names: dict[str, tuple[Callable[[str], str], dict[str, str]]] = {
        "instructmove": (partial(camera_key, robot.name), ours),
        "roboorchard": (roboorchard_key, theirs),
    }
    return {
        name: KeyMap(
            cameras={camera: (video(camera),) for camera in robot.cameras},
            state={part: (key,) for part, key in state.items()} | hands,
            actions={part: (key,) for part, key in state.items()},
        )
        for name, (video, state) in names.items()
    }


def load_layout(name: str, presets: Mapping[str, KeyMap], robot: Robot, *, nested: bool) -> KeyMap:
    """A preset, or a file, in which what is left out is as in the first preset.

    Without `nested`, as for GR00T, keys are single names, and actions default to the state's.
    """
    if name.lower() in presets:
        return presets[name.lower()]
    path = Path(name).expanduser()
    if not path.is_file():
        raise InstructMoveError(
            f"unknown layout {name!r}; name a YAML file, or choose from: {', '.join(presets)}"
        )
    given = {key: value for key, value in read_yaml(path).items() if value is not None}
    if not given:
        raise InstructMoveError(f"{path}: the layout is empty; name the server's keys in it")
    if not nested and (unused := given.keys() & {"instruction", "channels"}):
        raise InstructMoveError(f"{path}: {min(unused)} does not apply to GR00T; leave it out")
    if not nested and "state" in given:
        given.setdefault("actions", given["state"])
    layout = KeyMap.checked(dict(next(iter(presets.values()))) | given, str(path))
    layout = layout.model_copy(update={"actions": _by_arm(layout.actions, robot)})
    with prefix_errors(str(path)):
        _check(layout, robot, nested=nested)
    return layout


def gather(reply: Any, keys: Mapping[str, tuple[str, ...]], robot: Robot) -> Array:
    """The actions in a reply, with their parts side by side."""
    spans, of_hands = parts(robot), parts(robot, "hand_poses")
    found = {part: numbers(field(reply, *key), repr(key[-1])) for part, key in keys.items()}
    if _WHOLE in found:
        return found[_WHOLE]
    order = sorted(found, key=lambda part: spans[part].start)
    rows = found[order[0]].shape[:-1]
    for part in order:
        # Whether it is the declared space's size is checked later, as for one key.
        expected, pose = ((*rows, each[part].stop - each[part].start) for each in (spans, of_hands))
        if found[part].shape not in (expected, pose):
            raise WireError(
                f"{keys[part][-1]!r} has the shape {found[part].shape}, not {expected}; "
                "check that the policy was trained for this robot"
            )
    return np.concatenate([found[part] for part in order], axis=-1)


def _by_arm(actions: dict[str, Key], robot: Robot) -> dict[str, Key]:
    """The keys of actions, in which a hand's part stands for its arm's if that has none."""
    arms = {hand: arm for arm, hand in hand_parts(robot).items()}
    found = {arms[part]: key for part, key in actions.items() if part in arms}
    return found | {part: key for part, key in actions.items() if part not in arms}


def _check(layout: KeyMap, robot: Robot, *, nested: bool) -> None:
    for camera in layout.cameras:
        choose("camera", camera, (*robot.cameras, MOSAIC) if nested else robot.cameras)
    for part in layout.state:
        choose("part", part, (*parts(robot), _HANDS, *hand_parts(robot).values()))
    for part in layout.actions:
        choose("part", part, parts(robot))
    groups = parts(robot).keys() - {_WHOLE}
    if layout.actions.keys() not in ({_WHOLE}, groups):
        raise InstructMoveError(
            f"actions needs one key, or one each for {', '.join(sorted(groups))}"
        )
    cameras, state = [*layout.cameras.values()], [*layout.state.values()]
    actions = [*layout.actions.values()]
    if not nested and any(len(key) > 1 for key in cameras + state + actions):
        raise InstructMoveError("GR00T's keys are single names, not lists")
    inputs = [[*cameras, *state, layout.instruction]] if nested else [cameras, state]
    for keys in (*inputs, actions):
        for outer, inner in permutations(keys, 2):
            if inner[: len(outer)] == outer:
                raise InstructMoveError(f"the key {outer[-1]!r} is used twice")
