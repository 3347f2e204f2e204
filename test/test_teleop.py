"""Engagement, gestures, keys, instruction lists and the workflow, without ROS."""

import json
from contextlib import closing

import numpy as np
import pytest
from conftest import instructmove, results_in
from emulation import Bench, emulated_config
from test_episodes import live_messages

from instructmove_ros import interface
from instructmove_ros.config import load_config
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.rig.drivers.passive_arm import PassiveArm
from instructmove_ros.robot.camera_poses import CameraPoses
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.user_instructions import read_instructions
from teleop.collection_folder import CollectionFolder
from teleop.leaders.engagement import APPROACH_SPEED, Engagement
from teleop.leaders.gestures import GestureDetector
from teleop.leaders.keyboard import KeyboardLeader
from teleop.session import CollectionSession, Rig


@pytest.mark.parametrize("wiring", ["teach_button", "leader_role"])
def test_a_distant_leader_is_approached_slowly_and_then_followed(robot, wiring):
    with closing(Bench(emulated_config(wiring=wiring, rate=100))) as rig:
        follower, engagement = rig.start(), Engagement(robot.arms["left"])
        rig.arms.hands["left"][0] += 1.0
        rig.arms.inject("left_leader", "power_off")
        leader = rig.listeners["left"] = PassiveArm(
            rig.config.arms, rig.config.arms.buses.left_leader, rig.clock
        )

        def couple():
            for reading in leader.step()[0]:
                command = engagement.follow(
                    reading.position, rig.readings["left"][-1].position, reading.stamp / 1e9
                )
                follower.command(follower.arm.joint_names, command)

        assert rig.run(1, couple) == pytest.approx(robot.home, abs=1e-3)
        rig.arms.firmware["left_leader"].powered = True
        assert rig.until(lambda: engagement.engaged, each=couple) > 2.5
        assert np.abs(np.diff(rig.states, axis=0)).max() / rig.period < 1.3 * APPROACH_SPEED

        def swing():
            rig.arms.hands["left"][0] -= 1.5 * rig.period
            couple()

        rig.run(0.6, swing)
        assert engagement.engaged
        assert rig.run(0.4, couple)[:7] == pytest.approx(rig.arms.hands["left"], abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_no_leader_however_wild_makes_the_command_step(robot, seed):
    arm, rng = robot.arms["left"], np.random.default_rng(seed)
    engagement, leader, follower, time, engaged = (
        Engagement(arm),
        arm.home.copy(),
        arm.home.copy(),
        0,
        0,
    )
    for _ in range(3000):
        pause = 1 / 200 if rng.random() < 0.998 else 2
        time += pause
        leader = np.clip(
            leader + rng.normal(0, 0.001 if rng.random() < 0.998 else 0.2, 7), arm.lower, arm.upper
        )
        command = engagement.follow(leader, follower, time)
        assert np.abs(command - follower)[:-1].max() <= 0.06 + 1e-9
        follower, engaged = command, engaged + engagement.engaged
    assert 0 < engaged < 3000


def test_a_dropped_leader_is_not_followed(robot):
    arm = robot.arms["left"]
    engagement, command = Engagement(arm), arm.home
    for step in range(30):
        fallen = np.eye(7)[1] * 8 * max(step - 5, 0) / 200
        command = engagement.follow(arm.home + fallen, command, step / 200)
    assert not engagement.engaged
    assert command[1] - arm.home[1] < 0.15


def gestures(*closed_for):
    squeezes, found, now = GestureDetector(), [], 0
    for share, seconds in [(1, 1), *(p for s in closed_for for p in ((0, s), (1, 0.2))), (1, 1)]:
        for _ in range(round(seconds * 50)):
            now += 0.02
            squeezes.update(share, now)
            found += filter(None, [squeezes.take(now)])
    return found


def test_quick_squeezes_are_gestures_and_grasps_are_not():
    assert [[g.action for g in gestures(*[0.15] * n)] for n in range(1, 6)] == [
        [],
        ["next"],
        ["redo"],
        ["discard"],
        [],
    ]
    assert gestures(1.0, 1.0) == gestures(0.15, 0.15, 2.0) == []
    assert gestures(0.15, 0.15)[0].took == pytest.approx(0.5 + 0.6 + 0.2, abs=0.1)


def test_keys_move_the_chosen_hand_in_world_directions_and_stay_above_the_table(robot):
    leader, right = KeyboardLeader(robot, robot.home), robot.arms["right"]
    start = right.grasp_frame(right.home)
    for _ in range(15):
        leader.press({"2", "w", "a", "e"}, 1 / 30)
    moved = right.grasp_frame(leader.state[7:])
    assert moved[:3, 3] - start[:3, 3] == pytest.approx((0.06, 0.06, -0.06), abs=1e-3)
    assert moved[:3, :3] == pytest.approx(start[:3, :3], abs=1e-3)
    assert leader.state[:7].tolist() == robot.home[:7].tolist()
    leader.press({"i"}, 0.1)
    assert right.grasp_frame(leader.state[7:])[2, 2] > moved[2, 2] + 0.02
    for _ in range(300):
        leader.press({"e", "z"}, 1 / 30)
    assert (right.grasp_frame(leader.state[7:])[2, 3], leader.state[13]) == (
        pytest.approx(0.008, abs=1e-3),
        0,
    )


def test_a_wrist_cameras_pose_is_for_the_instant_of_capture(robot):
    poses, arm = CameraPoses(robot), robot.arms["left"]
    turned, halfway = arm.home + np.eye(7)[0] * 0.2, robot.home + np.eye(14)[0] * 0.05
    poses.add_joints("left", 1000, arm.home)
    for stamp in (1250, 10**9):
        poses.add_image("left_wrist", stamp)
    assert list(poses.take()) == []
    poses.add_joints("left", 2000, turned)
    poses.add_joints("left", 2 * 10**9, turned)
    ((_, stamp, pose),) = poses.take()
    assert (stamp, pose.matrix) == (1250, pytest.approx(robot.camera_frame("left_wrist", halfway)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "fold the towel\nstack red, then blue\n"),
        ("a.txt", "\ufeff# Monday\r\n\r\n1. fold  the towel \r\n- stack red, then blue"),
        ("a.csv", 'Instruction\nfold the towel\n"stack red, then blue"\n'),
        (
            "a.csv",
            "List;;\nid;INSTRUCTION;note\n1;fold the towel;x\n;;\n2;stack red, then blue;\n",
        ),
        ("a.tsv", "instructions\tby\nfold the towel\tme\nstack red, then blue\tme\n"),
    ],
)
def test_a_list_as_people_save_it_means_the_same(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_instructions(tmp_path / name) == ("fold the towel", "stack red, then blue")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1,fold the towel\n", "head the column"),
        (b"\n# none\n", "no instructions"),
        ("caf\u00e9".encode("utf-16"), "not UTF-8"),
        (b"x" * 501, "500 characters"),
        (b"x\n" * 500_001, "bytes at most"),
        (b"id,instruction\n1,stack red, then blue\n", "line 2: more cells than headings"),
        (b'id,instruction\n1,"fold the towel\n2,wave\n', "line 2: a quote is never closed"),
    ],
    ids=range(7),
)
def test_a_list_that_cannot_be_read_names_the_cause(tmp_path, data, message):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(InstructMoveError, match=message):
        read_instructions(tmp_path / "a.csv")


COLLECTION = CollectionConfig(
    backend="real",
    leader="piper",
    tasks=["pick_category"],
    split="seen",
    seed=0,
    episodes=3,
    time_limit=5,
    instructions=["a", "b", "c", "d"],
)


class Operator:
    """Stands at the workflow's outlet, with a recorder that writes each take's file at once."""

    def __init__(self, shelf, robot):
        self.shelf, self.robot, self.now = shelf, robot, 1.0
        self.damaged = False
        self.workflow, self.pending = CollectionSession(COLLECTION, shelf, robot, self), []
        self.wait(0.2)

    def set_scene(self, spec):
        self.spec = spec
        self.pending.append(lambda: self.workflow.scene_is_set(spec.name))

    def begin(self, name, stamp):
        self.start = stamp

    def conclude(self, result):
        with closing(
            EpisodeWriter(
                self.shelf.path / result.episode, self.spec, self.start, load_config(None), "real"
            )
        ) as writer:
            saved = Result.model_validate_json(
                writer.finish(result.model_dump_json(), self.start + result.duration_ns)
            )
        saved = saved.model_copy(update={"damaged": self.damaged})
        self.pending.append(lambda: self.workflow.saved(saved))

    def announce(self, text, kept):
        self.announced = text

    def wait(self, seconds, fault=None, not_ready=None):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            while self.pending:
                self.pending.pop()()
            self.workflow.update(
                Rig(round(self.now * 1e9), self.robot.home, fault, not_ready), self.now
            )

    def take(self, ending, took=0):
        self.workflow.act("next")
        self.wait(2)
        self.workflow.act(ending, took)
        self.wait(1)

    @property
    def kept(self):
        return [(result.instruction, result.take) for result in self.shelf.results.values()]


@pytest.fixture
def operator(tmp_path, robot):
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as shelf:
        yield Operator(shelf, robot)


def test_keep_moves_on_redo_repeats_and_discard_skips(operator):
    for ending in ("keep", "redo", "next", "discard", "keep"):
        operator.take(ending)
    assert operator.kept == [("a", 1), ("b", 2), ("d", 1)]
    assert operator.shelf.discarded() == ["own-000001", "own-000002"]
    assert operator.workflow.finished


def test_a_kept_take_can_be_taken_back_and_a_discarded_one_restored(operator):
    operator.take("keep")
    operator.workflow.act("redo")
    operator.wait(0.5)
    assert (operator.kept, operator.workflow.status().instruction) == ([], "a")
    operator.take("keep", took=0.5)
    operator.workflow.act("restore")
    assert sorted(operator.kept) == [("a", 1), ("a", 2)]
    assert operator.shelf.results["own-000000-take2"].duration == pytest.approx(1.5)
    with pytest.raises(InstructMoveError, match="cannot restore now"):
        operator.workflow.act("restore")


def test_restoring_from_a_bin_that_was_emptied_to_make_room_is_refused(operator, tmp_path):
    operator.take("discard")
    (tmp_path / "discarded/own-000000.mcap.discarded").unlink()
    with pytest.raises(InstructMoveError, match="nothing has been discarded"):
        operator.workflow.act("restore")


def test_a_take_that_was_moved_away_to_make_room_is_not_recorded_twice(operator, tmp_path):
    operator.take("keep")
    (tmp_path / "episodes/own-000000.mcap").unlink()
    with pytest.raises(InstructMoveError, match="has been moved away"):
        operator.workflow.act("redo")
    operator.wait(0.5)
    operator.take("keep")
    assert operator.kept == [("a", 1), ("b", 1)]


def test_a_bouncing_pedal_a_fault_and_the_time_limit(operator):
    operator.workflow.act("next")
    with pytest.raises(InstructMoveError, match="cannot keep now"):
        operator.workflow.act("next")
    operator.wait(2, fault="left_arm: stopped")
    assert "discarded after a fault (left_arm: stopped)" in operator.announced
    with pytest.raises(InstructMoveError, match="cannot start now: left_arm: stopped"):
        operator.workflow.act("start")
    operator.wait(0.2)
    operator.workflow.act("start")
    operator.wait(7)
    assert "discarded at the time limit" in operator.announced
    assert (operator.kept, operator.spec.name) == ([], "own-000000-take3")
    assert "has no left/joint_states" in operator.workflow.status().problems
    operator.workflow.act("restore")
    operator.wait(0.5)
    assert (operator.kept, operator.workflow.status().instruction) == ([("a", 2)], "b")


@pytest.mark.parametrize(
    ("success", "wrong", "kept"), [(True, (), 1), (False, ("mug",), 0), (True, ("mug",), 0)]
)
def test_the_time_limit_keeps_only_a_clean_success(operator, monkeypatch, success, wrong, kept):
    verdict = Verdict(paper={}, strict={"lift_pick": success}, success=success, wrong_objects=wrong)
    monkeypatch.setattr(CollectionSession, "_judge", lambda *_: verdict)
    operator.workflow.act("start")
    operator.wait(7)
    assert (len(operator.kept), len(operator.shelf.discarded())) == (kept, 1 - kept)


def test_restoring_and_discarding_replace_no_file(operator, tmp_path):
    for ending in ("discard", "keep"):
        operator.take(ending)
    for action, name in (
        ("restore", "episodes/own-000000.mcap"),
        ("discard", "discarded/own-000001.mcap.discarded"),
    ):
        (tmp_path / name).write_text("mine")
        with pytest.raises(InstructMoveError, match="is in the way"):
            operator.workflow.act(action)
        assert (tmp_path / name).read_text() == "mine"
    assert operator.kept == [("b", 1)]


def test_a_damaged_take_is_set_aside_and_a_lapse_is_noted(operator):
    operator.damaged = True
    operator.take("keep")
    assert "discarded as damaged" in operator.announced
    operator.damaged = False
    operator.workflow.act("start")
    operator.wait(1, not_ready="waiting for the left leader")
    with pytest.raises(InstructMoveError, match="cannot keep"):
        operator.workflow.act("next", took=1.3)
    operator.workflow.act("keep")
    operator.wait(1)
    assert operator.kept == [("a", 2)]
    assert "has a lapse: waiting for the left leader" in operator.workflow.status().problems


def test_a_restart_forgets_nothing_and_reuses_no_name(tmp_path, robot):
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as shelf:
        operator = Operator(shelf, robot)
        for ending in ("keep", "discard"):
            operator.take(ending)
    # One was moved elsewhere to make room. A crash came before the other was set aside.
    moved = (tmp_path / "episodes/own-000000.mcap").rename(tmp_path / "elsewhere")
    (tmp_path / "discarded/own-000001.mcap.discarded").rename(tmp_path / "episodes/own-000001.mcap")
    assert "is missing or damaged" in instructmove("restore", tmp_path, "x", status=2).stderr
    (tmp_path / "episodes/own-000000.mcap").symlink_to(moved)
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as shelf:
        operator = Operator(shelf, robot)
        assert (operator.kept, operator.spec.name) == ([("a", 1)], "own-000001-take2")
    assert instructmove("restore", tmp_path).stdout == "own-000001\n"
    assert "choose from: own-000001" in instructmove("restore", tmp_path, "../x", status=2).stderr
    instructmove("restore", tmp_path, "own-000001")
    assert [(r["instruction"], r["stop_reason"]) for r in results_in(tmp_path)] == [
        ("a", "kept"),
        ("b", "kept"),
    ]


def test_a_take_that_was_saved_but_not_yet_listed_is_adopted(demonstration, tmp_path):
    episode, verdict = EpisodeReader(demonstration[1]), results_in(demonstration[0])[0]
    path = tmp_path / verdict["episode"]
    with closing(EpisodeWriter(path, episode.spec, episode.start, episode.config)) as writer:
        for topic, data in live_messages(episode):
            writer.write(topic, data)
        writer.finish(
            json.dumps(verdict | {"stop_reason": "kept"}), episode.time_of(interface.VERDICT)
        )
    path.rename(path.with_suffix(".mcap.partial"))
    (tmp_path / "run.json").write_text(json.dumps(COLLECTION.settings))
    instructmove("recover", tmp_path)
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as shelf:
        assert list(shelf.results) == ["place_a2b-000000"]
