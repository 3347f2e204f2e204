"""Has a scene laid out, and decides when its trial may start."""

import math
from dataclasses import dataclass

import numpy as np

from instructmove_ros import interface, messages
from instructmove_ros.console.placement import places_of
from instructmove_ros.evaluation.desk import OPERATOR_TIMEOUT, Desk, unanswered
from instructmove_ros.evaluation.watch import TIMEOUT, Watch
from instructmove_ros.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tracking.watch import HAND
from instructmove_ros.trials.result import STARTED_ANYWAY

_STEADY, _COUNTDOWN = 1.0, 3.0  # Seconds.
_STIR = 0.01  # Metres that a still object may seem to move.
_LONGEST_GAP = 2 * NANOSECONDS  # Between two looks, beyond which anything may have happened.
_UNGUIDED_PATIENCE = 5 * NANOSECONDS  # For the tracker to find what a backend has laid out.


@dataclass(frozen=True)
class Start:
    stamp: int
    warnings: tuple[str, ...] = ()
    """What was wrong with the scene."""


class Placing:
    """Shown every snapshot of a scene, it counts down once that is in place, still and unwarned.

    Seconds count only as they pass both on the wall and in the snapshots, so the operator gets all
    of them, and the cameras have looked at all of them.
    """

    def __init__(self, spec: Spec) -> None:
        self._objects = spec.objects
        self._last: Snapshot | None = None
        self._anchor: tuple[Snapshot, float] | None = None
        self._steady, self._anyway = _STEADY, False
        self.places, self.warnings = places_of(spec.objects, {}), tuple[str, ...]()
        self.paused = False
        """After a cancel, only the operator starts it again."""

    @property
    def faults(self) -> tuple[str, ...]:
        misplaced = (f"{p.name}: {p.advice}" for p in self.places if not p.in_place)
        return (*misplaced, *self.warnings)

    @property
    def noted(self) -> tuple[str, ...]:
        """For the result."""
        return _in_warnings(self.faults) if self._anyway else ()

    @property
    def hand_in_view(self) -> bool:
        return HAND in self.warnings

    def see(self, snapshot: Snapshot, now: float) -> None:
        last, self._last = self._last, snapshot
        self.places, self.warnings = places_of(self._objects, snapshot.objects), snapshot.warnings
        if self._anchor and last and self._upsets(snapshot, last, self._anchor[0]):
            self.interrupt()
        if self._anchor is None and not (self.faults or self.paused):
            self._anchor = snapshot, now

    def countdown(self, now: float) -> float | None:
        """Seconds to go, if it is counting."""
        if self._anchor is None or self._last is None:
            return None
        first, began = self._anchor
        passed = min(now - began, (self._last.stamp - first.stamp) / NANOSECONDS) - self._steady
        return max(_COUNTDOWN - passed, 0) if passed >= 0 else None

    def begin(self, now: float) -> None:
        """On the operator's word, whatever else is wrong."""
        if self._last and not self.hand_in_view:
            self._anchor, self._steady = (self._last, now), 0
            self._anyway, self.paused = bool(self.faults), False

    def interrupt(self) -> None:
        self._anchor, self._steady, self._anyway = None, _STEADY, False

    def cancel(self) -> None:
        self.interrupt()
        self.paused = True

    def _upsets(self, snapshot: Snapshot, last: Snapshot, first: Snapshot) -> bool:
        if snapshot.stamp - last.stamp > _LONGEST_GAP or self.hand_in_view:
            return True
        if self._anyway:
            return False
        # Against the first look and not the places, so that noise at a tolerance's edge passes.
        return bool(snapshot.warnings) or any(
            name not in snapshot.objects
            or np.linalg.norm(snapshot.objects[name].position - pose.position) > _STIR
            for name, pose in first.objects.items()
        )


def set_scene(watch: Watch, desk: Desk, spec: Spec) -> Start | None:
    """None if the arms were stopped or moved meanwhile."""

    def answered() -> bool:
        scene = watch.heard(interface.SCENE)
        return scene is not None and scene.frame_id == spec.name

    desk.show("waiting", "setting the scene")
    watch.forget(interface.SCENE)
    watch.graph.send(interface.INSTRUCTION, messages.text(spec.instruction))
    watch.graph.send(interface.SPEC, messages.text(spec.model_dump_json()))
    watch.until(answered, TIMEOUT, lambda: "the backend has not set the scene")
    watch.new_scene(watch.stamp_on(interface.SCENE))
    if watch.lockstep:
        return Start(watch.since)
    return _guide(watch, desk, Placing(spec)) if desk.guided else _await_sight(watch, spec)


def _await_sight(watch: Watch, spec: Spec) -> Start | None:
    placing, last = Placing(spec), 0

    def seen() -> bool:
        nonlocal last
        for snapshot in watch.snapshots()[-1:]:
            placing.see(snapshot, watch.now)
            last = snapshot.stamp
        settled = not placing.faults or last > watch.since + _UNGUIDED_PATIENCE
        return bool(watch.trouble or (settled and watch.view()))

    watch.until(seen, 4 * TIMEOUT, watch.silence)
    return None if watch.trouble else Start(watch.rig.stamp, _in_warnings(placing.faults))


def _in_warnings(faults: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(STARTED_ANYWAY + fault for fault in faults)


def _guide(watch: Watch, desk: Desk, placing: Placing) -> Start | None:
    asked = False

    def over() -> bool:
        nonlocal asked
        for snapshot in watch.snapshots():
            placing.see(snapshot, watch.now)
        if (action := desk.take()) == "cancel":
            placing.cancel()
        elif action == "begin_anyway" or (action and not placing.faults):
            placing.begin(watch.now)
            asked = True
        obstacle = watch.obstacle or (None if watch.view() else "waiting for the cameras")
        # A countdown that nobody can see would warn nobody.
        unseen = None if asked or _page_is_seen(watch) else "open the operator page"
        if obstacle or unseen:
            placing.interrupt()
        left = placing.countdown(watch.now)
        asked = asked and left is not None
        _show(desk, placing, left, obstacle, unseen)
        return bool(watch.trouble) or left == 0

    watch.until(over, OPERATOR_TIMEOUT, unanswered)
    return None if watch.trouble else Start(watch.rig.stamp, placing.noted)


def _page_is_seen(watch: Watch) -> bool:
    console = watch.graph.board.entries(watch.now).get("console")
    return console is not None and console.values.get("watched") == "True"


def _show(
    desk: Desk, placing: Placing, left: float | None, obstacle: str | None, unseen: str | None
) -> None:
    scene = {"places": placing.places, "warnings": placing.warnings}
    if left is not None:
        hint = "keep clear; any key cancels"
        desk.show("starting", hint, "cancel", countdown=max(math.ceil(left), 1), **scene)
    elif obstacle or placing.hand_in_view:
        hint = obstacle or "put each object in its place, then take your hands away"
        desk.show("placing", hint, hands=True, **scene)
    elif placing.faults:
        desk.show("placing", "put each object in its place", "begin_anyway", hands=True, **scene)
    else:
        hint = unseen or ("begin when you are ready" if placing.paused else "all is in place")
        desk.show("placing", hint, "begin", hands=True, **scene)
