"""The part of commissioning that enables nothing: `doctor`'s checks, and the folded pose."""

import time
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np

from instructmove_ros.config import load_config
from instructmove_ros.config.arms import ArmsConfig, leader_role
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.rig.calibration.stands import hung_camera_warnings
from instructmove_ros.rig.commissioning.dialogue import Dialogue
from instructmove_ros.rig.commissioning.logbook import Logbook, judged
from instructmove_ros.rig.drivers.can_checks import arm_name
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.rig.drivers.piper import PiperBus
from instructmove_ros.utils.yaml_file import read_yaml

_FOLDED = np.radians([30, 9, 9])  # The most that joints 1 to 3 may read.
_READ_TIMEOUT = 3.0


def new_logbook(source: Path | None, backend: str, robot: str | None = None) -> Logbook:
    given = load_config(source, robot=robot).model_dump(mode="json", exclude_unset=True)
    poses = read_yaml(source).get("poses") if source else None
    file = source.parent / Path(poses).expanduser() if source and isinstance(poses, str) else None
    return Logbook(
        backend=backend,
        began=f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        source=str(source or ""),
        given=given,
        poses_file=str(file.resolve()) if file else "",
    )


def survey(log: Logbook, arms: ArmsConfig, checks: Iterable[CheckResult]) -> None:
    """Logs `doctor`'s checks and the folded poses. Raises unless the arms may be enabled."""
    for check in checks:
        if check.subject != "calibration":  # That comes after commissioning.
            log.note_doctor(check)
    _note_adapters(log, arms)
    # The followers and cameras can be commissioned without a leader or a disk.
    leaders = [leader_role(arm) for arm in log.robot.arms]
    spared = {*map(arm_name, leaders), *(arms.buses[role] for role in leaders)}
    problems = [each.subject for each in log.doctor if each.level == "problem"]
    if blocking := [each for each in problems if each not in spared and "disk" not in each]:
        raise InstructMoveError(f"`doctor` found a problem with {', '.join(blocking)}; mend it")
    if arms.wiring == "shared_bus":
        raise InstructMoveError("arms on a shared bus take no commands, so no more can be checked")


def prepare(log: Logbook, arms: ArmsConfig, dialogue: Dialogue) -> None:
    """Reads the folded arms, and asks before they are enabled. Raises unless they may be."""
    names = log.robot.arms
    sides = " Left and right are as you then see them." if len(names) > 1 else ""
    text = (
        "Clear the table and every gripper. Each follower must be folded and face forward. Stand "
        f"behind, out of reach, with a hand near the power switch.{sides} The motors will now be "
        "enabled, which should move nothing."
    )
    dialogue.agrees("enable", "", " ".join([*hung_camera_warnings(log.robot), text]))
    poses = {side: read_pose(arms.interface, arms.buses[side]) for side in names}
    buses = log.config.arms.buses
    log.poses["folded"] = {buses[side]: pose.tolist() for side, pose in poses.items()}
    if not all(map(_is_folded, poses.values())):
        for side, pose in poses.items():
            note_folded(log, side, pose)
        raise InstructMoveError("an arm does not read as folded, so it was not enabled")
    log.arms = "holding"


def note_folded(log: Logbook, side: str, pose: Array) -> None:
    angles = " ".join(f"{angle:+.1f}" for angle in np.degrees(pose[:-1]))
    log.note("folded", side, judged(_is_folded(pose)), f"its joints read {angles} degrees")


def read_pose(interface: str, name: str, timeout: float = _READ_TIMEOUT) -> Array:
    """What the arm on a bus reads. Nothing is sent to it."""
    with closing(PiperBus(interface, name)) as bus:
        deadline, is_open = time.monotonic() + timeout, False
        while time.monotonic() < deadline:
            is_open = is_open or bus.open()
            bus.poll(time.monotonic())
            if bus.feedback.history:
                return bus.measured.position
            time.sleep(0.02)
    raise InstructMoveError(f"{name}: nothing is heard; check the arm's power and cable")


def _is_folded(pose: Array) -> bool:
    return bool((np.abs(pose[:3]) < _FOLDED).all())


def _note_adapters(log: Logbook, arms: ArmsConfig) -> None:
    if arms.interface != "socketcan":
        log.note("adapters", "", "not checked", "`doctor` reads the settings of SocketCAN alone")
        return
    buses = set(dict(arms.buses).values())
    links = [each for each in log.doctor if each.subject in buses]
    answering = {bus for bus in buses if any(c.text.endswith(f"on {bus}") for c in log.doctor)}
    doubtful = [c.subject for c in links if c.level != "ok" or c.subject not in answering]
    text = f"see {', '.join(doubtful)} above" if doubtful else f"all {len(links)} agree"
    log.note("adapters", "", judged(links and not doubtful, "warning"), text)
