"""A wrist slips on the emulated rig, under the real drivers and cameras."""

import time

import pytest

from support.live import launched

pytestmark = pytest.mark.real_time


def test_a_slipped_wrist_is_seen_and_the_arm_works_again_only_after_a_power_cycle(client):
    with launched("robot", "backend:=emulated", f"namespace:={client.namespace}"):
        client.taking_commands("emulated")
        client.unfold()
        assert client.inject("left slip").successful
        client.until(
            lambda: (client.arm_state(), client.arm_state("right")) == ("faulted", "stopped")
        )
        assert "may have slipped; park it, hold it up" in client.health("left_arm").message
        assert "nothing else" in client.call("resume").message
        assert "may have slipped" in client.call("left/home").message
        client.until(lambda: client.call("left/park").success or time.sleep(1.1))
        for state in ("parking", "faulted"):
            client.until(lambda state=state: client.arm_state() == state)
        assert abs(client.joint(1)) < 0.04

        client.inject("left power_off")
        client.until(lambda: "has stopped" in client.health("left_arm").message)
        client.inject("left power_on")
        client.until(lambda: client.call("resume") and client.arm_state() == "holding")
        client.taking_commands("emulated")
        client.unfold()
        client.until(lambda: client.health("left_arm").message.startswith("running"))
