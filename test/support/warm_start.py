"""Runs the `instructmove` command in a fork of a process that has already done the imports.

They take longer than most commands do. Each command still has its own process, folder, environment
and streams, and ends as Python ends.
"""

import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

MAIN = "instructmove_ros.cli.main"
TIMEOUT = 400

_IMPORTS = (
    "sim_bridge.runner",
    "instructmove_ros.nodes.bringup.launches",
    "instructmove_ros.data.export.exporter",
    "scipy.stats",
)
_one_at_a_time = threading.Lock()


def run(arguments, cwd=".", input=""):
    with _one_at_a_time, TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(input)
        request = [arguments, Path(cwd).absolute(), dict(os.environ), streams]
        print(json.dumps(request, default=str), file=_server().stdin, flush=True)
        status = int(_server().stdout.readline())
        return subprocess.CompletedProcess(arguments, status, *(s.read_text() for s in streams[1:]))


@cache
def _server():
    """It ends when this process does, and its input with it."""
    command = [sys.executable, "-P", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _serve():
    for name in _IMPORTS:
        import_module(name)
    import_module("instructmove_ros.data.messages").typestore()
    gc.freeze()
    while request := sys.stdin.readline():
        if not (child := os.fork()):
            _become_command(*json.loads(request))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become_command(arguments, cwd, environment, streams):
    for number, (path, mode) in enumerate(zip(streams, "rww", strict=True)):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    signal.alarm(TIMEOUT)
    runpy.run_module(MAIN, run_name="__main__", alter_sys=True)
    sys.exit()


if __name__ == "__main__":
    _serve()
