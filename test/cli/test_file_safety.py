"""No command replaces or deletes a file that it did not write, or trusts one that is not whole."""

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.calibration.output import check_writable
from support.commands import instructmove, results_in
from support.reports import reported, run_folder, scoring


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def runs(tmp_path):
    run_folder(tmp_path / "runs/a", scoring(1, 2))
    run_folder(tmp_path / "runs/b", scoring(1, 2, policy="b"))
    (tmp_path / "paper").mkdir()
    return tmp_path / "runs"


@pytest.mark.parametrize("name", ["tables.tex", "success.csv", "summary.json", "report.html"])
def test_a_report_refuses_to_replace_a_users_file(runs, name):
    paper = runs.with_name("paper")
    (paper / name).write_text("mine")
    with pytest.raises(InstructMoveError, match=f"{name} is not a report's own"):
        reported(runs, out=paper)
    assert contents(paper) == {paper / name: b"mine"}


def test_a_report_replaces_and_deletes_its_own_tables_and_no_others(runs):
    paper = runs.with_name("paper")
    (paper / "language.csv").write_text("mine")
    reported(runs, out=paper)
    assert (paper / "comparisons.csv").exists()
    reported(runs / "a", out=paper)
    assert not (paper / "comparisons.csv").exists()
    assert (paper / "language.csv").read_text() == "mine"
    with (paper / "tables.tex").open("a") as file:
        file.write("% Tuned by hand.\n")
    before = contents(paper)
    with pytest.raises(InstructMoveError, match="or has been edited"):
        reported(runs, out=paper)
    assert contents(paper) == before


def test_the_tables_of_a_report_without_digests_are_kept_aside(runs):
    paper = runs.with_name("paper")
    reported(runs, out=paper)
    with (paper / "tables.tex").open("a") as file:
        file.write("% Tuned by hand.\n")
    (paper / ".tables.json").unlink()
    (paper / "language.csv").write_text("mine")
    reported(runs / "a", out=paper)
    assert "Tuned by hand" in (paper / "earlier-tables/tables.tex").read_text()
    assert not (paper / "comparisons.csv").exists()
    assert (paper / "language.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("out/pending.json", "evaluate --episodes 1 --out out"),
        ("out/report.html", "evaluate --policy idle,blind --episodes 1 --out out"),
        ("out/summary.json", "generate --episodes 1 --out out"),
        ("words.jsonl", "scenes --out words.jsonl"),
        ("words.jsonl", "plan --policy idle --out words.jsonl"),
    ],
)
def test_other_commands_leave_a_users_file_alone(tmp_path, name, command):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"word":"mug","meaning":"a cup"}\n')
    before = contents(tmp_path)
    instructmove(*command.split(), cwd=tmp_path, status=2)
    assert contents(tmp_path) == before


def test_calibrate_does_not_put_its_poses_in_another_files_place(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InstructMoveError, match="is not from calibrate"):
        check_writable(tmp_path / "notes.txt")


def test_a_resumed_run_makes_again_what_is_missing_or_cut_short(tmp_path):
    command = ("generate", "--episodes", 3, "--resolution", "16x16", "--out", tmp_path)
    instructmove(*command)
    whole = contents(tmp_path)
    gone, cut, sound = (tmp_path / each["episode"] for each in results_in(tmp_path))
    video = tmp_path / f"videos/{sound.stem}.mp4"
    gone.unlink()
    for path in (cut, video):
        path.write_bytes(whole[path][: len(whole[path]) // 2])
    assert instructmove(*command).stderr.count("is missing or damaged") == 2
    kept = {cut.with_name(f"{cut.name}.damaged"): whole[cut][: len(whole[cut]) // 2]}
    assert contents(tmp_path) == whole | kept


def test_a_shards_recording_that_was_cut_short_is_not_gathered(tmp_path):
    command = ("generate", "--episodes", 2, "--resolution", "16x16", "--out", tmp_path)
    instructmove(*command, "--shard", "1/2")
    (packed,) = tmp_path.glob("shards/parcels/*/*.mcap.parcel")
    packed.write_bytes(packed.read_bytes()[:-100])
    instructmove(*command, "--shard", "2/2")
    for result in results_in(tmp_path):
        instructmove("judge", tmp_path / result["episode"])
    assert len(results_in(tmp_path)) == 2
