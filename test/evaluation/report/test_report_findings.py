"""The report's dates, main cause of failure, denominators, legends and audit."""

import json
import os
import shutil
from datetime import date, datetime

import pytest

from instructmove_ros.data.play_dates import note_day, read_dates
from instructmove_ros.data.result import Override
from instructmove_ros.data.results_folder import ResultsFolder, read_settings
from instructmove_ros.evaluation.report.causes import CAUSES
from instructmove_ros.evaluation.report.write import write_report
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.summary import OVERRULED
from instructmove_ros.evaluation.terminal import open_run
from instructmove_ros.tasks.judge.failure_modes import FAILURES
from support.paths import SAMPLES
from support.reports import audited, reported, result, rows_of, run_folder, scoring

VOID = Override(outcome="void", reason="the cat")


def text_of(out, name="report.html"):
    return " ".join((out / name).read_text().split())


def backdate(path, day):
    moment = datetime.fromisoformat(f"{day}T12:00").timestamp()
    os.utime(path, (moment, moment))


def test_the_dates_are_those_of_the_trials_and_not_of_the_report(tmp_path):
    for name, first, days in (("a", 0, (9, 3)), ("b", 5, (11,))):
        folder = run_folder(tmp_path / name, scoring(1, 2, first))
        for day in days:
            note_day(folder, date(2025, 3, day), is_first=day == days[0])
    dates = reported(tmp_path, out=tmp_path / "out")["dates"]
    assert (dates["first"], dates["last"]) == ("2025-03-03", "2025-03-11")
    for name in ("report.html", "tables.md", "tables.tex"):
        assert "Played from 3 March 2025 to 11 March 2025." in text_of(tmp_path / "out", name)
    assert "b: 2 played on 11 March 2025." in text_of(tmp_path / "out")
    assert str(read_dates(SAMPLES)) == "from 30 December 2026 to 31 December 2026"


def test_results_with_no_date_are_given_only_a_latest_day(tmp_path):
    backdate(run_folder(tmp_path, scoring(1, 2)) / "results.jsonl", "2025-03-03")
    reported(tmp_path, out=tmp_path / "out")
    assert "Played on or before 3 March 2025." in text_of(tmp_path / "out")
    note_day(tmp_path, date(2025, 4, 1), is_first=False)
    assert str(read_dates(tmp_path)) == "on or before 1 April 2025"


def test_a_trial_that_a_crash_left_has_the_day_on_which_it_was_played(tmp_path):
    run = Run(tasks="pick_category", mode="real_time", episodes=2)
    with RunFolder(tmp_path, run).opened() as folder:
        folder.begin(folder.remaining()[0])
    backdate(tmp_path / "pending.json", "2025-03-03")
    before = date.today()
    with RunFolder(tmp_path, run).opened() as folder:
        assert str(read_dates(tmp_path)) == "on 3 March 2025"
        folder.add(result(7, True))
    assert read_dates(tmp_path).first == date(2025, 3, 3)
    assert before <= read_dates(tmp_path).last <= date.today()


def test_the_main_cause_is_over_a_policys_tasks_and_follows_overrides(tmp_path, capsys):
    seen = Override(outcome="success", reason="by eye")
    results = [
        *scoring(2, 4, failure="drop"),
        *scoring(0, 3, 4, failure="no_motion", override=seen),
        *scoring(0, 3, 7, failure="no_motion", override=VOID),
        *scoring(0, 1, failure="drop", task="pick_spatial"),
        *scoring(0, 2, 1, failure="wrong_object", task="pick_spatial"),
        *(result(seed, None) for seed in range(10, 15)),
    ]
    run_folder(tmp_path / "a", results)
    run_folder(
        tmp_path / "b",
        [result(0, False, policy="b", failure="drop"), *scoring(0, 1, 1, policy="b")],
    )
    run_folder(tmp_path / "c", scoring(2, 2, policy="c"))
    reported(tmp_path, out=tmp_path / "out")
    lines = {line[:2]: line for line in capsys.readouterr().out.splitlines()}
    assert (
        "Main cause of failure: dropping the object, in 3 of 5 failed trials (60%)" in lines["a:"]
    )
    assert "dropping the object and reaching no object, each in 1 of 2 failed" in lines["b:"]
    assert "Main cause" not in lines["c:"]
    causes = [row["main cause"] for row in rows_of(tmp_path / "out/failures.csv")]
    assert causes == ["drop", "wrong object", "drop, no reach", ""]
    assert set(CAUSES) == {*FAILURES, OVERRULED}


def test_the_percentages_in_a_row_are_of_one_total_that_the_row_gives(tmp_path):
    results = [*scoring(4, 4, override=VOID), result(4, None), *scoring(3, 3, 5, warnings=("a",))]
    reported(run_folder(tmp_path, results), out=tmp_path / "out")
    tables = text_of(tmp_path / "out", "tables.md")
    assert "| played | void | counted | unknown | warned | overridden |" in tables
    assert "| 8 | 4 | 4 | 1 (25%) | 3 (75%) | 0 |" in tables


@pytest.mark.parametrize(
    ("policies", "shown"), [(["a"], False), (["blind"], False), (["a", "blind"], True)]
)
def test_the_blind_baseline_is_named_only_if_another_policy_has_one(tmp_path, policies, shown):
    for policy in policies:
        run_folder(tmp_path / policy, scoring(1, 2, policy=policy))
    reported(tmp_path, out=tmp_path / "out")
    page = text_of(tmp_path / "out")
    assert ["blind baseline" in page, "<th>blind</th>" in page] == [shown, shown]


def test_splits_are_in_the_papers_order(tmp_path):
    splits = ["seen", "unseen_instance", "unseen_category"]
    for split in splits:
        run_folder(tmp_path / split, scoring(1, 2, split=split))
    assert [task["split"] for task in reported(tmp_path, out=tmp_path / "out")["tasks"]] == splits


def test_the_real_rig_comes_first_and_simulation_last(tmp_path):
    for backend in ("sim", "real", "emulated"):
        run_folder(tmp_path / backend, scoring(1, 2, backend=backend))
    tasks = reported(tmp_path, out=tmp_path / "out")["tasks"]
    assert [task["backend"] for task in tasks] == ["real", "emulated", "sim"]
    page = text_of(tmp_path / "out")
    places = [page.index(f"<h3>{name}</h3>") for name in ("Real rig", "Emulated rig", "Simulation")]
    assert places == sorted(places)


def audited_run(path, **settings):
    trials = (*scoring(12, 20, tracking="rgbd"), result(20, None), result(21, True))
    results = [each.recorded() for each in trials]
    says = {0: False, 1: False, 12: True, 20: True, 21: None}
    run_folder(path, results, **settings)
    audited(path, results, lambda r: says.get(r.seed, r.outcome), 22)
    return path


AGREED = (
    "the judge agreed with a person on 17 of 20 (85%, 95% interval 64 to 95%). "
    "False successes: 2; false failures: 1; left out since one could not tell: 2."
)


def test_an_audit_goes_wherever_the_figures_go_and_a_copy_counts_once(tmp_path, capsys):
    shutil.copytree(audited_run(tmp_path / "run"), tmp_path / "copy")
    out = tmp_path / "out"
    (audit,) = reported(tmp_path, out=out)["audits"]
    assert audit["counts"]["success"] == {"success": 10, "failure": 2, "unknown": 1}
    texts = [text_of(out, name) for name in ("report.html", "tables.md", "success.csv")]
    texts += [text_of(out, "tables.tex").replace(r"\%", "%"), capsys.readouterr().out]
    assert all(AGREED in text for text in texts)
    (row,) = rows_of(out / "audit.csv")
    kinds = "false successes", "false failures", "unknown, but a success", "person could not tell"
    assert [row[kind] for kind in kinds] == ["2", "1", "1", "1"]
    interval = float(row["agreement low"]), float(row["agreement high"])
    assert interval == pytest.approx((0.6396, 0.9476), abs=1e-4)
    assert "instructmove review" not in texts[0]


def test_the_audits_of_two_folders_are_not_pooled(tmp_path):
    audited_run(tmp_path / "a")
    results = [each.recorded() for each in scoring(2, 9, policy="b")]
    audited(run_folder(tmp_path / "b", results), results, lambda _: None, 3)
    summary = reported(tmp_path, out=tmp_path / "out")
    assert [(a["folder"], a["rate"]["trials"]) for a in summary["audits"]] == [("a", 20), ("b", 0)]
    assert "3 of 9 trials in b, drawn at random: in none could both" in summary["notices"][-1]


def test_a_collections_own_page_has_its_audit(tmp_path):
    audited_run(tmp_path, mode="teleop")
    with ResultsFolder(tmp_path, read_settings(tmp_path)).opened() as folder:
        write_report(folder)
    assert AGREED in text_of(tmp_path)
    assert 'id="table-audit"' in text_of(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["audits"][0]["audited"] == 22


def test_a_corrected_instruction_is_listed_with_the_first_words(tmp_path):
    take = result(0, True).corrected("lift the peach").corrected("lift the plum")
    run_folder(tmp_path, [take], mode="teleop")
    with ResultsFolder(tmp_path, read_settings(tmp_path)).opened() as folder:
        write_report(folder)
    assert "&ldquo;lift the plum&rdquo;" in text_of(tmp_path)
    assert "corrected from &ldquo;lift the pear&rdquo;" in text_of(tmp_path)


def test_a_run_ends_with_its_audit_and_no_column_for_a_baseline_that_it_lacks(tmp_path, capsys):
    with open_run(tmp_path, Run(tasks="pick_category", episodes=1)) as (_, keep):
        keep(trial := result(0, True).recorded())
        audited(tmp_path, [trial], lambda _: False, 1)
    shown = capsys.readouterr().out
    assert "agreed with a person on 0 of 1" in shown
    assert "blind" not in shown.replace(str(tmp_path), "")


@pytest.mark.parametrize("tracking", ["truth", "rgbd"])
def test_an_audit_is_asked_for_where_the_cameras_judged(tmp_path, tracking):
    run_folder(tmp_path, [each.recorded() for each in scoring(1, 2, tracking=tracking)])
    reported(tmp_path, out=tmp_path / "out")
    assert ("instructmove review" in text_of(tmp_path / "out")) == (tracking == "rgbd")
