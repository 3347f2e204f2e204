"""The node that publishes `objects` from the cameras and the joint states."""

import time

import cv2

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import RIG_ARGUMENTS, parse_config
from instructmove_ros.nodes.synchronized_topics import SynchronizedTopics
from instructmove_ros.rig.depth_needs import require_tracking
from instructmove_ros.rig.health import OK, WARN, Health
from instructmove_ros.rig.tracking.delay_alignment import DelayAligner
from instructmove_ros.rig.tracking.synchronizer import Synchronizer
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Spec


class TrackerNode(BaseNode):
    default_name = "tracker"

    def __init__(self) -> None:
        super().__init__()
        cv2.setNumThreads(1)
        values = self.arguments(RIG_ARGUMENTS)
        config = parse_config(values)
        require_tracking(config, "do without the tracker")
        self._robot = robot_of(config)
        self._aligner = DelayAligner(self._robot.with_depth_cameras)
        self._spec: Spec | None = None
        self._tracker: Tracker | None = None
        self._start: tuple[str, int] | None = None
        self._latest: tuple[float, Snapshot] | None = None

        self.advertise(interface.OBJECTS)
        self._topics = SynchronizedTopics(self, Synchronizer(self._robot.with_depth_cameras))
        self.subscribe(interface.SPEC, self._on_spec)
        self.subscribe(interface.START, self._on_start)

    def run(self) -> None:
        self._topics.run(0.01, self._track)

    def health(self) -> Health:
        if self._latest is None or time.monotonic() - self._latest[0] > 2:
            return Health(WARN, "waiting for joint states and images")
        snapshot = self._latest[1]
        items = self._spec.objects if self._spec else ()
        lost = [item.id for item in items if item.id not in snapshot.objects]
        problems = snapshot.warnings or ([f"has lost {', '.join(lost)}"] if lost else ())
        if problems:
            return Health(WARN, "; ".join(problems))
        return Health(OK, f"following {len(items)} objects")

    def _track(self, snapshot: Snapshot, now: float) -> None:
        spec, tracker, start = self._spec, self._tracker, self._start
        if spec and tracker:
            if start and start[0] == spec.name and start[1] <= snapshot.stamp:
                tracker.start()
            snapshot = tracker.update(snapshot)
        items = spec.objects if spec else ()
        data = messages.objects(snapshot.stamp, items, snapshot.objects, snapshot.warnings)
        self.send(interface.OBJECTS, data)
        self._latest = now, snapshot

    def _on_spec(self, data: bytes) -> None:
        spec = Spec.from_json(messages.decode(interface.SPEC, data).data)
        if spec.robot != self._robot.name:
            raise InstructMoveError(f"{spec.name} is for the {spec.robot}")
        if self._spec and self._start and self._start[0] == self._spec.name:
            self._start = None  # It must not also start a later attempt at that episode.
        robot = spec.variation.applied_to(self._robot).with_depth_cameras
        tracker = Tracker(robot, spec.objects, aligner=self._aligner) if spec.objects else None
        self._spec, self._tracker = spec, tracker

    def _on_start(self, data: bytes) -> None:
        name = messages.decode(interface.START, data).frame_id
        self._start = name, messages.stamp_of(interface.START, data)


def main() -> None:
    run_node(TrackerNode)


if __name__ == "__main__":
    main()
