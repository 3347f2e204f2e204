"""The node in which the expert plays the operator, for rehearsals and tests."""

from instructmove_ros import clock, interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.streams import SnapshotAssembler
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import SCENE_ARGUMENTS, parse_run
from instructmove_ros.rig.console.status import ACTIONS, PageStatus
from instructmove_ros.tasks.spec import Spec
from teleop.leaders.scripted import ScriptedOperator

_RETRY = 1.0


class ScriptedNode(BaseNode):
    default_name = "scripted_leader"

    def __init__(self) -> None:
        super().__init__()
        # The task and the objects tell it which modules of categories it may import.
        run = parse_run(self.arguments(SCENE_ARGUMENTS))
        self._robot = robot_of(run.config)
        self._operator = ScriptedOperator(self._robot, run.config, self._robot.home)
        self._assembler = SnapshotAssembler(self._robot)
        self._status, self._asked = PageStatus(state="waiting"), ("", 0.0)
        self._spec: Spec | None = None

        # On the emulated rig it holds the leader arms, and their drivers do the rest.
        emulated = run.backend.emulates_devices
        leader = interface.emulated_hand if emulated else interface.leader_states
        self._topics = {leader(name): arm for name, arm in self._robot.arms.items()}
        self.advertise(*self._topics)
        self._inboxes = {topic: self.inbox(topic) for topic in self._assembler.topics}
        self._triggers = {action: self.trigger_client(f"collection/{action}") for action in ACTIONS}
        self.subscribe(interface.COLLECTION, self._on_status)
        self.subscribe(interface.SPEC, self._on_spec)

    def run(self) -> None:
        for now in self.ticks(0.01):
            for topic, inbox in self._inboxes.items():
                for data in inbox.take():
                    self._assembler.add(topic, data)
            # Only the newest, so that time spent planning is not made up for with a leap.
            for snapshot in list(self._assembler.take())[-1:]:
                action = self._spec and self._operator.step(snapshot, self._status, self._spec)
                if action and (action != self._asked[0] or now > self._asked[1] + _RETRY):
                    self._asked = action, now
                    self._triggers[action].call()
                for topic, arm in self._topics.items():
                    joints = self._operator.state[arm.span]
                    self.send(topic, messages.joints(clock.now(), arm.joint_names, joints))

    def _on_status(self, data: bytes) -> None:
        text = messages.decode(interface.COLLECTION, data).data
        self._status = PageStatus.checked(text, "status")

    def _on_spec(self, data: bytes) -> None:
        self._spec = Spec.from_json(messages.decode(interface.SPEC, data).data)


def main() -> None:
    run_node(ScriptedNode)


if __name__ == "__main__":
    main()
