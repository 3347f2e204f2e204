"""A scene that is laid out for the expert, whose countdown begins only on a word."""

import math

from instructmove_ros.evaluation.live.prompts import Desk
from instructmove_ros.rig.scene_setup import SceneSetup
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec
from teleop.session import Rig

_FINDING = 10 * NANOSECONDS  # With no operator, for the tracker to find what has been laid out.


class LayingOut:
    """Call `step` once in each control period, until it is `due`."""

    def __init__(self, spec: Spec, desk: Desk, stamp: int) -> None:
        self._desk, self._began = desk, stamp
        self._left: float | None = None
        self.placing = SceneSetup(spec)
        self.placing.cancel()

    @property
    def due(self) -> bool:
        """Whether the countdown has run out."""
        return self._left == 0

    def see(self, snapshot: Snapshot, now: float) -> None:
        self.placing.see(snapshot, now)
        if self.placing.countdown(now) is None:
            self.placing.cancel()  # It would begin again by itself.

    def step(self, rig: Rig, now: float) -> str | None:
        """Returns the word that was given, if any. A `skip` is left to the caller."""
        placing, obstacle, word = self.placing, rig.fault or rig.not_ready, self._desk.take()
        if not self._desk.guided and self._left is None and not obstacle:
            word = self._own_word(rig.stamp)
        if obstacle or placing.warnings or word == "cancel":
            placing.cancel()
        elif word == "begin_anyway" or (word == "start" and not placing.faults):
            placing.begin(now)
        self._left = placing.countdown(now)
        self._show(obstacle)
        return word

    def _own_word(self, stamp: int) -> str:
        if not self.placing.faults or stamp - self._began < _FINDING:
            return "start"
        # Another scene would not mend a camera.
        return "skip" if any("camera" not in w for w in self.placing.warnings) else "begin_anyway"

    def _show(self, obstacle: str | None) -> None:
        desk, placing = self._desk, self.placing
        if self._left is not None:
            seconds = max(math.ceil(self._left), 1)
            desk.show("starting", "keep clear; any key cancels", "cancel", countdown=seconds)
        elif obstacle or placing.faults:
            hint = obstacle or "put each object in its place, then take your hands away"
            anyway = ("begin_anyway",) * (not obstacle and not placing.warnings)
            desk.show("placing", hint, *anyway, "skip")
        else:
            desk.show("placing", "all is in place; keep clear, and start", "start", "skip")
