"""The node that makes separate drivers one rig: its services, its camera poses, and a stop for
every arm when one faults."""

import time
from dataclasses import dataclass, field
from functools import partial

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from instructmove_ros import clock, interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import RIG_ARGUMENTS, backend_of, parse_config
from instructmove_ros.nodes.description_publisher import DescriptionPublisher
from instructmove_ros.rig.health import ERROR, HealthBoard
from instructmove_ros.robot.camera_poses import CameraPoses
from instructmove_ros.tasks.spec import Spec

_SERVICES = ("stop", "resume", "home", "park")
_ANSWER_TIMEOUT = 10.0


@dataclass
class _Request:
    service: str
    deadline: float
    unsent: list[str]
    """The arms whose drivers have yet to be found. A call to one of those would be lost."""
    done: Future = field(default_factory=Future)
    answers: dict[str, tuple[bool, str]] = field(default_factory=dict)


class RigNode(BaseNode):
    """Passes `stop`, `resume`, `home` and `park` on to every arm's driver."""

    default_name = "rig"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(RIG_ARGUMENTS)
        self._robot = robot = robot_of(parse_config(values))
        self._poses, self._board = CameraPoses(robot), HealthBoard(self.get_namespace())
        self._faulted: set[str] = set()
        self._requests: list[_Request] = []

        self._description = DescriptionPublisher(self, robot)
        self.advertise(*map(interface.camera_pose, robot.cameras))
        self._joints = {name: self.inbox(interface.joint_states(name)) for name in robot.arms}
        self._images = {name: self.inbox(interface.camera_info(name)) for name in robot.cameras}
        self._diagnostics = self.inbox(interface.DIAGNOSTICS)
        self._triggers = {
            (arm, s): self.trigger_client(f"{arm}/{s}") for arm in robot.arms for s in _SERVICES
        }
        for service in _SERVICES:
            self._offer_for_all_arms(service)
        if not backend_of(values).simulates_objects:
            self.advertise(interface.SCENE)
            self.subscribe(interface.SPEC, self._on_spec)

    def run(self) -> None:
        for now in self.ticks(0.02):
            self._watch_arms(now)
            self._publish_poses()
            self._description.publish(self._robot, *self._poses.latest_state())
            for request in list(self._requests):
                self._pass_on(request)
                if len(request.answers) == len(self._robot.arms) or now > request.deadline:
                    self._requests.remove(request)
                    request.done.set_result(None)

    def _offer_for_all_arms(self, service: str) -> None:
        async def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            request = _Request(service, time.monotonic() + _ANSWER_TIMEOUT, list(self._robot.arms))
            self._pass_on(request)
            self._requests.append(request)
            await request.done
            answers = {
                arm: request.answers.get(arm, (False, "its driver does not answer"))
                for arm in self._robot.arms
            }
            response.success = all(success for success, _ in answers.values())
            texts = {text for _, text in answers.values()}
            response.message = (
                texts.pop()
                if len(texts) == 1
                else "; ".join(f"{a}: {t}" for a, (_, t) in answers.items())
            )
            return response

        self.create_service(Trigger, service, answer, callback_group=ReentrantCallbackGroup())

    def _pass_on(self, request: _Request) -> None:
        for arm in list(request.unsent):
            if (trigger := self._triggers[arm, request.service]).ready:
                request.unsent.remove(arm)
                trigger.call(partial(_note, request, arm))

    def _watch_arms(self, now: float) -> None:
        for data in self._diagnostics.take():
            self._board.update(data, now)
            entries = self._board.entries(now)
            faulted = {
                arm
                for arm in self._robot.arms
                if (h := entries.get(f"{arm}_arm")) and h.level >= ERROR
            }
            if faulted - self._faulted:
                for arm in self._robot.arms:
                    self._triggers[arm, "stop"].call()
            self._faulted = faulted

    def _publish_poses(self) -> None:
        for name, inbox in self._joints.items():
            topic, names = interface.joint_states(name), self._robot.arms[name].joint_names
            for data in inbox.take():
                position, _ = messages.read_joints(topic, data, names)
                self._poses.add_joints(name, messages.stamp_of(topic, data), position)
        for name, inbox in self._images.items():
            for data in inbox.take():
                self._poses.add_image(name, messages.stamp_of(interface.camera_info(name), data))
        for name, stamp, pose in self._poses.take():
            self.send(interface.camera_pose(name), messages.pose(stamp, pose))

    def _on_spec(self, data: bytes) -> None:
        """Answers at once that the scene is set, since on a real rig the operator sees to that."""
        spec = Spec.from_json(messages.decode(interface.SPEC, data).data)
        self.send(interface.SCENE, messages.header(clock.now(), spec.name))


def _note(request: _Request, arm: str, success: bool, text: str) -> None:  # noqa: FBT001
    request.answers[arm] = success, text


def main() -> None:
    run_node(RigNode)


if __name__ == "__main__":
    main()
