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
_LONGEST_GATHERING = 0.5  # Seconds. A first call may have taken minutes.


class Instances:
    """One for each client. A client that has left passes its own on."""

    def __init__(
        self, first: LocalClient, load: Callable[[], LocalClient], caller: InferenceThread
    ) -> None:
        self._fingerprint, self._load, self._caller = first.fingerprint, load, caller
        self._free, self._taken = [first], dict[Hashable, LocalClient]()

    async def answer(self, client: Hashable, observation: Observation, clients: int) -> Reply:
        call = partial(self._infer, client, observation)
        return await asyncio.wrap_future(self._caller.submit(call, NO_LIMIT))

    def release(self, client: Hashable) -> None:
        def call() -> None:
            if link := self._taken.pop(client, None):
                self._free.append(link)

        self._caller.submit(call, NO_LIMIT)

    def _infer(self, client: Hashable, observation: Observation) -> Reply:
        if client not in self._taken:
            self._taken[client] = self._free.pop() if self._free else self._another()
            self._taken[client].reset(NO_LIMIT, observation.seed)
        return self._taken[client].infer(observation, NO_LIMIT)

    def _another(self) -> LocalClient:
        link = self._load()
        if changes := self._fingerprint.differences(link.fingerprint):
            raise PolicyError(f"the policy has changed since it was served ({changes}); serve anew")
        return link


class SharedModel:
    """One for all clients. Requests that wait together are answered in one call."""

    def __init__(self, link: LocalClient, batch: int, caller: InferenceThread) -> None:
        link.require_batches()
        caller.submit(partial(link.reset, NO_LIMIT), NO_LIMIT).result()
        self._link, self._batch, self._caller = link, batch, caller
        self._waiting: list[tuple[Observation, asyncio.Future[Reply]]] = []
        self._clients, self._last_duration = 0, 0.0
        self._arrived = asyncio.Event()
        self._working: asyncio.Task[None] | None = None

    async def answer(self, client: Hashable, observation: Observation, clients: int) -> Reply:
        """`clients` is how many have asked anything, and are still connected."""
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
        call = partial(self._link.infer_batch, [observation for observation, _ in batch])
        began = time.monotonic()
        try:
            replies = await asyncio.wrap_future(self._caller.submit(call, NO_LIMIT))
        except PolicyError as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
            return
        self._last_duration = min(time.monotonic() - began, _LONGEST_GATHERING)
        for (_, future), reply in zip(batch, replies, strict=True):
            if not future.cancelled():
                future.set_result(reply)
