"""A deployment's workflow, with the real executor, on arms that go where they are told."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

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
from instructmove_ros.rig.monitor import RigStatus
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from support.commands import results_in
from support.processes import eventually
from teleop.leaders.engagement import APPROACH_SPEED
from teleop.leaders.takeover import Keys, LeaderArms

ROBOT = load_robot()
OBJECT = 0.04  # The width of what is between the left fingers.


def turn(observation):
    """Closes the left gripper, and turns the left arm the way that the words say."""
    rows = np.tile(observation.state, (10, 1))
    rows[:, 0] += np.arange(1, 11) * (0.005 if observation.instruction == "left" else -0.005)
    rows[:, 6] = 0.03
    return rows


class Server:
    cameras, history, manifest, states_manifest = (), (), Manifest(), False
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


class Bench:
    """The workflow's outlet, its rig and its recorder."""

    def __init__(self, folder=None, leader=None, server=None, **settings):
        self.server, self.leader = server or Server(), leader
        options = PolicyOptions(preflight="strict")
        settings = {"backend": "real", "policy": "test:Policy"} | settings
        self.plan = DeployConfig(tasks=("pick_category",), options=options, **settings)
        self.preparation = PolicyLoader(
            "test",
            lambda: Executor("test", self.server, ROBOT, Limits(), options, real_time=True),
            options,
        )
        self.sent, self.handovers, self.results, self.scenes, self.warnings = [], [], [], [], []
        self.state, self.hand, self.trouble, self.steps = ROBOT.home, None, {}, 0
        self.state[6] = OBJECT
        self.workflow = DeploySession(self.plan, ROBOT, self.preparation, leader, folder, self)

    def command(self, stamp, action):
        self.sent.append((self.handovers[-1], action.copy()))
        if not self.plan.dry_run:
            self.state = action.copy()
            self.state[6] = max(action[6], OBJECT)

    def hand_over(self, stamp, control):
        self.handovers.append(control)

    def conclude(self, result):
        self.results.append(result)

    def set_scene(self, spec):
        self.scenes.append(spec)

    def warn(self, text):
        self.warnings.append(text)

    def begin(self, spec, stamp):
        self.spec = spec

    def announce(self, text):
        self.announced = text

    def step(self, count=1):
        for _ in range(count):
            self.steps += 1
            stamp, now = self.steps * CONTROL_PERIOD_NS, self.steps / 30
            for name, arm in ROBOT.arms.items() if self.hand is not None else ():
                self.leader.see(name, self.hand[arm.span], now)
            snapshot = Snapshot(stamp, self.state.copy(), np.zeros(14), {})
            self.workflow.update(replace(RigStatus(stamp, snapshot), **self.trouble), now)
            if self.results:
                self.workflow.logbook.saved(self.results[-1])
            time.sleep(0.0002)  # Lets the policy's threads run.

    def until(self, condition):
        eventually(condition, 30, self.step)

    def run(self, words="left"):
        self.until(lambda: self.status.state == "ready")
        start = self.state[0]
        self.workflow.instruct(words)
        self.until(lambda: self.control == "policy" and abs(self.state[0] - start) > 0.06)

    def stays_still(self):
        count = len(self.sent)
        self.until(lambda: not self.preparation.busy)
        self.step(60)
        return len(self.sent) == count and self.control == "none"

    @property
    def status(self):
        return self.workflow.status()

    @property
    def control(self):
        return self.status.deployed.control


def test_nothing_is_sent_until_an_instruction_has_passed_preflight():
    bench = Bench()
    assert bench.stays_still()
    bench.server.answer = lambda observation: observation.state + np.eye(14)[1]
    bench.workflow.instruct("left")
    bench.until(lambda: bench.workflow.error)
    assert "failed preflight: its first action is 1.00 rad" in bench.status.deployed.error
    assert (bench.sent, bench.results) == ([], [])

    bench.server.answer = lambda observation: turn(replace(observation, instruction="left"))
    bench.run()
    assert bench.status.deployed.error == ""
    assert "another prompt" in bench.status.deployed.warnings[0]
    assert "another prompt" in bench.warnings[-1]


def test_each_run_is_kept_with_how_it_ended_and_a_folder_is_added_to(tmp_path):
    for _ in range(2):
        with ResultsFolder(tmp_path, {"mode": "deploy"}).opened() as folder:
            bench = Bench(folder, episodes=3, time_limit=30)
            bench.run()
            bench.workflow.act("finish")
            assert bench.stays_still()
            bench.run()
            bench.workflow.instruct("right")
            bench.until(lambda bench=bench: bench.status.state == "running")
            with pytest.raises(InstructMoveError, match="cannot run"):
                bench.workflow.instruct("a fourth")
            bench.steps += 900
            bench.until(lambda bench=bench: bench.workflow.finished)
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
        bench.workflow.instruct("right")
        bench.until(lambda: bench.preparation.busy)
    bench.trouble = trouble
    bench.step()
    with pytest.raises(InstructMoveError, match="cannot run an instruction now"):
        bench.workflow.instruct("left")
    bench.trouble = {}
    bench.server.thinking.set()
    assert bench.stays_still()
    assert bool(bench.workflow.error) == is_error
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
    assert cause in bench.status.deployed.error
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
    bench.until(lambda: bench.workflow.error)
    server.up = True
    bench.run()


@pytest.mark.parametrize("halted", [False, True])
def test_the_launchs_instruction_waits_for_the_rig_but_not_through_a_stop(halted):
    bench = Bench(instruction="left")
    bench.trouble = {"holding": "left_arm: enabling", "halted": halted}
    assert bench.stays_still()
    with pytest.raises(InstructMoveError, match="enabling"):
        bench.workflow.instruct("right")
    bench.trouble = {}
    if halted:
        assert bench.stays_still()
    else:
        bench.until(lambda: bench.control == "policy")


def test_an_instruction_does_not_wait_long_for_a_rig_that_is_not_ready():
    bench = Bench()
    bench.until(lambda: bench.status.state == "ready")
    bench.trouble = {"not_ready": "the disk is full"}
    bench.workflow.instruct("left")
    bench.until(lambda: bench.workflow.error)
    bench.trouble = {}
    assert "the disk is full" in bench.workflow.error
    assert bench.stays_still()


def test_finishing_calls_back_a_target_that_the_arm_has_not_reached():
    bench = Bench()
    bench.run()
    bench.state[0] -= 1
    bench.step()
    measured = bench.sent[-1][1][0] - 1
    bench.workflow.act("finish")
    assert bench.sent[-1][1][0] == pytest.approx(measured + 0.2, abs=0.01)


def test_a_takeover_never_steps_keeps_the_grip_and_hands_back_afresh():
    bench = Bench(leader=LeaderArms(ROBOT))
    bench.run()
    first = len(bench.sent) - 1
    bench.workflow.act("take_over")
    with pytest.raises(InstructMoveError, match="cannot hand back"):
        bench.workflow.act("hand_back")
    with pytest.raises(InstructMoveError, match="cannot run"):
        bench.workflow.instruct("right")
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
    bench.workflow.act("hand_back")
    bench.hand[0] = 0
    bench.until(lambda: bench.state[0] > ROBOT.home[0] + 1.05)
    after = np.array([action for _, action in bench.sent[count:]])
    assert np.abs(np.diff(after[:, 0])).max() < 0.006
    assert after[:, 6].max() < OBJECT
    assert bench.handovers == ["policy", "operator", "none", "policy"]
    assert bench.results == []


def test_the_operator_outlasts_a_run_and_a_camera_but_not_a_stop():
    keys = Keys(ROBOT)
    bench = Bench(leader=keys)
    bench.run()
    bench.workflow.act("take_over")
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
    with pytest.raises(InstructMoveError, match="cannot open grippers now"):
        bench.workflow.act("open_grippers")
    bench.workflow.act("finish")
    bench.step()
    expected = np.where(np.arange(14) == 6, 0.1, bench.state)
    bench.workflow.act("open_grippers")
    bench.until(lambda: bench.control == "none")
    assert bench.state == pytest.approx(expected)
    assert bench.stays_still()


def test_the_scene_changes_only_on_request_between_runs_with_the_hands_clear():
    bench = Bench(backend="emulated", seed=3)
    bench.run()
    assert (bench.scenes, bench.spec.objects) == ([], bench.plan.scene(3).objects)
    with pytest.raises(InstructMoveError, match="cannot reset scene now"):
        bench.workflow.act("reset_scene")
    bench.workflow.act("finish")
    bench.state[1] += 0.7
    bench.step()
    with pytest.raises(InstructMoveError, match="home first"):
        bench.workflow.act("next_scene")
    bench.state = ROBOT.home
    bench.step()
    bench.workflow.act("next_scene")
    assert "run" not in bench.status.actions
    bench.workflow.scene_is_set(bench.scenes[0].name)
    bench.run()
    assert (bench.spec.seed, bench.spec.objects) == (4, bench.plan.scene(4).objects)
