"""The configuration's `cameras` section."""

import os
import re
from itertools import permutations
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from instructmove_ros.config.camera_source import CameraSource, names_a_camera
from instructmove_ros.config.entries import NamedEntries, given_keys, sharing
from instructmove_ros.config.poses import Poses, base_key
from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot

MIN_SIDE, MAX_SIDE = 16, 2048
"""Pixels: the limits on each side of an image, for a camera and for a dataset."""
_MAX_CAMERAS = 8
_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")  # It becomes part of topics and of datasets.


def parse_resolution(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX\u00d7*,]\s*(\d{1,5})\s*", text)
    low, high = MIN_SIDE, MAX_SIDE
    if not match or not all(low <= int(side) <= high for side in match.groups()):
        raise InstructMoveError(
            f"resolution {text!r} must be WIDTHxHEIGHT, each from {low} to {high}, such as 640x480"
        )
    return int(match[1]), int(match[2])


def _resolution(value: Any) -> tuple[int, int]:
    return parse_resolution(
        "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    )


Resolution = Annotated[tuple[int, int], BeforeValidator(_resolution)]


class CamerasConfig(NamedEntries):
    """The `cameras` section, with an entry for each camera. `rate` is in Hz."""

    __pydantic_extra__: dict[str, CameraSource] = Field(init=False)

    resolution: Resolution = (640, 480)
    rate: Annotated[int, Field(ge=5, le=90)] = 30
    compress_depth: bool = True
    """Whether a rig's recordings are compressed, without loss. The simulation's always are."""
    allow_unwatched: bool = False
    """Whether arms may move by themselves on a rig that has no fixed camera with depth."""

    @property
    def sources(self) -> dict[str, CameraSource]:
        return {name: source for name, source in self.entries.items() if source.model != "none"}

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        sources = self.sources
        for key in ("serial", "topics", "topic"):
            if shared := sharing({name: getattr(source, key) for name, source in sources.items()}):
                raise ValueError(f"{shared} have the same {key}")
        devices = {name: os.path.realpath(s.device) for name, s in sources.items() if s.device}
        if shared := sharing(devices):
            raise ValueError(f"{shared} have the same device")
        for name, other in permutations(sources, 2):
            if sources[name].topics.endswith(f"/cameras/{other}") and not sources[other].topics:
                raise ValueError(f"the topics of {name} are those on which we publish {other}")
        return self

    @classmethod
    def completed_for(cls, given: Any, robot: Robot) -> Any:
        """The section's keys, with the robot's cameras. Any other camera must say what it is."""
        if not isinstance(given, dict | cls):
            return given
        # So a copy of `config/rig.yaml` needs only its `robot` changed.
        keys = {key: entry for key, entry in given_keys(given).items() if not _is_blank(entry)}
        known = (*cls.model_fields, *robot.cameras)
        added = [key for key in keys if key not in known and keys[key] is not None]
        for name in added:
            if not _states_its_model(keys[name]):
                raise ValueError(f"{unknown('key', name, known)}; an added camera needs a model")
            if not _NAME.fullmatch(name) or len(name) > 30:
                raise ValueError(
                    f"{name!r} cannot name a camera; use up to 30 letters, digits or _"
                )
            if name in (*Poses.model_fields, *map(base_key, robot.arms)):
                raise ValueError(f"{name} is a key of `poses`; give the camera another name")
        if len(robot.cameras) + len(added) > _MAX_CAMERAS:
            raise ValueError(f"there are over {_MAX_CAMERAS} cameras; remove some")
        return cls.completed(keys, dict.fromkeys((*robot.cameras, *added), CameraSource()))

    def on_sim(self) -> Self:
        unplugged = {name: source.unplugged() for name, source in self.entries.items()}
        return self.model_copy(update=unplugged | {"rate": CONTROL_RATE, "compress_depth": True})


def _is_blank(entry: Any) -> bool:
    if not isinstance(entry, dict | CameraSource):
        return False
    usual = dict(CameraSource())
    return all(key in usual and value in (None, usual[key]) for key, value in dict(entry).items())


def _states_its_model(entry: Any) -> bool:
    """Whether it is a camera's entry. A mistyped `right_wirst: none` must not pass for one."""
    keys = dict(entry) if isinstance(entry, dict | CameraSource) else {"model": entry}
    if isinstance(entry, dict | CameraSource) and keys.get("model") is None:
        return bool(keys.get("device") or keys.get("topic"))
    return names_a_camera(keys["model"])
