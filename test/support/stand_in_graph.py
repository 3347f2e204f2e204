"""A simulation behind the evaluator's `Graph`, on a clock of its own, with a poor tracker."""

from collections import deque

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.streams import sensor_messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.session import TrialSession
from instructmove_ros.geometry import Pose
from sim_bridge.backend import SimBackend
from support.fake_graph import FakeGraph

EVERY, LATE = 6, 9  # Control periods: the tracker gives 5 Hz, 0.3 s late.


class StandInGraph(FakeGraph):
    """The operator is a generator, which is resumed once in each control period."""

    def __init__(self, run):
        super().__init__()
        self.run = run
        self.sim = SimBackend(self.robot, run.config, (16, 16), next(run.assignments()).spec)
        self.steps, self.status = 0, None
        self.watched, self.warnings, self.shift = True, (), 0.0
        self.shown, self.commanded = [], []
        self._tracked = deque()

    def conduct(self, out, operator):
        self._operator = operator
        self.session = session = TrialSession(self, self.run, out, None, guided=True)
        self.prompts = session.prompts
        try:
            session.run()
        finally:
            self.sim.close()

    def until(self, state, action=None, seconds=40):
        """Waits for the page to show a state, and to offer an action, which it then takes."""
        deadline = self.now + seconds
        while self.status.state != state or (action and action not in self.status.actions):
            assert self.now < deadline, self.status
            yield
        if action and action != "override":
            self.prompts.press(action)
            yield

    def stays(self, state, seconds):
        for _ in range(round(seconds * 30)):
            assert self.status.state == state
            yield

    def pause(self):
        self.now, self.steps = self.now + 1 / 30, self.steps + 1
        self.sim.step()
        self._publish(self.sim.observe(()))
        self.status = self.session.status(self.now)
        self.shown.append(self.status)
        self.session.refuse_rival(self.status.state, reversals=100 * (self.publishers - 1))
        if self.status.hands:
            assert not self.sim.homing
        next(self._operator, None)
        return self.now, 0

    def on_spec(self, spec):
        self.sim.load(spec)
        self.incoming[interface.SCENE] = [messages.header(self.sim.world.stamp, spec.name)]

    def on_command(self, action):
        if self.sim.stopped:
            return
        for name, arm in self.robot.arms.items():
            given = ~np.isnan(action[arm.span])
            self.sim.command(name, 0, np.array(arm.joint_names)[given], action[arm.span][given])
        self.commanded.append(self.steps)

    def call(self, service, answered):
        try:
            answered(True, getattr(self.sim, service)())
        except InstructMoveError as error:
            answered(False, str(error))

    def _publish(self, snapshot):
        scene = self.sim.spec.objects
        for topic, data in sensor_messages(self.robot, (), snapshot, (16, 16)):
            if topic.name.endswith("joint_states"):
                self.incoming[topic].append(data)
            elif topic == interface.OBJECTS:
                break
        if self.steps % EVERY == 0:
            poses, first = dict(snapshot.objects), scene[0].id
            poses[first] = Pose(poses[first].position + (0, self.shift, 0), poses[first].quaternion)  # noqa: RUF005
            data = messages.objects(snapshot.stamp, scene, poses, self.warnings)
            self._tracked.append((self.steps + LATE, data))
        if self._tracked and self._tracked[0][0] <= self.steps:
            self.incoming[interface.OBJECTS].append(self._tracked.popleft()[1])
        holding = {"holding": self.sim.stopped or self.sim.homing}
        summary = "stopped" if self.sim.stopped else "homing" if self.sim.homing else "running"
        self.publish_states(*map(self.sim.state_of, self.robot.arms))
        self.incoming[interface.DIAGNOSTICS] = [
            messages.diagnostics(0, "/sim_bridge", 0, summary, holding),
            messages.diagnostics(0, "/console", 0, "", {"watched": self.watched}),
        ]
