"""From a configuration file to the settings that hold on one backend."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from instructmove_ros.config.sections import Arms, Buses, Cameras, CameraSource, Config, Poses
from instructmove_ros.config.yaml_file import read_yaml
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot, load_robot, with_bases

BACKENDS = ("sim", "emulated", "real")
EMULATED_INTERFACE = "instructmove_emulated"
SIMULATED_BUSES = {"left": "sim_left", "right": "sim_right"}
"""What the followers' buses are called on sim, so that its settings never lead to a real arm."""


def load_config(path: Path | None, backend: str = "real", *, live: bool = False) -> Config:
    """A simulation that is not `live` has no ROS, and so has only the built-in planner."""
    config = Config() if path is None else _read(path)
    if backend == "sim" and not live:
        config = config.model_copy(update={"planner": "builtin"})
    if backend == "sim":
        # The simulated rig is the benchmark's, whatever the lab's own looks like.
        cameras = Cameras(
            resolution=config.cameras.resolution, rate=CONTROL_RATE, compress_depth=True
        )
        changes = {"arms": _with_own_leaders(config.arms), "cameras": cameras, "poses": Poses()}
    elif backend == "emulated":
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
        cameras = Cameras(
            resolution=slow.resolution, rate=slow.camera_rate, compress_depth=True, **serials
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


def _with_own_leaders(arms: Arms) -> Arms:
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
