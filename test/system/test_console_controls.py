"""The operator page's buttons, keys and pedal, in a headless browser."""

from instructmove_ros.rig.console.overlay import Overlay
from instructmove_ros.rig.console.placement import places_of
from instructmove_ros.rig.console.status import DeploymentStatus, Outcome, PageStatus, TrialsStatus
from instructmove_ros.rig.health import OK, Health
from support.operator_page import RECORDING, browser, enabled, expect, page, rig, until
from support.scenes import spec_for

__all__ = ["browser", "page", "rig"]


def press(page, key):
    """Presses a key, lets it repeat, and waits until its action has been answered."""
    with page.expect_request_finished():
        page.keyboard.down(key)
    page.evaluate("new Promise(requestAnimationFrame)")
    page.keyboard.down(key)
    page.keyboard.up(key)


def show(page, rig, state, *actions, **fields):
    rig.show(PageStatus(state=state, actions=actions, **fields))
    expect(page.locator("body")).to_have_attribute("data-state", state)


def test_a_pedal_acts_once_and_never_presses_the_button_that_was_clicked_last(page, rig):
    with page.expect_request_finished():
        page.dblclick("[data-action=home]", delay=100)
    for key in ("Enter", "w", "Control+b"):
        page.keyboard.press(key)
    for key in ("Space", "B", "PageDown", "Escape", "Delete"):
        press(page, key)
    assert [call.removeprefix("collection/") for call in rig.calls] == (
        ["home", "next", "next", "redo", "stop", "discard"]
    )
    assert rig.keys == []


def test_enter_and_space_press_the_focused_button_and_on_stop_they_only_stop(page, rig):
    show(page, rig, "ready", "start")
    rig.answers["park"] = False, "a hand is in view; call park again within 15 s"
    page.focus("[data-action=park]")
    press(page, "Enter")
    expect(page.locator("#answer")).to_contain_text("press Park again")
    del rig.answers["park"]
    press(page, "Space")
    expect(page.locator("[data-action=park]")).not_to_be_focused()
    assert rig.calls == ["park", "park"]

    rig.calls.clear()
    page.click("#stop")
    press(page, "Space")
    press(page, "Enter")
    show(page, rig, "starting", "cancel")
    press(page, "Space")
    until(lambda: rig.calls == ["stop"] * 4)


def test_it_says_when_it_has_lost_the_focus(page):
    expect(page.locator("#unfocused")).to_be_hidden()
    page.evaluate("() => { document.hasFocus = () => false; }")  # Playwright feigns the focus.
    expect(page.locator("#unfocused")).to_be_in_viewport(ratio=1)
    assert "escape" not in page.inner_text("#stop")
    page.evaluate("delete document.hasFocus")
    expect(page.locator("#unfocused")).to_be_hidden()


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
    driving = RECORDING.model_copy(update={"keys_help": "W, S: forward, back. Q, E: up, down."})
    rig.show(driving, health={"keyboard_leader": Health(OK, "", {"driven_arm": "right"})})
    expect(page.locator("#keys-help li")).to_have_text(["W, S: forward, back", "Q, E: up, down"])
    expect(page.locator("#driven-arm")).to_have_text("The keys drive the right arm")
    expect(page.locator(".driven")).to_have_attribute("data-camera", "right_wrist")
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


def test_a_deployments_pedal_takes_over_from_the_field_and_types_only_between_runs(page, rig):
    def deploy(state, control, *actions):
        offered = ("take_over", "hand_back", "finish")
        deployed = DeploymentStatus(policy="p", control=control, offered=offered)
        show(page, rig, state, *actions, deployed=deployed)
        until(lambda: actions[-1] in enabled(page))

    rig.instruct = rig.calls.append
    deploy("ready", "none", "run", "take_over")
    page.keyboard.press("Space")
    page.click("#words")
    page.keyboard.type("a big boxx")
    page.keyboard.press("Backspace")
    for key in ("Escape", "Enter"):
        press(page, key)
    assert rig.calls == ["stop", "a big box"]

    rig.calls.clear()
    deploy("running", "policy", "run", "finish", "take_over")
    for focused, key in (("#words", "b"), ("#words", "Space"), ("[data-action=home]", "Space")):
        page.focus(focused)
        press(page, key)
    expect(page.locator("#words")).to_have_value("a big box")
    expect(page.locator("#locked")).to_have_text("Finish this run to type another")
    page.focus("#words")
    deploy("running", "operator", "hand_back")
    press(page, "Space")
    assert rig.calls == ["deployment/take_over"] * 3 + ["deployment/hand_back"]


def test_a_scene_is_drawn_as_text_and_the_pedal_never_forces_it(page, rig, robot):
    first, *others = spec_for("pick_category", 0).objects
    scene, eye = [first.model_copy(update={"color": "<i>"}), *others], robot.cameras["overhead"]
    places = places_of(scene, {item.id: item.pose for item in others})
    fields = {"trials": TrialsStatus(number=2, total=40), "places": places}
    status = PageStatus(state="placing", actions=("begin_anyway",), hands=True, **fields)
    rig.show(status, "holding", overlay=Overlay("overhead", eye.mount, eye.intrinsics((64, 48))))
    expect(page.locator("#places .astray")).to_have_text(f"1 <i> {first.category}missing")
    expect(page.locator("[data-camera=overhead] g.met .base")).to_have_count(len(others))
    expect(page.locator("#progress")).to_have_text("Trial 2 of 40")
    assert enabled(page) == ["stop", "begin_anyway"]
    assert page.locator("i").count() == 0
    page.keyboard.press("Space")
    show(page, rig, "starting", "cancel", countdown=3, **fields)
    expect(page.locator("#countdown")).to_have_text("Starting in 3")
    press(page, "k")
    assert rig.calls == ["evaluation/cancel"]


def test_a_typed_reason_is_never_dropped_silently_and_void_takes_two_steps(page, rig):
    def review(episode="one", **outcome):
        stages = {"reach_pick": True, "lift_pick": False, "<i>_1": None}
        fields = {"trials": TrialsStatus(episode=episode, stages=stages)}
        show(
            page, rig, "review", "go_on", "override", outcome=Outcome(number=1, **outcome), **fields
        )

    rig.submit_override = lambda *override: rig.calls.append(override)
    review(verdict="failure")
    stages = ["Chose the right objectyes", "Lifted itno", "<i> 1unsure"]
    expect(page.locator("#stages li")).to_have_text(stages)
    page.click("[data-outcome=success]")
    expect(page.locator("#answer.refused")).to_contain_text("The reason is empty")
    page.keyboard.press("Delete")
    page.keyboard.insert_text("é" * 500)
    page.click("[data-action=go_on]")
    expect(page.locator("#answer.refused")).to_contain_text("Your reason is not saved")
    expect(page.locator("[data-outcome=void]")).to_be_hidden()
    page.dblclick("#ask-void")
    page.dblclick("#keep-trial")
    page.click("#ask-void")
    assert rig.calls == []
    page.click("[data-outcome=void]")
    until(lambda: rig.calls == [("void", "é" * 500)])
    expect(page.locator("#reason")).to_have_value("é" * 500)  # Until the session has stored it.
    review(verdict="void")
    expect(page.locator("#reason")).to_have_value("")
    press(page, "Space")
    assert rig.calls[1:] == ["evaluation/go_on"]

    page.fill("#reason", "it slipped")
    review("two")  # Another tab has gone on.
    expect(page.locator("#answer")).to_contain_text("was not saved: it slipped")
    expect(page.locator("#reason")).to_have_value("")


def test_any_key_stops_a_collections_expert_and_its_buttons_come_as_they_are_needed(page, rig):
    show(page, rig, "placing", "start", "skip", "restore", restores="Lift the peach")
    expect(page.locator("[data-action=skip]")).to_be_visible()
    expect(page.locator("#restores")).to_have_text("Lift the peach")
    show(page, rig, "recording", "cancel", "keep", "redo", "discard")
    expect(page.locator("[data-action=skip]")).to_be_hidden()
    expect(page.locator("[data-action=keep] kbd")).to_be_empty()
    press(page, "Space")
    (call,) = rig.calls
    assert call.endswith("/cancel")
