"""Varied demonstrations: what they teach, and that only their noise is ever wrong."""

import json
from functools import cache

import numpy as np
import pytest

from instructmove_ros.backends import Backend
from instructmove_ros.data.recording.validation import inspect
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.trial import TrialJudge
from instructmove_ros.policies.scripted.disturbances import Disturbances
from instructmove_ros.rig.replay.commands import load_commands
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.sampling import make_spec
from sim_bridge.demonstrations import demonstrate, play_varied
from sim_bridge.world import FIRST_STAMP, World
from support.commands import instructmove, results_in

pytestmark = pytest.mark.slow

LIMITS = Limits()
PICK, MISS = ("pick_category", 900_001), ("pick_category", 900_015)
SCENES = [
    (*PICK, "dual_piperx"),
    (*MISS, "dual_piperx"),
    ("place_a2b", 900_002, "dual_piperx"),
    ("pick_spatial", 900_003, "piperx"),
    ("place_a2b", 900_004, "franka"),
    ("robofollow/1/L0", 900_005, "dual_piperx"),
]


@cache
def take_of(task, seed, robot="dual_piperx"):
    return demonstrate(make_spec(task, seed, robot=robot), load_robot(robot), LIMITS, varied=True)


def rows_of(take):
    steps = take.steps[:-1]
    return np.array([s.snapshot.state for s in steps]), np.array([s.action for s in steps])


def arms_of(take):
    """The working arm first."""
    actions = rows_of(take)[1]
    return sorted(
        take.trial.robot.arms.values(), key=lambda a: -np.ptp(actions[:, a.span], 0).max()
    )


def hands_of(take):
    """The working hand's measured and commanded positions."""
    arm = arms_of(take)[0]
    return (arm.grasp_frame(rows[:, arm.span])[:, :3, 3] for rows in rows_of(take))


@pytest.mark.parametrize("scene", SCENES, ids=str)
def test_the_actions_keep_to_the_limits_and_succeed_without_the_noise(scene):
    take = take_of(*scene)
    spec, robot, (states, actions) = take.trial.spec, take.trial.robot, rows_of(take)
    assert take.trial.verdict.success
    assert take.trial.verdict.complete is not False
    speeds = np.diff(actions, axis=0, prepend=states[:1]) * CONTROL_RATE
    for arm in robot.arms.values():
        too_fast = np.abs(speeds[:, arm.span]) > LIMITS.speeds(arm) + 1e-6
        # A closing that is called off goes back at once to where the fingers are.
        assert too_fast.sum() == too_fast[:, -1].sum() <= (states[:, arm.span][:, -1].min() < 0.003)
        accelerations = np.diff(speeds[:, arm.span][:, :-1], axis=0) * CONTROL_RATE
        assert np.abs(accelerations).max() <= LIMITS.joint_acceleration

    judge = TrialJudge(spec, FIRST_STAMP, demonstration=True)
    world, played = World(robot, LIMITS, spec.objects, spec.state), []
    judge.observe(world.snapshot())
    for action in actions:
        played.append(world.snapshot().state)
        world.limiter.command(action, world.seconds)
        world.step()
        judge.observe(world.snapshot())
    judge.stop_reason = "policy_finished"
    assert judge.verdict.success
    assert np.abs(played - states).max() > 0.03


@pytest.mark.parametrize("scene", SCENES[:-1], ids=str)
def test_hardly_a_row_is_idle(scene):
    states, actions = rows_of(take_of(*scene))
    idle = np.abs(np.diff(actions, axis=0, prepend=states[:1])).max(axis=1) < 1e-4
    assert not idle[:10].any()
    assert idle.mean() < 0.05


def test_the_noise_is_no_part_of_the_actions(monkeypatch):
    take = take_of(*PICK)
    monkeypatch.setattr(Disturbances, "apply", lambda _, action: action)
    calm = play_varied(take.trial.spec, take.trial.robot, LIMITS, 0)
    (states, actions), (calm_states, calm_actions) = rows_of(take), rows_of(calm)
    assert np.array_equal(actions[:30], calm_actions[:30])
    assert np.abs(states[:30] - calm_states[:30]).max() > 0.03


def test_a_missed_grasp_is_recovered_and_no_action_asks_for_it():
    take = take_of(*MISS)
    arm, (states, actions), (measured, commanded) = arms_of(take)[0], rows_of(take), hands_of(take)
    opening, wanted = states[:, arm.span][:, -1], actions[:, arm.span][:, -1]
    shut = opening.argmin()
    assert (take.attempt, opening[shut] < 0.003, wanted[shut] > 0.03) == (0, True, True)
    assert opening[shut:].max() > opening[-1] + 0.02 > 0.025
    closing = (wanted < opening - 0.012)[:shut]
    assert closing.any()
    assert np.linalg.norm(measured - commanded, axis=1)[:shut][closing].max() < 0.015


def test_takes_of_one_scene_vary_around_one_grasp_and_repeat_for_a_seed():
    first = take_of(*PICK)
    spec, robot, arm = first.trial.spec, first.trial.robot, arms_of(first)[0]
    takes = [
        play_varied(spec.model_copy(update={"seed": spec.seed + more}), robot, LIMITS, 0)
        for more in range(5)
    ]
    assert np.array_equal(rows_of(takes[0]), rows_of(first))
    targets = [rows_of(take)[1][:, arm.span] for take in takes]
    assert np.ptp([np.abs(np.diff(t[:, :-1], axis=0)).max() for t in targets]) * CONTROL_RATE > 0.2
    grasps = np.array([t[np.argmax(t[:, -1] < 0.01)] for t in targets])
    assert 0.05 < np.ptp(grasps[:, :-1], axis=0).max() < 0.5
    idle = np.array([rows_of(take)[1][-1, arms_of(first)[1].span] for take in takes])
    assert np.ptp(idle, axis=0).min() > 0.001


def test_the_first_row_and_the_other_arm_do_not_depend_on_the_goal():
    spec, robot = take_of(*PICK).trial.spec, load_robot("dual_piperx")
    takes = [
        demonstrate(spec.model_copy(update={"goal": goal}), robot, LIMITS, varied=True)
        for goal in spec.candidates[:3]
    ]
    assert all(take.trial.verdict.success for take in takes)
    assert len({rows_of(take)[0][0].tobytes() for take in takes}) == 1
    rests = {}
    for take in takes:
        idle = arms_of(take)[1]
        early = rows_of(take)[1][:30, idle.span]
        assert np.array_equal(rests.setdefault(idle, early), early)


def test_slow_limits_are_kept_to():
    limits = Limits(joint_speed=0.8, joint_acceleration=3, gripper_speed=0.04)
    take = demonstrate(make_spec(*MISS), load_robot("dual_piperx"), limits, varied=True)
    assert (take.trial.verdict.success, take.attempt) == (True, 0)
    joints = rows_of(take)[1][:, arms_of(take)[0].span][:, :-1]
    assert np.abs(np.diff(joints, axis=0)).max() * CONTROL_RATE <= 0.8


@pytest.mark.parametrize(
    ("first", "stored", "other"),
    [(None, "varied", "plain"), ("plain", "plain", "varied"), ("earlier", "plain", "varied")],
)
def test_a_folder_keeps_its_motion(tmp_path, first, stored, other):
    def folder_of(motion):
        return RunFolder(tmp_path, Run(tasks="pick_category", mode="demonstrations", motion=motion))

    settings = dict(folder_of(stored if first else None).settings)
    assert settings["motion"] == stored
    if first == "earlier":
        del settings["motion"]
    (tmp_path / "run.json").write_text(json.dumps(settings))
    assert folder_of(None).run.motion == folder_of(stored).run.motion == stored
    with pytest.raises(InstructMoveError, match=f'another run, with motion "{stored}"'):
        folder_of(other)


def test_generate_records_the_corrective_actions_by_default(tmp_path):
    options = ["--seed", MISS[1], "--episodes", 1, "--resolution", "16x16", "--out", tmp_path]
    instructmove("generate", *options)
    (result,) = results_in(tmp_path)
    report = inspect(tmp_path / result["episode"])
    assert (report.problems, report.warnings, result.get("problems", [])) == ([], [], [])
    arm, actions = arms_of(take_of(*MISS))[0], rows_of(take_of(*MISS))[1]
    commands = load_commands(tmp_path / result["episode"], Backend.SIM).commands[arm.name]
    np.testing.assert_allclose(commands.rows, actions[:, arm.span], atol=1e-9)
    assert (
        "'varied' or 'plain'" in instructmove("generate", *options, "--motion=x", status=2).stderr
    )


def test_a_goal_whose_grasp_is_found_only_from_the_start_is_still_demonstrated(robot):
    take = demonstrate(make_spec("place_a2b", 20), robot, LIMITS, varied=True)
    assert take.trial.verdict.success
