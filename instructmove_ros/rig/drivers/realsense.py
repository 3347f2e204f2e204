"""A RealSense camera that is found by its serial, and found again whenever it is lost."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.rig.drivers.realsense_devices import (
    USB3_REMEDY,
    Identity,
    Mode,
    connected,
    one_line,
)
from instructmove_ros.rig.drivers.realsense_stream import Stream
from instructmove_ros.rig.health import ERROR, OK, WARN, Health
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage

_SILENCE = 2.0
"""Seconds without an image after which a camera is taken to be lost."""

_WARM_UP = 3  # The first image may take this many times longer.
_RETRY = 5.0  # Seconds.
_OLDEST = 2 * NANOSECONDS  # No image takes this long from exposure to arrival.
_CLOCK_WARNING = 5.0  # Seconds for which a replaced stamp is reported.
# A search opens every camera, also one that another thread is starting.
_OPENING = threading.Lock()


@dataclass(frozen=True, eq=False)
class Capture:
    stamp: int
    """Of colour and depth alike: wall-clock nanoseconds, later than the capture before."""
    image: CameraImage
    intrinsics: Intrinsics


class Stamper:
    """Takes the camera's word for when an image was taken, unless it cannot be true.

    The SDK's fit of the camera's clock to ours can step back when that clock wraps, every 72
    minutes, and can land in the future. Arrival less the last known delay then stands in.
    """

    def __init__(self) -> None:
        self._last = 0
        self._delay = 0

    def stamp(self, claimed: int | None, arrival: int) -> tuple[int, bool]:
        """The stamp, and whether it is the camera's own. `claimed` is None on any other clock."""
        if claimed is not None and max(self._last, arrival - _OLDEST) < claimed <= arrival:
            self._last, self._delay = claimed, arrival - claimed
            return claimed, True
        # A microsecond still tells two stamps apart as floating-point seconds.
        self._last = max(arrival - self._delay, self._last + 1000)
        return self._last, False


class RealSense:
    """One camera, read by a thread of its own, which is also the one that calls `deliver`."""

    def __init__(
        self,
        context: Any,
        serial: str,
        mode: Mode,
        deliver: Callable[[Capture], None],
        silence: float = _SILENCE,
    ) -> None:
        self._context, self._serial, self._mode = context, serial, mode
        self._deliver, self._silence = deliver, silence
        self._stamper = Stamper()
        self._identity = Identity("camera", serial, "")
        self._fault = "is starting"
        self._searched_in_vain: int | None = None
        """How many cameras there were, if the last search did not find this one."""
        self._sample: Array = np.zeros(0)
        self._images = self._connections = self._replaced = 0
        self._heard = self._changed = self._doubted = -np.inf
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
        if fault := self._fault or (self._silent() if now - self._heard > self._silence else ""):
            return Health(ERROR, fault, values)
        warnings = []
        if identity.slow_link:
            warnings.append(f"is on USB {identity.usb}, which drops images; {USB3_REMEDY}")
        if self._heard - self._changed > self._silence:
            warnings.append("keeps sending the same image; uncover it, or plug it in again")
        if now - self._doubted < _CLOCK_WARNING:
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
                self._serve()
            except InstructMoveError as error:
                self._fault = str(error)
            except RuntimeError as error:
                self._fault = (
                    f"{self._identity} failed ({one_line(error)}); "
                    "close any other program that uses it, or plug it in again"
                )
            self._pause()

    def _pause(self) -> None:
        """A search disturbs the other cameras, so one that failed is repeated only slowly, or
        when a plug has moved."""
        deadline = time.monotonic() + _RETRY
        while not self._closing.wait(self._silence / 4) and time.monotonic() < deadline:
            with suppress(RuntimeError):
                if len(self._context.query_devices()) != self._searched_in_vain:
                    return

    def _serve(self) -> None:
        """Connect, and deliver images until they stop."""
        with _OPENING:
            stream = Stream(self._find(), self._mode)
        try:
            with _OPENING:
                stream.start()
            self._connections += 1
            deadline = time.monotonic() + _WARM_UP * self._silence
            while not self._closing.is_set():
                if reading := stream.read():
                    self._accept(*reading, stream.intrinsics)
                    deadline = time.monotonic() + self._silence
                elif time.monotonic() > deadline:
                    self._fault = self._silent()
                    return
        finally:
            stream.close()

    def _find(self) -> Any:
        failures: list[str] = []
        self._searched_in_vain = len(self._context.query_devices())
        for identity, device in connected(self._context, failures):
            if identity.serial == self._serial:
                self._identity, self._searched_in_vain = identity, None
                return device
        unread = f" (one camera does not answer: {failures[0]})" if failures else ""
        raise InstructMoveError(
            f"{self._identity} is not connected{unread}; plug it in, "
            "or check its serial with `instructmove doctor`"
        )

    def _accept(
        self, image: CameraImage, claimed: int | None, arrival: int, intrinsics: Intrinsics
    ) -> None:
        now = time.monotonic()
        stamp, trusted = self._stamper.stamp(claimed, arrival)
        if not trusted:
            self._replaced += 1
            self._doubted = now
        # A live sensor's noise changes some of these pixels every time.
        sample = image.color[::16, ::16].copy()
        if self._fault or not np.array_equal(sample, self._sample):
            self._sample, self._changed = sample, now
        self._images += 1
        self._heard, self._fault = now, ""
        self._deliver(Capture(stamp, image, intrinsics))

    def _silent(self) -> str:
        return (
            f"{self._identity} sends no images; check its cable, "
            "keep that away from power cables, and close any other program that uses it"
        )
