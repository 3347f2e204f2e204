"""An environment's actions: their bounds in each space, and the joint targets that they come to."""

import numpy as np
from gymnasium import spaces

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.policies.space_check import (
    SuspectCounter,
    describe_unknown_space,
    guess_other_space,
)
from instructmove_ros.robot.action_spaces import (
    HAND_SPACES,
    LARGEST,
    ActionSpace,
    space_named,
    to_targets,
)
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.target_history import TargetHistory

_HAND_LEVER = 0.6  # Metres from a joint that turns at top speed, for a hand's longest step.
_WRIST_JOINTS = 2  # That turn at top speed together, for a hand's greatest turn.


def space_of(name: object, manifest: Manifest | None) -> ActionSpace:
    """The space that `name` or else the manifest states. Raises if they disagree."""
    manifest = manifest or Manifest()
    if name is None:
        return manifest.action_space
    return manifest.with_action_space(space_named(str(name)), "the environment").action_space


def frame_space(arm: Arm) -> spaces.Box:
    """The space of an arm's 4x4 frame between the pads."""
    ends = np.ones((2, 4, 4)) * np.reshape([-1.001, 1.001], (2, 1, 1))  # Rounding may pass 1.
    ends[:, :3, 3] = _reach(arm)
    return spaces.Box(*ends.astype(np.float32))


class EnvActions:
    """Converts the actions of one episode at a time. Call `begin` before each."""

    def __init__(self, robot: Robot, limits: Limits, space: ActionSpace) -> None:
        self.robot, self._limits, self._space = robot, limits, space
        self._bounds = self.bounds(CONTROL_RATE)

    def bounds(self, rate: float) -> Array:
        """The lows and highs (2, A) of actions at `rate` hertz. One beyond them is not clipped."""
        parts = []
        for arm in self.robot.arms.values():
            steps = self._limits.speeds(arm)[:-1] / rate
            hand = steps.max() * np.repeat([_HAND_LEVER, _WRIST_JOINTS], 3)
            places = _reach(arm)
            places[0, 2] = 0  # The table.
            motion = {
                "joints": np.array([arm.chain.lower, arm.chain.upper]),
                "joint_deltas": np.array([-steps, steps]),
                "hand_poses": np.hstack([places, np.outer([-1, 1], [2 * np.pi] * 3)]),
                "hand_deltas": np.array([-hand, hand]),
            }
            parts += [motion[self._space], np.array([[0], [arm.max_opening]])]
        return np.hstack(parts)

    def begin(self, state: Array) -> None:
        self._history, self._targets = TargetHistory(self.robot, state), state
        self._is_pending = self._is_unreachable = False
        self._unreachable, self._suspects = 0, SuspectCounter()

    def take(self, action: Array, state: Array) -> Array:
        """The joint targets for the next action, which answers `state`."""
        action, size = _as_numbers(action), self._bounds.shape[1]
        # Above the control rate, an action may follow another with no period between.
        origin = self._targets if self._is_pending else self._history.origin(state)
        if action.ndim == 1 and np.isfinite(action).all():
            self._refuse_other_spaces(action, state, origin)
        if action.shape != (size,) or not np.isfinite(action).all():
            raise InstructMoveError(f"an action is {size} finite targets")
        if self._space != "joints" and (largest := np.abs(action).max()) > LARGEST:
            raise InstructMoveError(f"an action has {largest:.4g}; give metres and radians")
        (self._targets,), (missed,) = to_targets(action[None], origin, self.robot, self._space)
        self._is_pending, self._is_unreachable = True, bool(missed)
        return self._targets

    def pass_period(self) -> None:
        """Notes that the last action has been played for a control period."""
        self._history.add(self._targets)
        self._unreachable += self._is_unreachable
        self._is_pending = False

    @property
    def info(self) -> dict[str, int]:
        """In a hand's space, the episode's control periods with a pose that is out of reach."""
        return {"unreachable": self._unreachable} if self._space in HAND_SPACES else {}

    def _refuse_other_spaces(self, action: Array, state: Array, origin: Array) -> None:
        """An action within the bounds always passes, since a learner may try any of those."""
        low, high = self._bounds
        inside = action.shape == low.shape and ((low <= action) & (action <= high)).all()
        guess = (
            None if inside else guess_other_space(action, self._space, self.robot, state, origin)
        )
        if guess is None:
            self._suspects.clear()
        elif not guess.spaces:
            raise InstructMoveError(
                f"an action has {describe_unknown_space(action, self._space, self.robot)}"
            )
        elif guess.certain or self._suspects.add(action):
            raise InstructMoveError(
                f"the actions look like {guess}, and the action_space is {self._space}; give "
                f"gymnasium.make action_space={guess.choice}, or the manifest of their data"
            )


def _as_numbers(action: object) -> Array:
    try:
        return np.asarray(action, float)
    except (TypeError, ValueError):
        return np.empty(0)


def _reach(arm: Arm) -> Array:
    """The corners (2, 3) of a box that holds every position of the hand."""
    reach = arm.levers[0] + np.linalg.norm(arm.chain.origins[0, :3, 3])
    return arm.chain.base[:3, 3] + np.array([[-reach], [reach]])
