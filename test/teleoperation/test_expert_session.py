"""The expert collecting beside an operator, on physics and a poor stand-in for the tracker."""

from collections import deque
from contextlib import suppress

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.geometry import Pose, rotation_about_z, transform
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.rig.health import ERROR
from instructmove_ros.rig.tracking.scene_monitor import EXTRA_OBJECT_WARNING, HAND_WARNING
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from sim_bridge.world import World
from support.arm_poses import FOLDED
from support.collection_operator import Operator
from teleop.collection_folder import CollectionFolder
from teleop.expert_session import ExpertSession

EVERY, LATE = 4, 8  # Control periods.
OFF, OTHER_END = transform((0.004, -0.004, 0)), rotation_about_z(np.pi)


class Lab(Operator):
    """Its tracker is late, 6 mm off, and has every object the other way round."""

    start, first_state = load_robot("dual_piperx").home, "placing"

    def begin(self):
        self.world = World(self.robot, Limits(), (), self.start)
        self.collection = self.session
        self.session = ExpertSession(self.collection, load_config(None))
        self.steps = self.to_the_end(self.collection)
        self.warnings, self.hidden, self.fault, self.tracking = (), (), None, True
        self.periods, self.scenes, self.commands, self._late = 0, [], [], deque()
        self.until(self.first_state)
        self.lay_out()

    def on_spec(self, spec):
        super().on_spec(spec)
        self.scenes.append(spec.name)

    def on_command(self, action):
        self.commands.append(action)
        self.world.limiter.command(
            np.where(np.isnan(action), self.state, action), self.world.seconds
        )

    def lay_out(self, state=None):
        state = self.state if state is None else state
        self.world = World(self.robot, Limits(), self.spec.objects, state, self.world.stamp)

    @property
    def state(self):
        return self.world.snapshot().state

    @property
    def target(self):
        return self.world.snapshot().objects[self.spec.goal.pick].position

    def step(self):
        self.periods += 1
        self.world.step()
        now = self.world.snapshot()
        self.now = now.stamp / 1e9
        if self.periods % EVERY == 0 and self.tracking and self.scenes:
            seen = {
                name: Pose.from_matrix(OFF @ pose.matrix @ OTHER_END)
                for name, pose in now.objects.items()
                if name not in self.hidden
            }
            data = messages.objects(self.stamp, self.spec.objects, seen, self.warnings)
            self._late.append((self.periods, data))
        if self._late and self._late[0][0] + LATE <= self.periods:
            self.incoming[interface.OBJECTS].append(self._late.popleft()[1])
        self.advance(now.state, self.fault)
        self.status = self.session.status()

    def until(self, wanted):
        """A state, an action on offer, or a condition."""
        for _ in range(900):
            self.step()
            if (
                wanted()
                if callable(wanted)
                else wanted in (self.status.state, *self.status.actions)
            ):
                return
        raise AssertionError(self.status)

    def press(self, action):
        """With the pedal."""
        self.until(action)
        self.session.act("next")

    def stays_still(self, seconds, state):
        before = self.state
        for _ in range(round(30 * seconds)):
            self.step()
            assert self.status.state == state
        assert self.state == pytest.approx(before, abs=0.002)

    def until_lifted(self):
        height = self.target[2]
        self.until(lambda: self.target[2] > height + 0.05)


@pytest.fixture
def lab_for(tmp_path):
    settings = {"backend": "real", "tracking": "rgbd", "leader": "scripted", "guided": True}
    usual = CollectionConfig(**settings, tasks=["pick_category"], seed=0, episodes=1, time_limit=60)
    with CollectionFolder(tmp_path, usual.settings).opened() as folder:
        yield lambda **changes: Lab(folder, usual.model_copy(update=changes))


def test_nothing_starts_without_a_word_or_while_a_hand_or_a_stray_is_seen(lab_for):
    lab = lab_for()
    lab.stays_still(5, "placing")
    assert lab.status.hands
    for warning in (HAND_WARNING, EXTRA_OBJECT_WARNING):
        lab.press("start")
        lab.until("starting")
        assert not lab.status.hands
        lab.warnings = (warning,)
        lab.until("placing")
        with pytest.raises(InstructMoveError, match="cannot begin now; put each object"):
            lab.session.act("next")
        assert lab.status.actions in ((), ("skip",))
        lab.warnings = ()
        lab.stays_still(4.5, "placing")
    lab.press("start")
    lab.press("cancel")
    lab.stays_still(4.5, "placing")
    lab.session.act("skip")
    lab.until(lambda: lab.spec.seed == 1)
    assert lab.commands == []


def test_a_take_is_gentle_and_kept_and_its_object_put_back(lab_for, robot):
    lab = lab_for()
    *others, last = lab.spec.objects
    astray = last.model_copy(update={"position": tuple(np.add(last.position, (0.03, 0, 0)))})
    lab.world = World(robot, Limits(), [*others, astray], robot.home, lab.world.stamp)
    before = lab.world.snapshot().objects
    lab.until("begin_anyway")
    with pytest.raises(InstructMoveError, match="cannot begin now"):
        lab.session.act("next")
    lab.session.act("begin_anyway")
    lab.until_lifted()
    lab.hidden = [item.id for item in lab.spec.objects if item.id != lab.spec.goal.pick]
    lab.until("finished")
    (result,) = lab.folder.results.values()
    assert (result.policy, result.tracking, result.success) == ("teleop/expert", "rgbd", True)
    assert result.warnings[0].startswith(f"started anyway: {last.color} {last.category}: move it")
    for name, pose in lab.world.snapshot().objects.items():
        assert pose.position == pytest.approx(before[name].position, abs=0.01)
    assert lab.state == pytest.approx(robot.home, abs=0.02)
    for arm in robot.arms.values():
        hand = arm.grasp_frame(np.array(lab.commands)[:, arm.span])[:, :3, 3]
        assert np.linalg.norm(np.diff(hand, axis=0), axis=1).max() * 30 < 0.4

    lab.session.act("redo")
    lab.until("placing")
    assert (lab.kept, lab.spec.name) == ([], "pick_category-000000-take2")
    lab.session.act("restore")
    lab.until("finished")
    assert lab.status.hint == "all done; press Park, which ends the launch"


def test_a_hand_stops_the_arm_which_keeps_its_grip_until_it_is_relieved(lab_for, robot):
    lab = lab_for()
    lab.press("start")
    lab.until_lifted()
    lab.warnings = (HAND_WARNING,)
    lab.until("release")
    held = lab.target
    lab.stays_still(1, "holding")
    assert lab.target == pytest.approx(held, abs=0.002)
    assert f"discarded ({HAND_WARNING})" in lab.announced
    lab.press("release")
    lab.until("placing")
    lab.stays_still(1, "placing")
    assert lab.scenes == ["pick_category-000000"] * 2  # The tracker was told to look afresh.
    lab.warnings = ()
    lab.until("ready")
    lab.stays_still(1, "ready")
    lab.press("go_on")
    lab.until(lambda: lab.spec.take == 2)
    assert lab.state == pytest.approx(robot.home, abs=0.05)


@pytest.mark.parametrize("cause", ["pedal", "fault", "silence"])
def test_an_interrupted_arm_holds_and_goes_home_only_on_a_word(lab_for, cause):
    lab = lab_for()
    lab.press("start")
    lab.until(lambda: np.abs(lab.state - lab.robot.home).max() > 0.2)
    if cause == "silence":
        lab.tracking = False
        until = lab.periods + 55
        lab.until(lambda: lab.periods > until)
        lab.stays_still(1, "recording")
        lab.until(lambda: lab.status.state != "recording")
        lab.tracking = True
    elif cause == "fault":
        lab.fault = "stopped"
        lab.until("waiting")
        lab.fault = None
    else:
        lab.press("cancel")
    lab.until(lambda: lab.status.discarded and lab.status.actions[:1] in (("go_on",), ("release",)))
    lab.stays_still(1, lab.status.state)
    assert lab.kept == []


def test_arms_that_are_found_parked_wait_for_a_clear_table_and_a_word(lab_for, robot):
    lab = lab_for()
    lab.lay_out(np.concatenate([np.append(arm.parked, 0) for arm in robot.arms.values()]))
    lab.warnings = (EXTRA_OBJECT_WARNING,)
    lab.until(lambda: "take away" in lab.status.hint)
    lab.warnings = ("the red mug is missing",)
    lab.until("go_on")
    assert lab.commands == []
    lab.press("go_on")
    lab.until(lambda: len(lab.scenes) == 2)
    assert lab.spec.state == pytest.approx(robot.home, abs=0.05)


def test_unguided_it_redoes_what_the_cameras_did_not_see_succeed(lab_for):
    lab = lab_for(guided=False)
    lab.until_lifted()
    lab.hidden = [lab.spec.goal.pick]
    lab.until(lambda: lab.spec.take == 2)
    assert "discarded (the cameras saw no success)" in lab.announced
    assert lab.target[2] == pytest.approx(lab.spec.by_id()[lab.hidden[0]].position[2], abs=0.003)


@pytest.mark.parametrize("backend", ["real", "emulated"])
def test_the_graph_has_no_leader_and_only_the_emulator_knows_the_truth(tmp_path, backend):
    values = {"backend": backend, "leader": "scripted", "tracking": "rgbd", "out": str(tmp_path)}
    commands = {p.name: " ".join(p.command) for p in LAUNCHES["teleop"].processes(values)}
    assert {"tracker", "collector"} <= commands.keys()
    assert not [name for name in commands if "leader" in name or name == "teleop"]
    assert {name for name in commands if "ground_truth" in commands[name]} <= {"emulator"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"backend": "real", "guided": "false"}, "needs an operator"),
        ({"guided": "true"}, "set tracking:=rgbd"),
        ({"backend": "real", "config": "kit.yaml"}, "share a bus"),
    ],
)
def test_what_cannot_be_watched_or_stopped_is_refused(tmp_path, monkeypatch, given, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kit.yaml").write_text("arms: {wiring: shared_bus}")
    with pytest.raises(InstructMoveError, match=message):
        LAUNCHES["teleop"].processes({"leader": "scripted"} | given)


def test_stamping_on_the_pedal_only_ever_stops(lab_for):
    lab = lab_for()
    lab.lay_out(lab.robot.home + np.eye(14)[0] * 0.5)
    lab.press("go_on")
    lab.press("cancel")
    lab.step()
    sent = len(lab.commands)
    for step in range(1, 61):
        lab.step()
        if step % 20 == 0:
            with suppress(InstructMoveError):
                lab.session.act("next")
    assert len(lab.commands) == sent
    lab.stays_still(1.6, "ready")
    lab.press("go_on")
    lab.until("moving")


def test_arms_that_were_moved_meanwhile_go_on_from_where_they_are(lab_for, robot):
    lab = lab_for()
    lab.lay_out(robot.home + np.eye(14)[0] * 0.5)
    lab.press("go_on")
    lab.until(lambda: lab.commands)
    lab.press("cancel")
    lab.until("ready")
    moved = robot.home - np.eye(14)[0] * 0.3  # As by a trajectory, which is no fault.
    lab.lay_out(moved)
    lab.commands.clear()
    lab.until("go_on")
    lab.session.act("go_on")
    lab.until(lambda: lab.commands)
    assert lab.commands[0] == pytest.approx(moved, abs=0.02)


def test_an_arm_that_was_held_back_is_not_sent_home_unasked(lab_for):
    lab = lab_for()
    lab.press("start")
    lab.until(lambda: np.abs(lab.state - lab.robot.home).max() > 0.1)
    lab.world.limiter.command = lambda action, now: None
    lab.until(lambda: lab.status.state != "recording")
    assert lab.status.state in ("ready", "holding")


def test_a_hand_at_the_very_end_still_discards_the_take(lab_for):
    lab = lab_for()
    lab.press("start")
    lab.until_lifted()
    lab.until(lambda: np.ptp(lab.commands[-14:], axis=0).max() == 0)
    lab.warnings = (HAND_WARNING,)
    lab.until(lambda: lab.announced)
    assert f"discarded ({HAND_WARNING})" in lab.announced


def step_with_a_camera_error(lab):
    lab.report("cameras", ERROR, "a camera has stalled")
    lab.step()
    lab.report("cameras")


def holding_something(lab):
    state = lab.robot.home
    state[[0, 6]] = 0.2, 0.04
    lab.lay_out(state)
    return lab


def test_a_cancel_or_a_fault_as_the_take_ends_keeps_the_arms_from_going_home(lab_for):
    lab = lab_for()
    lab.press("start")
    lab.until_lifted()
    lab.until(lambda: lab.collection.phase != "recording")
    lab.session.act("cancel")
    step_with_a_camera_error(lab)
    lab.until("release")
    lab.stays_still(2, "holding")


def test_a_release_that_a_fault_interrupts_is_offered_again(lab_for):
    lab = holding_something(lab_for())
    lab.press("release")
    lab.until("moving")
    step_with_a_camera_error(lab)
    lab.press("release")
    lab.until("go_on")
    assert lab.state[6] > 0.097


def test_a_gripper_that_cannot_open_gives_up_and_asks_again(lab_for):
    lab = holding_something(lab_for())
    lab.world.limiter.command = lambda action, now: None
    lab.press("release")
    lab.until("moving")
    began = lab.now
    lab.until("holding")
    assert lab.now - began < 6
    assert lab.status.hint.startswith("a gripper has not opened; take hold")


def test_the_expert_unfolds_and_opens_arms_that_were_just_switched_on(lab_for, robot, monkeypatch):
    monkeypatch.setattr(Lab, "start", np.clip(FOLDED, robot.lower, robot.upper))
    monkeypatch.setattr(Lab, "first_state", "go_on")
    lab = lab_for(backend=Backend.EMULATED)
    lab.stays_still(1, "ready")
    lab.press("go_on")
    lab.until("start")
    assert lab.state == pytest.approx(robot.home, abs=0.04)
