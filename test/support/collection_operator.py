"""An operator for a collection session, without ROS."""

from contextlib import closing

from instructmove_ros.config import load_config
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.collection_config import CollectionConfig
from teleop.session import CollectionSession, Rig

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


class Operator:
    """Stands at the workflow's outlet, with a recorder that writes each take's file at once."""

    def __init__(self, shelf, robot):
        self.shelf, self.robot, self.now = shelf, robot, 1.0
        self.damaged = False
        self.workflow, self.pending = CollectionSession(COLLECTION, shelf, robot, self), []
        self.wait(0.2)

    def set_scene(self, spec):
        self.spec = spec
        self.pending.append(lambda: self.workflow.scene_is_set(spec.name))

    def begin(self, name, stamp):
        self.start = stamp

    def conclude(self, result):
        with closing(
            EpisodeWriter(
                self.shelf.path / result.episode, self.spec, self.start, load_config(None), "real"
            )
        ) as writer:
            saved = Result.model_validate_json(
                writer.finish(result.model_dump_json(), self.start + result.duration_ns)
            )
        saved = saved.model_copy(update={"damaged": self.damaged})
        self.pending.append(lambda: self.workflow.saved(saved))

    def announce(self, text, kept):
        self.announced = text

    def wait(self, seconds, fault=None, not_ready=None):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            while self.pending:
                self.pending.pop()()
            self.workflow.update(
                Rig(round(self.now * 1e9), self.robot.home, fault, not_ready), self.now
            )

    def take(self, ending, took=0):
        self.workflow.act("next")
        self.wait(2)
        self.workflow.act(ending, took)
        self.wait(1)

    @property
    def kept(self):
        return [(result.instruction, result.take) for result in self.shelf.results.values()]
