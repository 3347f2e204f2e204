"""How the report reads on a phone, on a laptop and on paper."""

from itertools import product
from math import hypot

import pypdfium2
import pytest

from instructmove_ros.data.result import Override
from instructmove_ros.evaluation.report import listings, pages
from instructmove_ros.tasks.judge.failure_modes import FAILURES
from instructmove_ros.tasks.judge.world_state import PLACE_STAGES
from instructmove_ros.tasks.robofollow.cells import tasks_of
from support.browser import CHROMIUM, playwright
from support.reports import audited, reported, result, run_folder, scoring

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")

TEXTS = """() => {
    const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode, parent = text.parentElement, range = new Range();
        range.selectNode(text);
        const box = range.getBoundingClientRect(), scale = parent.getScreenCTM?.() ?? {a: 1, b: 0};
        const size = parseFloat(getComputedStyle(parent).fontSize) * Math.hypot(scale.a, scale.b);
        if (text.data.trim() && box.width) found.push([text.data, size, box.left, box.right]);
    }
    return found;
}"""
MARKED = """links => links.filter(link => getComputedStyle(link).color == 'rgb(255, 255, 255)')
    .map(link => link.textContent)"""
CELLS = """cells => [...new Set(cells.filter(cell => cell.checkVisibility() && cell.textContent)
    .map(cell => `${cell.dataset.label}: ${cell.textContent}`))].sort()"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


def trials(policy, backend):
    tasks = "pick_category", "pick_attribute", "pick_spatial", "place_a2b"
    override = Override(outcome="success", reason="It was in the bowl. " * 5).timestamped(
        blind=True
    )
    for task, (seed, failure) in product(tasks, enumerate((None, None, *FAILURES))):
        stages = dict.fromkeys(PLACE_STAGES[: 4 if task == "place_a2b" else 2], not failure)
        own = {"task": task, "failure": failure, "override": override if seed == 5 else None}
        own |= {"paper": stages, "strict": stages, "policy": policy, "backend": backend}
        yield result(seed, not failure, **own).recorded()
    for task in (f"robofollow/4/L{level}" for level in range(4)):
        scores = {"intent": 1, "execution": 0.5, "complete": False, "label": min(tasks_of(task))}
        yield result(0, False, task=task, policy=policy, backend=backend, **scores)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A report with every kind of chart, wide tables and long names."""
    top = tmp_path_factory.mktemp("study")
    for step, backend in product((5000, 20_000), ("sim", "real")):
        results = list(trials(f"smolvla_finetuned_on_the_kitchen_objects@{step}", backend))
        audited(run_folder(top / f"{backend}{step}", results), results, lambda _: True, 9)
    reported(top, out=top / "out")
    return (top / "out/report.html").as_uri()


@pytest.mark.parametrize("width", [320, 1280])
def test_no_text_is_small_and_on_a_phone_none_is_off_the_screen(browser, study, width):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.goto(f"{study}#g4")
        texts = page.evaluate(TEXTS)
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert {"Training step", "Intent", "Start", "50%"} <= {text for text, *_ in texts}
    assert [text for text, size, _, _ in texts if size < 11.95] == []
    if width < 700:
        assert [text for text, _, left, right in texts if left < 0 or right > width] == []


def test_on_paper_no_text_is_under_8_points_and_no_cell_is_lost(browser, study):
    with browser.new_page() as page:
        page.goto(study)
        on_screen = page.locator("td").evaluate_all(CELLS)
        document = pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True))
        page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins.
        page.emulate_media(media="print")
        assert page.locator("td").evaluate_all(CELLS) == on_screen
        assert [text for text, _, _, right in page.evaluate(TEXTS) if right > 688] == []
    sizes = {
        round(text.get_font_size() * hypot(text.get_matrix().a, text.get_matrix().b), 1)
        for sheet in document
        for text in sheet.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT], max_depth=1)
    }
    assert min(sizes) == 8
    assert 10 in sizes


@pytest.mark.parametrize("paged", [False, True])
def test_the_main_cause_is_on_a_phones_first_screen_and_leads_to_a_marked_filter(
    browser, tmp_path, monkeypatch, paged
):
    if paged:
        monkeypatch.setattr(pages, "_FEW", 5)
        monkeypatch.setattr(pages, "MOST_INLINE", 10)
        monkeypatch.setattr(listings, "PAGE_SIZE", 8)
    results = [*scoring(10, 12), *scoring(0, 5, 12, failure="drop")]
    reported(run_folder(tmp_path, results), out=tmp_path / "out")
    with browser.new_page(viewport={"width": 390, "height": 664}) as page:
        page.goto((tmp_path / "out/report.html").as_uri())
        cause, filters = page.locator(".answer .cause"), page.locator(".filters a")
        words = "Main cause of failure: dropping the object, in 5 of 7 failed trials (71%)."
        assert cause.inner_text() == words
        playwright.expect(cause).to_be_in_viewport(ratio=1)
        assert filters.evaluate_all(MARKED) == ([] if paged else ["all 17"])
        shown = page.locator(".trials li:visible")
        for link, marked, count in (
            ("dropping the object", "drop 5", 5),
            ("no reach 2", "no reach 2", 2),
            ("all 17", "all 17", 8 if paged else 17),
            *[("Next", "all 17", 8), ("Next", "all 17", 1)] * paged,
        ):
            page.get_by_role("link", name=link).first.click()
            page.wait_for_load_state()
            playwright.expect(shown).to_have_count(count)
            assert filters.evaluate_all(MARKED) == [marked]
        assert page.evaluate("document.documentElement.scrollWidth") == 390
