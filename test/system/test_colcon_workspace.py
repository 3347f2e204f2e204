"""The package in a colcon workspace, as on Ubuntu 24.04: its NumPy and setuptools, colcon under the
system's Python, and our dependencies in an activated virtual environment."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import psutil
import pytest

from instructmove_ros import interface
from support.commands import results_in
from support.installing import PACKAGES, check_installation, copy_checkout, node_modules, run
from support.paths import ROOT
from support.processes import eventually

ENVIRONMENT = Path(sys.executable).parents[1]
JAZZY = ENVIRONMENT / "jazzy"
SYSTEM_PYTHON = Path(sys.executable).resolve()

pytestmark = pytest.mark.skipif(not JAZZY.is_dir(), reason="run: make .venv/jazzy/ready")


class Workspace:
    def __init__(self, root, *options):
        self.root, self.source = root, copy_checkout(root / "src/instructmove_ros")
        self.prefix = root / "install/instructmove_ros"
        self.scripts = self.prefix / "lib/instructmove_ros"
        inherited = os.environ.get("PYTHONPATH", "").split(":")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "COLCON_"))}
        self.env["PYTHONPATH"] = ":".join([str(JAZZY), *filter(None, inherited)])
        self.env["VIRTUAL_ENV"] = str(ENVIRONMENT)
        assert "stderr output" not in self.colcon("build", *options)
        sourced = self.run("bash", "-c", "source install/setup.bash && env -0")
        self.env = dict(line.split("=", 1) for line in sourced.split("\0")[:-1])

    def run(self, *command, status=0, **variables):
        return run(*command, status=status, cwd=self.root, env=self.env | variables)

    def colcon(self, *arguments):
        return self.run(SYSTEM_PYTHON, "-m", "colcon", *arguments)

    def python(self, code):
        return self.run(SYSTEM_PYTHON, "-P", "-c", code)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Nothing but the install space is left of it."""
    workspace = Workspace(tmp_path_factory.mktemp("workspace"))
    for folder in ("src", "build"):
        shutil.rmtree(workspace.root / folder)
    return workspace


def test_the_demo_runs_from_the_install_space_on_numpy_1(installed):
    modules = ", ".join((*PACKAGES, "numpy"))
    said = installed.python(f"import {modules}; print(*(m.__file__ for m in ({modules})))")
    *ours, numpy = map(Path, said.split())
    assert all(file.is_relative_to(installed.prefix) for file in ours)
    assert numpy.is_relative_to(JAZZY)
    assert list(JAZZY.glob("numpy-1.26.*"))
    command = shutil.which("instructmove", path=installed.env["PATH"])
    assert command == str(installed.prefix / "bin/instructmove")

    assert "Report:" in installed.run(command, "demo", "--out", "demo")
    results = results_in(installed.root / "demo")
    assert [result["success"] for result in results] == [True] * 4
    assert (installed.root / "demo/report.html").read_text().count("<video") == 4


def test_the_install_space_holds_every_file_node_and_plugin(installed):
    (packages,) = installed.prefix.glob("lib/*/site-packages")
    check_installation(installed.prefix, packages)
    (ours,) = distributions(path=[str(packages)])
    nodes = ours.entry_points.select(group="instructmove.nodes")
    assert {node.module for node in nodes} == node_modules()
    executables = {file.name for file in installed.scripts.iterdir() if os.access(file, os.X_OK)}
    assert executables == {"instructmove", *nodes.names}
    assert [file.name for file in (installed.prefix / "bin").iterdir()] == ["instructmove"]
    assert "EmulatedBus" in installed.python(
        "import instructmove_ros, can.interface;"
        "print(can.interface._get_class_for_interface('instructmove_emulated'))"
    )


def test_a_node_run_alone_keeps_to_this_machine_whatever_the_shell_says(installed, client):
    """OFF stands in for a sourced ROS's SUBNET, so that a failure too stays on this machine."""
    command = [installed.scripts / "rig", "--ros-args", "-p", "backend:=real", "-r", "__ns:=/alone"]
    env = installed.env | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}
    node = subprocess.Popen(command, env=env)
    try:
        eventually(lambda: client.node.count_publishers(f"/alone/{interface.SCENE.name}"), 60)
        shared = [m.size for m in psutil.Process(node.pid).memory_maps() if "fastrtps_" in m.path]
        assert max(shared) >= 16 * 2**20  # The segment that config/fastdds.xml asks for.
    finally:
        node.terminate()
    assert node.wait(60) == 0


def test_a_node_run_alone_says_in_one_line_what_it_lacks(installed):
    arm = installed.scripts / "arm"
    for said, cause in (
        (installed.run(arm, status=2), "no backend is named"),
        (installed.run(arm, status=2, INSTRUCTMOVE_DISCOVERY="all"), "localhost, subnet"),
    ):
        assert cause in said
        assert len(said.splitlines()) == 1


def test_with_no_environment_active_the_command_says_how_to_get_one(installed):
    # -S, since this machine's own Python may have the dependencies.
    command = SYSTEM_PYTHON, "-S", installed.scripts / "instructmove"
    (said,) = installed.run(*command, status=2, VIRTUAL_ENV="").splitlines()
    assert said.endswith("make setup && source .venv/bin/activate")


def test_a_stale_module_that_ros_loaded_first_does_not_break_pydantic(installed):
    stale = "import sys; sys.modules['typing_extensions'] = type(sys)('old')"
    assert installed.python(f"{stale}; import instructmove_ros.config") == ""


def test_a_symlink_build_follows_the_source_and_colcon_tests_it(tmp_path):
    workspace = Workspace(tmp_path, "--symlink-install")
    (workspace.source / "instructmove_ros/cli/main.py").write_text("def main(): print('edited')")
    assert workspace.run("instructmove") == "edited\n"
    assert (workspace.prefix / "share/instructmove_ros/config/rig.yaml").is_symlink()
    assert len(list(workspace.scripts.iterdir())) == len(node_modules()) + 1

    workspace.colcon("test", "--pytest-args", "test/system/test_wheel.py", "-k", "version")
    assert "1 test, 0 errors, 0 failures, 0 skipped" in workspace.colcon("test-result", "--all")


def test_package_xml_is_valid_and_names_every_ros_package_that_we_use():
    code = (
        "import json, sys; from catkin_pkg.package import parse_package;"
        "package = parse_package(sys.argv[1], warnings := []);"
        "print(json.dumps([warnings, [each.name for each in package.exec_depends]]))"
    )
    said = run(sys.executable, "-c", code, ROOT, env=os.environ | {"PYTHONPATH": str(JAZZY)})
    warnings, declared = json.loads(said)
    assert warnings == []
    source = "".join(file.read_text() for name in PACKAGES for file in (ROOT / name).rglob("*.py"))
    used = set(
        re.findall(r"\b([a-z0-9]+_(?:msgs|srvs|interfaces))[./](?:msg|srv|action)\b", source)
    )
    assert {"sensor_msgs", "std_srvs"} <= used
    assert used - set(declared) <= {"moveit_msgs", "shape_msgs"}  # MoveIt brings these.
