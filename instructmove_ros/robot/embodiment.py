"""The robots. Joint order, names, home poses and camera placement are stated here, once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from instructmove_ros.errors import choose
from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.paths import shared
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.envelope import Envelope, Part
from instructmove_ros.robot.kinematics import Chain, PiperXInverse
from instructmove_ros.robot.urdf import Link, read_links

CONTROL_RATE = 30
CONTROL_PERIOD_NS = 1_000_000_000 // CONTROL_RATE


@dataclass(frozen=True, eq=False)
class Arm:
    """An arm's configuration is its joint angles followed by its gripper's opening in metres.

    The flange's +z points along the fingers, which close along its x axis.
    """

    name: str
    joint_names: tuple[str, ...]
    span: slice
    """Where this arm's configuration lies in the robot's state."""
    chain: Chain
    flange_link: str
    """The link whose frame is the flange's."""
    inverse: Callable[[Array, Array], Array]
    envelope: Envelope
    fingers: tuple[Link, ...]
    home: Array
    pad_offset: float
    """From the flange to the middle of the finger pads."""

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
    def levers(self) -> Array:
        """For each joint, a bound on how far any part of the arm moves per unit of its travel."""
        lengths = np.linalg.norm(self.chain.origins[1:, :3, 3], axis=1)
        hand = np.hypot(self.pad_offset, self.max_opening)
        return np.append(np.append(np.cumsum(lengths[::-1])[::-1], 0) + hand, 0.5)

    def grasp_frame(self, configuration: Array) -> Array:
        """The flange's frame, moved to between the finger pads."""
        return self.chain.flange(configuration[..., :-1]) @ transform((0, 0, self.pad_offset))

    def solve(self, grasp_frames: Array, near: Array) -> Array:
        """Joint angles for grasp frames (N, 4, 4); NaN where out of reach."""
        return self.inverse(grasp_frames @ transform((0, 0, -self.pad_offset)), near)

    def hand_outline(self, opening: float) -> Array:
        """Points along every edge of the hand, in the grasp frame."""
        return self.envelope.hand_outline(opening) - (0, 0, self.pad_offset)

    def spheres(self, configuration: Array) -> Array:
        frames = self.chain.frames(configuration[..., :-1])
        return self.envelope.centers(frames, configuration[..., -1])


@dataclass(frozen=True, eq=False)
class Robot:
    """A state, or an action, is the arms' configurations one after another."""

    name: str
    links: dict[str, Link]
    arms: dict[str, Arm]
    cameras: dict[str, Camera]

    @property
    def home(self) -> Array:
        return np.concatenate([arm.home for arm in self.arms.values()])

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
    """The same robot with these arms mounted elsewhere."""
    links = dict(robot.links)
    arms = dict(robot.arms)
    for name, pose in bases.items():
        links[f"{name}_base_link"] = replace(links[f"{name}_base_link"], origin=pose.matrix)
        arms[name] = _piperx(name, links, arms[name].span, arms[name].home)
    return replace(robot, links=links, arms=arms)


@cache
def _dual_piperx() -> Robot:
    """Home poses and cameras are those of the InstructMove benchmark."""
    links = read_links(shared("urdf/dual_piperx.urdf"))
    bent = (0.898663, -1.405843, 1.392390, 0.030785, 0.05, 0.1)
    arms = (
        _piperx("left", links, slice(0, 7), np.array([-0.319669, *bent])),
        _piperx("right", links, slice(7, 14), np.array([0.319669, *bent])),
    )
    overhead = Pose(np.array([0, 0, 0.603636]), np.array([-0.67438, 0.67438, -0.21263, 0.21263]))
    wrist = Pose(np.array([-0.009649, -0.080094, 0.042795]), np.array([-0.173648, 0, 0, 0.984808]))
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
        inverse=PiperXInverse(chain),
        envelope=Envelope(_parts([base, *moving], links), len(moving) + 1),
        fingers=(links[f"{name}_finger1"], links[f"{name}_finger2"]),
        home=home,
        pad_offset=0.1258,  # The 20 mm pads end at the fingertips, 0.1358 m from the flange.
    )


def _parts(chain: list[Link], links: dict[str, Link]) -> list[Part]:
    """The collision shapes of a chain and of everything that hangs from it."""
    placed = {link.name: (index, np.eye(4)) for index, link in enumerate(chain)}
    parts = []
    for link in links.values():
        if link.name not in placed and link.parent in placed:
            index, frame = placed[link.parent]
            placed[link.name] = index, frame @ link.origin
        if link.name in placed:
            index, frame = placed[link.name]
            slide = frame[:3, 2] / 2 if link.kind == "prismatic" else np.zeros(3)
            parts += [Part(shape, index, frame @ shape.origin, slide) for shape in link.collisions]
    return parts


_ROBOTS = {"dual_piperx": _dual_piperx}
