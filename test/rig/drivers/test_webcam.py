"""The webcam driver, through FFmpeg, against a software webcam."""

import threading
import time
from contextlib import ExitStack, closing
from itertools import pairwise

import numpy as np
import pytest

from instructmove_ros import clock
from instructmove_ros.config import Config
from instructmove_ros.rig.drivers.camera_driver import StreamMode
from instructmove_ros.rig.drivers.webcam import Webcam
from instructmove_ros.rig.drivers.webcam_checks import check_webcam
from instructmove_ros.rig.drivers.webcam_stream import list_webcams
from instructmove_ros.rig.health import ERROR, OK, WARN
from instructmove_ros.robot.cameras import webcam_lens
from sim_bridge.emulated.webcam import SoftwareWebcam
from support.camera_bench import MODE, ORANGE
from support.processes import eventually

LENS, DELAY = webcam_lens(70), 10_000_000


class Bench:
    """A webcam that faces an orange wall, with a white square 20 degrees to the right."""

    def __init__(self, path, offers=MODE):
        lens, self._rate = LENS.at(offers[:2]), offers.rate
        self.device = SoftwareWebcam(path, lens, ideal=True)
        self.captures, self.exposures = [], []
        self._scene = np.full((offers.height, offers.width, 3), ORANGE, np.uint8)
        x, y = round(lens.cx + lens.fx * np.tan(np.radians(20))), offers.height // 2
        self._scene[y - 6 : y + 6, x - 6 : x + 7] = 255
        self.driver = None

    def open(self, timeout=0.4):
        self.driver = Webcam(str(self.device.path), LENS, MODE, self.captures.append, timeout)
        return self

    def expose(self):
        self.exposures.append((clock.now() - DELAY - clock.OFFSET) // 1000 * 1000 + clock.OFFSET)
        self.device.push(self._scene, self.exposures[-1])
        time.sleep(1 / self._rate)

    def more(self, count=1):
        start = len(self.captures)
        eventually(lambda: len(self.captures) >= start + count, 30, self.expose)
        return self.captures[start:]

    def says(self, level, words=""):
        def health():
            found = self.driver.health()
            return found.level == level and words in found.summary and found

        return eventually(health, 30, self.expose)

    def close(self):
        self.device.inject("unplug")
        if self.driver:
            self.driver.close()


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield lambda *offers: stack.enter_context(closing(Bench(tmp_path / "video", *offers)))


@pytest.mark.parametrize("size", [(160, 120), (320, 240), (426, 320)])
def test_images_have_our_size_the_lens_and_the_stamps_of_their_exposures(bench, size):
    webcam = bench(StreamMode(*size, 30)).open()
    captures = webcam.more(5)
    assert {capture.stamp for capture in captures} <= set(webcam.exposures)
    image, lens = captures[-1].image, captures[-1].intrinsics
    assert (image.size, image.has_depth) == ((160, 120), False)
    assert np.median(image.color, axis=(0, 1)) == pytest.approx(ORANGE, abs=3)
    _, columns = np.nonzero(image.color[..., 2] > 140)
    assert np.degrees(np.arctan((columns.mean() - lens.cx) / lens.fx)) == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize(
    ("fault", "words", "remedy"),
    [("unplug", "is not connected", "plug"), ("stall", "sends no images", "flow")],
)
def test_a_lost_webcam_is_an_error_until_it_returns(bench, fault, words, remedy):
    webcam = bench().open()
    webcam.more()
    webcam.device.inject(fault)
    webcam.says(ERROR, words)
    webcam.device.inject(remedy)
    assert webcam.more(2)[-1].stamp in webcam.exposures
    assert webcam.driver.health().level != ERROR


def test_a_silent_webcam_does_not_hold_up_the_end(bench):
    webcam = bench().open()
    webcam.more()
    webcam.driver.close()
    assert str(webcam.device.path) not in [thread.name for thread in threading.enumerate()]


def test_damaged_images_are_passed_over_without_reconnecting(bench):
    webcam = bench().open(timeout=5)
    webcam.more()
    webcam.device.inject("corrupt")
    for capture in webcam.more(4):
        assert np.median(capture.image.color, axis=(0, 1)) == pytest.approx(ORANGE, abs=3)
    assert webcam.driver.health().values["connections"] == 1


def test_stamps_from_the_future_are_replaced(bench):
    webcam = bench().open(timeout=5)
    webcam.says(OK)
    webcam.device.inject("clock_ahead")
    webcam.says(WARN, "stamped on arrival")
    stamps = [capture.stamp for capture in webcam.captures]
    assert all(earlier < later for earlier, later in pairwise([*stamps, clock.now()]))


@pytest.mark.parametrize(("fault", "words"), [("freeze", "same image"), ("dim", "Hz, not 30")])
def test_a_frozen_or_slow_webcam_is_a_warning(bench, fault, words):
    webcam = bench().open()
    webcam.device.inject(fault)
    assert webcam.says(WARN, words)


def finding(device, **keys):
    cameras = {"resolution": MODE[:2], "rate": 5, "left_wrist": {"device": str(device), **keys}}
    return check_webcam(Config(cameras=cameras), "left_wrist")


@pytest.mark.parametrize(
    ("size", "keys", "level", "words"),
    [
        ((320, 240), {"field_of_view": 65}, "ok", "gives 320x240 at"),
        ((160, 120), {}, "warning", "assumed to see 70° across"),
        ((80, 60), {}, "problem", "gives only 80x60"),
    ],
)
def test_the_doctor_tries_a_webcam_out(bench, size, keys, level, words):
    webcam, found = bench(StreamMode(*size, 30)), []
    thread = threading.Thread(target=lambda: found.append(finding(webcam.device.path, **keys)))
    thread.start()
    eventually(lambda: not thread.is_alive(), 30, webcam.expose)
    assert (found[0].level, words in found[0].text) == (level, True)


def test_the_doctor_names_a_device_that_is_absent_or_no_camera(tmp_path):
    for device, words in (
        (tmp_path / "absent", "is not connected"),
        (tmp_path, "is no camera"),
        ("/dev/null", "is no camera"),  # FFmpeg itself asks this one.
    ):
        found = finding(device)
        assert (found.level, words in found.text) == ("problem", True)


def test_webcams_are_listed_by_their_capture_devices(tmp_path):
    names = "usb-C920-video-index0", "usb-C920-video-index1", "usb-RealSense_D435-video-index0"
    for name in names:
        (tmp_path / name).touch()
    assert list_webcams(tmp_path) == [str(tmp_path / names[0])]
