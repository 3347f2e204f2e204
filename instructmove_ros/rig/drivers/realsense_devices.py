"""Finds RealSense cameras, and the stream profiles that each one offers."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers.camera_driver import StreamMode

USB3_REMEDY = "push its plug in quickly, into a USB 3 port, with a short USB 3 cable"
NEAR_DEPTH_SIZE = (848, 480)
"""The largest depth image that a D455 is asked for. It then measures from 0.34 m, and at 1280x720
only from 0.5 m, which loses an object as it is lifted."""


def sdk() -> Any:
    """Imports pyrealsense2, which may fail, since its wheel leaves out two system libraries."""
    try:
        import pyrealsense2
    except ImportError as error:
        packages = {"libusb": "libusb-1.0-0", "libudev": "libudev1"}
        missing = [package for name, package in packages.items() if name in str(error)]
        remedy = f"sudo apt install {missing[0]}" if missing else "pip install pyrealsense2"
        raise InstructMoveError(f"the RealSense SDK cannot load ({error}); run: {remedy}") from None
    return pyrealsense2


def usb_context() -> Any:
    """The cameras plugged into this machine. The SDK's search of the network stays off."""
    try:
        return sdk().context(json.dumps({"dds": {"enabled": False}}))
    except RuntimeError as error:
        raise InstructMoveError(
            f"the RealSense SDK cannot reach USB ({one_line(error)}); "
            "in a container, pass /dev through"
        ) from None


@dataclass(frozen=True)
class CameraIdentity:
    """A camera's model, serial and USB version, such as 3.2. What it does not report is empty."""

    model: str
    serial: str
    usb: str

    @classmethod
    def of(cls, device: Any) -> "CameraIdentity":
        info = sdk().camera_info
        name, serial, usb = (
            device.get_info(key) if device.supports(key) else ""
            for key in (info.name, info.serial_number, info.usb_type_descriptor)
        )
        return cls(name.removeprefix("Intel ").removeprefix("RealSense "), serial, usb)

    @property
    def slow_usb(self) -> bool:
        return self.usb.startswith(("1", "2"))

    def __str__(self) -> str:
        return f"{self.model} {self.serial}"


def list_cameras(context: Any, failures: list[str]) -> Iterator[tuple[CameraIdentity, Any]]:
    """Each camera that answers. For each that does not, the SDK's reason joins `failures`."""
    devices = context.query_devices()
    for index in range(len(devices)):
        try:
            device = devices[index]
            identity = CameraIdentity.of(device)
        except RuntimeError as error:
            failures.append(one_line(error))
        else:
            yield identity, device


def select_profiles(
    device: Any, mode: StreamMode, *, depth: bool = True
) -> list[tuple[Any, list[Any]]]:
    """Each sensor to open, with its profiles. A D405 gives colour and depth from one sensor."""
    rs = sdk()
    wanted = ((rs.stream.color, rs.format.rgb8), (rs.stream.depth, rs.format.z16))
    sensors = device.query_sensors()
    offers: list[dict[StreamMode, tuple[int, Any]]] = [{}, {}]
    for index, sensor in enumerate(sensors):
        for profile in sensor.get_stream_profiles():
            if (kind := (profile.stream_type(), profile.format())) in wanted:
                video = profile.as_video_stream_profile()
                offered = StreamMode(video.width(), video.height(), video.fps())
                offers[wanted.index(kind)].setdefault(offered, (index, video))
    needed = offers if depth else offers[:1]
    common = needed[0].keys() & needed[-1].keys()
    if mode not in common:
        streams = "both colour and depth" if depth else "colour"
        raise InstructMoveError(_refusal(CameraIdentity.of(device), streams, mode, common))
    picked = [offer[mode] for offer in needed]
    # One sensor has one size.
    if mode.width > NEAR_DEPTH_SIZE[0] and picked[0][0] != picked[-1][0]:
        picked[1] = offers[1].get(StreamMode(*NEAR_DEPTH_SIZE, mode.rate), picked[1])
    chosen = defaultdict(list)
    for index, profile in picked:
        chosen[index].append(profile)
    return [(sensors[index], profiles) for index, profiles in sorted(chosen.items())]


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def _refusal(
    identity: CameraIdentity, streams: str, mode: StreamMode, offered: set[StreamMode]
) -> str:
    rates = defaultdict(list)
    for width, height, rate in sorted(offered):
        rates[f"{width}x{height}"].append(str(rate))
    choices = ", ".join(f"{size} at {'/'.join(each)} Hz" for size, each in rates.items())
    link = f" on USB {identity.usb}; {USB3_REMEDY}, or" if identity.slow_usb else ";"
    return (
        f"{identity} cannot give {streams} in {mode}{link} set cameras.resolution and "
        f"cameras.rate to one that it offers: {choices or 'none'}"
    )
