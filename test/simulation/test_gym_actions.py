"""Action spaces in the Gymnasium environment, and in lerobot's."""

import gymnasium
import numpy as np
import pytest

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.action_spaces import ACTION_SPACES, hand_poses, to_actions
from instructmove_ros.robot.catalog import load_robot

NAME, SMALL = "sim_bridge:InstructMove-v0", {"resolution": (16, 16)}
WRIST = SMALL | {"cameras": ["wrist"]}
FRANKA = load_robot("franka")


@pytest.mark.parametrize("space", ACTION_SPACES[1:])
def test_each_space_has_bounds_and_moves_the_hand(space):
    with gymnasium.make(NAME, robot="franka", action_space=space, **WRIST) as env:
        state = env.reset(seed=0)[0]["state"]
        targets = state - 0.01 * np.minimum(np.arange(1, 21), 8)[:, None] * (np.arange(8) < 7)
        for action in to_actions(targets, state, FRANKA, space).astype(np.float32):
            assert action in env.action_space
            seen, *_, info = env.step(action)
        assert seen in env.observation_space
    goal = FRANKA.arms["panda"].grasp_frame(targets[-1])
    assert seen["hands"]["panda"] == pytest.approx(goal, abs=0.01)
    assert info == ({} if space == "joint_deltas" else {"unreachable": 0})


def test_a_hand_pushed_into_the_table_is_counted_and_lifts_at_once():
    with gymnasium.make(NAME, robot="piperx", action_space="hand_deltas", **WRIST) as env:
        env.reset(seed=0)
        for _ in range(60):
            low, *_, info = env.step(np.array([0, 0, -0.01, 0, 0, 0, 0.1]))
        for step in [0.01] * 10 + [0] * 8:
            high, *_ = env.step(np.array([0, 0, step, 0, 0, 0, 0.1]))
    assert info["unreachable"] > 5
    assert high["hands"]["piper"][2, 3] - low["hands"]["piper"][2, 3] > 0.06


def test_another_space_or_a_manifest_that_disagrees_is_refused():
    with gymnasium.make(NAME, **SMALL) as env:
        state = env.reset(seed=0)[0]["state"]
        with pytest.raises(InstructMoveError, match='action_space="hand_poses"'):
            env.step(hand_poses(state[None], load_robot("dual_piperx"))[0])
    with pytest.raises(InstructMoveError, match="has action_space hand_deltas"):
        gymnasium.make(NAME, manifest=Manifest(action_space="hand_deltas"), action_space="joints")


def test_a_wild_action_is_refused_and_the_episode_goes_on():
    with gymnasium.make(NAME, robot="piperx", action_space="hand_deltas", **WRIST) as env:
        state = env.reset(seed=0)[0]["state"]
        for wild in (np.full(7, 1e308), "up", {"arm": 0}):
            with pytest.raises(InstructMoveError, match="an action"):
                env.step(wild)
        seen, *_ = env.step(np.append(np.zeros(6), state[-1]))
    assert seen["state"] == pytest.approx(state, abs=0.01)


@pytest.mark.parametrize("rate", [10, 50])
def test_lerobots_environment_plays_each_delta_once(rate):
    manifest = Manifest(
        robot="franka", rate=rate, gripper="closed_fraction", action_space="hand_deltas"
    )
    text = manifest.model_dump_json()
    options = {"task": "pick_category", "manifest": text, "resolution": "16x16"}
    with gymnasium.make("sim_bridge:sim_bridge/Lerobot-v0", **options) as env:
        start = env.reset(seed=0)[0]["hands"]
        for step in [0.01] * 5 + [0] * (rate // 3):
            seen = env.step(np.array([step, 0, 0, 0, 0, 0, 0.25], np.float32))[0]
        assert seen in env.observation_space
    assert seen["hands"] - start == pytest.approx([0.05, 0, 0, 0, 0, 0, 0.25], abs=0.01)
