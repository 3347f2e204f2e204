"""The board on which nodes collect each other's health."""

from instructmove_ros.data import messages
from instructmove_ros.rig.health import ERROR, OK, WARN, HealthBoard


def report(board, name, level, summary):
    board.update(messages.diagnostics(0, name, level, summary, {"holding": level != OK}), 0)


def test_a_stop_that_is_already_over_is_told_once():
    board = HealthBoard("/")
    for level, summary in ((WARN, "stopped"), (WARN, "enabling"), (OK, "running")):
        report(board, "/left_arm", level, summary)
    assert board.holding() is None
    assert [board.pop_hold_reason(), board.pop_hold_reason()] == ["left_arm: stopped", None]


def test_a_hold_that_lasts_is_told_each_time_with_its_worst_cause():
    board = HealthBoard("/")
    report(board, "/right_arm", WARN, "stopped")
    report(board, "/left_arm", ERROR, "a joint has tripped")
    assert [board.pop_hold_reason(), board.pop_hold_reason()] == [
        "left_arm: a joint has tripped"
    ] * 2


def test_another_rigs_stop_is_not_ours():
    board = HealthBoard("/")
    report(board, "/rig_2/left_arm", WARN, "stopped")
    assert board.pop_hold_reason() is None
