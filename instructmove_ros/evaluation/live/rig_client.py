"""All that the evaluator hears, and its one way to let time pass."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.streams import SnapshotAssembler
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.run import Run
from instructmove_ros.interface import Topic
from instructmove_ros.rig.health import HealthBoard
from instructmove_ros.rig.monitor import RigMonitor, RigStatus
from instructmove_ros.rig.readiness import recorder_behind
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot

T = TypeVar("T")

TIMEOUT = 30.0
"""Seconds for a node to do what it has been asked."""


class Graph(Protocol):
    board: HealthBoard

    def pause(self) -> tuple[float, int]:
        """Lets at most a control period pass. Gives monotonic seconds and the wall's stamp."""

    def receive(self, topic: Topic, depth: int) -> list[bytes]:
        """What has come since it was last asked, or the last `depth` of that."""

    def send(self, topic: Topic, data: bytes) -> None: ...

    def go_home(self, answered: Callable[[bool, str], None]) -> None: ...

    def obstacle(self) -> str | None:
        """What is wrong with who is connected to whom."""


class Watch:
    """The judge gets every snapshot, however late. In real time a policy gets the latest readings
    instead, so that it never waits for the tracker."""

    def __init__(self, graph: Graph, run: Run, robot: Robot, cameras: tuple[str, ...]) -> None:
        self.graph, self.run, self.robot = graph, run, robot
        self.lockstep = run.mode == "lockstep"
        self._assembler = SnapshotAssembler(robot, cameras if self.lockstep else ())
        self._senses = RigMonitor(robot, run.config, run.backend, graph.board, "")
        self._senses.cameras = () if self.lockstep else cameras
        if run.backend == "sim":
            self._senses.limit = math.inf  # It is never ahead of its streams, however slow.
        self._depths = dict.fromkeys(self._senses.topics, 1) | self._assembler.depths
        self._depths |= dict.fromkeys((interface.SCENE, interface.RECORDED, interface.SAVED), 1)
        self._latest: dict[Topic, bytes] = {}
        self._snapshot: Snapshot | None = None
        self.since = 0
        """The stamp at which the present scene stood ready. Earlier snapshots are passed over."""
        self.rig = RigStatus(0, None)
        self.tick()

    def tick(self) -> None:
        self.now, wall_stamp = self.graph.pause()
        for topic, depth in self._depths.items():
            if not (received := self.graph.receive(topic, depth)):
                continue
            self._latest[topic] = received[-1]
            for data in received if topic in self._assembler.topics else ():
                self._assembler.add(topic, data)
            if topic in self._senses.topics:
                self._senses.add(topic, received[-1], self.now)
        for data in self.graph.receive(interface.DIAGNOSTICS, 200):
            self._senses.add_health(data, self.now)
        self.rig = self._senses.rig(self.now, wall_stamp)

    def until(
        self, condition: Callable[[], T | None], timeout: float, problem: Callable[[], str]
    ) -> T:
        """The condition's first true value."""
        self.tick()  # The caller may have been busy for long.
        deadline = self.now + timeout
        while not (value := condition()):
            if self.now > deadline:
                raise InstructMoveError(f"after {timeout:g} s, {problem()}")
            self.tick()
        return value

    def heard(self, topic: Topic) -> Any:
        """The last message on it, if there has been one since `forget`."""
        return messages.decode(topic, self._latest[topic]) if topic in self._latest else None

    def stamp_on(self, topic: Topic) -> int:
        return messages.stamp_of(topic, self._latest.get(topic, b""))

    def forget(self, topic: Topic) -> None:
        self._latest.pop(topic, None)

    def new_scene(self, stamp: int) -> None:
        self.since, self._snapshot = stamp, None

    def snapshots(self) -> list[Snapshot]:
        """Those that are new, in order."""
        new = [snapshot for snapshot in self._assembler.take() if snapshot.stamp >= self.since]
        self._snapshot = new[-1] if new else self._snapshot
        return new

    def view(self) -> Snapshot | None:
        """What a policy is given."""
        if self.lockstep:
            return self._snapshot
        if self.rig.snapshot is None or self._senses.oldest_stamp < max(self.since, 1):
            return None
        if self._snapshot and self.run.tracking != "truth":
            return replace(self.rig.snapshot, sighting=self._snapshot)
        return replace(self.rig.snapshot, objects=self._snapshot.objects if self._snapshot else {})

    def await_view(self) -> Snapshot:
        def view() -> Snapshot | None:
            self.snapshots()
            return self.view()

        return self.until(view, TIMEOUT, self.silence)

    def silence(self) -> str:
        names = [topic.name for topic in self._assembler.silent_topics()]
        return f"nothing has come on {', '.join(names) or 'the arms or cameras'}; see /diagnostics"

    @property
    def trouble(self) -> str | None:
        """What ends a trial."""
        if self.run.backend == "sim":
            return (self.graph.board.holding() or "the arms stopped") if self.rig.halted else None
        return self.rig.holding or self.rig.stale

    @property
    def obstacle(self) -> str | None:
        """What keeps one from starting."""
        rig, recorded = self.rig, self.stamp_on(interface.RECORDED)
        unheard = (f"waiting for {t.name}" for t in self._assembler.topics if t not in self._latest)
        return (
            self.graph.obstacle()
            or rig.holding
            or rig.stale
            or rig.not_ready
            or next(unheard, None)
            or (recorder_behind(recorded, rig.stamp) if self.run.record else None)
        )
