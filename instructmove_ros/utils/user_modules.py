"""Imports a module that the user has named, and says where in it a mistake lies.

Call these only with a name from a command, a launch, a plan or a program: never with a stored one.
"""

import ctypes
import hashlib
import importlib
import inspect
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType, ModuleType

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.source_files import (
    OUR_PACKAGES,
    existing_file,
    is_installed,
    paths_in,
    search_working_directory,
    source_files,
)

NAME = "[A-Za-z_][A-Za-z0-9_]*"
MODULE = rf"{NAME}(\.{NAME})*"

CPU_LIMIT = 20.0
"""Seconds for which a user's function may compute. It may wait ten times as long."""

_DATA_SUFFIXES = {".csv", ".json", ".npy", ".npz", ".toml", ".yaml", ".yml", ".glb", ".obj", ".stl"}
_OTHER_RANDOMNESS = re.compile(
    r"^[^#]*(\brandom\.\w+\(|\bfrom [\w.]*random import|default_rng\(\)|\b(secrets|uuid|time)\.)"
)
_MAX_PROBLEM = 300


class UserCodeError(InstructMoveError):
    """A mistake in a user's module, whose message already says where it lies."""


class _OutOfTime(BaseException):
    """Raised in a user's function, whose own `except Exception` does not catch it."""


def import_module(name: str, what: str) -> ModuleType:
    """Imports an installed module, or one in the working directory. `what` is for an error."""
    search_working_directory()
    if name.endswith(".py") and Path(name).is_file():
        raise InstructMoveError(f"{what}: {name} is a file; name its module, without .py")
    if name not in sys.modules:
        importlib.invalidate_caches()
    with user_code(f"{what} cannot be imported", name):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
    raise InstructMoveError(
        f"{what}: there is no module {name}; install it, or run from the folder that holds it"
    )


@contextmanager
def user_code(what: str, module: str, where: Callable[[], str] = str) -> Iterator[None]:
    """Runs a user's code. Any exception becomes one line, which ends with their file and line.

    `where` gives that ending if the traceback has no line of theirs.
    """
    try:
        yield
    except UserCodeError:
        raise
    except (Exception, SystemExit, _OutOfTime) as error:
        lines = traceback.walk_tb(error.__traceback__)
        theirs = [(f.f_code.co_filename, line) for f, line in lines if _is_theirs(f, module)]
        problem = f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            theirs.append((error.filename, error.lineno))
            problem = f"{type(error).__name__}: {error.msg}"
        elif isinstance(error, _OutOfTime):
            problem = "it runs without end; make every turn of its loop yield or return"
        elif isinstance(error, InstructMoveError):
            problem = str(error)
        at = location(*theirs[-1]) if theirs else where()
        raise UserCodeError(f"{what}: {' '.join(problem.split())[:_MAX_PROBLEM]}{at}") from error


@contextmanager
def cpu_limit() -> Iterator[None]:
    """Interrupts this thread after `CPU_LIMIT`. Use it within `user_code`."""
    thread, done, lock = threading.get_ident(), threading.Event(), threading.Lock()
    clock = time.pthread_getcpuclockid(thread)
    cpu, wall = time.clock_gettime(clock) + CPU_LIMIT, time.monotonic() + 10 * CPU_LIMIT

    def watch() -> None:
        while not done.wait(0.1):
            with lock:
                if done.is_set():
                    return
                if time.clock_gettime(clock) > cpu or time.monotonic() > wall:
                    # A signal would reach the main thread alone.
                    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    raise_in(ctypes.c_ulong(thread), ctypes.py_object(_OutOfTime))
                    return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        with lock:
            done.set()


def location(file: object, line: int) -> str:
    """A file and line, as the end of a message."""
    return f" ({file}, line {line})"


def location_of_function(function: Callable[..., object]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return location(code.co_filename, code.co_firstlineno) if code else ""


def location_of_name(module: ModuleType, name: str) -> str:
    """Where the module defines a name, or else just its file."""
    file = getattr(module, "__file__", None)
    pattern = re.compile(rf"(def |class )?{re.escape(name)}\b")
    return (_first_match([Path(file)], pattern) or f" ({file})") if file else ""


def location_of_randomness(module: str) -> str:
    """The first line that seems to draw from a generator of its own, or to read the clock."""
    return _first_match(sorted(_files(module)), _OTHER_RANDOMNESS)


def code_digest(module: str, function: Callable[..., object] | None = None) -> str:
    """A digest of an imported module's code, and of the data files that its code names.

    A notebook has no file, so the source of `function` stands in for it.
    """
    code = _files(module)
    named = (existing_file(path) for source in code for path in paths_in(source))
    files = code | {path for path in named if path and path.suffix in _DATA_SUFFIXES}
    # Their folders are left out, since a module may lie anywhere.
    parts = {(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files}
    if function and not code:
        parts.add(("", _source(inspect.unwrap(function))))
    return hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()[:16]


def _source(function: Callable[..., object]) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(function)
    code = getattr(function, "__code__", None)
    return repr((code.co_code, code.co_names)) if code else ""


def _files(module: str) -> set[Path]:
    file = existing_file(Path(getattr(sys.modules.get(module), "__file__", None) or ""))
    return source_files(module, file.absolute()) if file else set()


def _is_theirs(frame: FrameType, module: str) -> bool:
    top, file = frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code.co_filename
    if top == module.partition(".")[0]:
        return True
    path = existing_file(Path(file))
    return bool(path and top not in OUR_PACKAGES and not is_installed(path))


def _first_match(files: list[Path], pattern: re.Pattern[str]) -> str:
    for file in files:
        with suppress(OSError):
            for number, line in enumerate(file.read_text("utf-8", "replace").split("\n"), 1):
                if pattern.match(line):
                    return location(file, number)
    return ""
