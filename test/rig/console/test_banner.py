"""What the page says about the arms, and about a session that has gone."""

import json
import re
from itertools import product

import pytest

from instructmove_ros.config import OperatorConfig
from instructmove_ros.rig.console.arms import SILENCE, ArmReports, banner_of
from instructmove_ros.rig.console.latest_status import LatestStatus
from instructmove_ros.rig.console.status import DeploymentStatus, PageStatus
from instructmove_ros.rig.console.view import PageView
from instructmove_ros.rig.console.wording import plain
from instructmove_ros.rig.health import WARN, Health
from instructmove_ros.rig.watching.reports import HAND
from instructmove_ros.robot.arm_state import ArmState

MOVING = {"following", "homing", "parking"}
FOR_A_HAND = f"holding, since {HAND}; keep clear, and call resume"


def both(state):
    return dict.fromkeys(("left", "right"), ArmState(state))


def held(summary):
    return Health(WARN, summary, {"holding": "True"})


def test_no_pair_of_states_is_shown_as_safer_than_either_arm_is():
    for pair in product((*ArmState, None), repeat=2):
        banner = banner_of(dict(zip(("left", "right"), pair, strict=True)), {}, None)
        if MOVING & {*pair}:
            assert banner.state in MOVING
        elif None in pair:
            assert banner.state == "unknown"
        assert ("Safe" in banner.detail) == ({*pair} == {"parked"})
        assert ("Still until" in banner.detail) <= ({*pair} <= {"stopped", "parked"})
        assert not (banner.can_resume and {"homing", "parking"} & {*pair})


def test_an_arm_that_is_silent_or_says_something_else_is_unknown():
    reports = ArmReports(("left", "right"))
    assert reports.states(0) == {"left": None, "right": None}
    reports.update("left", "holding", 10)
    reports.update("right", "dancing", 10)
    assert reports.states(11.5) == {"left": "holding", "right": None}
    assert reports.states(10 + SILENCE)["left"] is None


@pytest.mark.parametrize("state", ["checking", "moving", "starting", "running", "recording"])
def test_arms_that_a_session_is_about_to_command_are_not_called_holding(state):
    assert banner_of(both("holding"), {}, PageStatus(state=state)).headline == "Arms may move"
    dry_run = PageStatus(state=state, deployed=DeploymentStatus(policy="p", dry_run=True))
    assert banner_of(both("holding"), {}, dry_run).headline == "Arms holding"


@pytest.mark.parametrize("other", ["stopped", FOR_A_HAND])
def test_a_stop_for_a_hand_says_so(other):
    health = {"left_arm": held(FOR_A_HAND), "right_arm": held(other)}
    banner = banner_of(both("stopped"), health, None)
    assert (banner.headline, banner.cause) == ("Stopped for a hand", "")


@pytest.mark.parametrize(
    ("nodes", "shared_bus", "detail"),
    [
        ((), False, "They move by themselves. Keep clear."),
        (("teleop",), False, "They move with the leaders."),
        (("teleop", "scripted_leader"), False, "They move by themselves. Keep clear."),
        ((), True, "They move with the leaders, and STOP cannot stop them."),
    ],
)
def test_it_says_whom_the_arms_follow(nodes, shared_bus, detail):
    health, status = dict.fromkeys(nodes, Health(WARN, "")), PageStatus(state="ready")
    assert banner_of(both("following"), health, status, shared_bus=shared_bus).detail == detail


def test_what_the_banner_says_is_not_also_a_warning():
    health = {"sim_bridge": held("homing"), "teleop": Health(WARN, "waiting for the robot")}
    text = PageView(None, health, both("homing")).as_json([], OperatorConfig(), has_review=False)
    assert "sim_bridge" not in text
    assert not any(part["pressing"] for part in json.loads(text)["health"])


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("the arm cannot move: stopped", "the robot is stopped; press Resume first"),
        ("left: moving; right: no answer", "left arm: moving; right arm: no answer"),
        ("left_wrist: no frames; see /diagnostics", "left wrist: no frames; see Details"),
    ],
)
def test_messages_name_buttons_and_parts_instead_of_services_and_nodes(said, shown):
    assert plain(said) == shown


def test_a_session_that_has_died_asks_nothing_and_keeps_its_error():
    latest = LatestStatus()
    status = PageStatus(state="placing", hands=True, actions=("begin",), error="it hung up")
    latest.update(status, 0)
    latest.check(0.5, alive=False)
    assert latest.status == status
    latest.check(2, alive=False)
    assert latest.status == PageStatus(state="failed", error="it hung up")
    latest.update(PageStatus(state="finished", report="r", actions=("redo",)), 3)
    latest.check(5, alive=False)
    assert latest.status == PageStatus(state="finished", report="r")


@pytest.mark.parametrize("state", [*ArmState, None])
def test_a_single_arm_is_spoken_of_as_one(state):
    banner = banner_of({"piper": state}, {}, None)
    assert banner.headline.startswith("Arm ")
    assert not {"arms", "they", "their", "themselves"} & set(
        re.findall(r"\w+", banner.detail.lower())
    )
    assert not banner.arms
