"""Has the user pull a plug or reach in, and checks that the rig notices and recovers."""

from collections.abc import Callable

import numpy as np

from instructmove_ros import interface
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.commissioning.logbook import judged
from instructmove_ros.rig.commissioning.session import Session, largest_change
from instructmove_ros.rig.health import ERROR
from instructmove_ros.robot.embodiment import Arm

MAX_DRIFT = np.radians(3)

_NOTICE, _RECOVERY = 5.0, 20.0  # Seconds.
_RETRY = 2.0  # Seconds between two calls of `resume`.
_SILENT = 1.0  # Seconds without a picture.


def check_plug(session: Session, arm: Arm) -> None:
    """Has the CAN plug pulled and put back. The arm must be too nearly folded to fall far."""
    log, ask, wait = session.log, session.dialogue, session.tick_regardless
    before = session.pose(arm)
    # Without udev rules, an adapter whose USB plug is pulled comes back unnamed and down.
    has_rules = {each.level for each in log.doctor if each.subject == "udev rules"} == {"ok"}
    plug = "USB plug" if has_rules else "CAN cable"
    text = f"Pull the {plug} of the {arm.name} follower's CAN adapter. Leave the arm's power on."
    if not ask.does("pull plug", arm.name, text, wait):
        log.note("plug", arm.name, "not checked", "the task was skipped")
        return

    def has_faulted() -> bool:
        return session.monitor.health[f"{arm.name}_arm"].level == ERROR

    faulted = _within(session, _NOTICE, has_faulted)
    ask.does("replace plug", arm.name, "Plug it in again.", wait)
    if not faulted:
        log.note("plug", arm.name, "problem", "no fault was raised; was it this arm's plug?")
        raise InstructMoveError(f"the {arm.name} arm's driver did not notice a pulled plug")
    ask.agrees("resume", arm.name, "Every arm will resume, which should move nothing.", wait=wait)
    if not _resume(session):
        log.note("plug", arm.name, "problem", "it faulted, and does not resume")
        raise InstructMoveError(f"the {arm.name} arm did not recover from a pulled plug")
    drift, _, moved = largest_change(before, session.rig.pictures().state[arm.span])
    log.note("plug", arm.name, judged(drift < MAX_DRIFT), f"it faulted and resumed; {moved}", drift)


def check_unplugged_camera(session: Session) -> None:
    cameras = session.robot.cameras.values()
    # If it can, it leaves the camera that watches for hands.
    camera = min(reversed(cameras), key=lambda each: each is session.robot.table_camera).name
    heard = dict.fromkeys(session.robot.cameras, session.tick())
    stopped = set[str]()

    def wait() -> float:
        now = session.tick()
        for name in heard:
            if session.rig.arrivals(interface.camera_info(name)):
                heard[name] = now
            elif now - heard[name] > _SILENT:
                stopped.add(name)
        return now

    text = f"Unplug the {camera.replace('_', ' ')} camera."
    if not session.dialogue.does("unplug camera", camera, text, wait):
        session.log.note("unplug", "", "not checked", "the task was skipped")
        return
    _within(session, _NOTICE, lambda: camera in stopped, wait)
    gone = wait()
    session.dialogue.does("replug camera", camera, "Plug it in again, quickly and fully.", wait)
    back = _within(session, _RECOVERY, lambda: min(heard.values()) > gone, wait)
    text = f"{' and '.join(sorted(stopped)) or 'no camera'} stopped, and "
    text += "all are running again" if back else "not all have come back"
    session.log.note("unplug", "", judged(back and stopped == {camera}), text)
    if not back:
        raise InstructMoveError("a camera has not come back; plug it in again")


def check_hand(session: Session) -> None:
    """Has the user hold a hand over the table. The arms must be parked."""
    if session.robot.table_camera is None:
        session.log.note("hand", "", "warning", "no fixed camera has depth, so none stops an arm")
        return
    session.rig.await_ready()
    seen = []

    def wait() -> float:
        seen.append(session.monitor.status.sees_hand)
        return session.tick()

    text = "The robot stays parked. Hold your hand over the middle of the table for two seconds."
    if not session.dialogue.does("reach in", "", text, wait):
        session.log.note("hand", "", "not checked", "the task was skipped")
        return
    session.log.note(
        "hand", "", judged(any(seen)), "it was noticed" if any(seen) else "it was missed"
    )


def _resume(session: Session) -> bool:
    for _ in range(round(_RECOVERY / _RETRY)):
        session.monitor.graph.call("resume", lambda *_: None)
        if _within(session, _RETRY, lambda: not session.monitor.status.holding):
            return True
    return False


def _within(
    session: Session,
    seconds: float,
    condition: Callable[[], object],
    wait: Callable[[], float] | None = None,
) -> bool:
    wait = wait or session.tick_regardless
    deadline = wait() + seconds
    while not condition():
        if wait() > deadline:
            return False
    return True
