"""The node that runs a collection. The rules are in `session.py` and `expert_session.py`."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data.recording.recovery import find_unfinished
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.base import run_node
from instructmove_ros.nodes.bringup.arguments import out_folder, parse_config
from instructmove_ros.nodes.bringup.teleop_arguments import TELEOP_ARGUMENTS, parse_collection
from instructmove_ros.nodes.session_node import SessionNode
from instructmove_ros.rig.console.status import ACTIONS, EXPERT_ACTIONS, PageStatus
from instructmove_ros.rig.console.wording import sentence
from instructmove_ros.rig.monitor import RigMonitor
from teleop.background_report import BackgroundReport
from teleop.collection_end import collect_to_the_end
from teleop.collection_folder import CollectionFolder
from teleop.expert_session import ExpertSession
from teleop.leaders.gestures import GestureDetector
from teleop.nodes.leader_streams import leader_streams
from teleop.session import CollectionSession

_LONG_WAIT = 30.0  # Seconds, after which the terminal too says what the collection waits for.


class Collector(SessionNode):
    """Runs a collection's session, and passes it the services and the leaders' gestures."""

    default_name = "collector"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(TELEOP_ARGUMENTS)
        self._collection = collection = parse_collection(values)
        self._config = config = parse_config(values)
        self._folder = CollectionFolder(out_folder(values, "teleop"), collection.settings)
        self._monitor = RigMonitor(
            self,
            robot_of(config),
            config,
            collection.backend,
            commands_arms=collection.expert_drives,
            recordings=self._folder.path,
        )
        self._tell_at: float | None = None
        has_gestures = config.operator.gestures and collection.leader in ("piper", "topic")
        streams = leader_streams(self, config, collection.leader) if has_gestures else []
        self._gestures = {stream: GestureDetector() for stream in streams}
        self.advertise(interface.COLLECTION)

    def run(self) -> None:
        folder = self._folder
        with folder.opened(), BackgroundReport(folder) as report:
            if find_unfinished(folder.path):
                print(f"A take was cut short; mend it with: instructmove recover {folder.path}")
            announce = partial(self._announce, report.add_video)
            collection = CollectionSession(self._collection, folder, self._monitor, announce)
            self._offer(collection)
            steps = collect_to_the_end(collection, self._session.run, report.write, report.path)
            try:
                with collection.closing.showing_errors():
                    self._monitor.run(steps)
            finally:
                self.show(interface.COLLECTION, self._session.status())

    def _offer(self, collection: CollectionSession) -> None:
        actions = [*ACTIONS, "next"]
        self._session: CollectionSession | ExpertSession = collection
        if self._collection.expert_drives:
            self._session = ExpertSession(collection, self._config)
            actions += EXPERT_ACTIONS
        for action in actions:
            self.offer_trigger(f"collection/{action}", partial(self._session.act, action))
        if notice := self._session.status().notice:
            print(sentence(notice))

    def update_page(self) -> None:
        self._read_gestures()
        status = self._session.status()
        self.show(interface.COLLECTION, status)
        self._tell_of_a_long_wait(status, self._monitor.now)

    def _announce(
        self, add_video: Callable[[Result], None], text: str, kept: Result | None
    ) -> None:
        problems = "".join(f"\n  it {problem}" for problem in kept.problems) if kept else ""
        print(f"[{len(self._folder.results)}/{self._collection.episodes}] {text}{problems}")
        if kept:
            add_video(kept)

    def _tell_of_a_long_wait(self, status: PageStatus, now: float) -> None:
        if status.state != "waiting" or not now:
            self._tell_at = None
        elif self._tell_at is None:
            self._tell_at = now + _LONG_WAIT
        elif now > self._tell_at:
            self._tell_at = math.inf
            print(f"No take can start: {status.hint}")

    def _read_gestures(self) -> None:
        now = self._monitor.now
        for stream, detector in self._gestures.items():
            for data in self.receive(stream.topic, stream.topic.depth):
                if stream.add(data, now):
                    detector.update(stream.position[-1] / stream.arm.max_opening, now)
            if (gesture := detector.take(now)) and not stream.problem(now):
                with suppress(InstructMoveError):  # The page already shows why it cannot be done.
                    self._session.act(*gesture)


def main() -> None:
    run_node(Collector)


if __name__ == "__main__":
    main()
