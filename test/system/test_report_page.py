"""The report's page, in a browser."""

from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from instructmove_ros.data.result import Override
from support.browser import CHROMIUM, playwright
from support.reports import reported, result, run_folder, scoring

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")

DANGLING = """[...document.querySelectorAll('a[href^="#"]')]
    .map(link => link.getAttribute('href'))
    .filter(target => !document.getElementById(target.slice(1)))"""


def test_a_cell_leads_to_its_videos_after_the_folders_have_moved(tmp_path):
    name = "<img src=x onerror=alert(1)>"
    odd = [
        result(60, None, policy=name, override=Override(outcome="success", reason="by eye")),
        result(61, True, policy=name, override=Override(outcome="void", reason="the cat")),
        result(62, False, policy=name, failure="drop", warnings=("a hand",)),
    ]
    run = run_folder(tmp_path / "lab/run #1: 50%?", [*scoring(50, 60, policy=name), *odd])
    run_folder(tmp_path / "lab/other", scoring(20, 60, policy="b"))
    (run / "videos").mkdir()
    (run / "videos/pick_category-000062.mp4").write_text("the drop")
    reported(tmp_path / "lab", out=tmp_path / "lab/report")
    (tmp_path / "lab").rename(tmp_path / "moved")

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "moved/report/report.html").as_uri())
        answers = page.locator(".answer h4").all_inner_texts()
        assert answers == [f"{name}: Yes", "b: Not above chance"]
        assert page.evaluate(DANGLING) == []
        shown = page.locator(".trials li:visible")
        assert shown.count() == 0

        page.locator("#table-success").get_by_role("link", name="20/60").first.click()
        assert shown.count() == 60
        assert "no video" in shown.first.inner_text()
        page.locator("#table-failures").get_by_role("link", name="1 (2%)").click()
        assert shown.count() == 1
        video = shown.get_by_role("link", name="video").evaluate("link => link.href")
        assert Path(unquote(urlparse(video).path)).read_text() == "the drop"
        assert len(requests) == 1
