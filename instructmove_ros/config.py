"""The rig's configuration file. `config/rig.yaml` lists every key with its default."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from instructmove_ros.backends import Backend
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot, load_robot, with_bases
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.utils.schema import StrictModel
from instructmove_ros.utils.yaml_file import read_yaml

EMULATED_INTERFACE = "instructmove_emulated"
SIMULATED_BUSES = {"left": "sim_left", "right": "sim_right"}
"""What the followers' buses are called on sim, so that its settings never lead to a real arm."""

_PIXEL_RANGE = (16, 2048)


def parse_resolution(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX\u00d7*,]\s*(\d{1,5})\s*", text)
    low, high = _PIXEL_RANGE
    if not match or not all(low <= int(side) <= high for side in match.groups()):
        raise InstructMoveError(
            f"resolution {text!r} must be WIDTHxHEIGHT, each from {low} to {high}, such as 640x480"
        )
    return int(match[1]), int(match[2])


def _resolution(value: Any) -> tuple[int, int]:
    return parse_resolution(
        "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    )


_Word = BeforeValidator(lambda value: re.sub(r"[ -]", "_", str(value).strip().lower()))
_Resolution = Annotated[tuple[int, int], BeforeValidator(_resolution)]
_Bus = Annotated[str, Field(min_length=1, max_length=100)]
_Keys = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda v: [str(key).lower() for key in (v if isinstance(v, list | tuple) else [v])]
    ),
]
_Metres = Annotated[float, Field(ge=-3, le=3)]


def _can_device(bus: str) -> str:
    """What a python-can channel opens: a serial port, an adapter's index, or else its name."""
    device = bus.strip().partition("@")[0]  # A serial port may be followed by its baud rate.
    if "/" in device:
        return os.path.realpath(device)
    return str(int(device)) if device.isdecimal() else device


def _sharing(devices: Mapping[str, str]) -> str | None:
    """The first two roles that name one device, as text."""
    pairs = combinations(devices, 2)
    return next((f"{a} and {b}" for a, b in pairs if devices[a] and devices[a] == devices[b]), None)


class Buses(StrictModel):
    """The name of each arm's CAN bus."""

    left: _Bus = "can_left"
    right: _Bus = "can_right"
    left_leader: _Bus = "can_left_lead"
    right_leader: _Bus = "can_right_lead"

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        if shared := _sharing({role: _can_device(bus) for role, bus in self}):
            raise ValueError(
                f"{shared} name one bus, and each arm needs its own; "
                "for the shared-bus kit, set wiring: shared_bus"
            )
        return self


class ArmsConfig(StrictModel):
    """The `arms` section. `rate` is in Hz, and the timeout in seconds."""

    interface: str = "socketcan"
    buses: Buses = Buses()
    wiring: Annotated[Literal["teach_button", "leader_role", "shared_bus"], _Word] = "teach_button"
    control: Annotated[Literal["follow", "position"], _Word] = "follow"
    rate: Annotated[int, Field(ge=30, le=200)] = 200
    feedback_timeout: Annotated[float, Field(ge=0.02, le=2)] = 0.08
    gripper_effort: Annotated[float, Field(ge=0.5, le=3)] = 1.0
    leader_opening: Annotated[float, Field(ge=0.03, le=0.2)] = 0.1

    @model_validator(mode="after")
    def _can_scale_leaders(self) -> Self:
        if self.wiring == "shared_bus" and "leader_opening" in self.model_dump(
            exclude_defaults=True
        ):
            raise ValueError("on a shared bus the host cannot apply leader_opening; leave it out")
        return self


class CameraSource(StrictModel):
    """Where one camera's images come from."""

    serial: Annotated[str, Field(pattern=r"^\d{0,20}$")] = ""
    topics: Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)*$")] = ""
    """A realsense-ros namespace that stands in for our driver."""


class CamerasConfig(StrictModel):
    """The `cameras` section. `rate` is in Hz."""

    resolution: _Resolution = (640, 480)
    rate: Annotated[int, Field(ge=5, le=90)] = 30
    compress_depth: bool = True
    """Whether a rig's recordings are compressed, without loss. The simulation's always are."""
    overhead: CameraSource = CameraSource()
    left_wrist: CameraSource = CameraSource()
    right_wrist: CameraSource = CameraSource()

    @property
    def sources(self) -> dict[str, CameraSource]:
        return {name: value for name, value in self if isinstance(value, CameraSource)}

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        sources = self.sources
        if shared := _sharing({name: source.serial for name, source in sources.items()}):
            raise ValueError(f"{shared} have the same serial")
        if shared := _sharing({name: source.topics for name, source in sources.items()}):
            raise ValueError(f"{shared} have the same topics")
        for name, other in permutations(sources, 2):
            if sources[name].topics.endswith(f"/cameras/{other}") and not sources[other].topics:
                raise ValueError(f"the topics of {name} are those on which we publish {other}")
        return self


class PoseConfig(StrictModel):
    """A pose as it is typed, in metres."""

    position: tuple[_Metres, _Metres, _Metres]
    quaternion: tuple[float, float, float, float] = (0, 0, 0, 1)
    """x, y, z, w."""

    @model_validator(mode="after")
    def _is_a_rotation(self) -> Self:
        if abs(np.linalg.norm(self.quaternion) - 1) > 0.01:
            raise ValueError("quaternion must be [x, y, z, w], of length 1")
        return self

    @classmethod
    def of(cls, pose: Pose) -> Self:
        return cls(
            position=tuple(pose.position.round(6)), quaternion=tuple(pose.quaternion.round(7))
        )

    @property
    def pose(self) -> Pose:
        return Pose(
            np.array(self.position), np.array(self.quaternion) / np.linalg.norm(self.quaternion)
        )


class Poses(StrictModel):
    """Where things really are. One that is left out is where the benchmark puts it.

    Bases and the overhead camera are in `world`, whose z = 0 is the table top. A wrist camera is
    in its arm's link 6.
    """

    format: Literal[1] = 1
    left_base: PoseConfig | None = None
    right_base: PoseConfig | None = None
    overhead: PoseConfig | None = None
    left_wrist: PoseConfig | None = None
    right_wrist: PoseConfig | None = None
    residual: Annotated[float, Field(ge=0)] | None = None
    """Of the calibration that found them: pixels, RMS."""


class OperatorConfig(StrictModel):
    """The `operator` section: the page's port and keys."""

    port: Annotated[int, Field(ge=0, le=65535)] = 0
    next_keys: _Keys = ("space", "b")
    redo_keys: _Keys = ("backspace",)
    discard_keys: _Keys = ("delete",)
    gestures: bool = True


class SimulationConfig(StrictModel):
    """The `simulation` section: how MuJoCo draws."""

    quality: Annotated[Literal["fast", "shadowed"], _Word] = "fast"
    vendor_meshes: Path | None = None


class EmulationConfig(StrictModel):
    """The `emulation` section, whose rates suit two cores."""

    arm_rate: Annotated[int, Field(ge=30, le=200)] = 50
    feedback_timeout: Annotated[float, Field(ge=0.02, le=2)] = 2.0
    camera_rate: Annotated[int, Field(ge=5, le=30)] = 15
    resolution: _Resolution = (320, 240)
    firmware: Annotated[str, Field(pattern=r"^\d\.\d-\d{1,2}$")] = "1.8-6"
    poses: Poses = Poses()
    """The truth, which the rig's own `poses` may have wrong."""


class Config(StrictModel):
    """The whole file."""

    format: Literal[1] = 1
    arms: ArmsConfig = ArmsConfig()
    cameras: CamerasConfig = CamerasConfig()
    poses: Poses = Poses()
    limits: Limits = Limits()
    planner: Annotated[Literal["builtin", "moveit"], _Word] = "builtin"
    operator: OperatorConfig = OperatorConfig()
    simulation: SimulationConfig = SimulationConfig()
    emulation: EmulationConfig = EmulationConfig()


def load_config(path: Path | None, backend: str = "real", *, live: bool = False) -> Config:
    """The settings that hold on a backend. A simulation that is not `live` has no ROS, and so has
    only the built-in planner."""
    config, backend = Config() if path is None else _read(path), Backend(backend)
    if not (backend.has_drivers or live):
        config = config.model_copy(update={"planner": "builtin"})
    if not backend.has_drivers:
        # The simulated rig is the benchmark's, whatever the lab's own looks like.
        cameras = CamerasConfig(resolution=config.cameras.resolution, rate=CONTROL_RATE)
        changes = {"arms": _with_own_leaders(config.arms), "cameras": cameras, "poses": Poses()}
    elif backend.emulates_devices:
        slow = config.emulation
        arms = {
            "interface": EMULATED_INTERFACE,
            "rate": slow.arm_rate,
            "feedback_timeout": slow.feedback_timeout,
        }
        serials = {
            name: CameraSource(serial=f"{n:012}")
            for n, name in enumerate(config.cameras.sources, 1)
        }
        cameras = config.cameras.model_copy(
            update={"resolution": slow.resolution, "rate": slow.camera_rate, **serials}
        )
        changes = {"arms": config.arms.model_copy(update=arms), "cameras": cameras}
    else:
        changes = {}
    return config.model_copy(update=changes)


@cache
def robot_of(poses: Poses, name: str = "dual_piperx") -> Robot:
    """The robot with its bases and cameras where `poses` says they are."""
    robot = load_robot(name)
    placed = {key: value.pose for key, value in poses if hasattr(value, "pose")}
    bases = {arm: placed[f"{arm}_base"] for arm in robot.arms if f"{arm}_base" in placed}
    cameras = {key: replace(c, mount=placed.get(key, c.mount)) for key, c in robot.cameras.items()}
    return replace(with_bases(robot, bases), cameras=cameras)


def _with_own_leaders(arms: ArmsConfig) -> ArmsConfig:
    """Real leaders may drive the simulation. Those of the shared-bus kit have the leader role."""
    buses, wiring = dict(arms.buses) | SIMULATED_BUSES, arms.wiring
    if wiring == "shared_bus":
        buses |= {"left_leader": arms.buses.left, "right_leader": arms.buses.right}
        wiring = "leader_role"
    return arms.model_copy(update={"wiring": wiring, "buses": Buses(**buses), "rate": CONTROL_RATE})


def _read(path: Path) -> Config:
    def beside(name: object) -> Path:
        return (path.parent / Path(str(name)).expanduser()).resolve()

    data = read_yaml(path)
    if isinstance(data.get("poses"), str):
        file = beside(data["poses"])
        data["poses"] = Poses.checked(read_yaml(file), str(file))
    simulation = data.get("simulation")
    if isinstance(simulation, dict) and simulation.get("vendor_meshes"):
        simulation["vendor_meshes"] = beside(simulation["vendor_meshes"])
    return Config.checked(data, str(path))
