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

from support.paths import TESTS
from support.processes import eventually, survivors

ADDRESS = "127.0.0.2:6379"

_AS_USER = os.geteuid() != 0
_UNSHARE = ["unshare", "--net", *["--map-root-user"] * _AS_USER]
# The `ray` command, which would else look up its route to the internet even if told its address.
_RAY = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER, services.get_node_ip_address = True, lambda *_: "127.0.0.1"
main()
"""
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
        self._home, self.nodes, self.processes = home, [], []
        # With reporting off, a head still asks the clouds' metadata addresses where it is unless
        # this file exists, and still posts one notice unless it has no URL for it.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self._environment = os.environ | {
            "HOME": str(home),
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": str(home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Nor do its other processes, then.
            "RAY_agent_register_timeout_ms": "120000",
            "RAY_worker_register_timeout_seconds": "180",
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

    def add_node(self, cpus=1, gpus=0, env=None, prefix=()):
        """The first is the head. `prefix` goes before its command."""
        number, log = len(self.nodes), self._home / "start.log"
        head = ["--head", "--include-dashboard=false", "--no-monitor"]
        options = {
            "node-ip-address": f"127.0.0.{2 + number}",
            "num-cpus": cpus,
            "num-gpus": gpus,
            "object-store-memory": 80 * 2**20,
            "include-log-monitor": False,
            "dashboard-agent-listen-port": 10_000 + 1000 * number,
            "min-worker-port": 10_010 + 1000 * number,
            "max-worker-port": 10_999 + 1000 * number,
        }
        words = [*prefix, sys.executable, "-uc", _RAY, "start", "--disable-usage-stats", "--block"]
        words += [f"--address={ADDRESS}"] if number else head
        words += [f"--{key}={value}" for key, value in options.items()]
        for _ in range(3):  # Ray gives a node a fixed time to start, which a busy machine may miss.
            with log.open("w") as file:
                node = self.start(*words, env=env, stdout=file, cwd=self._home)
            eventually(lambda n=node: "--block" in log.read_text() or n.poll() is not None, 300)
            if node.poll() is None:
                self.nodes.append(node)
                return node
        raise AssertionError(log.read_text())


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
            if any(file.path.endswith(".partial") for file in process.open_files()):
                return True
    return False


@contextmanager
def cluster():
    """With no nodes yet."""
    command = [*_UNSHARE, sys.executable, "-m", __name__]
    with (
        # Short, since Ray puts sockets in it.
        TemporaryDirectory(prefix="r", dir="/tmp", ignore_cleanup_errors=True) as home,
        subprocess.Popen(
            command, cwd=TESTS, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as keeper,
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
