"""The conversions between joint targets and each action space."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from instructmove_ros.robot.action_spaces import ACTION_SPACES, hand_poses, to_actions, to_targets
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.target_history import TargetHistory

_, PIPER, FRANKA = ROBOTS = [load_robot(name) for name in ("dual_piperx", "piperx", "franka")]
each_robot = pytest.mark.parametrize("robot", ROBOTS, ids=lambda robot: robot.name)


def hand(robot, targets):
    arm = next(iter(robot.arms.values()))
    return arm.grasp_frame(targets[..., arm.span])


def repeated(robot, step, rows):
    return np.tile([*step, 0.05], (rows, len(robot.arms)))


@each_robot
@pytest.mark.parametrize("space", ACTION_SPACES)
def test_actions_lead_back_to_their_targets_poses(robot, space):
    speeds = np.random.default_rng(0).uniform(0.5, 2, len(robot.home))
    waves = 0.4 * np.sin(np.arange(40)[:, None] / 30 * speeds)
    targets = np.clip(robot.home + waves, robot.lower, robot.upper)
    actions = to_actions(targets, robot.home, robot, space).astype(np.float32)
    joints, unreachable = to_targets(actions, robot.home, robot, space)
    assert not unreachable.any()
    assert hand_poses(joints, robot) == pytest.approx(hand_poses(targets, robot), abs=1e-4)
    assert robot is FRANKA or joints == pytest.approx(targets, abs=0.01)


@each_robot
def test_rotation_vectors_are_scipys_and_do_not_jump_as_the_hand_spins(robot):
    targets = np.linspace(robot.home, robot.home, 200)
    for arm in robot.arms.values():
        for joint in (0, -2):
            targets[:, arm.span][:, joint] = np.linspace(arm.lower[joint], arm.upper[joint], 200)
    vectors = hand_poses(targets, robot)[:, 3:6]
    exact = hand(robot, targets)[:, :3, :3]
    assert Rotation.from_rotvec(vectors).as_matrix() == pytest.approx(exact, abs=1e-6)
    assert np.abs(np.diff(vectors, axis=0)).max() < 0.2
    assert np.abs(np.diff(Rotation.from_matrix(exact).as_rotvec(), axis=0)).max() > 3


@pytest.mark.parametrize("turns", [-1, 1])
def test_an_equivalent_rotation_vector_is_the_same_pose(turns):
    pose = hand_poses(PIPER.home[None], PIPER)
    pose[:, 3:6] *= 1 + turns * 2 * np.pi / np.linalg.norm(pose[:, 3:6])
    joints, _ = to_targets(pose, PIPER.home, PIPER, "hand_poses")
    assert joints[0] == pytest.approx(PIPER.home, abs=1e-5)


@each_robot
def test_hand_deltas_move_and_turn_about_the_worlds_axes(robot):
    steps = np.array([[0.02, 0, -0.03, 0, 0, 0.2, 0.03], [0, 0.01, 0, 0, 0.1, 0, 0.03]])
    joints, _ = to_targets(np.tile(steps, len(robot.arms)), robot.home, robot, "hand_deltas")
    start, end = hand(robot, robot.home), hand(robot, joints[-1])
    first, second = Rotation.from_rotvec(steps[:, 3:6]).as_matrix()
    assert end[:3, 3] - start[:3, 3] == pytest.approx([0.02, 0.01, -0.03], abs=1e-5)
    assert end[:3, :3] == pytest.approx(second @ first @ start[:3, :3], abs=1e-4)
    assert joints[-1, -1] == 0.03


@each_robot
def test_an_unreachable_pose_is_approached_and_held_still(robot):
    poses = np.repeat(hand_poses(robot.home[None], robot), 8, axis=0)
    poses[:, 0] = 2
    joints, unreachable = to_targets(poses, robot.home, robot, "hand_poses")
    assert unreachable.all()
    assert hand(robot, joints[-1])[0, 3] > (0.85 if robot is FRANKA else 0.65)
    assert joints[-1] == pytest.approx(joints[-3], abs=0.01)
    assert ((robot.lower <= joints) & (joints <= robot.upper)).all()


@pytest.mark.parametrize("robot", [PIPER, FRANKA], ids=["piperx", "franka"])
@pytest.mark.parametrize("step", [(0.01, 0, 0, 0, 0, 0), (0, 0, 0.01, 0, 0, 0), (*[0] * 5, 0.1)])
def test_steps_past_the_edge_flip_no_joint_and_are_not_owed(robot, step):
    out, back = repeated(robot, step, 90), repeated(robot, np.negative(step), 10)
    joints, unreachable = to_targets(np.vstack([out, back]), robot.home, robot, "hand_deltas")
    assert unreachable[:90].any()
    assert np.abs(np.diff(joints, axis=0)).max() < 0.5
    there, again = hand(robot, joints[89]), hand(robot, joints[-1])
    turn = Rotation.from_matrix(again[:3, :3] @ there[:3, :3].T).as_rotvec()
    moved = np.append(again[:3, 3] - there[:3, 3], turn)
    assert moved @ step / np.dot(step, step) < -7


@each_robot
def test_slow_steps_past_the_edge_are_counted_too(robot):
    edge = to_targets(repeated(robot, (0.02, *[0] * 5), 40), robot.home, robot, "hand_deltas")
    slow = repeated(robot, (0.001, *[0] * 5), 5)
    assert to_targets(slow, edge.joints[-1], robot, "hand_deltas").unreachable.all()
    assert not to_targets(slow, robot.home, robot, "hand_deltas").unreachable.any()


def test_a_hand_stops_at_the_table_and_comes_straight_back():
    steps = repeated(PIPER, (0, 0, -0.05, 0, 0, 0), 13)
    steps[-1, 2] = 0.01
    joints, unreachable = to_targets(steps, PIPER.home, PIPER, "hand_deltas")
    assert unreachable.tolist() == [False] * 7 + [True] * 5 + [False]
    assert hand(PIPER, joints[-1])[2, 3] == pytest.approx(0.01, abs=1e-5)


def test_the_wrist_goes_the_long_way_round_where_the_short_way_is_barred():
    goal = FRANKA.home - 3.4 * np.eye(8)[6]
    joints, _ = to_targets(hand_poses(goal[None], FRANKA), FRANKA.home, FRANKA, "hand_poses")
    assert joints[0] == pytest.approx(goal, abs=1e-3)


def test_the_frankas_elbow_does_not_drift_round_a_loop_and_rests_with_the_hand():
    angles = np.arange(30) * 2 * np.pi / 30
    loop = repeated(FRANKA, np.zeros(6), 30)
    loop[:, :2] = 0.03 * np.column_stack([np.sin(angles), np.cos(angles)])
    steps = np.vstack([*[loop] * 8, repeated(FRANKA, np.zeros(6), 2)])
    joints, _ = to_targets(steps, FRANKA.home, FRANKA, "hand_deltas")
    assert joints[239] == pytest.approx(joints[119], abs=0.005)
    assert (joints[-1] == joints[239]).all()


def stepped(arm_state, step, periods):
    """The targets of joint deltas, for an arm whose state is a function of all earlier targets."""
    history, targets = TargetHistory(PIPER, PIPER.home), [PIPER.home] * 10
    for _ in range(periods):
        targets.append(history.origin(arm_state(targets)) + step * np.eye(7)[0])
        history.add(targets[-1])
    return targets[-1] - PIPER.home


def test_deltas_sum_exactly_for_an_arm_that_lags_or_sags():
    assert stepped(lambda targets: targets[-8], 0.07, 30)[0] == pytest.approx(2.1)
    assert not stepped(lambda targets: targets[-1] + 0.2 * np.eye(7)[1], 0, 100).any()


def test_deltas_do_not_pile_up_against_an_obstacle():
    assert stepped(lambda _: PIPER.home, 0.02, 100)[0] == pytest.approx(0.1, abs=0.021)
