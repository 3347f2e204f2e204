"""Finds the code and the weights of a user's class, which does not say where they are."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from instructmove_ros.data.policy_fingerprint import Fingerprint, digest, file_digests
from instructmove_ros.policies.weights import FILE_SUFFIXES, WEIGHT_SUFFIXES, array_digest, is_array
from instructmove_ros.utils.paths import share_path
from instructmove_ros.utils.source_files import existing_file, is_installed, paths_in, source_files

_SYSTEM_FOLDERS = ("/dev", "/proc", "/sys")
_LIBRARY_FOLDERS = ("/etc", "/run", "/usr", "~/.cache", "~/.config")
_OUTPUT_SUFFIXES = {".csv", ".jpg", ".jsonl", ".log", ".mp4", ".png", ".txt"}
_MAX_DEPTH = 6  # Of attributes within attributes.

# These last as long as the process, since a second load may find everything imported or cached.
_read: dict[object, set[str]] = defaultdict(set)
"""The files read, by the module whose import read them, or else by the class and its arguments."""
_written: set[str] = set()
_opened_directly: set[Path] = set()
"""The files opened by code that is not installed, and not by a library on its behalf."""
_loading = threading.local()


@contextmanager
def track_opened_files(name: str, arguments: Mapping[str, str]) -> Iterator[None]:
    """Notes the files that this thread opens while the class is imported and made."""
    _install_hook()
    _loading.key = name, digest(dict(arguments))
    try:
        yield
    finally:
        _loading.key = None


def class_fingerprint(name: str, arguments: Mapping[str, str], policy: object) -> Fingerprint:
    """The fingerprint of an instance that has just been made under `track_opened_files`."""
    code = source_files(name.partition(":")[0])
    keys = (name, digest(dict(arguments))), *map(str, code)
    read = set(filter(_is_data, (Path(file) for key in keys for file in _read[key] - _written)))
    held = list(_contents([policy, dict(arguments)], set(), _MAX_DEPTH))
    arrays = sorted({each for each in held if isinstance(each, str)})
    # These may be read only at the first call, or by a library that Python does not see.
    paths = [each for each in held if isinstance(each, Path)]
    paths += [path for source in code for path in paths_in(source)]
    named = {path for path in map(existing_file, paths) if path and path.suffix in FILE_SUFFIXES}
    given = (existing_file(Path(value)) for value in arguments.values())
    named |= {path for path in given if path and path.suffix not in _OUTPUT_SUFFIXES}
    if not (read or arrays):  # Else it has chosen among a folder's files, and others may come.
        named |= {file for each in held if isinstance(each, Path) for file in _weights_in(each)}
    return Fingerprint(
        code=digest((name.partition(":")[2], file_digests(code))),
        arguments=digest(dict(arguments)),
        weights=digest((file_digests(named | read), arrays)),
    )


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_open)


def _on_open(event: str, details: tuple[Any, ...]) -> None:
    key = getattr(_loading, "key", None) if event == "open" else None
    if key is None or isinstance(details[0], int):
        return
    file = os.path.abspath(os.fsdecode(details[0]))  # noqa: PTH100
    if details[2] & (os.O_WRONLY | os.O_RDWR):
        _written.add(file)
        return
    frame: FrameType | None = sys._getframe()  # noqa: SLF001
    opener = frame.f_back if frame else None
    standard = sys.stdlib_module_names
    while opener and opener.f_globals.get("__name__", "").partition(".")[0] in standard:
        opener = opener.f_back
    if opener and not is_installed(Path(opener.f_code.co_filename)):
        _opened_directly.add(Path(file))
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    _read[os.path.abspath(frame.f_code.co_filename) if frame else key].add(file)  # noqa: PTH100


def _is_data(file: Path) -> bool:
    """Whether a file may be the policy's data. Libraries read their own, and only at first use."""
    folders = [*_SYSTEM_FOLDERS, str(share_path("urdf")), str(share_path("config"))]
    if file not in _opened_directly and file.suffix not in FILE_SUFFIXES:
        folders += _LIBRARY_FOLDERS
    elsewhere = any(file.is_relative_to(Path(folder).expanduser()) for folder in folders)
    is_code = file.suffix in (".py", ".pyc")
    return file.is_file() and not (elsewhere or is_code or is_installed(file))


def _contents(value: Any, seen: set[int], depth: int) -> Iterator[str | Path]:
    """A digest of each array and tensor that it holds, and each text that may name a file."""
    if id(value) in seen or isinstance(value, type | ModuleType):
        return
    torch = sys.modules.get("torch")
    if isinstance(value, str | Path):
        yield Path(value)
    elif torch and isinstance(value, torch.nn.Module):
        for tensor in value.state_dict().values():
            yield from _contents(tensor, set(), 0)
    elif is_array(value):
        with suppress(RuntimeError, TypeError):
            yield from filter(None, [array_digest(value)])
    elif depth:
        seen.add(id(value))
        inner = value if isinstance(value, dict | list | tuple) else getattr(value, "__dict__", ())
        for item in list(inner.values() if isinstance(inner, dict) else inner):
            yield from _contents(item, seen, depth - 1)


def _weights_in(folder: Path) -> list[Path]:
    with suppress(OSError, ValueError, RuntimeError):
        files = folder.expanduser().iterdir() if folder.name else ()
        return [file for file in files if file.suffix in WEIGHT_SUFFIXES and file.is_file()]
    return []
