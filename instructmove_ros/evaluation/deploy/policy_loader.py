"""Connects to a policy and checks it, in a thread of its own, so that the operator never waits."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from instructmove_ros.geometry import Array
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.inference_thread import InferenceThread
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.rig.steps import Steps
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Variation

_CALLS = 4  # A bound on a check's length, in warm-ups. Each call has its own, nearer deadline.


class Idle:
    """A policy that holds the pose, for trying out the page, takeover and recording."""

    cameras: tuple[str, ...] = ()
    fingerprint, silence = None, 0

    def shift_cameras(self, variation: Variation) -> None:
        """It looks through none."""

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


DeployedPolicy = Executor | Idle


class PolicyLoader:
    """Loads and checks a policy in a thread. While it is `busy`, nothing else may use that."""

    def __init__(
        self, name: str, load: Callable[[], DeployedPolicy], options: PolicyOptions
    ) -> None:
        self._load, self._thread = load, InferenceThread(name)
        self._timeout = _CALLS * options.warm_up_timeout
        self._job: Future[Any] | None = None
        self.policy: DeployedPolicy | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def poll(self) -> None:
        """Call it in every period. It raises what a job raised, or once a job is overdue."""
        job, self._job = self._job, None
        if job and self._thread.finished(job):
            job.result()
        else:
            self._job = job

    def connect(self) -> None:
        def load() -> None:
            self.policy = self._load()

        self._job = self._thread.submit(load, self._timeout)

    def await_policy(self) -> Steps[DeployedPolicy]:
        """Waits until the policy is free, and connects again if that had failed."""
        while self.busy or self.policy is None:
            if not self.busy:
                self.connect()
            yield
        return self.policy

    def check(
        self, policy: DeployedPolicy, snapshot: Snapshot, instruction: str
    ) -> Steps[list[str]]:
        """Runs the preflight, and returns its warnings. If it fails, `poll` raises."""
        self._job = job = self._thread.submit(
            lambda: policy.check(snapshot, instruction), self._timeout
        )
        while self.busy:
            yield
        return job.result()

    def close(self) -> None:
        self._thread.close()
        if self.policy:
            self.policy.close()
