"""Where each camera was when it took an image, from the joint states around that instant."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS

_MAX_GAP = NANOSECONDS // 2  # Between two joint states that a pose may be interpolated over.


class CameraPoses:
    """Buffers joint states and image stamps, in nanoseconds, and interpolates camera poses."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._joints = {name: deque[tuple[int, Array]](maxlen=400) for name in robot.arms}
        self._waiting: dict[str, deque[int]] = {name: deque(maxlen=30) for name in robot.cameras}

    def add_joints(self, arm: str, stamp: int, configuration: Array) -> None:
        self._joints[arm].append((stamp, configuration))

    def add_image(self, camera: str, stamp: int) -> None:
        self._waiting[camera].append(stamp)

    def take(self) -> Iterator[tuple[str, int, Pose]]:
        """Yield (camera, stamp, pose) for waiting images. One in a gap of joint states has none."""
        for name, waiting in self._waiting.items():
            camera = self._robot.cameras[name]
            if camera.arm is None:
                yield from ((name, waiting.popleft(), camera.mount) for _ in range(len(waiting)))
                continue
            history, chain = self._joints[camera.arm], self._robot.arms[camera.arm].chain
            while waiting and history and waiting[0] <= history[-1][0]:
                stamp = waiting.popleft()
                if (joints := self._joints_at(camera.arm, stamp)) is not None:
                    frame = chain.flange(joints[:-1]) @ camera.mount.matrix
                    yield name, stamp, Pose.from_matrix(frame)

    def latest_state(self) -> tuple[int, Array]:
        """The last instant that every live arm has reached, and the robot's state then.

        A silent arm's part is NaN. The stamp is zero until an arm has reported.
        """
        newest = [history[-1][0] for history in self._joints.values() if history]
        stamp = min((last for last in newest if max(newest) - last <= _MAX_GAP), default=0)
        state = np.full(len(self._robot.home), np.nan)
        for name, arm in self._robot.arms.items():
            if (joints := self._joints_at(name, stamp)) is not None:
                state[arm.span] = joints
        return stamp, state

    def _joints_at(self, arm: str, stamp: int) -> Array | None:
        for (after, later), (before, earlier) in pairwise(reversed(self._joints[arm])):
            if before <= stamp:
                if stamp <= after and 0 < after - before <= _MAX_GAP:
                    return earlier + (later - earlier) * (stamp - before) / (after - before)
                break
        return None
