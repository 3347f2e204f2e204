import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

from conftest import results_in

import instructmove_ros

ROOT = Path(__file__).parents[1]


def test_the_version_is_the_same_everywhere():
    declared = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert declared == instructmove_ros.__version__ == version("instructmove_ros")


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    def run(*command, **options):
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=600, cwd=tmp_path, **options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    source, prefix = tmp_path / "source", tmp_path / "prefix"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "*.pyc")
    )
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", source)
    shutil.rmtree(source)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--ignore-installed",
        "--prefix",
        prefix,
        wheel,
    )

    (packages,) = prefix.glob("lib/*/site-packages")
    environment = os.environ | {
        "PYTHONPATH": f"{packages}:{os.environ.get('PYTHONPATH', '')}".rstrip(":")
    }
    where = "from instructmove_ros.paths import shared; print(shared('launch/robot.launch.py'))"
    assert run(sys.executable, "-c", where, env=environment).startswith(str(prefix / "share"))
    assert "Report:" in run(prefix / "bin/instructmove", "demo", "--out", "demo", env=environment)
    results = results_in(tmp_path / "demo")
    assert [result["success"] for result in results] == [True] * 4
    assert (tmp_path / "demo/report.html").read_text().count("<video") == 4
