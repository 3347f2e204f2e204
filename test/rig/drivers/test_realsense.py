"""The camera driver, through the unmodified RealSense SDK, against software cameras."""

import itertools
import os
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from contextlib import closing

import cv2
import numpy as np
import pyrealsense2 as rs
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image

from instructmove_ros.config import Config, robot_of
from instructmove_ros.config.camera_source import CameraSource
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.base import BaseNode
from instructmove_ros.nodes.cameras import CameraPublishers
from instructmove_ros.rig.drivers.camera_driver import StreamMode
from instructmove_ros.rig.health import ERROR, OK, WARN
from instructmove_ros.robot.snapshot import NANOSECONDS
from support.camera_bench import CONFIG, ORANGE, SERIALS, Bench, plane
from support.processes import eventually


@pytest.fixture
def bench(robot):
    bench = Bench(robot)
    yield bench
    bench.close()


@pytest.mark.parametrize(("name", "raw"), [("overhead", 300), ("left_wrist", 3000)])
def test_depth_is_in_millimetres_whatever_the_cameras_unit(bench, name, raw):
    pipeline, request = rs.pipeline(bench.cameras.context), rs.config()
    request.enable_device(SERIALS[name])
    request.enable_stream(rs.stream.depth, 160, 120, rs.format.z16, 30)
    request.enable_stream(rs.stream.color, 160, 120, rs.format.rgb8, 30)
    pipeline.start(request)
    frames = bench.until(pipeline.poll_for_frames)
    assert np.median(frames.get_depth_frame().get_data()) == pytest.approx(raw, rel=0.002)
    del frames
    pipeline.stop()

    bench.open(name)
    image = bench.more(name)[0].image
    assert image.depth.dtype == np.uint16
    assert image.depth.all()
    assert image.depth.mean() == pytest.approx(300, abs=0.1)
    assert image.color.mean(axis=(0, 1)) == pytest.approx(ORANGE, abs=0.1)


def test_a_camera_that_needs_no_depth_is_asked_for_none(bench):
    bench.open("overhead", depth=False)
    image = bench.more("overhead", 3)[0].image
    assert not image.has_depth
    assert image.color.mean(axis=(0, 1)) == pytest.approx(ORANGE, abs=0.1)
    assert not bench.device("overhead").query_sensors()[0].get_active_streams()


def test_depth_is_moved_to_the_colour_cameras_viewpoint(bench):
    stereo, imager = bench.device("overhead").query_sensors()
    offset = rs.extrinsics()
    offset.rotation, offset.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [0.05, 0, 0]
    stereo.profiles[0].register_extrinsics_to(imager.profiles[0], offset)
    bench.scene = plane(1000)
    bench.scene.depth[50:70, 60:80] = 400
    bench.open("overhead")
    capture = bench.more("overhead")[0]
    rows, columns = np.nonzero(np.abs(capture.image.depth - 400.0) < 10)
    assert columns.mean() == pytest.approx(69.5 + capture.intrinsics.fx * 0.05 / 0.4, abs=0.6)
    assert rows.mean() == pytest.approx(59.5, abs=0.6)


def test_the_lens_projects_in_opencv_as_it_does_in_the_sdk(bench):
    bench.open("overhead")
    intrinsics = bench.more("overhead")[0].intrinsics
    profile = bench.device("overhead").query_sensors()[1].profiles[0].as_video_stream_profile()
    point = [0.7, -0.5, 1.0]
    expected = rs.rs2_project_point_to_pixel(profile.get_intrinsics(), point)
    matrix = np.array(
        [[intrinsics.fx, 0, intrinsics.cx], [0, intrinsics.fy, intrinsics.cy], [0, 0, 1]]
    )
    still = np.zeros(3)
    pixel, _ = cv2.projectPoints(
        np.array([point]), still, still, matrix, np.array(intrinsics.distortion)
    )
    assert pixel.ravel() == pytest.approx(expected, abs=0.02)
    assert np.abs(intrinsics.project(np.array(point)) - expected).max() > 0.5


def test_images_own_their_memory_and_carry_their_exposures_stamp(bench):
    bench.open("left_wrist", timeout=30)
    captures = bench.more("left_wrist", 20)
    for capture in captures:
        assert capture.image.color.flags.owndata
        assert capture.image.depth.flags.owndata
    errors = [min(abs(c.stamp - exposure) for exposure in bench.exposures) for c in captures]
    assert np.median(errors) <= 1000
    jpegs = {cv2.imencode(".jpg", c.image.color)[1].tobytes() for c in captures}
    assert len(jpegs) == len(captures)


def test_emulated_wrist_cameras_can_be_swapped_and_late(bench):
    for fault in ("swap_cameras", "late"):
        bench.cameras.inject("left_wrist", fault)
    bench.open("right_wrist")  # By its serial, which is now on the left wrist.
    stamp = bench.more("right_wrist")[0].stamp
    assert np.abs(np.array(bench.exposures) + 100_000_000 - stamp).min() < 100_000


def test_auto_exposure_may_not_lower_the_rate(bench):
    imager = bench.device("overhead").query_sensors()[1]
    assert imager.get_option(rs.option.auto_exposure_priority) == 1
    bench.open("overhead")
    bench.more("overhead")
    assert imager.get_option(rs.option.auto_exposure_priority) == 0


def test_a_camera_that_stalls_leaves_and_returns_on_usb_2_is_followed_throughout(bench):
    bench.open(*SERIALS)
    bench.says("left_wrist", OK)
    for fault, words in (("stall", "sends no images"), ("unplug", "is not connected")):
        bench.cameras.inject("left_wrist", fault)
        assert "D405 4051" in bench.says("left_wrist", ERROR, words).summary
        bench.more("overhead", 3)
        bench.more("right_wrist", 3)

    bench.cameras.inject("left_wrist", "plug_usb2")
    assert bench.more("left_wrist", 10)[-1].image.depth.mean() == pytest.approx(300, abs=0.1)
    assert "USB 3 port" in bench.says("left_wrist", WARN, "USB 2.1").summary

    # Too quick for the driver to see it gone.
    bench.cameras.inject("left_wrist", "unplug")
    bench.cameras.inject("left_wrist", "plug")
    bench.says("left_wrist", OK)
    assert (np.diff([capture.stamp for capture in bench.captures["left_wrist"]]) > 0).all()


@pytest.mark.parametrize(
    ("fault", "level", "words"),
    [
        ("stall", ERROR, "sends no images"),
        ("lose_depth", ERROR, "sends no images"),
        ("freeze", WARN, "the same image"),
    ],
)
def test_a_fault_is_reported_until_it_ends(bench, fault, level, words):
    bench.open("overhead")
    bench.says("overhead", OK)
    bench.cameras.inject("overhead", fault)
    bench.says("overhead", level, words)
    bench.cameras.inject("overhead", "flow")
    bench.says("overhead", OK)


def test_a_camera_that_another_program_holds_is_taken_when_it_lets_go(bench):
    imager = bench.device("overhead").query_sensors()[1]
    imager.open(imager.profiles[0])
    bench.open("overhead")
    bench.says("overhead", ERROR, "already opened")
    imager.close()
    bench.says("overhead", OK)


@pytest.mark.parametrize(
    "mode", [StreamMode(160, 120, 25), StreamMode(256, 144, 90)], ids=["rate", "depth"]
)
def test_a_mode_that_colour_and_depth_do_not_share_is_refused_with_the_choices(bench, mode):
    bench.open("left_wrist", mode=mode)
    summary = bench.says("left_wrist", ERROR, f"both colour and depth in {mode}").summary
    assert summary.endswith("offers: 160x120 at 30 Hz")


@pytest.mark.parametrize("fault", ["clock_wrap", "clock_ahead", "clock_unsynced"])
def test_stamps_stay_on_the_wall_clock_when_the_cameras_does_not(bench, fault):
    start = time.time_ns()
    bench.open("overhead", timeout=30)
    bench.more("overhead", 2)
    bench.cameras.inject("overhead", fault)
    bench.more("overhead", 4)
    assert bench.says("overhead", WARN, "clock").values["replaced_stamps"]
    bench.cameras.inject("overhead", "flow")
    bench.more("overhead", 3)
    stamps = [capture.stamp for capture in bench.captures["overhead"]]
    assert (np.diff([start - 2 * NANOSECONDS, *stamps, time.time_ns()]) > 0).all()


def test_emulated_depth_worsens_with_range_and_has_holes(robot):
    with closing(Bench(robot, ideal=False)) as bench:
        depth = bench.scene.depth
        depth[:30], depth[30:60], depth[60:90], depth[90:] = 20, 300, 900, 20_000
        depth[60:90, 80:] = 200
        bench.open("left_wrist")
        seen = bench.more("left_wrist")[0].image.depth
    assert not seen[:29].any()
    assert not seen[91:].any()
    assert not seen[61:89, 75:79].any()
    near, far = (part[part > 0] for part in (seen[33:57], seen[63:87, :70]))
    assert 0.5 < near.std() < far.std() / 5


class Host(BaseNode):
    default_name = "cameras"

    def health(self):
        return self.publishers_of_cameras.health()


@pytest.fixture
def host():
    rclpy.init(args=["--ros-args", "-r", f"__ns:=/test_{uuid.uuid4().hex}"])
    node = Host()
    yield node
    node.destroy_node()
    rclpy.shutdown()


def test_both_models_give_the_same_topics_and_a_lost_camera_is_an_error(bench, host):
    external = {"right_wrist": CameraSource(topics="/camera/right")}
    config = Config(cameras=CONFIG.cameras.model_copy(update=external))
    host.publishers_of_cameras = CameraPublishers(host, config, bench.cameras.context)
    kinds = {
        "color/image_raw": Image,
        "aligned_depth_to_color/image_raw": Image,
        "color/camera_info": CameraInfo,
    }
    received, reports = defaultdict(lambda: defaultdict(dict)), []
    for name, (topic, kind) in itertools.product(SERIALS, kinds.items()):

        def keep(message, name=name, topic=topic):
            received[name][message.header.stamp.sec, message.header.stamp.nanosec][topic] = message

        host.create_subscription(kind, f"cameras/{name}/{topic}", keep, 10)
    host.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 10)

    def until(condition):
        def pause():
            bench.expose()
            for _ in range(12):
                host.spin(0)

        return eventually(condition, 60, pause)

    def reported(words):
        ours = (s for r in reports for s in r.status if s.name == host.get_fully_qualified_name())
        return next((status for status in ours if words in status.message), None)

    for name in ("overhead", "left_wrist"):
        sets = received[name].values()
        whole = until(lambda sets=sets: next((s for s in sets if len(s) == 3), None))
        color, depth, info = (whole[topic] for topic in kinds)
        assert (color.encoding, depth.encoding) == ("rgb8", "16UC1")
        assert {(m.width, m.height, m.header.frame_id) for m in whole.values()} == {
            (160, 120, f"{name}_color_optical_frame")
        }
        assert np.median(np.frombuffer(depth.data, "<u2")) == 300
        assert info.k[2] == 79.5
    assert not received["right_wrist"]
    bench.cameras.inject("left_wrist", "unplug")
    assert until(lambda: reported("left_wrist: D405 4051")).level == bytes([ERROR])
    host.publishers_of_cameras.close()


def test_a_d435_that_is_configured_as_a_d455_is_a_warning(host):
    cameras = CONFIG.cameras.changed(overhead={"model": "d435", "serial": SERIALS["overhead"]})
    with closing(Bench(robot_of(Config(cameras=cameras)), cameras=cameras)) as bench:
        publishers = host.publishers_of_cameras = CameraPublishers(
            host, CONFIG, bench.cameras.context
        )
        with closing(publishers):
            bench.until(lambda: publishers.health().level != ERROR)
            health = publishers.health()
    assert health.level == WARN
    assert "overhead: sees 55° across, but scenes and simulations assume 80°" in health.summary


def test_a_missing_serial_points_to_the_doctor(host):
    with pytest.raises(InstructMoveError, match=r"cameras\.overhead\.serial.*instructmove doctor"):
        CameraPublishers(host, Config(), None)


def test_cameras_that_would_be_relayed_onto_each_other_are_refused(host):
    names = list(SERIALS)
    sources = {
        name: {"topics": f"{host.get_namespace()}/cameras/{other}"}
        for name, other in zip(names, reversed(names), strict=True)
    }
    with pytest.raises(InstructMoveError, match="where we publish right_wrist"):
        CameraPublishers(host, Config(cameras=sources), None)


def test_a_missing_libusb_is_one_line(tmp_path):
    (tmp_path / "libusb-1.0.so.0").touch()  # The loader finds this first, and cannot use it.
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "instructmove_ros.nodes.cameras"],
        env=os.environ | {"LD_LIBRARY_PATH": path},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert "sudo apt install libusb-1.0-0" in done.stderr
