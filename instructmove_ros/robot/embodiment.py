"""What a robot is made of: arms, grippers and cameras. `catalog` describes each robot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from instructmove_ros.geometry import Array, invert, transform
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.collision_model import CollisionModel
from instructmove_ros.robot.kinematics import Chain
from instructmove_ros.robot.scenery import SceneryFolder
from instructmove_ros.robot.urdf import Link

CONTROL_RATE = 30
CONTROL_PERIOD_NS = 1_000_000_000 // CONTROL_RATE


@dataclass(frozen=True)
class Gripper:
    """The dimensions of a gripper that grasp planning needs, in metres."""

    pad: float
    """The side of a finger pad."""
    tip: float
    """A fingertip's thickness."""
    taper: float
    """How much each edge of a finger spreads, for each metre from its tip."""
    palm_depth: float
    """How far an object may reach into the hand past the middle of the pads."""
    widest: float
    """The widest thing to pinch, which leaves the open fingers room to pass it."""


@dataclass(frozen=True, eq=False)
class Arm:
    """One arm and its gripper. Its configuration is the joint angles, then the opening in metres.

    The flange's +z points along the fingers, which close along its x axis.
    """

    name: str
    joint_names: tuple[str, ...]
    span: slice
    """Where this arm's configuration lies in the robot's state."""
    chain: Chain
    base_link: str
    """The link that is fixed to the table."""
    flange_link: str
    """The link whose frame is the flange's."""
    inverse_kinematics: Callable[[Array, Array], Array]
    collision: CollisionModel
    fingers: tuple[Link, ...]
    home: Array
    parked: Array
    """The joint angles in which the power may be switched off."""
    pad_offset: float
    """From the flange to the middle of the finger pads."""
    mass_offset: float
    """From the flange to the end link's centre of mass, along the fingers."""
    gripper: Gripper

    @cached_property
    def max_opening(self) -> float:
        return sum(finger.upper for finger in self.fingers)

    @cached_property
    def lower(self) -> Array:
        return np.append(self.chain.lower, 0.0)

    @cached_property
    def upper(self) -> Array:
        return np.append(self.chain.upper, self.max_opening)

    @cached_property
    def speeds(self) -> Array:
        """The maker's speed limits: rad/s for each joint, then m/s for the gripper."""
        return np.append(self.chain.speeds, sum(finger.speed for finger in self.fingers))

    @cached_property
    def levers(self) -> Array:
        """For each joint, a bound on how far any part of the arm moves per unit of its travel."""
        lengths = np.linalg.norm(self.chain.origins[1:, :3, 3], axis=1)
        hand = np.hypot(self.pad_offset, self.max_opening)
        return np.append(np.append(np.cumsum(lengths[::-1])[::-1], 0) + hand, 0.5)

    @cached_property
    def _to_pads(self) -> Array:
        return transform((0, 0, self.pad_offset))

    @cached_property
    def _from_pads(self) -> Array:
        return invert(self._to_pads)

    def grasp_frame(self, configuration: Array) -> Array:
        """The flange's frame, moved to between the finger pads."""
        return self.chain.flange(configuration[..., :-1]) @ self._to_pads

    def solve(self, grasp_frames: Array, near: Array) -> Array:
        """Joint angles for grasp frames (N, 4, 4); NaN where out of reach."""
        return self.inverse_kinematics(grasp_frames @ self._from_pads, near)

    def hand_outline(self, opening: float) -> Array:
        """Points along every edge of the hand, in the grasp frame."""
        return self.collision.hand_outline(opening) - (0, 0, self.pad_offset)

    def spheres(self, configuration: Array) -> Array:
        """The world centres (..., spheres, 3) of the collision model's spheres."""
        frames = self.chain.frames(configuration[..., :-1])
        return self.collision.centers(frames, configuration[..., -1])


@dataclass(frozen=True, eq=False)
class Robot:
    """The arms and cameras. A state or an action is the arms' configurations, concatenated."""

    name: str
    links: dict[str, Link]
    arms: dict[str, Arm]
    cameras: dict[str, Camera]
    driver: str | None = None
    """The name of the driver for its arms. A robot with none exists only on sim."""
    scenery: SceneryFolder | None = None
    """Its own table and surroundings, if they have been captured."""

    @property
    def home(self) -> Array:
        return np.concatenate([arm.home for arm in self.arms.values()])

    @property
    def lower(self) -> Array:
        return np.concatenate([arm.lower for arm in self.arms.values()])

    @property
    def upper(self) -> Array:
        return np.concatenate([arm.upper for arm in self.arms.values()])

    @cached_property
    def with_depth_cameras(self) -> "Robot":
        """The same robot with only its cameras that have depth, of which the fixed come first."""
        kept = [camera for camera in self.cameras.values() if camera.has_depth]
        cameras = {c.name: c for c in sorted(kept, key=lambda camera: camera.arm is not None)}
        return self if list(cameras) == list(self.cameras) else replace(self, cameras=cameras)

    @property
    def table_camera(self) -> Camera | None:
        """The first fixed camera with depth, which watches for hands and obstacles."""
        return next((c for c in self.cameras.values() if c.has_depth and not c.arm), None)

    @property
    def arms_with_cameras(self) -> list[str]:
        return [name for name in self.arms if any(c.arm == name for c in self.cameras.values())]

    def link_positions(self, state: Array) -> dict[str, float]:
        """The position of every moving URDF joint, by joint name."""
        positions: dict[str, float] = {}
        for arm in self.arms.values():
            *angles, opening = state[arm.span].tolist()
            positions.update(zip(arm.joint_names[:-1], angles, strict=True))
            positions.update({finger.joint: opening / len(arm.fingers) for finger in arm.fingers})
        return positions

    def camera_frame(self, name: str, state: Array) -> Array:
        camera = self.cameras[name]
        if camera.arm is None:
            return camera.mount.matrix
        arm = self.arms[camera.arm]
        return arm.chain.flange(state[arm.span][:-1]) @ camera.mount.matrix
