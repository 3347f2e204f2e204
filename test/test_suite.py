"""The rules that the suite itself keeps."""

import ast
import os
import subprocess
import sys
import time

import pytest

from support.domains import claim_domain
from support.paths import TESTS
from support.processes import eventually, stopwatch

SLOW_HELPERS = {"support.browser", "support.installing", "support.ray_cluster"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_nothing_imports_a_test_and_only_system_tests_import_the_slow_helpers():
    modules = {"conftest", *(path.stem for path in TESTS.rglob("test_*.py"))}
    for path in TESTS.rglob("*.py"):
        for name in imports_of(path):
            parts = name.split(".")
            assert modules.isdisjoint(parts), f"{path} imports {name}; move that to support/"
            if ".".join(parts[:2]) in SLOW_HELPERS:
                assert path.parent.name in ("system", "support"), f"move {path} to system/"


def test_this_test_has_a_timeout_and_a_domain_of_its_own(pytestconfig):
    assert float(pytestconfig.getini("timeout")) > 0
    domain, claim = claim_domain()
    with claim:
        assert domain != int(os.environ["ROS_DOMAIN_ID"])


def test_a_wait_that_fails_says_what_it_was_for():
    replies = []
    with pytest.raises(AssertionError, match=r"still \[\] after 0 s: .*lambda: replies"):
        eventually(lambda: replies, 0)


def test_the_stopwatch_runs_but_never_ahead_of_the_clock():
    began = time.monotonic()
    with stopwatch() as elapsed:
        eventually(lambda: elapsed() > 0.1)
    assert elapsed() <= time.monotonic() - began


def run_pytest(folder, *options, **variables):
    """With our plugins, on the tests in `folder`."""
    (folder / "pytest.ini").write_text("[pytest]\nmarkers =\n real_time\n slow\n")
    plugins = ("timeout", "support.scheduling", "support.skips")
    command = [sys.executable, "-m", "pytest", "-rA", "--basetemp", folder / "tmp", *options]
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    env = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    env |= {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    command += [f"-p{name}" for name in plugins]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


SKIPS = """
import pytest

def test_moveit():
    pytest.skip("moveit_py is not installed")

@pytest.mark.skipif(True, reason="chromium is not installed")
def test_page():
    pass

def test_extra():
    pytest.importorskip("an_extra")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "ci", "status", "summary"),
    [
        ([], "true", 0, "= 4 skipped in"),
        (["--strict-skips"], "", 1, "= 1 failed, 2 skipped, 1 error in"),
        (["--strict-skips"], "true", 1, "= 1 failed, 1 skipped, 2 errors in"),
    ],
)
def test_an_unexpected_skip_fails_a_strict_run(tmp_path, options, ci, status, summary):
    (tmp_path / "test_skips.py").write_text(SKIPS)
    (tmp_path / "test_ros.py").write_text("raise ModuleNotFoundError(name='rclpy')")
    done = run_pytest(tmp_path, "--continue-on-collection-errors", *options, CI=ci)
    assert (done.returncode, summary in done.stdout) == (status, True), done.stdout
    assert ("Unexpected skip: test_ros.py needs rclpy" in done.stdout) == bool(status)


HANGS = """
import time, pytest

@pytest.mark.timeout(0.5, func_only=True)
def test_hangs():
    try:
        time.sleep(1000)
    finally:
        time.sleep(1000)
"""


@pytest.mark.slow
def test_a_test_that_hangs_and_hangs_again_on_its_way_out_is_ended(tmp_path):
    (tmp_path / "test_hangs.py").write_text(HANGS)
    done = run_pytest(tmp_path)
    assert done.returncode == 1
    assert "Failed: Timeout" in done.stdout
