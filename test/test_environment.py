"""The Gymnasium environment."""

import gymnasium
import numpy as np
import pytest
from conftest import spec_for
from gymnasium.utils.env_checker import check_env

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.names import load_agent
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.trials.trial import Trial
from sim_bridge.episode import play
from sim_bridge.world import FIRST_STAMP

NAME = "sim_bridge:InstructMove-v0"
CHEAP = {"cameras": ["left_wrist"], "resolution": (16, 16)}


# Actions are joint angles, as on the robot, where the checker recommends a range of -1 to 1.
@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
@pytest.mark.parametrize(("robot_name", "size"), [("dual_piperx", 14), ("franka", 8)])
def test_gymnasiums_own_checker_passes(robot_name, size):
    options = {"resolution": (48, 32), "render_mode": "rgb_array", "robot": robot_name}
    with gymnasium.make(NAME, task="pick_attribute", **options) as env:
        check_env(env.unwrapped)
        observation, _ = env.reset(seed=0)
        assert observation["state"].shape == env.action_space.shape == (size,)
        assert [image.shape for image in observation["images"].values()] == [(32, 48, 3)] * 3
        assert min(image.std() for image in observation["images"].values()) > 5


def test_the_experts_actions_earn_the_reward_that_a_batch_run_gives(robot):
    spec = spec_for("place_a2b", 0)
    trial = Trial(spec, load_agent("expert", robot, Limits()), FIRST_STAMP)
    actions = [step.action for step in play(trial, Limits(), None)][:-1]
    with gymnasium.make(NAME, task="place_a2b", **CHEAP) as env:
        observation, info = env.reset(seed=0)
        assert (observation["instruction"], info["spec"]["seed"]) == (spec.instruction, 0)
        *before, last = (env.step(action)[1:] for action in actions)
        assert all(outcome == (0, False, False, {}) for outcome in before)
        assert last == (1, True, False, trial.verdict.model_dump(mode="json"))
        assert env.step(actions[-1])[1] == 0


def test_time_running_out_truncates_and_a_bad_action_is_refused():
    with gymnasium.make(NAME, time_limit=1, language="empty", **CHEAP) as env:
        state = env.reset(seed=0)[0]["state"]
        for bad in (state[:7], state * np.nan):
            with pytest.raises(InstructMoveError, match="14 finite targets"):
                env.unwrapped.step(bad)
        ends = [env.step(state) for _ in range(30)]
    assert [end[3] for end in ends] == [False] * 29 + [True]
    assert ends[-1][4]["failure"] == "no_motion"


def test_two_environments_in_one_process_each_draw_their_own_scene():
    options = {"cameras": ["overhead"], "resolution": (32, 24), "render_mode": "rgb_array"}
    with gymnasium.make(NAME, **options) as first, gymnasium.make(NAME, **options) as second:
        first.reset(seed=0)
        alone = first.render()
        second.reset(seed=1)
        other = second.render()
        assert not np.array_equal(alone, other)
        assert np.array_equal(first.render(), alone)
        first.close()
        assert np.array_equal(second.render(), other)


def test_an_unknown_option_is_refused():
    with pytest.raises(InstructMoveError, match="unknown key 'colour'"):
        gymnasium.make(NAME, colour="red")
