"""Leaves a caller's process as it was found."""

import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.interrupts import noting_interrupts

_lock = threading.RLock()
_running = threading.Event()


@contextmanager
def restoring_process_state() -> Iterator[None]:
    """Restores what a run may change. Threads take turns, since all of that is shared."""
    with _lock, ExitStack() as stack:
        if _running.is_set():
            raise InstructMoveError("a run is under way in this thread; call again after it")
        _running.set()
        stack.callback(_running.clear)
        stack.callback(_restore_environment, dict(os.environ))
        stack.callback(os.chdir, Path.cwd())
        if str(Path.cwd()) not in sys.path:  # Where a policy's or a task's module is looked for.
            stack.callback(_remove_from_path, str(Path.cwd()))
        _keep_generators(stack)
        stack.enter_context(noting_interrupts())
        yield


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before.items() - os.environ.items())


def _remove_from_path(folder: str) -> None:
    sys.path[:] = [each for each in sys.path if each != folder]


def _keep_generators(stack: ExitStack) -> None:
    """They are seeded before each call of a policy, and training must not begin again from that."""
    import numpy as np

    stack.callback(random.setstate, random.getstate())
    stack.callback(np.random.set_state, np.random.get_state(legacy=False))
    if not (torch := sys.modules.get("torch")):
        stack.callback(_unseed_torch)
        return
    stack.callback(torch.set_rng_state, torch.get_rng_state())
    for device in filter(None, (getattr(torch, name, None) for name in ("cuda", "xpu"))):
        _keep_device_generators(stack, device, torch.initial_seed())


def _keep_device_generators(stack: ExitStack, device: Any, seed: int) -> None:
    if not device.is_initialized():  # Asking would start it. It takes the last seed when it does.
        stack.callback(device.manual_seed_all, seed)
    else:
        stack.callback(device.set_rng_state_all, device.get_rng_state_all())


def _unseed_torch() -> None:
    if torch := sys.modules.get("torch"):  # The policy has imported it.
        torch.seed()
