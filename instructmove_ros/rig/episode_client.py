"""The episode client: how a live session has a scene set, and an episode recorded and saved."""

from collections.abc import Iterable

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.result import Result
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.steps import Steps
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.occlusion import MAX_UNTRACKED_TIME
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.judge.world_state import world_state_of
from instructmove_ros.tasks.spec import Spec

_SCENE_TIMEOUT, _SAVE_TIMEOUT = 60.0, 120.0


class EpisodeClient:
    """Speaks to the backend, the tracker and the recorder over the `episode/` topics."""

    def __init__(self, monitor: RigMonitor) -> None:
        self._monitor, self._graph = monitor, monitor.graph
        self._graph.advertise(
            interface.SPEC,
            interface.RECORDER_SPEC,
            interface.INSTRUCTION,
            interface.START,
            interface.VERDICT,
        )
        self._pass_over_old_answers()

    def send_instruction(self, text: str) -> None:
        self._graph.send(interface.INSTRUCTION, messages.text(text))

    def request_scene(self, spec: Spec) -> None:
        """Has a simulator lay the scene out, and the tracker look for its objects afresh."""
        self._graph.send(interface.SPEC, messages.text(spec.model_dump_json()))

    def set_scene(self, spec: Spec) -> Steps[None]:
        """Requests the scene, and waits until the backend says that it stands."""

        def answers() -> list[bytes]:
            received = self._graph.receive(interface.SCENE, 1)
            return [
                d for d in received if messages.decode(interface.SCENE, d).frame_id == spec.name
            ]

        self._pass_over_old_answers()
        self.request_scene(spec)
        (answer,) = yield from self._monitor.until(
            answers, _SCENE_TIMEOUT, lambda: "the backend has not set the scene; launch again"
        )
        self._monitor.new_scene(messages.stamp_of(interface.SCENE, answer))

    def begin(self, spec: Spec, stamp: int) -> None:
        """Begins the episode whose scene has been set."""
        self._graph.send(interface.START, messages.header(stamp, spec.name))

    def begin_in_place(self, spec: Spec, stamp: int) -> None:
        """Begins an episode in the scene as it stands, so only the recorder gets its spec."""
        self._graph.send(interface.RECORDER_SPEC, messages.text(spec.model_dump_json()))
        self.begin(spec, stamp)

    def end(self, result: Result) -> Steps[Result]:
        """Sends the verdict. If a recorder runs, waits for the result as that has stored it,
        whose `episode` is None if the disk failed."""

        def saved() -> Result | None:
            for data in self._graph.receive(interface.SAVED, 1):
                stored = Result.checked(messages.decode(interface.SAVED, data).data, "verdict")
                return stored if stored.name == result.name else None
            return None

        self._pass_over_old_answers()
        result = result.recorded() if self._monitor.recordings else result
        self._graph.send(interface.VERDICT, messages.text(result.model_dump_json()))
        if not self._monitor.recordings:
            return result
        problem = f"{result.name} is not saved; check the disk, and launch again to resume"
        return (yield from self._monitor.until(saved, _SAVE_TIMEOUT, lambda: problem))

    def _pass_over_old_answers(self) -> None:
        for topic in (interface.SCENE, interface.SAVED):
            self._graph.receive(topic, 1)


def judge_snapshots(
    spec: Spec,
    robot: Robot,
    snapshots: Iterable[Snapshot],
    start: int,
    end: int,
    *,
    cut_short: bool = False,
) -> Verdict:
    """Judges an episode once it is over. It also counts as cut short if its end was not seen."""
    seen = [snapshot for snapshot in snapshots if snapshot.stamp >= start]
    unseen = (end - (seen[-1].stamp if seen else start)) / NANOSECONDS
    states = (world_state_of(robot, snapshot, start) for snapshot in seen)
    return judge(spec, states, cut_short=cut_short or unseen > MAX_UNTRACKED_TIME)
