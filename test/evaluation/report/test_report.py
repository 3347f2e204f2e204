"""What the report counts together, and what it writes."""

import json
import shutil

import pytest
from markdown_it import MarkdownIt

from instructmove_ros.data.result import Override
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.terminal import open_run
from instructmove_ros.tasks.robofollow.cells import tasks_of
from support.reports import reported, result, rows_of, run_folder, scoring

NAMES = ["=cmd|x", r"a_b & 50% \input{x}", "<script>", "[x](y) *z*;@SUM(1)", "π--梨\n-1"]


def counts(summary):
    return [(t["policy"], t["success"]["count"], t["episodes"]) for t in summary["tasks"]]


def said(outcome, reason="seen by eye"):
    return Override(outcome=outcome, reason=reason)


def test_a_folder_or_an_older_copy_of_it_counts_once(tmp_path, capsys):
    results = scoring(6, 10)
    run_folder(tmp_path / "backup", results[:7], tasks=["pick_category"], episodes=10)
    results[0] = results[0].model_copy(update={"override": said("void")})
    run = run_folder(tmp_path / "run", results)
    shutil.copytree(run, tmp_path / "run copy")
    (tmp_path / "link").symlink_to(run)
    (run / "loop").symlink_to(tmp_path)
    assert counts(reported(tmp_path, run, run, out=tmp_path / "out")) == [("a", 5, 9)]
    shown = capsys.readouterr().out
    assert "7 trials that backup repeats" in shown
    assert "Unfinished" not in shown


def test_results_that_an_editor_or_jq_has_saved_give_the_same_report(tmp_path):
    run = run_folder(tmp_path / "run", scoring(2, 3))
    clean, file = reported(run, out=tmp_path / "out"), run / "results.jsonl"
    lines = (json.dumps(json.loads(line), sort_keys=True) for line in file.read_text().splitlines())
    file.write_text("\r".join(lines), encoding="utf-8-sig")
    assert json.dumps(reported(run, out=tmp_path / "out")) == json.dumps(clean)


def test_runs_on_further_seeds_are_pooled(tmp_path):
    run_folder(tmp_path / "monday", scoring(3, 5))
    run_folder(tmp_path / "tuesday", scoring(1, 5, first=5), options={"execution": "sync"})
    assert counts(reported(tmp_path, out=tmp_path / "out")) == [("a", 4, 10)]


@pytest.mark.parametrize(
    ("first", "settings"),
    [
        (0, {}),
        (5, {"options": {"horizon": 4}}),
        (5, {"policies": [{"name": "a", "policy": "idle"}]}),
    ],
)
def test_one_name_for_what_may_be_two_policies_is_kept_apart(tmp_path, first, settings):
    run_folder(tmp_path / "old", scoring(3, 5))
    run_folder(tmp_path / "new", scoring(4, 5, first), **settings)
    assert counts(reported(tmp_path, out=tmp_path / "out")) == [
        ("a (new)", 4, 5),
        ("a (old)", 3, 5),
    ]


def test_no_two_conditions_are_pooled_or_compared(tmp_path):
    fields = {"backend": "real", "robot": "franka", "split": "unseen_instance", "wording": "unseen"}
    fields |= {"language": "swapped", "tracking": "rgbd", "task": "pick_spatial"}
    settings = {"randomize": ["light"], "time_limit": 5, "objects": ["/shelf"]}
    run_folder(tmp_path / "usual", scoring(1, 2))
    for index, (key, value) in enumerate((fields | settings).items(), 1):
        results = scoring(1, 2, 2 * index, **{key: value} if key in fields else {})
        run_folder(tmp_path / key, results, **{key: value} if key in settings else {})
    summary = reported(tmp_path, out=tmp_path / "out")
    assert counts(summary) == [("a", 1, 2)] * 11
    assert summary["comparisons"] == []


def test_overrides_correct_success_and_a_void_trial_counts_nowhere(tmp_path):
    results = [
        result(0, True),
        result(1, True, override=said("failure")),
        result(2, False, override=said("success")),
        result(3, None, override=said("success")),
        result(4, None, warnings=("a hand is in the scene",)),
        result(5, False),
        result(6, True, override=said("void", "the cat"), warnings=("an extra object",)),
        result(7, True, policy="b", override=said("void")),
    ]
    task, voided = reported(run_folder(tmp_path, results), out=tmp_path / "out")["tasks"]
    rates = (task["success"], task["automatic"], task["strict"]["lift_pick"])
    assert [(r["count"], r["unknown"], r["trials"]) for r in rates] == [(3, 1, 6), *[(2, 2, 6)] * 2]
    assert task["failures"] == {"no_reach": 1, "overruled": 1}
    assert (task["warned"], task["overridden"], task["void"]) == (1, 3, 1)
    assert (voided["episodes"], voided["void"]) == (0, 1)
    listed = rows_of(tmp_path / "out/overrides.csv")
    assert ("void", "the cat") in [(row["operator"], row["reason"]) for row in listed]


def test_a_run_that_is_still_going_is_read_and_left_alone(tmp_path, capsys):
    run = run_folder(tmp_path / "run", scoring(2, 3), tasks=["pick_category"], episodes=5)
    with (run / "results.jsonl").open("a") as file:
        file.write('{"format": 1, "task": "pick_')
    before = {path: path.read_bytes() for path in run.iterdir()}
    run_folder(tmp_path / "shown", scoring(9, 9, first=10), mode="teleop")
    assert counts(reported(tmp_path, out=tmp_path / "out")) == [("a", 2, 3)]
    assert {path: path.read_bytes() for path in run.iterdir()} == before
    shown = capsys.readouterr().out
    assert "run is short of 2 of its 5 trials" in shown
    assert "shown holds teleoperated demonstrations, not trials" in shown


@pytest.mark.parametrize(
    ("folders", "out", "message"),
    [
        (["run", "empty"], "out", "no results.jsonl at or under"),
        (["begun"], "out", "no trial has finished yet"),
        (["deployed"], "out", "holds a deployment, not trials"),
        (["edited"], "out", "run.json: time_limit"),
        (["joined"], "out", "line 2: pick_category-000000 already has another result"),
        (["run"], "begun", "is a run folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, folders, out, message):
    (tmp_path / "empty").mkdir()
    run_folder(tmp_path / "run", scoring(1, 1))
    run_folder(tmp_path / "begun", [])
    run_folder(tmp_path / "joined", [result(0, False), result(0, True, policy="b")])
    run_folder(tmp_path / "deployed", scoring(1, 1), mode="deploy")
    run_folder(tmp_path / "edited", scoring(1, 1), time_limit="long")
    with pytest.raises(InstructMoveError, match=message):
        reported(*(tmp_path / name for name in folders), out=tmp_path / out)
    assert not list(tmp_path.rglob("*.html"))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A report in which every kind of users' text is each of `NAMES`."""
    top = tmp_path_factory.mktemp("awkward")
    for index, name in enumerate(NAMES):
        text = {"policy": name, "instruction": name, "warnings": (name,), "wrong_objects": (name,)}
        trial = result(0, True, override=said("failure", name), **text)
        run_folder(top / f"#{index} ?%", [trial], objects=[name])
    reported(top, out=top / "out")
    return top / "out"


def test_text_is_no_formula_in_a_spreadsheet(awkward):
    assert (awkward / "overrides.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    found = {row["reason"] for row in rows_of(awkward / "overrides.csv")}
    assert found == {"'=cmd|x", *NAMES[1:3], "[x](y) *z*;'@SUM(1)", "π--梨\n'-1"}
    row = rows_of(awkward / "success.csv")[0]
    assert (row["success count"], row["success trials"]) == ("0", "1")
    assert not any("0/1" in value for value in row.values()), "Excel would read it as a date"


def test_text_is_no_markup_in_markdown(awkward):
    tokens = MarkdownIt().enable("table").parse((awkward / "tables.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert {" ".join(name.split()) for name in NAMES} <= {child.content for child in inline}


def test_text_is_no_command_in_latex(awkward):
    source = (awkward / "tables.tex").read_text()
    assert r"a\_b \& 50\% \textbackslash{}input\{x\} &" in source
    assert r"=cmd\textbar{}x &" in source
    assert r"\textless{}script\textgreater{} &" in source
    assert "{[U+03C0]}-{}-{}{[U+68A8]} -1 &" in source
    assert r"\input{x}" not in source


def test_text_is_no_markup_in_the_page(awkward):
    page = (awkward / "report.html").read_text()
    assert "<script" not in page
    assert "The operator said failure: &lt;script&gt;" in page


def scored(seed, label, intent, execution, complete, stages=("select",), **fields):
    """The strict rule gives half of the paper's, and no completion."""
    met = {f"{stage}_intent": complete for stage in stages}
    scores = {"intent": intent, "execution": execution, "complete": complete}
    if complete is not None:
        scores |= {"strict_intent": intent / 2, "strict_execution": execution / 2}
        scores |= {"strict_complete": False}
    fields = {"task": "robofollow/4/L1", "paper": met, "strict": met | {"finish": False}} | fields
    return result(seed, False, label=label, **scores, **fields)


def test_robofollow_is_averaged_as_published(tmp_path):
    first, second, *_ = tasks_of("robofollow/4/L1")
    results = [
        scored(0, first, 1, 1, True),
        scored(1, first, 1, 0.4, False),
        scored(2, first, None, None, None),
        scored(3, second, 0.8, 0.8, True, stages=("select", "action")),
        scored(4, second, 0, 0, False, override=said("void")),
        scored(5, "2.wide", 1, 0, False, task="robofollow/2/wide"),
    ]
    summary = reported(run_folder(tmp_path, results), out=tmp_path / "out")
    wide, cell = summary["robofollow"]
    paper = {"intent": 2.8 / 4, "execution": 2.2 / 4, "completion": (1 / 3 + 1) / 2, "unknown": 1}
    assert cell["paper"] == pytest.approx(paper)
    assert (cell["strict"]["intent"], cell["strict"]["completion"]) == pytest.approx((0.35, 0))
    assert (cell["labels"], cell["labels_in_cell"], wide["constant"]) == (2, 14, None)
    assert summary["tasks"][1]["paper"]["action_intent"]["trials"] == 1
    tables = (tmp_path / "out/tables.md").read_text()
    assert "| 70.0 | 55.0 | 66.7 | 4 (1 unknown, 2 of 14 tasks) |" in tables
    assert "do not compare with published scores" in tables


def test_the_terminal_gives_robofollows_scores_under_the_cells_whole_name(tmp_path, capsys):
    label, *_ = tasks_of("robofollow/4/L1")
    with open_run(tmp_path, Run(tasks="robofollow/4/L1", episodes=1)) as (_, keep):
        keep(scored(0, label, 0.8, 0.4, False))
    words = " ".join(capsys.readouterr().out.split())
    assert "rule Intent Execution Completion" in words
    assert "robofollow/4/L1 paper 80% 40% 0% 0 strict 40% 20% 0% 0" in words
    assert "succeeded in 0/1; too few to tell from chance" in words


def test_robofollow_has_the_control_and_the_constant_action_beside_it(tmp_path):
    labels = list(enumerate(tasks_of("robofollow/4/L1")))
    for language, met in (("given", 1), ("empty", 0)):
        trials = [scored(*each, met, met, bool(met), language=language) for each in labels]
        run_folder(tmp_path / language, trials)
    summary = reported(tmp_path, out=tmp_path / "out")
    rows = rows_of(tmp_path / "out/robofollow-paper.csv")
    # The blue ball is the answer to 5 of the cell's 14 tasks.
    assert [(row["policy"], row["language"], round(float(row["L1 CR"]), 1)) for row in rows] == [
        ("a", "given", 100),
        ("a", "empty", 0),
        ("best constant action", "", 35.7),
    ]
    assert "blue ball" in summary["robofollow"][0]["constant"]["words"]
    assert summary["answers"][0]["chance"] >= 5 / 14
