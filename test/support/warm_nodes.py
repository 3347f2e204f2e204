"""The `instructmove` command, but a launch's nodes are forks of the launcher.

Each node would spend longer on the same imports than most tests spend on the graph. It still has
its own process, session, arguments and environment, and ends as Python ends.
"""

import ctypes
import gc
import os
import runpy
import signal
import subprocess
import sys
from functools import partial
from importlib import import_module

MAIN = "instructmove_ros.cli.main"


class _Popen(subprocess.Popen):
    def __init__(self, args, **options):
        if list(args[:3]) == [sys.executable, "-P", "-m"] and "--ros-args" in args:
            node = import_module(args[3])
            gc.freeze()
            options["preexec_fn"] = partial(_become, node, args[4:], options["env"])
        super().__init__(args, **options)


def _become(node, arguments, environment):
    """Runs in place of `exec`, and never returns."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # Popen takes this as the sign of a start.
    os.environ.update(environment)
    sys.argv[:] = node.__file__, *arguments
    gc.enable()
    status = 0
    try:
        node.main()
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        status = 1
    ctypes.pythonapi.Py_Exit(status)


if __name__ == "__main__":
    gc.disable()  # The launcher only imports and waits.
    subprocess.Popen = _Popen
    runpy.run_module(MAIN, run_name="__main__", alter_sys=True)
