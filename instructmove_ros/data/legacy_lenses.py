"""The lenses of release 0.1's simulator, which its exports and runs do not state.

It showed all of the benchmark's 1280x720 view at any resolution, where a real camera crops.
"""

from pathlib import Path
from typing import Any

from instructmove_ros.backends import Backend
from instructmove_ros.config.cameras import MIN_SIDE
from instructmove_ros.config.poses import Lenses
from instructmove_ros.robot.cameras import PUBLISHED_LENSES, Intrinsics
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.views import covering
from instructmove_ros.utils.files import open_regular
from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object

_RIG_SIZES = ((424, 240), (480, 270), (640, 360), (640, 480), (848, 480), (1280, 720))
"""The resolutions that both a D455 and a D405 have."""


def legacy_lenses(robot: str, size: tuple[int, int]) -> dict[str, Intrinsics]:
    """By camera, the lens that release 0.1 drew with at this size. Empty for a later robot."""
    return {name: covering(lens, size) for name, lens in PUBLISHED_LENSES.get(robot, {}).items()}


def rig_lenses(robot: str, size: tuple[int, int]) -> dict[str, Intrinsics]:
    """By camera, a real rig's lens at this size. Empty if no real camera has the size."""
    usual = load_robot(robot)
    cameras = usual.cameras.values() if usual.driver and size in _RIG_SIZES else ()
    return {camera.name: camera.intrinsics(size) for camera in cameras}


def exported_lenses(sources: Path, robot: str, size: tuple[int, int]) -> dict[str, Intrinsics]:
    """The lenses of an export of release 0.1, by the backends in its list of sources.

    Empty if there is no list, or if simulated and real episodes were mixed.
    """
    if not sources.is_file():
        return {}
    with open_regular(sources) as file:
        lines = map(json_object, iter(lambda: file.readline(MAX_JSON_BYTES), b""))
        real = {line.get("backend") == Backend.REAL for line in lines if line}
    if real == {True}:
        return {name: each.intrinsics(size) for name, each in load_robot(robot).cameras.items()}
    return legacy_lenses(robot, size) if real == {False} else {}


def with_legacy_lenses(settings: dict[str, Any]) -> dict[str, Any]:
    """A run's stored settings. Those of release 0.1 gain the lenses that drew its pictures.

    Only that release stored a configuration with no robot. Its `sim` ignored the `poses` there.
    """
    config, robot = settings.get("config"), str(settings.get("robot"))
    if not isinstance(config, dict) or "robot" in config or robot not in PUBLISHED_LENSES:
        return settings
    match settings.get("resolution"):
        case [int(width), int(height)] if min(width, height) >= MIN_SIDE:
            lenses = Lenses.of(legacy_lenses(robot, (width, height))).model_dump(mode="json")
        case _:
            return settings
    # It listed the PiperX's buses and cameras for any robot.
    config = (config if robot == "dual_piperx" else _without_devices(config)) | {"robot": robot}
    backend, emulation = settings.get("backend", Backend.SIM), config.get("emulation")
    if backend == Backend.SIM:
        config["poses"] = {"lenses": lenses}
    elif backend == Backend.EMULATED and isinstance(emulation, dict):
        poses = emulation.get("poses")
        poses = (poses if isinstance(poses, dict) else {}) | {"lenses": lenses}
        config["emulation"] = emulation | {"poses": poses}
    return settings | {"config": config}


def _without_devices(config: dict[str, Any]) -> dict[str, Any]:
    cameras = PUBLISHED_LENSES["dual_piperx"]
    named = {"arms": {"buses"}, "cameras": cameras, "emulation": {"poses"}}
    return config | {
        name: {key: value for key, value in section.items() if key not in named[name]}
        for name, section in config.items()
        if name in named and isinstance(section, dict)
    }
