"""What an installation must hold, worked out from the checkout and not from setup.py."""

import re
import shutil
import subprocess
from pathlib import Path

from support.paths import ROOT

PACKAGES = ("instructmove_ros", "sim_bridge", "teleop")


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy_checkout(to):
    made = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    to.mkdir(parents=True)
    for folder in (*PACKAGES, "config", "launch", "resource", "scripts", "test", "urdf"):
        shutil.copytree(ROOT / folder, to / folder, ignore=made)
    for file in filter(Path.is_file, ROOT.glob("[!.]*")):
        shutil.copy(file, to)
    return to


def files_in(root, *folders):
    found = (file for folder in folders for file in (root / folder).rglob("[!.]*"))
    return {f.relative_to(root) for f in found if f.is_file() and "__pycache__" not in f.parts}


def node_modules():
    return {
        ".".join(file.with_suffix("").parts)
        for file in files_in(ROOT, *PACKAGES)
        if file.suffix == ".py" and re.search(r"^ +run_node\(", (ROOT / file).read_text(), re.M)
    }


def check_installation(prefix, packages):
    data = ("config", "launch", "urdf")
    assert files_in(packages, *PACKAGES) == files_in(ROOT, *PACKAGES)
    assert files_in(prefix / "share/instructmove_ros", *data) == files_in(ROOT, *data)
    assert (prefix / "share/instructmove_ros/package.xml").is_file()
    assert (prefix / "share/ament_index/resource_index/packages/instructmove_ros").is_file()
