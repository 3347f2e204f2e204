"""The size of a large report, and how long its pages take to open in Chromium.

    python benchmarks/report.py [TRIALS] [FOLDER]

The results are synthetic. A FOLDER that already holds a report is only opened.
"""

import json
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measuring import cost_of
from playwright.sync_api import Browser, Page, sync_playwright

from instructmove_ros.data.result import Override, Result

POLICIES = {"first": 0.7, "second": 0.4}  # Each one's success rate.
TASKS = ("pick_category", "pick_spatial")
REPEATS = 3


def trial(policy: str, task: str, seed: int, draw: random.Random) -> Result:
    """One result. One in a hundred is overridden."""
    success = draw.random() < POLICIES[policy]
    failure = None if success else draw.choice(["wrong_object", "wrong_object", "drop", "no_reach"])
    stages = {"reach_pick": success or failure == "drop", "lift_pick": success}
    override = Override(outcome="failure" if success else "success", reason="seen by eye")
    return Result.model_validate(
        {"task": task, "seed": seed, "policy": policy, "split": "seen", "robot": "dual_piperx"}
        | {"backend": "sim", "instruction": "lift the pear", "candidates": 6, "targets": 6}
        | {"paper": stages, "strict": stages, "success": success, "failure": failure}
        | {"wrong_objects": ["mug_003"] if failure == "wrong_object" else [], "duration": 5}
        | {"stop_reason": "decided", "override": override if draw.random() < 0.01 else None}
    )


def write_runs(folder: Path, trials: int) -> None:
    draw, seeds = random.Random(0), range(trials // len(POLICIES) // len(TASKS))
    for policy in POLICIES:
        (folder / policy).mkdir(parents=True)
        (folder / policy / "run.json").write_text(json.dumps({"mode": "batch"}))
        lines = (trial(policy, t, seed, draw).model_dump_json() for t in TASKS for seed in seeds)
        (folder / policy / "results.jsonl").write_text("\n".join(lines) + "\n")


def seconds(page: Page, action: Callable[[], object]) -> float:
    """The time until the page has been drawn after an action."""
    began = time.monotonic()
    action()
    page.wait_for_load_state()
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return time.monotonic() - began


def visit(browser: Browser, report: Path) -> tuple[float, float, float]:
    """The seconds to open the report as a file, their CPU time, and those to follow a rate."""
    with browser.new_page() as page:
        page.set_default_timeout(150_000)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        opening = seconds(page, lambda: page.goto(report.as_uri()))
        metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        following = seconds(page, page.locator("#table-success a").first.click)
        return opening, metrics["ThreadTime"], following


def measure(folder: Path, trials: int) -> None:
    report = folder / "report/report.html"
    if not report.exists():
        write_runs(folder, trials)
        cost = cost_of("report", folder)
        print(f"Writing: {cost.wall:.0f} s, {cost.megabytes:.0f} MB of memory")
    sizes = [page.stat().st_size / 1e6 for page in report.parent.rglob("*.html")]
    print(f"report.html: {report.stat().st_size / 1e6:.2f} MB")
    print(f"All pages: {len(sizes)}, {sum(sizes):.1f} MB, the largest {max(sizes):.2f} MB")
    with sync_playwright() as driver:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = driver.chromium.launch(executable_path=chromium)
        visits = [visit(browser, report) for _ in range(REPEATS)]
    opening, cpu, following = map(median, zip(*visits, strict=True))
    print(f"Opening: {opening:.2f} s, with {cpu:.2f} CPU s in the page's main thread")
    print(f"Following a success rate to its trials: {following:.2f} s")


def main() -> None:
    trials = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[2] if sys.argv[2:] else scratch).absolute(), trials)


if __name__ == "__main__":
    main()
