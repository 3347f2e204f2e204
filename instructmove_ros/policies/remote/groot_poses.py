"""GR00T's end-effector actions, whose `action_configs` have the type `EEF`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.policies.remote import codec
from instructmove_ros.policies.remote.errors import WireError
from instructmove_ros.robot import rotations
from instructmove_ros.robot.action_spaces import ActionSpace

_VECTOR, _ROWS, _MATRIX = 6, 9, 16  # The sizes of `XYZ_ROTVEC`, `XYZ_ROT6D` and `DEFAULT`.


@dataclass(frozen=True)
class PoseAction:
    """One hand's action. Its state, if the server asks for that, is in the same format."""

    key: str
    size: int
    space: ActionSpace
    state_key: str | None
    """The state to which the server adds a `RELATIVE` action, before it answers with the sum."""

    def encoded(self, pose: Array) -> Array:
        """A position and rotation vector (6,), in the server's format."""
        matrix = transform(pose[:3], rotations.matrices_of(pose[3:]))
        forms = {_ROWS: np.append(pose[:3], matrix[:2, :3]), _MATRIX: matrix.ravel()}
        return forms.get(self.size, pose)

    def decoded(self, actions: Any) -> Array:
        """Its positions and rotation vectors (..., 6) in a reply. Their size tells their format."""
        poses = codec.numbers(codec.field(actions, self.key), repr(self.key))
        size = poses.shape[-1] if poses.ndim else 0
        if size not in (_VECTOR, _ROWS, _MATRIX):
            raise WireError(
                f"{self.key!r} is a hand's pose of {size} numbers; "
                "train it as XYZ_ROTVEC or XYZ_ROT6D"
            )
        if size == _VECTOR:
            return poses
        if size == _MATRIX:
            poses = poses[..., [3, 7, 11, 0, 1, 2, 4, 5, 6]]
        turns = [_vector_of(row[3:6], row[6:]) for row in poses.reshape(-1, _ROWS)]
        return np.concatenate([poses[..., :3], np.reshape(turns, (*poses.shape[:-1], 3))], axis=-1)


def pose_actions(
    keys: Mapping[str, tuple[str, ...]],
    configs: Mapping[str, Mapping[str, Any]],
    hands: Mapping[str, str],
) -> dict[str, PoseAction]:
    """By hand, the actions among `keys` that are poses. `hands` names each arm's hand."""
    found = {}
    for part, (key,) in keys.items():
        config = {name: str(value).upper() for name, value in configs.get(key, {}).items()}
        if config.get("type") != "EEF":
            continue
        if part not in hands:
            raise WireError(f"{key!r} is a hand's pose; name it as an arm's action in the layout")
        form, kind = config.get("format", ""), config.get("rep")
        is_matrix = (form, kind) == ("DEFAULT", "RELATIVE")  # Only then does the server use it.
        found[hands[part]] = PoseAction(
            key,
            _ROWS if "ROT6D" in form else _MATRIX if is_matrix else _VECTOR,
            "hand_deltas" if kind == "DELTA" else "hand_poses",
            str(configs[key].get("state_key") or key) if kind == "RELATIVE" else None,
        )
    if found and (len(found) < len(hands) or len({each.space for each in found.values()}) > 1):
        raise WireError("the arms' actions are of different kinds; train both in one action space")
    return found


def _vector_of(first: Array, second: Array) -> Array:
    """The rotation vector of a matrix's first two rows, once they are made orthonormal."""
    with np.errstate(all="ignore"):  # Rows that give no rotation become NaN, and so a bad action.
        first = first / np.linalg.norm(first)
        second = second - (first @ second) * first
        second = second / np.linalg.norm(second)
        matrix = transform(rotation=np.array([first, second, np.cross(first, second)]))
        return rotations.to_vectors(rotations.shortest(Pose.from_matrix(matrix).quaternion))
