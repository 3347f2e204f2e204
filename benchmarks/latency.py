"""From a leader's CAN frame in to the follower's CAN frame out, at the real rig's 200 Hz.

The leader driver, the coupling node and the follower driver run as they do on the rig. This
process is one pair of emulated arms, without physics. It nudges the leader at random instants, and
times the first frame that moves the follower.
"""

import os
import subprocess
import sys
import tempfile
import time

import click
import numpy as np
import rclpy

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import BaseNode
from instructmove_ros.nodes.bringup.arguments import parse_config
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.robot.catalog import load_robot
from sim_bridge.emulated.can_bus import DeviceBus
from sim_bridge.emulated.firmware import Firmware

NODES = ("left_arm", "left_leader", "teleop")
NUDGE = 0.002  # Radians.


def measure(channels: tuple[str, str], samples: int) -> list[float]:
    """The delays, in seconds, on a follower's and a leader's bus."""
    left, right = load_robot("dual_piperx").arms.values()
    ranges = np.column_stack([left.chain.lower, left.chain.upper])
    follower, leader = (Firmware("1.8-6", left.home, ranges, enabled=True) for _ in range(2))
    leader.press_button()
    buses, node, rng = (
        [DeviceBus(channel) for channel in channels],
        BaseNode("right_arm"),
        np.random.default_rng(0),
    )
    node.advertise(interface.joint_states("right"))
    began = due = nudge_at = time.monotonic()
    nudged, before, delays = None, 0.0, []
    while len(delays) < samples + 10:
        time.sleep(0.0002)
        for frame in buses[0].receive():
            buses[0].send(follower.receive(*frame), time.time())
        now = time.monotonic()
        if nudged and abs(follower.target[0] - before) > 1e-5:
            delays.append(now - nudged)
            nudged, nudge_at = None, now + rng.uniform(0.08, 0.12)
        if now < due:
            continue
        # The arms' clocks are not the host's, so their cycles drift against its own.
        due = max(due + rng.uniform(0.0049, 0.0051), now)
        follower.position = follower.target.copy()
        buses[0].send(follower.report(), time.time())
        node.send(
            interface.joint_states("right"),
            messages.joints(time.time_ns(), right.joint_names, right.home),
        )
        if not nudged and now > nudge_at and follower.following:
            leader.position[0] += NUDGE * (-1) ** len(delays)
            nudged, before = time.monotonic(), follower.target[0]
        buses[1].receive()
        buses[1].send(leader.report(), time.time())
        if now - began > 60 + samples:
            sys.exit("the follower does not follow")
    return delays[10:]


@click.command(help=__doc__)
@click.option("--samples", default=300)
def main(samples: int) -> None:
    with tempfile.NamedTemporaryFile("w") as config:
        config.write("emulation: {arm_rate: 200}")
        config.flush()
        values = {
            "backend": "emulated",
            "leader": "piper",
            "config": config.name,
            "namespace": f"bench_{os.getpid()}",
        }
        processes = [p for p in LAUNCHES["teleop"].processes(values) if p.name in NODES]
        buses = parse_config(LAUNCHES["teleop"].values(values)).arms.buses
        children = [subprocess.Popen(p.command, env=os.environ | p.environment) for p in processes]
        os.environ.update(
            {k: v for k, v in processes[0].environment.items() if "LAUNCHER" not in k}
        )
        rclpy.init(args=["--ros-args", "-r", f"__ns:=/{values['namespace']}"])
        try:
            delays = measure((buses.left, buses.left_leader), samples)
        finally:
            for child in children:
                child.terminate()
                child.wait(30)
    median, high = np.percentile(delays, (50, 95)) * 1000
    print(f"leader frame in to follower frame out: median {median:.1f} ms, 95% under {high:.1f} ms")


if __name__ == "__main__":
    main()
