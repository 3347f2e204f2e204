"""The emulated cameras: RealSenses, which the unmodified SDK finds and streams, and webcams."""

import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from instructmove_ros import clock
from instructmove_ros.config import Config, camera_model
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.rig.drivers.camera_driver import StreamMode
from instructmove_ros.rig.drivers.realsense_devices import NEAR_DEPTH_SIZE, sdk
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage
from sim_bridge.emulated import optics
from sim_bridge.emulated.camera_models import MODELS, CameraModel
from sim_bridge.emulated.global_time import GlobalTime
from sim_bridge.emulated.sensor import STILL, DepthCamera, Motion
from sim_bridge.emulated.stereo import StereoDepth
from sim_bridge.emulated.webcam import SoftwareWebcam

_CLOCK_FAULTS = ("clock_wrap", "clock_ahead", "clock_unsynced")
_FAULTS = (
    "stall",
    "flow",
    "unplug",
    "plug",
    "plug_usb2",
    "freeze",
    "lose_depth",
    *_CLOCK_FAULTS,
    "late",
    "swap_cameras",
)
"""`flow` ends every fault but an unplugged cable, a slow link and a swap of the wrist cameras.
Plugging in ends all but the swap."""

_LATENESS = 100_000_000  # Nanoseconds from a `late` picture to its stamp.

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
        rs, model, intrinsics = sdk(), camera.model, camera.sensor.lens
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
        depths = [
            stereo.add_video_stream(_stream("depth", StreamMode(*size, mode.rate), intrinsics))
            for size in camera.stereo
        ]
        color = imager.add_video_stream(_stream("color", mode, intrinsics))
        if mode != _CALIBRATION_MODE:
            stereo.add_video_stream(_stream("depth", _CALIBRATION_MODE, intrinsics))
        # Both images are rendered from one viewpoint.
        identity = rs.extrinsics()
        identity.rotation, identity.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
        for depth in depths:
            depth.register_extrinsics_to(color, identity)
        self.handle.create_matcher(rs.matchers.default)
        self._sensors = {"depth": stereo, "color": imager}
        self._profiles = {
            ("depth", size): each for size, each in zip(camera.stereo, depths, strict=True)
        }
        self._profiles["color", mode[:2]] = color
        self._unit = model.depth_unit
        self.listing: Any = None
        """The context lists a software device only while this, its announcement, is kept."""

    def is_open(self, size: tuple[int, int]) -> bool:
        """Whether a program has asked for depth of this size."""
        active = self._sensors["depth"].get_active_streams()
        return self._profiles["depth", size].unique_id() in [each.unique_id() for each in active]

    def send(self, kind: str, pixels: Array, number: int, time: float, domain: Any) -> None:
        sensor, profile = self._sensors[kind], self._profiles[kind, pixels.shape[1::-1]]
        frame = sdk().software_video_frame()
        frame.profile = profile.as_video_stream_profile()
        frame.pixels = pixels
        frame.stride, frame.bpp = pixels.strides[:2]
        frame.frame_number, frame.timestamp, frame.domain = number, time, domain
        frame.depth_units = self._unit
        sensor.set_metadata(sdk().frame_metadata_value.actual_fps, _PAIRING_RATES[kind])
        arrival = (clock.now() + clock.wall_step()) // 1_000_000
        sensor.set_metadata(sdk().frame_metadata_value.time_of_arrival, arrival)
        sensor.on_video_frame(frame)


@dataclass
class _Camera:
    """One camera's settings and state, which outlast its being unplugged."""

    model: CameraModel
    serial: str
    sensor: DepthCamera
    stereo: dict[tuple[int, int], StereoDepth]
    """For each size of depth that it offers. The first is the colour image's."""
    global_time: GlobalTime = field(default_factory=lambda: GlobalTime(clock.wall_step()))
    device: _Device | None = None
    fault: str = "flow"
    last: CameraImage | None = None
    frames: int = 0
    held_back: deque[tuple[int, CameraImage, Motion]] = field(
        default_factory=lambda: deque(maxlen=16)
    )

    @classmethod
    def of(
        cls, model: CameraModel, serial: str, lens: Intrinsics, seed: int, *, ideal: bool
    ) -> "_Camera":
        sensor = DepthCamera(model, lens, np.random.default_rng(seed), ideal=ideal)
        stereo = {(lens.width, lens.height): sensor.stereo}
        if model.color_sensor and lens.width > NEAR_DEPTH_SIZE[0]:
            near = optics.depth_intrinsics(lens, NEAR_DEPTH_SIZE)
            rng = np.random.default_rng(seed)  # The same camera, so as severe.
            stereo[NEAR_DEPTH_SIZE] = StereoDepth(model, near, rng, ideal=ideal)
        return cls(model, serial, sensor, stereo)

    def expose(self, image: CameraImage, motion: Motion, device: _Device) -> CameraImage:
        """What its imagers make of a clean pinhole image. Depth is in the model's own unit."""
        full, *others = self.stereo
        size = next(filter(device.is_open, others), full)
        color = self.sensor.color(image.color, motion)
        if not image.has_depth:
            return CameraImage(color)
        depth = optics.resample(image.depth, self.sensor.lens, size)
        return CameraImage(
            color, self.stereo[size].measure(depth, image.color, self.model.depth_unit)
        )


class SoftwareCameras:
    """Each configured camera. RealSenses show only in `context`, and webcams are at `devices`."""

    def __init__(self, robot: Robot, config: Config, *, ideal: bool = False) -> None:
        """`ideal` cameras have no errors, so that a test can be exact."""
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
        self._cameras: dict[str, _Camera] = {}
        self._webcams: dict[str, SoftwareWebcam] = {}
        self._folder: TemporaryDirectory[str] | None = None
        self._wrists = [name for name, camera in robot.cameras.items() if camera.arm]
        self._plugged_as = {name: name for name in config.cameras.sources}
        """The camera that is at each place, which a swap changes."""
        for seed, (name, source) in enumerate(config.cameras.sources.items()):
            lens = robot.cameras[name].intrinsics(resolution)
            if source.is_webcam:
                self._folder = self._folder or TemporaryDirectory(prefix="instructmove-webcams-")
                path = Path(self._folder.name, name)
                self._webcams[name] = SoftwareWebcam(path, lens, seed, ideal=ideal)
            else:
                model = MODELS[camera_model(config, name) or "d455"]
                self._cameras[name] = _Camera.of(model, source.serial, lens, seed, ideal=ideal)
                self.inject(name, "plug")

    @property
    def devices(self) -> dict[str, str]:
        """The path of each webcam's device."""
        return {name: str(webcam.path) for name, webcam in self._webcams.items()}

    def push(self, name: str, image: CameraImage, stamp: int, motion: Motion = STILL) -> None:
        """Expose a clean image, taken at `stamp` in nanoseconds on `clock`."""
        size = self._mode.height, self._mode.width
        if image.color.shape != (*size, 3) or (image.has_depth and image.depth.shape != size):
            raise InstructMoveError(f"the images of the emulated {name} must be {self._mode}")
        domains = sdk().timestamp_domain
        with self._lock:
            if webcam := self._webcams.get(self._plugged_as[name]):
                webcam.push(image.color, stamp, motion)
                return
            camera = self._cameras[self._plugged_as[name]]
            if camera.device is None or camera.fault == "stall":
                return
            if camera.fault == "late":
                camera.held_back.append((stamp + _LATENESS, image, motion))
                if camera.held_back[0][0] > stamp:
                    return
                stamp, image, motion = camera.held_back.popleft()
            if camera.fault != "freeze" or camera.last is None:
                camera.last = camera.expose(image, motion, camera.device)
            stamp = camera.global_time.of(stamp, clock.wall_step())
            time, domain = stamp / 1e6 + _CLOCK_ERRORS_MS.get(camera.fault, 0), domains.global_time
            if camera.fault == "clock_unsynced":
                time, domain = time % _WRAP_MS, domains.hardware_clock
            camera.frames += 1
            if camera.sensor.drops_frame():
                return
            if camera.fault != "lose_depth" and camera.last.has_depth:
                camera.device.send("depth", camera.last.depth, camera.frames, time, domain)
            camera.device.send("color", camera.last.color, camera.frames, time, domain)

    def inject(self, name: str, fault: str) -> None:
        """Cause one of `_FAULTS`, or of a webcam's `FAULTS`. Any thread may call this."""
        with self._lock:
            name = self._plugged_as[choose("camera", name, self._plugged_as)]
            if fault == "swap_cameras":
                swapped = [self._plugged_as[each] for each in reversed(self._wrists)]
                self._plugged_as.update(zip(self._wrists, swapped, strict=True))
                return
            if name in self._webcams:
                self._webcams[name].inject(fault)
                return
            camera, fault = self._cameras[name], choose("camera fault", fault, _FAULTS)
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
                camera.held_back.clear()

    def close(self) -> None:
        for name in self._plugged_as:
            self.inject(name, "unplug")
        if self._folder:
            self._folder.cleanup()


def _stream(kind: str, mode: StreamMode, intrinsics: Intrinsics) -> Any:
    rs = sdk()
    if kind == "depth":
        intrinsics = optics.depth_intrinsics(intrinsics, mode[:2])
    sdk_intrinsics = rs.intrinsics()
    sdk_intrinsics.width, sdk_intrinsics.height = mode.width, mode.height
    sdk_intrinsics.fx, sdk_intrinsics.fy = intrinsics.fx, intrinsics.fy
    sdk_intrinsics.ppx, sdk_intrinsics.ppy = intrinsics.cx, intrinsics.cy
    stream = rs.video_stream()
    if kind == "color":
        sdk_intrinsics.model = rs.distortion.inverse_brown_conrady
        sdk_intrinsics.coeffs = list(intrinsics.distortion)
        stream.type, stream.fmt, stream.bpp = rs.stream.color, rs.format.rgb8, 3
    else:
        sdk_intrinsics.model = rs.distortion.brown_conrady
        stream.type, stream.fmt, stream.bpp = rs.stream.depth, rs.format.z16, 2
    stream.width, stream.height, stream.fps = mode
    stream.uid, stream.intrinsics = next(_STREAM_IDS), sdk_intrinsics
    return stream
