"""The checks of `instructmove doctor`. None of them moves an arm or changes a setting."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from instructmove_ros.config import ArmsConfig, CamerasConfig, Config
from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.rig.drivers.realsense_devices import (
    USB3_REMEDY,
    CameraIdentity,
    StreamMode,
    list_cameras,
    one_line,
    select_profiles,
    usb_context,
)
from instructmove_ros.utils.files import nearest_existing

_BITRATE = 1_000_000
_RESTART_MS = 100
_BYTES_PER_PIXEL = {False: 2.2, True: 1.5}  # Colour and depth, by whether depth is compressed.
_MODELS = {"overhead": "D455", "left_wrist": "D405", "right_wrist": "D405"}
_FEW_MINUTES, _ENOUGH_MINUTES = 5, 30
_GOOD_RESIDUAL, _BAD_RESIDUAL = 2.0, 5.0  # Pixels, RMS. `calibrate` itself refuses the latter.
_BLOCK = 8 << 20
_BLOCKS, _WRITE_SECONDS = 16, 2.0  # The write test ends at whichever comes first.


@dataclass(frozen=True)
class CheckResult:
    """One line of the doctor's report. `text` is the finding and, unless it is ok, the remedy."""

    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str


def check_rig(config: Config, out: Path) -> Iterator[CheckResult]:
    yield from check_arms(config.arms)
    yield from _catch_errors("cameras", check_cameras(config.cameras))
    yield from _catch_errors("disk", check_disk(config.cameras, out))
    yield check_calibration(config)


def check_arms(arms: ArmsConfig) -> Iterator[CheckResult]:
    for role, bus in arms.buses:
        leader = role.endswith("_leader")
        if leader and arms.wiring == "shared_bus":
            continue
        subject = f"{role.replace('_', ' ')}{'' if leader else ' arm'}"
        if arms.interface == "socketcan":
            yield (link := check_link(bus, role))
            if link.level == "problem":
                continue
        yield from _catch_errors(subject, _check_arm(arms, bus, subject, leader=leader))


def check_link(bus: str, role: str) -> CheckResult:
    """Checks one SocketCAN interface, as `ip` reports it. `role` is its key in `arms.buses`."""
    try:
        command = ["ip", "-json", "-details", "link", "show"]
        output = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout
        links = {link["ifname"]: link for link in json.loads(output) if "ifname" in link}
    except (OSError, subprocess.SubprocessError, ValueError) as error:
        text = f"`ip` cannot show it ({one_line(error)}); run: sudo apt install iproute2"
        return CheckResult("warning", bus, text)
    buses = [name for name, link in links.items() if link.get("link_type") == "can"]
    if bus in buses:
        return _judge_link(bus, links[bus])
    found = "is not a CAN interface" if bus in links else "does not exist"
    if not buses:
        return CheckResult("problem", bus, f"{found}, and no CAN adapter is connected; plug it in")
    remedy = f"set arms.buses.{role} to its adapter's name (there are {', '.join(buses)})"
    if bus not in links:
        rename = f"sudo ip link set OLD down && sudo ip link set OLD name {shlex.quote(bus)}"
        remedy += f", or rename that: {rename}"
    return CheckResult("problem", bus, f"{found}; {remedy}")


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


def check_disk(cameras: CamerasConfig, out: Path) -> Iterator[CheckResult]:
    folder = nearest_existing(out.expanduser().absolute())
    if not folder.is_dir():
        raise InstructMoveError(f"{folder} is a file; give --out a folder")
    width, height = cameras.resolution
    pixel_rate = width * height * cameras.rate * len(cameras.sources)
    needed = pixel_rate * _BYTES_PER_PIXEL[cameras.compress_depth]
    free = shutil.disk_usage(folder).free
    yield judge_space(folder, free, needed)
    if free > 2 * _BLOCK * _BLOCKS:
        yield judge_speed(_write_speed(folder), needed)


def judge_space(folder: Path, free: int, needed: float) -> CheckResult:
    """Rates the free space, in bytes, against a recording's `needed` bytes a second."""
    minutes = free / needed / 60
    text = f"{free / 1e9:.1f} GB free in {folder}, for {minutes:.0f} minutes of recording"
    if minutes >= _ENOUGH_MINUTES:
        return CheckResult("ok", "disk space", text)
    text += "; free some space, or record to another disk"
    return CheckResult("problem" if minutes < _FEW_MINUTES else "warning", "disk space", text)


def judge_speed(speed: float, needed: float) -> CheckResult:
    """Rates a disk's speed, in bytes a second. Disks slow as they fill, so it needs twice over."""
    text = f"writes {speed / 1e6:.0f} MB/s, and recording needs {needed / 1e6:.1f} MB/s"
    if speed >= 2 * needed:
        return CheckResult("ok", "disk speed", text)
    text += "; record to a local SSD, or lower cameras.resolution or cameras.rate"
    return CheckResult("problem" if speed < needed else "warning", "disk speed", text)


def check_calibration(config: Config) -> CheckResult:
    poses, remedy = config.poses, "run `instructmove calibrate`"
    if missing := [name for name in config.cameras.sources if getattr(poses, name) is None]:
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


def _check_arm(arms: ArmsConfig, bus: str, subject: str, *, leader: bool) -> Iterator[CheckResult]:
    # Imported here, so that a fault in the arms' SDK is a finding too.
    from instructmove_ros.rig.drivers.piper_checks import check_arm

    yield CheckResult("ok", subject, f"{check_arm(arms, bus, leader=leader)}, on {bus}")


def _judge_link(bus: str, link: dict[str, Any]) -> CheckResult:
    ip = f"sudo ip link set {shlex.quote(bus)}"
    up = "UP" in link.get("flags", ())
    details = link.get("linkinfo", {})
    if details.get("info_kind") != "can":  # A virtual or serial-line bus has no settings here.
        if not up:
            return CheckResult("problem", bus, f"is down; run: {ip} up")
        text = "is up, with no known bit rate; make sure it is 1 Mbit/s"
        return CheckResult("warning", bus, text)
    data = details.get("info_data", {})
    bitrate = data.get("bittiming", {}).get("bitrate") or data.get("bittiming_bitrate")
    # Adapters that cannot restart refuse the whole command, so restart-ms is left out of this one.
    reset = f"run: {ip} down && {ip} up type can bitrate {_BITRATE}"
    if not up:
        return CheckResult("problem", bus, f"is down; {reset}")
    if bitrate != _BITRATE:
        return CheckResult("problem", bus, f"runs at {bitrate} bit/s, not 1 Mbit/s; {reset}")
    if "LISTEN-ONLY" in data.get("ctrlmode", ()):
        return CheckResult("problem", bus, f"only listens; {reset} listen-only off")
    if (state := data.get("state")) in ("BUS-OFF", "ERROR-PASSIVE"):
        text = f"is {state.lower()}; check the arm's power and CAN cable, then {reset}"
        return CheckResult("problem" if state == "BUS-OFF" else "warning", bus, text)
    if not data.get("restart_ms"):
        restart = f"{ip} down; {ip} type can restart-ms {_RESTART_MS}; {ip} up"
        text = f"would stay off after bus errors; if the adapter can restart, run: {restart}"
        return CheckResult("warning", bus, text)
    return CheckResult("ok", bus, f"is up at 1 Mbit/s, with restart-ms {data['restart_ms']}")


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


def _write_speed(folder: Path) -> float:
    """Measures bytes a second, synced to the disk, with data that cannot be compressed."""
    block, written = os.urandom(_BLOCK), 0
    try:
        # The file has no name, so it is gone even if this process is killed.
        with tempfile.TemporaryFile(dir=folder) as file:
            start = time.perf_counter()
            while written < _BLOCK * _BLOCKS and time.perf_counter() - start < _WRITE_SECONDS:
                written += file.write(block)
                file.flush()
                os.fsync(file.fileno())
            return written / (time.perf_counter() - start)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
