"""Ctrl-C ends batch work even if a library drops the exception."""

import subprocess
import sys

import pytest

SCRIPT = """
import contextlib, signal
from instructmove_ros.utils.interrupts import handle_interrupts
from instructmove_ros.utils.progress import progress

handle_interrupts()
with progress(2) as advance:
    advance("first")
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.{})
    advance("second")
print("finished")
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_dropped_interrupt_is_raised_again_after_the_item(name):
    command = [sys.executable, "-c", SCRIPT.format(name)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert "first" in done.stderr
    assert done.stderr.endswith("KeyboardInterrupt\n")
    assert not done.stdout
