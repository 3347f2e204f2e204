"""The order of the live checks. Each motion is made only once the ones before show it is safe.

The drivers are started afresh between the stages: that applies a mended configuration, and shows
whether the arms hold meanwhile.
"""

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.commissioning import dynamics, interruptions, pictures
from instructmove_ros.rig.commissioning.dialogue import RefusalError
from instructmove_ros.rig.commissioning.grippers import check_gripper
from instructmove_ros.rig.commissioning.leaders import check_leaders, forget_leaders
from instructmove_ros.rig.commissioning.logbook import Stage, judged
from instructmove_ros.rig.commissioning.margins import check_margins
from instructmove_ros.rig.commissioning.session import Session, UnsafeError, largest_change
from instructmove_ros.rig.commissioning.signs import check_signs
from instructmove_ros.rig.commissioning.survey import note_folded
from instructmove_ros.rig.commissioning.wiring import check_wiring
from instructmove_ros.rig.commissioning.zeros import ZeroCheck
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.rig.health import ERROR
from instructmove_ros.robot.embodiment import Arm

_REACHING = np.array([0, 1.6, -1.2, 0.5, 0, 0])
_MAX_ENABLING = np.radians(6)  # A folded arm rests up to 3 degrees outside its range.
_MAX_OPENING_CHANGE = 0.003
_NEARLY_FOLDED = 0.4  # Radians of joints 2 and 3.
_STILL_FOLDED = 0.06
_HAND = (
    "the robot stopped for a hand. If nobody reached in, an arm is far from where its joints and "
    "`poses` put it"
)


def run_stage(session: Session) -> None:
    """Runs the logbook's stage, and logs the next one, or else why there is none."""
    log = session.log
    try:
        try:
            session.rig.await_ready()
            log.stage = _measure(session) if log.stage == "measure" else _begin(session)
        except (RefusalError, UnsafeError) as error:
            log.ending = str(error)
            _fold_again(session, error.stranded if isinstance(error, UnsafeError) else None)
    except InstructMoveError as error:
        why = _why_abandoned(session, error)
        log.ending = (
            f"{log.ending}, and the robot was not folded, since {why}" if log.ending else why
        )
    finally:
        for name, health in session.monitor.health.items():
            values = ", ".join(f"{key} {value}" for key, value in health.values.items())
            log.health[name] = f"{health.summary} ({values})" if values else health.summary


def _why_abandoned(session: Session, error: InstructMoveError) -> str:
    """Also logs each node's fault as a problem. Its advice to resume is no use once this ends."""
    monitor = session.monitor
    faults = {n: h for n, h in monitor.health.items() if h.level == ERROR}
    for name, health in faults.items():
        text = health.summary.removesuffix("; then call resume")
        session.log.note_doctor(CheckResult("problem", name.replace("_", " "), text))
    if not (holding := monitor.status.holding):
        return str(error)
    if faults:
        return f"the {' and '.join(faults).replace('_', ' ')} faulted"
    reason = holding.removesuffix("; keep clear, and call resume")
    return _HAND if monitor.status.sees_hand else f"the robot was stopped ({reason})"


def _begin(session: Session) -> Stage:
    """The first launch's checks, which are safe whichever arm moves, and whichever way."""
    log = session.log
    forget_leaders(session)
    if log.stage == "identify":
        session.remember("enabled")
        jerked = session.dialogue.confirms("jerk", "", "The motors are enabled. Did any arm jerk?")
        calm = None if jerked is None else not jerked
        log.note_answer("jerk", "", calm, "none jerked", "an arm jerked")
    _heading("Which arm and camera is which")
    if not check_wiring(session, may_mend=log.stage == "identify"):
        return "confirm"
    _heading("Joints, grippers and leaders")
    for arm in session.arms:
        note_folded(log, arm.name, session.recall("folded", arm))
        _note_change(session, "enabling", arm, ("folded", "enabled"), _MAX_ENABLING)
    for arm in session.arms:
        check_signs(session, arm)
        check_gripper(session, arm)
    check_leaders(session)
    text = "The drivers will now end and start again. The robot should stay exactly as it is."
    session.dialogue.agrees("restart", "", text)
    session.remember("exit")
    return "measure"


def _measure(session: Session) -> Stage:
    """The last launch's checks, which trust the wiring and the joints' signs."""
    session.remember("restart")
    for arm in session.arms:
        _note_change(session, "restart", arm, ("exit", "restart"), interruptions.MAX_DRIFT)
    _heading("Plugs and pictures")
    pictures.check_streams(session)
    for arm in session.arms:
        interruptions.check_plug(session, arm)
    interruptions.check_unplugged_camera(session)
    _heading("Zeros")
    zeros = {arm: ZeroCheck(session, arm) for arm in session.arms}
    for check in zeros.values():
        check.look_around()
    text = "Does each arm point straight ahead?"
    _require(session, "straight", text, "each does", "an arm does not point straight ahead")
    _heading("Home, sag, delay and speed")
    _go_home(session, zeros)
    for arm, check in zeros.items():
        _reach_out(session, arm, check)
    for arm in session.arms:
        pictures.check_delay(session, arm)
        dynamics.check_speed(session, arm)
    _heading("Margins")
    check_margins(session, max((z.fit.table_height for z in zeros.values() if z.fit), default=0))
    _park(session)
    interruptions.check_hand(session)
    return "done"


def _go_home(session: Session, zeros: dict[Arm, ZeroCheck]) -> None:
    text = "Each arm in turn will rise slowly to its home pose, and open its gripper."
    session.may_move("home", "", text)
    for arm, check in zeros.items():
        session.move(arm, arm.home[:-1], arm.max_opening)
        check.look()
    heading = "a little inwards, mirroring the other" if len(zeros) > 1 else "straight ahead"
    text = f"Is each hand about 37 cm above the table, pointing 45 degrees down and {heading}?"
    _require(session, "home", text, "it looks as described", "the home pose looks wrong")


def _reach_out(session: Session, arm: Arm, zeros: ZeroCheck) -> None:
    text = f"The {arm.name} arm will reach 50 cm ahead, 15 cm above the table, and go home again."
    if session.may_move("reach", arm.name, text, optional=True):
        session.move(arm, _REACHING)
        dynamics.check_sag(session, arm, _REACHING)
        zeros.look()
        zeros.look_at_base()
        session.move(arm, arm.home[:-1])
    else:
        for check in ("sag", "base"):
            session.log.note(check, arm.name, "not checked", "the motion was skipped")
    zeros.note()


def _park(session: Session) -> None:
    text = "Each arm in turn will go home, and fold to its parked pose."
    try:
        session.may_move("park", "", text)
    except RefusalError:  # It is not offered a second time.
        raise InstructMoveError("the user said no to parking") from None
    for arm in session.arms:
        session.move(arm, arm.home[:-1])
        session.move(arm, arm.parked)
    session.log.arms = "parked"


def _fold_again(session: Session, stranded: Arm | None) -> None:
    """Offers to take the arms back to where they began, but for one that must stay."""
    print(f"\nCommissioning ends here, since {session.log.ending}.")
    starts = {
        arm: session.recall("folded", arm)[:-1] for arm in session.arms if arm is not stranded
    }
    away = [a for a in starts if np.abs(session.pose(a)[:-1] - starts[a]).max() > _STILL_FOLDED]
    if away:
        names = " and then the ".join(arm.name for arm in away)
        session.may_move("fold", "", f"The {names} arm will fold slowly to where it began.")
    for arm in away:
        is_near = np.abs(session.pose(arm)[1:3]).max() < _NEARLY_FOLDED
        (session.nudge if is_near else session.move)(arm, starts[arm])
    session.log.arms = "holding" if stranded else "parked"


def _require(session: Session, check: str, text: str, good: str, bad: str) -> None:
    """Asks what the user sees, and goes no further if it is wrong."""
    well = session.dialogue.confirms(check, "", text)
    session.log.note_answer(check, "", well, good, bad)
    if well is False:
        raise UnsafeError(bad)


def _note_change(
    session: Session, check: str, arm: Arm, moments: tuple[str, str], limit: float
) -> None:
    angle, opening, text = largest_change(*(session.recall(moment, arm) for moment in moments))
    passed = angle < limit and opening < _MAX_OPENING_CHANGE
    session.log.note(check, arm.name, judged(passed), text, angle)


def _heading(text: str) -> None:
    print(f"\n== {text} ==")
