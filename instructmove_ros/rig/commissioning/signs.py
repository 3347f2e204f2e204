"""Turns each joint a little, and compares what it reports with what its wrist camera sees."""

import numpy as np

from instructmove_ros.rig.calibration.identity import SMALL_TURN
from instructmove_ros.rig.calibration.picture_motion import TurnMeter, small_gray
from instructmove_ros.rig.commissioning.session import Session, UnsafeError
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.robot.snapshot import Snapshot

# The elbow goes first, which lifts the hand clear, and by more than it may sag.
_TURNS = {
    2: (-0.2, "raise the hand"),
    1: (SMALL_TURN, "tip the whole arm forward"),
    0: (SMALL_TURN, "turn the whole arm to the left"),
    3: (-SMALL_TURN, "tilt the hand up"),
    4: (SMALL_TURN, "turn the hand to the right"),
    5: (SMALL_TURN, "roll the hand clockwise, as seen from behind"),
}
_REACH = 0.3  # Radians.
_TOLERANCE = 0.3


def check_signs(session: Session, arm: Arm) -> None:
    """Turns each joint, which unfolds the arm a little. Raises at one not seen to turn right."""
    order = "; ".join(f"joint {joint + 1} will {way}" for joint, (_, way) in _TURNS.items())
    text = f"The {arm.name} arm will make six small turns, of 7 to 11 degrees: {order}."
    camera = session.camera_on(arm)
    session.may_move("signs", arm.name, text if camera else f"{text} Watch each of them.")
    before = session.rig.pictures()
    goal = np.clip(before.state[arm.span], arm.lower, arm.upper)[:-1]
    found: dict[int, str] = {}
    for joint, (turn, way) in _TURNS.items():
        goal[joint] += turn
        session.nudge(arm, goal)
        after = session.rig.pictures()
        ratio = None if camera is None else _share_seen(arm, camera, joint, before, after)
        if ratio is None:
            text = f"No camera could tell. Did joint {joint + 1} just {way}?"
            said = session.dialogue.confirms("sign", f"{arm.name} {joint + 1}", text)
            found[joint] = {True: "right by eye", False: "wrong by eye", None: "unseen"}[said]
        else:
            found[joint] = f"{ratio:.0%}{' (reversed)' if ratio < -_TOLERANCE else ''}"
        if not (said if ratio is None else abs(ratio - 1) < _TOLERANCE):
            session.log.note("signs", arm.name, "problem", _in_words(found), ratio)
            raise UnsafeError(f"joint {joint + 1} of the {arm.name} arm is not seen to turn right")
        before = after
    session.log.note("signs", arm.name, "ok", _in_words(found))


def _share_seen(
    arm: Arm, camera: Camera, joint: int, before: Snapshot, after: Snapshot
) -> float | None:
    """The turn that the camera saw, as a share of the one that the joint reports."""
    start, end = (each.state[arm.span][:-1] for each in (before, after))
    meter = TurnMeter(arm, camera, start, before.images[camera.name])
    seen = meter.turn(joint, small_gray(after.images[camera.name].color), _REACH)
    if seen is None:
        return None
    share = seen / (end - start)[joint]
    # Without depth, the fingers may be taken for the scene, which then seems not to have turned.
    return share if camera.has_depth or abs(abs(share) - 1) < _TOLERANCE else None


def _in_words(found: dict[int, str]) -> str:
    each = ", ".join(f"joint {joint + 1} {text}" for joint, text in sorted(found.items()))
    return f"of the turn that each reports, the wrist camera or the user saw: {each}"
