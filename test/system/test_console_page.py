"""The operator page in a headless browser."""

import threading
from contextlib import closing

import numpy as np
import pytest

from instructmove_ros.config import OperatorConfig
from instructmove_ros.rig.console.overlay import Overlay
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.console.server import PageServer
from instructmove_ros.rig.console.status import DeploymentStatus, PageStatus, TrialsStatus
from instructmove_ros.rig.console.view import PageView
from instructmove_ros.rig.health import ERROR, OK, Health
from support.browser import CHROMIUM, playwright
from support.console import CAMERAS, Rig
from support.processes import eventually
from support.scenes import spec_for

expect = playwright.expect
expect.set_options(timeout=30_000)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")

RECORDING = PageStatus(
    state="recording",
    instruction="Put the red apple in the bowl",
    objects=("red apple", "blue bowl"),
    hint="Keep it when done",
    seconds=67.8,
    kept=3,
    wanted=20,
    discarded=1,
    last="Kept take 3",
    problems=("overhead dropped 2 frames",),
    actions=("keep", "redo", "discard"),
)
DRIVING = RECORDING.model_copy(update={"keys_help": "w and s: forward and back"})


class LiveRig(Rig):
    """Feeds a server of its own, as the node does."""

    def __init__(self):
        super().__init__()
        self.view, self.cameras = PageView(RECORDING), CAMERAS
        operator = OperatorConfig(redo_keys=("backspace", "pagedown"), discard_keys=("delete", "x"))
        self.server = PageServer(self, CAMERAS, operator, deadline=60)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._feed, daemon=True)
        self._thread.start()

    def _feed(self):
        while not self._ended.wait(0.1):
            self.server.show(self.view)
            for camera in self.cameras:
                self.server.show_image(camera, np.full((48, 64, 3), (200, 0, 0), np.uint8))

    def close(self):
        self._ended.set()
        self._thread.join(30)
        self.server.close()


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def rig():
    with closing(LiveRig()) as rig:
        yield rig


@pytest.fixture
def page(browser, rig):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
        page.goto(rig.server.url)
        expect(page.locator("#state")).to_have_text("recording")
        yield page
    assert errors == []


def until(condition):
    return eventually(condition, 30)


def enabled(page):
    return page.locator("button:enabled:visible").evaluate_all(
        "all => all.map(b => b.dataset.action)"
    )


def test_it_shows_the_collection_and_offers_only_what_can_be_done(page, rig):
    for name, text in {
        "instruction": RECORDING.instruction,
        "objects li": list(RECORDING.objects),
        "hint": RECORDING.hint,
        "timer": "1:07",
        "kept": "3 of 20",
        "discarded": "1",
        "last": RECORDING.last,
        "problems li": list(RECORDING.problems),
    }.items():
        expect(page.locator(f"#{name}")).to_have_text(text)
    assert enabled(page) == ["stop", "keep", "redo", "discard", "resume", "home", "park"]

    rig.answers["collection/keep"] = False, "the take is too short"
    page.click("[data-action=keep]")
    expect(page.locator("#answer.refused")).to_contain_text("the take is too short")

    rig.view = PageView(None, {"arms": Health(ERROR, "no feedback")}, "arms: no feedback")
    expect(page.locator("#health [data-level='2']")).to_have_text("arms: no feedback")
    expect(page.locator("#holding")).to_be_visible()
    assert enabled(page) == ["stop", "resume", "home", "park"]


def test_markup_stays_text_and_no_amount_of_it_hides_stop(page, rig):
    text = "<img src=x><b>bold</b> " * 40
    fields = dict.fromkeys(("instruction", "hint", "last", "keys_help"), text)
    status = PageStatus(state="ready", objects=(text,), problems=(text,), **fields)
    rig.view = PageView(status, {text: Health(OK, text)}, text)
    expect(page.locator("#instruction")).to_have_text(text)
    assert page.locator("img, b").count() == 0
    page.set_viewport_size({"width": 400, "height": 600})
    page.evaluate("scrollTo(0, 1e6)")
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    page.click("#stop")
    expect(page.locator("#answer")).to_have_text("Stopped")
    assert rig.calls == ["stop"]


def test_a_stalled_camera_is_marked_and_a_hidden_page_watches_none(page, rig):
    expect(page.locator("figure:not(.stalled)")).to_have_count(3)
    red = "canvas => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0]"
    assert page.locator("canvas").first.evaluate(red) == pytest.approx(200, abs=3)
    rig.cameras = CAMERAS[1:]
    expect(page.locator(".stalled[data-camera=overhead] strong")).to_contain_text("Stalled")
    expect(page.locator(".stalled")).to_have_count(1)
    rig.cameras = CAMERAS
    expect(page.locator(".stalled")).to_have_count(0)
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    until(lambda: not rig.server.watched())


def test_a_pedal_acts_once_and_never_presses_the_focused_button(page, rig):
    rig.answers = dict.fromkeys(("collection/next", "collection/redo", "stop"), (True, "done"))
    page.focus("[data-action=home]")
    for key in ("Enter", "w", "Control+b"):
        page.keyboard.press(key)
    for count, key in enumerate(("Space", "B", "PageDown", "Escape"), 1):
        page.keyboard.down(key)
        until(lambda count=count: len(rig.calls) == count)
        expect(page.locator("#answer")).to_contain_text("done")
        page.keyboard.down(key)
        page.keyboard.up(key)
    page.keyboard.press("Delete")
    until(lambda: "collection/discard" in rig.calls)
    assert [call.removeprefix("collection/") for call in rig.calls] == (
        ["next", "next", "redo", "stop", "discard"]
    )
    assert rig.keys == []


def test_stop_overtakes_an_unanswered_action_and_says_if_it_failed(page, rig):
    rig.answers = {"home": None, "stop": (False, "the bus is down")}
    page.click("[data-action=home]")
    until(lambda: rig.unanswered)
    page.keyboard.press("Escape")
    expect(page.locator("#answer.alarm")).to_contain_text("the bus is down")
    with page.expect_response("**/actions/home"):
        rig.unanswered[0](True, "going home")
    expect(page.locator("#answer.alarm")).to_be_visible()


def test_held_keys_repeat_until_anything_lets_them_go(page, rig):
    rig.view = PageView(DRIVING)
    expect(page.locator("#keys-help")).to_have_text(DRIVING.keys_help)
    page.keyboard.down("x")
    for let_go in (
        lambda: (page.keyboard.up("x"), page.keyboard.up("w")),
        lambda: page.evaluate("dispatchEvent(new Event('blur'))"),
        lambda: page.evaluate("document.dispatchEvent(new Event('visibilitychange'))"),
        lambda: page.keyboard.press("Escape"),
    ):
        # On a French keyboard, the key in the place of W types z.
        page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {code: 'KeyW', key: 'z'}))")
        until(lambda: rig.keys.count("w") >= 3 or rig.keys.count("w x") >= 3)
        let_go()
        until(lambda: rig.keys[-1] == "")
        assert rig.keys.count("") == 1
        rig.keys.clear()
    until(lambda: rig.calls == ["stop"])


def test_a_deployment_takes_typed_words_and_its_keys_act_only_during_a_run(page, rig):
    def show(state, control, *actions):
        offered = ("finish", "take_over", "hand_back")
        deployed = DeploymentStatus(
            policy="p", control=control, offered=offered, error="<b>lost</b>"
        )
        rig.view = PageView(PageStatus(state=state, actions=actions, deployed=deployed))
        until(lambda: enabled(page) == ["stop", *actions, "resume", "home", "park"])

    rig.instruct = rig.calls.append
    show("ready", "none", "run", "take_over")
    expect(page.locator("#error")).to_have_text("<b>lost</b>")
    page.keyboard.press("Space")
    page.click("#words")
    page.keyboard.type("a big boxx")
    for key in ("Backspace", "Escape"):
        page.keyboard.press(key)
    until(lambda: rig.calls == ["stop"])
    page.keyboard.press("Enter")
    until(lambda: len(rig.calls) == 2)
    for control, action in (("policy", "take_over"), ("operator", "hand_back")):
        show("running", control, action)
        page.keyboard.press("Space")
        until(lambda action=action: rig.calls[-1] == f"deployment/{action}")
    assert rig.calls == ["stop", "a big box", "deployment/take_over", "deployment/hand_back"]


def test_a_guided_trial_is_drawn_as_text_and_the_pedal_never_forces_it(page, rig, robot):
    def show(state, *actions, countdown=0, hands=False, **trials):
        fields = {"places": places, "countdown": countdown, "trials": TrialsStatus(**trials)}
        status = PageStatus(state=state, actions=actions, hands=hands, **fields)
        rig.view = PageView(
            status, overlay=Overlay("overhead", eye.mount, eye.intrinsics((64, 48)))
        )
        expect(page.locator("#state")).to_have_text(state)

    first, *others = spec_for("pick_category", 0).objects
    scene, eye = [first.model_copy(update={"color": "<b>"}), *others], robot.cameras["overhead"]
    places = places_of(scene, {item.id: item.pose for item in others})
    rig.submit_override = lambda *word: rig.calls.append(word)

    show("placing", "begin_anyway", hands=True, number=2, total=40)
    expect(page.locator("#places .astray")).to_have_text(f"1 <b> {first.category}missing")
    expect(page.locator("[data-camera=overhead] g.met .base")).to_have_count(len(others))
    expect(page.locator("#number")).to_have_text("2 of 40")
    assert enabled(page) == ["stop", "begin_anyway", "resume"]
    page.keyboard.press("Space")
    show("starting", "cancel", countdown=3)
    expect(page.locator("#countdown")).to_have_text("Starting in 3")
    page.keyboard.press("k")
    until(lambda: rig.calls == ["evaluation/cancel"])

    show("review", "go_on", "override", stages={"<b>_1": True, "lift": False, "place": None})
    expect(page.locator("#stages li")).to_have_text(["<b> 1met", "liftunmet", "placeunknown"])
    page.click("[data-outcome=void]")
    expect(page.locator("#answer.refused")).to_contain_text("the reason is empty")
    page.keyboard.press("Delete")
    page.keyboard.insert_text("é" * 500)
    page.click("[data-outcome=void]")
    expect(page.locator("#answer")).to_be_empty()
    page.keyboard.press("Space")
    until(lambda: rig.calls[1:] == [("void", "é" * 500), "evaluation/go_on"])
    assert page.locator("b").count() == 0


def test_any_key_stops_a_collections_expert_and_its_buttons_come_as_they_are_needed(page, rig):
    rig.view = PageView(PageStatus(state="placing", actions=("start", "skip")))
    expect(page.locator("[data-action=skip]")).to_be_visible()
    rig.view = PageView(
        PageStatus(state="recording", actions=("cancel", "keep", "redo", "discard"))
    )
    expect(page.locator("[data-action=skip]")).to_be_hidden()
    expect(page.locator("[data-action=keep] kbd")).to_be_empty()
    page.keyboard.press("Space")
    until(lambda: len(rig.calls) == 1)
    assert rig.calls[0].endswith("/cancel")


def test_losing_the_server_is_plain_and_leaves_only_stop(page, rig):
    rig.close()
    expect(page.locator("#lost")).to_be_visible()
    expect(page.locator(".stalled")).to_have_count(3)
    assert enabled(page) == ["stop"]
    page.click("#stop")
    expect(page.locator("#answer.alarm")).to_contain_text("STOP FAILED")
