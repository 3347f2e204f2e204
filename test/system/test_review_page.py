"""The review page in a headless browser."""

import re
import signal
import subprocess
from contextlib import closing

import pytest

from instructmove_ros.config import OperatorConfig
from instructmove_ros.data.results_folder import ResultsFolder, read_results, read_settings
from instructmove_ros.evaluation.review.routes import review_routes
from instructmove_ros.rig.console.server import PageServer
from support import reviewing
from support.browser import CHROMIUM, playwright
from support.commands import COMMAND
from support.console import CAMERAS, Rig
from support.processes import eventually
from support.reports import result
from support.reviewing import POLICIES, audit_of, served

expect = playwright.expect
expect.set_options(timeout=60_000)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")

FIRST = "place_a2b-000000"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line))
        yield page
    assert not errors


def edit(page, key, words=None):
    """Presses an edit's key once it is on offer, and waits until the edit is made."""
    expect(page.locator(f"[data-edit]:has(kbd:text-is('{key.upper()}'))")).to_be_enabled()
    before = page.locator("#message").text_content()
    page.keyboard.press(key)
    if words:
        page.fill("#text", words)
        page.keyboard.press("Enter")
    expect(page.locator("#message")).not_to_have_text(before)


def test_a_collection_is_played_filtered_and_edited_by_keyboard(page, demonstration, tmp_path):
    folder = reviewing.collection(tmp_path, demonstration[1], ["lift it", "<b>stack</b>", "wave"])
    command = [*COMMAND, "review", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            watch_and_edit(page, folder)
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
    expect(page.locator("#banners")).to_contain_text("has lost its server")
    eventually(lambda: "raise the dress" in (folder / "report.html").read_text())


def watch_and_edit(page, folder):
    expect(page.locator("#rows .words")).to_have_text(["lift it", "<b>stack</b>", "wave"])
    expect(page.locator("#time")).to_have_text(re.compile(r"0:0[1-9]"))
    expect(page.locator("#lanes[aria-busy=false] .track .met")).to_have_count(4)
    assert (page.locator("polyline").count(), page.locator("#stop").is_visible()) == (12, False)
    for key in ("Home", ".", ".", ".", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("canvas[data-time='1.20']")).to_have_count(3)
    picture = "document.querySelector('canvas').toDataURL()"
    with_boxes = page.evaluate(picture)
    page.keyboard.press("t")
    eventually(lambda: page.evaluate(picture) != with_boxes)

    edit(page, "e", "raise the dress")
    expect(page.locator("#notes")).to_contain_text("as \u201clift it\u201d")
    page.keyboard.press("ArrowDown")
    edit(page, "f", "it slipped")
    expect(page.locator("#verdict")).to_contain_text("FailureOverridden: it slipped")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#instruction")).to_have_text("wave")
    page.dblclick("[data-edit=discard]")
    expect(page.locator("#outcome")).to_have_text("Discarded")
    assert [each.instruction for each in read_results(folder).values()] == [
        "raise the dress",
        "<b>stack</b>",
    ]
    page.select_option("#show", "discarded")
    expect(page.locator("#rows .words")).to_have_text(["wave"])
    expect(page.locator("#message")).to_contain_text("is discarded")
    edit(page, "r")
    assert len(read_results(folder)) == 3
    page.select_option("#show", "")
    page.keyboard.press("/")
    page.keyboard.type("dress")
    expect(page.locator("#count")).to_have_text("1 of 3")
    assert len(read_results(folder)) == 3  # The typed d discarded nothing.


def test_beside_a_launch_it_shows_new_trials_stays_blind_and_can_stop(
    page, demonstration, tmp_path
):
    rig, sent = Rig(), []
    page.on("response", lambda response: sent.append(response))
    routes = review_routes(tmp_path / "sim")
    with closing(PageServer(rig, CAMERAS, OperatorConfig(port=0), review=routes)) as server:
        page.goto(f"{server.url}review/")
        expect(page.locator("#empty")).to_have_text("Nothing has been recorded here yet.")
        share = reviewing.plan_share(tmp_path, demonstration[1], left=5000)
        with ResultsFolder(share, read_settings(share)).opened():
            with (share / "results.jsonl").open("a") as file:
                more = (result(n, False, policy=POLICIES[0], trial=n + 1) for n in range(1000))
                file.writelines(f"{each.model_dump_json()}\n" for each in more)
            expect(page.locator("#count")).to_have_text("1004 in all")
            assert page.locator("#rows li").count() < 30
            page.keyboard.press("ArrowDown")
            edit(page, "v", "a cable came loose")
            expect(page.locator("#outcome")).to_have_text("Void")
            assert read_results(share)["place_a2b-000001"].override.blind
        page.evaluate("location.hash = 'pick_category-000999'")
        expect(page.locator("#unplayable")).to_have_text("There is no recording to play.")
        expect(page.locator("#rows [aria-selected=true]")).to_be_in_viewport()
        expect(page.locator("#blind")).to_be_visible()
        stop_while_stalled(page)
        assert rig.calls == ["stop"]
        bodies = b"".join(response.body() for response in list(sent) if response.ok)
        assert b"a cable came loose" in bodies
        assert not any(policy.encode() in bodies for policy in POLICIES)


def stop_while_stalled(page):
    """Unanswered requests must not use up the connections that STOP needs."""
    stalled = []
    page.route(re.compile("/review/"), lambda route: stalled.append(route))
    for _ in range(7):
        page.keyboard.press("ArrowUp", delay=80)
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    expect(page.locator("#message")).to_contain_text("Stopped")
    assert len(stalled) == 1
    stalled[0].abort()


def test_an_audit_is_sent_no_verdict_and_its_agreement_is_shown(page, demonstration, tmp_path):
    folder, sent = reviewing.trials(tmp_path / POLICIES[0], demonstration[1], 3), []
    (folder / f"episodes/{FIRST}.mcap").write_text("torn")
    page.on("response", lambda response: "/audit/" in response.url and sent.append(response))
    with served(tmp_path) as url:
        page.goto(f"{url}audit.html")
        for done in range(3):
            expect(page.locator("#progress")).to_have_text(f"{done} of 3 audited")
            is_torn = page.locator("#instruction").text_content() == "task number 0"
            expect(page.locator("#unplayable" if is_torn else "#cameras")).to_be_visible()
            for key in ("f", "c" if is_torn else "s", "Enter", "Enter"):
                page.keyboard.press(key)
        expect(page.locator("#empty:visible")).to_contain_text("Every one has your verdict")
        bodies = b"".join(response.body() for response in list(sent))
        assert b"task number 1" in bodies
        for word in (*POLICIES, "place_a2b", "success", "failure", "lift_pick", "duration"):
            assert word.encode() not in bodies
        said = {name[-1]: (t["judge"], t["person"]) for name, t in audit_of(folder).items()}
        assert said == {
            "0": ("success", "unknown"),
            "1": ("failure", "success"),
            "2": ("success", "success"),
        }
        page.click("#back")
        expect(page.locator("#agreement")).to_contain_text("1/2: 50% (9-91%)")
        expect(page.locator("#unplayable")).to_contain_text("damaged or not an MCAP file")
