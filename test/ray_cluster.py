"""Ray nodes on this machine, in a network namespace that has only loopback.

Ray listens on every interface, and calls out by default, so it is never started anywhere else.
"""

import fcntl
import os
import secrets
import signal
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from processes import eventually, survivors

ADDRESS = "127.0.0.2:6379"

_AS_USER = os.geteuid() != 0
_UNSHARE = ["unshare", "--net", *["--map-root-user"] * _AS_USER]
# Unless it is 0, Ray looks up its route to the internet. A node that joins a head needs 1.
_MANY_MACHINES = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
_SET_FLAGS, _UP = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP.


def why_not():
    """The reason that no namespace can be made here, or None."""
    try:
        command = [*_UNSHARE, "nsenter", "--version"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    except OSError as error:
        return str(error)
    return (done.stderr.strip() or "unshare failed") if done.returncode else None


class Cluster:
    def __init__(self, namespace, home):
        user = ["--user", "--preserve-credentials"] * _AS_USER
        self._enter = ["nsenter", "--target", str(namespace), "--net", *user]
        self._home, self._nodes, self.processes = home, 0, []
        # With reporting off, a head still asks the clouds' metadata addresses where it is unless
        # this file exists, and still posts one notice unless it has no URL for it.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self._environment = os.environ | {
            "HOME": str(home),
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": str(home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",
            _MANY_MACHINES: "0",
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
            # A killed node refuses each check at once, so a slow one is still given its time.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "300",
        }

    def start(self, *command, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
        words = [*self._enter, *map(str, command)]
        process = psutil.Popen(words, env=self._environment | (env or {}), **options)
        self.processes.append(process)
        return process

    def add_nodes(self, *nodes):
        """Each is a dict that may have `cpus`, `gpus`, `env`, and a `prefix` for its command."""
        started = [self._start_node(**node) for node in nodes]
        for process, log in started:
            eventually(lambda: "--block" in log.read_text() or process.poll() is not None)  # noqa: B023
            assert process.poll() is None, log.read_text()
        return [process for process, _ in started]

    def _start_node(self, cpus=1, gpus=0, env=None, prefix=()):
        head = ["--head", "--include-dashboard=false", "--no-monitor"]
        role = [f"--address={ADDRESS}"] if self._nodes else head
        first_port = 10_000 + 1000 * self._nodes
        options = {
            "node-ip-address": f"127.0.0.{2 + self._nodes}",
            "num-cpus": cpus,
            "num-gpus": gpus,
            "object-store-memory": 80 * 2**20,
            "min-worker-port": first_port + 10,
            "max-worker-port": first_port + 999,
            "dashboard-agent-listen-port": first_port,
        }
        ray = [*prefix, Path(sys.executable).with_name("ray"), "start", "--disable-usage-stats"]
        words = [*ray, "--block", *role, *(f"--{key}={value}" for key, value in options.items())]
        log, self._nodes = self._home / f"node{self._nodes}.log", self._nodes + 1
        with log.open("w") as file:
            env = {"PYTHONUNBUFFERED": "1", _MANY_MACHINES: str(int(role != head))} | (env or {})
            return self.start(*words, env=env, stdout=file, cwd=self._home), log


def signal_all(root, number=signal.SIGKILL):
    """Sends a signal to a process and all below it, and gives them."""
    family = []
    with suppress(psutil.NoSuchProcess):
        family = [root, *root.children(recursive=True)]
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    return family


def is_recording(root):
    """Whether a process below this one is part of the way through a recording."""
    for process in root.children(recursive=True):
        with suppress(psutil.Error):
            if any(file.path.endswith("recording.partial") for file in process.open_files()):
                return True
    return False


@contextmanager
def cluster():
    """With no nodes yet. The first one added is the head."""
    command = [*_UNSHARE, sys.executable, __file__]
    with (
        # Short, since Ray puts sockets in it.
        TemporaryDirectory(prefix="r", dir="/tmp", ignore_cleanup_errors=True) as home,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper,
    ):
        assert keeper.stdout.readline() == b"up\n"
        assert not Path(f"/proc/{keeper.pid}/ns/net").samefile("/proc/self/ns/net")
        made = Cluster(keeper.pid, Path(home))
        try:
            yield made
        finally:
            survivors([each for process in made.processes for each in signal_all(process)])


if __name__ == "__main__":  # Keeps the namespace until its input closes.
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    print("up", flush=True)
    sys.stdin.read()
