"""A deployment's episodes, from each one's start to its result line."""

from itertools import count

from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.data.result import Result, StopReason
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.evaluation.deploy.config import DeployConfig
from instructmove_ros.rig.console.status import Outcome
from instructmove_ros.rig.episode_client import EpisodeClient
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.outcomes import cut_short_by, problems_of
from instructmove_ros.rig.steps import Steps
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.spec import Spec, episode_name
from instructmove_ros.tasks.user_instructions import OWN_TASK

_ENDINGS = {"kept": "finished", "time_limit": "reached the time limit"}
_WHY = {
    "kept": "you ended the run",
    "time_limit": "the run reached its time limit",
    "error": "the policy gave an error",
}


class EpisodeLog:
    """Names, begins and saves each episode. With a folder, all are kept, however they ended."""

    def __init__(
        self, config: DeployConfig, folder: ResultsFolder | None, monitor: RigMonitor
    ) -> None:
        self._config, self._folder, self._monitor = config, folder, monitor
        self.client = EpisodeClient(monitor)
        self._start = self._take = 0
        self._fingerprint: Fingerprint | None = None
        self.running: Spec | None = None
        self.unsaved: Result | None = None
        self.count = 0
        self.last, self.problems = "", tuple[str, ...]()
        self.outcome: Outcome | None = None

    @property
    def seconds(self) -> float:
        """How long the running episode has lasted."""
        return (self._monitor.status.stamp - self._start) / NANOSECONDS if self.running else 0

    def check_policy(self, fingerprint: Fingerprint | None) -> None:
        """Call it before a policy gets the arms. A folder holds the episodes of one policy."""
        if self._folder:
            self._folder.check_policy(self._config.label, fingerprint)
        self._fingerprint = fingerprint

    def begin(self, scene: Spec | None, instruction: str) -> None:
        seed = scene.seed if scene else self._config.seed
        self._take = next(t for t in count(self._take + 1) if self._is_free(seed, t))
        self.running = self._config.episode_spec(
            scene, instruction, self._take, self._monitor.state
        )
        self._start = self._monitor.status.stamp
        self.client.send_instruction(instruction)
        self.client.begin_in_place(self.running, self._start)
        print(f'{self.running.name} started: "{instruction}"')

    def end(self, reason: StopReason, cause: str, timing: ExecutionStats | None) -> None:
        """Ends the running episode, if there is one, and leaves its result in `unsaved`."""
        spec, self.running = self.running, None
        if spec is None:
            return
        result = Result.of(
            spec,
            judge(spec, ()),
            policy=self._config.label,
            backend=self._config.backend,
            duration_ns=max(self._monitor.status.stamp - self._start, 0),
            stop_reason=reason,
        )
        problems = (f"was cut short: {cause}",) if cause else ()
        notes = {"timing": timing, "problems": problems, "fingerprint": self._fingerprint}
        self.unsaved = result.model_copy(update=notes)

    def save(self) -> Steps[None]:
        if self.unsaved is None:
            return
        result = yield from self.client.end(self.unsaved)
        if self._folder:
            self._folder.add(result)
        self.unsaved, self.count = None, self.count + 1
        self.last, self.outcome = f"{result.name}, {result.duration:.1f} s", self._outcome(result)
        self.problems = problems_of(result, said=cut_short_by(result))
        ending = _ENDINGS.get(result.stop_reason, "ended")
        problems = "".join(f"\n  it {problem}" for problem in result.problems)
        if result.timing and (periods := result.timing.unreachable):
            problems += f"\n  a hand's pose was out of reach in {periods} control periods"
        print(f"{result.name} {ending} after {result.duration:.1f} s{problems}")

    def _outcome(self, result: Result) -> Outcome:
        why = _WHY.get(result.stop_reason) or cut_short_by(result)
        if self._folder is None:  # Nothing is kept, and nothing judges a run.
            return Outcome(number=self.count, verdict="unknown", why=why)
        if result.episode is None:
            return Outcome(number=self.count, fate="lost", why="its recording could not be saved")
        return Outcome(number=self.count, why=why)

    def _is_free(self, seed: int, take: int) -> bool:
        return self._folder is None or self._folder.is_unused(episode_name(OWN_TASK, seed, take))
