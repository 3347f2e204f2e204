"""What commissioning has found so far. It is passed from each launch to the next as a file."""

import textwrap
from copy import deepcopy
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from instructmove_ros.config import Config, robot_of
from instructmove_ros.rig.commissioning.checklist import CHECKS
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.utils.schema import StrictModel

Level = Literal["ok", "warning", "problem", "not checked", "not needed"]
Stage = Literal["identify", "confirm", "measure", "done"]
"""What the next launch does. `confirm` identifies again, under a mended configuration."""


class Finding(BaseModel):
    """The result of one check on one device."""

    result: Level
    text: str
    value: float | None = None
    """The figure that the text gives, in radians, metres or seconds."""


class Change(BaseModel):
    """A setting that is proposed, and why."""

    value: Any
    reason: str


class Logbook(StrictModel):
    """The findings, answers and proposals of one run."""

    model_config = ConfigDict(frozen=False)

    backend: str
    began: str
    source: str
    """The user's configuration file, if there is one."""
    given: dict[str, Any]
    """The settings in it."""
    poses_file: str = ""
    """The file that it names as `poses`."""
    changes: dict[str, Change] = Field(default_factory=dict)
    camera_swaps: dict[str, str] = Field(default_factory=dict)
    """For each role that has been given another camera, the role which that camera had."""
    doctor: list[CheckResult] = Field(default_factory=list)
    findings: dict[str, dict[str, Finding]] = Field(default_factory=dict)
    """By check, and then by device."""
    answers: list[tuple[str, str]] = Field(default_factory=list)
    health: dict[str, str] = Field(default_factory=dict)
    poses: dict[str, dict[str, list[float]]] = Field(default_factory=dict)
    """What each bus read at some moments: `folded`, `enabled` and `exit`."""
    stage: Stage = "identify"
    ending: str = ""
    """Why the run ended early."""
    arms: Literal["untouched", "holding", "parked"] = "untouched"

    @property
    def settings(self) -> dict[str, Any]:
        """The user's settings with the changes."""
        settings = deepcopy(self.given)
        for key, change in self.changes.items():
            *sections, last = key.split(".")
            section = settings
            for name in sections:
                section = section.setdefault(name, {})
            section[last] = change.value
        return settings

    @property
    def config(self) -> Config:
        return Config.checked(self.settings, "the proposed configuration")

    @property
    def robot(self) -> Robot:
        return robot_of(self.config)

    def propose(self, key: str, value: object, reason: str) -> None:
        self.changes[key] = Change(value=value, reason=reason)
        print(line("proposed", f"{key}: {value}, since {reason}"))

    def note(
        self, check: str, device: str, result: Level, text: str, value: float | None = None
    ) -> None:
        finding = Finding(result=result, text=text, value=value)
        self.findings.setdefault(check, {})[device] = finding
        print(line(result, f"{CHECKS[check].subject.format(device)}: {text}"))

    def note_answer(self, check: str, device: str, well: bool | None, good: str, bad: str) -> None:  # noqa: FBT001
        """Notes what the user has seen. `well` is None if they did not say."""
        if well is None:
            self.note(check, device, "not checked", "the question was skipped")
        else:
            self.note(check, device, judged(well), f"the user says that {good if well else bad}")

    def note_doctor(self, check: CheckResult) -> None:
        self.doctor.append(check)
        print(doctor_line(check))


def judged(passed: object, otherwise: Level = "problem") -> Level:
    return "ok" if passed else otherwise


def doctor_line(check: CheckResult) -> str:
    """A check as one line. It is not wrapped, since it may hold a command to copy."""
    return f"  {check.level:12} {check.subject}: {' '.join(check.text.splitlines())}"


def line(label: str, text: str) -> str:
    """Text beside a label, wrapped to the width of a terminal."""
    first, rest = f"  {label:12} ", " " * 15
    return textwrap.fill(
        text, 100, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
