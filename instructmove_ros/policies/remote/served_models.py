"""The loaded copies of a served policy, and which of them answers a client.

The policy runs in a single thread, so its calls never overlap and health checks never wait.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial

from instructmove_ros.errors import PolicyError
from instructmove_ros.policies.inference_thread import InferenceThread
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.policy import Observation, Reply

NO_LIMIT = float("inf")
_MAX_BATCH_WAIT = 0.5  # Seconds. A first call may have taken minutes.


class ModelPerClient:
    """A copy of the policy for each client. A client that has left passes its copy on."""

    def __init__(
        self, first: LocalClient, load: Callable[[], LocalClient], thread: InferenceThread
    ) -> None:
        self._fingerprint, self._load, self._thread = first.fingerprint, load, thread
        self._free, self._taken = [first], dict[Hashable, LocalClient]()

    async def answer(self, client: Hashable, observation: Observation, clients: int) -> Reply:
        call = partial(self._infer, client, observation)
        return await asyncio.wrap_future(self._thread.submit(call, NO_LIMIT))

    def release(self, client: Hashable) -> None:
        def call() -> None:
            if model := self._taken.pop(client, None):
                self._free.append(model)

        self._thread.submit(call, NO_LIMIT)

    def _infer(self, client: Hashable, observation: Observation) -> Reply:
        if client not in self._taken:
            self._taken[client] = self._free.pop() if self._free else self._load_another()
            self._taken[client].reset(NO_LIMIT, observation.seed)
        return self._taken[client].infer(observation, NO_LIMIT)

    def _load_another(self) -> LocalClient:
        model = self._load()
        if changes := self._fingerprint.differences(model.fingerprint):
            raise PolicyError(f"the policy has changed since it was served ({changes}); serve anew")
        return model


class SharedModel:
    """One copy for all clients. Requests that wait together are answered in one call."""

    def __init__(self, model: LocalClient, batch: int, thread: InferenceThread) -> None:
        model.require_batches()
        thread.submit(partial(model.reset, NO_LIMIT), NO_LIMIT).result()
        self._model, self._batch, self._thread = model, batch, thread
        self._waiting: list[tuple[Observation, asyncio.Future[Reply]]] = []
        self._clients, self._last_duration = 0, 0.0
        self._arrived = asyncio.Event()
        self._working: asyncio.Task[None] | None = None

    async def answer(self, client: Hashable, observation: Observation, clients: int) -> Reply:
        """Queues a request. `clients` is how many have asked anything, and are still connected."""
        reply: asyncio.Future[Reply] = asyncio.Future()
        self._waiting.append((observation, reply))
        self._clients = clients
        self._arrived.set()
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return await reply

    def release(self, client: Hashable) -> None:
        self._clients -= 1
        self._arrived.set()

    async def _work(self) -> None:
        while self._waiting:
            await self._gather()
            waiting = [each for each in self._waiting if not each[1].cancelled()]
            batch, self._waiting = waiting[: self._batch], waiting[self._batch :]
            if batch:
                await self._answer_all(batch)

    async def _gather(self) -> None:
        """Waits for the other clients, for as long as a second call would keep them waiting."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._last_duration):
                while len(self._waiting) < min(self._batch, self._clients):
                    self._arrived.clear()
                    await self._arrived.wait()

    async def _answer_all(self, batch: list[tuple[Observation, asyncio.Future[Reply]]]) -> None:
        call = partial(self._model.infer_batch, [observation for observation, _ in batch])
        began = time.monotonic()
        try:
            replies = await asyncio.wrap_future(self._thread.submit(call, NO_LIMIT))
        except PolicyError as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
            return
        self._last_duration = min(time.monotonic() - began, _MAX_BATCH_WAIT)
        for (_, future), reply in zip(batch, replies, strict=True):
            if not future.cancelled():
                future.set_result(reply)
