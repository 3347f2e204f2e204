"""Redraws docs/images/review.jpg, from a few recorded trials. It needs Chromium."""

import shutil
import signal
import subprocess
import tempfile

from draw_screenshots import COMMAND, TIMEOUT, save
from playwright.sync_api import Page, expect, sync_playwright

TRIALS = "--task pick_category,place_a2b --policy blind --episodes 4 --record --resolution 320x240"


def draw(page: Page, address: str) -> None:
    page.goto(f"{address}#place_a2b-100000")
    expect(page.locator("#lanes")).to_have_attribute("aria-busy", "false")
    for key in ("End", ",", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("canvas[data-time^='4.0']")).to_have_count(3)
    save(page, "review")


def main() -> None:
    expect.set_options(timeout=TIMEOUT * 1000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        evaluate = [COMMAND, "evaluate", *TRIALS.split(), "--no-baseline", "--out", "runs/trials"]
        subprocess.run(evaluate, cwd=folder, check=True)
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser")
        )
        review = [COMMAND, "review", "runs/trials"]
        with subprocess.Popen(review, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                page = browser.new_page(viewport={"width": 1280, "height": 860})
                draw(page, server.stdout.readline().split()[-1])
            finally:
                server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
