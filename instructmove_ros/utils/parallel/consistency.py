"""Versions and digests that must match on all machines, so that their results can be merged."""

import hashlib
import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import cv2

from instructmove_ros import __version__
from instructmove_ros.utils.paths import share_path
from instructmove_ros.utils.source_files import search_working_directory

_PACKAGES = ("instructmove_ros", "sim_bridge")
_LIBRARIES = ("mujoco", "numpy", "scipy", "av")  # They compute or encode what is stored.


@cache
def software() -> dict[str, str]:
    """Library versions, and a digest of our code, since two checkouts may share a version."""
    folders = (path for name in _PACKAGES for path in _locations(name))
    code = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return {
        "version of instructmove_ros": __version__,
        "code of instructmove_ros": digest([*code, *sorted(share_path("urdf").glob("*.urdf"))]),
        "version of Python": "{}.{}".format(*sys.version_info),
        "version of OpenCV": cv2.__version__,
        **{f"version of {name}": version(name) for name in _LIBRARIES},
    }


@cache
def all_versions() -> dict[str, str]:
    """All of this machine's that decides the bytes of a demonstration or a dataset."""
    own = {"instructmove_ros": __version__, "commit": _commit()}
    own["code"] = software()["code of instructmove_ros"]
    libraries = {name: version(name) for name in _LIBRARIES} | {"opencv": cv2.__version__}
    machine = {"python": platform.python_version(), "processor": platform.machine()}
    return {name: text for name, text in (own | libraries | machine).items() if text}


def _commit() -> str:
    """That of our checkout, which `code` tells from one with changes. Empty if installed."""
    with suppress(OSError, subprocess.SubprocessError):
        git = "git", "--git-dir", share_path("urdf").with_name(".git"), "rev-parse", "HEAD"
        return subprocess.check_output(git, stderr=subprocess.DEVNULL, text=True, timeout=10)[:12]
    return ""


def environment(scratch: Path) -> dict[str, str]:
    """`software`, and whether this machine sees `scratch`, a new folder on the shared disk."""
    access = "writable" if os.access(scratch, os.W_OK | os.X_OK) else "read-only"
    return software() | {f"view of {scratch.parent}": access if scratch.is_dir() else "not shared"}


def digest(files: Iterable[Path]) -> str:
    """A short hash of the files' contents. Paths are left out, since installations differ."""
    total, count = hashlib.sha256(), 0
    for file in filter(Path.is_file, files):
        total.update(file.read_bytes())
        count += 1
    return total.hexdigest()[:12] if count else "missing"


def value_digest(facts: object) -> str:
    """A hash of plain values: strings and numbers, in lists and tuples."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def module_digest(name: str) -> str:
    """The digest of a module's file, found without importing it, which may need a GPU."""
    search_working_directory()
    top, *inner = name.split(".")
    if not inner:
        spec = find_spec(top)
        return digest([Path(spec.origin)] if spec and spec.origin else [])
    paths = [folder.joinpath(*inner) for folder in _locations(top)]
    return digest(f for path in paths for f in (path.with_suffix(".py"), path / "__init__.py"))


def _locations(package: str) -> list[Path]:
    spec = find_spec(package) if package else None
    return [Path(each) for each in (spec and spec.submodule_search_locations) or ()]
