"""What several benchmarks need: the cost of a command, and a check that a picture is one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array


class Cost(NamedTuple):
    wall: float
    cpu: float
    """Seconds, of the command and its workers together."""
    megabytes: float
    """The peak of the largest process."""


def cost_of(*arguments: object) -> Cost:
    """Runs `instructmove` with these arguments, start-up included."""
    command = [sys.executable, "-m", "instructmove_ros.cli.main", *map(str, arguments)]
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(["timeout", "4h", *command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(command[3:])} failed:\n{log.read()[-2000:]}")
    return Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def require_real(views: Sequence[tuple[Array, Array]]) -> None:
    """Of each camera's first and last colour pictures: neither blank, nor noise, nor stuck."""
    for picture in np.array(views, float).reshape(-1, *views[0][0].shape):
        if picture.std() < 5 or np.abs(np.diff(picture, axis=1)).mean() > 10:
            sys.exit("a camera did not give a real picture")
    # The camera of an idle arm may see nothing move.
    if sum(np.array_equal(first, last) for first, last in views) > 1:
        sys.exit("the pictures did not change")
