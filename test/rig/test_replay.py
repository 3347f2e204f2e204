"""Replaying a recording: in this process against MuJoCo, and on a live graph."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from rclpy.qos import QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rosbags.highlevel import AnyReader

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.data import messages
from instructmove_ros.data.recording.mcap_file import EpisodeFile
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.streams import sensor_topics
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose, transform
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.rig.replay.approach import approach
from instructmove_ros.rig.replay.commands import JointSeries, load_commands
from instructmove_ros.rig.replay.player import checked_speed, play
from instructmove_ros.robot.catalog import load_robot
from sim_bridge.world import FIRST_STAMP, World
from support.commands import COMMAND, instructmove
from support.processes import eventually

SIM = load_config(None, "sim")
COMMANDS = [interface.joint_command(arm) for arm in ("left", "right")]


class Simulated:
    """A rig for `play`. From the second `frozen` on, it takes no commands."""

    def __init__(self, script, objects=(), frozen=np.inf, delay=0):
        self.robot, self.frozen, self.delay, self.states = script.robot, frozen, delay, []
        self.world = World(script.robot, SIM.limits, objects, script.first_pose)

    def state(self):
        return self.world.snapshot().state

    def step(self, action):
        for name, arm in self.robot.arms.items():
            if self.world.seconds < self.frozen:
                self.world.limiter.arms[name].set_target(action[arm.span], self.world.seconds)
        self.world.step()
        self.states.append(self.state())
        delay, self.delay = self.delay, 0
        return 1 / 30 + delay


@pytest.fixture(scope="module")
def script(demonstration):
    return load_commands(demonstration[1], Backend.SIM)


@pytest.fixture(scope="module")
def rewrite(demonstration, tmp_path_factory):
    """Copies the demonstration, through a function from one message to any number of them."""
    episode = EpisodeReader(demonstration[1])
    stored = [
        *sensor_topics(episode.robot),
        *map(interface.compressed_color, episode.robot.cameras),
    ]
    log = list(episode.stamped([interface.SPEC, interface.VERDICT, *COMMANDS, *stored]))
    facts = {"format": "1", "start": str(episode.start), "backend": "sim"}

    def copy(change):
        path = tmp_path_factory.mktemp("rewritten") / "a.mcap"
        file = EpisodeFile(path, facts | {"config": SIM.model_dump_json()}, "none")
        for topic, stamp, data in log:
            pictured = topic.name.startswith("cameras")
            seconds = (stamp - FIRST_STAMP) / 1e9
            for time, new in [(seconds, data[:12])] if pictured else change(topic, seconds, data):
                file.add(topic, FIRST_STAMP + round(time * 1e9), new)
        file.finish()
        return path

    return copy


def edited(wanted, **fields):
    def change(topic, time, data):
        if topic == wanted:
            data = messages.text(json.dumps(json.loads(messages.decode(topic, data).data) | fields))
        return [(time, data)]

    return change


def without_commands(start, end):
    return lambda topic, time, data: (
        [(time, data)] * (topic not in COMMANDS or not start <= time < end)
    )


def test_a_replayed_demonstration_lifts_and_places_its_object_again(demonstration):
    lines = instructmove("replay", demonstration[1], "--resolution", "64x48").stdout.splitlines()
    assert lines[-1].startswith("Replayed: place_a2b-000000")
    assert lines[-1].endswith(": success")


def test_a_played_bag_cannot_command_the_arms_and_stop_ends_a_replay(demonstration, client):
    with AnyReader([demonstration[1]]) as reader:
        offers = {c.topic: c.ext.offered_qos_profiles[0] for c in reader.connections}
    as_played = QoSProfile(
        depth=10, reliability=ReliabilityPolicy(offers["/left/joint_command"].reliability.value)
    )
    options = ["--speed", "0.1", "--no-objects", "--namespace", client.namespace]
    command = [*COMMAND, "replay", demonstration[1], "--resolution", "64x48", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            eventually(lambda: process.poll() or "Playing" in process.stdout.readline())
            assert process.poll() is None, process.communicate()
            # A publisher would be a rival, which ends the replay before `stop` can.
            topic = f"/{client.namespace}/left/joint_command"
            for arm in client.until(lambda: client.node.get_subscriptions_info_by_topic(topic)):
                compatibility, reason = qos_check_compatible(as_played, arm.qos_profile)
                assert compatibility == QoSCompatibility.ERROR
                assert "Best effort publisher and reliable subscription" in reason
            assert client.call("stop").success
            errors = process.communicate(timeout=60)[1]
        finally:
            process.terminate()
    assert process.returncode == 2
    assert "Error: the replay was abandoned, since the robot holds (sim_bridge: stopped" in errors
    assert "Traceback" not in errors


def test_partial_commands_at_200_hz_give_the_same_motion(rewrite, script):
    def faster(topic, time, data):
        if topic not in COMMANDS:
            return [(time, data)]
        arm = script.robot.arms[topic.name.split("/")[0]]
        made = [(time, messages.joints(0, arm.joint_names[:1], np.array([np.nan])))]
        for step in range(int(np.ceil(time * 200)), int(np.ceil((time + 1 / 30) * 200))):
            part = slice(None) if step % 2 == 0 else slice(-1)
            target = script.commands[arm.name].at(step / 200)
            made.append((step / 200, messages.joints(0, arm.joint_names[part], target[part])))
        return made

    fast = load_commands(rewrite(faster), Backend.REAL)
    assert fast.rate == pytest.approx(200)
    rig = Simulated(fast, fast.spec.objects)
    following, _ = play(fast, rig, 1, SIM.limits)
    assert max(np.abs(arm.measured - arm.recorded).max() for arm in following) < 0.02
    goal, poses = fast.spec.goal, rig.world.snapshot().objects
    assert np.linalg.norm((poses[goal.pick].position - poses[goal.place].position)[:2]) < 0.06


def test_partial_commands_of_one_instant_all_count_and_each_expires_by_itself(rewrite, script):
    """The gripper has messages of its own. The last joint is commanded only at first."""

    def split(topic, time, data):
        if topic != COMMANDS[0]:
            return [(time, data)]
        command = messages.decode(topic, data)
        parts = slice(6 if time < 0.2 else 5), slice(6, None)
        return [(time, messages.joints(0, command.name[p], command.position[p])) for p in parts]

    whole, parts = (
        script.commands["left"],
        load_commands(rewrite(split), Backend.SIM).commands["left"],
    )
    assert parts.at(0.5)[[0, 6]] == pytest.approx(whole.at(0.5)[[0, 6]])
    assert np.isfinite(parts.at(0.5)).all()
    assert np.isnan(parts.at(1)).tolist() == [False] * 5 + [True, False]


def test_a_slow_replay_is_slow_even_where_the_limiter_set_the_pace(script):
    """The command jumps by a radian, and is not repeated."""
    target, recorded = script.first_pose[:7] + np.eye(7)[0], Simulated(script)
    for step in range(30):
        recorded.step(np.append(target, [np.nan] * 7) + (np.nan if step > 3 else 0))
    times, states = np.arange(1, 31) / 30, np.array(recorded.states)
    jump = replace(
        script,
        commands={
            "left": JointSeries(np.zeros(1), target[None]),
            "right": JointSeries(np.zeros(0), np.zeros((0, 7))),
        },
        states={
            "left": JointSeries(times, states[:, :7]),
            "right": JointSeries(times, states[:, 7:]),
        },
        result=script.result.model_copy(update={"duration": 1.0}),
    )
    rig = Simulated(jump, delay=3)
    _, late = play(jump, rig, 0.25, SIM.limits)
    assert late == pytest.approx(3, abs=0.1)
    assert len(rig.states) == pytest.approx(30 * (4 + 0.5), abs=4)
    assert np.diff(np.array(rig.states)[:, 0]).max() < 0.4 * np.diff(states[:, 0]).max()
    assert rig.state()[0] == pytest.approx(target[0], abs=0.01)


def test_an_arm_that_falls_behind_ends_the_replay(script):
    rig = Simulated(script, frozen=0.3)
    with pytest.raises(InstructMoveError, match="degrees from the recording, so the robot holds"):
        play(script, rig, 1, SIM.limits)
    assert rig.world.seconds < 2


def test_objects_are_laid_out_where_the_recording_first_shows_them(rewrite, script):
    first, *others = script.spec.objects
    assert script.spec == EpisodeReader(rewrite(without_commands(0, 0))).spec
    moved = Pose.upright(np.add(first.position, (0.05, 0, -0.003)), 1.0)

    def change(topic, time, data):
        if topic == interface.OBJECTS:
            data = messages.objects(messages.stamp_of(topic, data), [first], {first.id: moved})
        return [(time, data)]

    laid, *rest = load_commands(rewrite(change), Backend.SIM).spec.objects
    assert (*laid.position, laid.yaw) == pytest.approx((*moved.position[:2], first.position[2], 1))
    assert rest == others


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (without_commands(0, 99), "holds no joint commands"),
        (without_commands(0.2, 3), "moves without joint commands before 3.0 s"),
        (without_commands(0, 1), "moves without joint commands before 1.0 s"),
        (edited(interface.VERDICT, lost={"left/joint_command": 3}), "lost some of its commands"),
        (edited(interface.VERDICT, stop_reason="incomplete"), "recovered after a crash"),
        (
            edited(interface.SPEC, robot="franka", start=load_robot("franka").home.tolist()),
            "is of the franka",
        ),
    ],
)
def test_what_could_not_be_played_as_it_happened_is_refused(rewrite, change, problem):
    with pytest.raises(InstructMoveError, match=problem):
        load_commands(rewrite(change), Backend.EMULATED)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["whole.mcap", "--backend", "real"], "nothing was moved"),
        (["cut.mcap", "--backend", "real", "--yes"], "cut short"),
        (["whole.mcap", "--speed", "nan"], "from 0.1 to 1"),
    ],
)
def test_a_mistake_or_a_no_starts_nothing(demonstration, script, tmp_path, arguments, problem):
    data = demonstration[1].read_bytes()
    (tmp_path / "whole.mcap").write_bytes(data)
    (tmp_path / "cut.mcap").write_bytes(data[:-100])
    (tmp_path / "rig.yaml").write_text("arms: {interface: virtual}")
    options = {"status": 2, "cwd": tmp_path, "input": "n\n"}
    done = instructmove("replay", "--config", "rig.yaml", *arguments, **options)
    (line,) = done.stderr.splitlines()
    assert problem in line
    asked = all(f"({item.id}): " in done.stdout for item in script.spec.objects)
    assert asked == (problem == "nothing was moved")


@pytest.mark.parametrize("speed", ["5", "0", "half"])
def test_a_speed_that_is_given_to_the_node_itself_is_checked_too(speed):
    with pytest.raises(InstructMoveError, match=r"from 0\.1 to 1"):
        checked_speed(speed)


def pointing_down(arm, position, opening):
    frame = transform(
        position, np.diag([1.0, -1, -1]) @ np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    )
    frames = [frame, frame @ np.diag([-1.0, -1, 1, 1])]
    joints = next(j for j in arm.solve(np.array(frames), arm.home[:-1]) if np.isfinite(j).all())
    return np.append(joints, opening)


def test_the_approach_goes_round_an_object_slowly_and_keeps_its_grip_until_it_arrives(robot):
    left = robot.arms["left"]
    state = np.append(pointing_down(left, (0.3, 0.45, 0.06), 0.03), robot.home[7:])
    goal = np.append(pointing_down(left, (0.3, 0.1, 0.06), 0.08), robot.home[7:])
    halfway = left.grasp_frame((state + goal)[:7] / 2)[:3, 3]
    box = Box(transform((*halfway[:2], 0.06)), np.array([0.06, 0.06, 0.12]))
    ((arm, targets),) = approach(robot, state, goal, {"tin": box}, SIM.limits, plan_path)
    assert arm is left
    assert targets[-1] == pytest.approx(goal[:7])
    assert np.abs(np.diff(targets[:, :-1], axis=0)).max() * 30 < 0.5
    hand = left.grasp_frame(np.nan_to_num(targets))[:, :3, 3]
    assert (np.abs(hand - box.frame[:3, 3]) - box.size / 2).max(axis=1).min() > 0.02
    assert np.linalg.norm(hand - hand[-1], axis=1)[np.isfinite(targets[:, -1])].max() < 0.02

    at_goal = Box(transform(hand[-1]), box.size)
    with pytest.raises(InstructMoveError, match="left arm at the tin"):
        approach(robot, state, goal, {"tin": at_goal}, SIM.limits, plan_path)


def test_an_arm_that_is_in_the_others_way_moves_first(robot):
    left, right = robot.arms.values()
    state = np.append(left.home, pointing_down(right, (0.3, 0, 0.1), 0.05))
    goal = np.append(pointing_down(left, (0.3, 0, 0.1), 0.05), right.home)
    moves = approach(robot, state, goal, {}, SIM.limits, plan_path)
    assert [arm.name for arm, _ in moves] == ["right", "left"]
