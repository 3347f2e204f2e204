"""The rig's configuration file. `config/rig.yaml` lists every key with its default."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from instructmove_ros.backends import Backend
from instructmove_ros.config.arms import EMULATED_INTERFACE, ArmsConfig
from instructmove_ros.config.camera_source import CameraSource
from instructmove_ros.config.cameras import CamerasConfig
from instructmove_ros.config.entries import Word, given_keys
from instructmove_ros.config.poses import LONGEST_DELAY, Delays, Poses, base_key
from instructmove_ros.config.simulation import EmulationConfig, SimulationConfig
from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.robot.cameras import LENSES, Camera
from instructmove_ros.robot.catalog import load_robot, with_bases
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.views import alike, describe, size_of
from instructmove_ros.user_options import DEFAULT_ROBOT
from instructmove_ros.utils.paths import beside
from instructmove_ros.utils.schema import StrictModel
from instructmove_ros.utils.yaml_file import read_yaml

_Keys = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda v: [str(key).lower() for key in (v if isinstance(v, list | tuple) else [v])]
    ),
]


class OperatorConfig(StrictModel):
    """The `operator` section: the page's port and keys."""

    port: Annotated[int, Field(ge=0, le=65535)] = 0
    next_keys: _Keys = ("space", "b")
    redo_keys: _Keys = ("backspace",)
    discard_keys: _Keys = ("delete",)
    gestures: bool = True


class Config(StrictModel):
    """The whole file."""

    model_config = ConfigDict(validate_default=True)

    format: Literal[1] = 1
    robot: Annotated[str, AfterValidator(lambda name: load_robot(name).name)] = DEFAULT_ROBOT
    arms: ArmsConfig = ArmsConfig()
    cameras: CamerasConfig = CamerasConfig()
    poses: Poses = Poses()
    limits: Limits = Limits()
    planner: Annotated[Literal["builtin", "moveit"], Word] = "builtin"
    operator: OperatorConfig = OperatorConfig()
    simulation: SimulationConfig = SimulationConfig()
    emulation: EmulationConfig = EmulationConfig()

    @field_validator("arms", "cameras", "poses", "emulation", mode="before")
    @classmethod
    def _of_this_robot(cls, given: Any, info: ValidationInfo) -> Any:
        """Gives a section the entries that the robot has, and refuses any that it lacks."""
        if "robot" not in info.data:
            return given
        robot = load_robot(info.data["robot"])
        try:
            return _completed(given, robot, info)
        except ValueError as error:
            raise ValueError(f"{error} (the robot is {robot.name})") from None

    @model_validator(mode="after")
    def _places_its_cameras(self) -> Self:
        robot = load_robot(self.robot)
        for name, source in self.cameras.sources.items():
            if source.arm and name in robot.cameras:
                raise ValueError(f"cameras.{name} is where {robot.name} has it; leave out its arm")
            if source.arm and source.arm not in robot.arms:
                raise ValueError(f"cameras.{name}: {unknown('arm', source.arm, robot.arms)}")
            if name not in robot.cameras and name not in self.poses.entries:
                raise ValueError(f"{robot.name} has no camera {name}; set poses.{name}, if roughly")
        if not self.cameras.sources:
            raise ValueError("cameras: every camera is left out; keep at least one")
        if self.cameras.allow_unwatched and (camera := robot_of(self).table_camera):
            raise ValueError(f"cameras: {camera.name} can watch for hands; remove allow_unwatched")
        return self

    def with_quality(self, quality: str | None) -> Self:
        """These settings with the drawing quality that a user has typed, if any."""
        look = given_keys(self.simulation) | ({"quality": quality} if quality else {})
        return self.model_copy(update={"simulation": SimulationConfig.checked(look, "")})

    def for_robot(self, name: str) -> "Config":
        """These settings on another robot, which must have every arm and camera that they set."""
        if load_robot(name).name == self.robot:
            return self
        return Config.checked(dict(self) | {"robot": name}, f"the configuration, on {name}")


def load_config(
    path: Path | None, backend: str = "real", *, live: bool = False, robot: str | None = None
) -> Config:
    """The settings that hold on a backend, for the file's robot unless one is named.

    A simulation that is not `live` has no ROS. What a simulation cannot obey is left as it is, for
    `config.simulable` to refuse.
    """
    config, backend = _read(path, robot), Backend(backend)
    if backend.has_drivers and load_robot(config.robot).driver is None:
        raise InstructMoveError(f"{config.robot} has no driver, and needs backend:=sim")
    _refuse_unusable_delays(config, backend, path)
    changes: dict[str, Any] = {}
    if not backend.has_drivers:
        own = config.simulation
        rate = min(own.camera_rate or config.cameras.rate, CONTROL_RATE)
        changes = {
            "arms": config.arms.on_sim(load_robot(config.robot)),
            "cameras": config.cameras.on_sim().model_copy(update={"rate": rate}),
            "planner": config.planner if live else own.planner or config.planner,
        }
        if config.poses.delays.entries and own.sensors == "ideal":  # Those are never late.
            changes["poses"] = config.poses.model_copy(update={"delays": Delays()})
    elif backend.emulates_devices:
        slow = config.emulation.slowed(config.arms, config.cameras)
        timing = {"rate": slow.arm_rate, "feedback_timeout": slow.feedback_timeout}
        serials = {
            name: source.emulated(serial=f"{number:012}")
            for number, (name, source) in enumerate(config.cameras.sources.items(), 1)
        }
        changes = {
            "arms": config.arms.model_copy(update=timing | {"interface": EMULATED_INTERFACE}),
            "cameras": config.cameras.model_copy(
                update={"resolution": slow.resolution, "rate": slow.camera_rate, **serials}
            ),
        }
    return config.model_copy(update=changes)


def robot_of(config: Config, poses: Poses | None = None) -> Robot:
    """The rig's robot, with its own bases, cameras, lenses and scenery.

    `poses` stands in for the configuration's, except for added cameras that it leaves out.
    """
    sources = tuple((name, each.unplugged()) for name, each in config.cameras.sources.items())
    if poses is None:
        return _robot(config.robot, sources, config.poses)
    added = config.cameras.sources.keys() - load_robot(config.robot).cameras.keys()
    rough = {name: config.poses.entries[name] for name in added - poses.entries.keys()}
    return _robot(config.robot, sources, poses.model_copy(update=rough))


def camera_model(config: Config, name: str) -> str | None:
    """A camera's model, as the file states it or else as the robot has it, if that is known."""
    if stated := config.cameras.sources[name].model:
        return stated
    lens = load_robot(config.robot).cameras[name].lens
    return next((model for model in LENSES if LENSES[model] == lens), None)


def _completed(given: Any, robot: Robot, info: ValidationInfo) -> Any:
    if info.field_name == "arms":
        return ArmsConfig.completed(given, robot)
    if info.field_name == "cameras":
        return CamerasConfig.completed_for(given, robot)
    if "cameras" not in info.data:
        return given
    names = robot.arms, info.data["cameras"].entries
    if info.field_name == "poses":
        return Poses.checked_names(given, *names)
    keys = given_keys(given) if isinstance(given, EmulationConfig) else given
    if isinstance(keys, dict) and keys.get("poses"):
        return keys | {"poses": Poses.checked_names(keys["poses"], *names)}
    return given


@lru_cache(maxsize=64)
def _robot(name: str, sources: tuple[tuple[str, CameraSource], ...], poses: Poses) -> Robot:
    robot = usual = load_robot(name)
    placed = {key: value.pose for key, value in poses.entries.items()}
    if bases := {arm: placed[base_key(arm)] for arm in robot.arms if base_key(arm) in placed}:
        robot = with_bases(robot, bases)
    if poses.scenery:
        robot = replace(robot, scenery=poses.scenery)
    cameras = {}
    for key, source in sources:
        camera = usual.cameras.get(key) or Camera(key, source.arm, placed[key], LENSES["d435"])
        lens = source.lens or camera.lens
        if measured := poses.lenses.entries.get(key):
            lens = measured.intrinsics
        mount = placed.get(key, camera.mount)
        delay = poses.delays.entries.get(key, 0)
        changed = key in placed or delay or (lens, source.depth) != (camera.lens, camera.has_depth)
        own = replace(camera, mount=mount, lens=lens, has_depth=source.depth, delay=delay)
        cameras[key] = own if changed else camera
    # Plans and scenes are cached by the robot's identity.
    return robot if cameras == robot.cameras else replace(robot, cameras=cameras)


def _read(path: Path | None, robot: str | None) -> Config:
    if path is None:
        return Config.checked({"robot": robot}, "")

    data = read_yaml(path)
    for section in (data, data.get("emulation")):
        if isinstance(section, dict) and section.get("poses"):
            section["poses"] = Poses.located(section["poses"], path)
    simulation = data.get("simulation")
    if isinstance(simulation, dict) and simulation.get("vendor_meshes"):
        simulation["vendor_meshes"] = beside(path, simulation["vendor_meshes"])
    config = Config.checked(data | {"robot": data.get("robot") or robot}, str(path))
    if robot and load_robot(robot).name != config.robot:
        raise InstructMoveError(f"{path} describes {config.robot}, and not {robot}; name only one")
    _refuse_other_lenses(config, path)
    return config


def _refuse_unusable_delays(config: Config, backend: Backend, path: Path | None) -> None:
    """`calibrate` writes no delay that a real rig refuses."""
    is_modelled = not backend.has_drivers and config.simulation.sensors == "modelled"
    for name, delay in config.poses.delays.entries.items():
        if is_modelled and not 0 <= delay <= LONGEST_DELAY:
            raise InstructMoveError(
                f"{path}: poses.delays.{name} is {delay:g} s, which modelled sensors cannot have; "
                f"give from 0 to {LONGEST_DELAY:g}"
            )
        if backend.has_drivers and delay > LONGEST_DELAY:
            raise InstructMoveError(
                f"{path}: poses.delays.{name} is {delay:g} s, and only {LONGEST_DELAY:g} s can be "
                "allowed for; remove it, and `instructmove calibrate` will measure it"
            )
    for name, delay in config.emulation.poses.delays.entries.items():
        if backend.emulates_devices and delay < 0:
            raise InstructMoveError(
                f"{path}: emulation.poses.delays.{name} is {delay:g} s, and an emulated picture "
                "cannot be newer than its stamp; give 0 or more"
            )


def _refuse_other_lenses(config: Config, path: Path) -> None:
    """Refuses a measured lens that is not of the RealSense model which the file states."""
    for name, source in config.cameras.sources.items():
        if source.model in LENSES and (stored := config.poses.lenses.entries.get(name)):
            lens = stored.intrinsics
            if not alike(lens, nominal := LENSES[source.model].at(size_of(lens))):
                raise InstructMoveError(
                    f"{path}: cameras.{name} is a {source.model}, which sees {describe(nominal)}, "
                    f"and poses.lenses.{name} sees {describe(lens)}; correct the model, or remove "
                    "that lens and run `instructmove calibrate` again"
                )
