"""The benchmarks run for hours, so a script that no longer fits the source must show up first."""

import subprocess
import sys

import pytest

from support.paths import TESTS

BENCHMARKS = TESTS.parent / "benchmarks"
NEED_OTHER_PACKAGES = {"fairness", "recognition", "peer_gym_aloha", "peer_robosuite"}


@pytest.mark.long
@pytest.mark.parametrize("folder", [BENCHMARKS, BENCHMARKS / "endurance"], ids=lambda f: f.name)
def test_every_script_can_be_imported(folder):
    names = {path.stem for path in folder.glob("[a-z]*.py")} - NEED_OTHER_PACKAGES
    code = f"import {', '.join(sorted(names))}"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
