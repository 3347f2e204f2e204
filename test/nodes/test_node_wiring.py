"""Single nodes in this process, with their messages in an order that no live graph can promise."""

import time
from collections import defaultdict
from contextlib import ExitStack
from types import SimpleNamespace

import click
import numpy as np
import pytest
import rclpy
from sensor_msgs.msg import JointState

from instructmove_ros import clock, interface
from instructmove_ros.cli import rig_job
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.arm import ArmNode
from instructmove_ros.nodes.replayer import Replayer
from instructmove_ros.nodes.watcher import WatcherNode
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig import monitor
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.drivers.follower import Follower
from instructmove_ros.rig.health import OK, WARN
from instructmove_ros.rig.watching.hand_detector import ROUGH_MARGIN
from instructmove_ros.rig.watching.reports import obstacles_message
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from support.processes import eventually
from support.scenes import spec_for
from teleop.nodes import coupling
from teleop.nodes.collector import Collector


class Unplugged:
    """Hears what is put in `incoming`, and keeps what it sends and offers."""

    def __init__(self):
        self.incoming, self.sent, self.offered = defaultdict(list), {}, {}
        super().__init__()

    def inbox(self, topic, depth=None):
        return SimpleNamespace(take=lambda: iter(self.incoming.pop(topic, ())))

    def send(self, topic, data):
        self.sent[topic] = messages.decode(topic, data)

    def offer_trigger(self, name, action):
        self.offered[name] = action

    def run_through(self, times):
        """Runs a session's node for one period at each of these times."""

        def pause():
            self.update_page()
            return next(times), 0

        self.pause = pause
        with pytest.raises(StopIteration):
            self.run()


@pytest.fixture
def unplugged():
    def make(kind, **parameters):
        words = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        rclpy.init(args=["--ros-args", *words])
        stack.callback(rclpy.shutdown)
        node = type(kind.__name__, (Unplugged, kind), {})()
        stack.callback(node.destroy_node)
        stack.callback(node.close)
        return node

    with ExitStack() as stack:
        yield make


def test_a_stop_and_a_resume_within_one_period_end_a_take(unplugged, tmp_path, robot, monkeypatch):
    def report(name, level, summary, **values):
        node.incoming[interface.DIAGNOSTICS].append(
            messages.diagnostics(0, name, level, summary, values)
        )

    def state():
        return PageStatus.model_validate_json(node.sent[interface.COLLECTION].data).state

    def ticks():
        report("/teleop", OK, "following", engaged=True)
        report("/sim_bridge", OK, "running", holding=False)
        node.incoming[interface.RECORDER_PROGRESS] = [messages.header(NANOSECONDS, "")]
        for name, arm in robot.arms.items():
            reading = messages.joints(NANOSECONDS, arm.joint_names, arm.home)
            node.incoming[interface.joint_states(name)] = [reading]
        yield 1
        node.incoming[interface.SCENE] = [messages.header(NANOSECONDS, "pick_category-000000")]
        yield 1
        node.offered["collection/start"]()
        yield 1
        states.append(state())
        report("/sim_bridge", WARN, "stopped", holding=True)
        report("/sim_bridge", OK, "running", holding=False)
        yield 1
        states.append(state())

    monkeypatch.setattr(monitor, "disk_space_error", lambda *_: None)
    node, states = unplugged(Collector, out=tmp_path), []
    node.run_through(ticks())
    assert states == ["recording", "saving"]


def test_a_collection_that_cannot_start_says_why_once(unplugged, tmp_path, capsys):
    unplugged(Collector, out=tmp_path).run_through(iter(range(100)))
    assert capsys.readouterr().out.count("No take can start: waiting for the robot") == 1


def test_a_second_call_home_avoids_the_objects_that_the_first_saw(unplugged, monkeypatch):
    monkeypatch.setattr(Follower, "go_to", lambda _, joints, boxes, then_stop: len(boxes))
    node, objects = unplugged(ArmNode, backend="emulated"), spec_for("pick_category", 0).objects
    poses, now = {item.id: item.pose for item in objects}, clock.now()
    node.incoming[interface.HAZARD] = [messages.header(now, "")]
    node.incoming[interface.OBJECTS] = [messages.objects(now, objects, poses)]
    node.incoming[interface.OBSTACLES] = [obstacles_message(now, [Box(np.eye(4), np.ones(3))])]
    node.ticks = lambda _: [1]
    node.run()
    assert [node.offered["left/home"](), node.offered["left/park"]()] == [len(objects) + 1] * 2
    node.incoming[interface.OBJECTS] = [messages.objects(1, objects, poses)]
    assert node.offered["left/home"]() == 1


def test_a_node_takes_its_backend_in_any_letter_case(unplugged, monkeypatch):
    def refuse(_, backend):
        raise InstructMoveError(f"on {backend}")

    monkeypatch.setattr("instructmove_ros.nodes.replayer.load_commands", refuse)
    with pytest.raises(InstructMoveError, match="on sim"):
        unplugged(Replayer, backend="Sim")


def test_a_replayer_that_is_run_by_itself_moves_no_real_arm_unasked(unplugged):
    with pytest.raises(InstructMoveError, match="set confirmed:=true"):
        unplugged(Replayer, backend="real")


def test_a_bags_command_with_no_stamp_is_refused(unplugged, monkeypatch):
    taken, topic = [], interface.joint_command("left")
    monkeypatch.setattr(Follower, "command", lambda *command: taken.append(command))
    node, player = unplugged(ArmNode, backend="emulated"), rclpy.create_node("rosbag2_player")
    node.ticks = lambda _: [1]

    def is_obeyed():
        taken.clear()
        node.incoming[interface.HAZARD] = [messages.header(clock.now(), "")]
        node.incoming[topic] = [messages.joints(0, ["left_joint1"], np.zeros(1))]
        node.run()
        return bool(taken)

    assert is_obeyed()
    player.create_publisher(JointState, topic.name, 1)
    eventually(lambda: not is_obeyed(), 10)
    player.destroy_node()


def test_real_arms_wait_for_consent_however_their_backend_is_spelled(monkeypatch):
    monkeypatch.setattr(click, "confirm", lambda _: False)
    monkeypatch.setattr(rig_job, "supervise", lambda _: 0)
    with pytest.raises(InstructMoveError, match="nothing was moved"):
        rig_job.RigJob("calibrator", {"backend": " Real"}, {}, ()).run("", yes=False)


@pytest.mark.parametrize(("watches", "hazard"), [("true", "sends no depth"), ("false", "")])
def test_a_blind_watcher_is_a_hazard_unless_it_is_told_not_to_watch(
    unplugged, robot, watches, hazard
):
    node = unplugged(WatcherNode, backend="emulated", watch_hands=watches)
    node._check(Snapshot(1, robot.home, 0 * robot.home, {}), time.monotonic())  # noqa: SLF001
    said = node.sent[interface.HAZARD].frame_id
    assert (hazard in said, bool(said)) == (True, bool(hazard))
    assert node.health().level == WARN


@pytest.mark.parametrize("checks", [True, False])
def test_the_watcher_trusts_the_joints_only_where_it_checks_them(unplugged, checks):
    node = unplugged(WatcherNode, backend="emulated", check_joints=str(checks).lower())
    assert node._table._trusts_joints == checks  # noqa: SLF001


def test_a_late_wrist_camera_does_not_hide_the_watchers_hazard(unplugged, robot):
    node = unplugged(WatcherNode, backend="emulated")
    node._table.delays.meters["left_wrist"] = SimpleNamespace(excessive=0.8)  # noqa: SLF001
    node._check(Snapshot(1, robot.home, 0 * robot.home, {}), time.monotonic())  # noqa: SLF001
    assert "a hand would not be seen; the left_wrist camera's pictures" in node.health().summary


@pytest.mark.parametrize(("allowed", "hazard"), [("false", "no fixed camera"), ("true", "")])
def test_a_rig_without_depth_stands_still_unless_it_may_move_unwatched(
    unplugged, tmp_path, allowed, hazard
):
    file = tmp_path / "rig.yaml"
    file.write_text(f"cameras: {{overhead: webcam, allow_unwatched: {allowed}}}")
    node = unplugged(WatcherNode, backend="real", config=file)
    said = eventually(lambda: node.sent.get(interface.HAZARD), 10, node.spin).frame_id
    assert (hazard in said, bool(said)) == (True, bool(hazard))
    assert "sees neither hands nor obstacles" in node.health().summary


@pytest.mark.parametrize(("wrist", "calibrated"), [("webcam", True), ("none", False)])
def test_the_watchers_margins_stay_wide_for_a_base_that_was_not_measured(
    unplugged, tmp_path, wrist, calibrated
):
    file = tmp_path / "rig.yaml"
    file.write_text(f"{{cameras: {{right_wrist: {wrist}}}, poses: {{residual: 0.2}}}}")
    node = unplugged(WatcherNode, backend="real", config=file)
    margin, joints = node._table._hands._margin, node._joints  # noqa: SLF001
    assert margin < ROUGH_MARGIN if calibrated else margin == ROUGH_MARGIN
    assert joints._max_tilt == pytest.approx(np.radians(6 if calibrated else 25))  # noqa: SLF001


def test_a_gripper_does_not_step_open_when_its_leader_returns(unplugged, monkeypatch):
    node, now = unplugged(coupling.Coupling, backend="sim", robot="piperx", leader="topic"), 0.0
    monkeypatch.setattr(coupling, "time", SimpleNamespace(monotonic=lambda: now))
    (stream,) = node._streams  # noqa: SLF001
    arm, openings = stream.arm, []
    shut = messages.joints(0, arm.joint_names, np.append(arm.home[:-1], 0))
    opened = messages.joints(0, arm.joint_names, np.append(arm.home[:-1], 0.1))
    node._inboxes[arm.name] = SimpleNamespace(take=lambda: [shut])  # noqa: SLF001
    for tick in (*range(25), *range(75, 150)):
        now = tick / 25
        node._on_leader(stream, shut if tick < 25 else opened)  # noqa: SLF001
        if command := node.sent.get(interface.joint_command(arm.name)):
            openings.append(command.position[-1])
    assert (openings[0], openings[-1]) == (0, pytest.approx(0.1))
    assert np.diff(openings).max() < 0.01
