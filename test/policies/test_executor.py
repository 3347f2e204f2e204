"""Playing a policy's chunks, against a model of a lagging arm."""

import threading
import time
from collections import deque
from contextlib import closing, nullcontext

import numpy as np
import pytest

from instructmove_ros.data.manifest import Manifest, Range, SeedRange
from instructmove_ros.errors import PolicyError
from instructmove_ros.evaluation.run import Run
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import BadActionError
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import CameraImage
from instructmove_ros.tasks.spec import Spec
from support.executors import FIRST_JOINT, HOME, JOINTS, ROBOT, Function, at
from support.processes import eventually


class Exits:
    cameras = ()

    def act(self, observation):
        raise SystemExit(0)


def executor(answer, manifest=None, real_time=False, **options):
    client = Function(answer, manifest or Manifest())
    made = Executor("test", client, ROBOT, Limits(), PolicyOptions(**options), real_time=real_time)
    made.start("go")
    return made, client


def drive(policy, periods, lag=0):
    """The commands that it sends to an arm that follows them `lag` periods late."""
    states, commands = deque([HOME] * (lag + 1), lag + 1), []
    for period in range(periods):
        commands.append(policy.act(at(period, states[0])))
        states.append(commands[-1])
    return np.array(commands)


def ramp(rows=30, speed=0.3):
    return lambda seen: seen.state + np.outer(np.arange(1, rows + 1) * speed / 30, FIRST_JOINT)


def test_sync_plays_rows_as_they_are_and_asks_again_at_the_horizon():
    policy, client = executor(ramp(), horizon=10)
    assert drive(policy, 25)[:, 0] - HOME[0] == pytest.approx(np.arange(1, 26) / 100)
    assert len(client.seen) == 3


def test_charged_latency_is_spent_holding():
    policy, _ = executor(ramp(10), latency=0.2)
    moves = np.diff(drive(policy, 32)[:, 0], prepend=HOME[0]) > 0
    assert moves.tolist() == ([False] * 6 + [True] * 10) * 2
    report = policy.report()
    assert (report.chunks, report.waiting, report.latency["age"].median) == (2, 0.4, 200)
    assert report.smoothness.peak_acceleration == pytest.approx(0.3 * 30)


def test_measured_latency_is_at_least_the_time_that_the_answer_took():
    policy, _ = executor(lambda seen: time.sleep(0.1) or ramp()(seen), latency="Measured")
    assert (drive(policy, 3) == HOME).all()


def test_a_manifest_converts_the_rate_and_the_gripper_both_ways():
    def answer(seen):
        rows = ramp(10, speed=0.9)(seen)
        rows[:, 6] = 0.75
        return rows

    policy, client = executor(answer, Manifest(rate=10, gripper="closed_fraction"))
    commands = drive(policy, 30)
    assert (len(client.seen), client.seen[0].state[6]) == (1, 0)
    assert commands[:28, 0] - HOME[0] == pytest.approx(0.03 + np.arange(28) / 100)
    assert commands[:, 6] == pytest.approx(0.025)


@pytest.mark.parametrize("latency", [0.1, 0.2, 0.3, 0.4])
def test_async_never_stops_or_jumps_back_though_each_chunk_starts_from_a_lagging_arm(latency):
    policy, _ = executor(ramp(50, speed=0.5), execution="async", latency=latency)
    speeds = np.diff(drive(policy, 150, lag=3)[30:, 0]) * 30
    report = policy.report()
    assert report.chunks >= 5
    assert report.smoothness.boundary_jump > 0.04
    assert 0.2 < speeds.min() <= speeds.max() < 0.55
    assert np.abs(np.diff(speeds)).max() * 30 < 4


@pytest.mark.parametrize("seed", range(12))
def test_async_keeps_inside_the_limits_whatever_the_chunks_do(seed):
    rng, limits = np.random.default_rng(seed), Limits()

    def wild(seen):
        steps = rng.normal(0, rng.choice([0.002, 0.05]), (rng.integers(16, 50), 14))
        rows = seen.state + rng.normal(0, 0.2, 14) + steps.cumsum(axis=0)
        rows[:, [6, 13]] = rng.choice([0, 0.1], (1, 2))
        return rows

    policy, _ = executor(wild, execution="async", latency=rng.uniform(0.1, 0.4))
    speeds = np.diff(np.vstack([HOME, HOME, drive(policy, 150, lag=3)]), axis=0) * 30
    assert 0.5 < np.abs(speeds[:, JOINTS]).max() <= limits.joint_speed
    assert np.abs(speeds[:, [6, 13]]).max() <= limits.gripper_speed
    assert np.abs(np.diff(speeds[:, JOINTS], axis=0)).max() * 30 <= limits.joint_acceleration


def test_silence_slows_the_arms_to_a_hold_at_the_chunks_end():
    release = threading.Event()

    def once(seen):
        if len(client.seen) > 1:
            release.wait(30)
        return ramp(30, speed=2)(seen)

    policy, client = executor(once, real_time=True, execution="async")
    deadline = time.monotonic() + 30
    while (policy.act(at(0)) == HOME).all():
        assert time.monotonic() < deadline
    travelled = drive(policy, 75)[:, 0] - HOME[0]
    release.set()
    assert travelled[-1] == pytest.approx(2, abs=0.001)
    assert travelled.max() < 2.001
    assert np.abs(np.diff(travelled, 2)).max() * 900 <= Limits().joint_acceleration


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_late_chunks_are_discarded_and_then_an_error(mode):
    policy, _ = executor(ramp(), execution=mode, latency=0.3, max_age=0.2)
    assert (drive(policy, 25) == HOME).all()
    assert policy.report().discarded == 2
    with pytest.raises(PolicyError, match="too late 3 times"):
        policy.act(at(40))


def test_a_class_that_never_answers_is_an_error():
    release = threading.Event()
    policy, _ = executor(lambda _: release.wait(30), timeout=0.01)
    with pytest.raises(PolicyError, match="has not answered"):
        policy.act(at(0))
    release.set()


def test_a_class_that_exits_is_an_error_and_not_the_end_of_the_run():
    policy = load_agent(f"{__name__}:Exits", ROBOT, Limits())
    with closing(policy), pytest.raises(PolicyError, match="failed in act: SystemExit"):
        policy.check(at(0), "go")


def test_a_policy_that_is_refused_leaves_no_thread_or_connection():
    client, closed, before = (
        Function(None, Manifest(robot="franka")),
        [],
        set(threading.enumerate()),
    )
    client.close = lambda: closed.append(client)
    with pytest.raises(PolicyError, match="is for franka"):
        Executor("test", client, ROBOT, Limits(), PolicyOptions())
    assert closed
    eventually(lambda: set(threading.enumerate()) <= before, 10)


def test_time_running_out_for_want_of_an_answer_is_an_error():
    def lost(seen):
        time.sleep(0.05)
        raise PolicyError("the server is gone")

    for answer, options, cause in ((lost, {}, "is gone"), (ramp(), {"latency": 5}, "no chunk")):
        policy, _ = executor(answer, real_time=True, **options)
        policy.act(at(0))
        with pytest.raises(PolicyError, match=cause):
            policy.check_answered()


def test_chunks_too_short_for_the_latency_draw_a_warning():
    for rows, warnings in ((16, 1), (32, 0)):
        policy, _ = executor(ramp(rows), execution="async", latency=0.4)
        drive(policy, 60)
        assert len(policy.report().warnings) == warnings


def test_squeezing_a_wide_object_is_not_a_reversed_gripper():
    policy, _ = executor(lambda seen: listens(seen) * (np.arange(14) != 6), preflight="strict")
    assert policy.check(at(0, np.where(np.arange(14) == 6, 0.085, HOME)), "go") == []


def test_a_fresh_start_forgets_the_chunk_and_keeps_a_given_grip():
    policy, client = executor(ramp(), latency=0.1)
    drive(policy, 10)
    squeezing = HOME * (np.arange(14) != 6)
    policy.start("other", squeezing)
    assert (policy.act(at(10)) == squeezing).all()
    assert client.seen[-1].instruction == "other"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (HOME * np.nan, "NaN"),
        (np.zeros((50, 32)), r"shape \(50, 32\)"),
        (np.zeros((0, 14)), r"shape \(0, 14\)"),
        (np.zeros((1001, 14)), "up to 1000 rows"),
        (np.degrees(HOME), "degrees"),
        (np.where(np.arange(14) == 13, 1, HOME), "right_gripper.*not in metres"),
    ],
)
def test_an_unusable_reply_is_an_error_that_names_the_cause(reply, cause):
    policy, _ = executor(lambda _: reply, preflight="strict")
    with pytest.raises(PolicyError, match=cause):
        policy.check(at(0), "go")
    with pytest.raises(BadActionError, match=cause):
        drive(policy, 1)


def listens(seen):
    return seen.state + 0.001 * len(seen.instruction) * FIRST_JOINT


@pytest.mark.parametrize(
    ("answer", "manifest", "finding"),
    [
        (
            lambda seen: listens(seen) * np.where(np.arange(14) == 2, -1, 1),
            {},
            "left_joint3.*signs",
        ),
        (lambda seen: listens(seen) - seen.state, {}, "absolute"),
        (lambda seen: listens(seen) * (np.arange(14) != 6), {}, "left_gripper.*reversed"),
        (
            listens,
            {"state": Range(low=HOME - FIRST_JOINT, high=HOME - FIRST_JOINT / 2)},
            "training",
        ),
    ],
)
def test_preflight_finds_each_hazard(answer, manifest, finding):
    with pytest.raises(PolicyError, match=f"failed preflight: .*{finding}"):
        executor(answer, Manifest(**manifest), preflight="strict")[0].check(at(0), "go")
    assert executor(answer, Manifest(**manifest))[0].check(at(0), "go")


@pytest.mark.parametrize(
    ("task", "split", "seed", "span"),
    [
        ("pick_category", "seen", 0, "0 to 2"),
        ("pick_category", "seen", 1, "0 to 2"),
        ("pick_category", "seen", 3, None),
        ("pick_category", "seen", 500, "500 to 500"),
        ("pick_category", "unseen_instance", 0, None),
        ("place_a2b", "seen", 0, None),
    ],
)
def test_a_trial_on_a_training_seed_is_marked_and_a_run_of_it_refused(task, split, seed, span):
    trained = [("pick_category", "seen", n) for n in (500, 2, 0, 2)] + [("place_a2b", "seen", 9)]
    policy, _ = executor(listens, Manifest(seeds=SeedRange.spanning(trained)))
    policy.begin(Spec.model_construct(instruction="go", task=task, split=split, seed=seed))
    drive(policy, 5)
    assert policy.report().training_scene == bool(span)
    run = Run(tasks=task, split=split, seed=seed, episodes=1)
    with pytest.raises(PolicyError, match=f"seeds {span} of") if span else nullcontext():
        run.check_manifest(policy.manifest)


def test_preflight_tells_listening_from_noise_and_notices_another_view():
    rng = np.random.default_rng(0)
    wide = CameraImage(np.zeros((48, 64, 3), np.uint8), np.zeros((48, 64), np.uint16))

    def warnings(answer, **manifest):
        policy, _ = executor(answer, Manifest(**manifest), preflight="strict")
        policy.cameras = ("overhead",)
        return " ".join(policy.check(at(0, overhead=wide), "go"))

    assert warnings(listens, camera_sizes=[(640, 480)]) == ""
    assert "another view: 224x224" in warnings(listens, camera_sizes=[(224, 224)])
    assert "another prompt" in warnings(lambda seen: seen.state)
    assert "another prompt" in warnings(lambda seen: seen.state + rng.normal(0, 0.002, (50, 14)))
