"""Policies of each action space: how they are played, declared, and told apart."""

from itertools import permutations

import numpy as np
import pytest

from instructmove_ros.data.manifest import Manifest, Range
from instructmove_ros.errors import PolicyError
from instructmove_ros.geometry import Pose
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import BadActionError
from instructmove_ros.robot.action_spaces import (
    ACTION_SPACES,
    DELTA_SPACES,
    action_names,
    action_spans,
    to_actions,
)
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from support.executors import HOME, ROBOT, Function, at

ROBOTS = [load_robot(name) for name in ("dual_piperx", "piperx", "franka")]
each_robot = pytest.mark.parametrize("robot", ROBOTS, ids=lambda robot: robot.name)


def executor(answer, space, robot=ROBOT, manifest=None, **options):
    stated = Manifest(robot=robot.name, action_space=space, **manifest or {})
    made = Executor("test", Function(answer, stated), robot, Limits(), PolicyOptions(**options))
    made.start("go")
    return made


def drive(policy, periods, robot=ROBOT):
    """The commands that it sends to an arm that follows them four periods late."""
    commands = [robot.home] * 4
    for period in range(periods):
        commands.append(policy.act(at(period, commands[-4])))
    return np.array(commands[4:])


def path(robot, rows):
    """Joint targets that leave home, and close the grippers a little."""
    slope = np.concatenate([[*[-0.2] * (len(a.home) - 1), -0.01] for a in robot.arms.values()])
    return robot.home + np.outer(np.arange(1, rows + 1) / rows, slope)


@pytest.mark.parametrize("space", ACTION_SPACES[1:])
@pytest.mark.parametrize(
    ("rate", "options"),
    [
        (30, {}),
        (30, {"horizon": 7, "latency": 0.1}),
        (10, {"horizon": 3}),
        (15, {"horizon": 1}),
        (60, {"horizon": 8}),
        (30, {"execution": "async", "latency": 0.1}),
    ],
)
def test_a_datasets_actions_arrive_however_they_are_cut_or_skipped(space, rate, options):
    robot, units = ROBOTS[1], {"rate": rate, "gripper": "closed_fraction"}
    targets = np.vstack([path(robot, rate), [path(robot, rate)[-1]] * 200])
    actions = to_actions(targets, robot.home, robot, space)
    actions = Manifest(robot=robot.name, **units).to_policy(actions, space)

    def replay(seen):
        played = seen.step - round(30 * policy.report().waiting)  # Its rows wait while the arms do.
        return actions[round(played * rate / 30) :][:20]

    policy = executor(replay, space, robot, units, **options)
    assert drive(policy, 70, robot)[-1] == pytest.approx(targets[-1], abs=2e-3)
    assert (policy.report().action_space, policy.report().unreachable) == (space, 0)


def test_after_a_takeover_deltas_go_on_from_the_operators_pose():
    policy = executor(lambda _: np.tile([0.01, 0, 0, 0, 0, 0, 0.02], (5, 2)), "joint_deltas")
    drive(policy, 8)
    policy.start("go", left_at := path(ROBOT, 1)[0])
    assert policy.act(at(9, left_at - 0.02))[0] == pytest.approx(left_at[0] + 0.01)


def test_unreachable_poses_are_counted_as_they_are_played():
    poses = to_actions(np.tile(HOME, (20, 1)), HOME, ROBOT, "hand_poses")
    poses[4:, 0], poses[2, 9] = 3, -0.05
    policy = executor(lambda _: poses, "hand_poses", horizon=10)
    drive(policy, 15)
    assert policy.report().unreachable == 7 + 2
    assert "cannot reach" in policy.report().warnings[0]


@each_robot
@pytest.mark.parametrize(("declared", "actual"), list(permutations(ACTION_SPACES, 2)))
def test_actions_of_another_space_stop_the_run(robot, declared, actual):
    if {declared, actual} == {*DELTA_SPACES} and robot.name != "franka":
        return  # Six small numbers either way.

    def answer(seen, plausible=0):
        space = declared if seen.step < plausible else actual
        return to_actions(seen.state + path(robot, 40)[:5] - robot.home, seen.state, robot, space)

    def stops():
        cause = rf'look like [\w ]*{actual}.*is {declared}; set action_space = "'
        return pytest.raises(PolicyError, match=cause)

    with stops() as first:
        executor(answer, declared, robot).check(at(0, robot.home), "go")
    with stops() as later:
        drive(executor(lambda o: answer(o, 10), declared, robot, preflight="off"), 20, robot)
    assert not isinstance(first.value, BadActionError)
    assert not isinstance(later.value, BadActionError)


@each_robot
@pytest.mark.parametrize("actual", ["joints", "hand_poses"])
def test_a_far_target_of_another_space_is_never_played(robot, actual):
    goal = robot.home.copy()
    for arm in robot.arms.values():
        goal[arm.span][:2] += 0.7, 0.5
    action = to_actions(goal[None], goal, robot, actual)
    policy = executor(lambda _: action, "hand_poses" if actual == "joints" else "joints", robot)
    sent = []
    with pytest.raises(PolicyError, match=f"look like {actual}"):
        sent.extend(policy.act(at(period, robot.home)) for period in range(9))
    assert all((command == robot.home).all() for command in sent)


def test_the_advice_does_not_pick_between_deltas_that_look_alike():
    policy = executor(lambda _: np.tile([0, 0, 0.01, 0, 0, 0, 0.1], 2), "joints")
    either = '"joint_deltas" or "hand_deltas"'
    with pytest.raises(PolicyError, match=f'= {either} in its .*{{"action_space": {either}}}'):
        drive(policy, 1)


@each_robot
@pytest.mark.parametrize("declared", ["joints", "hand_poses"])
def test_poses_with_quaternions_stop_the_run_and_are_not_taken_for_joints(robot, declared):
    def answer(seen):
        poses = map(Pose.from_matrix, seen.hands.values())
        return np.concatenate([[*pose.position, *pose.quaternion, 0.05] for pose in poses])

    with pytest.raises(PolicyError, match=r"of no action space.*no quaternion") as stop:
        drive(executor(answer, declared, robot), 1, robot)
    assert not isinstance(stop.value, BadActionError)


def test_joints_without_a_gripper_are_not_advised_to_be_poses():
    franka = ROBOTS[2]
    with pytest.raises(PolicyError, match=r"7 numbers that are of no action space; joints are"):
        drive(executor(lambda seen: seen.state[:7], "joints", franka), 1, franka)


@each_robot
@pytest.mark.parametrize("space", DELTA_SPACES)
@pytest.mark.parametrize("rate", [15, 30])
def test_offsets_from_the_state_that_are_declared_as_deltas_fail_preflight(robot, space, rate):
    targets = np.tile(robot.home, (rate, 1))
    targets[:, 0] += np.arange(1, rate + 1) / rate  # A radian in a second.
    steps = to_actions(targets, robot.home, robot, space)
    offsets = np.vstack([to_actions(row[None], robot.home, robot, space) for row in targets])

    def check(actions):
        policy = executor(lambda _: actions, space, robot, {"rate": rate}, preflight="strict")
        policy.check(at(0, robot.home), "go")

    check(steps)
    with pytest.raises(PolicyError, match="not a speed or an offset from the state"):
        check(offsets)


@each_robot
@pytest.mark.parametrize("space", ACTION_SPACES)
def test_a_merely_bad_policy_is_played(robot, space):
    rng = np.random.default_rng(0)

    def anywhere(seen):
        target = rng.uniform(robot.lower, robot.upper)
        return to_actions(target[None], seen.state, robot, space)

    def noise(seen):
        action = rng.uniform(-1, 1, len(action_names(robot, space)))
        action[[span.stop - 1 for span in action_spans(robot, space).values()]] = 0.05
        return action

    def zeros(seen):
        return 0 * anywhere(seen)

    for answer in (anywhere, zeros) if space == "joints" else (anywhere, noise):
        policy = executor(answer, space, robot)
        policy.check(at(0, robot.home), "go")
        drive(policy, 12, robot)
        assert policy.report().chunks >= 9


@pytest.mark.parametrize("space", ACTION_SPACES)
@pytest.mark.parametrize("value", [np.nan, 1e300])
def test_one_wild_number_fails_only_the_trial(space, value):
    action = to_actions(HOME[None], HOME, ROBOT, space)
    action[0, 4] = value
    policy = executor(lambda _: action, space)
    assert policy.check(at(0), "go")
    with pytest.raises(BadActionError):
        drive(policy, 1)


@pytest.mark.parametrize(
    ("space", "scale"), [("joints", [57.3] * 6), ("hand_poses", [1000] * 3 + [1] * 3)]
)
def test_degrees_and_millimetres_stop_in_preflight(space, scale):
    action = to_actions(HOME[None], HOME, ROBOT, space) * np.tile([*scale, 1], 2)
    with pytest.raises(PolicyError, match="radians"):
        executor(lambda _: action, space).check(at(0), "go")


class Declaring:
    cameras = ()

    def __init__(self, space="", own=""):
        self.action_space = space or object()  # As a Gymnasium space is.
        self.manifest = own or None

    def act(self, observation):
        return observation.state


def loaded(manifest=None, **arguments):
    options = PolicyOptions(manifest=manifest, policy_args=arguments)
    return load_agent(f"{__name__}:Declaring", ROBOT, Limits(), options=options)


def test_the_class_or_the_manifest_states_the_space_and_they_must_agree(tmp_path):
    ranges = Range(low=HOME, high=HOME).model_dump_json()
    texts = '{"rate": 15}', '{"action_space": "hand_deltas"}', f'{{"action": {ranges}}}'
    silent, deltas, earlier_export = paths = [tmp_path / f"{n}.json" for n in range(3)]
    for file, text in zip(paths, texts, strict=True):
        file.write_text(text)
    assert loaded().manifest.action_space == "joints"
    assert loaded(deltas).manifest.action_space == "hand_deltas"
    assert loaded(silent, space="Hand_Poses").manifest.action_space == "hand_poses"
    assert loaded(silent, space="hand_poses", own=str(silent)).manifest.rate == 15
    assert loaded(deltas).fingerprint.manifest != loaded().fingerprint.manifest
    for file, space, has in (
        (deltas, "joints", "hand_deltas"),
        (earlier_export, "hand_poses", "joints"),
    ):
        for given in ({"manifest": file}, {"own": str(file)}):
            with pytest.raises(PolicyError, match=f"has action_space {has}, and .* says {space}"):
                loaded(**given, space=space)
    with pytest.raises(PolicyError, match=r"unknown action_space 'ee'.*hand_poses"):
        loaded(space="ee")
