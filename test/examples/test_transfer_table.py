"""The table that `benchmarks/transfer.py` prints."""

from transfer import table

from instructmove_ros.evaluation.report.findings import Summary
from instructmove_ros.tasks.judge.world_state import PLACE_STAGES
from support.reports import reported, result, run_folder, scoring


def test_tasks_are_pooled_and_a_success_has_met_its_last_stage(tmp_path):
    dropped = dict.fromkeys(PLACE_STAGES, True) | {PLACE_STAGES[-1]: False}
    fields = {"task": "place_a2b", "candidates": 8, "targets": 4, "strict": dropped}
    places = [result(seed, False, paper=dict.fromkeys(dropped, True), **fields) for seed in (0, 1)]
    run = run_folder(tmp_path / "run", [*scoring(1, 2), *places])
    tasks = Summary.checked(reported(run, out=tmp_path / "report"), "").tasks
    three = "3/4, 75% (30-95%)"
    assert table({"few": tasks}).splitlines()[2:] == [
        f"| few | `strict` | {three} | {three} | 1/4, 25% (5-70%) |",
        f"| few | `paper` | {three} | {three} | {three} |",
        "| Chance | `strict` | 25% | 25% | 19% |",
    ]
