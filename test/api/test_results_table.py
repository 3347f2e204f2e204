"""`load_results` holds the trials that the report counts."""

import shutil
from collections import defaultdict

import pytest

from instructmove_ros import InstructMoveError, load_results
from support.paths import SAMPLES
from support.reports import reported, result, run_folder, scoring


def rates(table):
    found = defaultdict(list)
    for row in table.to_pylist():
        found[row["policy"], row["task"], row["conditions"]].append(row["success"])
    return [(policy, task, sum(each), len(each)) for (policy, task, _), each in found.items()]


def reported_rates(*folders, out):
    tasks = [task for task in reported(*folders, out=out)["tasks"] if task["episodes"]]
    return [(t["policy"], t["task"], t["success"]["count"], t["success"]["trials"]) for t in tasks]


def test_a_plain_mean_of_success_is_the_reports_rate(tmp_path):
    verdicts = [{"outcome": outcome, "reason": "seen"} for outcome in ("void", "success")]
    blind = result(0, True).model_dump(include={"paper", "strict", "success", "wrong_objects"})
    trials = [
        result(0, True, override=verdicts[0]),
        result(1, False, override=verdicts[1]),
        result(2, None),
        result(3, False, blind=blind),
    ]
    runs = tmp_path / "runs"
    shutil.copytree(run_folder(runs / "first", trials), runs / "its-copy")
    run_folder(runs / "retrained", scoring(2, 2, 10, fingerprint={"weights": "b2"}))
    run_folder(runs / "swapped", scoring(0, 2, language="swapped"))
    run_folder(runs / "demonstrations", scoring(5, 5, policy="expert"), mode="demonstrations")

    table = load_results(runs, runs / "first")
    assert rates(table) == reported_rates(runs, out=tmp_path / "report")
    assert [each[2:] for each in rates(table)] == [(1, 3), (2, 2), (0, 2)]
    assert table.slice(0, 3).select(["seed", "unknown", "overridden", "failure"]).to_pydict() == {
        "seed": [1, 2, 3],
        "unknown": [False, True, False],
        "overridden": [True, False, False],
        "failure": [None, None, "no_reach"],
    }
    assert table["blind_success"].to_pylist()[:3] == [None, None, True]
    with pytest.raises(InstructMoveError, match="demonstrations, not trials"):
        load_results(runs / "demonstrations")


def test_the_columns_are_the_same_for_an_earlier_release_and_own_stages_come_last(tmp_path):
    earlier = [SAMPLES / "trials", SAMPLES / "study"]
    table = load_results(earlier)
    assert rates(table) == reported_rates(*earlier, out=tmp_path / "report")
    stages = {"stack": True, "ring": False}
    own = result(0, False, strict=stages, paper={}, policy="act@200", task="lab:stack")
    newer = load_results(run_folder(tmp_path / "run", [own]))
    assert newer.drop_columns(["strict_ring", "strict_stack"]).schema == table.schema
    (row,) = newer.to_pylist()
    assert (row["name"], row["step"]) == ("act", 200)
    assert (row["strict_stack"], row["strict_ring"], row["strict_place"]) == (True, False, None)


def test_an_unfinished_run_is_read_with_a_warning(tmp_path, capsys):
    run_folder(tmp_path, scoring(1, 2), tasks=["pick_category"], episodes=5)
    assert len(load_results(str(tmp_path))) == 2
    assert "short of 3 of its 5 trials" in capsys.readouterr().err
    for folders in ([], [tmp_path / "none"], [tmp_path / "run.json"], [3]):
        with pytest.raises(InstructMoveError):
            load_results(*folders)
