"""The rig monitor, which decides for every live session whether the rig may be commanded."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.data import messages
from instructmove_ros.rig.health import ERROR, OK, WARN
from instructmove_ros.rig.monitor import RigMonitor
from support.fake_graph import FakeGraph
from support.scenes import spec_for


class RealRig(FakeGraph):
    def __init__(self, recordings=None):
        super().__init__()
        self.now = 100.0
        self.monitor = RigMonitor(
            self,
            self.robot,
            load_config(None),
            Backend.REAL,
            commands_arms=True,
            recordings=recordings,
        )
        self.monitor.watch_cameras(["left_wrist"])
        for arm in self.robot.arms:
            self.report(f"{arm}_arm", holding=False)

    def after(self, seconds, *, joints=0.0, camera=0.0):
        """Each keyword is how old that stream's new message is, or None for no message."""
        self.now += seconds
        for name, arm in self.robot.arms.items() if joints is not None else ():
            data = messages.joints(round((self.now - joints) * 1e9), arm.joint_names, arm.home)
            self.incoming[interface.joint_states(name)].append(data)
        if camera is not None:
            stamp, name = round((self.now - camera) * 1e9), "left_wrist"
            contents = (
                messages.image(stamp, name, np.zeros((6, 8, 3), np.uint8)),
                messages.image(stamp, name, np.zeros((6, 8), np.uint16)),
                messages.camera_info(stamp, name, self.robot.cameras[name].intrinsics((8, 6))),
            )
            for topic, data in zip(interface.camera_topics(name), contents, strict=False):
                self.incoming[topic].append(data)
        self.monitor.tick()
        return self.monitor.status


def test_snapshots_need_no_objects_and_a_silent_or_late_stream_is_named(robot):
    real = RealRig()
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


def test_a_stop_is_seen_however_brief_and_its_own_error_is_no_fault():
    real = RealRig()
    real.report("session", ERROR, "the policy failed")
    real.report("left_arm", WARN, "stopped", holding=True)
    real.report("left_arm", OK, "running", holding=False)
    rig = real.after(0)
    assert (rig.holding, rig.halted, rig.fault) == ("left_arm: stopped", True, None)
    assert real.after(0.03).holding is None
    real.report("cameras", ERROR, "overhead: unplugged")
    assert real.after(0.03).fault == "cameras: overhead: unplugged"


def test_no_tracked_snapshot_is_missed_while_a_policy_blocks_for_five_seconds(robot):
    real = RealRig()
    real.monitor.watch_objects()
    stamps, scene = range(5_000_000, 5_000_000_001, 5_000_000), spec_for("pick_category", 0).objects
    for name, arm in robot.arms.items():
        states = [messages.joints(stamp, arm.joint_names, arm.home) for stamp in stamps]
        real.incoming[interface.joint_states(name)] = states
    poses = {item.id: item.pose for item in scene}
    real.incoming[interface.OBJECTS] = [messages.objects(s, scene, poses) for s in stamps[::10]]
    real.monitor.tick()
    assert real.monitor.tracked.stamp == stamps[::10][-1]
    assert len(real.monitor.take_tracked()) == 100


@pytest.mark.parametrize(("free", "starts"), [(1 << 30, False), (3 << 30, True)])
def test_no_recording_starts_on_a_disk_that_is_nearly_full(tmp_path, monkeypatch, free, starts):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    real = RealRig(tmp_path)
    real.after(0)
    assert real.monitor.cannot_record() == "waiting for the recorder to hear every arm and camera"
    real.incoming[interface.RECORDER_PROGRESS] = [messages.header(real.stamp, "")]
    expected = None if starts else f"less than 2 GB is free in {tmp_path}; make room"
    real.after(0.2)
    assert real.monitor.cannot_record() == expected


def test_nothing_starts_until_the_arm_and_the_recorder_listen_or_beside_a_rival(tmp_path):
    real = RealRig(tmp_path)
    real.subscribers = 1
    assert real.after(0).not_ready == "waiting for left/joint_command"
    real.subscribers, real.publishers = 2, 2
    rig = real.after(0.2)
    assert rig.not_ready is None
    assert rig.holding.startswith("another node also publishes left/joint_command")


def test_a_session_that_was_busy_takes_no_node_for_silent_unless_it_is():
    real = RealRig()
    real.after(0)
    for arm in real.robot.arms:
        real.report(f"{arm}_arm", holding=False)
    assert real.after(10).trouble is None
    real.report("left_arm", holding=False)
    assert real.after(10).fault == "right_arm: has gone silent"
