"""Holds the fingertips near the table and each other, for the user to measure the true gaps."""

from itertools import pairwise
from math import ceil

import numpy as np

from instructmove_ros.geometry import Array, transform
from instructmove_ros.rig.commissioning.checklist import CHECKS
from instructmove_ros.rig.commissioning.logbook import judged
from instructmove_ros.rig.commissioning.session import Session
from instructmove_ros.robot.embodiment import Arm

_AHEAD, _APART, _HEIGHT = 0.3, 0.28, 0.06  # Metres. The height exceeds what rough poses can hide.
_DOWN = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1.0]])
_RULER = 0.002  # Metres of error in reading one.
_MAX_MARGINS = {"table_margin": 0.1, "arm_margin": 0.2}


def check_margins(session: Session, table_height: float) -> None:
    """Lowers the hands over the table, at the height that the wrist cameras found for it."""
    arms = sorted(session.arms, key=lambda arm: arm.chain.base[1, 3], reverse=True)
    middle = np.mean([arm.chain.base[1, 3] for arm in arms])
    places = middle + _APART * ((len(arms) - 1) / 2 - np.arange(len(arms)))
    goals = {arm: _goal(arm, y, max(table_height, 0)) for arm, y in zip(arms, places, strict=True)}
    text = (
        "Have a ruler ready. Each arm in turn will shut its gripper, and point it down, about 6 cm "
        f"above the table{' and 28 cm from the other' if len(arms) > 1 else ''}."
    )
    reachable = np.isfinite(list(goals.values())).all()
    if not (reachable and session.may_move("lower", "", text, optional=True)):
        why = "the motion was skipped" if reachable else "the robot cannot reach the place"
        for check in ("table", "apart"):
            for device in CHECKS[check].devices(session.robot):
                session.log.note(check, device, "not checked", why)
        return
    for arm, joints in goals.items():
        session.move(arm, joints, 0)
    state = session.rig.pictures().state
    tips = {arm.name: fingertips(arm, state[arm.span]) for arm in arms}
    for side, tip in tips.items():
        text = f"The robot now keeps still. How far are the {side} fingertips above the table?"
        _compare(session, "table", side, text, tip[2], "table_margin")
    if gaps := [float(np.linalg.norm(a - b)) for a, b in pairwise(tips.values())]:
        text = "How far is it from the middle of one hand's fingertips to that of the other's?"
        _compare(session, "apart", "", text, min(gaps), "arm_margin")


def fingertips(arm: Arm, configuration: Array) -> Array:
    """The point between the tips of the fingers, in the world."""
    return (arm.grasp_frame(configuration) @ (0, 0, arm.gripper.pad / 2, 1))[:3]


def _goal(arm: Arm, y: float, table: float) -> Array:
    frame = transform((_AHEAD, y, table + _HEIGHT + arm.gripper.pad / 2), _DOWN)
    return arm.solve(frame[None], arm.home[:-1])[0]


def _compare(session: Session, check: str, side: str, text: str, believed: float, key: str) -> None:
    log, measured = session.log, session.dialogue.measures(check, side, text)
    if measured is None:
        log.note(check, side, "not checked", "the question was skipped")
        return
    shortfall, margin = believed - measured, getattr(session.config.limits, key)
    text = f"the user measured {measured * 1000:.0f} mm, where {believed * 1000:.0f} is believed"
    log.note(check, side, judged(shortfall <= margin, "warning"), text, shortfall)
    needed = min(ceil((shortfall + _RULER) * 1000) / 1000, _MAX_MARGINS[key])
    if shortfall > margin and needed > getattr(log.config.limits, key):
        reason = f"a gap is {shortfall * 1000:.0f} mm smaller than believed"
        log.propose(f"limits.{key}", needed, reason)
