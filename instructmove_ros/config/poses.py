"""The configuration's `poses` section, which is also the file that `calibrate` writes."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from instructmove_ros.config.entries import NamedEntries
from instructmove_ros.geometry import Pose
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.distortion import is_invertible
from instructmove_ros.robot.scenery import SceneryFolder
from instructmove_ros.utils.paths import beside
from instructmove_ros.utils.schema import StrictModel
from instructmove_ros.utils.yaml_file import read_yaml

LONGEST_DELAY = 0.25
"""Seconds. No more is allowed for, though up to a second is measured, and emulated."""

_Metres = Annotated[float, Field(ge=-3, le=3)]
_Pixels = Annotated[int, Field(ge=16, le=8192)]
_FocalLength = Annotated[float, Field(ge=4, le=50_000)]


def base_key(arm: str) -> str:
    """The key in `poses` of an arm's base. A camera's is its name."""
    return f"{arm}_base"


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


class Lens(StrictModel):
    """A camera's intrinsics as they are stored, in pixels, at the size that they were found at."""

    width: _Pixels
    height: _Pixels
    fx: _FocalLength
    fy: _FocalLength
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0)

    @model_validator(mode="after")
    def _is_a_lens(self) -> Self:
        if not (0 <= self.cx < self.width and 0 <= self.cy < self.height):
            raise ValueError("cx and cy must lie inside the picture")
        if any(self.distortion) and not is_invertible(self.intrinsics):
            raise ValueError("distortion folds the picture over; give OpenCV's k1, k2, p1, p2, k3")
        return self

    @classmethod
    def of(cls, intrinsics: Intrinsics) -> Self:
        return cls(**asdict(intrinsics))

    @property
    def intrinsics(self) -> Intrinsics:
        return Intrinsics(**dict(self))


class Lenses(NamedEntries):
    """The lenses that have been measured, by camera."""

    __pydantic_extra__: dict[str, Lens] = Field(init=False)

    @classmethod
    def of(cls, lenses: Mapping[str, Intrinsics]) -> Self:
        return cls.checked({camera: asdict(lens) for camera, lens in lenses.items()}, "lenses")


class Delays(NamedEntries):
    """By camera, the seconds by which its pictures are older than their stamps."""

    __pydantic_extra__: dict[str, Annotated[float, Field(ge=-0.1, le=1)]] = Field(init=False)


class Poses(NamedEntries):
    """Where things really are. One that is left out is where the benchmark puts it.

    Bases and fixed cameras are in `world`, whose z = 0 is the table top. A wrist camera is in its
    arm's flange link.
    """

    __pydantic_extra__: dict[str, PoseConfig] = Field(init=False)

    format: Literal[1] = 1
    lenses: Lenses = Field(default=Lenses(), exclude_if=lambda lenses: not lenses.entries)
    delays: Delays = Field(default=Delays(), exclude_if=lambda delays: not delays.entries)
    scenery: SceneryFolder | None = Field(default=None, exclude_if=lambda folder: not folder)
    residual: Annotated[float, Field(ge=0)] | None = None
    """Of the calibration that found them: pixels, RMS."""

    @classmethod
    def located(cls, given: Any, file: Path) -> Any:
        """The section as `file` has it, with the paths in it followed from there."""
        if isinstance(given, str):
            return cls.checked(cls.located(read_yaml(own := beside(file, given)), own), str(own))
        scenery = given.get("scenery") if isinstance(given, dict) else None
        scenery = {"folder": scenery} if isinstance(scenery, str) else scenery
        if isinstance(scenery, dict) and scenery.get("folder"):
            return given | {"scenery": scenery | {"folder": beside(file, scenery["folder"])}}
        return given

    @classmethod
    def checked_names(cls, given: Any, arms: Iterable[str], cameras: Iterable[str]) -> Any:
        """The section's keys, which may name only these arms' bases and these cameras."""
        by_camera = dict.fromkeys(cameras)
        keys = cls.completed(given, dict.fromkeys(map(base_key, arms)) | by_camera)
        for key, section in (("lenses", Lenses), ("delays", Delays)):
            if isinstance(keys, dict) and key in keys:
                keys[key] = section.completed(keys[key], by_camera)
        return keys
