"""What the operator page shows, in a headless browser."""

import pytest

from instructmove_ros.rig.console.overlay import Overlay
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.console.status import DeploymentStatus, Outcome, PageStatus, TrialsStatus
from instructmove_ros.rig.health import ERROR, OK, STALE, WARN, Health
from instructmove_ros.robot.arm_state import ArmState
from support.console import CAMERAS
from support.operator_page import RECORDING, browser, enabled, expect, opened, page, rig, until
from support.scenes import spec_for

__all__ = ["browser", "page", "rig"]

READY = PageStatus(state="ready", actions=("start",))
FAILURE = Outcome(number=1, verdict="failure", why="took the cucumber, not the peach")
BANNERS = {
    "holding": ("Arms holding", "They move at the next command"),
    "following": ("Arms following", "Keep clear"),
    "homing": ("Arms going home", "Keep clear"),
    "parking": ("Arms parking", "do not switch off yet"),
    "parked": ("Arms parked", "Safe to switch off"),
    "stopped": ("Arms stopped", "Not parked, so do not switch off"),
    "faulted": ("Arms faulted", "falls if it is switched off"),
    None: ("Arms not responding", "Keep clear"),
}
LARGEST_TEXT = """() => [...document.querySelectorAll('body *')]
  .filter(each => each.checkVisibility() && each.textContent)
  .map(each => [parseFloat(getComputedStyle(each).fontSize), each.id])
  .sort((a, b) => b[0] - a[0])[0][1]"""
PLACES = """() => [...document.querySelectorAll(
  '#stop, #arms, #task, #phase, figure, #hint, #outcome, #context, #rig-buttons button'
)].map(each => each.getBoundingClientRect().toJSON())"""


def changed(status, **fields):
    return status.model_copy(update=fields)


def test_it_shows_the_collection_and_offers_only_what_can_be_done(page, rig):
    for name, text in {
        "instruction": RECORDING.instruction,
        "objects li": list(RECORDING.objects),
        "hint": RECORDING.hint,
        "timer": "1:07",
        "progress": "Kept 3 of 20, discarded 1",
    }.items():
        expect(page.locator(f"#{name}")).to_have_text(text)
    assert enabled(page) == ["stop", "keep", "redo", "discard", "home", "park"]
    assert page.get_by_role("link", name="Review").get_attribute("href") == "review/"

    rig.answers["collection/keep"] = False, "the take is too short to keep"
    page.click("[data-action=keep]")
    expect(page.locator("#answer.refused")).to_have_text("The take is too short to keep")

    fault = Health(ERROR, "no feedback; then call resume", {"holding": "True"})
    health = {"left_arm": fault, "right_arm": Health(OK, "running", {"holding": "False"})}
    health |= {"watcher": Health(STALE, "has gone silent")}
    rig.show(None, {"left": ArmState.FAULTED, "right": ArmState.STOPPED}, health)
    expect(page.locator("h1")).to_have_text("Left arm faulted")
    expect(page.locator("#each-arm li")).to_have_text(["Left faulted", "Right stopped"])
    expect(page.locator("#cause")).to_have_text("Left arm: no feedback; then press Resume.")
    expect(page.locator("#troubles")).to_have_text("Hand detection: has gone silent")
    assert enabled(page) == ["stop", "resume", "home", "park"]


def test_every_state_of_the_arms_is_the_largest_text_and_two_tabs_agree(browser, page, rig):
    assert {*BANNERS} == {*ArmState, None}
    page.click("#stop")
    with opened(browser, rig.server.url) as other:
        for state, (headline, advice) in BANNERS.items():
            rig.show(changed(READY, outcome=FAILURE), state)
            for tab in (page, other):
                expect(tab.locator("h1")).to_have_text(headline)
            text = page.inner_text("body")
            assert advice in page.inner_text("#arms")
            assert ("holding" in text) == (state == "holding")
            assert ("Safe" in text) == (state == "parked")
            assert ("resume" in enabled(page)) == (state in ("parked", "stopped", "faulted", None))
            assert page.evaluate(LARGEST_TEXT) == "arms-headline"
            assert other.inner_text("#arms") == page.inner_text("#arms")
            assert other.inner_text("#notices") == page.inner_text("#notices")


def test_the_cameras_are_large_and_nothing_moves_whatever_is_shown(page, rig, robot):
    page.set_viewport_size({"width": 1920, "height": 1080})
    places = page.evaluate(PLACES)
    overhead, *wrists = (figure.bounding_box() for figure in page.locator("figure").all())
    assert overhead["width"] > 900
    assert overhead["height"] > 675
    assert all(wrist["width"] > 450 and wrist["height"] > 337 for wrist in wrists)

    scene, eye = spec_for("place_a2b", 0).objects, robot.cameras["overhead"]
    overlay, long = Overlay("overhead", eye.mount, eye.intrinsics((64, 48))), "a long text " * 40
    trial = PageStatus(state="review", trials=TrialsStatus(total=2, stages={"place": True}))
    for status in (
        changed(READY, outcome=FAILURE, keys_help=long, problems=(long,), instruction=long),
        changed(trial, hint=long, error=long),
        changed(trial, state="placing", places=places_of(scene, {})),
        changed(trial, state="starting", countdown=3),
        PageStatus(state="running", deployed=DeploymentStatus(policy="p", dry_run=True)),
        PageStatus(state="finished", report=long),
    ):
        rig.show(status, "stopped", {"cameras": Health(WARN, long)}, overlay)
        expect(page.locator("body")).to_have_attribute("data-state", status.state)
        assert page.evaluate(PLACES) == places
        assert page.evaluate("document.documentElement.scrollHeight") == 1080


def test_each_outcome_is_said_in_words_and_sounded_once(page, rig):
    def heard():
        return page.evaluate("notes.splice(0)")

    sounds = page.evaluate("import('./sounds.js').then(module => module.SOUNDS)")
    notes = {name: sound[2] for name, sound in sounds.items()}
    assert len({*map(tuple, notes.values())}) == len(notes)
    page.click("h1")
    expect(page.locator("#muted")).to_be_hidden()
    overruled = Outcome(number=2, verdict="failure", why="your verdict")
    for outcome, words, sound in (
        (FAILURE, "Failed: took the cucumber, not the peach", notes["failure"]),
        (Outcome(number=2, verdict="success"), "Succeeded", notes["keep"]),
        (overruled, "Failed: your verdict", []),
        (
            Outcome(number=3, fate="discarded", why="a fault"),
            "Discarded: a fault",
            notes["discard"],
        ),
        (Outcome(number=4), "Kept", notes["keep"]),
    ):
        rig.show(changed(READY, outcome=outcome, last="take 3", problems=("a frame is missing",)))
        expect(page.locator("#verdict")).to_have_text(words)
        assert heard() == sound
    expect(page.locator("#problems")).to_have_text("A frame is missing")
    expect(page.locator("#last")).to_have_text("take 3")

    rig.show(changed(RECORDING, outcome=outcome))
    expect(page.locator("#verdict")).to_have_text("")
    assert heard() == notes["start"]
    rig.show(changed(RECORDING, outcome=outcome), "stopped")
    expect(page.locator("h1")).to_have_text("Arms stopped")
    assert heard() == notes["stop"]


def test_markup_stays_text_and_no_amount_of_it_hides_stop(page, rig):
    text = "<img src=x><b>bold</b> " * 40
    names = ("instruction", "hint", "last", "keys_help", "error", "notice", "restores", "report")
    lists = {"objects": (text,), "problems": (text,), "actions": ("restore",)}
    outcome = Outcome(number=1, why=text)
    status = PageStatus(state="ready", outcome=outcome, **lists, **dict.fromkeys(names, text))
    rig.show(status, health={text: Health(WARN, text, {"holding": "True", "driven_arm": text})})
    expect(page.locator("#instruction")).to_have_text(text)
    assert page.locator("img, b:text('bold')").count() == 0
    page.set_viewport_size({"width": 400, "height": 600})
    page.evaluate("scrollTo(0, 1e6)")
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    page.click("#stop")
    until(lambda: rig.calls == ["stop"])


def test_a_stalled_camera_is_marked_and_a_hidden_page_watches_none(page, rig):
    expect(page.locator("figure:not(.stalled)")).to_have_count(3)
    red = "canvas => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0]"
    assert page.locator("canvas").first.evaluate(red) == pytest.approx(200, abs=3)
    rig.cameras = CAMERAS[1:]
    expect(page.locator(".stalled[data-camera=overhead] strong")).to_contain_text("No image for")
    expect(page.locator(".stalled")).to_have_count(1)
    rig.cameras = CAMERAS
    expect(page.locator(".stalled")).to_have_count(0)
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    until(lambda: not rig.server.watched())


def test_losing_the_server_is_plain_and_leaves_only_stop(page, rig):
    rig.show(READY, "holding")
    expect(page.locator("h1")).to_have_text("Arms holding")
    rig.is_silent = True
    expect(page.locator("h1")).to_have_text("No connection")
    assert "holding" not in page.inner_text("body")
    assert enabled(page) == ["stop"]
    rig.is_silent = False
    expect(page.locator("h1")).to_have_text("Arms holding")
    rig.close()
    expect(page.locator("h1")).to_have_text("Disconnected")
    page.click("#stop")
    expect(page.locator("#answer.alarm")).to_contain_text("STOP FAILED")


def test_a_finish_raises_no_alarm_and_points_to_the_report(page, rig):
    status = PageStatus(state="finished", report="/runs/day1/report.html")
    rig.show(status, "holding", {"recorder": Health(STALE, "has gone silent")})
    rig.cameras = ()
    expect(page.locator(".stalled")).to_have_count(3)
    expect(page.locator("figure strong:visible, #troubles:visible")).to_have_count(0)
    rig.close()
    expect(page.locator("h1")).to_have_text("Finished")
    expect(page.locator("#arms-detail")).to_contain_text("not parked")
    expect(page.locator("#report")).to_have_text(status.report)
    expect(page.locator("figure strong:visible, #notices p:visible")).to_have_count(0)


def test_the_error_that_ends_a_launch_stays_and_so_does_the_park_that_follows(page, rig):
    status = PageStatus(state="failed", error="the server hung up", trials=TrialsStatus())
    rig.show(status, "holding")
    expect(page.locator("#error")).to_be_visible()
    assert enabled(page) == ["stop", "home", "park"]
    rig.show(status, "parked")
    expect(page.locator("h1")).to_have_text("Arms parked")
    rig.close()
    expect(page.locator("#arms-detail")).to_have_text(
        "Safe to switch off. This page is no longer connected."
    )
    expect(page.locator("#error:visible")).to_have_text("The server hung up")


def test_a_press_is_sent_or_refused_aloud_while_others_are_unanswered(page, rig):
    rig.answers |= {"resume": None, "park": None}
    rig.show(None, "stopped")
    for action in ("resume", "resume", "park", "home"):
        page.click(f"[data-action={action}]")
    expect(page.locator("#answer.refused")).to_contain_text("has not answered yet")
    page.click("#stop")
    until(lambda: len(rig.calls) >= 3)
    assert sorted(rig.calls) == ["park", "resume", "stop"]
    for answer in rig.unanswered:
        answer(True, "")
