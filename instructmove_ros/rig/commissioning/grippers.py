"""Measures the range of a follower's gripper."""

import numpy as np

from instructmove_ros.rig.commissioning.logbook import judged
from instructmove_ros.rig.commissioning.session import Session
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm

_SPEED = 0.08  # m/s
_SETTLING = CONTROL_RATE // 2  # Control periods.
_SHUT, _OPEN = 0.001, 0.097


def check_gripper(session: Session, arm: Arm) -> None:
    """Opens and shuts it, and leaves it half open, where a restart could move it either way."""
    text = f"The {arm.name} gripper will open fully, and then shut. Keep your fingers out of it."
    if not session.may_move("gripper", arm.name, text, optional=True):
        for check in ("gripper", "touching"):
            session.log.note(check, arm.name, "not checked", "the motion was skipped")
        return
    widest, shut = _drive(session, arm, arm.max_opening), _drive(session, arm, 0)
    # It is never sent below 0, so a zero that lies too wide showed only before it was enabled.
    if (unpowered := float(session.recall("folded", arm)[-1])) < -_SHUT:
        shut = unpowered
    text = f"it reads {shut * 1000:.1f} mm shut, and {widest * 1000:.1f} mm open"
    passed = abs(shut) < _SHUT and widest >= _OPEN
    session.log.note("gripper", arm.name, judged(passed), text, widest)
    text = "Do its fingertips touch? It opens half way once you answer."
    touching = session.dialogue.confirms("touching", arm.name, text)
    session.log.note_answer("touching", arm.name, touching, "they touch", "there is a gap")
    session.rig.await_ready()
    _drive(session, arm, arm.max_opening / 2)


def _drive(session: Session, arm: Arm, opening: float) -> float:
    """Sends the gripper alone to an opening, and returns what it then reads."""
    start, target = session.pose(arm)[-1], np.full(len(arm.home), np.nan)
    speed = min(_SPEED, session.config.limits.gripper_speed)
    ramp = np.linspace(start, opening, 2 + int(abs(opening - start) / speed * CONTROL_RATE))
    for step in np.pad(ramp, (0, _SETTLING), mode="edge"):
        target[-1] = step
        session.send(arm, target)
    return float(session.pose(arm)[-1])
