"""The node that takes the arms to a recording's first pose, and plays its commands."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from instructmove_ros.config import robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.terminal import describe_result
from instructmove_ros.geometry import Array
from instructmove_ros.nodes.base import run_node
from instructmove_ros.nodes.bringup.arguments import (
    CONFIRMED,
    RIG_ARGUMENTS,
    backend_of,
    parse_bool,
    parse_config,
    require_confirmation,
)
from instructmove_ros.nodes.session_node import SessionNode
from instructmove_ros.planning.execution.path_checks import where
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.policies.scripted.belief import hazards
from instructmove_ros.rig.episode_client import EpisodeClient, judge_snapshots
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.motion_client import MotionClient
from instructmove_ros.rig.replay.approach import approach
from instructmove_ros.rig.replay.commands import PAUSE, load_commands
from instructmove_ros.rig.replay.player import checked_speed, play
from instructmove_ros.rig.scene_setup import SceneSetup
from instructmove_ros.rig.watching.reports import UNWATCHED
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.user_options import Option

_ARGUMENTS = (
    *RIG_ARGUMENTS,
    Option("file", "", "The recording."),
    Option("speed", "1", "The share of the recorded speed."),
    Option("objects", "true", "Whether the recording's objects are on the table."),
    CONFIRMED,
)

_STOP_TIMEOUT = 2.0
_STALL = 0.5  # Seconds between two commands, or the driver's own timeout if that is longer.


class Replayer(SessionNode):
    """The `ReplayRig` of a live graph."""

    default_name = "replayer"
    sim_polls = 10  # The simulation waits for every command.

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(_ARGUMENTS)
        require_confirmation(values)
        self._speed, backend = checked_speed(values["speed"]), backend_of(values)
        self._config = config = parse_config(values)
        self._recording = load_commands(Path(values["file"]), backend)
        self._spec = self._recording.scene(backend, objects=parse_bool(values, "objects"))
        robot = robot_of(config)
        self._planner = load_planner(config.planner, robot)
        self._monitor = monitor = RigMonitor(self, robot, config, backend, commands_arms=True)
        self._motion, self._episodes = MotionClient(monitor, "the replay"), EpisodeClient(monitor)
        self._seen: list[Snapshot] = []
        if self._spec.objects:
            monitor.watch_objects()
        self.has_service("stop")  # So that it has been found by the time that it is needed.

    def run(self) -> None:
        recording, monitor, limits = self._recording, self._monitor, self._config.limits
        self.pace(monitor.backend)
        self._motion.await_rig()
        boxes, goal = self._set_scene(), recording.first_pose
        moves = approach(monitor.robot, monitor.state, goal, boxes, limits, self._planner)
        try:
            for arm, targets in moves:
                self.say(f"Moving the {arm.name} arm to the first pose")
                self._motion.play(arm, targets)
            self.say(f"Playing {recording.result.duration:.1f} s at {self._speed:.0%} speed")
            rate = np.clip(recording.rate * self._speed, CONTROL_RATE, self._config.arms.rate)
            self.pace(monitor.backend, rate)
            self._motion.tick()
            self._episodes.begin(self._spec, start := monitor.status.stamp)
            deviations, late = play(recording, self, self._speed, limits)
        except InstructMoveError:
            self._stop_arms()
            raise
        print("Difference from the recording:", *deviations, sep="\n  ")
        if late > PAUSE:
            print(f"It ran {late:.1f} s late in all, since this computer was busy.")
        if self._spec.goal:
            print(
                f"Recorded: {describe_result(recording.result)}\nReplayed: {self._verdict(start)}"
            )

    def state(self) -> Array:
        return self._monitor.state

    def step(self, action: Array) -> float:
        monitor = self._monitor
        stamp, before = monitor.status.stamp, monitor.now
        self._motion.send(action)
        self._motion.await_period()
        self._seen += monitor.take_tracked()
        if self._seen and (warnings := hazards(self._seen[-1].warnings)):
            raise InstructMoveError(f"the replay was abandoned, since {warnings[0]}")
        if monitor.backend.simulates_time:
            return (monitor.status.stamp - stamp) / NANOSECONDS
        passed = monitor.now - before
        if passed > max(_STALL, self._config.arms.feedback_timeout):
            raise InstructMoveError(
                f"the replay fell {passed:.1f} s behind, so the robot holds; close other programs"
            )
        return passed

    def _stop_arms(self) -> None:
        """Stops them now. They would go on towards their last targets until the drivers end."""
        answers: list[object] = []
        self.call("stop", lambda *answer: answers.append(answer))
        with suppress(InstructMoveError):
            self.wait_for(lambda: answers, _STOP_TIMEOUT, str)

    def _set_scene(self) -> dict[str, Box]:
        """Returns the objects' boxes, once they are seen to be where the recording had them.

        If it lists none, they are of whatever the watcher sees.
        """
        spec, monitor = self._spec, self._monitor
        setup = SceneSetup(spec, monitor.robot)
        self._episodes.send_instruction(spec.instruction)
        self._motion.run(self._episodes.set_scene(spec))
        self._motion.wait(
            lambda: monitor.shows_scene, "the robot's readings are older than the scene"
        )
        if not spec.objects:
            self._motion.await_rig(lambda: None if monitor.knows_obstacles else UNWATCHED)
            return {f"object {where(box)}": box for box in monitor.obstacles}
        self._motion.run(setup.await_objects(monitor))
        if setup.faults:
            raise InstructMoveError(
                f"nothing was moved, since the scene differs: {'; '.join(setup.faults)}"
                "; put it right, or clear the table and pass --no-objects"
            )
        poses = monitor.take_tracked()[-1].objects
        return {item.id: Box(poses[item.id].matrix, np.array(item.size)) for item in spec.objects}

    def _verdict(self, start: int) -> str:
        result = self._recording.result
        end = start + round(result.duration_ns / self._speed)
        verdict = judge_snapshots(self._spec, self._monitor.robot, self._seen, start, end)
        return describe_result(result.model_copy(update=dict(verdict)))


def main() -> None:
    run_node(Replayer)


if __name__ == "__main__":
    main()
