"""What a deployment takes in: arguments, instructions, streams and health."""

import json
from contextlib import closing

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.config import OperatorConfig, load_config
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.rig.console.server import PageServer
from instructmove_ros.rig.health import ERROR, OK, WARN, HealthBoard
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.tasks.typed_text import Repeats
from support.console import CAMERAS, Rig, ask


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"policy": "expert"}, "cannot read an instruction"),
        ({"dry_run": "true", "leader": "piper"}, "takes no leader"),
        ({"leader": "scripted"}, "choose from: none, piper, keyboard"),
        ({"leader": "keyboard", "robot": "franka"}, "nothing can lead"),
        ({"instruction": "x" * 501}, "500 characters"),
        ({"episodes": "0"}, "episodes"),
        ({"backend": "real", "config": "shared.yaml"}, "share a bus"),
    ],
)
def test_a_mistake_starts_nothing(arguments, problem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shared.yaml").write_text("arms: {wiring: shared_bus}")
    with pytest.raises(InstructMoveError, match=problem):
        LAUNCHES["deploy"].processes(arguments)


def test_the_real_graph_has_one_node_that_commands_and_a_dry_run_no_recorder(tmp_path):
    def names(**arguments):
        given = {"backend": "real", "out": str(tmp_path)} | arguments
        return {p.name for p in LAUNCHES["deploy"].processes(given) if p.needed}

    always = {"rig", "left_arm", "right_arm", "cameras", "console", "deployer"}
    assert names(dry_run="true") == always
    assert names(leader="piper") == always | {"left_leader", "right_leader", "recorder"}


def test_the_page_passes_on_plain_text_of_a_limited_length_only():
    rig, heard = Rig(), []
    rig.instruct = heard.append
    with closing(PageServer(rig, CAMERAS, OperatorConfig())) as server:

        def post(body, **options):
            return ask(server.url, "POST", "instruction", body=body, **options)

        for text in (" lift\n the <b>cup</b> ", "\U0001f34e" * 500):
            assert json.loads(post(text.encode()).body)["success"]
        for body in (b" ", b"x" * 501, b"\x1b[2J", b"\xff"):
            assert not json.loads(post(body).body)["success"]
        assert post(b"x" * 2001).status == 413
        assert post(b"go", prefix="/wrong/").status == 403
        assert post(b"go", headers={"Origin": "http://site.example"}).status == 403
    assert heard == ["lift the <b>cup</b>", "\U0001f34e" * 500]


def test_publishers_that_repeat_themselves_ask_once_each():
    repeats = Repeats()
    heard = [(text, second) for second in (*range(20), 30) for text in "ab"]
    new = [message for message in heard if repeats.is_new(*message)]
    assert new == [("a", 0), ("b", 0), ("a", 30), ("b", 30)]


class RealRig:
    def __init__(self, robot):
        self.robot, self.now = robot, 100.0
        self.senses = RigMonitor(robot, load_config(None), "real", HealthBoard("/"), "deployer")
        self.senses.cameras = ("left_wrist",)
        for arm in robot.arms:
            self.report(f"{arm}_arm", OK, "running", holding=False)

    def report(self, name, level, summary, **values):
        self.senses.add_health(
            messages.diagnostics(0, f"/{name}", level, summary, values), self.now
        )

    def after(self, seconds, *, joints=0.0, camera=0.0):
        """Each keyword is how old that stream's new message is, or None for no message."""
        self.now += seconds
        for name, arm in self.robot.arms.items() if joints is not None else ():
            data = messages.joints(round((self.now - joints) * 1e9), arm.joint_names, arm.home)
            self.senses.add(interface.joint_states(name), data, self.now)
        if camera is not None:
            stamp, name = round((self.now - camera) * 1e9), "left_wrist"
            contents = (
                messages.image(stamp, name, np.zeros((6, 8, 3), np.uint8)),
                messages.image(stamp, name, np.zeros((6, 8), np.uint16)),
                messages.camera_info(stamp, name, self.robot.cameras[name].intrinsics((8, 6))),
            )
            for topic, data in zip(interface.camera_topics(name), contents, strict=False):
                self.senses.add(topic, data, self.now)
        return self.senses.rig(self.now, round(self.now * 1e9))


def test_snapshots_need_no_objects_and_a_silent_or_late_stream_is_named(robot):
    real = RealRig(robot)
    assert "left_wrist/color" in real.after(0, camera=None).not_ready
    rig = real.after(0.1, joints=0.01)
    assert (rig.holding, rig.fault, rig.not_ready) == (None, None, None)
    assert rig.snapshot.stamp == rig.stamp - 10_000_000
    assert rig.snapshot.state.tolist() == robot.home.tolist()
    assert rig.snapshot.images["left_wrist"].intrinsics.width == 8
    assert real.after(0.4, camera=None).fault is None
    for rig in (real.after(0.2, camera=None), real.after(0.1, camera=0.6)):
        assert "cameras/left_wrist/color/image_raw has had nothing new" in rig.fault
        assert (rig.holding, rig.snapshot.images) == (None, {})
    rig = real.after(0.6, joints=None)
    assert (rig.snapshot, rig.holding.split()[0]) == (None, "left/joint_states")


def test_a_stop_is_seen_however_brief_and_its_own_error_is_no_fault(robot):
    real = RealRig(robot)
    real.report("deployer", ERROR, "the policy failed")
    real.report("left_arm", WARN, "stopped", holding=True)
    real.report("left_arm", OK, "running", holding=False)
    rig = real.after(0)
    assert (rig.holding, rig.halted, rig.fault) == ("left_arm: stopped", True, None)
    assert real.after(0.03).holding is None
    real.report("cameras", ERROR, "overhead: unplugged")
    assert real.after(0.03).fault == "cameras: overhead: unplugged"
