"""Runs a policy that answers in chunks: when to ask it, which answers to use, and how."""

from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, Self, TypeVar, cast

from instructmove_ros.data.execution_stats import ExecutionLog, ExecutionStats
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint, digest, file_digests
from instructmove_ros.errors import PolicyError
from instructmove_ros.geometry import Array
from instructmove_ros.policies import preflight
from instructmove_ros.policies.cameras import cameras_for
from instructmove_ros.policies.chunking import ChunkPlayer, RowCursor, SmoothChunkPlayer
from instructmove_ros.policies.history import History, PastObservation
from instructmove_ros.policies.inference import Inference, InferenceResult
from instructmove_ros.policies.inference_thread import InferenceThread
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import (
    BadActionError,
    BadShapeError,
    BadUnitsError,
    PolicyClient,
    seed_of,
)
from instructmove_ros.policies.replies import Chunk, SuspectReply, control_periods
from instructmove_ros.policies.space_check import SuspectCounter
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec, Variation

T = TypeVar("T")

_MAX_DISCARDS = 3  # In a row. The arms would otherwise stand until the time limit, and score 0.
_LEAD = 6  # Control periods in which to brake, beyond the latency, that `async` asks ahead by.
_OTHER_PROMPT = "put the green banana in the basket on the left"


@dataclass
class _Request:
    stamp: int  # Of its observation.
    answer: Future[InferenceResult]
    played: int = 0  # Rows played since, by which the answer will be out of date.


class Executor:
    """The `Agent` for a policy client. Unless in real time, `act` and the clock wait for it."""

    def __init__(
        self,
        name: str,
        client: PolicyClient,
        robot: Robot,
        limits: Limits,
        options: PolicyOptions,
        *,
        real_time: bool = False,
        image_size: tuple[int, int] | None = None,
    ) -> None:
        self._name, self._client, self._robot, self._limits = name, client, robot, limits
        self._options, self._real_time = options, real_time
        thread = InferenceThread(name)
        try:
            connecting = partial(client.connect, options.timeout)
            thread.result(thread.submit(connecting, options.warm_up_timeout))
            self.manifest = preflight.resolve_manifest(name, client, options.manifest)
            if self.manifest.robot != robot.name:
                raise PolicyError(f"policy {name} is for {self.manifest.robot}, not {robot.name}")
            self.cameras = cameras_for(name, client, robot, self.manifest)
        except BaseException:
            client.close()
            thread.close()
            raise
        self._inference = Inference(
            name, client, thread, self.cameras, robot, self.manifest, options, image_size
        )
        self._conversions = _digest_of_conversions(self.manifest, options.layout)
        self._warnings: list[str] = []
        self._training_scene = False
        self._request: _Request | None = None
        self._seed = 0
        self.silence = 0
        """Whole seconds for which it has had nothing to play, while it waits for an answer."""

    @property
    def fingerprint(self) -> Fingerprint:
        return self._client.fingerprint.model_copy(update={"manifest": self._conversions})

    def for_batch(self, trials: int, stop: Event) -> list[Self]:
        """Executors that share this one's class, for trials that play side by side in threads.

        Close each as its trial ends, since the others wait for it until `stop` is set.
        """
        executors = [copy(self) for _ in range(trials)]
        inferences = self._inference.for_batch(cast(LocalClient, self._client), trials, stop)
        for executor, inference in zip(executors, inferences, strict=True):
            executor._inference = inference  # noqa: SLF001
        return executors

    def check(self, snapshot: Snapshot, instruction: str, other: str = _OTHER_PROMPT) -> list[str]:
        """Warms the policy up and runs preflight. Returns warnings. `other` is a second prompt."""
        if self._options.preflight == "off":
            return []
        strict = self._options.preflight == "strict"
        try:
            self._warnings = self._preflight(snapshot, instruction, other)
        except BadActionError as error:
            if strict or isinstance(error, BadShapeError | BadUnitsError):
                raise
            self._warnings = [f"it {error.cause}"]
        return self._warnings

    def _preflight(self, snapshot: Snapshot, instruction: str, other: str) -> list[str]:
        def chunk(prompt: str, seed: int) -> Chunk:
            frames = [PastObservation(0, snapshot)] * (len(self._client.history) + 1)
            self._await(self._inference.reset(seed))
            found = self._await(self._inference.request(frames, prompt, seed, snapshot.state)).chunk
            if isinstance(found, SuspectReply):
                raise BadActionError(self._name, found.cause)
            return found

        first = chunk(instruction, 0)
        hazards = list(preflight.hazards(first, snapshot.state, self._robot, self.manifest))
        if hazards and self._options.preflight == "strict":
            raise PolicyError(
                f"policy {self._name} failed preflight: {hazards[0]}. "
                "To run it anyway, set preflight to warn"
            )
        chunks = first, chunk(instruction, 1), chunk(other if other != instruction else "wait", 2)
        warnings = [*hazards, *preflight.prompt_warnings([c.targets for c in chunks])]
        warnings += preflight.camera_warnings(snapshot, self.cameras, self._robot, self.manifest)
        if "://" in self._name and not (self._options.manifest or self.manifest.state):
            warnings.append(preflight.NO_MANIFEST)
        return warnings

    def shift_cameras(self, variation: Variation) -> None:
        """From now on, gives the policy the cameras' poses as this scene has them."""
        self._inference.variation = variation

    def begin(self, spec: Spec) -> None:
        self.shift_cameras(spec.variation)
        self._seed = seed_of(spec.task, spec.split, spec.seed)
        self.start(spec.instruction)
        spans = self.manifest.seeds
        self._training_scene = any(s.contains(spec.task, spec.split, spec.seed) for s in spans)

    def start(self, instruction: str, command: Array | None = None) -> None:
        """Forgets every chunk. Until the first comes it holds `command`, or else the pose."""
        if self._request:
            self._request.answer.cancel()
        self._instruction, self._command = instruction, command
        self._seed = seed_of(self._seed)  # So that a second start does not repeat the first.
        self._resetting, self._request = self._inference.reset(seed_of(self._seed, 0)), None
        self._history = History(self._client.history, self.manifest.rate, self.cameras)
        self._player: ChunkPlayer | None = None
        self._log, self._suspects = ExecutionLog(self._robot), SuspectCounter()
        self._request_at = self._discards = self._starved = self.silence = 0

    @property
    def wants_images(self) -> bool:
        if self._request:  # The answer may be short, and the next request soon.
            return self._history.span > 0
        return self._steps_until_request <= self._history.span

    @property
    def _steps_until_request(self) -> int:
        return self._player.remaining - self._request_at if self._player else 0

    def act(self, snapshot: Snapshot) -> Array:
        if self._player is None:
            held = snapshot.state.copy() if self._command is None else self._command
            smooth = self._options.execution == "async"
            self._player = (
                SmoothChunkPlayer(held, self._robot, self._limits) if smooth else ChunkPlayer(held)
            )
            self._cursor = RowCursor(self._robot, held)
        if self.wants_images:
            self._history.add(snapshot)
        if self._request is None and self._steps_until_request <= 0:
            frames, origin = self._history.frames(), self._cursor.origin(snapshot.state)
            cut = self._options.horizon if self._options.execution == "sync" else None
            answer = self._inference.request(frames, self._instruction, self._seed, origin, cut)
            self._request = _Request(snapshot.stamp, answer)
        if self._request:
            self._receive(self._request, self._player, snapshot.stamp)
        self._starved = 0 if self._player.remaining else self._starved + 1
        self.silence = self._starved // CONTROL_RATE
        if not self._player.remaining:
            self._log.idle_periods += 1
        elif self._request:
            self._request.played += 1
        self._log.unreachable += self._cursor.step()
        self._log.actions.append(self._player.step())
        return self._log.actions[-1].copy()

    def await_server(self) -> None:
        """Reconnects now, so that a restarted server costs the next episode none of its time."""
        self._await(self._inference.reset(0))

    def check_answered(self) -> None:
        """Raises if an episode's time ran out because the policy did not answer."""
        if self._request:
            self._await(self._resetting)
            with suppress(BadActionError):  # It came too late to be played.
                self._await(self._request.answer)
        if not self.report().chunks:
            raise PolicyError(
                f"policy {self._name} gave no chunk within the time limit; "
                "leave preflight on, which warms it up"
            )

    def report(self) -> ExecutionStats:
        """The latency and smoothness of the episode since `start`."""
        report = self._log.report(self._options.execution, self._warnings)
        notes = {"training_scene": self._training_scene, "action_space": self.manifest.action_space}
        return report.model_copy(update=notes)

    def close(self) -> None:
        self._inference.close()

    def _await(self, future: Future[T]) -> T:
        return self._inference.thread.result(future)

    def _receive(self, request: _Request, player: ChunkPlayer, now: int) -> None:
        awaited: list[Future[Any]] = [self._resetting, request.answer]
        for future in awaited:
            if self._real_time and not self._inference.thread.finished(future):
                return
            self._await(future)
        answer, latency = request.answer.result(), self._options.latency
        age = (now - request.stamp) / NANOSECONDS
        if age + 1e-6 < (sum(answer.seconds.values()) if latency == "measured" else latency):
            return
        self._request = None
        for stage, seconds in (answer.seconds | {"age": age}).items():
            self._log.seconds[stage].append(seconds)
        if isinstance(answer.chunk, SuspectReply):
            if self._suspects.add(answer.chunk.action):
                raise PolicyError(f"policy {self._name} {answer.chunk.cause}")
            self._log.discarded += 1
            self._log.warn("a chunk looked like another action space, and was not played")
            return
        self._suspects.clear()
        if age > self._options.oldest or request.played >= len(answer.chunk.targets):
            self._discard(age)
        else:
            self._play(answer.chunk, request.played, age, player)

    def _play(self, chunk: Chunk, stale: int, age: float, player: ChunkPlayer) -> None:
        self._log.add_chunk(chunk.targets[stale] - player.upcoming)
        self._discards = 0
        player.set_chunk(chunk.targets[stale:])
        self._cursor.set_chunk(chunk, stale)
        if self._options.execution == "sync":
            return
        rows, length = self._options.horizon, len(chunk.targets)
        if length < 2 * age * CONTROL_RATE:
            self._log.warn(
                "a chunk lasts less than twice the latency, so the robot waits between chunks; "
                "use longer chunks, or sync execution"
            )
        unplayed = length - (control_periods(rows, self.manifest) if rows else length // 2)
        self._request_at = max(unplayed, round(age * CONTROL_RATE) + _LEAD)

    def _discard(self, age: float) -> None:
        self._log.discarded += 1
        self._discards += 1
        if self._discards >= _MAX_DISCARDS:
            raise PolicyError(
                f"policy {self._name} answered too late {self._discards} times running, last "
                f"after {age:.2f} s; start a new run with a higher max_age, or with sync"
            )


def _digest_of_conversions(manifest: Manifest, layout: str) -> str:
    """A hash of the manifest, and of the layout's content if that is a file."""
    files = filter(Path.is_file, [Path(layout.strip()).expanduser()])
    return digest((manifest.model_dump(exclude_defaults=True), file_digests(files)))
