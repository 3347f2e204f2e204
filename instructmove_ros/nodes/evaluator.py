"""The node that runs trials: it sets each scene, runs the policy, judges and keeps the results."""

import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.write_queue import lack_of_room
from instructmove_ros.data.result import Override
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.prompts import Desk
from instructmove_ros.evaluation.live.session import conduct
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.base import BaseNode, Inbox, run_node
from instructmove_ros.nodes.bringup.arguments import (
    TRIAL_ARGUMENTS,
    is_guided,
    out_folder,
    parse_run,
)
from instructmove_ros.rig.console.status import TRIAL_ACTIONS, PageStatus, Ruling
from instructmove_ros.rig.health import OK, Health, HealthBoard
from instructmove_ros.robot.embodiment import CONTROL_RATE, load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Spec

_SIM_POLLS = 10  # In each control period, since the simulation waits for every command.
_SHOW_PERIOD = 0.1
_LAST_WORDS = 0.5  # Seconds for the page to get them before the graph ends.
_REVERSALS = 5  # One comes of a driver that has been restarted.
_RIVAL = "another node also publishes the arms' topics; end it, or set namespace:="


class Evaluator(BaseNode):
    default_name = "evaluator"
    status_when_stopped = 130  # Its work is unfinished.

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(TRIAL_ARGUMENTS)
        self._run, self._out = parse_run(values), out_folder(values, "evaluate")
        self._desk = Desk(guided=is_guided(values))
        self.board = HealthBoard(self.get_namespace())
        self._inboxes: dict[Topic, Inbox] = {}
        self._shown, self._show_due = PageStatus(state="waiting"), 0.0
        polls = _SIM_POLLS if self._run.backend == "sim" else 1
        self._ticks = self.ticks(1 / CONTROL_RATE / polls)

        arms = load_robot(self._run.robot).arms
        self._states = list(map(interface.joint_states, arms))
        self._commands = list(map(interface.joint_command, arms))
        self._home = self.caller("home")
        self.advertise(*self._commands, interface.SPEC, interface.INSTRUCTION, interface.START)
        self.advertise(interface.VERDICT, interface.EVALUATION)
        if self._desk.guided:
            self.listen(interface.RULING, self._on_ruling)
            for action in TRIAL_ACTIONS:
                self.offer(f"evaluation/{action}", partial(self._desk.press, action))

    def run(self) -> None:
        try:
            conduct(self._out, self._run, self, self._desk, _play_baseline)
        except InstructMoveError as error:
            self._sign_off("waiting", "the run has ended", error=str(error))
            raise
        self._sign_off("finished", "all done")

    def health(self) -> Health:
        return Health(OK, self._shown.state)

    def pause(self) -> tuple[float, int]:
        if time.monotonic() >= self._show_due:
            self._show()
            if self._run.backend == "sim":  # Unlike a driver, it does not hold for a rival.
                self._has_rival()
        return next(self._ticks), time.time_ns()

    def receive(self, topic: Topic, depth: int) -> list[bytes]:
        if topic not in self._inboxes:
            self._inboxes[topic] = self.inbox(topic, depth)
        return list(self._inboxes[topic].take())

    def go_home(self, answered: Callable[[bool, str], None]) -> None:
        self._home.call(answered)

    def obstacle(self) -> str | None:
        if self._has_rival():
            return _RIVAL
        deaf = [t.name for t in self._commands if self.listeners(t) < 1 + self._run.record]
        missing = deaf + ["the home service"] * (not self._home.ready)
        if missing:
            return f"waiting for {missing[0]}"
        return lack_of_room(self._out) if self._run.record and self._run.backend != "sim" else None

    def _has_rival(self) -> bool:
        """Raises if it speaks, as a bag that is being played does."""
        if not any(self.publishers_of(topic) > 1 for topic in (*self._states, *self._commands)):
            return False
        # DDS takes 20 s to forget the nodes of a graph that was killed, but they say nothing.
        heard = (self._inboxes[topic] for topic in self._states if topic in self._inboxes)
        enough = 1 if self._run.backend == "sim" else _REVERSALS
        if any(inbox.reversals >= enough for inbox in heard):
            raise InstructMoveError(_RIVAL)
        return True

    def _show(self) -> None:
        now = time.monotonic()
        status, self._show_due = self._desk.status(now), now + _SHOW_PERIOD
        if status != self._shown:
            self._shown = status
            self.send(interface.EVALUATION, messages.text(status.model_dump_json()))

    def _sign_off(self, state: str, hint: str, error: str = "") -> None:
        self._desk.show(state, hint, error=error)
        self._show()
        time.sleep(_LAST_WORDS * self._desk.guided)

    def _on_ruling(self, data: bytes) -> None:
        ruling = Ruling.checked(messages.decode(interface.RULING, data).data, "override")
        word = Override.checked(ruling.model_dump(exclude={"episode"}), "override")
        self._desk.overrule(ruling.episode, word)


def _play_baseline(spec: Spec, limits: Limits) -> Verdict:
    """The simulator builds on this package, so it is reached through an entry point."""
    return entry_points(group="instructmove.simulators")["baseline"].load()(spec, limits)


def main() -> None:
    run_node(Evaluator)


if __name__ == "__main__":
    main()
