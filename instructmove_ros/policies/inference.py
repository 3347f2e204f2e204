"""Asks a policy for chunks, under a deadline and in the policy's own units."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from typing import Self

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.geometry import Array
from instructmove_ros.policies.batching import BatchedChannel, Batcher
from instructmove_ros.policies.history import PastObservation
from instructmove_ros.policies.inference_thread import InferenceThread, InlineInference
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import BadShapeError, Channel, Observation, Reply
from instructmove_ros.policies.replies import Chunk, ReplyReader, SuspectReply
from instructmove_ros.policies.transforms import to_observation
from instructmove_ros.robot.action_spaces import HAND_SPACES
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.spec import Variation


@dataclass(frozen=True, eq=False)
class InferenceResult:
    """A chunk, or the reason not to play it, and the time that it took."""

    chunk: Chunk | SuspectReply
    seconds: dict[str, float]  # By stage.


@dataclass
class Inference:
    """Calls one connected policy. Each call returns a future, to wait for with `thread`."""

    name: str
    channel: Channel
    thread: InferenceThread | InlineInference
    cameras: tuple[str, ...]
    robot: Robot
    manifest: Manifest
    options: PolicyOptions
    image_size: tuple[int, int] | None = None
    variation: Variation = field(default_factory=Variation)
    """The scene's, which may have shifted the cameras."""
    _warm: bool = False

    def reset(self, seed: int) -> Future[None]:
        timeout = self.options.timeout
        return self.thread.submit(partial(self.channel.reset, timeout, seed), timeout)

    def request(
        self,
        frames: Sequence[PastObservation],
        prompt: str,
        seed: int,
        origin: Array,
        horizon: int | None = None,
    ) -> Future[InferenceResult]:
        """`origin` is the joint target that the answer goes on from, and `horizon` cuts it."""
        timeout, robot = self._next_timeout(), self.variation.applied_to(self.robot)
        reader = ReplyReader(self.name, self.robot, self.manifest, horizon)

        def call() -> InferenceResult:
            began = time.monotonic()
            observation = to_observation(
                frames, prompt, seed, self.cameras, robot, self.manifest, self.image_size
            )
            sent = time.monotonic()
            reply = self.channel.infer(observation, timeout)
            if reply.fault:
                raise BadShapeError(self.name, reply.fault)
            trip = time.monotonic() - sent
            inference = trip if reply.inference is None else min(max(0, reply.inference), trip)
            seconds = {"prepare": sent - began, "network": trip - inference, "inference": inference}
            chunk = reader.read(reply.actions, frames[-1].snapshot.state, origin)
            if self.manifest.action_space in HAND_SPACES:
                seconds["kinematics"] = time.monotonic() - sent - trip
            return InferenceResult(chunk, seconds)

        return self.thread.submit(call, timeout)

    def for_batch(self, client: LocalClient, trials: int, stop: Event) -> list[Self]:
        """A copy for each trial of a batch. The deadline is the shared call's, not a trial's."""

        def infer(observations: list[Observation]) -> list[Reply]:
            call = partial(client.infer_batch, observations)
            return self.thread.result(self.thread.submit(call, self._next_timeout()))

        client.require_batches()
        self.thread.result(self.reset(0))
        self._warm = False  # A model may have to be compiled again for the batch's size.
        batcher = Batcher(infer, trials, stop)
        return [
            replace(self, channel=BatchedChannel(batcher, trial), thread=InlineInference())
            for trial in range(trials)
        ]

    def close(self) -> None:
        self.channel.close()  # First, since that ends a call to a server.
        self.thread.close()

    def _next_timeout(self) -> float:
        warm, self._warm = self._warm, True
        return self.options.timeout if warm else self.options.warm_up_timeout
