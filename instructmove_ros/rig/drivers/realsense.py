"""A RealSense camera that is found by its serial, and found again whenever it is lost."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from instructmove_ros import clock
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.rig.drivers.camera_stamps import Stamper
from instructmove_ros.rig.drivers.realsense_devices import (
    USB3_REMEDY,
    CameraIdentity,
    StreamMode,
    list_cameras,
    one_line,
)
from instructmove_ros.rig.drivers.realsense_stream import RealSenseStream
from instructmove_ros.rig.health import ERROR, OK, WARN, Health
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.snapshot import CameraImage

_IMAGE_TIMEOUT = 2.0  # Seconds without an image after which a camera is taken to be lost.
_WARM_UP = 3  # The first image may take this many times longer.
_RETRY = 5.0  # Seconds.
_CLOCK_WARNING = 5.0  # Seconds for which a replaced stamp is reported.
# A search opens every camera, also one that another thread is starting.
_OPEN_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class Capture:
    """One aligned colour and depth image, with its stamp and intrinsics."""

    stamp: int
    """Of colour and depth alike: nanoseconds on `clock`, later than the capture before."""
    image: CameraImage
    intrinsics: Intrinsics


class RealSense:
    """The driver of one camera. It has its own thread, which calls `deliver` with each capture."""

    def __init__(
        self,
        context: Any,
        serial: str,
        mode: StreamMode,
        deliver: Callable[[Capture], None],
        timeout: float = _IMAGE_TIMEOUT,
    ) -> None:
        self._context, self._serial, self._mode = context, serial, mode
        self._deliver, self._timeout = deliver, timeout
        self._stamper = Stamper()
        self._identity = CameraIdentity("camera", serial, "")
        self._fault = "is starting"
        self._device_count: int | None = None
        """How many cameras there were, if the last search did not find this one."""
        self._sample: Array = np.zeros(0)
        self._images = self._connections = self._replaced = 0
        self._received_at = self._changed_at = self._restamped_at = -np.inf
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"camera {serial}", daemon=True)
        self._thread.start()
        # The process aborts if Python ends while a thread is inside the SDK.
        atexit.register(self.close)

    def health(self) -> Health:
        identity, now = self._identity, time.monotonic()
        values = {
            "serial": self._serial,
            "usb": identity.usb,
            "pictures": self._images,
            "connections": self._connections,
            "replaced_stamps": self._replaced,
        }
        silent = now - self._received_at > self._timeout
        if fault := self._fault or (self._no_images() if silent else ""):
            return Health(ERROR, fault, values)
        warnings = []
        if identity.slow_usb:
            warnings.append(f"is on USB {identity.usb}, which drops images; {USB3_REMEDY}")
        if self._received_at - self._changed_at > self._timeout:
            warnings.append("keeps sending the same image; uncover it, or plug it in again")
        if now - self._restamped_at < _CLOCK_WARNING:
            warnings.append(
                "has a clock that disagrees with this machine's, so images are stamped on "
                "arrival; if this lasts, plug it in again"
            )
        summary = "; also, it ".join(warnings) or f"gives {self._mode}"
        return Health(WARN if warnings else OK, f"{identity} {summary}", values)

    def stop(self) -> None:
        """Ask the thread to end, without waiting for it."""
        self._closing.set()

    def close(self) -> None:
        self.stop()
        self._thread.join(10)
        atexit.unregister(self.close)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._stream_images()
            except InstructMoveError as error:
                self._fault = str(error)
            except RuntimeError as error:
                self._fault = (
                    f"{self._identity} failed ({one_line(error)}); "
                    "close any other program that uses it, or plug it in again"
                )
            self._pause()

    def _pause(self) -> None:
        """Waits to retry. A search disturbs the other cameras, so one that failed is repeated only
        slowly, or when the number of devices changes."""
        deadline = time.monotonic() + _RETRY
        while not self._closing.wait(self._timeout / 4) and time.monotonic() < deadline:
            with suppress(RuntimeError):
                if len(self._context.query_devices()) != self._device_count:
                    return

    def _stream_images(self) -> None:
        """Connect, and deliver images until they stop."""
        with _OPEN_LOCK:
            stream = RealSenseStream(self._find(), self._mode)
        try:
            with _OPEN_LOCK:
                stream.start()
            self._connections += 1
            deadline = time.monotonic() + _WARM_UP * self._timeout
            while not self._closing.is_set():
                if reading := stream.read():
                    self._on_image(*reading, stream.intrinsics)
                    deadline = time.monotonic() + self._timeout
                elif time.monotonic() > deadline:
                    self._fault = self._no_images()
                    return
        finally:
            stream.close()

    def _find(self) -> Any:
        failures: list[str] = []
        self._device_count = len(self._context.query_devices())
        for identity, device in list_cameras(self._context, failures):
            if identity.serial == self._serial:
                self._identity, self._device_count = identity, None
                return device
        unread = f" (one camera does not answer: {failures[0]})" if failures else ""
        raise InstructMoveError(
            f"{self._identity} is not connected{unread}; plug it in, "
            "or check its serial with `instructmove doctor`"
        )

    def _on_image(
        self, image: CameraImage, claimed: int | None, arrival: int, intrinsics: Intrinsics
    ) -> None:
        now = time.monotonic()
        stamp, trusted = self._stamper.stamp(claimed, arrival, clock.wall_step())
        if not trusted:
            self._replaced += 1
            self._restamped_at = now
        # A live sensor's noise changes some of these pixels every time.
        sample = image.color[::16, ::16].copy()
        if self._fault or not np.array_equal(sample, self._sample):
            self._sample, self._changed_at = sample, now
        self._images += 1
        self._received_at, self._fault = now, ""
        self._deliver(Capture(stamp, image, intrinsics))

    def _no_images(self) -> str:
        return (
            f"{self._identity} sends no images; check its cable, "
            "keep that away from power cables, and close any other program that uses it"
        )
