"""The node behind the operator page."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import cv2

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.review.routes import review_routes
from instructmove_ros.nodes.base import BaseNode, Inbox, run_node
from instructmove_ros.nodes.bringup.arguments import OUT, RIG_ARGUMENTS, parse_config, parse_path
from instructmove_ros.rig.console.arms import ArmReports
from instructmove_ros.rig.console.latest_status import LatestStatus
from instructmove_ros.rig.console.overlay import Overlay
from instructmove_ros.rig.console.server import SERVICES, PageServer
from instructmove_ros.rig.console.status import EXPERT_ACTIONS, OverrideRequest, PageStatus
from instructmove_ros.rig.console.view import PageView
from instructmove_ros.rig.health import OK, Health, HealthBoard

_PERIOD = 0.1  # Seconds between updates of an open page.
_COLLECTION_SERVICES = {SERVICES[action]: f"collection/{action}" for action in EXPERT_ACTIONS}


class ConsoleNode(BaseNode):
    """Feeds the page its status and images, and turns its buttons into service calls."""

    default_name = "console"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments((*RIG_ARGUMENTS, OUT))
        config = parse_config(values)
        robot = robot_of(config)
        cv2.setNumThreads(1)  # Its pool would take cores from the arms and the recorder.
        self._latest, self._arms = LatestStatus(), ArmReports(robot.arms)
        self._source = interface.COLLECTION
        self._board = HealthBoard(self.get_namespace())
        self._images: dict[str, Inbox] = {}
        self._stamps: dict[str, int] = {}
        services = {*SERVICES.values(), *_COLLECTION_SERVICES.values()}
        self._triggers = {service: self.trigger_client(service) for service in services}
        self._watched, self._shared_bus = False, config.arms.wiring == "shared_bus"
        self._overlay: Overlay | None = None
        self._carriers = {name: camera.arm for name, camera in robot.cameras.items()}
        # The first is shown largest, and a fixed one has the objects' places drawn over it.
        cameras = sorted(robot.cameras, key=lambda name: self._carriers[name] is not None)
        self._fixed = next((name for name in cameras if self._carriers[name] is None), None)

        self.advertise(interface.KEYS, interface.OPERATOR_INSTRUCTION, interface.OPERATOR_OVERRIDE)
        if self._fixed:
            self._intrinsics = self.inbox(interface.camera_info(self._fixed), depth=1)
            self._poses = self.inbox(interface.camera_pose(self._fixed), depth=1)
        for topic in (interface.COLLECTION, interface.DEPLOYMENT, interface.EVALUATION):
            self.subscribe(topic, partial(self._on_status, topic))
        for arm in robot.arms:
            self.subscribe(interface.arm_state(arm), partial(self._on_arm_state, arm))
        self.subscribe(
            interface.DIAGNOSTICS, lambda data: self._board.update(data, time.monotonic())
        )
        review = review_routes(out) if (out := parse_path(values, "out")) else None
        self._server = PageServer(self, cameras, config.operator, review=review)
        print(f"Operator page: {self._server.url}", flush=True)

    def run(self) -> None:
        while True:
            due = time.monotonic() + _PERIOD
            self._follow_watchers()
            self._latest.check(time.monotonic(), alive=self.publishers_of(self._source) > 0)
            if self._server.is_open:
                self._show_view()
            for camera, inbox in self._images.items():
                for data in inbox.take():
                    self._show_image(camera, data)
            self.spin(max(due - time.monotonic(), 0))
            while (left := due - time.monotonic()) > 0:
                self.spin(left)

    def health(self) -> Health:
        return Health(OK, "running", {"watched": self._watched})

    def close(self) -> None:
        self._server.close()

    def call(self, service: str, answered: Callable[[bool, str], None]) -> None:
        status = self._latest.status
        service = (
            service if status and status.trials else _COLLECTION_SERVICES.get(service, service)
        )
        if status and status.hands and service in ("home", "park"):
            answered(False, "the robot stays still while you are asked to reach in")
        elif self._triggers[service].ready:
            self._triggers[service].call(answered)
        else:
            answered(False, "the part of the rig that does that is not running")

    def hold(self, keys: Sequence[str]) -> None:
        self.send(interface.KEYS, messages.text(" ".join(keys)))

    def instruct(self, text: str) -> None:
        status = self._latest.status
        if status is None or not self.subscribers_of(interface.OPERATOR_INSTRUCTION):
            raise InstructMoveError("no policy is deployed")
        if "run" not in status.actions:
            raise InstructMoveError(status.hint)
        self.send(interface.OPERATOR_INSTRUCTION, messages.text(text))

    def submit_override(self, outcome: str, reason: str) -> None:
        status = self._latest.status
        if status is None or status.trials is None or "override" not in status.actions:
            raise InstructMoveError("no trial is open to review")
        request = OverrideRequest(episode=status.trials.episode, outcome=outcome, reason=reason)
        self.send(interface.OPERATOR_OVERRIDE, messages.text(request.model_dump_json()))

    def _on_status(self, topic: interface.Topic, data: bytes) -> None:
        status = PageStatus.checked(messages.decode(topic, data).data, "status")
        self._latest.update(status, time.monotonic())
        self._source = topic

    def _on_arm_state(self, arm: str, data: bytes) -> None:
        text = messages.decode(interface.arm_state(arm), data).data
        self._arms.update(arm, text, time.monotonic())

    def _follow_watchers(self) -> None:
        """Subscribes only to the cameras on show, since the simulation draws no others."""
        watched = self._server.watched()
        if self._watched != bool(watched):
            self._watched = bool(watched)
            self.report_health()
        for camera in watched - self._images.keys():
            self._images[camera] = self.inbox(interface.color(camera), depth=1)
        for camera in self._images.keys() - watched:
            del self._images[camera]
            name = self.resolve_topic_name(interface.color(camera).name)
            self.destroy_subscription(next(s for s in self.subscriptions if s.topic_name == name))

    def _show_view(self) -> None:
        status, now = self._latest.status, time.monotonic()
        if status and status.places and self._fixed:
            self._find_camera(self._fixed)
        health, arms = self._board.entries(now), self._arms.states(now)
        view = PageView(status, health, arms, self._overlay, self._shared_bus, self._carriers)
        self._server.show(view)

    def _find_camera(self, camera: str) -> None:
        info, pose = interface.camera_info(camera), interface.camera_pose(camera)
        for intrinsics, at in zip(self._intrinsics.take(), self._poses.take(), strict=False):
            self._overlay = Overlay(
                camera,
                messages.read_pose(messages.decode(pose, at).pose),
                messages.read_camera_info(info, intrinsics),
            )

    def _show_image(self, camera: str, data: bytes) -> None:
        topic = interface.color(camera)
        stamp = messages.stamp_of(topic, data)
        if stamp and stamp == self._stamps.get(camera):
            return  # A driver that repeats its last frame has stalled.
        self._stamps[camera] = stamp
        try:
            self._server.show_image(camera, messages.read_image(topic, data))
        except ValueError as error:
            self.warn_throttled(f"ignored a message on {topic.name}: {error}")


def main() -> None:
    run_node(ConsoleNode)


if __name__ == "__main__":
    main()
