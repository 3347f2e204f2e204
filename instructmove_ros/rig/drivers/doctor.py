"""The checks of `instructmove doctor`. None of them moves an arm or changes a setting."""

from collections.abc import Iterator
from pathlib import Path

from instructmove_ros.config import Config, robot_of
from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.rig.drivers.arm_driver import driver_of
from instructmove_ros.rig.drivers.camera_checks import check_cameras
from instructmove_ros.rig.drivers.can_checks import (
    arm_name,
    buses_in_use,
    check_devices_differ,
    check_link,
    check_rules,
)
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.rig.drivers.disk_checks import check_disk
from instructmove_ros.rig.drivers.realsense_devices import one_line

_GOOD_RESIDUAL, _BAD_RESIDUAL = 2.0, 5.0  # Pixels, RMS. `calibrate` itself refuses the latter.


def check_rig(config: Config, out: Path) -> Iterator[CheckResult]:
    yield from check_arms(config)
    yield from check_rules(config.arms)
    yield from _catch_errors("cameras", check_cameras(config))
    yield from _catch_errors("disk", check_disk(config.cameras, out))
    yield check_calibration(config)


def check_devices(config: Config) -> Iterator[CheckResult]:
    yield from check_arms(config)
    yield from _catch_errors("cameras", check_cameras(config))


def check_arms(config: Config) -> Iterator[CheckResult]:
    arms = config.arms
    if shared := list(check_devices_differ(arms)):
        yield from shared  # One arm would answer for two.
        return
    for role, bus in buses_in_use(arms).items():
        subject, leader = arm_name(role), role.endswith("_leader")
        if arms.interface == "socketcan":
            yield (link := check_link(bus, role))
            if link.level == "problem":
                continue
        yield from _catch_errors(subject, _check_arm(config, bus, subject, leader=leader))


def check_calibration(config: Config) -> CheckResult:
    poses, remedy = config.poses, "run `instructmove calibrate`"
    if missing := [name for name in config.cameras.sources if name not in poses.entries]:
        text = f"no pose for {', '.join(missing)}; {remedy}, and name its file as `poses`"
        return CheckResult("problem", "calibration", text)
    if poses.residual is None:
        text = f"the poses have no residual, so their accuracy is unknown; {remedy}"
        return CheckResult("warning", "calibration", text)
    text = f"every camera has a pose, with a residual of {poses.residual:.2f} px"
    if poses.residual <= _GOOD_RESIDUAL:
        return CheckResult("ok", "calibration", text)
    text += f", above {_GOOD_RESIDUAL:g}; tighten the mounts, flatten the board, and {remedy}"
    bad = poses.residual > _BAD_RESIDUAL
    return CheckResult("problem" if bad else "warning", "calibration", text)


def _catch_errors(subject: str, results: Iterator[CheckResult]) -> Iterator[CheckResult]:
    try:
        yield from results
    except (InstructMoveError, OSError) as error:
        yield CheckResult("problem", subject, explain(error))
    except Exception as error:  # Vendor SDKs raise all sorts, and the other checks must still run.
        cause = f"the check failed ({type(error).__name__}: {one_line(error)})"
        yield CheckResult("problem", subject, f"{cause}; reconnect, and try again")


def _check_arm(config: Config, bus: str, subject: str, *, leader: bool) -> Iterator[CheckResult]:
    description = driver_of(robot_of(config)).check(config.arms, bus, leader=leader)
    yield CheckResult("ok", subject, f"{description}, on {bus}")
