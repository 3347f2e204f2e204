"""RealSense cameras in software, which the unmodified SDK finds and streams like real ones."""

import itertools
import json
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from instructmove_ros import clock
from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.rig.drivers.realsense_devices import StreamMode, sdk
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage
from sim_bridge.emulated.noise import D405, D455, CameraModel, SensorNoise

_CLOCK_FAULTS = ("clock_wrap", "clock_ahead", "clock_unsynced")
_FAULTS = ("stall", "flow", "unplug", "plug", "plug_usb2", "freeze", "lose_depth", *_CLOCK_FAULTS)
"""`flow` ends every fault but an unplugged cable and a slow link; plugging in ends them all."""

_WRAP_MS = 2**32 / 1000  # The camera counts microseconds in 32 bits.
_CLOCK_ERRORS_MS = {"clock_wrap": -_WRAP_MS, "clock_ahead": 60_000}
_SOFTWARE_ONLY = 0x1FF  # The SDK's device mask: any product line, but no hardware.
_CALIBRATION_MODE = StreamMode(256, 144, 90)  # D400s offer it for depth alone.
# The SDK pairs frames by the rates in their metadata, and drops those that come off the beat. With
# these, in millihertz, depth waits for its colour however unevenly the images are rendered.
_PAIRING_RATES = {"depth": 2_000, "color": 1_000_000}
_STREAM_IDS = itertools.count(1 << 20)  # Clear of those that the SDK gives out.


class _Device:
    """A camera from when it is plugged in until it is pulled out."""

    def __init__(self, camera: "_Camera", usb: str, mode: StreamMode) -> None:
        rs, model, intrinsics = sdk(), camera.model, camera.intrinsics
        self.handle = rs.software_device()
        self.handle.register_info(rs.camera_info.name, model.name)
        self.handle.register_info(rs.camera_info.serial_number, camera.serial)
        self.handle.register_info(rs.camera_info.product_id, model.product_id)
        self.handle.register_info(rs.camera_info.usb_type_descriptor, usb)
        stereo = imager = self.handle.add_sensor("Stereo Module")
        stereo.add_read_only_option(rs.option.depth_units, model.depth_unit)
        if model.color_sensor:
            imager = self.handle.add_sensor("RGB Camera")
            imager.add_option(rs.option.auto_exposure_priority, rs.option_range(0, 1, 1, 1))
        depth = stereo.add_video_stream(_stream("depth", mode, intrinsics))
        color = imager.add_video_stream(_stream("color", mode, intrinsics))
        if mode != _CALIBRATION_MODE:
            stereo.add_video_stream(_stream("depth", _CALIBRATION_MODE, intrinsics))
        # Both images are rendered from one viewpoint.
        identity = rs.extrinsics()
        identity.rotation, identity.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
        depth.register_extrinsics_to(color, identity)
        self.handle.create_matcher(rs.matchers.default)
        self._streams = {"depth": (stereo, depth), "color": (imager, color)}
        self._unit = model.depth_unit
        self.listing: Any = None
        """The context lists a software device only while this, its announcement, is kept."""

    def send(self, kind: str, pixels: Array, number: int, time: float, domain: Any) -> None:
        sensor, profile = self._streams[kind]
        frame = sdk().software_video_frame()
        frame.profile = profile.as_video_stream_profile()
        frame.pixels = pixels
        frame.stride, frame.bpp = pixels.strides[:2]
        frame.frame_number, frame.timestamp, frame.domain = number, time, domain
        frame.depth_units = self._unit
        sensor.set_metadata(sdk().frame_metadata_value.actual_fps, _PAIRING_RATES[kind])
        sensor.on_video_frame(frame)


@dataclass
class _Camera:
    """One camera's settings and state, which outlast its being unplugged."""

    model: CameraModel
    serial: str
    intrinsics: Intrinsics
    noise: SensorNoise
    device: _Device | None = None
    fault: str = "flow"
    last: CameraImage | None = None
    frames: int = 0


class SoftwareCameras:
    """A D455 for each fixed camera and a D405 for each wrist, visible through `context` alone."""

    def __init__(self, robot: Robot, config: Config) -> None:
        width, height = resolution = config.cameras.resolution
        if width % 8:
            # The SDK aligns eight pixels at a time, and would run past the end of the image.
            raise InstructMoveError(
                f"an emulated camera cannot give {width}x{height}; make the width a multiple of 8"
            )
        self._mode = StreamMode(width, height, config.cameras.rate)
        self._lock = threading.Lock()
        self.context = sdk().context(
            json.dumps({"dds": {"enabled": False}, "device-mask": _SOFTWARE_ONLY})
        )
        announced: list[Any] = []
        self._announced = announced
        self.context.set_devices_changed_callback(
            lambda event: announced.append(event.get_new_devices())
        )
        self._cameras = {}
        for seed, (name, source) in enumerate(config.cameras.sources.items()):
            mounted = robot.cameras[name]
            model = D405 if mounted.arm else D455
            noise = SensorNoise(model, resolution, np.random.default_rng(seed))
            intrinsics = mounted.intrinsics(resolution)
            self._cameras[name] = _Camera(model, source.serial, intrinsics, noise)
            self.inject(name, "plug")

    def push(self, name: str, image: CameraImage, stamp: int) -> None:
        """Expose a clean image, taken at `stamp` in nanoseconds on `clock`."""
        stamp += clock.wall_step()  # The SDK stamps on the wall clock.
        camera, size = self._cameras[name], (self._mode.height, self._mode.width)
        if image.color.shape != (*size, 3) or image.depth.shape != size:
            raise InstructMoveError(f"the images of the emulated {name} must be {self._mode}")
        domains = sdk().timestamp_domain
        with self._lock:
            if camera.device is None or camera.fault == "stall":
                return
            if camera.fault != "freeze" or camera.last is None:
                noise = camera.noise
                camera.last = CameraImage(noise.color(image.color), noise.depth(image.depth))
            time, domain = stamp / 1e6 + _CLOCK_ERRORS_MS.get(camera.fault, 0), domains.global_time
            if camera.fault == "clock_unsynced":
                time, domain = time % _WRAP_MS, domains.hardware_clock
            camera.frames += 1
            if camera.fault != "lose_depth":
                camera.device.send("depth", camera.last.depth, camera.frames, time, domain)
            camera.device.send("color", camera.last.color, camera.frames, time, domain)

    def inject(self, name: str, fault: str) -> None:
        """Cause one of `_FAULTS`. Any thread may call this."""
        camera = self._cameras[choose("camera", name, self._cameras)]
        fault = choose("camera fault", fault, _FAULTS)
        with self._lock:
            if fault == "unplug":
                camera.device = None
            elif fault in ("plug", "plug_usb2"):
                device = _Device(camera, "3.2" if fault == "plug" else "2.1", self._mode)
                device.handle.add_to(self.context)
                device.listing = self._announced.copy()
                self._announced.clear()
                camera.device, camera.fault, camera.frames = device, "flow", 0
            else:
                camera.fault = fault

    def close(self) -> None:
        for name in self._cameras:
            self.inject(name, "unplug")


def _stream(kind: str, mode: StreamMode, intrinsics: Intrinsics) -> Any:
    rs = sdk()
    sdk_intrinsics = rs.intrinsics()
    sdk_intrinsics.width, sdk_intrinsics.height = mode.width, mode.height
    sdk_intrinsics.fx, sdk_intrinsics.fy = intrinsics.fx, intrinsics.fy
    stream = rs.video_stream()
    if kind == "color":
        sdk_intrinsics.ppx, sdk_intrinsics.ppy = intrinsics.cx, intrinsics.cy
        sdk_intrinsics.model = rs.distortion.inverse_brown_conrady
        sdk_intrinsics.coeffs = list(intrinsics.distortion)
        stream.type, stream.fmt, stream.bpp = rs.stream.color, rs.format.rgb8, 3
    else:
        # Alignment truncates. Were the two grids identical, rounding errors would leave stripes.
        sdk_intrinsics.ppx, sdk_intrinsics.ppy = intrinsics.cx - 0.25, intrinsics.cy - 0.25
        sdk_intrinsics.model = rs.distortion.brown_conrady
        stream.type, stream.fmt, stream.bpp = rs.stream.depth, rs.format.z16, 2
    stream.width, stream.height, stream.fps = mode
    stream.uid, stream.intrinsics = next(_STREAM_IDS), sdk_intrinsics
    return stream
