"""Edits of a run folder: what they store, and that a crash or a running launch loses none."""

import os
import threading
from itertools import count
from pathlib import Path

import pytest

from instructmove_ros.data.export.selection import EpisodeFilter, Omissions, select
from instructmove_ros.data.result import Override
from instructmove_ros.data.results_folder import ResultsFolder, read_results, read_settings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.review.edits import Editor, update_report
from instructmove_ros.evaluation.review.review import Review
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from support import reviewing
from support.collection_operator import COLLECTION, Operator
from support.commands import command, contents
from support.reports import result, run_folder, scoring
from teleop.collection_folder import CollectionFolder

FIRST = "place_a2b-000000"


@pytest.fixture
def collection(demonstration, tmp_path):
    return reviewing.collection(tmp_path, demonstration[1], ["lift the pear"])


def exported(folder):
    def in_turn(function, items, max_workers):
        return (function(item) for item in items)

    chosen = select([folder], EpisodeFilter(), {}, in_turn, Omissions())
    return [recording.label.instruction for recording in chosen]


def test_a_correction_reaches_export_the_report_and_inspect_and_outlives_a_discard(collection):
    editor, recording = Editor(collection), contents(collection / "episodes")
    editor.edit(FIRST, "correct", "lift the peach")
    editor.edit(FIRST, "correct", b"  raise the\npeach ")
    editor.edit(FIRST, "discard", "")
    assert (exported(collection), read_results(collection)) == ([], {})
    editor.edit(FIRST, "restore", "")
    corrections = read_results(collection)[FIRST].corrections
    assert [each.was for each in corrections] == ["lift the pear", "lift the peach"]
    assert (exported(collection), contents(collection / "episodes")) == (
        ["raise the peach"],
        recording,
    )
    assert update_report(collection)
    assert "raise the peach" in (collection / "report.html").read_text()
    assert '"raise the peach", corrected from "' in command("inspect", collection)
    editor.edit(FIRST, "failure", "it slipped")
    assert exported(collection) == []


def test_an_edit_of_what_has_changed_since_it_was_seen_is_refused(collection):
    first, second = Review(collection), Review(collection)
    seen = first.episode(".", FIRST)["revision"]
    first.edit(".", FIRST, "failure", seen, b"it slipped")
    before = contents(collection)
    for review, action in ((first, "failure"), (second, "correct"), (second, "discard")):
        with pytest.raises(InstructMoveError, match="has changed meanwhile"):
            review.edit(".", FIRST, action, seen, b"words")
    assert contents(collection) == before


@pytest.mark.parametrize(
    ("mode", "action", "text", "message"),
    [
        ("batch", "discard", "", "does not allow discard; it allows success, failure, void"),
        ("real_time", "correct", "other words", "does not allow correct"),
        ("teleop", "void", "why", "does not allow void"),
        ("teleop", "restore", "", "does not allow restore"),
        ("teleop", "correct", " ", "the instruction is empty"),
        ("teleop", "correct", "a\0b", "plain text"),
        ("batch", "success", b"\xff", "plain text"),
    ],
)
def test_a_bad_edit_changes_nothing(tmp_path, mode, action, text, message):
    before = contents(run_folder(tmp_path, [result(0, True)], mode=mode))
    with pytest.raises(InstructMoveError, match=message):
        Editor(tmp_path).edit("pick_category-000000", action, text)
    assert contents(tmp_path) == before


class CrashError(Exception):
    pass


@pytest.mark.parametrize("action", ["discard", "restore"])
def test_a_crash_at_any_step_of_an_edit_loses_no_take_and_no_words(tmp_path, monkeypatch, action):
    def crash_at(step):
        steps = count()

        def before(real):
            def call(*arguments):
                if next(steps) == step:
                    raise CrashError
                return real(*arguments)

            return call

        for name in ("rename", "replace"):
            monkeypatch.setattr(Path, name, before(getattr(Path, name)))

    for step in count():
        path, name = tmp_path / str(step), "own-000000" + "-take2" * (action == "discard")
        with CollectionFolder(path, COLLECTION.settings).opened() as folder:
            operator = Operator(folder)
            for ending in ("redo", "keep"):
                operator.take(ending)
        Editor(path).edit("own-000000-take2", "correct", "new words")
        crash_at(step)
        try:
            crashed = not Editor(path).edit(name, action, "")
        except CrashError:
            crashed = True
        monkeypatch.undo()
        shown = [row["instruction"] for row in Review(path).episodes()["rows"]]
        with CollectionFolder(path, COLLECTION.settings).opened() as folder:
            takes = [*folder.results.values(), *map(folder.discards.result, folder.discarded())]
        assert sorted(take.instruction for take in takes) == shown == ["a", "new words"]
        assert len(folder.results) <= 1
        if not crashed:
            break
    assert step >= 3


def test_overrides_beside_a_run_that_appends_and_sorts_are_all_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    run_folder(tmp_path, scoring(30, 30))

    def override():
        editor = Editor(tmp_path)
        for each in scoring(30, 30):
            editor.edit(each.name, "failure", "seen")

    with ResultsFolder(tmp_path, read_settings(tmp_path)).opened() as folder:
        (thread := threading.Thread(target=override)).start()
        for added in count(30):
            folder.add(result(added, True))
            if added % 5 == 0:
                folder.sort_results()
            if not thread.join(0.002) and not thread.is_alive():
                break
        folder.sort_results()
    stored = list(read_results(tmp_path).values())
    assert [each.seed for each in stored] == list(range(added + 1))
    assert [bool(each.override) for each in stored] == [each.seed < 30 for each in stored]


def test_override_works_during_a_launch_which_then_makes_the_new_take(tmp_path):
    run = Run.model_validate({"tasks": "pick_category", "episodes": 1, "mode": "real_time"})
    with RunFolder(tmp_path, run).opened() as folder:
        (trial,) = folder.remaining()
        folder.add(result(trial.seed, True))
        said = command("override", tmp_path, trial.name, "failure", "--reason", "it bent")
        assert said.endswith("The run that is going updates the report when it ends.\n")
        said = command("override", tmp_path, trial.name, "void", "--reason", "a cable")
        assert "The launch makes its new take" in said
        assert [each.take for each in folder.remaining()] == [2]
        with pytest.raises(InstructMoveError, match="void for good"):
            folder.add_override(trial.name, Override(outcome="success", reason="late"))
        assert folder.results[trial.name].earlier_overrides[0].reason == "it bent"
