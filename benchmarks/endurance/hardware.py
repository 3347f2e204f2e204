"""The emulator, as a process that outlives every launch and logs each step for the monitor."""

import json
import sys
from pathlib import Path

from tap import Tap

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import run_node
from instructmove_ros.robot.snapshot import Snapshot
from sim_bridge.emulated.node import Emulator


class Hardware(Emulator):
    def run(self) -> None:
        tap, step = Tap(self._arms), self._arms.step
        inboxes = {n: self.inbox(interface.joint_command(n)) for n in self._arms.robot.arms}

        def logged_step(seconds: float, stamp: int) -> Snapshot:
            snapshot, asked = step(seconds, stamp), {}
            for name, inbox in inboxes.items():
                for data in inbox.take():
                    command = messages.decode(interface.joint_command(name), data)
                    if command.name[-1] == f"{name}_gripper":
                        asked[name] = max(asked.get(name, 0), float(command.position[-1]))
            print(json.dumps(tap.record(seconds, asked)), file=log, flush=True)
            return snapshot

        self._arms.step = logged_step
        with Path(sys.argv[1]).open("a") as log:
            super().run()


if __name__ == "__main__":
    run_node(Hardware)
