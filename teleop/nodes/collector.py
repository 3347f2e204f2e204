"""The node that runs the collection workflow."""

from contextlib import suppress
from functools import partial

import numpy as np

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.recording.recovery import unfinished_in
from instructmove_ros.data.recording.write_queue import lack_of_room
from instructmove_ros.data.result import Result
from instructmove_ros.data.streams import SnapshotAssembler, command_messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    TELEOP_ARGUMENTS,
    out_folder,
    parse_collection,
    parse_config,
)
from instructmove_ros.rig.console.status import ACTIONS, EXPERT_ACTIONS, PageStatus
from instructmove_ros.rig.health import HealthBoard
from instructmove_ros.rig.readiness import recorder_behind
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.tasks.spec import Spec
from teleop.background_report import reporting
from teleop.collection_folder import CollectionFolder
from teleop.expert_session import ExpertSession
from teleop.leaders import keyboard
from teleop.leaders.gestures import GestureDetector
from teleop.session import CollectionSession, Rig

_TIMEOUT = 30.0  # Seconds, after which the terminal too says what the collection waits for.


class Collector(BaseNode):
    default_name = "collector"
    status_when_stopped = 130  # Its work is unfinished.

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(TELEOP_ARGUMENTS)
        self._collection, self._config = parse_collection(values), parse_config(values)
        self._shelf = CollectionFolder(out_folder(values, "teleop"), self._collection.settings)
        self._robot = robot = robot_of(self._config.poses)
        self._assembler, self._board = SnapshotAssembler(robot), HealthBoard(self.get_namespace())
        self._state, self._stamp, self._recorded = np.full(len(robot.home), np.nan), 0, 0
        self._tell_at: float | None = None
        drives = self._collection.expert_drives
        self._commands = [interface.joint_command(name) for name in robot.arms if drives]

        self.advertise(
            *self._commands,
            interface.SPEC,
            interface.INSTRUCTION,
            interface.START,
            interface.VERDICT,
            interface.COLLECTION,
        )
        depths = self._assembler.depths | {interface.DIAGNOSTICS: 200}
        depths |= dict.fromkeys((interface.RECORDED, interface.SCENE, interface.SAVED), 1)
        self._inboxes = {topic: self.inbox(topic, depth) for topic, depth in depths.items()}
        gestures = self._config.operator.gestures and self._collection.leader == "piper"
        self._leaders = {
            name: (self.inbox(interface.leader_states(name)), GestureDetector())
            for name in robot.arms
            if gestures
        }

    def run(self) -> None:
        with self._shelf.opened(), reporting(self._shelf) as self._film:
            if unfinished_in(self._shelf.path):
                print(
                    f"A take was cut short; mend it with: instructmove recover {self._shelf.path}"
                )
            workflow, shown = self._workflow(), None
            for action in (*ACTIONS, *EXPERT_ACTIONS * bool(self._commands), "next"):
                self.offer(f"collection/{action}", partial(workflow.act, action))
            help_text = keyboard.HELP if self._collection.leader == "keyboard" else ""
            for now in self.ticks(1 / CONTROL_RATE):
                self._read_topics(workflow, now)
                self._read_gestures(workflow, now)
                if not np.isnan(self._state).any():
                    fault = self._board.take_hold() or next(iter(self._board.errors(now)), None)
                    workflow.update(Rig(self._stamp, self._state, fault, self._not_ready(now)), now)
                if (status := workflow.status()) != shown:
                    shown, helped = status, status.model_copy(update={"keys_help": help_text})
                    self.send(interface.COLLECTION, messages.text(helped.model_dump_json()))
                self._tell_of_a_long_wait(status, now)
                if workflow.finished:
                    return

    def set_scene(self, spec: Spec) -> None:
        self.send(interface.INSTRUCTION, messages.text(spec.instruction))
        self.send(interface.SPEC, messages.text(spec.model_dump_json()))

    def begin(self, name: str, stamp: int) -> None:
        self.send(interface.START, messages.header(stamp, name))

    def conclude(self, result: Result) -> None:
        self.send(interface.VERDICT, messages.text(result.model_dump_json()))

    def command(self, stamp: int, action: Array) -> None:
        for topic, data in command_messages(self._robot, stamp, action):
            self.send(topic, data)

    def announce(self, text: str, kept: Result | None) -> None:
        problems = "".join(f"\n  it {problem}" for problem in kept.problems) if kept else ""
        print(f"[{len(self._shelf.results)}/{self._collection.episodes}] {text}{problems}")
        if kept:
            self._film(kept)

    def _tell_of_a_long_wait(self, status: PageStatus, now: float) -> None:
        if status.state != "waiting":
            self._tell_at = None
        elif self._tell_at is None:
            self._tell_at = now + _TIMEOUT
        elif now > self._tell_at:
            self._tell_at = np.inf
            print(f"No take can start: {status.hint}")

    def _workflow(self) -> CollectionSession:
        parts = self._collection, self._shelf, self._robot, self
        return ExpertSession(*parts, self._config) if self._commands else CollectionSession(*parts)

    def _read_topics(self, workflow: CollectionSession, now: float) -> None:
        arms = {interface.joint_states(name): arm for name, arm in self._robot.arms.items()}
        for topic, inbox in self._inboxes.items():
            received = list(inbox.take())
            for data in received:
                if topic in self._assembler.topics:
                    self._assembler.add(topic, data)
                elif topic == interface.DIAGNOSTICS:
                    self._board.update(data, now)
                elif topic == interface.RECORDED:
                    self._recorded = messages.stamp_of(topic, data)
                elif topic == interface.SCENE:
                    workflow.scene_is_set(messages.decode(topic, data).frame_id)
                else:
                    workflow.saved(Result.checked(messages.decode(topic, data).data, "verdict"))
            if received and (arm := arms.get(topic)):
                self._state[arm.span], _ = messages.read_joints(
                    topic, received[-1], arm.joint_names
                )
                self._stamp = max(self._stamp, messages.stamp_of(topic, received[-1]))
        for snapshot in self._assembler.take():
            workflow.observe(snapshot)

    def _read_gestures(self, workflow: CollectionSession, now: float) -> None:
        for name, (inbox, squeezes) in self._leaders.items():
            arm = self._robot.arms[name]
            for data in inbox.take():
                position, _ = messages.read_joints(
                    interface.leader_states(name), data, arm.joint_names
                )
                squeezes.update(position[-1] / arm.max_opening, now)
            if gesture := squeezes.take(now):
                with suppress(InstructMoveError):  # The page already shows why it cannot be done.
                    workflow.act(*gesture)

    def _not_ready(self, now: float) -> str | None:
        coupling = self._board.entries(now).get("teleop")
        if self._commands:
            # An arm's driver and the recorder.
            if not self._board.reporting_arms(now) or min(map(self.listeners, self._commands)) < 2:
                return "waiting for the arms"
        elif self._config.arms.wiring != "shared_bus" and not (
            coupling and coupling.values.get("engaged") == "True"
        ):
            return coupling.summary if coupling else "waiting for teleoperation to start"
        return recorder_behind(self._recorded, self._stamp) or lack_of_room(self._shelf.path)


def main() -> None:
    run_node(Collector)


if __name__ == "__main__":
    main()
