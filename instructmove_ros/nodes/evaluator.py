"""The node that runs trials: it sets each scene, runs the policy, judges and keeps the results."""

import time
from functools import partial
from importlib.metadata import entry_points

import numpy as np

from instructmove_ros import interface, messages
from instructmove_ros.config import robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.health import OK, Health, HealthBoard
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.settings import TRIAL_ARGUMENTS, out_folder, parse_run
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.names import load_agent
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.snapshot import Snapshot
from instructmove_ros.streams import Assembler, command_messages
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.trials.report import add_video
from instructmove_ros.trials.result import Result
from instructmove_ros.trials.terminal import running
from instructmove_ros.trials.trial import Trial

_SIMULATORS = "instructmove.simulators"
_HOME_TOLERANCE = 0.05
_OPEN = 0.97
_MAX_CATCH_UP = 4  # Rows at once. After a longer stall, the arms must not leap ahead.
_LAG = 0.2  # Seconds that the built-in policies allow for the drivers.
_START_TIMEOUT = 120.0
_TIMEOUT = 30.0
_LEASE = 22.0  # DDS takes 20 s to forget the nodes of a graph that was killed.
_SAVE_TIMEOUT = 120.0
_RECORDER_LAG = 3 * CONTROL_PERIOD_NS  # In lockstep; well inside the image queues' depth.


class Evaluator(BaseNode):
    default_name = "evaluator"
    status_when_stopped = 130  # Its work is unfinished.

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(TRIAL_ARGUMENTS)
        self._run = run = parse_run(values)
        self._out = out_folder(values, "evaluate")
        self._robot = robot_of(run.config.poses, run.robot)
        lag, real_time = 0 if run.backend == "sim" else _LAG, run.mode == "real_time"
        self._agent = load_agent(
            run.policy, self._robot, run.config.limits, lag, run.options, real_time=real_time
        )
        # The simulator builds on this package, so it is reached through an entry point.
        self._baseline = run.baseline and entry_points(group=_SIMULATORS)["baseline"].load()
        self._assembler = Assembler(self._robot, self._agent.cameras)
        self._heard: dict[Topic, bytes] = {}
        self._current = "starting"
        self._board = HealthBoard(self.get_namespace())

        self._home = self.caller("home")
        self._commands = [interface.joint_command(arm) for arm in self._robot.arms]
        self.advertise(
            *self._commands,
            interface.SPEC,
            interface.INSTRUCTION,
            interface.START,
            interface.VERDICT,
        )
        for topic in self._assembler.topics:
            self.listen(topic, partial(self._assembler.add, topic))
        for topic in (interface.SCENE, interface.RECORDED, interface.SAVED):
            self.listen(topic, partial(self._heard.__setitem__, topic))
        self.listen(interface.DIAGNOSTICS, lambda data: self._board.update(data, time.monotonic()))

    def run(self) -> None:
        with running(self._out, self._run) as (folder, keep):
            for number, assignment in enumerate(folder.remaining()):
                self._await_graph()
                if self._run.backend != "sim":
                    self._send_home()
                    self._open_grippers()
                if number == 0 and isinstance(self._agent, Executor):
                    self._preflight(self._agent)
                result = self._run_trial(assignment.spec)
                add_video(self._out, result)
                keep(result)

    def health(self) -> Health:
        return Health(OK, self._current, {})

    def close(self) -> None:
        self._agent.close()

    def _preflight(self, policy: Executor) -> None:
        self._current = "preflight"
        if snapshots := self._next_snapshots():
            policy.check(snapshots[-1], *self._run.preflight_prompts())
        else:
            raise InstructMoveError(f"preflight needs arms that can move: {self._board.holding()}")

    def _await_graph(self) -> None:
        drivers = 1 if self._run.backend == "sim" else len(self._robot.arms)

        def missing() -> list[str]:
            names = [topic.name for topic in self._assembler.silent_topics()]
            names += ["the arms' health"] * (self._board.reporting_arms(time.monotonic()) < drivers)
            names += filter(None, [self._board.holding()])
            names += [t.name for t in self._commands if self.listeners(t) < 1 + self._run.record]
            return names + ["the recorder"] * (self._run.record and not self._recorded())

        self.wait_for(
            lambda: not missing(),
            _START_TIMEOUT,
            lambda: f"still waiting for {', '.join(missing())}",
        )
        topics = (*map(interface.joint_states, self._robot.arms), *self._commands)
        self.wait_for(
            lambda: all(self.count_publishers(topic.name) <= 1 for topic in topics),
            _LEASE,
            lambda: "another node also publishes the arms' topics; end it, or set namespace:=",
        )

    def _send_home(self) -> None:
        """Only the simulation can put the arms at a spec's start by itself."""
        answers: list[tuple[bool, str]] = []
        self.wait_for(lambda: self._home.ready, _TIMEOUT, lambda: "there is no home service")
        self._home.call(lambda *answer: answers.append(answer))
        self.wait_for(lambda: answers, _TIMEOUT, lambda: "the home service has not answered")
        if not answers[0][0]:
            raise InstructMoveError(f"the arms cannot go home: {answers[0][1]}")

        def at_home() -> bool:
            states = [snapshot.state for snapshot in self._assembler.take()]
            offsets = [
                (states[-1][arm.span] - arm.home)[:-1]
                for arm in self._robot.arms.values()
                if states
            ]
            return (
                bool(offsets)
                and np.abs(offsets).max() < _HOME_TOLERANCE
                and not self._board.holding()
            )

        quiet = time.monotonic() + 0.5  # For the news that they are homing to arrive.
        self.wait_for(
            lambda: at_home() and time.monotonic() > quiet,
            2 * _TIMEOUT,
            lambda: "the arms are not home; see /diagnostics",
        )

    def _open_grippers(self) -> None:
        """Going home keeps a grip, and every spec starts with empty, open hands."""

        def are_open() -> bool:
            snapshots = list(self._assembler.take())
            if not snapshots:
                return False
            stamp, state = snapshots[-1].stamp, snapshots[-1].state
            shut = [
                a for a in self._robot.arms.values() if state[a.span][-1] < _OPEN * a.max_opening
            ]
            for arm in shut:
                command = messages.joints(stamp, arm.joint_names[-1:], arm.upper[-1:])
                self.send(interface.joint_command(arm.name), command)
            return not shut

        self.wait_for(are_open, _TIMEOUT, lambda: "the grippers have not opened; see /diagnostics")

    def _run_trial(self, spec: Spec) -> Result:
        self._current = spec.name
        blind = self._baseline(spec, self._run.config.limits) if self._baseline else None
        policy = self._agent if isinstance(self._agent, Executor) else None
        if policy:
            policy.await_server()
        start = self._set_scene(spec)
        trial, played = Trial(spec, self._agent, start, robot=self._robot), 0
        while trial.stop_reason is None and (snapshots := self._next_snapshots()):
            for snapshot in snapshots:
                trial.observe(snapshot)
            stamp, action = snapshots[-1].stamp, None
            # Slow cameras release several snapshots at once, and a chunk must keep to its rate.
            due = round((stamp - start) / CONTROL_PERIOD_NS) + 1 - played
            for _ in range(min(due, _MAX_CATCH_UP) if policy else 1):
                action = trial.act(snapshots[-1])
            played += max(due, 0)
            if action is not None:
                self._await_recorder(stamp)
                for topic, data in command_messages(self._robot, stamp, action):
                    self.send(topic, data)
        if policy and trial.stop_reason == "time_limit":
            policy.settle()

        result = trial.result(self._run.policy, self._run.backend)
        result = result.model_copy(update={"blind": blind})
        result = result.recorded() if self._run.record else result
        self._heard.pop(interface.SAVED, None)
        self.send(interface.VERDICT, messages.text(result.model_dump_json()))
        if not self._run.record:
            return result
        self.wait_for(
            lambda: interface.SAVED in self._heard,
            _SAVE_TIMEOUT,
            lambda: "the episode is not saved",
        )
        result = Result.checked(
            messages.decode(interface.SAVED, self._heard[interface.SAVED]).data, "verdict"
        )
        if result.episode is None:
            raise InstructMoveError(f"{result.name} {result.problems[0]}")
        return result

    def _set_scene(self, spec: Spec) -> int:
        """Returns the stamp at which the scene stood ready."""

        def started() -> bool:
            data = self._heard.get(interface.SCENE)
            return data is not None and messages.decode(interface.SCENE, data).frame_id == spec.name

        self._heard.pop(interface.SCENE, None)
        self.send(interface.INSTRUCTION, messages.text(spec.instruction))
        self.send(interface.SPEC, messages.text(spec.model_dump_json()))
        self.wait_for(started, _TIMEOUT, lambda: "the backend has not set the scene")
        self.send(interface.START, self._heard[interface.SCENE])
        return messages.stamp_of(interface.SCENE, self._heard[interface.SCENE])

    def _next_snapshots(self) -> list[Snapshot]:
        """All that have arrived: the judge must see each, and the policy only the newest.

        None once the arms have been stopped or have faulted, which ends the trial unjudged.
        """
        snapshots: list[Snapshot] = []

        def arrived() -> bool:
            snapshots.extend(self._assembler.take())
            return bool(snapshots or self._board.holding())

        def problem() -> str:
            return (
                f"nothing has come on {', '.join(t.name for t in self._assembler.silent_topics())}"
            )

        self.wait_for(arrived, _TIMEOUT, problem)
        if self._run.mode == "real_time":
            while self.spin(0):
                arrived()
        return [] if self._board.holding() else snapshots

    def _await_recorder(self, stamp: int) -> None:
        """In lockstep, a slow disk slows the simulation instead of losing frames."""
        if self._run.record and self._run.mode == "lockstep":
            self.wait_for(
                lambda: self._recorded() >= stamp - _RECORDER_LAG,
                _TIMEOUT,
                lambda: "the recorder is stuck",
            )

    def _recorded(self) -> int:
        return messages.stamp_of(interface.RECORDED, self._heard.get(interface.RECORDED, b""))


def main() -> None:
    run_node(Evaluator)


if __name__ == "__main__":
    main()
