"""The Gymnasium environment."""

import pickle
import string
from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from gymnasium.wrappers import FlattenObservation, TransformObservation

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.robot.limiter import Limits
from sim_bridge.gym.instruction_space import InstructionSpace
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP
from support.scenes import spec_for

NAME = "sim_bridge:InstructMove-v0"
CHEAP = {"cameras": ["left_wrist"], "resolution": (16, 16)}
TIMEOUT = 120
FOREIGN = "prends la théière, 拿起杯子 🍎"


@pytest.mark.slow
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


@pytest.mark.filterwarnings("ignore:.*not in the possible render_modes")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"colour": "red"}, "unknown key 'colour'"),
        ({"tasks": "place_a2b"}, "unknown key 'tasks'"),
        ({"render_mode": "depth"}, "unknown render_mode 'depth'; choose from: rgb_array"),
    ],
)
def test_an_unknown_argument_is_refused(arguments, message):
    with pytest.raises(InstructMoveError, match=message):
        gymnasium.make(NAME, **arguments)


def assert_same(observation, truth):
    assert observation["instruction"] == truth["instruction"]
    assert np.array_equal(observation["state"], truth["state"])
    assert np.array_equal(observation["images"]["left_wrist"], truth["images"]["left_wrist"])


def assert_batch_of(batch, truths):
    assert batch["instruction"] == tuple(truth["instruction"] for truth in truths)
    assert {type(instruction) for instruction in batch["instruction"]} == {str}
    assert np.array_equal(
        batch["images"]["left_wrist"], [truth["images"]["left_wrist"] for truth in truths]
    )


def assert_plays_as(vector, singles):
    """Through a reset, and an episode's end with the reset that follows by itself."""
    try:
        truths = [env.reset(seed=seed)[0] for seed, env in enumerate(singles)]
        vector.reset_async(seed=0)
        first = batch = vector.reset_wait(TIMEOUT)[0]
        assert_batch_of(batch, truths)
        assert vector.observation_space.contains(batch)
        ended = False
        while not ended:
            vector.step_async(batch["state"])
            batch, _, _, truncated, _ = vector.step_wait(TIMEOUT)
            ended = truncated.all()
        vector.step_async(batch["state"])
        assert_batch_of(vector.step_wait(TIMEOUT)[0], [env.reset()[0] for env in singles])
        if vector.copy:
            assert type(first["instruction"]) is tuple
            assert_batch_of(first, truths)
    finally:
        vector.close(terminate=True)


@pytest.mark.slow
def test_an_async_vector_with_default_arguments_gives_the_true_instructions():
    with gymnasium.make(NAME, **CHEAP) as first, gymnasium.make(NAME, **CHEAP) as second:
        first.reset(seed=0)
        vector = gymnasium.make_vec(NAME, 2, vectorization_mode="async", time_limit=1, **CHEAP)
        assert_plays_as(vector, [first, second])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("context", "shared_memory", "copy"),
    [("fork", True, False), ("fork", False, True), ("spawn", True, True)],
)
def test_empty_and_foreign_instructions_cross_between_processes(context, shared_memory, copy):
    def foreign():
        env = gymnasium.make(NAME, time_limit=1, **CHEAP)
        return TransformObservation(
            env, lambda seen: seen | {"instruction": f"{FOREIGN} {seen['instruction']}"}, None
        )

    makers = [partial(gymnasium.make, NAME, time_limit=1, language="empty", **CHEAP), foreign]
    vector = AsyncVectorEnv(makers, shared_memory=shared_memory, copy=copy, context=context)
    assert_plays_as(vector, [make() for make in makers])


def test_flattening_keeps_any_instruction():
    space, plain = InstructionSpace(), spaces.Text(500, min_length=0, charset=string.printable)
    for text in ("", FOREIGN, "é" * 500, string.printable):
        flat = spaces.flatten(space, text)
        assert text in space
        assert flat in spaces.flatten_space(space)
        assert spaces.unflatten(space, flat) == text
    assert np.array_equal(flat, spaces.flatten(plain, string.printable))
    with FlattenObservation(gymnasium.make(NAME, **CHEAP)) as env:
        flat = env.reset(seed=0)[0]
        assert flat in env.observation_space
        whole = spaces.unflatten(env.unwrapped.observation_space, flat)
        assert_same(whole, env.unwrapped.reset(seed=0)[0])


@pytest.mark.parametrize("order", [1, -1])
def test_a_vector_may_mix_tasks_and_conditions(order):
    kinds = [{}, {"task": "place_a2b", "language": "swapped", "randomize": "all"}][::order]
    makers = [partial(gymnasium.make, NAME, time_limit=1, **CHEAP, **kind) for kind in kinds]
    with closing(SyncVectorEnv(makers)) as vector:
        batch, infos = vector.reset(seed=0)
        for _ in range(30):
            verdicts = vector.step(batch["state"])[4]
    swapped = [False, True][::order]
    assert list(infos["spec"]["_original"]) == list(verdicts["_original"]) == swapped
    assert list(infos["spec"]["meaning"]["_place"]) == swapped
    assert list(verdicts["failure"]) == ["no_motion"] * 2


def test_the_info_is_the_whole_spec():
    with gymnasium.make(NAME, **CHEAP) as env:
        info = env.reset(seed=0)[1]
    truth = {"spec": spec_for("pick_category", 0).model_dump(mode="json")}
    assert info == pickle.loads(pickle.dumps(info)) == truth


@pytest.mark.parametrize(
    "options",
    [
        {"task": "place_a2b", "split": "unseen_instance", "randomize": "all", "time_limit": 3},
        {"task": "robofollow/1/L0", "language": "given"},
    ],
)
def test_options_of_reset_hold_for_one_episode(options):
    made = CHEAP | {"language": "swapped"}
    with gymnasium.make(NAME, **made) as env, gymnasium.make(NAME, **made | options) as truth:
        usual = env.reset(seed=1)[1]
        observation, info = env.reset(seed=1, options=options)
        true_observation, true_info = truth.reset(seed=1)
        assert_same(observation, true_observation)
        assert info == true_info != usual
        assert env.reset(seed=1)[1] == usual


def test_a_vector_passes_options_to_those_that_it_resets():
    with closing(gymnasium.make_vec(NAME, 2, vectorization_mode="sync", **CHEAP)) as vector:
        before = vector.reset(seed=0)[0]["instruction"]
        options = {"reset_mask": np.array([False, True]), "language": "empty"}
        assert vector.reset(options=options)[0]["instruction"] == (before[0], "")


def test_a_refused_reset_leaves_the_episode_as_it_was():
    refused = {
        "unknown reset option 'colour'; choose from: task, split": {"colour": "red"},
        "cannot change robot": {"robot": "franka"},
        "cannot change resolution": {"resolution": (8, 8)},
        "cannot change cameras": {"cameras": ["overhead"]},
        "unknown task '3'": {"task": 3},
        "unknown split 'new'": {"split": "new"},
    }
    with gymnasium.make(NAME, **CHEAP) as env, gymnasium.make(NAME, **CHEAP) as truth:
        action = env.reset(seed=0)[0]["state"] + 0.1
        truth.reset(seed=0)
        for message, options in refused.items():
            with pytest.raises(InstructMoveError, match=message):
                env.reset(seed=5, options=options)
            assert_same(env.step(action)[0], truth.step(action)[0])
        assert_same(env.reset()[0], truth.reset()[0])
