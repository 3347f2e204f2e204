"""Workers on a Ray cluster that is already running. They share this process's file system."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from instructmove_ros.errors import EXIT_USER_ERROR, InstructMoveError
from instructmove_ros.utils.parallel.pool import Requirements, Worker, WorkerDiedError

# Ray reads these as it is imported. Under `uv run` it would upload the current folder.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")

try:
    import ray
    from ray import cloudpickle
    from ray.exceptions import RayError, RayTaskError
except ModuleNotFoundError as error:
    raise InstructMoveError(
        f"--ray needs {error.name}; install it with: pip install 'instructmove_ros[ray]'"
    ) from None

_FORWARDED_VARIABLES = ("INSTRUCTMOVE_POLICY_KEY", "OPENBLAS_NUM_THREADS")
_CONNECT_TIMEOUT = 10


@dataclass(frozen=True)
class _RayPool:
    size: int
    gpus: float  # For each worker.
    timeout: float

    @property
    def timeout_message(self) -> str:
        wanted = f"a CPU and {self.gpus:g} GPU" if self.gpus else "a CPU"
        return (
            f"the Ray cluster has started no worker in {self.timeout:g} s, and each needs "
            f"{wanted}; add nodes or free some, or raise --patience"
        )

    def worker_factory(self, requirements: Requirements) -> Callable[[], Worker]:
        actor_class: Any = ray.remote(num_cpus=1, num_gpus=self.gpus)(_agent_class())
        return partial(_Actor, actor_class, cloudpickle.dumps(requirements), requirements())


@contextmanager
def connect_to_ray(
    address: str, workers: int | None, gpus: float, timeout: float
) -> Iterator[_RayPool]:
    """Join a Ray cluster and yield its pool. Without `workers`, it has as many as fit now."""
    _init_ray(address.strip(), timeout)
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        capacity = sum(
            int(min(node.get("CPU", 0), node.get("GPU", 0) / gpus + 1e-6 if gpus else float("inf")))
            for node in nodes
        )
        yield _RayPool(workers or max(capacity, 1), gpus, timeout)
    finally:
        ray.shutdown()


def _init_ray(address: str, timeout: float) -> None:
    def give_up() -> None:
        # Nothing can interrupt Ray's own retries, and nothing has been written yet.
        cause = f"no Ray cluster answered at {address} in {timeout:g} s"
        print(f"Error: {cause}; check the address, or raise --patience", file=sys.stderr)
        os._exit(EXIT_USER_ERROR)

    if address != "auto":
        _check_reachable(address)
    on_sigterm, watchdog = signal.getsignal(signal.SIGTERM), threading.Timer(timeout, give_up)
    watchdog.start()
    try:
        ray.init(address, logging_level=logging.CRITICAL)
    except (ConnectionError, RuntimeError, ValueError, RayError) as error:
        raise InstructMoveError(
            f"cannot join the Ray cluster at {address} ({_first_line(error)}); "
            "run this on one of its nodes, with the same Ray, Python and token"
        ) from None
    finally:
        watchdog.cancel()
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray puts in a handler of its own.


def _check_reachable(address: str) -> None:
    """Fail at once where Ray would start a cluster (`local`) or try a closed port for minutes."""
    host = port = None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port if parts.netloc == address else None
    if not (host and port):
        raise InstructMoveError(
            "--ray takes the HOST:PORT that `ray start --head` printed, or auto; "
            "for this machine alone, use --workers"
        )
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        raise InstructMoveError(
            f"no Ray cluster at {address} ({getattr(error, 'strerror', None) or error}); "
            "start one, or check the address"
        ) from None


def _agent_class() -> type:
    """The actor's class. Being local, it is sent as code, and runs even without this package."""

    class Agent:
        def start(
            self, folder: str, variables: dict[str, str], requirements: bytes
        ) -> tuple[str, Any]:
            """The node's name, with what it finds of the requirements or why it cannot tell."""
            node = f"{socket.gethostname()} ({ray.util.get_node_ip_address()})"
            os.environ.update(variables)
            with suppress(OSError):
                os.chdir(folder)
            try:
                return node, dict(cloudpickle.loads(requirements)())
            except Exception as error:
                return node, f"{type(error).__name__}: {error}"

        def call(self, work: Callable[[Any], Any], item: Any) -> Any:
            return work(item)

    return Agent


class _Actor:
    """A worker on Ray. Ray never restarts it, so only our scheduler runs an item again."""

    def __init__(self, actor_class: Any, requirements: bytes, expected: Mapping[str, str]) -> None:
        self._handle, self._expected, self._node = actor_class.remote(), expected, ""
        variables = {name: os.environ[name] for name in _FORWARDED_VARIABLES if name in os.environ}
        self.started = self._handle.start.remote(str(Path.cwd()), variables, requirements).future()

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future[Any]:
        return self._handle.call.remote(work, item).future()

    def result(self, future: Future[Any]) -> Any:
        try:
            result = future.result()
        except RayTaskError as error:
            if isinstance(error.cause, InstructMoveError):
                error.cause.args = (f"on Ray node {self._node}: {error.cause}",)
            if isinstance(error.cause, InstructMoveError | OSError):
                raise error.cause from None
            raise
        except RayError as error:
            raise WorkerDiedError(_first_line(error)) from None
        if future is self.started:
            self._node, found = result
            self._refuse_differences(found)
        return result

    def close(self) -> None:
        ray.kill(self._handle)

    def _refuse_differences(self, found: Mapping[str, str] | str) -> None:
        remedy = "give every node the same installation, and the same files at the same paths"
        if isinstance(found, str):
            cause = _first_line(found).partition("; ")[0].removeprefix("InstructMoveError: ")
            raise InstructMoveError(f"Ray node {self._node} is not set up ({cause}); {remedy}")
        for key, here in self._expected.items():
            if (there := found.get(key, "unknown")) != here:
                raise InstructMoveError(
                    f"Ray node {self._node} differs in its {key} ({there} there, {here} here); "
                    f"{remedy}"
                )


def _first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
