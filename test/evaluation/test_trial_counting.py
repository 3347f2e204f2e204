"""What is counted, and against what: seeds, bad actions, voids, settings and overrides."""

import json
from datetime import UTC, datetime
from importlib.metadata import version

import pytest

from instructmove_ros import __version__
from instructmove_ros.data.result import Override
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.run import Run
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from support.commands import instructmove, results_in
from support.reports import reported, result, rows_of, run_folder, scoring

POLICY = """
import os
from contextlib import suppress
from pathlib import Path
import numpy as np
from instructmove_ros.data.manifest import Manifest, SeedRange

class Policy:
    cameras = ()
    manifest = Manifest(seeds=[SeedRange(task="pick_category", split="seen", low=0, high=9)])

    def __init__(self, bad="", on=""):
        self.bad, self.on = bad, on

    def act(self, observation):
        if observation.step and Path("outage").exists():
            raise ConnectionError("the GPU has gone")
        if observation.step:
            with suppress(FileNotFoundError):
                Path("crash").unlink()
                os._exit(1)
        if self.bad and self.on in observation.instruction:
            kinds = {"nan": np.full(14, np.nan), "wild": np.full(14, 90), "ragged": [[1], []]}
            return kinds.get(self.bad)
        return [observation.state] * 10
"""
SHORT = ("--time-limit", 1, "--no-baseline")


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "mine.py").write_text(POLICY)
    return tmp_path


def evaluate(lab, *options, out="run", status=0):
    words = ("--policy", "mine:Policy", "--episodes", 2, *SHORT, "--out", out, *options)
    return instructmove("evaluate", *words, cwd=lab, status=status)


def test_every_form_of_evaluation_has_seeds_of_its_own(lab):
    evaluate(lab)
    assert [each["seed"] for each in results_in(lab / "run")] == [100_000, 100_001]
    instructmove("plan", "--policy", "idle", "--out", lab / "plan.json")
    (lab / "typed.yaml").write_text("task: place_a2b\npolicy: idle\n")
    assert {Plan.read(lab / name).seed for name in ("plan.json", "typed.yaml")} == {100_000}
    for process in LAUNCHES["evaluate"].processes({"out": str(lab / "live")})[:2]:
        assert 'seed:="100000"' in process.command


def test_training_scenes_are_refused_unless_asked_for_and_then_named_in_the_tables(lab):
    assert "trained on seeds 0 to 9" in evaluate(lab, "--seed", 9, status=2).stderr
    assert not (lab / "run/run.json").exists()
    evaluate(lab, "--seed", 9, "--split", "unseen_instance", out="other")
    evaluate(lab, "--seed", 9, "--training-scenes")
    tasks = reported(lab / "run", out=lab / "out")["tasks"]
    assert [task["setup"] for task in tasks] == ["1 s limit", "1 s limit, training scenes"]
    assert "training scenes" in (lab / "out/tables.tex").read_text()


@pytest.mark.parametrize(
    ("bad", "scene"), [("nan", 0), ("wild", 0), ("wild", 1), ("none", 1), ("ragged", 1)]
)
def test_a_bad_action_is_the_policys_failure_and_the_run_goes_on(lab, bad, scene):
    words = Run(tasks="pick_category").spec_of("pick_category", 100_000 + scene).instruction
    evaluate(lab, "--policy-arg", f"bad={bad}", "--policy-arg", f"on={words}", "--record")
    results = results_in(lab / "run")
    failed, other = results.pop(scene), results.pop()
    assert (failed["failure"], failed["stop_reason"]) == ("bad_action", "bad_action")
    assert failed["strict"] == {"reach_pick": False, "lift_pick": False}
    assert other["failure"] == "no_motion"
    (task,) = json.loads((lab / "run/summary.json").read_text())["tasks"]
    assert task["failures"] == {"no_motion": 1, "bad_action": 1}
    again = json.loads(instructmove("judge", lab / "run" / failed["episode"], "--json").stdout)
    assert again["failure"] == "bad_action"


def test_a_bad_action_undoes_a_success():
    spoilt = result(0, True).after_bad_action()
    assert (spoilt.outcome, spoilt.strict) == (False, {"reach_pick": True, "lift_pick": False})


@pytest.mark.parametrize("shards", [[()], [("--shard", "1/2"), ("--shard", "2/2")]])
def test_a_trial_that_an_error_ended_is_counted_as_void_in_every_table(lab, shards):
    (lab / "outage").touch()
    for _ in range(2):
        assert "the GPU has gone" in evaluate(lab, *shards[0], status=2).stderr
    (lab / "outage").unlink()
    for options in shards:
        evaluate(lab, *options)
    assert [each.get("earlier_voids") for each in results_in(lab / "run")] == [2, None]
    (task,) = reported(lab / "run", out=lab / "out")["tasks"]
    assert (task["episodes"], task["void"]) == (2, 2)
    assert_in_every_table(lab / "out", "Void trials, which are in no rate: mine:Policy 2.")
    assert not (lab / "run/.voids").exists()


def test_a_void_is_told_before_its_trial_has_a_result_and_a_dead_worker_leaves_one(lab):
    evaluate(lab, "--episodes", 1)
    (lab / "outage").touch()
    evaluate(lab, status=2)
    notices = reported(lab / "run", out=lab / "out")["notices"]
    assert "Void plays of those trials so far: 1." in notices
    (lab / "outage").rename(lab / "crash")
    evaluate(lab, "--episodes", 3, "--workers", 2)
    assert sum(each.get("earlier_voids", 0) for each in results_in(lab / "run")) == 2


def assert_in_every_table(out, notice):
    files = list(out.glob("*.csv"))
    assert len(files) > 4
    assert all(notice in row["notices"] for file in files for row in rows_of(file))
    assert notice in json.loads((out / "summary.json").read_text())["notices"]
    assert notice in (out / "report.html").read_text()
    for name, table in (("tables.md", "## "), ("tables.tex", r"\begin{table}")):
        text = (out / name).read_text()
        assert text.count(notice) == text.count(table) > 0


def test_an_unfinished_run_says_so_in_every_table(tmp_path):
    run_folder(tmp_path / "a", scoring(1, 2), tasks=["pick_category"], episodes=100)
    assert reported(tmp_path / "a", out=tmp_path / "out")["remaining"] == 98
    assert_in_every_table(tmp_path / "out", "Unfinished: a is short of 98 of its 100 trials.")


@pytest.mark.parametrize(
    ("fields", "settings", "words"),
    [
        ({}, {"config": {"limits": {"joint_speed": 0.3}}}, "joint\\_speed 0.3"),
        ({}, {"config": {"simulation": {"quality": "shadowed"}}}, "quality shadowed"),
        ({}, {"config": {"planner": "moveit"}}, "planner moveit"),
        ({}, {"resolution": [64, 64]}, "64x64 cameras"),
        ({}, {"mode": "real_time"}, "in real time"),
        ({}, {"library": "0123456789"}, "digest 01234567"),
        ({"rules": 2}, {}, "strict rules version 2"),
        ({"versions": {"mujoco": "9.9"}}, {}, "mujoco 9.9"),
    ],
)
def test_what_can_change_a_score_is_part_of_the_setting(tmp_path, fields, settings, words):
    run_folder(tmp_path / "a", scoring(7, 7))
    run_folder(tmp_path / "b", scoring(0, 7, **fields), **settings)
    run_folder(tmp_path / "c", scoring(7, 7, 7), config={"operator": {"port": 8080}})
    summary = reported(tmp_path, out=tmp_path / "out")
    assert sorted((t["policy"], t["episodes"]) for t in summary["tasks"]) == [("a", 7), ("a", 14)]
    assert summary["comparisons"] == []
    assert words in (tmp_path / "out/tables.tex").read_text().lower()


def test_policies_that_were_played_differently_are_compared_with_the_difference_named(tmp_path):
    run_folder(tmp_path / "a", scoring(7, 7))
    run_folder(tmp_path / "b", scoring(0, 7, policy="b"), options={"latency": 0.5, "horizon": 4})
    assert len(reported(tmp_path, out=tmp_path / "out")["comparisons"]) == 1
    assert_in_every_table(tmp_path / "out", "On sim, b ran with horizon 4, latency 0.5.")


@pytest.mark.parametrize(("limit", "seconds"), [(None, [20, 30]), (20, [20, 20]), (5, [5, 5])])
def test_each_benchmark_keeps_its_own_time_limit_beside_the_other(limit, seconds):
    tasks = ("pick_category", "robofollow/1/L0")
    plan = Plan(policies="idle", tasks=tasks, episodes=1, time_limit=limit).with_order()
    stored = Plan.checked(plan.as_text(), "")
    for run in (Run(tasks=tasks, time_limit=limit), Run(tasks="place_a2b").under(stored)):
        assert [run.spec_of(task, 0).time_limit for task in tasks] == seconds


@pytest.mark.parametrize(("trials", "reading"), [(2, "too_few"), (3, "too_few"), (8, "not_shown")])
def test_a_plain_no_takes_enough_trials(tmp_path, trials, reading):
    run_folder(tmp_path, scoring(0, trials, candidates=6))
    assert reported(tmp_path, out=tmp_path / "out")["answers"][0]["reading"] == reading


def test_an_override_has_its_time_and_whether_the_plan_was_still_blind(tmp_path):
    options = ("--policy", "idle", "--episodes", 1, "--time-limit", 1, "--backend")
    for backends, blind in (("sim,real", True), ("sim", False)):
        plan, out = tmp_path / f"{blind}.json", tmp_path / str(blind)
        instructmove("plan", *options, backends, "--out", plan)
        instructmove("evaluate", "--plan", plan, "--no-baseline", "--out", out)
        instructmove("override", out / "sim", "pick_category-100000", "success", "--reason", "seen")
        word = results_in(out / "sim")[0]["override"]
        assert word["blind"] is blind
        assert abs((datetime.now(UTC) - datetime.fromisoformat(word["time"])).total_seconds()) < 900
        notices = reported(out, out=out / "report")["notices"]
        assert ("Overrides and voids made knowing the policy: idle 1." in notices) is not blind


def test_agreeing_is_no_override_and_an_error_is_not_the_operators_word(tmp_path):
    crashed = Override(outcome="void", reason="The run ended.")
    results = [
        result(0, True, override=Override(outcome="success", reason="I saw it too")),
        result(1, None, override=crashed, stop_reason="incomplete"),
    ]
    (task,) = reported(run_folder(tmp_path, results), out=tmp_path / "out")["tasks"]
    assert (task["overridden"], task["void"]) == (0, 1)
    (row,) = rows_of(tmp_path / "out/overrides.csv")
    assert (row["operator"], row["counted as"]) == ("", "void")
    assert "The operator said" not in (tmp_path / "out/report.html").read_text()


def test_a_run_and_each_result_record_the_versions(lab):
    evaluate(lab)
    ours = {"instructmove_ros": __version__, "mujoco": version("mujoco")}
    settings = json.loads((lab / "run/run.json").read_text())
    assert settings["versions"] == results_in(lab / "run")[0]["versions"] == ours
    (lab / "run/run.json").write_text(json.dumps(settings | {"versions": {"mujoco": "1.0"}}))
    evaluate(lab, "--episodes", 3)
