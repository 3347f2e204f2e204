"""A collection session, without ROS."""

import json
from contextlib import closing

import pytest

from instructmove_ros import interface
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.review.edits import Editor
from instructmove_ros.tasks.judge.verdict import Verdict
from support.collection_operator import COLLECTION, Operator
from support.commands import instructmove, results_in
from support.recordings import live_messages
from teleop import session
from teleop.collection_folder import CollectionFolder


@pytest.fixture
def operator(tmp_path):
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        yield Operator(folder)


def test_keep_moves_on_redo_repeats_and_discard_skips(operator):
    for ending in ("keep", "redo", "next", "discard", "keep"):
        operator.take(ending)
    assert operator.kept == [("a", 1), ("b", 2), ("d", 1)]
    assert operator.folder.discarded() == ["own-000001", "own-000002"]
    assert operator.session.phase == "finished"


def test_a_kept_take_can_be_taken_back_and_a_discarded_one_restored(operator):
    operator.take("keep")
    operator.session.act("redo")
    operator.wait(0.5)
    assert (operator.kept, operator.session.status().instruction) == ([], "a")
    operator.take("keep", took=0.5)
    assert operator.folder.results["own-000000-take2"].duration == pytest.approx(1.5)
    assert operator.session.status().restores == "a"
    assert operator.session.act("restore") == "own-000000 in place of own-000000-take2"
    operator.wait(0.5)
    assert (operator.kept, operator.session.status().instruction) == ([("a", 1)], "b")
    operator.session.act("discard")
    assert (operator.kept, len(operator.folder.discarded())) == ([], 2)
    with pytest.raises(InstructMoveError, match="discard an earlier one on the review page"):
        operator.session.act("discard")


def test_restore_says_what_it_brings_back_and_a_double_click_brings_back_one(operator):
    for ending in ("discard", "discard"):
        operator.take(ending)
    assert operator.session.status().restores == "b"
    operator.session.act("restore")
    operator.wait(0.3)
    with pytest.raises(InstructMoveError, match="has just been restored"):
        operator.session.act("restore")
    status = operator.session.status()
    assert (operator.kept, status.restores, status.outcome.fate) == ([("b", 1)], "a", "restored")
    operator.wait(1)
    operator.session.act("restore")
    assert (len(operator.kept), operator.session.status().instruction) == (2, "c")


@pytest.mark.parametrize(
    ("endings", "instruction"),
    [(("keep", "discard"), "c"), (("keep", "redo"), "b"), (("discard", "redo", "discard"), "c")],
)
def test_a_resume_asks_for_what_was_next(tmp_path, endings, instruction):
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        operator = Operator(folder)
        for ending in endings:
            operator.take(ending)
        assert operator.spec.instruction == instruction
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        assert Operator(folder).spec.instruction == instruction


def test_the_last_take_can_be_redone_after_a_resume(tmp_path):
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        Operator(folder).take("keep")
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        operator = Operator(folder)
        assert operator.session.status().last == "own-000000 was the last take kept"
        operator.session.act("redo")
        operator.wait(0.5)
        assert (operator.kept, operator.spec.name) == ([], "own-000000-take2")


def test_a_running_collection_follows_the_review_pages_edits(operator, tmp_path):
    editor = Editor(tmp_path)
    for ending in ("keep", "keep", "redo"):
        operator.take(ending)
    editor.edit("own-000000", "correct", "A")
    editor.edit("own-000001", "discard", "")
    operator.wait(0.2)
    status = operator.session.status()
    assert (status.kept, status.restores, status.instruction) == (1, "b", "c")
    # The take that is being recorded replaces one of its scene that is restored meanwhile.
    operator.session.act("start")
    editor.edit("own-000002", "restore", "")
    operator.wait(2)
    operator.session.act("keep")
    operator.wait(1)
    assert [(r["instruction"], r["take"]) for r in results_in(tmp_path)] == [("A", 1), ("c", 2)]
    editor.edit("own-000001", "restore", "")
    operator.wait(0.2)
    assert operator.session.phase == "finished"


@pytest.mark.parametrize(("summary", "why"), [("homing", "sent home"), ("stopped", "stopped")])
def test_home_or_stop_during_a_take_is_stored_as_its_cause(operator, summary, why):
    operator.session.act("start")
    operator.wait(1)
    operator.wait(1, fault=f"{summary}; slower than real time", not_ready="the left arm holds")
    result = operator.folder.discards.result("own-000000")
    assert result.stop_reason == "stopped"
    assert result.problems[0] == f"was cut short: the robot was {why}"
    assert not any("lapse" in problem for problem in result.problems)
    assert operator.session.status().outcome.why == f"the robot was {why}"


def test_restoring_from_a_bin_that_was_emptied_to_make_room_is_refused(operator, tmp_path):
    operator.take("discard")
    (tmp_path / "discarded/own-000000.mcap.discarded").unlink()
    with pytest.raises(InstructMoveError, match="nothing has been discarded"):
        operator.session.act("restore")


def test_a_take_that_was_moved_away_to_make_room_is_not_recorded_twice(operator, tmp_path):
    operator.take("keep")
    (tmp_path / "episodes/own-000000.mcap").unlink()
    with pytest.raises(InstructMoveError, match="has been moved away"):
        operator.session.act("redo")
    operator.wait(0.5)
    operator.take("keep")
    assert operator.kept == [("a", 1), ("b", 1)]


def test_a_bouncing_pedal_a_fault_and_the_time_limit(operator):
    operator.session.act("next")
    with pytest.raises(InstructMoveError, match="too short to keep"):
        operator.session.act("next")
    operator.wait(2, fault="overheated")
    assert "discarded (left_arm: overheated)" in operator.announced
    with pytest.raises(InstructMoveError, match="start now; from the left arm: overheated"):
        operator.session.act("start")
    operator.wait(0.2)
    operator.session.act("start")
    operator.wait(7)
    assert "discarded (the time ran out)" in operator.announced
    assert (operator.kept, operator.spec.name) == ([], "own-000000-take3")
    assert "it has nothing from the left arm" in operator.session.status().problems
    operator.session.act("restore")
    operator.wait(0.5)
    assert (operator.kept, operator.session.status().instruction) == ([("a", 2)], "b")


@pytest.mark.parametrize(
    ("success", "wrong", "kept"), [(True, (), 1), (False, ("mug",), 0), (True, ("mug",), 0)]
)
def test_the_time_limit_keeps_only_a_clean_success(operator, monkeypatch, success, wrong, kept):
    verdict = Verdict(paper={}, strict={"lift_pick": success}, success=success, wrong_objects=wrong)
    monkeypatch.setattr(session, "judge_snapshots", lambda *_, **__: verdict)
    operator.session.act("start")
    operator.wait(7)
    assert (len(operator.kept), len(operator.folder.discarded())) == (kept, 1 - kept)


def test_restoring_and_discarding_replace_no_file(operator, tmp_path):
    for ending in ("discard", "keep"):
        operator.take(ending)
    for action, name in (
        ("restore", "episodes/own-000000.mcap"),
        ("discard", "discarded/own-000001.mcap.discarded"),
    ):
        (tmp_path / name).write_text("mine")
        with pytest.raises(InstructMoveError, match="is in the way"):
            operator.session.act(action)
        assert (tmp_path / name).read_text() == "mine"
    assert operator.kept == [("b", 1)]


def test_a_damaged_take_is_set_aside_and_a_lapse_is_noted(operator):
    operator.damaged = True
    operator.take("keep")
    assert "discarded (the recording is damaged)" in operator.announced
    operator.damaged = False
    operator.session.act("start")
    operator.wait(1, not_ready="waiting for the left leader")
    with pytest.raises(InstructMoveError, match="too short to keep"):
        operator.session.act("next", took=1.3)
    operator.session.act("keep")
    operator.wait(1)
    assert operator.kept == [("a", 2)]
    assert "it has a lapse: waiting for the left leader" in operator.session.status().problems


def test_a_restart_forgets_nothing_and_reuses_no_name(tmp_path):
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        operator = Operator(folder)
        for ending in ("keep", "discard"):
            operator.take(ending)
    # One was moved elsewhere to make room. A crash came before the other was set aside.
    moved = (tmp_path / "episodes/own-000000.mcap").rename(tmp_path / "elsewhere")
    (tmp_path / "discarded/own-000001.mcap.discarded").rename(tmp_path / "episodes/own-000001.mcap")
    assert "is missing or damaged" in instructmove("restore", tmp_path, "x", status=2).stderr
    (tmp_path / "episodes/own-000000.mcap").symlink_to(moved)
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        operator = Operator(folder)
        assert (operator.kept, operator.spec.name) == ([("a", 1)], "own-000002")
    assert instructmove("restore", tmp_path).stdout == "own-000001\n"
    assert "choose from: own-000001" in instructmove("restore", tmp_path, "../x", status=2).stderr
    instructmove("restore", tmp_path, "own-000001")
    assert [(r["instruction"], r["stop_reason"]) for r in results_in(tmp_path)] == [
        ("a", "kept"),
        ("b", "kept"),
    ]


def test_a_take_that_was_saved_but_not_yet_listed_is_adopted(demonstration, tmp_path):
    episode, verdict = EpisodeReader(demonstration[1]), results_in(demonstration[0])[0]
    path = tmp_path / verdict["episode"]
    with closing(EpisodeWriter(path, episode.spec, episode.start, episode.config)) as writer:
        for topic, data in live_messages(episode):
            writer.write(topic, data)
        writer.finish(
            json.dumps(verdict | {"stop_reason": "kept"}), episode.time_of(interface.VERDICT)
        )
    path.rename(path.with_suffix(".mcap.partial"))
    (tmp_path / "run.json").write_text(json.dumps(COLLECTION.settings))
    instructmove("recover", tmp_path)
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        assert list(folder.results) == ["place_a2b-000000"]
