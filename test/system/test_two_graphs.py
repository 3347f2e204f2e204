"""A simulated graph beside an emulated one, each as tf and the `ros2` tools would see it."""

import json

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.tasks.spec import CameraShift, Variation
from support.emulation import POSES
from support.live import LATCHED, launched
from support.scenes import spec_for
from support.urdf_reader import frames_by_mujoco

pytestmark = pytest.mark.real_time

SHIFT = CameraShift(position=(0.01, 0, 0), rotation=(0, 0.02, 0))
RCLPYS_OWN = {"use_sim_time", "start_type_description_service"}


def test_two_graphs_describe_their_own_robots_and_leave_each_other_alone(client, tmp_path):
    """The simulation is inside the rig's namespace, as any is inside the root's."""
    (tmp_path / "rig.yaml").write_text(json.dumps({"poses": POSES}))
    rig = ["backend:=Emulated", f"namespace:={client.namespace}", f"config:={tmp_path}/rig.yaml"]
    with launched("robot", *rig), launched("robot", f"namespace:=/{client.namespace}/sim/"):
        client.taking_commands("emulated")
        client.open_grippers()
        check_a_spec_sets_one_scene(client)
        for graph in ("", "sim/"):
            check_the_description_agrees_with_the_camera_poses(client, graph)
        check_commands_and_stop_reach_one_graph(client)
        check_names_and_parameters(client)


def check_a_spec_sets_one_scene(client):
    def objects(graph):
        return [marker.ns for marker in client.latest(f"{graph}objects", MarkerArray).markers]

    moved = Variation(cameras=dict.fromkeys(("overhead", "right_wrist"), SHIFT))
    spec = spec_for("place_a2b", 0).model_copy(update={"variation": moved})
    before, usual = objects(""), client.latest("sim/robot_description", String, LATCHED).data
    specs = client.publisher("sim/episode/spec", String, LATCHED)
    specs.publish(String(data=spec.model_dump_json()))
    assert client.latest("sim/episode/scene", Header, LATCHED).frame_id == spec.name
    client.until(lambda: client.received["sim/robot_description"][-1].data != usual)
    assert objects("") == before != objects("sim/")


def check_the_description_agrees_with_the_camera_poses(client, graph):
    urdf = client.latest(f"{graph}robot_description", String, LATCHED).data
    client.latest(f"{graph}joint_states", JointState)
    client.until(lambda: len(client.received[f"{graph}joint_states"][-1].name) == 16)
    state = client.received[f"{graph}joint_states"][-1]
    frames = frames_by_mujoco(urdf, dict(zip(state.name, state.position, strict=True)))
    for camera in ("overhead", "left_wrist", "right_wrist"):
        pose = messages.read_pose(client.latest(f"{graph}cameras/{camera}/pose", PoseStamped).pose)
        np.testing.assert_allclose(frames[interface.optical_frame(camera)], pose.matrix, atol=2e-3)
    gap = frames["left_finger1"][:3, 3] - frames["left_finger2"][:3, 3]
    assert np.linalg.norm(gap) == pytest.approx(0.1, abs=2e-3)


def check_commands_and_stop_reach_one_graph(client):
    def joint(graph):
        return client.latest(f"{graph}left/joint_states", JointState).position[0]

    def moves(graph, other):
        commands, start = client.publisher(f"{graph}left/joint_command", JointState), joint(other)
        goal = JointState(name=["left_joint1"], position=[joint(graph) + 0.1])
        client.until(lambda: commands.publish(goal) or joint(graph) > goal.position[0] - 1e-3)
        assert joint(other) == pytest.approx(start, abs=0.01)

    moves("sim/", "")
    assert client.call("sim/stop").success
    moves("", "sim/")
    assert client.call("sim/resume").success
    assert client.call("stop").success
    moves("sim/", "")


def check_names_and_parameters(client):
    def ask(kind, service, **fields):
        caller = client.node.create_client(kind, service)
        client.until(caller.service_is_ready)
        return client.until(caller.call_async(kind.Request(**fields)).result)

    root = f"/{client.namespace}"
    for node in ("rig", "left_arm", "emulator", "sim/sim_bridge"):
        names = ask(ListParameters, f"{node}/list_parameters").result.names
        described = ask(DescribeParameters, f"{node}/describe_parameters", names=names).descriptors
        assert "backend" in names
        assert {each.name for each in described if not each.description} <= RCLPYS_OWN
        namespace, _, name = f"{root}/{node}".rpartition("/")
        topics = dict(client.node.get_publisher_names_and_types_by_node(name, namespace))
        outside = {topic for topic in topics if not topic.startswith(f"{namespace}/")}
        assert outside <= {"/clock", "/diagnostics", "/rosout", "/parameter_events"}
    assert client.latest("sim/clock", Clock).clock.sec > 0
    assert client.latest("/clock", Clock).clock.sec > 0
