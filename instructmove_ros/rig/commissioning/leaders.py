"""Finds which leader is on which bus, and the range of its handle, as the user moves each."""

from itertools import product

import numpy as np

from instructmove_ros import interface
from instructmove_ros.config.arms import leader_role
from instructmove_ros.data import messages
from instructmove_ros.geometry import Array
from instructmove_ros.rig.commissioning.logbook import judged
from instructmove_ros.rig.commissioning.session import Session
from instructmove_ros.rig.commissioning.wiring import swaps
from instructmove_ros.rig.drivers.check_result import CheckResult

_MOVED = 0.1  # Radians.
_TOLERANCE = 0.003  # Metres.
_OPENINGS = 0.03, 0.2  # The range of `arms.leader_opening`.
_REST = 3.0  # Seconds.


def forget_leaders(session: Session) -> None:
    """Drops their readings so far. The first call subscribes, which can take seconds."""
    for role in session.robot.arms:
        _take(session, role)


def check_leaders(session: Session) -> None:
    log, buses = session.log, session.log.config.arms.buses
    if not session.config.arms.leaders:
        for check, side in product(("leader", "handle", "rested"), session.robot.arms):
            log.note(check, side, "not needed", "the rig has no leader arms")
        return
    roles, handles = dict[str, str](), dict[str, Array]()
    has_button = session.config.arms.wiring == "teach_button"
    press = ", and press its teach button unless it is lit" if has_button else ""
    for side in session.robot.arms:
        text = (
            f"Take the {side} leader{press}. "
            "Turn it a little, squeeze its handle shut, and open the handle fully. Leave any other "
            "leader alone. No follower will follow."
        )
        readings = _watch(session, "move leader", side, text)
        moved = [role for role, poses in (readings or {}).items() if _has_moved(poses)]
        if readings is None:
            log.note("leader", side, "not checked", "the task was skipped")
        elif len(moved) != 1 or moved[0] in roles.values():
            text = (
                "a leader's bus showed no motion" if not moved else "the buses cannot be told apart"
            )
            log.note("leader", side, "problem", text)
        else:
            roles[side], handles[side] = moved[0], readings[moved[0]][:, -1]
            log.note("leader", side, "ok", f"it is on {buses[leader_role(moved[0])]}")
            _forgive_silence(session, moved[0])
        _check_rest(session, side, roles.get(side))
    for side, role in sorted(swaps(roles, session.robot.arms).items()):
        name = buses[leader_role(role)]
        log.propose(f"arms.buses.{leader_role(side)}", name, "the leaders' buses were swapped")
    _note_handles(session, handles)


def _forgive_silence(session: Session, role: str) -> None:
    """A leader in the leader role may have been silent for `doctor` only because it was still."""
    if session.config.arms.wiring == "leader_role":
        heard = CheckResult("ok", f"{role} leader", "in the leader role, and heard once it moved")
        session.log.doctor = [
            heard if c.subject == heard.subject else c for c in session.log.doctor
        ]


def _note_handles(session: Session, handles: dict[str, Array]) -> None:
    log, expected = session.log, session.config.arms.leader_opening
    # The listeners scale a handle's reading to the gripper's width.
    scale = expected / session.arms[0].max_opening
    ranges = {side: (each.min() * scale, each.max() * scale) for side, each in handles.items()}
    narrower = min((widest for _, widest in ranges.values()), default=expected)
    if abs(narrower - expected) > _TOLERANCE and _OPENINGS[0] <= narrower <= _OPENINGS[1]:
        expected = round(float(narrower), 3)
        log.propose("arms.leader_opening", expected, "the narrower handle opens that far")
    for side, (shut, widest) in ranges.items():
        usable = shut < _TOLERANCE and widest > expected - _TOLERANCE
        result = judged(widest < expected + _TOLERANCE, "warning") if usable else "problem"
        text = f"it reads {shut * 1000:.1f} mm shut, and {widest * 1000:.1f} mm open"
        log.note("handle", side, result, text, widest)


def _check_rest(session: Session, side: str, role: str | None) -> None:
    if session.config.arms.wiring != "leader_role":
        session.log.note("rested", side, "not needed", "the wiring is not `leader_role`")
    elif role:
        print(f"Leave it still for {_REST:g} seconds.")
        session.pause(_REST - 1)
        _take(session, role)
        session.pause(1)
        habit = "kept sending" if _take(session, role) else "fell silent"
        if readings := _watch(session, "move leader", side, f"Turn the {side} leader again."):
            heard = _has_moved(readings[role])
            text = f"it {habit} at rest, and was {'' if heard else 'not '}heard when it moved"
            session.log.note("rested", side, judged(heard), text)


def _watch(session: Session, key: str, side: str, text: str) -> dict[str, Array] | None:
    """Each leader's readings while the user does a task, unless it is skipped."""
    readings: dict[str, list[Array]] = {role: [] for role in session.robot.arms}
    forget_leaders(session)

    def wait() -> float:
        for role, poses in readings.items():
            poses += _take(session, role)
        return session.tick()

    if not session.dialogue.does(key, side, text, wait):
        return None
    return {role: np.array(poses) for role, poses in readings.items()}


def _take(session: Session, role: str) -> list[Array]:
    topic, names = interface.leader_states(role), session.robot.arms[role].joint_names
    received = session.monitor.graph.receive(topic, topic.depth)
    return [messages.read_joints(topic, data, names)[0] for data in received]


def _has_moved(poses: Array) -> bool:
    return len(poses) > 1 and np.ptp(poses[:, :-1], axis=0).max() > _MOVED
