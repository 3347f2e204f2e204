"""The operator page under a stand-in for a gamepad, in a headless browser."""

import pytest

from instructmove_ros.rig.console.status import DeploymentStatus, PageStatus
from support.gamepad import hold, pad, plug, tap
from support.operator_page import RECORDING, browser, expect, opened, page, rig, until

__all__ = ["browser", "page", "rig"]

DRIVING = RECORDING.model_copy(update={"keys_help": "Left stick: move.", "gamepad": True})


def says(page, words):
    expect(page.locator("#gamepad")).to_contain_text(words)


def drive(page, rig):
    """Pushes a stick from rest, and waits until the rig has heard of it."""
    hold(page)
    rig.keys.clear()
    hold(page, left_y=-1)
    until(lambda: "w:1" in rig.keys)


def has_let_go(rig):
    return until(lambda: rig.keys[-1] == "")


@pytest.fixture
def driven(page, rig):
    rig.show(DRIVING)
    says(page, "No gamepad is seen")
    return page


def test_sticks_hold_keys_and_buttons_act_once(driven, rig):
    page = driven
    plug(page, pad("", left_y=-1, a=1))
    says(page, "no standard mapping")
    hold(page, left_y=-1, a=1)
    says(page, "Let go")
    hold(page, left_x=0.19, right_y=-0.19, rt=0.1, right_x=float("nan"))
    says(page, "ready")
    page.keyboard.press("w")
    assert (rig.keys, rig.calls) == ([], [])
    expect(page.locator("#keys-help li").last).to_contain_text("STOP")

    for held, keys in (
        ({"left_x": -0.6, "left_y": -1.2, "right_x": -1, "right_y": -1}, "a:0.25 q:1 u:1 w:1"),
        ({"left_x": 1, "left_y": 0.21, "right_x": 1, "right_y": 1}, "d:1 e:1 o:1 s:0.01"),
        ({"up": 1, "left": 1, "rt": 0.6, "lb": 1}, "1:1 i:0.6 j:0.6 z:0.25"),
        ({"down": 1, "right": 1, "lt": 1, "rb": 1}, "2:1 k:0.6 l:0.6 x:1"),
    ):
        hold(page, **held)
        until(lambda keys=keys: rig.keys[-2:] == [keys] * 2)
    for button in "axy":
        with page.expect_request_finished():
            tap(page, button)
    plug(page, pad(), pad(a=1))  # A second pad's first press only chooses it.
    plug(page, pad(), pad())
    plug(page, pad(), pad(a=1, b=1))
    until(lambda: "stop" in rig.calls)
    assert rig.calls == ["collection/next", "collection/redo", "collection/discard", "stop"]


def test_whatever_ends_the_driving_also_needs_the_sticks_let_go(driven, rig):
    page = driven

    def lose_the_focus():
        page.evaluate("() => { document.hasFocus = () => false; }")  # Playwright feigns it.
        hold(page, left_y=-1, a=1)
        says(page, "click this page")
        page.evaluate("delete document.hasFocus")

    def stop_and_resume():
        for state in ("stopped", "following"):
            rig.show(DRIVING, state)
            expect(page.locator("#arms")).to_have_attribute("data-state", state)

    def freeze():
        page.evaluate("() => { const t = performance.now(); performance.now = () => t + 6000; }")
        has_let_go(rig)
        page.evaluate("delete performance.now")

    for interrupt in (lambda: plug(page), lose_the_focus, stop_and_resume, freeze):
        drive(page, rig)
        interrupt()
        hold(page, left_y=-1)
        says(page, "Let go")
        has_let_go(rig)
    assert rig.calls == []


def test_a_second_page_is_refused_and_a_closed_one_lets_go(driven, browser, rig):
    with opened(browser, rig.server.url) as other:
        says(other, "No gamepad")
        hold(driven)
        drive(other, rig)
        hold(driven, left_y=1)
        expect(driven.locator("#answer")).to_have_text("Another page is driving the robot")
        says(driven, "Let go")
    has_let_go(rig)
    assert set(rig.keys) == {"w:1", ""}


def test_the_pad_takes_over_but_a_stick_that_was_held_does_not_drive(driven, rig):
    def show(control, action, keys_help):
        deployed = DeploymentStatus(policy="p", control=control, offered=(action,))
        fields = {"actions": (action,), "keys_help": keys_help, "deployed": deployed}
        rig.show(PageStatus(state="running", gamepad=True, **fields))
        expect(driven.locator(f"[data-action={action}]")).to_be_enabled()

    show("policy", "take_over", "")
    hold(driven)
    hold(driven, left_y=-1)
    assert rig.calls == []
    hold(driven, left_y=-1, a=1)
    until(lambda: rig.calls == ["deployment/take_over"])
    show("operator", "hand_back", "Left stick: move.")
    says(driven, "Let go")
    assert rig.keys == []
    drive(driven, rig)
