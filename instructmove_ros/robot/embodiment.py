"""The robots. Joint order, names, home poses and camera placement are stated here, once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from instructmove_ros.errors import choose
from instructmove_ros.geometry import Array, Pose, invert, transform
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.collision_model import CollisionModel, collision_shapes
from instructmove_ros.robot.kinematics import Chain, PiperXIK
from instructmove_ros.robot.numerical_ik import NewtonIK
from instructmove_ros.robot.urdf import Link, read_links
from instructmove_ros.utils.paths import share_path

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

    @property
    def home(self) -> Array:
        return np.concatenate([arm.home for arm in self.arms.values()])

    @property
    def lower(self) -> Array:
        return np.concatenate([arm.lower for arm in self.arms.values()])

    @property
    def upper(self) -> Array:
        return np.concatenate([arm.upper for arm in self.arms.values()])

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


def load_robot(name: str = "dual_piperx") -> Robot:
    return _ROBOTS[choose("robot", name, _ROBOTS)]()


def with_bases(robot: Robot, bases: Mapping[str, Pose]) -> Robot:
    """The same robot, with the bases of these PiperX arms at other poses."""
    links, arms = dict(robot.links), dict(robot.arms)
    for name, pose in bases.items():
        links[f"{name}_base_link"] = replace(links[f"{name}_base_link"], origin=pose.matrix)
        arms[name] = _piperx(name, links, arms[name].span, arms[name].home)
    return replace(robot, links=links, arms=arms)


@cache
def _dual_piperx() -> Robot:
    """Two PiperX arms, with the home poses and cameras of the InstructMove benchmark."""
    links = read_links(share_path("urdf/dual_piperx.urdf"))
    bent = (0.898663, -1.405843, 1.392390, 0.030785, 0.05, 0.1)
    arms = (
        _piperx("left", links, slice(0, 7), np.array([-0.319669, *bent])),
        _piperx("right", links, slice(7, 14), np.array([0.319669, *bent])),
    )
    overhead = _pose((0, 0, 0.603636), (-0.67438, 0.67438, -0.21263, 0.21263))
    wrist = _pose((-0.009649, -0.080094, 0.042795), (-0.173648, 0, 0, 0.984808))
    cameras = (
        Camera("overhead", None, overhead, 640.0),
        Camera("left_wrist", "left", wrist, 710.79),
        Camera("right_wrist", "right", wrist, 710.79),
    )
    return Robot("dual_piperx", links, {a.name: a for a in arms}, {c.name: c for c in cameras})


def _piperx(name: str, links: dict[str, Link], span: slice, home: Array) -> Arm:
    base = links[f"{name}_base_link"]
    moving = [links[f"{name}_link{number}"] for number in range(1, 7)]
    chain = Chain(base.origin, moving)
    home.flags.writeable = False
    return Arm(
        name=name,
        joint_names=(*(link.joint for link in moving), f"{name}_gripper"),
        span=span,
        chain=chain,
        flange_link=moving[-1].name,
        inverse_kinematics=PiperXIK(chain),
        collision=CollisionModel(collision_shapes([base, *moving], links, np.eye(4))),
        fingers=(links[f"{name}_finger1"], links[f"{name}_finger2"]),
        home=home,
        parked=np.zeros(6),
        pad_offset=0.1258,  # The 20 mm pads end at the fingertips, 0.1358 m from the flange.
        mass_offset=moving[-1].center_of_mass[2],
        gripper=Gripper(pad=0.02, tip=0.01, taper=0.25, palm_depth=0.055, widest=0.088),
    )


@cache
def _franka() -> Robot:
    """One Franka Panda, with the home pose and cameras of the InstructMove benchmark."""
    links = read_links(share_path("urdf/franka.urdf"))
    ext1 = _pose((0.403975, 0.473188, 0.271706), (-0.150215, 0.730150, -0.640818, 0.183491))
    ext2 = _pose((0.259676, -0.366263, 0.248493), (-0.716781, 0.267332, -0.225794, 0.603139))
    in_hand = _pose((0.123995, -0.001845, -0.049207), (-0.109776, -0.155358, 0.708408, 0.679685))
    wrist = Pose.from_matrix(invert(links["panda_tool"].origin) @ in_hand.matrix)
    cameras = (
        Camera("ext1", None, ext1, 500.0),
        Camera("ext2", None, ext2, 531.86),
        Camera("wrist", "panda", wrist, 666.67),
    )
    return Robot("franka", links, {"panda": _panda(links)}, {c.name: c for c in cameras})


def _panda(links: dict[str, Link]) -> Arm:
    base, *moving = (links[f"panda_link{number}"] for number in range(8))
    # The way from link 7 to the tool is along and about joint 7's axis, so it can come before it.
    tool = links["panda_link8"].origin @ links["panda_hand"].origin @ links["panda_tool"].origin
    chain = Chain(base.origin, [*moving[:-1], replace(moving[-1], origin=moving[-1].origin @ tool)])
    home = np.array([0, -0.569, 0, -1.97, 0, 1.5, 0.741, 0.08])
    home.flags.writeable = False
    return Arm(
        name="panda",
        joint_names=(*(link.joint for link in moving), "panda_gripper"),
        span=slice(0, 8),
        chain=chain,
        flange_link="panda_tool",
        inverse_kinematics=NewtonIK(chain),
        collision=CollisionModel(collision_shapes([base, *moving], links, tool)),
        fingers=(links["panda_leftfinger"], links["panda_rightfinger"]),
        home=home,
        parked=np.pi / 4 * np.array([0, -1, 0, -3, 0, 2, 1]),  # The maker's start pose.
        pad_offset=0.1034,  # The maker's tool centre point.
        mass_offset=links["panda_hand"].center_of_mass[2],
        gripper=Gripper(pad=0.018, tip=0.015, taper=0.06, palm_depth=0.034, widest=0.074),
    )


def _pose(position: Sequence[float], quaternion: Sequence[float]) -> Pose:
    return Pose(np.array(position), np.array(quaternion))


_ROBOTS = {"dual_piperx": _dual_piperx, "franka": _franka}
