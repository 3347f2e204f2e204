"""Has a scene laid out, and decides when its trial may start."""

import math
from dataclasses import dataclass

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.evaluation.live.prompts import OPERATOR_TIMEOUT, Desk, unanswered
from instructmove_ros.evaluation.live.rig_client import TIMEOUT, Watch
from instructmove_ros.rig.scene_setup import SceneSetup
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.tasks.spec import Spec

_UNGUIDED_TIMEOUT = 5 * NANOSECONDS  # For the tracker to find what a backend has laid out.


@dataclass(frozen=True)
class Start:
    stamp: int
    warnings: tuple[str, ...] = ()
    """What was wrong with the scene."""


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
    return _guide(watch, desk, SceneSetup(spec)) if desk.guided else _await_sight(watch, spec)


def _await_sight(watch: Watch, spec: Spec) -> Start | None:
    placing, last = SceneSetup(spec), 0

    def seen() -> bool:
        nonlocal last
        for snapshot in watch.snapshots()[-1:]:
            placing.see(snapshot, watch.now)
            last = snapshot.stamp
        settled = not placing.faults or last > watch.since + _UNGUIDED_TIMEOUT
        return bool(watch.trouble or (settled and watch.view()))

    watch.until(seen, 4 * TIMEOUT, watch.silence)
    return None if watch.trouble else Start(watch.rig.stamp, placing.as_warnings)


def _guide(watch: Watch, desk: Desk, placing: SceneSetup) -> Start | None:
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
    desk: Desk, placing: SceneSetup, left: float | None, obstacle: str | None, unseen: str | None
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
