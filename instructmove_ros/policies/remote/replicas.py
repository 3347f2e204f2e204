"""Shares the servers of a policy among workers, an episode at a time.

A worker takes a slot at a server by locking a file. That holds across shards and machines, and for
as long as the worker lives, even if it has been given up for dead.
"""

import socket
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import IO, Self, TypeVar

from instructmove_ros.data.policy_fingerprint import digest
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import PolicyClient
from instructmove_ros.policies.remote import check_url, remote_client
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.base import RemoteClient
from instructmove_ros.policies.remote.errors import quoted
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.utils.locks import try_lock
from instructmove_ros.utils.parallel.pool import STALL_TIMEOUT
from instructmove_ros.utils.parallel.staging import create_once

T = TypeVar("T")

_WITHOUT_RESET = ("openpi",)  # The other protocols reset one policy that all clients share.
_BACKOFF = 300  # Seconds for which a worker avoids a server that failed it.
_POLL = 0.1


class _OtherPolicyError(PolicyError):
    """A server has another policy. Unlike a failure, another server cannot make up for that."""


@dataclass(frozen=True)
class ServerGroup:
    """The servers of one policy. The first URL is the policy's name."""

    urls: tuple[str, ...]
    limit: int | None  # Episodes that each may play at once.
    folder: Path  # For the locks, and for what the policy said of itself.

    @property
    def capacity(self) -> int | None:
        """Episodes that all may play at once. None if unlimited, or if each machine has its own."""
        if self.limit is None or any(Address.parse(url).is_local for url in self.urls):
            return None
        return self.limit * len(self.urls)

    def lock_slot(self, url: str, slot: int) -> IO[bytes] | None:
        machine = socket.gethostname() if Address.parse(url).is_local else ""
        return try_lock(self.folder / digest((machine, url, slot)))

    def check_replicas(self, robot: Robot, options: PolicyOptions) -> list[str]:
        """Refuses replicas that differ, and lists those that are down. Call it first."""
        self.folder.mkdir(exist_ok=True)
        found, errors = {}, []
        for url in self.urls if len(self.urls) > 1 else ():
            # Connecting resets a policy, so one that is busy is left to the shard that has it.
            if lock := self.lock_slot(url, 0):
                with lock, closing(remote_client(url, robot, options.layout)) as client:
                    try:
                        client.connect(options.timeout)
                        found[url] = _description(client)
                    except PolicyError as error:
                        errors.append(str(error))
        if len(errors) == len(self.urls):
            raise all_failed_error(errors)
        for url, description in found.items():
            first = next(iter(found))
            _refuse_difference(url, description, first, found[first])
        return errors

    def verify(self, url: str, client: RemoteClient) -> None:
        """Raises unless this server has the policy of the first that any worker played on."""
        ours = _description(client)
        first = create_once(self.folder / digest(self.urls[0]), {"url": url, "description": ours})
        _refuse_difference(url, ours, f"{first['url']} was", first["description"])


@dataclass(frozen=True)
class ReplicaOptions:
    """The options `--replicas` and `--per-server`."""

    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By policy, the URLs of its further servers."""
    per_server: int | None = None

    @classmethod
    def parse(cls, policies: Iterable[str], lists: Sequence[str], per_server: int | None) -> Self:
        """Checks the options. Each of `lists` has one policy's URLs, with commas."""
        owners = {policy: policy for policy in policies if "://" in policy}
        served, others = set(owners), defaultdict(list)
        if not served and (lists or per_server):
            raise InstructMoveError(
                "--replicas and --per-server are for policy servers; give a URL as the policy"
            )
        for policy, urls in (_parse_list(text, served) for text in lists):
            for url in urls:
                if url not in owners:
                    others[policy].append(url)
                if owners.setdefault(url, policy) != policy:
                    raise InstructMoveError(f"--replicas gives {url} to two policies; choose one")
        return cls(dict(others), per_server)

    def servers(self, policies: Iterable[str], folder: Path) -> dict[str, ServerGroup]:
        """The servers by policy, but for a single one that takes any number of clients."""
        found = {}
        for policy in (policy for policy in policies if "://" in policy):
            usual = None if Address.parse(policy).scheme in _WITHOUT_RESET else 1
            if (limit := self.per_server or usual) or policy in self.others:
                found[policy] = ServerGroup((policy, *self.others.get(policy, ())), limit, folder)
        return found


@dataclass
class ReplicaClient:
    """Plays one worker's episodes, each on whichever of a policy's servers is free."""

    servers: ServerGroup
    make_client: Callable[[str], RemoteClient]
    make_agent: Callable[[PolicyClient], Agent]
    """Connects, and runs preflight."""
    _agents: dict[str, tuple[Agent, RemoteClient]] = field(default_factory=dict)
    _avoided_until: dict[str, float] = field(default_factory=dict)
    _last: tuple[str, int] | None = None

    def play(self, episode: Callable[[Agent], T]) -> tuple[T, list[str]]:
        """Plays an episode, anew on another server if one fails. Also returns those errors."""
        untried, errors = list(self.servers.urls), list[str]()
        while untried:
            healthy = [url for url in untried if self._avoided_until.get(url, 0) < time.monotonic()]
            with self._slot_at(healthy or untried) as url:
                try:
                    return self._play_on(url, episode), errors
                except PolicyError as error:
                    if url in self._agents:
                        self._agents.pop(url)[0].close()
                    if isinstance(error, _OtherPolicyError):
                        raise
                    untried.remove(url)
                    errors.append(str(error))
                    self._avoided_until[url] = time.monotonic() + _BACKOFF
        raise all_failed_error(errors)

    def _play_on(self, url: str, episode: Callable[[Agent], T]) -> T:
        agent, client = self._agents.get(url) or (None, self.make_client(url))
        # Some servers attend to nobody else while a client is connected.
        with closing(client):
            if agent is None:
                agent = self.make_agent(client)
                self._agents[url] = agent, client
            result = episode(agent)
        self.servers.verify(url, client)
        return result

    @contextmanager
    def _slot_at(self, urls: Sequence[str]) -> Iterator[str]:
        deadline = time.monotonic() + STALL_TIMEOUT
        while time.monotonic() < deadline:
            for url, slot in self._slots(urls):
                if lock := self.servers.lock_slot(url, slot):
                    self._last = url, slot
                    with lock:
                        yield url
                    return
            time.sleep(_POLL)
        raise InstructMoveError(
            "no policy server has been free for an hour; add --replicas, or run fewer shards"
        )

    def _slots(self, urls: Sequence[str]) -> Iterator[tuple[str, int]]:
        """Slots to try: the last, which spares preflight, and then so that servers fill evenly."""
        if self._last and self._last[0] in urls:
            yield self._last
        for slot in count() if self.servers.limit is None else range(self.servers.limit):
            yield from ((url, slot) for url in urls)


def _parse_list(text: str, policies: Collection[str]) -> tuple[str, list[str]]:
    """The policy that a list is for, and its URLs. One with no protocol has the policy's."""
    items = text.replace(",", " ").split()
    named = [url for url in (check_url(i) for i in items if "://" in i) if url in policies]
    owners = set(named or policies)
    if len(owners) > 1 or not items:
        raise InstructMoveError(
            "each --replicas lists the servers of one policy; "
            "under a plan, begin it with the URL that the plan has"
        )
    (policy,) = owners
    scheme = Address.parse(policy).scheme
    urls = [check_url(item if "://" in item else f"{scheme}://{item}") for item in items]
    for url in urls:
        if Address.parse(url).scheme != scheme:
            raise InstructMoveError(f"{url} cannot be a replica of {policy}; use one protocol")
    return policy, urls


def all_failed_error(errors: Sequence[str]) -> PolicyError:
    prefix = f"all {len(errors)} servers failed, first " if len(errors) > 1 else ""
    return PolicyError(prefix + errors[0])


def _description(client: RemoteClient) -> dict[str, str]:
    return {quoted(key): digest(value) for key, value in client.metadata.items()}


def _refuse_difference(url: str, ours: dict[str, str], other: str, theirs: dict[str, str]) -> None:
    if keys := sorted({key for key, _ in ours.items() ^ theirs.items()}):
        raise _OtherPolicyError(
            f"{url} is not the same policy as {other}: its metadata differs in "
            f"{quoted(', '.join(keys))}; serve one policy from every replica"
        )
