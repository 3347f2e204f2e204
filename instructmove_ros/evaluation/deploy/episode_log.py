"""A deployment's runs, from each one's start to its result line."""

from itertools import count
from typing import Protocol

from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.data.result import Result, StopReason
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.deploy.config import DeployConfig
from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.spec import Spec, episode_name
from instructmove_ros.tasks.user_instructions import OWN_TASK

_SAVE_TIMEOUT = 120.0
_ENDINGS = {"kept": "finished", "time_limit": "reached the time limit"}


class Outlet(Protocol):
    def begin(self, spec: Spec, stamp: int) -> None: ...

    def conclude(self, result: Result) -> None: ...

    def announce(self, text: str) -> None: ...


class EpisodeLog:
    """Without a folder, nothing is recorded. With one, every run is kept, however it ended."""

    def __init__(self, plan: DeployConfig, folder: ResultsFolder | None, outlet: Outlet) -> None:
        self._plan, self._folder, self._outlet = plan, folder, outlet
        self._start, self._take, self._deadline = 0, 0, 0.0
        self._fingerprint: Fingerprint | None = None
        self.running: Spec | None = None
        self.saving: str | None = None
        self.count = 0
        self.last, self.problems = "", tuple[str, ...]()

    def seconds(self, stamp: int) -> float:
        return (stamp - self._start) / NANOSECONDS if self.running else 0

    def check_policy(self, fingerprint: Fingerprint | None) -> None:
        """Call before it gets the arms. A folder holds the runs of one policy."""
        if self._folder:
            self._folder.check_policy(self._plan.label, fingerprint)
        self._fingerprint = fingerprint

    def begin(self, scene: Spec | None, instruction: str, stamp: int, state: Array) -> None:
        seed = scene.seed if scene else self._plan.seed
        self._take = next(t for t in count(self._take + 1) if self._is_free(seed, t))
        self.running = self._plan.run_spec(scene, instruction, self._take, state)
        self._start = stamp
        self._outlet.begin(self.running, stamp)
        self._outlet.announce(f'{self.running.name} started: "{instruction}"')

    def end(
        self, reason: StopReason, cause: str, timing: ExecutionStats | None, stamp: int, now: float
    ) -> None:
        spec, self.running = self.running, None
        if spec is None:
            return
        result = Result.of(
            spec,
            judge(spec, ()),
            policy=self._plan.label,
            backend=self._plan.backend,
            duration_ns=max(stamp - self._start, 0),
            stop_reason=reason,
        )
        problems = (f"was cut short: {cause}",) if cause else ()
        notes = {"timing": timing, "problems": problems, "fingerprint": self._fingerprint}
        result = result.model_copy(update=notes)
        self.saving, self._deadline = spec.name, now + _SAVE_TIMEOUT
        self._outlet.conclude(result.recorded() if self._folder else result)
        if self._folder is None:
            self.saved(result)

    def saved(self, result: Result) -> None:
        if result.name != self.saving:
            return
        if self._folder:
            self._folder.add(result)
        self.saving, self.count, self.problems = None, self.count + 1, result.problems
        ending = _ENDINGS.get(result.stop_reason, "ended")
        self.last = f"{result.name} {ending} after {result.duration:.1f} s"
        self._outlet.announce(self.last + "".join(f"\n  it {p}" for p in result.problems))

    def check_deadline(self, now: float) -> None:
        if self.saving and now > self._deadline:
            raise InstructMoveError(f"{self.saving} was not saved in time; check the disk")

    def _is_free(self, seed: int, take: int) -> bool:
        return self._folder is None or self._folder.is_unused(episode_name(OWN_TASK, seed, take))
