"""Between trials: brings the arms home, with empty and open grippers.

With an operator, the arms leave their place only on the operator's word, and so does an object.
"""

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.prompts import OPERATOR_TIMEOUT, Desk
from instructmove_ros.evaluation.live.rig_client import TIMEOUT, Watch
from instructmove_ros.geometry import Array
from instructmove_ros.rig.operator_control import Opener

_START_TIMEOUT = 120.0
_HOME_TOLERANCE = 0.05  # Radians.
_NEWS = 0.5  # Seconds for the news that the arms are homing to arrive.
_WORD_HOLDS = 1.0  # Seconds. After a longer wait, the operator may be reaching for its cause.


def make_ready(watch: Watch, desk: Desk, *, cleared: bool) -> None:
    """`cleared` says that a trial has ended, and that any operator has just agreed to go on."""
    opener, problem = Opener(watch.robot), ""
    while True:
        state, waited = _await_rig(watch, desk)
        if watch.run.backend == "sim" and not desk.guided:
            return  # It puts the arms at a spec's start by itself.
        if cleared or not _at_home(watch):
            if desk.guided and (waited or not cleared):
                hint = f"{problem}keep clear of the arms, and go on to send them home"
                desk.ask(watch, "ready", hint, "go_on")
            problem, cleared = _go_home(watch, desk), False
            if problem and not desk.guided:
                raise InstructMoveError(f"{problem}see /diagnostics")
        elif opener.are_open(state):
            return
        else:
            _open_grippers(watch, desk, opener, state)


def _await_rig(watch: Watch, desk: Desk) -> tuple[Array, bool]:
    """The arms' state, and whether the wait has outlasted any word to move them."""
    waited, began = False, watch.now

    def ready() -> bool:
        nonlocal waited
        waited |= bool(watch.rig.holding) or watch.now > began + _WORD_HOLDS
        obstacle = watch.obstacle
        desk.show("waiting", obstacle or "")
        return obstacle is None

    timeout = OPERATOR_TIMEOUT if desk.guided else _START_TIMEOUT
    watch.until(ready, timeout, lambda: f"the rig is not ready: {watch.obstacle}")
    return _state(watch), waited


def _go_home(watch: Watch, desk: Desk) -> str:
    """Returns what went wrong, if anything, to go before a remedy."""
    answers: list[tuple[bool, str]] = []
    desk.show("moving", "keep clear: the arms are going home")
    watch.graph.go_home(lambda *answer: answers.append(answer))
    watch.until(lambda: answers, TIMEOUT, lambda: "the home service has not answered")
    if not answers[0][0]:
        return f"the arms cannot go home: {answers[0][1]}; "
    quiet, set_out = watch.now + _NEWS, False

    def over() -> bool:
        nonlocal set_out
        set_out |= watch.rig.halted
        return not watch.rig.holding and watch.now > quiet and (set_out or _at_home(watch))

    timeout = OPERATOR_TIMEOUT if desk.guided else 2 * TIMEOUT
    watch.until(over, timeout, lambda: "the arms are not home; see /diagnostics")
    if _at_home(watch):
        return ""
    # Repeated here, since /diagnostics ends with the graph.
    reports = watch.graph.board.entries(watch.now).values()
    causes = [each.summary for each in reports if each.level and "holding" in each.values]
    return "".join(f"{words}; " for words in ("the arms did not get home", *causes))


def _open_grippers(watch: Watch, desk: Desk, opener: Opener, state: Array) -> None:
    hint = opener.precaution(state) if desk.guided else None
    if hint:
        desk.ask(watch, "holding", hint, "release", hands=True)
    desk.show("moving", opener.hint, hands=bool(hint))
    opener.take(state)

    def done() -> bool:
        if watch.rig.holding:
            return True
        command = opener.command(_state(watch), watch.now)
        for name, arm in watch.robot.arms.items():
            # The joints are left out, so they stay where they are.
            data = messages.joints(watch.rig.stamp, arm.joint_names[-1:], command[arm.span][-1:])
            watch.graph.send(interface.joint_command(name), data)
        return opener.are_open(_state(watch))

    watch.until(done, TIMEOUT, lambda: "the grippers have not opened; see /diagnostics")


def _at_home(watch: Watch) -> bool:
    state, arms = _state(watch), watch.robot.arms.values()
    return all(np.abs(state[a.span] - a.home)[:-1].max() < _HOME_TOLERANCE for a in arms)


def _state(watch: Watch) -> Array:
    if watch.rig.snapshot is None:
        raise InstructMoveError(f"the arms are not heard: {watch.rig.holding}")
    return watch.rig.snapshot.state
