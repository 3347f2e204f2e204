"""What the operator page says about the real drivers on the emulated rig."""

import re
from itertools import groupby

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from support.live import launched
from support.operator_page import browser, expect, opened
from support.policy_servers import serving

__all__ = ["browser"]

pytestmark = pytest.mark.real_time

# Notes every state that the banner shows, however briefly.
WATCH = """() => {
  window.shown = [];
  const arms = document.getElementById("arms");
  new MutationObserver(() => shown.push(arms.dataset.state)).observe(arms, { attributes: true });
}"""


def turn(state, _):
    rows = np.tile(state, (20, 1))
    rows[:, 0] = np.minimum(rows[:, 0] + np.arange(1, 21) * 0.02, 0.5)
    return rows


class Operator:
    def __init__(self, page, client):
        self.page, self._client = page, client
        page.evaluate(WATCH)

    def reads(self, headline):
        expect(self.page.locator("h1")).to_have_text(headline, timeout=60_000)

    def joints(self):
        """The left arm's, from now: a new subscription has no queue of old ones."""
        received, node = [], self._client.node
        subscription = node.create_subscription(JointState, "left/joint_states", received.append, 1)
        self._client.until(lambda: received)
        node.destroy_subscription(subscription)
        return np.array(received[0].position[:6])

    def moves(self, action, state, arrived):
        """Presses a button. From the motion's start to its end, the page shows nothing still."""
        self.page.evaluate("shown.length = 0")
        self.page.click(f"[data-action={action}]")
        self.page.wait_for_function("state => shown.includes(state)", arg=state)
        self.reads(arrived)
        shown = [name for name, _ in groupby(self.page.evaluate("shown"))]
        assert set(shown[shown.index(state) : -1]) <= {state, "following"}

    def resumes(self):
        self.page.click("[data-action=resume]")
        self.reads("Arms holding")

    def runs(self):
        expect(self.page.locator("#run")).to_be_enabled(timeout=60_000)
        self.page.fill("#words", "turn left")
        self.page.keyboard.press("Enter")
        self.reads("Arms following")


def test_the_page_says_what_the_arms_do(browser, client, robot):
    arm, arguments = robot.arms["left"], ["backend:=emulated", f"namespace:={client.namespace}"]
    with (
        serving("openpi", turn) as policy,
        launched("deploy", f"policy:={policy}", "record:=false", *arguments) as graph,
    ):
        url = next(line.split()[-1] for line in graph.stdout if "Operator page" in line)
        with opened(browser, url) as page:
            operator = Operator(page, client)
            client.taking_commands("emulated")
            operator.reads("Arms holding")
            operator.moves("home", "homing", "Arms holding")
            assert operator.joints() == pytest.approx(arm.home[:-1], abs=0.05)

            operator.runs()
            client.until(lambda: operator.joints()[0] > 0.3)
            page.keyboard.press("Escape")
            operator.reads("Arms stopped")
            operator.resumes()
            operator.moves("park", "parking", "Arms parked")
            assert operator.joints() == pytest.approx(arm.parked, abs=0.05)
            operator.resumes()
            stop_for_a_hand_and_a_fault(operator, client)
            graph.terminate()
            operator.reads(re.compile("No connection|The launch has ended"))


def stop_for_a_hand_and_a_fault(operator, client):
    operator.runs()
    assert client.inject("person reach_in").successful
    operator.reads("Stopped for a hand")
    assert client.inject("left bus_off").successful
    operator.reads("Left arm faulted")
    expect(operator.page.locator("#cause")).to_contain_text("press Resume")
