"""Runs a policy that answers in chunks: when to ask it, which answers to use, and how."""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from instructmove_ros.geometry import Array
from instructmove_ros.learning.manifest import Manifest
from instructmove_ros.policies import preflight
from instructmove_ros.policies.caller import Caller
from instructmove_ros.policies.link import Link, PolicyError
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.playback import Playback, SmoothPlayback
from instructmove_ros.policies.timing import Execution, Log
from instructmove_ros.policies.translation import chunk_of, observe, periods
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec

_MAX_DISCARDS = 3  # In a row. The arms would otherwise stand until the time limit, and score 0.
_LEAD = 6  # Control periods in which to brake, beyond the latency, that `async` asks ahead by.
_OTHER_PROMPT = "put the green banana in the basket on the left"


@dataclass(frozen=True, eq=False)
class _Answer:
    chunk: Array
    seconds: dict[str, float]
    """By stage."""


@dataclass
class _Request:
    stamp: int
    """Of its observation."""
    answer: Future[_Answer]
    played: int = 0
    """Rows played since, by which the answer will be out of date."""


class Executor:
    """In real time `act` never waits. Otherwise it does, and the episode's clock with it."""

    def __init__(
        self,
        name: str,
        link: Link,
        robot: Robot,
        limits: Limits,
        options: PolicyOptions,
        *,
        real_time: bool = False,
    ) -> None:
        self._name, self._link, self._robot, self._limits = name, link, robot, limits
        self._options, self._real_time = options, real_time
        stated = options.manifest and Manifest.read(options.manifest)
        self._caller = Caller(name)
        try:
            connecting = partial(link.connect, options.timeout)
            self._caller.result(self._caller.submit(connecting, options.warm_up_timeout))
            self.cameras, self._manifest = link.cameras, stated or link.manifest
            if self._manifest.robot != robot.name:
                raise PolicyError(f"policy {name} is for {self._manifest.robot}, not {robot.name}")
        except BaseException:
            self.close()
            raise
        self._warnings: list[str] = []
        self._familiar: list[str] = []
        self._request: _Request | None = None
        self._warm = False

    def check(self, snapshot: Snapshot, instruction: str, other: str = _OTHER_PROMPT) -> list[str]:
        """Warms the policy up and runs preflight. Returns warnings. `other` is a second prompt."""
        if self._options.preflight == "off":
            return []

        def chunk(prompt: str) -> Array:
            self._caller.result(self._reset())
            return self._caller.result(self._ask(snapshot, prompt)).chunk

        first = chunk(instruction)
        hazards = list(preflight.hazards(first[0], snapshot.state, self._robot, self._manifest))
        if hazards and self._options.preflight == "strict":
            raise PolicyError(
                f"policy {self._name} failed preflight: {hazards[0]}. "
                "To run it anyway, set preflight to warn"
            )
        chunks = first, chunk(instruction), chunk(other if other != instruction else "wait")
        self._warnings = [*hazards, *preflight.doubts(chunks, snapshot, self._manifest)]
        if "://" in self._name and not (self._options.manifest or self._manifest.state):
            self._warnings.append(
                "the server sent no manifest, so the protocol's usual rate, gripper and picture "
                "size are assumed; name the export that it was trained on as its manifest"
            )
        return self._warnings

    def begin(self, spec: Spec) -> None:
        self.start(spec.instruction)
        self._familiar = [
            f"it was trained on seeds {span.low} to {span.high} of {span.task}, so it may know "
            "these scenes; evaluate with another seed"
            for span in self._manifest.seeds
            if span.holds(spec.task, spec.split, spec.seed)
        ]

    def start(self, instruction: str, command: Array | None = None) -> None:
        """Forgets every chunk. Until the first comes it holds `command`, or else the pose."""
        if self._request:
            self._request.answer.cancel()
        self._instruction, self._command = instruction, command
        self._resetting, self._request = self._reset(), None
        self._playback: Playback | None = None
        self._log = Log(self._robot)
        self._ask_at = self._discards = 0

    @property
    def wants_pictures(self) -> bool:
        return self._request is None and (
            self._playback is None or self._playback.remaining <= self._ask_at
        )

    def act(self, snapshot: Snapshot) -> Array:
        if self._playback is None:
            held = snapshot.state.copy() if self._command is None else self._command
            smooth = self._options.execution == "async"
            self._playback = (
                SmoothPlayback(held, self._robot, self._limits) if smooth else Playback(held)
            )
        if self.wants_pictures:
            self._request = _Request(snapshot.stamp, self._ask(snapshot, self._instruction))
        if self._request:
            self._receive(self._request, self._playback, snapshot.stamp)
        if not self._playback.remaining:
            self._log.idle_periods += 1
        elif self._request:
            self._request.played += 1
        self._log.actions.append(self._playback.step())
        return self._log.actions[-1].copy()

    def await_server(self) -> None:
        """Reconnects now, so that a restarted server costs the next episode none of its time."""
        self._caller.result(self._reset())

    def settle(self) -> None:
        """For when time has run out. Raises if that was for want of an answer."""
        if self._request:
            self._caller.result(self._resetting)
            self._caller.result(self._request.answer)
        if not self.report().chunks:
            raise PolicyError(
                f"policy {self._name} gave no chunk within the time limit; "
                "leave preflight on, which warms it up"
            )

    def report(self) -> Execution:
        """On the episode since `start`."""
        return self._log.report(self._options.execution, self._warnings + self._familiar)

    def close(self) -> None:
        self._caller.close()
        self._link.close()

    def _reset(self) -> Future[None]:
        timeout = self._options.timeout
        return self._caller.submit(partial(self._link.reset, timeout), timeout)

    def _ask(self, snapshot: Snapshot, prompt: str) -> Future[_Answer]:
        timeout = self._options.timeout if self._warm else self._options.warm_up_timeout
        self._warm = True

        def call() -> _Answer:
            began = time.monotonic()
            observation = observe(snapshot, prompt, self.cameras, self._robot, self._manifest)
            sent = time.monotonic()
            reply = self._link.infer(observation, timeout)
            trip = time.monotonic() - sent
            inference = trip if reply.inference is None else min(max(0, reply.inference), trip)
            return _Answer(
                chunk_of(reply.actions, self._name, self._robot, self._manifest),
                {"prepare": sent - began, "network": trip - inference, "inference": inference},
            )

        return self._caller.submit(call, timeout)

    def _receive(self, request: _Request, playback: Playback, now: int) -> None:
        awaited: list[Future[Any]] = [self._resetting, request.answer]
        for future in awaited:
            if self._real_time and not self._caller.finished(future):
                return
            self._caller.result(future)
        answer, latency = request.answer.result(), self._options.latency
        age = (now - request.stamp) / NANOSECONDS
        if age + 1e-6 < (sum(answer.seconds.values()) if latency == "measured" else latency):
            return
        self._request = None
        for stage, seconds in (answer.seconds | {"age": age}).items():
            self._log.seconds[stage].append(seconds)
        if age > self._options.oldest or request.played >= len(answer.chunk):
            self._discard(age)
        else:
            self._play(answer.chunk, request.played, age, playback)

    def _play(self, chunk: Array, stale: int, age: float, playback: Playback) -> None:
        horizon = self._options.horizon and periods(self._options.horizon, self._manifest)
        self._log.note_chunk(chunk[stale] - playback.upcoming)
        self._discards = 0
        if self._options.execution == "sync":
            playback.take(chunk[:horizon])
            return
        playback.take(chunk[stale:])
        if len(chunk) < 2 * age * CONTROL_RATE:
            self._log.warn(
                "a chunk lasts less than twice the latency, so the arms wait between chunks; "
                "use longer chunks, or sync execution"
            )
        unplayed = len(chunk) - (horizon or len(chunk) // 2)
        self._ask_at = max(unplayed, round(age * CONTROL_RATE) + _LEAD)

    def _discard(self, age: float) -> None:
        self._log.discarded += 1
        self._discards += 1
        if self._discards >= _MAX_DISCARDS:
            raise PolicyError(
                f"policy {self._name} answered too late {self._discards} times running, last "
                f"after {age:.2f} s; start a new run with a higher max_age, or with sync"
            )
