"""Checks that each configured camera is connected, and suits its place."""

from collections.abc import Iterator
from typing import Any

from instructmove_ros.config import CamerasConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.rig.drivers.realsense_devices import (
    USB3_REMEDY,
    CameraIdentity,
    StreamMode,
    list_cameras,
    select_profiles,
    usb_context,
)

_MODELS = {"overhead": "D455", "left_wrist": "D405", "right_wrist": "D405"}


def check_cameras(cameras: CamerasConfig, context: Any = None) -> Iterator[CheckResult]:
    """Checks each configured camera. `context` replaces the SDK's view of this machine's USB."""
    serials = {name: source.serial for name, source in cameras.sources.items() if not source.topics}
    for name, source in cameras.sources.items():
        if name not in serials:
            yield CheckResult("ok", f"{name} camera", f"not checked: it comes from {source.topics}")
    if not serials:
        return
    failures: list[str] = []
    found = dict(list_cameras(usb_context() if context is None else context, failures))
    if found:
        yield CheckResult("ok", "cameras", f"connected: {', '.join(sorted(map(str, found)))}")
    for failure in failures:
        remedy = "close any program that uses it, and install librealsense's udev rules"
        yield CheckResult("warning", "cameras", f"one does not answer ({failure}); {remedy}")
    mode = StreamMode(*cameras.resolution, cameras.rate)
    spare = ", ".join(sorted(str(each) for each in found if each.serial not in serials.values()))
    for name, serial in serials.items():
        if identity := next((each for each in found if serial and each.serial == serial), None):
            yield _judge_camera(name, identity, found[identity], mode)
            continue
        cause = f"{serial} is not connected" if serial else "has no serial in the configuration"
        key = f"cameras.{name}.serial"
        remedy = (
            f"set {key} to that of an unclaimed camera ({spare}), or plug the right one in"
            if spare
            else f"plug it into a USB 3 port, run this again, and check {key}"
        )
        yield CheckResult("problem", f"{name} camera", f"{cause}; {remedy}")


def _judge_camera(
    name: str, identity: CameraIdentity, device: Any, mode: StreamMode
) -> CheckResult:
    subject = f"{name} camera"
    try:
        select_profiles(device, mode)
    except InstructMoveError as error:
        return CheckResult("problem", subject, str(error))
    if identity.slow_usb:
        text = f"{identity} is on USB {identity.usb}; {USB3_REMEDY}"
        return CheckResult("problem", subject, text)
    if _MODELS[name] not in identity.model:
        text = f"{identity} is not the {_MODELS[name]} expected here; check cameras.{name}.serial"
        return CheckResult("warning", subject, text)
    text = f"{identity} offers {mode} on USB {identity.usb or 'unknown'}"
    return CheckResult("ok", subject, text)
