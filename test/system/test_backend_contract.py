"""What every backend offers. Nothing here knows which one it is talking to."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header, String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from support.live import LATCHED, launched
from support.scenes import spec_for
from support.trajectories import trajectory

pytestmark = pytest.mark.real_time

CAMERAS = ("overhead", "left_wrist", "right_wrist")
PUBLISHED = {
    "left/joint_states": "sensor_msgs/msg/JointState",
    "right/joint_states": "sensor_msgs/msg/JointState",
    "joint_states": "sensor_msgs/msg/JointState",
    "robot_description": "std_msgs/msg/String",
    **{f"{arm}/trajectory_command": "sensor_msgs/msg/JointState" for arm in ("left", "right")},
    **{f"{arm}/state": "std_msgs/msg/String" for arm in ("left", "right")},
    "objects": "visualization_msgs/msg/MarkerArray",
    "episode/scene": "std_msgs/msg/Header",
    **{f"cameras/{c}/color/image_raw": "sensor_msgs/msg/Image" for c in CAMERAS},
    **{f"cameras/{c}/aligned_depth_to_color/image_raw": "sensor_msgs/msg/Image" for c in CAMERAS},
    **{f"cameras/{c}/color/camera_info": "sensor_msgs/msg/CameraInfo" for c in CAMERAS},
    **{f"cameras/{c}/pose": "geometry_msgs/msg/PoseStamped" for c in CAMERAS},
}


@pytest.fixture(params=["sim", "emulated"])
def rig(request, client):
    with launched("robot", f"backend:={request.param}", f"namespace:={client.namespace}"):
        client.taking_commands(request.param)
        if request.param == "emulated":
            client.unfold()
        client.driver = "sim_bridge" if request.param == "sim" else "left_arm"
        yield client


def table_heights(rig, camera):
    """Of the middle of the image, from depth, intrinsics and pose together."""
    depth = rig.latest(f"cameras/{camera}/aligned_depth_to_color/image_raw", Image)
    fx, _, cx, _, fy, cy, *_ = rig.latest(f"cameras/{camera}/color/camera_info", CameraInfo).k
    pose = rig.latest(f"cameras/{camera}/pose", PoseStamped).pose
    metres = (
        np.frombuffer(depth.data, "<u2").reshape(depth.height, depth.width)[24:48, 32:64] / 1000
    )
    rows, columns = np.mgrid[24:48, 32:64]
    rays = np.dstack([(columns - cx) / fx, (rows - cy) / fy, np.ones(rows.shape)])
    turn = Rotation.from_quat([getattr(pose.orientation, axis) for axis in "xyzw"])
    return turn.apply((rays * metres[..., None])[metres > 0])[:, 2] + pose.position.z


def test_the_same_topics_carry_the_same_things(rig, robot):
    for arm in ("left", "right"):
        state = rig.latest(f"{arm}/joint_states", JointState)
        assert state.name == [*(f"{arm}_joint{n}" for n in range(1, 7)), f"{arm}_gripper"]
        assert list(state.position[:6]) == pytest.approx(robot.arms[arm].home[:6], abs=0.2)
        assert (state.position[6], len(state.velocity)) == (pytest.approx(0.1, abs=0.001), 7)
    for camera in CAMERAS:
        color = rig.latest(f"cameras/{camera}/color/image_raw", Image)
        depth = rig.latest(f"cameras/{camera}/aligned_depth_to_color/image_raw", Image)
        info = rig.latest(f"cameras/{camera}/color/camera_info", CameraInfo)
        assert (color.encoding, color.width, color.height, len(color.data)) == (
            "rgb8",
            96,
            72,
            96 * 72 * 3,
        )
        assert (depth.encoding, info.width, info.k[2], info.distortion_model) == (
            "16UC1",
            96,
            47.5,
            "plumb_bob",
        )
        assert {m.header.frame_id for m in (color, depth, info)} == {
            f"{camera}_color_optical_frame"
        }
        assert rig.latest(f"cameras/{camera}/pose", PoseStamped).header.frame_id == "world"
        warp = 0 if rig.driver == "sim_bridge" else 0.004  # Of the sensor model's D405.
        assert np.median(table_heights(rig, camera)) == pytest.approx(0, abs=0.003 + warp)
        assert (
            abs(
                color.header.stamp.sec
                - rig.latest("left/joint_states", JointState).header.stamp.sec
            )
            < 10
        )

    def publishers():
        prefix = f"/{rig.namespace}/"
        names = [
            name for name, _ in rig.node.get_topic_names_and_types() if name.startswith(prefix)
        ]
        return {
            name.removeprefix(prefix): i
            for name in names
            for i in rig.node.get_publishers_info_by_topic(name)
            # A simulation has no people in it, and no joint that can slip.
            if not name.startswith(f"{prefix}watcher/")
            and i.topic_type not in ("rosgraph_msgs/msg/Clock", "tf2_msgs/msg/TFMessage")
        }

    rig.until(lambda: publishers().keys() >= PUBLISHED.keys())
    assert {name: info.topic_type for name, info in publishers().items()} == PUBLISHED
    for name, info in publishers().items():
        assert info.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        assert (info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL) == (
            name in ("episode/scene", "robot_description", "left/state", "right/state")
        )

    spec = spec_for("place_a2b", 0)
    rig.publisher("episode/spec", String, LATCHED).publish(String(data=spec.model_dump_json()))
    assert rig.latest("episode/scene", Header, LATCHED).frame_id == "place_a2b-000000"
    markers = rig.latest("objects", MarkerArray).markers
    assert [marker.ns for marker in markers] == [item.id for item in spec.objects]
    assert markers[0].pose.position.y == pytest.approx(spec.objects[0].position[1], abs=1e-3)


def until_told(rig, words):
    def latest():
        return {pair.key: pair.value for pair in rig.health(rig.driver).values}["left_trajectory"]

    rig.until(lambda: words in latest())


def check_trajectories(rig):
    """The moves are small, so that a slow machine cannot make the arm lag too far."""
    topic, start = rig.publisher("left/joint_trajectory", JointTrajectory), rig.joint(0)
    too_many = trajectory([1, "left_gripper"], [1], [[start, 0]])
    too_many.points *= 5000
    for reason, message in {
        "refused: it starts 1.": trajectory([1], [0, 2], [start + 1.5, start]),
        "refused: its stamp is": trajectory([1], [1], [start + 0.1], stamp=1),
        "refused: it has 5000 points": too_many,
    }.items():
        topic.publish(message)
        until_told(rig, reason)
    assert any("refused: it starts" in m.status[0].message for m in rig.received["/diagnostics"])
    assert rig.joint(0) == pytest.approx(start, abs=1e-3)

    topic.publish(trajectory([1], [100], [start]))
    until_told(rig, "following")
    assert rig.latest("left/trajectory_command", JointState).position[0] == pytest.approx(
        start, abs=1e-3
    )
    topic.publish(JointTrajectory())
    until_told(rig, "stopped")
    topic.publish(trajectory(["left_finger_joint1", 1], [0.4], [[0.04, start + 0.1]]))
    until_told(rig, "arrived")
    rig.until(lambda: [rig.joint(0), rig.joint(6)] == pytest.approx([start + 0.1, 0.08], abs=1e-3))


def test_commands_pass_the_limiter_and_the_services_work(rig, robot):
    check_trajectories(rig)
    commands, start = rig.publisher("left/joint_command", JointState), rig.joint(0)
    bad = JointState(name=["left_joint1"], position=[float("nan")])
    rig.until(
        lambda: (
            rig.keep_sending(commands, bad, 1)
            or any("finite" in m.status[0].message for m in rig.received["/diagnostics"])
        )
    )

    assert rig.call("stop").success
    rig.keep_sending(commands, JointState(name=["left_joint1"], position=[1.0]), 10)
    assert not rig.call("home").success
    assert rig.joint(0) == pytest.approx(start, abs=1e-3)

    assert rig.call("resume").success
    far = JointState(name=["left_joint1"], position=[99.0])
    rig.until(lambda: rig.keep_sending(commands, far, 1) or rig.joint(0) > 2.617)
    assert max(state.position[0] for state in rig.received["left/joint_states"]) < 2.64

    rig.until(lambda: rig.call("home").success)
    rig.until(lambda: abs(rig.joint(0) - robot.home[0]) < 1e-3)
