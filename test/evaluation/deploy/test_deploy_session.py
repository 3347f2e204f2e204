"""A deployment's session, with the real executor, on arms that go where they are told."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.config import load_config
from instructmove_ros.data import messages
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.evaluation.deploy.config import DeployConfig
from instructmove_ros.evaluation.deploy.policy_loader import PolicyLoader
from instructmove_ros.evaluation.deploy.session import DeploySession
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import Reply
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.watching.reports import HAND
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.spec import Spec
from support.arm_poses import FOLDED
from support.commands import results_in
from support.fake_graph import FakeGraph
from support.processes import eventually
from teleop.leaders.engagement import APPROACH_SPEED
from teleop.leaders.stream import LeaderStream
from teleop.leaders.takeover import ArmTakeover, KeyboardTakeover

ROBOT = load_robot("dual_piperx")
OBJECT = 0.04  # The width of what is between the left fingers.


def turn(observation):
    """Closes the left gripper, and turns the left arm the way that the words say."""
    rows = np.tile(observation.state, (10, 1))
    rows[:, 0] += np.arange(1, 11) * (0.005 if observation.instruction == "left" else -0.005)
    rows[:, 6] = 0.03
    return rows


class Server:
    cameras, history, manifest, declares_manifest = (), (), Manifest(), False
    fingerprint = Fingerprint(handshake="a1")

    def __init__(self):
        self.answer, self.up, self.thinking = turn, True, threading.Event()
        self.thinking.set()

    def connect(self, timeout, seed=0):
        if not self.up:
            raise PolicyError("nothing listens")

    reset = connect

    def infer(self, observation, timeout):
        assert self.thinking.wait(30)
        self.connect(timeout)
        return Reply(self.answer(observation))

    def close(self):
        self.thinking.set()


class Bench(FakeGraph):
    """The session's rig and recorder. `trouble` overrides fields of the rig's status."""

    def __init__(self, folder=None, leader=None, server=None, **settings):
        super().__init__()
        self.server, self.leader = server or Server(), leader
        options = PolicyOptions(preflight="strict")
        settings = {"backend": "real", "policy": "test:Policy"} | settings
        self.config = DeployConfig(tasks=("pick_category",), options=options, **settings)
        self.loader = PolicyLoader(
            "test",
            lambda: Executor("test", self.server, ROBOT, Limits(), options, real_time=True),
            options,
        )
        self.sent, self.results, self.scenes, self.warnings = [], [], [], []
        self.state, self.hand, self.trouble, self.steps = ROBOT.home, None, {}, 0
        self.state[6] = OBJECT
        self.monitor = RigMonitor(
            self,
            ROBOT,
            load_config(None),
            self.config.backend,
            commands_arms=True,
            recordings=folder and folder.path,
        )
        self.session = DeploySession(
            self.config, self.monitor, self.loader, leader, folder, self.warnings.append
        )
        self._steps, self.ended = self.session.run(), False

    @property
    def handovers(self):
        return [message.frame_id for message in self.outgoing[interface.HANDOVER]]

    @property
    def recorded_spec(self):
        return Spec.from_json(self.outgoing[interface.RECORDER_SPEC][-1].data)

    def on_command(self, action):
        self.sent.append((self.handovers[-1], action))
        self.state = action.copy()
        self.state[6] = max(action[6], OBJECT)

    def on_verdict(self, result):
        super().on_verdict(result)
        self.results.append(result)

    def on_spec(self, spec):
        super().on_spec(spec)
        self.scenes.append(spec)

    def step(self, count=1):
        for _ in range(count):
            self.steps += 1
            self.now = self.steps / 30
            for stream in self.leader.streams if self.hand is not None else ():
                arm = stream.arm
                stream.add(messages.joints(0, arm.joint_names, self.hand[arm.span]), self.now)
            self.publish_rig(self.state)
            self.monitor.tick()
            self.monitor.status = replace(self.monitor.status, **self.trouble)
            self.ended = next(self._steps, "over") == "over"
            time.sleep(0.0002)  # Lets the policy's threads run.

    def until(self, condition):
        eventually(condition, 30, self.step)

    def run(self, words="left"):
        self.until(lambda: self.status.state == "ready")
        start = self.state[0]
        self.session.instruct(words)
        self.until(lambda: self.control == "policy" and abs(self.state[0] - start) > 0.06)

    def stays_still(self):
        count = len(self.sent)
        self.until(lambda: not self.loader.busy)
        self.step(60)
        return len(self.sent) == count and self.control == "none"

    @property
    def status(self):
        return self.session.status()

    @property
    def control(self):
        return self.status.deployed.control


def test_nothing_is_sent_until_an_instruction_has_passed_preflight():
    bench = Bench()
    assert bench.stays_still()
    assert bench.status.hint == "checking that no other program is still sending instructions"
    bench.until(lambda: bench.status.state == "ready")
    bench.server.answer = lambda observation: observation.state + np.eye(14)[1]
    bench.session.instruct("left")
    bench.until(lambda: bench.session.error)
    assert "failed preflight: its first action is 1.00 rad" in bench.status.error
    assert (bench.sent, bench.results) == ([], [])

    bench.server.answer = lambda observation: turn(replace(observation, instruction="left"))
    bench.run()
    assert bench.status.error == ""
    assert "another prompt" in bench.status.deployed.warnings[0]
    assert "another prompt" in bench.warnings[-1]


def test_each_run_is_kept_with_how_it_ended_and_a_folder_is_added_to(tmp_path):
    for _ in range(2):
        with ResultsFolder(tmp_path, {"mode": "deploy"}).opened() as folder:
            bench = Bench(folder, episodes=3, time_limit=30)
            bench.run()
            bench.session.act("finish")
            assert bench.stays_still()
            bench.run()
            bench.session.instruct("right")
            bench.until(lambda bench=bench: bench.status.state == "running")
            with pytest.raises(InstructMoveError, match="after the launch's last run"):
                bench.session.instruct("a fourth")
            bench.steps += 900
            bench.until(lambda bench=bench: bench.status.state == "finished")
    lines = results_in(tmp_path)
    assert [(r["instruction"], r["stop_reason"]) for r in lines] == 2 * [
        ("left", "kept"),
        ("left", "kept"),
        ("right", "time_limit"),
    ]
    assert [(r["task"], r["take"]) for r in lines] == [("own", take) for take in range(1, 7)]
    assert lines[0]["timing"]["chunks"] >= 2


@pytest.mark.parametrize(
    ("trouble", "is_error"),
    [
        ({"holding": "left_arm: stopped", "halted": True}, False),
        ({"holding": "left_arm: tripped", "fault": "left_arm: tripped", "halted": True}, True),
        ({"fault": "a camera has stalled"}, True),
        ({"holding": "the joints are stale", "snapshot": None}, True),
    ],
)
@pytest.mark.parametrize("phase", ["checking", "running"])
def test_after_one_period_of_trouble_the_policy_never_goes_on_by_itself(trouble, is_error, phase):
    bench = Bench()
    bench.run()
    if phase == "checking":
        bench.server.thinking.clear()
        bench.session.instruct("right")
        bench.until(lambda: bench.loader.busy)
    bench.trouble = trouble
    bench.step()
    with pytest.raises(InstructMoveError, match="no instruction can be run now"):
        bench.session.instruct("left")
    bench.trouble = {}
    bench.server.thinking.set()
    assert bench.stays_still()
    assert bool(bench.session.error) == is_error
    (result,) = bench.results
    cause = "fault" if is_error else "stopped"
    assert result.stop_reason == (cause if phase == "running" else "kept")

    count = len(bench.sent)
    bench.run("right")
    assert np.diff([action[0] for _, action in bench.sent[count - 1 :]]).max() <= 0
    assert {action[6] for _, action in bench.sent[count:]} == {0.03}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "nothing listens"),
        (lambda o: o.state * np.nan, "NaN"),
        (lambda o: o.state[:7], "shape"),
        (lambda o: np.degrees(o.state), "degrees"),
    ],
)
def test_a_policy_error_holds_names_its_cause_and_can_be_run_again(answer, cause):
    bench = Bench()
    bench.run()
    bench.server.answer, bench.server.up = answer, bool(answer)
    bench.until(lambda: bench.results)
    assert bench.results[0].stop_reason == "error"
    assert cause in bench.results[0].problems[0]
    assert cause in bench.status.error
    assert bench.stays_still()
    assert np.abs(np.diff([action for _, action in bench.sent], axis=0)).max() < 0.011
    bench.server.answer, bench.server.up = turn, True
    bench.run()


def test_a_server_that_was_down_at_launch_is_tried_again_unless_nobody_is_there():
    server = Server()
    server.up = False
    with pytest.raises(InstructMoveError, match="was not run: nothing listens"):
        Bench(server=server, instruction="left", episodes=1).until(lambda: False)
    bench = Bench(server=server)
    bench.until(lambda: bench.session.error)
    server.up = True
    bench.run()


@pytest.mark.parametrize("halted", [False, True])
def test_the_launchs_instruction_waits_for_the_rig_but_not_through_a_stop(halted):
    bench = Bench(instruction="left")
    bench.trouble = {"holding": "left_arm: enabling", "halted": halted}
    assert bench.stays_still()
    with pytest.raises(InstructMoveError, match="wait until the motors are on"):
        bench.session.instruct("right")
    bench.trouble = {}
    if halted:
        assert bench.stays_still()
    else:
        bench.until(lambda: bench.control == "policy")


def test_the_launchs_instruction_starts_real_arms_only_from_home():
    bench = Bench(instruction="left")
    bench.state[1] += 0.5
    bench.until(lambda: bench.session.error)
    assert "only from home" in bench.session.error
    assert not bench.sent
    bench.run()


@pytest.mark.parametrize(
    ("hazard", "reason"), [(HAND, "stopped"), ("a camera is covered", "fault")]
)
def test_a_hazard_ends_a_run_for_good_and_admits_no_instruction(hazard, reason):
    bench = Bench()
    bench.run()
    bench.hazard = hazard
    bench.step()
    assert bench.control == "none"
    with pytest.raises(InstructMoveError, match=hazard):
        bench.session.instruct("left")
    bench.hazard = ""
    assert bench.stays_still()
    assert [result.stop_reason for result in bench.results] == [reason]
    assert (bench.status.outcome.why, bool(bench.status.error)) == (hazard, reason == "fault")


def test_an_operator_keeps_the_arms_with_a_hand_in_view_but_cannot_hand_them_back():
    bench = Bench(leader=KeyboardTakeover(ROBOT))
    bench.run()
    bench.session.act("take_over")
    bench.hazard = HAND
    bench.step(60)
    assert (bench.control, bench.status.state) == ("operator", "running")
    assert "hand_back" not in bench.status.actions
    frames = [each.header.frame_id for each in bench.outgoing[interface.joint_command("left")]]
    assert list(dict.fromkeys(frames)) == ["", "operator"]


def test_an_instruction_does_not_wait_long_for_a_rig_that_is_not_ready():
    bench = Bench()
    bench.until(lambda: bench.status.state == "ready")
    bench.trouble = {"not_ready": "the disk is full"}
    bench.session.instruct("left")
    bench.until(lambda: bench.session.error)
    bench.trouble = {}
    assert "the disk is full" in bench.session.error
    assert bench.stays_still()


def test_finishing_calls_back_a_target_that_the_arm_has_not_reached():
    bench = Bench()
    bench.run()
    bench.state[0] -= 1
    bench.step()
    measured = bench.sent[-1][1][0] - 1
    bench.session.act("finish")
    assert bench.sent[-1][1][0] == pytest.approx(measured + 0.2, abs=0.01)


def test_a_takeover_never_steps_keeps_the_grip_and_hands_back_afresh():
    bench = Bench(leader=ArmTakeover(ROBOT, list(map(LeaderStream, ROBOT.arms.values()))))
    bench.run()
    first = len(bench.sent) - 1
    bench.session.act("take_over")
    with pytest.raises(InstructMoveError, match="cannot hand back within a second"):
        bench.session.act("hand_back")
    with pytest.raises(
        InstructMoveError, match="no instruction can be run while you are in control"
    ):
        bench.session.instruct("right")
    bench.step(5)
    assert "waiting for the left leader" in bench.status.hint

    bench.hand = ROBOT.home + np.eye(14)[0]
    bench.until(lambda: bench.status.hint == "close the left handle to take its gripper")
    commands = np.array([action for _, action in bench.sent[first:]])
    speeds = np.sort(np.abs(np.diff(commands, axis=0)).max(axis=1)) * 30
    assert speeds[-2] <= APPROACH_SPEED + 1e-6
    assert speeds[-1] <= 0.04 * 30  # The last of the gap, once they agree.
    assert set(commands[:, 6]) == {0.03}
    assert bench.state[0] == bench.hand[0]
    for opening, expected in ((0.035, 0.03), (0.02, 0.02), (0.025, 0.025)):
        bench.hand[6] = opening
        bench.step()
        assert bench.sent[-1][1][6] == pytest.approx(expected)

    count = len(bench.sent)
    bench.session.act("hand_back")
    bench.hand[0] = 0
    bench.until(lambda: bench.state[0] > ROBOT.home[0] + 1.05)
    after = np.array([action for _, action in bench.sent[count:]])
    assert np.abs(np.diff(after[:, 0])).max() < 0.006
    assert after[:, 6].max() < OBJECT
    assert bench.handovers == ["policy", "operator", "none", "policy"]
    assert bench.results == []


def test_hand_deltas_go_on_from_a_takeover_and_unreachable_poses_are_logged(capsys):
    server = Server()
    server.manifest = Manifest(action_space="hand_deltas")
    server.answer = lambda _: np.tile([0, 0, 0.005, 0, 0, 0, 0.03], (10, 2))
    leader = ArmTakeover(ROBOT, list(map(LeaderStream, ROBOT.arms.values())))
    bench = Bench(leader=leader, server=server)
    bench.until(lambda: bench.status.state == "ready")
    bench.session.instruct("up")
    bench.until(lambda: len(bench.sent) > 40 and bench.loader.policy.report().unreachable > 5)
    bench.session.act("take_over")
    missed, bench.hand = bench.loader.policy.report().unreachable, ROBOT.home - 0.2 * np.eye(14)[0]
    bench.step(40)
    left_at = bench.state.copy()
    server.answer = lambda _: np.tile([0, 0, 0, 0, 0, 0, 0.03], (10, 2))
    bench.session.act("hand_back")
    bench.until(lambda: bench.control == "policy" and bench.loader.policy.report().chunks > 1)
    assert bench.state[:6] == pytest.approx(left_at[:6], abs=1e-6)
    bench.session.act("finish")
    bench.until(lambda: bench.results)
    bench.step(5)
    assert bench.results[0].timing.unreachable == missed
    assert f"out of reach in {missed} control periods" in capsys.readouterr().out


@pytest.mark.parametrize(("moved", "action"), [(0.03, "run"), (0.6, "run"), (0.6, "open_grippers")])
def test_commands_go_on_from_where_a_trajectory_has_left_the_arms_since_a_run(moved, action):
    server = Server()
    server.manifest = Manifest(action_space="joint_deltas")
    server.answer = lambda _: np.tile([0.01, 0, 0, 0, 0, 0, 0.03], (10, 2))
    bench = Bench(server=server)
    bench.run()
    bench.session.act("finish")
    bench.until(lambda: bench.status.state == "ready")
    bench.step(35)
    bench.state[:3] += moved
    bench.state[[6, 13]], left_at, count = 0.1, bench.state, len(bench.sent)
    setpoint = messages.joints(bench.stamp, ROBOT.arms["left"].joint_names, left_at[:7])
    bench.incoming[interface.trajectory_command("left")] = [setpoint]
    bench.step()
    server.answer = lambda _: np.tile([0, 0, 0, 0, 0, 0, 0.1], (10, 2))
    if action == "run":
        bench.session.instruct("wait")
    else:
        bench.session.act(action)
    bench.until(lambda: len(bench.sent) > count)
    bench.step(15)
    sent = np.array([action[:7] for _, action in bench.sent[count:]])
    assert np.abs(sent - left_at[:7]).max() < 1e-6


def test_a_leader_that_jitters_takes_nothing_over_and_a_bad_one_holds_only_its_own_arm():
    streams = [LeaderStream(arm, foreign=True) for arm in ROBOT.arms.values()]
    bench, rng = Bench(leader=ArmTakeover(ROBOT, streams)), np.random.default_rng(0)
    bench.run()
    assert "waiting for the left leader" in bench.status.notice
    for _ in range(60):
        bench.hand = ROBOT.home + rng.normal(0, 0.003, 14)
        bench.step()
    assert (bench.handovers, bench.status.notice) == (["policy"], "")

    bench.hand = ROBOT.home + np.eye(14)[7]
    bench.hand[6] = 1  # As a share of its travel.
    bench.step()
    assert "give the opening in metres" in bench.status.notice
    bench.session.act("take_over")
    bench.step()
    before = bench.state.copy()
    bench.step(30)
    assert "give the opening in metres" in bench.status.hint
    assert bench.state[:7].tolist() == before[:7].tolist()
    assert bench.state[7] - before[7] == pytest.approx(APPROACH_SPEED)


def test_the_operator_outlasts_a_run_and_a_camera_but_not_a_stop():
    keys = KeyboardTakeover(ROBOT)
    bench = Bench(leader=keys)
    bench.run()
    bench.session.act("take_over")
    bench.trouble = {"fault": "a camera has stalled"}
    height = ROBOT.arms["left"].grasp_frame(bench.state[:7])[2, 3]
    for _ in range(30):
        keys.press({"e", "x"}, bench.steps / 30)
        bench.step()
    assert (bench.results[0].stop_reason, bench.control) == ("fault", "operator")
    assert ROBOT.arms["left"].grasp_frame(bench.state[:7])[2, 3] < height - 0.1
    assert bench.state[6] > 0.09
    bench.trouble = {"holding": "stopped", "halted": True}
    bench.step()
    bench.trouble = {}
    assert bench.stays_still()


def test_the_grippers_can_be_opened_between_runs_without_a_leader():
    bench = Bench()
    bench.run()
    with pytest.raises(InstructMoveError, match="no gripper can be opened during a run"):
        bench.session.act("open_grippers")
    bench.session.act("finish")
    bench.step()
    expected = np.where(np.arange(14) == 6, 0.1, bench.state)
    with pytest.raises(InstructMoveError, match="take hold of anything in the left gripper"):
        bench.session.act("open_grippers")
    assert bench.stays_still()
    bench.session.act("open_grippers")
    bench.until(lambda: bench.control == "none")
    assert bench.state == pytest.approx(expected)
    assert bench.stays_still()


def test_the_scene_changes_only_on_request_between_runs_with_the_hands_clear():
    bench = Bench(backend="emulated", seed=3)
    bench.run()
    assert (bench.scenes, bench.recorded_spec.objects) == ([], bench.config.scene(3).objects)
    with pytest.raises(InstructMoveError, match="cannot be changed during a run"):
        bench.session.act("reset_scene")
    bench.session.act("finish")
    bench.state[1] += 0.7
    bench.step()
    with pytest.raises(InstructMoveError, match="home first"):
        bench.session.act("next_scene")
    bench.state = ROBOT.home
    bench.step()
    bench.session.act("next_scene")
    assert "run" not in bench.status.actions
    bench.run()
    assert (bench.recorded_spec.seed, bench.recorded_spec.objects) == (
        4,
        bench.config.scene(4).objects,
    )


def test_a_hung_server_is_said_to_be_silent_within_two_seconds():
    bench = Bench()
    bench.run()
    assert bench.status.hint == "press Finish when test:Policy has done what it was told"
    bench.server.thinking.clear()
    bench.step(60)
    assert bench.status.hint == "test:Policy has not answered for 1 s; Finish ends the run"
    bench.server.thinking.set()
    bench.until(lambda: bench.status.hint.startswith("press Finish"))


def test_the_last_run_leaves_the_page_until_the_grippers_are_emptied_and_the_arms_parked(tmp_path):
    with ResultsFolder(tmp_path, {"mode": "deploy"}).opened() as folder:
        bench = Bench(folder, episodes=1)
        bench.run()
        bench.session.act("finish")
        bench.step(90)
        status = bench.status
        assert (status.state, status.report) == ("finished", str(tmp_path))
        assert status.actions == ("open_grippers",)
        assert (status.outcome.fate, status.outcome.why) == ("kept", "you ended the run")
        bench.publish_states("parked", "parked")
        bench.step(30)
        assert bench.ended


@pytest.mark.parametrize(
    ("settings", "stays"),
    [({"backend": "real"}, True), ({"backend": "emulated"}, False), ({"backend": "sim"}, False)],
)
def test_an_error_in_the_last_run_stays_on_the_page_while_real_arms_are_in_the_air(settings, stays):
    bench, shown = Bench(episodes=1, **settings), []

    def pause():
        bench.now += 0.1
        bench.publish_rig(bench.state)
        shown.append(bench.status)
        if len(shown) == 100:
            bench.publish_states("parked", "parked")
        return bench.now, bench.stamp

    def fail():
        try:
            bench.until(lambda: False)
        finally:
            bench.pause = pause

    bench.run()
    bench.server.up = False
    with (
        pytest.raises(InstructMoveError, match="cut short"),
        bench.session.closing.showing_errors(),
    ):
        fail()
    assert 5 < len(shown) < 110
    assert (len(shown) > 100) == stays
    assert (shown[-1].state, shown[-1].actions) == ("failed", ())
    assert shown[-1].error == "the last run was cut short: nothing listens"
    assert shown[-1].outcome.why == "the policy gave an error"


def test_arms_that_were_just_switched_on_are_sent_home_and_opened_first():
    bench = Bench()
    bench.state = FOLDED
    bench.until(lambda: bench.status.state == "ready")
    assert bench.status.hint == "press Home, and then give test:Policy an instruction"
    bench.state = np.where(np.arange(14) % 7 == 6, FOLDED, ROBOT.home)
    bench.step()
    assert bench.status.hint.startswith("press Open grippers, and then give")


def test_the_policy_is_told_how_a_simulated_scene_has_shifted_its_cameras(monkeypatch):
    told = []
    monkeypatch.setattr(Executor, "shift_cameras", lambda _, variation: told.append(variation))
    bench = Bench(backend="sim", randomize=("cameras",))
    bench.run()
    assert told == [bench.config.scene(bench.config.seed).variation]
    assert told[0].cameras
