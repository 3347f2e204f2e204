"""The node that takes the arms to a recording's first pose, and plays its commands."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.streams import SnapshotAssembler
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.terminal import describe
from instructmove_ros.geometry import Array
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    RIG_ARGUMENTS,
    Argument,
    backend_of,
    parse_config,
    switch,
)
from instructmove_ros.nodes.motion_client import MotionClient
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.rig.health import OK, Health
from instructmove_ros.rig.replay.approach import approach
from instructmove_ros.rig.replay.commands import PAUSE, load_script
from instructmove_ros.rig.replay.player import play
from instructmove_ros.rig.replay.speed import checked_speed
from instructmove_ros.rig.scene_setup import SceneSetup
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.occlusion import MAX_BLIND_TIME
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.world_state import moment_of

_ARGUMENTS = (
    *RIG_ARGUMENTS,
    Argument("file", "", "The recording."),
    Argument("speed", "1", "The share of the recorded speed."),
    Argument("objects", "true", "Whether the recording's objects are on the table."),
)

_SCENE_TIMEOUT, _STOP_TIMEOUT = 60.0, 2.0
_LOOKING = 5 * NANOSECONDS  # For the tracker to find objects that are in their places.
_SIM_POLLS = 10  # In each control period, since the simulation waits for every command.
_STALL = 0.5  # Seconds without a reading, or the driver's own timeout if that is longer.


class Replayer(BaseNode):
    default_name = "replayer"
    status_when_stopped = 130  # Its work is unfinished.

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(_ARGUMENTS)
        self._speed, backend = checked_speed(values["speed"]), backend_of(values)
        self._config, self._simulated = parse_config(values), backend == "sim"
        self._script = load_script(Path(values["file"]), backend)
        self._spec = self._script.scene(backend, objects=switch(values, "objects"))
        self._robot = robot = robot_of(self._config.poses, self._spec.robot)
        self._planner = load_planner(self._config.planner, robot)
        self._mover = MotionClient(self, robot, backend, "the replay")
        self._stop = self.caller("stop")
        self._assembler, self._seen = SnapshotAssembler(robot), list[Snapshot]()
        self._doing, self._stepped = "waiting for the rig", 0.0
        rate = np.clip(self._script.rate * self._speed, CONTROL_RATE, self._config.arms.rate)
        self._ticks = self.ticks(1 / rate / (_SIM_POLLS if self._simulated else 1))

        self.advertise(interface.SPEC, interface.INSTRUCTION, interface.START)
        self._scenes = self.inbox(interface.SCENE)
        watched = self._assembler.topics if self._spec.objects else []
        self._inboxes = {topic: self.inbox(topic) for topic in watched}

    def run(self) -> None:
        script, mover = self._script, self._mover
        mover.await_rig()
        boxes, limits = self._set_scene(), self._config.limits
        moves = approach(self._robot, self.state(), script.first_pose, boxes, limits, self._planner)
        try:
            for arm, targets in moves:
                self._say(f"Moving the {arm.name} arm to the first pose")
                mover.play(arm, targets)
            self._say(f"Playing {script.result.duration:.1f} s at {self._speed:.0%} speed")
            start = self._begin()
            following, late = play(script, self, self._speed, limits)
        except InstructMoveError:
            self._stop_arms()
            raise
        print("Difference from the recording:", *following, sep="\n  ")
        if late > PAUSE:
            print(f"It ran {late:.1f} s late in all, since this computer was busy.")
        if self._spec.goal:
            print(f"Recorded: {describe(script.result)}\nReplayed: {self._verdict(start)}")

    def health(self) -> Health:
        return Health(OK, self._doing)

    def state(self) -> Array:
        return self._mover.state()

    def step(self, action: Array) -> float:
        stamp = self._stamp
        for arm in self._robot.arms.values():
            # The simulation waits for both arms, and takes an empty command for an answer.
            if self._simulated or np.isfinite(action[arm.span]).any():
                self._mover.send(arm, action[arm.span])
        if self._simulated:
            self._mover.repeat(lambda: self._tick() > stamp, "the simulation has not moved on")
            return (self._stamp - stamp) / NANOSECONDS
        age = (time.time_ns() - self._tick()) / NANOSECONDS
        before, self._stepped = self._stepped, time.monotonic()
        stall = max(age, self._stepped - before)
        if stall > max(_STALL, self._config.arms.feedback_timeout):
            raise InstructMoveError(
                f"the replay fell {stall:.1f} s behind, so the arms hold; close other programs"
            )
        return self._stepped - before

    @property
    def _stamp(self) -> int:
        return min(readings.stamp for readings in self._mover.readings.values())

    def _tick(self) -> int:
        next(self._ticks)
        self._mover.hear()
        self._look()
        return self._stamp

    def _look(self) -> None:
        for topic, inbox in self._inboxes.items():
            for data in inbox.take():
                self._assembler.add(topic, data)
        self._seen += self._assembler.take()

    def _say(self, text: str) -> None:
        self._doing = text
        print(text)

    def _stop_arms(self) -> None:
        """Or they would go on towards their last targets until the drivers end, and brake."""
        answers: list[object] = []
        self._stop.call(lambda *answer: answers.append(answer))
        with suppress(InstructMoveError):
            self.wait_for(lambda: answers, _STOP_TIMEOUT, str)

    def _set_scene(self) -> dict[str, Box]:
        """The objects as they are seen, once they are seen to be where the recording had them."""
        spec, ready = self._spec, list[int]()

        def answered() -> bool:
            for data in self._scenes.take():
                if messages.decode(interface.SCENE, data).frame_id == spec.name:
                    ready.append(messages.stamp_of(interface.SCENE, data))
            return self._tick() >= ready[0] if ready else False

        self.send(interface.INSTRUCTION, messages.text(spec.instruction))
        self.send(interface.SPEC, messages.text(spec.model_dump_json()))
        self.wait_for(answered, _SCENE_TIMEOUT, lambda: "the backend has not set the scene")
        poses = self._await_objects(ready[0]).objects if spec.objects else {}
        return {item.id: Box(poses[item.id].matrix, np.array(item.size)) for item in spec.objects}

    def _await_objects(self, since: int) -> Snapshot:
        placing = SceneSetup(self._spec)

        def settled() -> bool:
            self._tick()
            seen = [snapshot for snapshot in self._seen if snapshot.stamp >= since]
            if not seen:
                return False
            placing.see(seen[-1], time.monotonic())
            return not placing.faults or seen[-1].stamp > seen[0].stamp + _LOOKING

        self.wait_for(settled, _SCENE_TIMEOUT, lambda: "nothing is tracked; check the cameras")
        if placing.faults:
            raise InstructMoveError(
                f"nothing was moved, since the scene differs: {'; '.join(placing.faults)}"
                "; put it right, or clear the table and pass --no-objects"
            )
        return self._seen[-1]

    def _begin(self) -> int:
        self._tick()
        self._stepped, start = time.monotonic(), self._stamp
        self.send(interface.START, messages.header(start, self._spec.name))
        return start

    def _verdict(self, start: int) -> str:
        seen = [snapshot for snapshot in self._seen if snapshot.stamp >= start]
        end = start + self._script.result.duration_ns / self._speed
        blind = not seen or (end - seen[-1].stamp) / NANOSECONDS > MAX_BLIND_TIME
        moments = (moment_of(self._robot, snapshot, start) for snapshot in seen)
        verdict = judge(self._spec, moments, cut_short=blind)
        return describe(self._script.result.model_copy(update=dict(verdict)))


def main() -> None:
    run_node(Replayer)


if __name__ == "__main__":
    main()
