"""The stamps of camera images while the host's wall clock is set forward or back."""

import time
from contextlib import closing

import numpy as np
import pytest

from instructmove_ros.rig.drivers.camera_stamps import Stamper
from instructmove_ros.rig.health import WARN
from sim_bridge.emulated.global_time import GlobalTime
from support.camera_bench import Bench

MS, START = 1_000_000, 1_800_000_000 * 10**9


@pytest.fixture
def set_wall_clock(monkeypatch):
    real = time.time_ns
    return lambda ms: monkeypatch.setattr(time, "time_ns", lambda: real() + ms * MS)


@pytest.mark.parametrize("step", [-3000, 3000])
def test_the_drivers_stamps_stay_those_of_the_exposures(robot, set_wall_clock, step):
    with closing(Bench(robot)) as bench:
        bench.open("overhead", timeout=30)
        bench.more("overhead", 5)
        set_wall_clock(step)
        bench.more("overhead", 15)
        stamps = np.array([capture.stamp for capture in bench.captures["overhead"]])
        assert np.diff(stamps).min() > 0
        assert np.median(np.abs(stamps[-15:, None] - bench.exposures).min(axis=1)) < 8 * MS
        assert bench.exposures[-4] < stamps[-1] < bench.exposures[-1] + 50 * MS
        assert np.median(np.diff(stamps[-15:])) > 20 * MS
        assert bench.drivers["overhead"].health().level == WARN


def stamped(step, claim):
    """Each stamp's error, and whether it was the camera's, over 30 s with a step early in them."""
    stamper, rng, found = Stamper(), np.random.default_rng(0), []
    for frame in range(900):
        exposure, ahead = START + frame * 33 * MS, step * MS * (frame >= 100)
        arrival = exposure + round(rng.uniform(38, 42) * MS)
        stamp, own = stamper.stamp(claim(exposure, ahead), arrival, ahead)
        found.append((abs(stamp - exposure), own))
    return np.array(found).T


@pytest.mark.parametrize("step", [-3_600_000, -3000, -200, 200, 3000, 3_600_000])
def test_stamps_are_right_while_the_sdks_fit_follows_a_step_and_its_own_again_after(step):
    errors, own = stamped(step, GlobalTime(0).of)
    assert errors.max() < 4 * MS
    assert own[:100].all()
    assert own[-100:].all()


@pytest.mark.parametrize("step", [-500, 25, 500])
def test_a_source_that_never_follows_a_step_is_never_believed_again(step):
    errors, own = stamped(step, lambda exposure, _: exposure)
    assert errors.max() < 4 * MS
    assert not own[100:].any()


def test_a_doubted_stamp_keeps_the_usual_delay_and_stamps_always_rise():
    stamper = Stamper()
    assert stamper.stamp(START, START + 40 * MS, 0) == (START, True)
    assert stamper.stamp(START, START + 73 * MS, 0) == (START + 33 * MS, False)
    assert stamper.stamp(None, START + 106 * MS, 0) == (START + 66 * MS, False)
    assert stamper.stamp(START + 99 * MS, START + 139 * MS, 0) == (START + 99 * MS, True)
    assert stamper.stamp(START - 900 * MS, START - 860 * MS, 0)[0] > START + 99 * MS
