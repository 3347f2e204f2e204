"""The package as pip installs it."""

import os
import sys
from importlib.metadata import version
from xml.etree import ElementTree

import pytest

import instructmove_ros
from support.installing import check_installation, copy_checkout, run
from support.paths import ROOT


def test_the_version_is_the_same_everywhere():
    declared = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert declared == instructmove_ros.__version__ == version("instructmove_ros")


def test_a_wheel_holds_everything_and_puts_one_command_in_bin(tmp_path):
    pytest.importorskip("build")
    source, prefix = copy_checkout(tmp_path / "source"), tmp_path / "prefix"
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", source, cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    options = "--no-index", "--no-deps", "--no-compile", "--ignore-installed", "--prefix", prefix
    run(sys.executable, "-m", "pip", "install", *options, wheel)

    (packages,) = prefix.glob("lib/*/site-packages")
    check_installation(prefix, packages)
    assert [script.name for script in (prefix / "bin").iterdir()] == ["instructmove"]
    path = f"{packages}:{os.environ.get('PYTHONPATH', '')}".rstrip(":")
    where = (
        "from instructmove_ros.utils.paths import *; print(share_path('launch/robot.launch.py'))"
    )
    found = run(sys.executable, "-P", "-c", where, env=os.environ | {"PYTHONPATH": path})
    assert found.startswith(str(prefix / "share"))
