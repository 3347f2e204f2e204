"""Redraws the manual's screenshots in docs/images/, by running its walk-throughs.

Name any of collecting, placing, deploying and report to redraw only those. It needs Chromium.
"""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

DOCS = Path(__file__).resolve().parents[1] / "docs"
COMMAND = str(Path(sys.executable).with_name("instructmove"))
TIMEOUT = 300  # Seconds.


@contextmanager
def launched(page: Page, folder: Path, arguments: str) -> Iterator[None]:
    """Runs a launch in `folder`, with its operator page open."""
    log = folder / "launch.log"
    with log.open("w") as file:
        launch = subprocess.Popen(
            [COMMAND, "launch", *arguments.split()], cwd=folder, stdout=file, stderr=file
        )
    try:
        deadline = time.monotonic() + TIMEOUT
        while not (address := re.search(r"(http://\S+/)\n", log.read_text())):
            if launch.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The launch gave no operator page:\n{log.read_text()}")
            time.sleep(0.2)
        page.goto(address[1])
        page.click("h1")  # Or the page would ask for a click, to allow its sounds.
        yield
    finally:
        launch.send_signal(signal.SIGINT)
        launch.wait(TIMEOUT)


def save(page: Page, name: str) -> None:
    # That the simulation is slower than real time says more of this computer than of the page.
    for warning in page.locator("#troubles:has(:only-child)", has_text="slower than").all():
        warning.evaluate("list => { list.style.opacity = 0; }")
    page.screenshot(path=DOCS / f"images/{name}.jpg", quality=80)


def collecting(page: Page, folder: Path) -> None:
    arguments = "teleop leader:=scripted task:=place_a2b episodes:=2 resolution:=320x240"
    with launched(page, folder, arguments):
        expect(page.locator("#timer")).to_have_text("0:03")
        save(page, "collecting")


def placing(page: Page, folder: Path) -> None:
    arguments = "guided:=true tracking:=rgbd task:=place_a2b episodes:=2 resolution:=320x240"
    with launched(page, folder, f"evaluate {arguments}"):
        page.click("[data-action=go_on]")
        page.click("[data-action=cancel]")  # The countdown starts by itself.
        expect(page.locator("[data-action=begin]")).to_be_enabled()
        save(page, "placing")


def deploying(page: Page, folder: Path) -> None:
    example = re.findall(r"```python\n(.*?)```", (DOCS / "deploying.md").read_text(), re.DOTALL)[0]
    (folder / "my_policy.py").write_text(textwrap.dedent(example))
    arguments = "deploy policy:=my_policy:Policy leader:=keyboard resolution:=320x240"
    with launched(page, folder, arguments):
        page.fill("#words", "wave the right arm")
        page.click("#run")
        expect(page.locator("#timer")).to_have_text("0:03")
        save(page, "deploying")


def report(page: Page, folder: Path) -> None:
    study = "--task pick_category,place_a2b --policy expert,blind --episodes 20 --out study"
    subprocess.run([COMMAND, "evaluate", *study.split()], cwd=folder, check=True)
    page.set_viewport_size({"width": 1280, "height": 660})
    page.goto((folder / "study/report.html").as_uri())
    save(page, "report")


def main() -> None:
    screenshots = {draw.__name__: draw for draw in (collecting, placing, deploying, report)}
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        for name in sys.argv[1:] or screenshots:
            with (
                tempfile.TemporaryDirectory() as folder,
                browser.new_page(viewport={"width": 1280, "height": 720}) as page,
            ):
                page.set_default_timeout(TIMEOUT * 1000)
                screenshots[name](page, Path(folder))


if __name__ == "__main__":
    main()
