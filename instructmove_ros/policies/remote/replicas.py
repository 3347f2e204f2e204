"""Shares the servers of a policy among workers, an episode at a time.

A worker takes its place at a server by locking a file. That holds across shards and machines, and
for as long as the worker lives, even if it has been given up for dead.
"""

import hashlib
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import IO, Self, TypeVar

from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import PolicyClient
from instructmove_ros.policies.remote import check_url, open_link
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.base import RemoteClient
from instructmove_ros.policies.remote.errors import quoted
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.utils.locks import try_lock
from instructmove_ros.utils.parallel.pool import STALL_TIMEOUT
from instructmove_ros.utils.parallel.staging import propose

T = TypeVar("T")

_WITHOUT_RESET = ("openpi",)  # The other protocols reset one policy that all clients share.
_REST = 300  # Seconds for which a worker avoids a server that failed it.
_POLL = 0.1


class _OtherPolicyError(PolicyError):
    """Unlike a server's failure, this is not made good by another server."""


@dataclass(frozen=True)
class Servers:
    """Those of one policy. The first gives it its name."""

    urls: tuple[str, ...]
    limit: int | None
    """Episodes that each may play at once."""
    folder: Path
    """For the locks, and for what the policy said of itself."""

    @property
    def places(self) -> int | None:
        """None if there is no limit, or if each machine may have servers of its own."""
        if self.limit is None or any(Address.parse(url).is_local for url in self.urls):
            return None
        return self.limit * len(self.urls)

    def take(self, url: str, place: int) -> IO[bytes] | None:
        machine = socket.gethostname() * Address.parse(url).is_local
        return try_lock(self.folder / _digest((machine, url, place)))

    def survey(self, robot: Robot, options: PolicyOptions) -> list[str]:
        """Call it first. Refuses replicas that differ, and gives a line on each that is down."""
        self.folder.mkdir(exist_ok=True)
        found, faults = {}, []
        for url in self.urls if len(self.urls) > 1 else ():
            # Connecting resets a policy, so one that is busy is left to the shard that has it.
            if lock := self.take(url, 0):
                with lock, closing(open_link(url, robot, options.layout)) as link:
                    try:
                        link.connect(options.timeout)
                        found[url] = _description(link)
                    except PolicyError as error:
                        faults.append(str(error))
        if len(faults) == len(self.urls):
            raise all_failed(faults)
        for url, description in found.items():
            first = next(iter(found))
            _refuse_difference(url, description, first, found[first])
        return faults

    def verify(self, url: str, link: RemoteClient) -> None:
        """Against the first server that any worker played on."""
        ours = _description(link)
        first = propose(self.folder / _digest(self.urls[0]), {"url": url, "description": ours})
        _refuse_difference(url, ours, f"{first['url']} was", first["description"])


@dataclass(frozen=True)
class Replicas:
    """What the user said about servers."""

    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By policy, the URLs of its further servers."""
    per_server: int | None = None

    @classmethod
    def parse(cls, policies: Iterable[str], lists: Sequence[str], per_server: int | None) -> Self:
        """Each of the lists has one policy's URLs, with commas."""
        owners = {policy: policy for policy in policies if "://" in policy}
        served, others = set(owners), defaultdict(list)
        if not served and (lists or per_server):
            raise InstructMoveError(
                "--replicas and --per-server are for policy servers; give a URL as the policy"
            )
        for policy, urls in (_sorted_out(text, served) for text in lists):
            for url in urls:
                if url not in owners:
                    others[policy].append(url)
                if owners.setdefault(url, policy) != policy:
                    raise InstructMoveError(f"--replicas gives {url} to two policies; choose one")
        return cls(dict(others), per_server)

    def servers(self, policies: Iterable[str], folder: Path) -> dict[str, Servers]:
        """By policy. One with a single server that takes any number of clients is left out."""
        found = {}
        for policy in (policy for policy in policies if "://" in policy):
            usual = None if Address.parse(policy).scheme in _WITHOUT_RESET else 1
            if (limit := self.per_server or usual) or policy in self.others:
                found[policy] = Servers((policy, *self.others.get(policy, ())), limit, folder)
        return found


@dataclass
class ReplicaClient:
    """One worker's dealings with a policy's servers."""

    servers: Servers
    make_link: Callable[[str], RemoteClient]
    make_agent: Callable[[PolicyClient], Agent]
    """Connects, and runs preflight."""
    _agents: dict[str, tuple[Agent, RemoteClient]] = field(default_factory=dict)
    _resting_until: dict[str, float] = field(default_factory=dict)
    _last: tuple[str, int] | None = None

    def play(self, episode: Callable[[Agent], T]) -> tuple[T, list[str]]:
        """If its server fails, it is played from the start on another. Gives those faults too."""
        untried, faults = list(self.servers.urls), list[str]()
        while untried:
            rested = [url for url in untried if self._resting_until.get(url, 0) < time.monotonic()]
            with self._place_at(rested or untried) as url:
                try:
                    return self._play_on(url, episode), faults
                except PolicyError as error:
                    if url in self._agents:
                        self._agents.pop(url)[0].close()
                    if isinstance(error, _OtherPolicyError):
                        raise
                    untried.remove(url)
                    faults.append(str(error))
                    self._resting_until[url] = time.monotonic() + _REST
        raise all_failed(faults)

    def _play_on(self, url: str, episode: Callable[[Agent], T]) -> T:
        agent, link = self._agents.get(url) or (None, self.make_link(url))
        # Some servers attend to nobody else while a client is connected.
        with closing(link):
            if agent is None:
                agent = self.make_agent(link)
                self._agents[url] = agent, link
            result = episode(agent)
        self.servers.verify(url, link)
        return result

    @contextmanager
    def _place_at(self, urls: Sequence[str]) -> Iterator[str]:
        deadline = time.monotonic() + STALL_TIMEOUT
        while time.monotonic() < deadline:
            for url, place in self._places(urls):
                if lock := self.servers.take(url, place):
                    self._last = url, place
                    with lock:
                        yield url
                    return
            time.sleep(_POLL)
        raise InstructMoveError(
            "no policy server has been free for an hour; add --replicas, or run fewer shards"
        )

    def _places(self, urls: Sequence[str]) -> Iterator[tuple[str, int]]:
        """The last one first, which spares preflight. Then so that the servers fill evenly."""
        if self._last and self._last[0] in urls:
            yield self._last
        for place in count() if self.servers.limit is None else range(self.servers.limit):
            yield from ((url, place) for url in urls)


def _sorted_out(text: str, policies: Collection[str]) -> tuple[str, list[str]]:
    """The policy that a list is for, and its URLs. One with no protocol has the policy's."""
    words = text.replace(",", " ").split()
    named = [url for url in (check_url(w) for w in words if "://" in w) if url in policies]
    owners = set(named or policies)
    if len(owners) > 1 or not words:
        raise InstructMoveError(
            "each --replicas lists the servers of one policy; "
            "under a plan, begin it with the URL that the plan has"
        )
    (policy,) = owners
    scheme = Address.parse(policy).scheme
    urls = [check_url(word if "://" in word else f"{scheme}://{word}") for word in words]
    for url in urls:
        if Address.parse(url).scheme != scheme:
            raise InstructMoveError(f"{url} cannot be a replica of {policy}; use one protocol")
    return policy, urls


def all_failed(faults: Sequence[str]) -> PolicyError:
    return PolicyError(f"all {len(faults)} servers failed, first " * (len(faults) > 1) + faults[0])


def _description(link: RemoteClient) -> dict[str, str]:
    return {quoted(key): _digest(value) for key, value in link.metadata.items()}


def _refuse_difference(url: str, ours: dict[str, str], other: str, theirs: dict[str, str]) -> None:
    if keys := sorted({key for key, _ in ours.items() ^ theirs.items()}):
        raise _OtherPolicyError(
            f"{url} is not the same policy as {other}: its metadata differs in "
            f"{quoted(', '.join(keys))}; serve one policy from every replica"
        )


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
