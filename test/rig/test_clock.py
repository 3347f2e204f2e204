"""The rig's clock, while the host's wall clock is set back or forward."""

import time

import numpy as np
import pytest

from instructmove_ros import clock
from instructmove_ros.rig.drivers.piper import PiperBus
from support.emulation import emulated_config, running_arms
from support.paths import ROOT

STEPS = [-3, 3, -3600]


@pytest.fixture
def set_clock(monkeypatch):
    wall = time.time_ns
    return lambda seconds: monkeypatch.setattr(time, "time_ns", lambda: wall() + seconds * 10**9)


def test_it_reads_as_the_wall_clock_until_that_is_set():
    before, stamp, after = time.time_ns(), clock.now(), time.time_ns()
    assert before - 1e6 < stamp < after + 1e6
    assert clock.wall_step() == 0


@pytest.mark.parametrize("step", STEPS)
def test_a_command_is_fresh_on_either_clock_and_an_old_one_stays_old(set_clock, step):
    set_clock(step)
    assert clock.wall_step() / 1e9 == pytest.approx(step, abs=0.01)
    for now in (clock.now, time.time_ns):
        assert clock.age(now()) == pytest.approx(0, abs=0.3)
        assert clock.age(now() - 10**9) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("step", STEPS)
def test_an_arms_stamps_run_on_evenly(set_clock, step):
    config, stamps = emulated_config(), []
    with running_arms(config):
        bus = PiperBus(config.arms.interface, config.arms.buses.left)
        assert bus.open()
        for count in (5, 15):
            while len(stamps) < count:
                bus.poll(0, wait=0.1)
                stamps += [reading.stamp for reading in bus.feedback.take()]
            set_clock(step)
        bus.close()
    assert 0 < np.diff(stamps).min() <= np.diff(stamps).max() < 1.5e9
    assert np.median(np.diff(stamps[6:])) > 1e7
    assert 0 <= clock.now() - stamps[-1] < 1.5e9


def test_no_source_reads_the_wall_clock_or_sets_a_timer_on_it():
    found = {
        path.name
        for package in ("instructmove_ros", "sim_bridge", "teleop")
        for path in (ROOT / package).rglob("*.py")
        if any(call in path.read_text() for call in ("time.time(", "time_ns(", "create_timer("))
    }
    assert found == {"clock.py", "base.py"}
