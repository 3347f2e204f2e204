"""The paper's protocol, its baselines and its report, and how generation treats failures."""

import json

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.protocol import BenchmarkProtocol
from instructmove_ros.evaluation.run import Run
from instructmove_ros.policies.scripted import agents
from instructmove_ros.utils.paths import share_path
from support.batches import run_batch
from support.commands import instructmove, results_in

SMALL = """
robots:
  franka: pick_spatial
Training: {splits: seen, seed: 0, episodes: 1}
evaluation: {splits: [Unseen-Instance], seed: 100000, episodes: 4}
"""


def test_the_shipped_protocol_is_the_papers():
    protocol = BenchmarkProtocol.read(share_path("config/instructmove.yaml"))
    assert protocol.robots == {
        "dual_piperx": ("pick_category", "pick_attribute", "place_a2b"),
        "franka": ("pick_spatial", "place_a2b"),
    }
    assert (protocol.training.episodes, protocol.evaluation.episodes) == (100, 100)
    assert not set(protocol.training.splits) & set(protocol.evaluation.splits)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[Unseen-Instance], seed: 100000", "seen, seed: 0", "share scenes"),
        ("franka", "ur5", "unknown robot 'ur5'"),
        ("episodes: 4", "episodes: 4, wording: verse", "unknown wording 'verse'"),
    ],
)
def test_a_bad_protocol_is_refused(tmp_path, old, new, message):
    (tmp_path / "p.yaml").write_text(SMALL.replace(old, new))
    with pytest.raises(InstructMoveError, match=message):
        BenchmarkProtocol.read(tmp_path / "p.yaml")


def test_one_command_makes_the_demonstrations_and_reports_the_trials(tmp_path):
    (tmp_path / "p.yaml").write_text(SMALL)
    options = ["--file", "p.yaml", "--policy", "faulty", "--resolution", "32x32", "--out", "run"]
    instructmove("protocol", *options, cwd=tmp_path)
    (made,) = results_in(tmp_path / "run/franka/training/seen")
    assert (made["success"], made["robot"], made["episode"][-5:]) == (True, "franka", ".mcap")

    trials = tmp_path / "run/franka/faulty-given/unseen_instance"
    results = results_in(trials)
    (task,) = json.loads((trials / "summary.json").read_text())["tasks"]
    assert [result["seed"] for result in results] == [100000, 100001, 100002, 100003]
    assert task["failures"] == {"wrong_object": 1, "missed_grasp": 2, "drop": 1}
    assert task["chance"] == 0.25
    assert task["blind"]["any_object"]["strict"]["lift_pick"]["count"] == 4
    blind = sum(result["blind"]["success"] for result in results)
    page = " ".join((trials / "report.html").read_text().split())
    assert f"chance 25%, blind {blind}/4" in page
    assert "in common with the target" in page


def test_one_runs_model_is_let_go_before_the_next_loads_its_own(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import weakref\n"
        "class Model:\n"
        " cameras, alive = (), weakref.WeakSet()\n"
        " def __init__(self): self.cycle = self; self.alive.add(self)\n"
        " def act(self, seen): print('copies', len(self.alive)); return [seen.state] * 30\n"
    )
    parts = "[seen, unseen_instance], seed: 1, episodes: 1, time_limit: 1"
    (tmp_path / "p.yaml").write_text(
        SMALL.replace("[Unseen-Instance], seed: 100000, episodes: 4", parts)
    )
    options = ["--file", "p.yaml", "--policy", "mine:Model", "--no-training", "--no-baseline"]
    said = instructmove("protocol", *options, "--out", "run", cwd=tmp_path).stdout
    assert said.count("Report: ") == 2
    assert {line for line in said.splitlines() if "copies" in line} == {"copies 1"}


@pytest.mark.parametrize(("failures", "attempts"), [(1, 2), (99, 8)])
def test_generation_keeps_the_goal_through_failures_and_counts_them(
    monkeypatch, tmp_path, failures, attempts
):
    goals, expert = [], agents.SCRIPTS["expert"]

    def unreliable(hands, spec, goal):
        goals.append(goal)
        return hands.wait(0) if len(goals) <= failures else expert(hands, spec, goal)

    monkeypatch.setitem(agents.SCRIPTS, "expert", unreliable)
    run = Run(tasks="pick_category", episodes=1, mode="demonstrations", resolution=(32, 32))
    run_batch(run, tmp_path)
    (result,) = results_in(tmp_path)
    assert len(set(goals)) == 1
    assert (result["attempts"], result["success"]) == (attempts, failures < attempts)
    assert len(list(tmp_path.glob("episodes/*"))) == result["success"]
    assert json.loads((tmp_path / "summary.json").read_text())["tasks"][0]["retried"] == 1
