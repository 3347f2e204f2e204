"""The rig monitor: all that a live session knows of the rig, and its one way to let time pass."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import Config
from instructmove_ros.data import messages
from instructmove_ros.data.recording.recorder import RECORDER_LAG
from instructmove_ros.data.recording.write_queue import disk_space_error
from instructmove_ros.data.streams import SnapshotAssembler, image_topics
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.interface import Topic
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig.graph import Graph
from instructmove_ros.rig.health import ERROR, STALE, Health, HealthBoard
from instructmove_ros.rig.rig_status import RigStatus
from instructmove_ros.rig.sensors import LatestReadings
from instructmove_ros.rig.steps import Steps, T
from instructmove_ros.rig.watching.reports import OBSTACLES_PERIOD, WatcherReports
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot

TIMEOUT = 30.0
"""Seconds for a node or a device to do what it has been asked."""
STARTUP_TIMEOUT = 120.0
"""Seconds for a rig to become ready."""
TRACKER_TIMEOUT = 5.0
"""Seconds for a late tracker to reach the end of an episode."""

_MAX_AGE = 0.5  # Seconds; the gap that also makes a recording damaged.
_CONNECTION_PERIOD = 0.1  # Seconds between two counts of publishers and subscribers.
_MAX_UNTAKEN = 3000  # Tracked snapshots.
_DELIBERATE = ("stopped", "homing")


class RigMonitor:
    """Reads the arms, cameras, tracked objects, diagnostics and recorder once in each period."""

    def __init__(
        self,
        graph: Graph,
        robot: Robot,
        config: Config,
        backend: Backend,
        *,
        commands_arms: bool,
        recordings: Path | None = None,
    ) -> None:
        """`recordings` is the folder that the recorder writes to, if one runs."""
        self.graph, self.robot, self.backend = graph, robot, backend
        self.board = HealthBoard(graph.get_namespace())
        self.recordings, self._cameras = recordings, config.cameras
        self._commands = list(map(interface.joint_command, robot.arms)) if commands_arms else []
        self.can_hold_arms = config.arms.wiring != "shared_bus"
        """Whether anything on this computer can stop the arms, or park them."""
        drivers = len(robot.arms) if backend.has_drivers else 1
        self._drivers = drivers if self.can_hold_arms else 0
        max_age = max(_MAX_AGE, config.arms.feedback_timeout)
        # A simulation is never ahead of its streams, however slow it is.
        self._latest = LatestReadings(robot, math.inf if backend.simulates_time else max_age)
        self._watcher = WatcherReports(lambda topic: graph.receive(topic, topic.depth), config)
        self._assembler: SnapshotAssembler | None = None
        self._untaken: deque[Snapshot] = deque(maxlen=_MAX_UNTAKEN)
        self._tracked: Snapshot | None = None
        self._received: set[Topic] = set()
        self._error: str | None = None
        self._halted, self._checked = False, -math.inf
        self._unconnected: str | None = None
        self.rival: str | None = None
        """Set while another node also publishes the arms' states or commands."""
        self.now = 0.0
        """Monotonic seconds."""
        self.status = RigStatus(0, None, holding="waiting for the robot")
        self.state = robot.home
        """The last measured configurations of the arms, however old."""
        self.recorded = 0
        """The stamp up to which the recorder has every sensor's messages, or zero."""
        self.scene_stamp = 0
        """When the present scene stood ready. Earlier tracked snapshots are passed over."""
        self.page_is_open = self.page_was_open = False
        """Whether the operator page is on a screen, and whether it has ever been."""

    def watch_cameras(self, cameras: Iterable[str]) -> None:
        """Puts these cameras' latest images in `status.snapshot`."""
        self._latest.cameras = {name: image_topics(self.robot.cameras[name]) for name in cameras}

    def watch_objects(self, cameras: Iterable[str] = ()) -> None:
        """Makes a tracked snapshot of each message on `objects`, with these cameras' images."""
        self._assembler = SnapshotAssembler(self.robot, cameras)

    def run(self, steps: Steps[T]) -> T:
        """Takes a step in each period, and returns what the steps return."""
        while True:
            self.tick()
            try:
                next(steps)
            except StopIteration as end:
                return end.value

    def until(
        self, condition: Callable[[], T | None], timeout: float, problem: Callable[[], str]
    ) -> Steps[T]:
        """Waits for the condition's first true value, or raises after `timeout` seconds."""
        yield  # The caller may have been busy for long, so the status may be old.
        deadline = self.now + timeout
        while not (value := condition()):
            if self.now > deadline:
                raise InstructMoveError(f"after {timeout:g} s, {problem()}")
            yield
        return value

    def tick(self) -> None:
        """Lets a period pass, and brings `now`, `status` and `state` up to date."""
        self.now, wall_stamp = self.graph.pause()
        self._read_sensors()
        self._read_diagnostics()
        for data in self.graph.receive(interface.RECORDER_PROGRESS, 1):
            self.recorded = messages.stamp_of(interface.RECORDER_PROGRESS, data)
        if self.now >= self._checked + _CONNECTION_PERIOD:
            self._check_connections()
        sim_stamp = min(map(self._latest.stamp, self._latest.arms))
        self.status = self._status(sim_stamp if self.backend.simulates_time else wall_stamp)
        if self.status.snapshot:
            self.state = self.status.snapshot.state

    @property
    def health(self) -> dict[str, Health]:
        """Each node's latest, by its name."""
        return self.board.entries(self.now)

    @property
    def has_seen_arms(self) -> bool:
        """Whether `state` has been measured."""
        return all(map(self._latest.stamp, self._latest.arms))

    @property
    def obstacles(self) -> list[Box]:
        """What the watcher sees on the table. A simulation has no watcher, and so none."""
        return self._watcher.boxes(self.status.stamp)

    @property
    def knows_obstacles(self) -> bool:
        """Whether `obstacles` are of the present scene."""
        is_recent = self._watcher.stamp > self.scene_stamp + 2 * OBSTACLES_PERIOD
        return is_recent or not self.backend.has_drivers

    def new_scene(self, stamp: int) -> None:
        self.scene_stamp, self._tracked = stamp, None
        self._untaken.clear()

    @property
    def tracked(self) -> Snapshot | None:
        """The latest snapshot of the present scene with its objects. It may be a little old."""
        self._assemble()
        return self._tracked

    def take_tracked(self) -> list[Snapshot]:
        """The tracked snapshots that have come since the last call, in order."""
        self._assemble()
        taken = list(self._untaken)
        self._untaken.clear()
        return taken

    @property
    def shows_scene(self) -> bool:
        """Whether every latest reading, images included, is of the present scene."""
        return min(map(self._latest.stamp, self._latest.topics)) >= max(self.scene_stamp, 1)

    @property
    def untracked(self) -> str | None:
        """Which topic of the tracked snapshots has had no message yet."""
        topics = self._assembler.topics if self._assembler else []
        return _first(f"waiting for {t.name}" for t in topics if t not in self._received)

    @property
    def recorder_lag(self) -> str | None:
        """Why a recording would lack something now."""
        is_behind = not self.recorded or self.status.stamp - self.recorded > RECORDER_LAG
        if self.recordings and is_behind:
            return "waiting for the recorder to hear every arm and camera"
        return None

    def cannot_record(self) -> str | None:
        """Why no recording can begin. It asks the disk, which may be slow."""
        return self.recorder_lag or self.full_disk()

    def full_disk(self) -> str | None:
        return disk_space_error(self.recordings, self._cameras) if self.recordings else None

    def silence(self) -> str:
        """A message that names the topics for which the next tracked snapshot is waiting."""
        names = [topic.name for topic in self._assembler.silent_topics()] if self._assembler else []
        return f"nothing has come on {', '.join(names) or 'any topic'}; see /diagnostics"

    def _read_sensors(self) -> None:
        latest, assembler = self._latest.topics, self._assembler
        depths = dict.fromkeys(latest, 1) | (assembler.depths if assembler else {})
        for topic, depth in depths.items():
            if not (received := self.graph.receive(topic, depth)):
                continue
            self._received.add(topic)
            if assembler and topic in assembler.topics:
                for data in received:
                    assembler.add(topic, data)
            if topic in latest:
                self._latest.add(topic, received[-1], self.now)

    def _assemble(self) -> None:
        for snapshot in self._assembler.take() if self._assembler else ():
            if snapshot.stamp >= self.scene_stamp:
                self._tracked = snapshot
                self._untaken.append(snapshot)

    def _read_diagnostics(self) -> None:
        """Looks at the board after each report, to notice an error or a halt however brief."""
        self._error, self._halted = None, False
        for data in self.graph.receive(interface.DIAGNOSTICS, 200):
            self.board.update(data, self.now)
            # A node that seems silent may have a report further on, if this one has been busy.
            self._note_health((ERROR,))
        self._note_health((ERROR, STALE))

    def _note_health(self, faulty: tuple[int, ...]) -> None:
        others = self.health
        others.pop(self.graph.get_name(), None)
        console = others.get("console")
        self.page_is_open = bool(console and console.values.get("watched") == "True")
        self.page_was_open |= self.page_is_open
        errors = (f"{name}: {h.summary}" for name, h in others.items() if h.level in faulty)
        self._error = _first(errors) or self._error
        for health in others.values():
            if health.is_holding:
                # Unlike a driver, the simulation holds for no other reason.
                deliberate = any(word in health.summary for word in _DELIBERATE)
                self._halted |= deliberate or not self.backend.has_drivers

    def _check_connections(self) -> None:
        graph, self._checked = self.graph, self.now
        wanted = 2 if self.recordings else 1  # The arm, and the recorder.
        self._unconnected = _first(
            f"waiting for {t.name}" for t in self._commands if graph.subscribers_of(t) < wanted
        )
        self.rival = _first(
            f"another node also publishes {topic.name}; end it, or set namespace:="
            for topic in (*self._commands, *self._latest.arms)
            if self._commands and graph.publishers_of(topic) > 1
        )

    def _status(self, stamp: int) -> RigStatus:
        missing, problems = self._latest.missing(), self._latest.problems(stamp, self.now)
        unusable = missing | problems
        blind = _first(unusable[topic] for topic in self._latest.arms if topic in unusable)
        holding, stale = self.board.pop_hold_reason(), _first(problems.values())
        if self.board.reporting_arms(self.now) < self._drivers:
            holding = holding or "waiting for the robot"
        return RigStatus(
            stamp,
            None if blind else self._latest.snapshot(set(unusable)),
            holding=holding or blind or self.rival,
            stale=stale,
            fault=stale or self._error,
            not_ready=_first(missing.values()) or self._unconnected,
            halted=self._halted,
            hazard=self._watcher.hazard(stamp) if self.backend.has_drivers else None,
        )


def _first(texts: Iterable[str]) -> str | None:
    return next(iter(texts), None)
