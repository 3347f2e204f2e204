"""The part of a stored `run.json` that reports and exports read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.config.cameras import CamerasConfig, Resolution
from instructmove_ros.config.poses import Delays, Lenses
from instructmove_ros.data.images import DEFAULT_RESOLUTION
from instructmove_ros.data.legacy_lenses import with_legacy_lenses
from instructmove_ros.data.policy_fingerprint import digest
from instructmove_ros.objects.library import BUILT_IN
from instructmove_ros.robot.cameras import LENSES
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.views import alike, describe, size_of
from instructmove_ros.tasks.robofollow.cells import is_robofollow, round_size
from instructmove_ros.tasks.wording.model import Wording
from instructmove_ros.user_options import DEFAULT_ROBOT, DEFAULT_TIME_LIMIT, ROBOFOLLOW_TIME_LIMIT
from instructmove_ros.utils.schema import StrictModel

_AFFECTS_SCORE = {
    "limits": tuple(Limits.model_fields),
    "arms": ("control", "rate", "gripper_effort"),
    "cameras": ("rate",),
    "simulation": ("quality", "vendor_meshes"),
    "emulation": ("firmware", "quality"),
}
"""The parts of a configuration that can change a score, besides the cameras and the poses."""
_CAMERA_KEYS = ("model", "field_of_view")
_NOT_POSES = ("format", "residual", "lenses", "delays")


class RunSettings(StrictModel):
    """The part of `run.json` that a report needs. The files that it names may be long gone."""

    mode: str = "batch"
    tasks: tuple[str, ...] = ()
    episodes: int = 0
    rounds: int = 0
    objects: tuple[str, ...] = (BUILT_IN,)
    wording: str | Wording = "seen"
    randomize: tuple[str, ...] = ()
    time_limit: float | None = None
    robofollow_time_limit: float | None = None
    library: str = ""
    robot: str = DEFAULT_ROBOT
    resolution: Resolution | None = None
    image_size: Resolution | None = None
    config: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict)
    policy: str = ""
    backend: Backend = Backend.SIM
    # The rest are set only under a trial plan.
    plan: str = ""
    policies: tuple[dict[str, Any], ...] = ()
    backends: tuple[str, ...] = ()
    trials: int = 0

    @classmethod
    def from_settings(cls, settings: dict[str, Any], folder: Path) -> Self:
        settings = with_legacy_lenses(settings)
        needed = {key: settings.get(key) for key in cls.model_fields}
        return cls.checked(needed, str(folder / "run.json"))

    @property
    def intended(self) -> int:
        """How many trials the run set out to do."""
        each = (self.episodes or self.rounds * (round_size(task) or 0) for task in self.tasks)
        return self.trials or sum(each)

    def describe_scenes(self, task: str) -> str:
        """Describes what is unusual about a task's scenes in this run; empty if nothing is."""
        usual = ROBOFOLLOW_TIME_LIMIT if is_robofollow(task) else DEFAULT_TIME_LIMIT
        limit = (is_robofollow(task) and self.robofollow_time_limit) or self.time_limit
        objects = [Path(each).name for each in self.objects]
        parts = [] if objects == [BUILT_IN] else [f"objects {' + '.join(objects)}"]
        if self.randomize:
            parts.append(f"randomised {' + '.join(self.randomize)}")
        if limit not in (None, usual):
            parts.append(f"{limit:g} s limit")
        return ", ".join(parts)

    def describe_rig(self) -> str:
        """Describes what else is unusual, of all that can change a score."""
        usual = _flatten(load_config(None, self.backend).model_dump(mode="json"), self.backend)
        own = _flatten(self.config, self.backend).items()
        parts = [f"{name} {value}" for name, value in own if value != usual.get(name)]
        parts = [*self._describe_size(), *self._describe_cameras(), *parts]
        if self.mode == "real_time" and self.backend.simulates_time:
            parts.insert(0, "in real time")
        return ", ".join(parts)

    def _describe_size(self) -> Iterator[str]:
        if self.resolution is None:
            return
        sizes = self.resolution, self.image_size or self.resolution
        if sizes[0] == sizes[1] != DEFAULT_RESOLUTION:
            yield "{}x{} cameras".format(*self.resolution)
        elif sizes[0] != sizes[1] and sizes != (CamerasConfig().resolution, DEFAULT_RESOLUTION):
            yield "{}x{} cameras shown at {}x{}".format(*sizes[0], *sizes[1])

    def _describe_cameras(self) -> Iterator[str]:
        """Which cameras there are, and where a simulator drew them and with what lenses."""
        usual = load_robot(self.robot).cameras
        for name, source in _section(self.config, "cameras").items():
            if isinstance(source, dict):
                is_own = name in usual and LENSES.get(str(source.get("model"))) == usual[name].lens
                keys = () if is_own else _CAMERA_KEYS
                words = [f"{key} {source[key]}" for key in keys if source.get(key)]
                if source.get("depth") is False:
                    words.append("no depth")
                if words:
                    yield f"cameras.{name} {' '.join(words)}"
        if not self.backend.simulates_objects:
            return
        emulated = self.backend.emulates_devices
        poses = _section(_section(self.config, "emulation") if emulated else self.config, "poses")
        for name, stored in Lenses.checked(_section(poses, "lenses"), "lenses").entries.items():
            lens = stored.intrinsics
            lens = lens.at(self.resolution) if self.resolution else lens
            if name not in usual or not alike(lens, usual[name].intrinsics(size_of(lens))):
                yield f"{name} {describe(lens)}"
        if not emulated:
            yield from self._describe_sensors(poses)
        poses = poses | {"scenery": _section(poses, "scenery").get("digest")}
        if placed := {key: each for key, each in poses.items() if each and key not in _NOT_POSES}:
            yield f"{'emulation.' if emulated else ''}poses {digest(placed)[:6]}"

    def _describe_sensors(self, poses: dict[str, Any]) -> Iterator[str]:
        """The simulation's, unless they are ideal."""
        if _section(self.config, "simulation").get("sensors") == "modelled":
            yield "modelled sensors"
            delays = Delays.checked(_section(poses, "delays"), "delays").entries
            yield from (f"{name} {1000 * s:g} ms late" for name, s in delays.items() if s)


def _section(config: dict[str, Any], name: str) -> dict[str, Any]:
    section = config.get(name)
    return section if isinstance(section, dict) else {}


def _flatten(config: dict[str, Any], backend: Backend) -> dict[str, Any]:
    found = {"planner": config["planner"]} if "planner" in config else {}
    used = {"simulation": backend.simulates_objects, "emulation": backend.emulates_devices}
    for section, keys in _AFFECTS_SCORE.items():
        values = _section(config, section) if used.get(section, True) else {}
        found |= {f"{section}.{key}": _short(values[key]) for key in keys if key in values}
    return found


def _short(value: Any) -> Any:
    return Path(value).name if isinstance(value, str) else value
