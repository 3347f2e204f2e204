"""A model of one scene to look at from outside, posed from what the topics say."""

from collections.abc import Mapping

import mujoco

from instructmove_ros.config import SimulationConfig
from instructmove_ros.geometry import Pose
from instructmove_ros.robot.cameras import NATIVE_RESOLUTION
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.spec import Spec
from sim_bridge.model import bodies, visual

_OUT_OF_SIGHT = Pose.upright((0, 0, -2 * visual.FAR), 0)


class ViewerModel:
    def __init__(self, robot: Robot, spec: Spec, settings: SimulationConfig) -> None:
        robot = spec.variation.applied_to(robot)
        self.model = visual.build(
            robot, spec.objects, (), NATIVE_RESOLUTION, settings, spec.variation
        )
        self.data = mujoco.MjData(self.model)
        self._ids = [item.id for item in spec.objects]
        home = robot.link_positions(robot.home)
        self._joints = home.keys()
        self.move_joints(home)
        self.move_objects({})

    def move_joints(self, positions: Mapping[str, float]) -> None:
        for name in positions.keys() & self._joints:
            self.data.joint(name).qpos = positions[name]

    def move_objects(self, poses: Mapping[str, Pose]) -> None:
        """Those that have no pose are hidden."""
        for index, name in enumerate(self._ids):
            placed = bodies.placed(poses.get(name, _OUT_OF_SIGHT))
            self.data.mocap_pos[index], self.data.mocap_quat[index] = placed["pos"], placed["quat"]
