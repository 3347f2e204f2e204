"""An operator for a collection session, without ROS."""

from contextlib import closing

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.data import messages
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.rig.health import OK, WARN
from instructmove_ros.rig.monitor import RigMonitor
from support.fake_graph import FakeGraph
from teleop.collection_end import collect_to_the_end
from teleop.session import CollectionSession

COLLECTION = CollectionConfig(
    backend="real",
    leader="piper",
    tasks=["pick_category"],
    split="seen",
    seed=0,
    episodes=3,
    time_limit=5,
    instructions=["a", "b", "c", "d"],
)


class Operator(FakeGraph):
    """Runs a collection's session, with a recorder that writes each take's file at once."""

    def __init__(self, folder, config=COLLECTION):
        super().__init__()
        self.folder, self.damaged, self.announced = folder, False, ""
        self.ended, self.pose = False, self.robot.home
        self.monitor = RigMonitor(
            self,
            self.robot,
            load_config(None),
            config.backend,
            commands_arms=config.expert_drives,
            recordings=folder.path,
        )
        self.session = CollectionSession(config, folder, self.monitor, self.announce)
        self.begin()

    def begin(self):
        self.steps = self.to_the_end(self.session)
        self.wait(0.2)

    def to_the_end(self, collection):
        report = self.folder.path / "report.html"
        yield from collect_to_the_end(collection, self.session.run, lambda: iter([None]), report)
        self.ended = True

    def on_verdict(self, result):
        start = messages.stamp_of(interface.START, self.last_start)
        path = self.folder.path / result.episode
        with closing(
            EpisodeWriter(path, self.spec, start, load_config(None), Backend.REAL)
        ) as writer:
            saved = Result.model_validate_json(
                writer.finish(result.model_dump_json(), start + result.duration_ns)
            )
        super().on_verdict(saved.model_copy(update={"damaged": self.damaged}))

    def send(self, topic, data):
        if topic == interface.START:
            self.last_start = data
        super().send(topic, data)

    def announce(self, text, kept):
        self.announced = text

    def advance(self, state, fault=None):
        self.publish_rig(state)
        if fault:
            self.report("left_arm", WARN, fault, holding=True)
        self.monitor.tick()
        next(self.steps, None)

    def wait(self, seconds, fault=None, not_ready=None):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.report("teleop", OK, not_ready or "following", engaged=not not_ready)
            self.advance(self.pose, fault)

    def take(self, ending, took=0):
        self.session.act("next")
        self.wait(2)
        self.session.act(ending, took)
        self.wait(1)

    @property
    def kept(self):
        return [(result.instruction, result.take) for result in self.folder.results.values()]
