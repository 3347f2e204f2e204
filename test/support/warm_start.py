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
from contextlib import suppress
from functools import cache, partialmethod
from importlib import import_module
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, FileSystemBytecodeCache

MAIN = "instructmove_ros.cli.main"
TIMEOUT = 400

_IMPORTS = (
    MAIN,
    "sim_bridge.jobs",
    "instructmove_ros.nodes.bringup.launches",
    "instructmove_ros.data.export.exporter",
    "scipy.stats",
)
# The first scenes of demonstrations and of trials. Drawing one makes its objects and their grasps.
_TASKS, _SEEDS = ("pick_category", "place_a2b"), (0, 100_000, 100_001)
_one_at_a_time = threading.Lock()


def run(arguments, cwd=".", input=""):
    with _one_at_a_time, TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(input)
        request = [arguments, Path(cwd).absolute(), dict(os.environ), streams]
        print(json.dumps(request, default=str), file=_server().stdin, flush=True)
        child = int(_server().stdout.readline())
        try:
            status = int(_server().stdout.readline())
        except BaseException:  # A timeout. The next command must not be given this one's status.
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            _server().stdout.readline()
            raise
        return subprocess.CompletedProcess(arguments, status, *(s.read_text() for s in streams[1:]))


@cache
def cache_templates():
    """Compiling its templates takes most of a report's time. Gives the cache's folder."""
    folder = TemporaryDirectory()
    _keep_templates_in(folder.name)
    return folder


def _keep_templates_in(folder):
    compiled = FileSystemBytecodeCache(folder)
    Environment.__init__ = partialmethod(Environment.__init__, bytecode_cache=compiled)


@cache
def _server():
    """It ends when this process does, and its input with it."""
    command = [sys.executable, "-P", __file__, cache_templates().name]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _serve(templates):
    for name in _IMPORTS:
        import_module(name)
    del sys.modules[MAIN]  # Each command runs it anew.
    _keep_templates_in(templates)
    for task, seed in product(_TASKS, _SEEDS):
        import_module("instructmove_ros.tasks.sampling").make_spec(task, seed)
    import_module("instructmove_ros.data.messages").typestore()
    gc.freeze()
    while request := sys.stdin.readline():
        if not (child := os.fork()):
            _become_command(*json.loads(request))
        print(child, flush=True)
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
    _serve(sys.argv[1])
