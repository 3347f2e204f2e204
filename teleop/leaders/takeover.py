"""An operator who takes the arms over from a deployed policy, by leader arms or by keys."""

from collections.abc import Collection

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from teleop.leaders import keyboard
from teleop.leaders.engagement import SILENCE, Engagement, SeenObstacles

_STROKE_END = 0.005  # Metres. A handle may not quite reach either end of its travel.


class _Follower:
    """One arm under takeover. Its gripper stays as it was until the leader's has passed through
    the same opening, so that an open handle does not drop what the policy was holding."""

    def __init__(self, arm: Arm, command: Array, obstacles: SeenObstacles) -> None:
        self.engagement = Engagement(arm, command, obstacles)
        self._mark = np.clip(command[-1], _STROKE_END, arm.max_opening - _STROKE_END)
        self._side: float | None = None
        self.command, self.gripper_follows = command, False

    def follow(self, leader: Array, measured: Array, now: float) -> None:
        side, opening = np.sign(leader[-1] - self._mark), self.command[-1]
        # Both at the mark, or both beyond it at an end of the stroke; or else it has been crossed.
        self.gripper_follows |= bool(side == np.sign(opening - self._mark))
        self.gripper_follows |= self._side is not None and bool(side != self._side)
        self._side = side
        wanted = leader if self.gripper_follows else np.append(leader[:-1], opening)
        self.command = self.engagement.follow(wanted, np.append(measured[:-1], opening), now)


class ArmTakeover:
    """A `Leader` made of two leader arms."""

    keys_help, done = "", False

    def __init__(
        self, robot: Robot, obstacles: SeenObstacles = list, *, may_be_silent: bool = False
    ) -> None:
        """An arm in the leader role may send nothing while it is still."""
        self._robot, self._timeout = robot, np.inf if may_be_silent else SILENCE
        self._obstacles = obstacles
        self._leaders: dict[str, tuple[float, Array]] = {}
        self._followers: dict[str, _Follower] = {}
        self.hint = ""

    def update(self, name: str, position: Array, now: float) -> None:
        if np.isfinite(position).all():
            self._leaders[name] = now, position

    def take(self, pose: Array) -> None:
        arms = self._robot.arms
        self._followers = {
            name: _Follower(arm, pose[arm.span], self._obstacles) for name, arm in arms.items()
        }
        self.hint = ""

    def command(self, measured: Array, now: float) -> Array:
        hints = []
        for name, follower in self._followers.items():
            received, leader = self._leaders.get(name, (now, None))
            if leader is None or now - received > self._timeout:
                hints.append(f"waiting for the {name} leader")
                continue
            follower.follow(leader, measured[self._robot.arms[name].span], now)
            if not follower.engagement.engaged:
                hints.append(follower.engagement.hint)
            elif not follower.gripper_follows:
                move = "close" if leader[-1] > follower.command[-1] else "open"
                hints.append(f"{move} the {name} handle to take its gripper")
        self.hint = "; ".join(hints)
        return np.concatenate([follower.command for follower in self._followers.values()])


class KeyboardTakeover(ArmTakeover):
    """A `Leader` made of the page's keys. It begins each takeover where the arms are."""

    keys_help = keyboard.HELP

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._keyboard = keyboard.KeyboardLeader(robot, robot.home)
        self._keys: Collection[str] = ()
        self._pressed = -np.inf

    @property
    def driven_arm(self) -> str:
        return self._keyboard.driven_arm

    def press(self, keys: Collection[str], now: float) -> None:
        self._keys, self._pressed = keys, now

    def take(self, pose: Array) -> None:
        super().take(pose)
        self._keyboard.state = pose.copy()

    def command(self, measured: Array, now: float) -> Array:
        for name, arm in self._robot.arms.items():
            self.update(name, self._keyboard.state[arm.span].copy(), now)
        if now - self._pressed < keyboard.KEY_TIMEOUT:
            self._keyboard.press(self._keys, 1 / CONTROL_RATE)
        return super().command(measured, now)
