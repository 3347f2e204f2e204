"""Finds the files of a user's module, and those that it names, without importing it."""

import ast
import os
import re
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

OUR_PACKAGES = ("instructmove_ros", "sim_bridge", "teleop")
_WRITING = re.compile("save|dump|write|to_")  # In the name of a function.


def search_working_directory() -> None:
    """Lets a module be found there, unless an installed one has its name."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def is_installed(file: Path) -> bool:
    folders = (Path(os.__file__).parent, *site.getsitepackages(), site.getusersitepackages())
    return any(file.is_relative_to(str(folder)) for folder in folders)


def source_files(module: str, own_file: Path | None = None) -> set[Path]:
    """The module, and all that it imports of its own package or of code that is not installed.

    They are found from the text, since what a process has imported depends on its past.
    `own_file` is the module's, for one that cannot be found by its name, as a script cannot.
    """
    own, files = module.partition(".")[0], set[Path]()
    waiting, seen = [module], set[str]()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if not name or name in seen or (top != own and top in OUR_PACKAGES):
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        file = own_file if own_file and name == module else locate(name)[0]
        if file and (top == own or not is_installed(file)):
            files.add(file)
            waiting += _imports(name, file)
    return files


def locate(name: str) -> tuple[Path | None, list[str]]:
    """A module's file, and the folders of its submodules. Nothing is imported."""
    parent, _, last = name.rpartition(".")
    if parent:
        spec = PathFinder.find_spec(last, locate(parent)[1])
    else:
        finders = (finder.find_spec(name, None) for finder in sys.meta_path)
        spec = next(filter(None, finders), None) if name not in sys.stdlib_module_names else None
    file = Path(spec.origin).absolute() if spec and spec.origin and spec.has_location else None
    return file, list(spec.submodule_search_locations or ()) if spec else []


def _imports(name: str, file: Path) -> Iterator[str]:
    package = name if file.name == "__init__.py" else name.rpartition(".")[0]
    # A module that cannot be read is one that the class has not imported.
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def paths_in(source: Path) -> Iterator[Path]:
    """A source file's strings as paths, from here and from its folder, but for its outputs."""
    with suppress(SyntaxError, ValueError):
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
        calls = (node for node in nodes if isinstance(node, ast.Call))
        writing = (call for call in calls if _WRITING.search(ast.unparse(call.func)))
        outputs = {node for call in writing for node in ast.walk(call)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from () if node in outputs else (Path(node.value), source.parent / node.value)


def existing_file(path: Path) -> Path | None:
    with suppress(OSError, ValueError, RuntimeError):  # Most texts are no path.
        if path.expanduser().is_file():
            return path.expanduser()
    return None
