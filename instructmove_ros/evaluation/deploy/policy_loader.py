"""Connects to a policy and checks it, in a thread of its own, so that the operator never waits."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.geometry import Array
from instructmove_ros.policies.inference_thread import InferenceThread
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.snapshot import Snapshot

_CALLS = 4  # A bound on a check's length, in warm-ups. Each call has its own, nearer deadline.


class Policy(Protocol):
    """The part of `Executor` that a deployment uses."""

    cameras: tuple[str, ...]

    @property
    def fingerprint(self) -> Fingerprint | None: ...

    def check(self, snapshot: Snapshot, instruction: str) -> list[str]: ...

    def start(self, instruction: str, command: Array) -> None: ...

    def act(self, snapshot: Snapshot) -> Array: ...

    def report(self) -> ExecutionStats | None: ...

    def close(self) -> None: ...


class Idle:
    """Holds the pose. It is for trying out the page, takeover and recording."""

    cameras: tuple[str, ...] = ()
    fingerprint = None

    def check(self, snapshot: Snapshot, instruction: str) -> list[str]:
        return []

    def start(self, instruction: str, command: Array) -> None:
        self._command = command

    def act(self, snapshot: Snapshot) -> Array:
        return self._command

    def report(self) -> None:
        return None

    def close(self) -> None:
        """It holds nothing open."""


class PolicyLoader:
    """One job at a time. While it is `busy`, nothing else may use the policy."""

    def __init__(self, name: str, load: Callable[[], Policy], options: PolicyOptions) -> None:
        self._load, self._caller = load, InferenceThread(name)
        self._timeout = _CALLS * options.warm_up_timeout
        self._job: Future[list[str] | None] | None = None
        self._abandoned = False
        self.policy: Policy | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def connect(self) -> None:
        def job() -> None:
            self.policy = self._load()

        self._job, self._abandoned = self._caller.submit(job, self._timeout), False

    def check(self, policy: Policy, snapshot: Snapshot, instruction: str) -> None:
        self._job = self._caller.submit(lambda: policy.check(snapshot, instruction), self._timeout)
        self._abandoned = False

    def abandon(self) -> None:
        """A check that is under way will not count as passed."""
        self._abandoned = True

    def passed(self) -> list[str] | None:
        """Once, the warnings of a check that has just passed. Raises what a job raised."""
        job, self._job = self._job, None
        if job is None or not self._caller.finished(job):
            self._job = job
            return None
        warnings = job.result()
        return None if self._abandoned else warnings

    def close(self) -> None:
        self._caller.close()
        if self.policy:
            self.policy.close()
