"""What `instructmove doctor` says of the cameras, against software ones."""

from contextlib import closing
from dataclasses import replace

import pytest

from instructmove_ros.config import Config, robot_of
from instructmove_ros.config.poses import PoseConfig
from instructmove_ros.geometry import Pose
from instructmove_ros.rig.drivers.camera_checks import check_cameras
from sim_bridge.emulated.camera_models import MODELS
from sim_bridge.emulated.cameras import SoftwareCameras
from support.camera_bench import CONFIG, SERIALS


def configured(poses=None, **changes):
    return Config(cameras=CONFIG.cameras.changed(**changes), poses=poses)


def plugged_in(config):
    return closing(SoftwareCameras(robot_of(config), config))


def findings(cameras, poses=None, **changes):
    return {f.subject: f for f in check_cameras(configured(poses, **changes), cameras.context)}


@pytest.fixture
def cameras():
    with plugged_in(CONFIG) as cameras:
        yield cameras


def test_connected_cameras_are_listed_and_pass(cameras):
    found = findings(cameras)
    assert found["cameras"].text == "connected: D405 4051, D405 4052, D455 455"
    assert [finding.level for finding in found.values()] == ["ok"] * 4


def test_cameras_that_are_unnamed_absent_or_slow_are_problems(cameras):
    cameras.inject("left_wrist", "unplug")
    cameras.inject("right_wrist", "plug_usb2")
    found = findings(cameras, overhead={})
    for name, words in (
        ("overhead", "set cameras.overhead.serial to that of an unclaimed camera (D455 455)"),
        ("left_wrist", "4051 is not connected"),
        ("right_wrist", "is on USB 2.1"),
    ):
        assert found[f"{name} camera"].level == "problem"
        assert words in found[f"{name} camera"].text


def test_swapped_cameras_and_an_unsupported_rate_are_noticed(cameras):
    overhead, wrist = CONFIG.cameras.overhead, CONFIG.cameras.left_wrist
    swapped = findings(cameras, overhead=wrist, left_wrist=overhead)["overhead camera"]
    assert swapped.level == "problem"
    assert "not the D455" in swapped.text
    assert "check cameras.overhead.serial" in swapped.text
    refused = findings(cameras, rate=25)["overhead camera"]
    assert refused.level == "problem"
    assert "160x120 at 30 Hz" in refused.text


@pytest.mark.parametrize(
    ("model", "stated", "height", "level", "words"),
    [
        ("d455", None, 0.6, "ok", "offers"),
        ("d455", None, 0.53, "warning", "further away"),
        ("d435", None, 0.6, "problem", "set cameras.overhead.model: d435"),
        ("d435", None, 1.0, "problem", "set cameras.overhead.model: d435"),
        ("d435", "d435", 0.6, "warning", "sees 55° across"),
        ("d435", "d435", 1.0, "ok", "D435 455 offers"),
        ("d415", "d415", 1.0, "ok", "D415 455 offers"),
    ],
)
def test_the_overhead_camera_must_be_the_configured_model_and_see_the_scene(
    robot, model, stated, height, level, words
):
    mount = robot.cameras["overhead"].mount
    position = mount.position + mount.matrix[:3, 2] * (0.6 - height) / 0.82
    poses = {"overhead": PoseConfig.of(Pose(position, mount.quaternion))}
    entry = {"serial": SERIALS["overhead"]}
    with plugged_in(configured(overhead=entry | {"model": model})) as cameras:
        finding = findings(cameras, poses, overhead=entry | {"model": stated})["overhead camera"]
    assert finding.level == level
    assert words in finding.text


@pytest.mark.parametrize(
    ("like", "level", "words"), [("d455", "warning", "untried"), ("d435", "problem", "assume 80°")]
)
def test_an_unknown_model_is_judged_by_its_lens(monkeypatch, like, level, words):
    unknown = replace(MODELS[like], name="Intel RealSense D999")
    monkeypatch.setitem(MODELS, like, unknown)
    with plugged_in(configured(overhead={"model": like, "serial": "455"})) as cameras:
        finding = findings(cameras)["overhead camera"]
    assert finding.level == level
    assert words in finding.text


@pytest.mark.parametrize(("allowed", "level"), [(False, "problem"), (True, "warning")])
def test_a_rig_that_cannot_watch_the_table_is_told_so(cameras, allowed, level):
    found = findings(cameras, overhead={"topic": "/cam/image_raw"}, allow_unwatched=allowed)
    assert found["depth"].level == level
    assert "/cam/camera_info" in found["overhead camera"].text
