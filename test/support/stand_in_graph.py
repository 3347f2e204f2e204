"""A simulation behind the evaluator's `Graph`, on a clock of its own, with a poor tracker."""

from collections import defaultdict, deque

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.streams import sensor_messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.prompts import Desk
from instructmove_ros.evaluation.live.session import conduct
from instructmove_ros.geometry import Pose
from instructmove_ros.rig.health import HealthBoard
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.spec import Spec
from sim_bridge.backend import SimBackend

EVERY, LATE = 6, 9  # Control periods: the tracker gives 5 Hz, 0.3 s late.


class StandInGraph:
    """The operator is a generator, which is resumed once in each control period."""

    def __init__(self, run):
        self.run, self.robot = run, load_robot()
        self.sim = SimBackend(self.robot, run.config, (16, 16), next(run.assignments()).spec)
        self.board, self.desk = HealthBoard("/"), Desk(guided=True)
        self.now, self.steps, self.status = 0.0, 0, None
        self.watched, self.warnings, self.shift = True, (), 0.0
        self.shown, self.commanded, self.missing = [], [], None
        self._queues, self._tracked = defaultdict(list), deque()

    def conduct(self, out, operator):
        self._operator = operator
        try:
            conduct(out, self.run, self, self.desk, baseline=None)
        finally:
            self.sim.close()

    def until(self, state, action=None, seconds=40):
        """Waits for the page to show a state, and to offer an action, which it then takes."""
        deadline = self.now + seconds
        while self.status.state != state or (action and action not in self.status.actions):
            assert self.now < deadline, self.status
            yield
        if action and action != "override":
            self.desk.press(action)
            yield

    def stays(self, state, seconds):
        for _ in range(round(seconds * 30)):
            assert self.status.state == state
            yield

    def pause(self):
        self.now, self.steps = self.now + 1 / 30, self.steps + 1
        self.sim.step()
        self._publish(self.sim.observe(()))
        self.status = self.desk.status(self.now)
        self.shown.append(self.status)
        if self.status.hands:
            assert not self.sim.homing
        next(self._operator, None)
        return self.now, 0

    def receive(self, topic, depth):
        return self._queues.pop(topic, [])[-depth:]

    def send(self, topic, data):
        message = messages.decode(topic, data)
        if topic == interface.SPEC:
            self.sim.load(Spec.from_json(message.data))
            self._queues[interface.SCENE] = [
                messages.header(self.sim.world.stamp, self.sim.spec.name)
            ]
        elif topic.name.endswith("joint_command") and not self.sim.stopped:
            arm = topic.name.split("/")[0]
            self.sim.command(arm, 0, message.name, message.position)
            self.commanded += [self.steps] * (arm == "left")

    def go_home(self, answered):
        try:
            answered(True, self.sim.home())
        except InstructMoveError as error:
            answered(False, str(error))

    def obstacle(self):
        return self.missing

    def _publish(self, snapshot):
        scene = self.sim.spec.objects
        for topic, data in sensor_messages(self.robot, (), snapshot, (16, 16)):
            if topic.name.endswith("joint_states"):
                self._queues[topic].append(data)
            elif topic == interface.OBJECTS:
                break
        if self.steps % EVERY == 0:
            poses, first = dict(snapshot.objects), scene[0].id
            poses[first] = Pose(poses[first].position + (0, self.shift, 0), poses[first].quaternion)  # noqa: RUF005
            data = messages.objects(snapshot.stamp, scene, poses, self.warnings)
            self._tracked.append((self.steps + LATE, data))
        if self._tracked and self._tracked[0][0] <= self.steps:
            self._queues[interface.OBJECTS].append(self._tracked.popleft()[1])
        holding = {"holding": self.sim.stopped or self.sim.homing}
        self._queues[interface.DIAGNOSTICS] = [
            messages.diagnostics(0, "/sim_bridge", 0, "stopped" * self.sim.stopped, holding),
            messages.diagnostics(0, "/console", 0, "", {"watched": self.watched}),
        ]
