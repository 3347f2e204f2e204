"""A RealSense camera that is found by its serial, and found again whenever it is lost."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from instructmove_ros.drivers.realsense_devices import (
    USB3_REMEDY,
    Identity,
    Mode,
    connected,
    one_line,
    sdk,
    select_profiles,
)
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.health import ERROR, OK, WARN, Health
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.snapshot import NANOSECONDS, Picture

SILENCE = 2.0
"""Seconds without a picture after which a camera is taken to be lost."""

_WARM_UP = 3  # The first picture may take this many times longer.
_WAIT_MS = 100
_MILLISECOND = NANOSECONDS // 1000
_OLDEST = 2 * NANOSECONDS  # No picture takes this long from exposure to arrival.
_CLOCK_WARNING = 5.0  # Seconds for which a replaced stamp is reported.
_OPENING = (
    threading.Lock()
)  # A search opens every camera, also one that another thread is starting.


@dataclass(frozen=True, eq=False)
class Capture:
    stamp: int
    """Of colour and depth alike: wall-clock nanoseconds, later than the capture before."""
    picture: Picture
    lens: Intrinsics


class Stamper:
    """Takes the camera's word for when a picture was taken, unless it cannot be true.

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


class _Stream:
    """The open sensors of one camera.

    An `rs.pipeline` would pair a new frame with a stale one of the other stream, and when its
    camera is unplugged it searches for 15 s, even inside a wait with a short timeout.
    """

    def __init__(self, device: Any, mode: Mode) -> None:
        rs = sdk()
        self._device = device
        self._syncer = rs.syncer(2)
        self._align = rs.align(rs.stream.color)
        self._sensors = select_profiles(device, mode)
        self._opened: list[Any] = []
        profiles = [profile for _, each in self._sensors for profile in each]
        self.lens = _lens(next(p for p in profiles if p.stream_type() == rs.stream.color))

    def start(self) -> None:
        option = sdk().option
        for sensor, profiles in self._sensors:
            # With priority, auto-exposure lowers the frame rate in dim light.
            for key, value in ((option.auto_exposure_priority, 0), (option.global_time_enabled, 1)):
                if sensor.supports(key):
                    sensor.set_option(key, value)
            sensor.open(profiles)
            self._opened.append(sensor)
            sensor.start(self._syncer)

    def close(self) -> None:
        for sensor in self._opened:
            for step in (sensor.stop, sensor.close):
                with suppress(RuntimeError):  # Both fail on a camera that is gone.
                    step()

    def read(self) -> tuple[Picture, int | None, int] | None:
        """A picture, the camera's stamp if that is on our clock, and the time of arrival."""
        rs = sdk()
        arrived, frames = self._syncer.try_wait_for_frames(_WAIT_MS)
        arrival = time.time_ns()
        if not (arrived and (color := frames.get_color_frame()) and frames.get_depth_frame()):
            return None
        if color.supports_frame_metadata(key := rs.frame_metadata_value.time_of_arrival):
            arrival = min(arrival, (color.get_frame_metadata(key) + 1) * _MILLISECOND)
        ours = color.get_frame_timestamp_domain() != rs.timestamp_domain.hardware_clock
        claimed = round(color.get_timestamp() * 1000) * 1000 if ours else None
        metres = frames.get_depth_frame().get_units()
        depth = np.asanyarray(self._align.process(frames).get_depth_frame().get_data())
        # Both are copies: a view would pin its frame, and the SDK has only 16 to lend.
        picture = Picture(np.array(color.get_data()), cv2.multiply(depth, (metres * 1000,)))
        return picture, claimed, arrival


class RealSense:
    """One camera, read by a thread of its own, which is also the one that calls `deliver`."""

    def __init__(
        self,
        context: Any,
        serial: str,
        mode: Mode,
        deliver: Callable[[Capture], None],
        silence: float = SILENCE,
    ) -> None:
        self._context, self._serial, self._mode = context, serial, mode
        self._deliver, self._silence = deliver, silence
        self._stamper = Stamper()
        self._identity = Identity("camera", serial, "")
        self._fault = "is starting"
        self._sample: Array = np.zeros(0)
        self._pictures = self._connections = self._replaced = 0
        self._heard = self._changed = self._doubted = -np.inf
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"camera {serial}", daemon=True)
        self._thread.start()

    def health(self) -> Health:
        identity, now = self._identity, time.monotonic()
        values = {
            "serial": self._serial,
            "usb": identity.usb,
            "pictures": self._pictures,
            "connections": self._connections,
            "replaced_stamps": self._replaced,
        }
        if fault := self._fault or (self._silent() if now - self._heard > self._silence else ""):
            return Health(ERROR, fault, values)
        warnings = []
        if identity.slow_link:
            warnings.append(f"is on USB {identity.usb}, which drops pictures; {USB3_REMEDY}")
        if self._heard - self._changed > self._silence:
            warnings.append("keeps sending the same picture; uncover it, or plug it in again")
        if now - self._doubted < _CLOCK_WARNING:
            warnings.append(
                "has a clock that disagrees with this machine's, so pictures are stamped on "
                "arrival; if this lasts, plug it in again"
            )
        summary = ", and ".join(warnings) or f"gives {self._mode}"
        return Health(WARN if warnings else OK, f"{identity} {summary}", values)

    def stop(self) -> None:
        """Ask the thread to end, without waiting for it."""
        self._closing.set()

    def close(self) -> None:
        self.stop()
        self._thread.join(10)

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
            self._closing.wait(self._silence / 4)

    def _serve(self) -> None:
        """Connect, and deliver pictures until they stop."""
        with _OPENING:
            stream = _Stream(self._find(), self._mode)
        try:
            with _OPENING:
                stream.start()
            self._connections += 1
            deadline = time.monotonic() + _WARM_UP * self._silence
            while not self._closing.is_set():
                if reading := stream.read():
                    self._accept(*reading, stream.lens)
                    deadline = time.monotonic() + self._silence
                elif time.monotonic() > deadline:
                    self._fault = self._silent()
                    return
        finally:
            stream.close()

    def _find(self) -> Any:
        failures: list[str] = []
        for identity, device in connected(self._context, failures):
            if identity.serial == self._serial:
                self._identity = identity
                return device
        unread = f" (one camera does not answer: {failures[0]})" if failures else ""
        raise InstructMoveError(
            f"{self._identity} is not connected{unread}; plug it in, "
            "or check its serial with `instructmove doctor`"
        )

    def _accept(
        self, picture: Picture, claimed: int | None, arrival: int, lens: Intrinsics
    ) -> None:
        now = time.monotonic()
        stamp, trusted = self._stamper.stamp(claimed, arrival)
        if not trusted:
            self._replaced += 1
            self._doubted = now
        # A live sensor's noise changes some of these pixels every time.
        sample = picture.color[::16, ::16].copy()
        if self._fault or not np.array_equal(sample, self._sample):
            self._sample, self._changed = sample, now
        self._pictures += 1
        self._heard, self._fault = now, ""
        self._deliver(Capture(stamp, picture, lens))

    def _silent(self) -> str:
        return (
            f"{self._identity} sends no pictures; check its cable, "
            "keep that away from power cables, and close any other program that uses it"
        )


def _lens(profile: Any) -> Intrinsics:
    # The SDK calls a D400's colour model "inverse", yet projects with it as plumb_bob does.
    lens = profile.get_intrinsics()
    return Intrinsics(
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy, tuple(lens.coeffs)
    )
