"""Where each camera was when it took a picture, from the joint states around that instant."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.snapshot import NANOSECONDS

_MAX_GAP = NANOSECONDS // 2  # Between two joint states that a pose may be interpolated over.


class CameraPoses:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._joints: dict[str, deque[tuple[int, Array]]] = {
            name: deque(maxlen=400) for name in robot.arms
        }
        self._waiting: dict[str, deque[int]] = {name: deque(maxlen=30) for name in robot.cameras}

    def add_joints(self, arm: str, stamp: int, configuration: Array) -> None:
        self._joints[arm].append((stamp, configuration))

    def add_picture(self, camera: str, stamp: int) -> None:
        self._waiting[camera].append(stamp)

    def take(self) -> Iterator[tuple[str, int, Pose]]:
        """A picture taken while its arm was not heard gets no pose."""
        for name, waiting in self._waiting.items():
            camera = self._robot.cameras[name]
            if camera.arm is None:
                yield from ((name, waiting.popleft(), camera.mount) for _ in range(len(waiting)))
                continue
            history, chain = self._joints[camera.arm], self._robot.arms[camera.arm].chain
            while waiting and history and waiting[0] <= history[-1][0]:
                stamp = waiting.popleft()
                for (after, later), (before, earlier) in pairwise(reversed(history)):
                    if before <= stamp:
                        if 0 < after - before <= _MAX_GAP:
                            joints = earlier + (later - earlier) * (stamp - before) / (
                                after - before
                            )
                            yield (
                                name,
                                stamp,
                                Pose.from_matrix(chain.flange(joints[:-1]) @ camera.mount.matrix),
                            )
                        break
