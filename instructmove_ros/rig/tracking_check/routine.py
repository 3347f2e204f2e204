"""The tracking check on a live graph: it has the objects set out, and then watches them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.console.placement import describe_place
from instructmove_ros.rig.graph import Graph
from instructmove_ros.rig.health import HealthBoard
from instructmove_ros.rig.monitor import STARTUP_TIMEOUT, TIMEOUT
from instructmove_ros.rig.scene_setup import SceneSetup
from instructmove_ros.rig.tracking.synchronizer import Synchronizer
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.rig.tracking_check.camera_findings import RECONNECT
from instructmove_ros.rig.tracking_check.tracking_log import TrackingLog
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Spec

_CAMERA_TIMEOUT = 15.0  # Seconds for the cameras to start, once the arms are heard.
_WITHDRAW = 3.0  # Seconds from Enter to the watch, in which hands leave.
_ADVICE_PERIOD = 3.0
_CAMERA_NODES = "cameras", "emulator"
_INFO_DEPTH = 300  # So that a slow tracker is not taken for a camera that drops frames.


class TrackingCheck:
    """One run. It only listens, but for asking a simulator to lay out the scene."""

    def __init__(
        self, graph: Graph, robot: Robot, backend: Backend, spec: Spec, say: Callable[[str], None]
    ) -> None:
        self._graph, self._robot, self._backend = graph, robot, backend
        self._spec, self._say = spec, say
        self._synchronizer = Synchronizer(robot.with_depth_cameras)
        self._board = HealthBoard(graph.get_namespace())
        self._infos = {interface.camera_info(name): name for name in robot.cameras}
        self._stamps: dict[str, list[int]] = {name: [] for name in robot.cameras}
        self._now, self._scene_stamp = graph.pause()[0], 0

    def run(self, wait: float, seconds: float, pressed: Callable[[], bool]) -> TrackingLog:
        """Waits up to `wait` seconds for the objects, or until Enter has been `pressed`."""
        if self._backend.simulates_objects:
            self._request_scene()
        self._await_cameras()
        self._say("\n".join(self._briefing(wait)))
        self._await_objects(wait, pressed)
        self._say(f"Watching for {seconds:g} s. Touch nothing.")
        seen = TrackingLog(self._robot, self._spec.objects, seconds)
        self._stamps = seen.stamps
        for snapshot in self._snapshots(TIMEOUT):
            seen.add(snapshot)
            if seen.is_complete:
                break
        return seen

    def _briefing(self, wait: float) -> Iterator[str]:
        real = not self._backend.simulates_objects
        who = "Put these on the table" if real else "In this rehearsal, these are put there for you"
        yield f"{who}, measured from the bases' midpoint, and nothing else:"
        yield from map(describe_place, self._spec.objects)
        yield "Leave the arms folded or at home, light the table as for trials, and stand back."
        yield f"It begins once all is in place and still, on Enter, or after {wait:g} s."

    def _request_scene(self) -> None:
        self._graph.advertise(interface.SPEC)
        self._graph.send(interface.SPEC, messages.text(self._spec.model_dump_json()))
        deadline = self._now + STARTUP_TIMEOUT
        while not (answers := self._graph.receive(interface.SCENE, 1)):
            self._tick()
            if self._now > deadline:
                raise InstructMoveError("the backend has not set the scene; run this again")
        self._scene_stamp = messages.stamp_of(interface.SCENE, answers[-1])

    def _await_cameras(self) -> None:
        """Any camera but the table's may be missing, which the report then says."""
        wanted = list(self._robot.with_depth_cameras.cameras)
        heard, deadline = set[str](), None
        for snapshot in self._snapshots(STARTUP_TIMEOUT):
            heard |= snapshot.images.keys()
            deadline = deadline or self._now + _CAMERA_TIMEOUT
            if heard.issuperset(wanted) or self._now > deadline:
                break
        if wanted[0] not in heard:
            raise InstructMoveError(
                f"the {wanted[0]} camera sends no depth, so nothing can be tracked; "
                f"{self._camera_faults() or RECONNECT}"
            )

    def _await_objects(self, wait: float, pressed: Callable[[], bool]) -> None:
        # Without cameras, the advice's left is the arms' own, as in the briefing.
        setup = SceneSetup(self._spec, replace(self._robot, cameras={}))
        tracker = Tracker(self._robot.with_depth_cameras, self._spec.objects)
        deadline, advice_due, said = self._now + wait, self._now, tuple[str, ...]()
        for snapshot in self._snapshots(TIMEOUT):
            setup.update(tracker.update(snapshot), self._now)
            if pressed():
                self._say("Take your hands away.")
                deadline = min(deadline, self._now + _WITHDRAW)
            if setup.countdown(self._now) == 0 or self._now > deadline:
                return
            if setup.faults != said and self._now >= advice_due:
                advice_due, said = self._now + _ADVICE_PERIOD, setup.faults
                self._say(f"Waiting: {'; '.join(said)}" if said else "All is in place.")

    def _snapshots(self, timeout: float) -> Iterator[Snapshot]:
        """Those of the present scene. Raises if none comes for `timeout` seconds."""
        deadline, last = self._now + timeout, self._scene_stamp
        while self._now <= deadline:
            self._tick()
            if (snapshot := self._synchronizer.take()) and snapshot.stamp > last:
                yield snapshot
                deadline, last = self._now + timeout, snapshot.stamp
        raise InstructMoveError(
            f"the arms have not been heard for {timeout:g} s; "
            "check their power and cables, and run `instructmove doctor`"
        )

    def _tick(self) -> None:
        self._now, topics = self._graph.pause()[0], self._synchronizer.topics
        for topic in dict.fromkeys([*topics, *self._infos]):
            camera = self._infos.get(topic)
            for data in self._graph.receive(topic, _INFO_DEPTH if camera else topic.depth):
                if topic in topics:
                    self._synchronizer.add(topic, data)
                if camera:
                    self._stamps[camera].append(messages.stamp_of(topic, data))
        for data in self._graph.receive(interface.DIAGNOSTICS, interface.DIAGNOSTICS.depth):
            self._board.update(data, self._now)

    def _camera_faults(self) -> str:
        """What the cameras' driver says is wrong, with its remedies."""
        entries = self._board.entries(self._now).items()
        return ". ".join(h.summary for name, h in entries if name in _CAMERA_NODES and h.level)
