"""Brings a colour camera's images to the configured size and rate, whatever it gives itself."""

from collections import deque

import cv2

from instructmove_ros.geometry import Array
from instructmove_ros.rig.drivers.camera_driver import StreamMode
from instructmove_ros.robot.snapshot import NANOSECONDS

MIN_RATE = 0.8
"""The share of the configured rate below which a source is said to be slow."""

_WINDOW = 2 * NANOSECONDS  # Over which a source's rate is measured.
_FASTER = 1.1  # A source that is less above the rate than this keeps every image.
_SLACK = 0.9  # Periods by which an image may be late, and the next then come sooner.


class ImageFitter:
    """Scales, crops and thins out one source's images, and says where it falls short."""

    def __init__(self, mode: StreamMode) -> None:
        self._mode, self._period = mode, NANOSECONDS / mode.rate
        self._stamps = deque[int](maxlen=1024)
        self._first, self._due = 0, 0.0
        self.size = mode.width, mode.height
        """That of the source's latest image."""

    @property
    def rate(self) -> float:
        """The source's, in Hz, by its latest stamps."""
        stamps = list(self._stamps)
        span = stamps[-1] - stamps[0] if stamps else 0
        return (len(stamps) - 1) * NANOSECONDS / span if span else self._mode.rate

    def is_due(self, stamp: int) -> bool:
        """Whether to use an image. Call it for each, with stamps that increase."""
        stamps = self._stamps
        if not stamps or stamp - stamps[-1] > _WINDOW:  # A pause says nothing of the rate.
            stamps.clear()
            self._first = stamp
        stamps.append(stamp)
        while stamps[0] < stamp - _WINDOW:
            stamps.popleft()
        if stamp < self._due and self.rate > _FASTER * self._mode.rate:
            return False
        self._due = min(max(self._due, stamp - _SLACK * self._period), stamp) + self._period
        return True

    def fit(self, pixels: Array) -> Array:
        """The middle of an image at our size, as `Intrinsics.at` has it."""
        self.size = width, height = pixels.shape[1], pixels.shape[0]
        size = self._mode.width, self._mode.height
        if self.size == size:
            return pixels
        scale = max(size[0] / width, size[1] / height)
        left, top = round((width - size[0] / scale) / 2), round((height - size[1] / scale) / 2)
        left, top = min(left, (width - 1) // 2), min(top, (height - 1) // 2)
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        return cv2.resize(pixels[top : height - top, left : width - left], size, interpolation=how)

    def shortfalls(self) -> list[str]:
        """Where the source is too small or too slow, each as the rest of a sentence about it."""
        mode, found = self._mode, []
        if self.size[0] < mode.width or self.size[1] < mode.height:
            found.append(
                "gives only {}x{}, which is enlarged to {}x{}; ".format(*self.size, *mode[:2])
                + "set cameras.resolution to a size that it offers"
            )
        stamps = list(self._stamps)
        if stamps and stamps[-1] - self._first > _WINDOW / 2 and self.rate < MIN_RATE * mode.rate:
            found.append(
                f"comes at {self.rate:.0f} Hz, not {mode.rate}; give it more light, "
                "or lower cameras.rate"
            )
        return found
