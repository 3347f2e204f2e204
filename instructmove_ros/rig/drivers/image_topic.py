"""A colour camera that any node drives: its images made like those of our own drivers."""

import posixpath
import time
from dataclasses import replace

import numpy as np

from instructmove_ros import clock
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.interface import Topic
from instructmove_ros.rig.drivers.camera_driver import Capture, StreamMode
from instructmove_ros.rig.drivers.camera_relay import WINDOW, RelayedStamps
from instructmove_ros.rig.drivers.image_encodings import read_color
from instructmove_ros.rig.drivers.image_fitting import ImageFitter
from instructmove_ros.rig.health import OK, WARN, Health
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.snapshot import CameraImage

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"


def info_topic(image_topic: str) -> str:
    """The camera_info that goes with an image topic, by image_transport's convention."""
    return posixpath.join(posixpath.dirname(image_topic.removesuffix("/compressed")), "camera_info")


class ImageTopic:
    """One image topic's messages on their way to ours."""

    def __init__(self, name: str, lens: Intrinsics, mode: StreamMode) -> None:
        """`lens` holds unless the source's camera_info is calibrated."""
        self._name, self._configured, self._size = name, lens, (mode.width, mode.height)
        self._fitter, self._stamps = ImageFitter(mode), RelayedStamps(mode.rate)
        self._calibrated: Intrinsics | None = None
        self._last, self._is_unstamped = 0, False
        self._heard_at = self._delivered_at = -np.inf
        self._unreadable = self._info_fault = ""
        self.intrinsics: Intrinsics | None = None
        """Of the latest capture."""

    def convert(self, topic: Topic, data: bytes) -> Capture | None:
        """An image's capture, if it is to be used. Any other message is its camera_info."""
        if topic.type == INFO_TYPE:
            self._read_info(topic, data)
            return None
        self._heard_at = now = time.monotonic()
        stamp = self._stamp(topic, messages.stamp_of(topic, data), now)
        if stamp <= self._last:
            return None
        self._last = stamp
        if not self._fitter.is_due(stamp):
            return None
        try:
            image = CameraImage(self._fitter.fit(read_color(topic, data)))
        except InstructMoveError as error:
            self._unreadable = str(error)
            return None
        self._unreadable, self._delivered_at = "", now
        self.intrinsics = (self._calibrated if self._fits else None) or self._configured
        self.intrinsics = self.intrinsics.at(self._size)
        return Capture(stamp, image, self.intrinsics)

    def health(self) -> Health:
        now = time.monotonic()
        if now - self._heard_at > WINDOW:
            remedy = "start its node, and check the name with `ros2 topic list`"
            return Health(WARN, f"no image comes on {self._name}; {remedy}")
        if self._unreadable:
            return Health(WARN, self._unreadable)
        repeats = "repeats one stamp, so its images are dropped; restart its node"
        unstamped = "has no stamps, so images are stamped on arrival; set header.stamp in its node"
        misfit = "has a camera_info for images of another shape, which is not used; calibrate it"
        warnings = [
            self._stamps.lateness(now) or (repeats if now - self._delivered_at > WINDOW else None),
            unstamped if self._is_unstamped else self._stamps.disagreement(now),
            *self._fitter.shortfalls(),
            misfit if self._calibrated and not self._fits else self._info_fault,
        ]
        if text := "; also, it ".join(filter(None, warnings)):
            return Health(WARN, f"{self._name} {text}")
        return Health(OK, f"comes from {self._name}")

    @property
    def _fits(self) -> bool:
        """Whether the calibration is of images that have the source's shape."""
        lens, (width, height) = self._calibrated, self._fitter.size
        return lens is not None and abs(lens.width * height / (lens.height * width) - 1) < 0.01

    def _stamp(self, topic: Topic, claimed: int, now: float) -> int:
        """On our clock, or zero for an image that is too old."""
        self._is_unstamped = not claimed
        if not claimed:
            return clock.now()
        correction = self._stamps.correction(topic, claimed, now)
        return 0 if correction is None else claimed + correction

    def _read_info(self, topic: Topic, data: bytes) -> None:
        """Takes the lens from a camera_info, unless it is the zeros of an uncalibrated node."""
        info, lens = messages.decode(topic, data), messages.read_camera_info(topic, data)
        if "image_rect" in self._name:
            fx, _, cx, _, _, fy, cy, *_ = info.p.tolist()
            lens = Intrinsics(lens.width, lens.height, fx, fy, cx, cy)
        terms = (*lens.distortion, 0, 0, 0, 0, 0)
        is_known = not any(terms[5:]) and info.distortion_model not in ("equidistant", "fisheye")
        is_valid = np.isfinite([*lens.matrix.flat, *terms]).all() and (
            min(lens.fx, lens.fy, lens.width, lens.height) > 1
        )
        lens = replace(lens, distortion=terms[:5] if is_known else (0,) * 5)
        self._calibrated = lens if is_valid else None
        unknown = "has a distortion model that is left out; calibrate it as plumb_bob"
        self._info_fault = unknown if is_valid and not is_known else ""
