"""A policy's name, arguments and fingerprint: a changed one is neither resumed nor pooled."""

import json
import shutil

import numpy as np
import pytest

from instructmove_ros.data.manifest import METADATA_KEY, Manifest
from support.commands import instructmove, results_in
from support.policy_servers import free_port, hold, serving
from support.reports import reported, run_folder, scoring

POLICY = """
import numpy as np
from helper import offset

class Policy:
    cameras = ()

    def __init__(self, speed="0"):
        self.speed, self.scale = float(speed), float(open("scale.txt").read())

    def act(self, observation):
        late = np.load("late.npy")
        return [observation.state + offset() + self.speed + self.scale * late] * 30
"""
SHORT = ("--time-limit", 1, "--no-baseline", "--preflight", "off")


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "mine.py").write_text(POLICY)
    (tmp_path / "helper.py").write_text("def offset():\n    return 0\n")
    (tmp_path / "scale.txt").write_text("0")
    np.save(tmp_path / "late.npy", np.zeros(14))
    return tmp_path


def evaluate(lab, *options, policy="mine:Policy", episodes=1, out="run", status=0):
    words = ("--policy", policy, "--episodes", episodes, "--out", out, *SHORT, *options)
    return instructmove("evaluate", *words, cwd=lab, status=status)


def names_and_trials(summary):
    return [(task["policy"], task["episodes"]) for task in summary["tasks"]]


CHANGES = {
    "code": lambda lab: (lab / "helper.py").write_text("def offset():\n    return 0.01\n"),
    "weights read at the start": lambda lab: (lab / "scale.txt").write_text("1"),
    "weights read later": lambda lab: np.save(lab / "late.npy", np.ones(14)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_class_is_refused_whether_or_not_trials_remain(lab, change):
    evaluate(lab)
    stored = {name: (lab / "run" / name).read_bytes() for name in ("run.json", "results.jsonl")}
    CHANGES[change](lab)
    for episodes in (1, 2):
        done = evaluate(lab, episodes=episodes, status=2)
        assert f"has changed since it played in run ({change.split()[0]} " in done.stderr
        assert "succeeded" not in done.stdout
    assert stored == {name: (lab / "run" / name).read_bytes() for name in stored}


def test_the_same_class_resumes_in_other_workers_and_pools_from_another_folder(lab):
    evaluate(lab, "--name", "ours")
    evaluate(lab, "--name", "ours", "--workers", 2, episodes=3)
    moved = shutil.copytree(lab, lab.with_name(f"{lab.name}-moved"))
    evaluate(moved, "--name", "ours", "--seed", 3, out=lab / "more")
    assert names_and_trials(reported(lab / "run", lab / "more", out=lab / "out")) == [("ours", 4)]
    assert 'with name "ours"' in evaluate(lab, episodes=3, status=2).stderr


FILES = """
import numpy as np
from pathlib import Path

class Policy:
    cameras = ()

    def __init__(self, late, folder):
        self.chosen = Path(folder, "100.pt").read_bytes()
        self.cached = Path("~/.cache/lab.json").expanduser().read_text()

    def act(self, observation):
        np.save("debug.npy", observation.seed)
        return [observation.state] * 30
"""


def test_a_classs_weights_count_wherever_they_lie_and_its_outputs_do_not(lab, monkeypatch):
    monkeypatch.setenv("HOME", str(lab))
    (lab / "mine.py").write_text(FILES)
    for name in (".cache/lab.json", "steps/100.pt", "late.dat"):
        (lab / name).parent.mkdir(exist_ok=True)
        (lab / name).write_text("1")
    options = ("--policy-arg", "late=late.dat", "--policy-arg", "folder=steps")
    evaluate(lab, *options)
    (lab / "steps/200.pt").write_text("2")
    evaluate(lab, *options, episodes=2)
    for name in (".cache/lab.json", "steps/100.pt", "late.dat"):
        (lab / name).write_text("2")
        assert "has changed" in evaluate(lab, *options, episodes=2, status=2).stderr
        (lab / name).write_text("1")


def test_shards_refuse_a_class_that_changed_between_them(lab):
    evaluate(lab, "--shard", "1/2", episodes=2)
    CHANGES["weights read at the start"](lab)
    for options in (("--shard", "2/2"), ()):
        assert "has changed" in evaluate(lab, *options, episodes=2, status=2).stderr
    (lab / "scale.txt").write_text("0")
    evaluate(lab, "--shard", "2/2", episodes=2)
    assert len(results_in(lab / "run")) == 2


def test_arguments_reach_the_class_as_text_and_are_part_of_the_run(lab):
    evaluate(lab, "--policy-arg", "speed=0.05", out="fast")
    evaluate(lab, out="still")
    (fast,), (still,) = results_in(lab / "fast"), results_in(lab / "still")
    assert (fast["failure"], still["failure"]) == ("no_reach", "no_motion")
    assert fast["fingerprint"]["arguments"] != still["fingerprint"]["arguments"]
    assert '"speed": "0.05"' in evaluate(lab, out="fast", status=2).stderr


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ("mine:Policy", ("--policy-arg", "speed"), "'speed' is not KEY=VALUE"),
        ("mine:Policy", ("--policy-arg", "pace=1"), "unexpected keyword argument 'pace'"),
        ("expert", ("--policy-arg", "speed=1"), "policy expert takes no arguments"),
        ("a=expert", ("--name", "b"), "--policy calls it 'a', and --name 'b'"),
        ("expert", ("--name", "a", "--name", "b"), "1 policies and 2 of --name"),
        ("expert", ("--name", "a\nb"), "one line of printable text"),
    ],
)
def test_a_mistake_in_a_name_or_argument_is_explained(lab, policy, options, message):
    assert message in evaluate(lab, *options, policy=policy, status=2).stderr
    assert not (lab / "run/run.json").exists()


def test_a_server_is_known_by_its_handshake_which_never_proves_it_the_same(lab):
    port = free_port()
    with serving("openpi", hold, port=port, metadata={"step": 1}) as url:
        evaluate(lab, policy=url, out="runs/a")
        evaluate(lab, "--seed", 1, policy=url, out="runs/b")
    with serving("openpi", hold, port=port, metadata={"step": 2}):
        for episodes in (1, 2):
            done = evaluate(lab, policy=url, out="runs/a", episodes=episodes, status=2)
            assert "has changed since it played in runs/a (handshake " in done.stderr
    assert "is not up" in evaluate(lab, policy=url, out="runs/a").stderr
    summary = reported(lab / "runs", out=lab / "out")
    assert names_and_trials(summary) == [(f"{url} (a)", 1), (f"{url} (b)", 1)]


def test_a_manifest_that_contradicts_the_server_stops_the_run_and_names_both(lab):
    (lab / "given.json").write_text(Manifest(rate=15).model_dump_json())
    with serving("openpi", hold, metadata={METADATA_KEY: Manifest().model_dump_json()}) as url:
        error = evaluate(lab, "--manifest", "given.json", policy=url, status=2).stderr
    assert f"given.json has rate 15.0, and policy {url} itself says rate 30" in error


def test_two_policies_of_one_name_are_not_set_against_each_other_across_conditions(tmp_path):
    run_folder(tmp_path / "x", scoring(2, 2))
    run_folder(tmp_path / "y", scoring(0, 2, backend="real", fingerprint={"weights": "b2"}))
    run_folder(tmp_path / "z", scoring(1, 2, language="swapped"))
    summary = reported(tmp_path, out=tmp_path / "out")
    assert [task["policy"] for task in summary["tasks"]] == ["a (y)", "a (x)", "a (x)"]
    assert summary["sim_to_real"] == []


@pytest.mark.parametrize(("policy", "pooled"), [("expert", True), ("mine:Policy", False)])
def test_without_a_fingerprint_only_a_built_in_is_pooled(tmp_path, policy, pooled):
    for first in (0, 2):
        results = scoring(1, 2, first, policy="expert", fingerprint=None)
        run_folder(tmp_path / str(first), results, policy=policy, name="expert")
    assert len(reported(tmp_path, out=tmp_path / "out")["tasks"]) == (1 if pooled else 2)


def test_a_run_from_before_fingerprints_resumes_and_its_earlier_trials_are_counted_apart(lab):
    evaluate(lab)
    (result,) = results_in(lab / "run")
    del result["fingerprint"]
    (lab / "run/results.jsonl").write_text(json.dumps(result) + "\n")
    assert "may have changed" in evaluate(lab, episodes=3).stderr
    summary = json.loads((lab / "run/summary.json").read_text())
    assert names_and_trials(summary) == [("mine:Policy", 2), ("mine:Policy (no fingerprint)", 1)]
