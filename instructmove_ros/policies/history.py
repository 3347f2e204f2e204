"""The recent snapshots of a trial, for a policy that looks at earlier frames."""

from collections import deque
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, CONTROL_RATE
from instructmove_ros.robot.snapshot import Snapshot

MAX_FRAMES = 64
_MAX_OFFSET = 300  # Frames. The images of all that time are kept.


class PastObservation(NamedTuple):
    """A snapshot, and the control period of the trial in which it was taken."""

    step: int
    snapshot: Snapshot


def frame_offsets(wanted: object) -> tuple[int, ...]:
    """Sorted negative offsets, from a count of frames or from a list such as `[-15, -1]`."""
    if isinstance(wanted, int) and 0 <= wanted <= MAX_FRAMES:
        return tuple(range(-wanted, 0))
    if (
        isinstance(wanted, list | tuple | range)
        and len(wanted) <= MAX_FRAMES
        and all(isinstance(each, Integral) and -_MAX_OFFSET <= int(each) < 0 for each in wanted)
    ):
        return tuple(sorted(set(map(int, wanted))))
    raise InstructMoveError(
        f"a history is a count of up to {MAX_FRAMES} earlier frames, or a list of as many "
        f"offsets from -{_MAX_OFFSET} to -1"
    )


class History:
    """Keeps the snapshots at `offsets`, which count the policy's frames at `rate` hertz."""

    def __init__(self, offsets: Sequence[int], rate: float, cameras: Sequence[str]) -> None:
        self._steps = [round(offset * CONTROL_RATE / rate) for offset in offsets]
        self._cameras = set(cameras)
        self._frames: deque[PastObservation] = deque()
        self._start: int | None = None
        self.span = -min(self._steps, default=0)
        """For how many control periods before a request the policy needs images."""

    def add(self, snapshot: Snapshot) -> None:
        """Adds a snapshot, unless it lacks an image. The first one is step 0."""
        self._start = snapshot.stamp if self._start is None else self._start
        step = round((snapshot.stamp - self._start) / CONTROL_PERIOD_NS)
        if self._cameras <= snapshot.images.keys():
            self._frames.append(PastObservation(step, snapshot))
        while len(self._frames) > 1 and self._frames[1].step <= step - self.span:
            self._frames.popleft()

    def frames(self) -> list[PastObservation]:
        """The frame nearest to each offset, then the present. The first stands for all before."""
        present = self._frames[-1]
        wanted = (present.step + step for step in self._steps)
        return [*(min(self._frames, key=lambda f: abs(f.step - at)) for at in wanted), present]
