"""What several benchmarks need: the cost of a command, and a check that an image is one."""

import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array

# Linux counts a parent's memory in its child's peak, so a small process must be the parent.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr, timeout=4 * 3600)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    """A command's wall time in seconds, and the peak memory of its largest process."""

    wall: float
    megabytes: float


def cost_of(*arguments: object) -> Cost:
    """Runs `instructmove` with these arguments, start-up included."""
    command = [sys.executable, "-m", "instructmove_ros.cli.main", *map(str, arguments)]
    began = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(command[3:])} failed:\n{done.stderr[-2000:]}")
    return Cost(time.monotonic() - began, int(done.stdout) / 1024)


def require_real(views: Sequence[tuple[Array, Array]]) -> None:
    """Exits if a camera's first and last colour images are blank, noise or the same."""
    for image in np.array(views, float).reshape(-1, *views[0][0].shape):
        if image.std() < 5 or np.abs(np.diff(image, axis=1)).mean() > 10:
            sys.exit("a camera did not give a real image")
    # The camera of an idle arm may see nothing move.
    if sum(np.array_equal(first, last) for first, last in views) > 1:
        sys.exit("the images did not change")
