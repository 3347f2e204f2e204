"""How a collection begins and ends for its operator, and what it keeps out of a take."""

import pytest

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.data import messages
from instructmove_ros.data.streams import SnapshotAssembler
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig import monitor
from support.arm_poses import FOLDED
from support.collection_operator import COLLECTION, Operator
from teleop.collection_folder import CollectionFolder


@pytest.fixture
def operator_for(tmp_path):
    with CollectionFolder(tmp_path, COLLECTION.settings).opened() as folder:
        yield lambda **changes: Operator(
            folder, COLLECTION.model_copy(update={"episodes": 1} | changes)
        )


def test_the_last_take_can_be_redone_and_only_parking_both_arms_ends_the_launch(operator_for):
    operator = operator_for()
    operator.take("keep")
    operator.wait(5)
    status = operator.session.status()
    assert (status.state, status.actions) == ("finished", ("redo", "discard"))
    assert status.report == str(operator.folder.path / "report.html")
    with pytest.raises(InstructMoveError, match="no take can start now; enough have been kept"):
        operator.session.act("next")

    operator.session.act("redo")
    operator.wait(0.5)
    status = operator.session.status()
    assert (status.state, status.instruction, status.report) == ("ready", "a", "")
    operator.take("keep")
    operator.publish_states("parked", "stopped")
    operator.wait(3)
    assert (operator.kept, operator.ended) == ([("a", 2)], False)
    operator.publish_states("parked", "parked")
    operator.wait(0.2)
    with pytest.raises(InstructMoveError, match="this session has ended"):
        operator.session.act("redo")
    operator.wait(1)
    assert (operator.session.status().state, operator.ended) == ("finished", True)


@pytest.mark.parametrize(
    ("leader", "watched", "ends"),
    [("keyboard", True, False), ("keyboard", False, True), ("scripted", True, True)],
)
def test_a_simulated_collection_ends_by_itself_unless_someone_leads_it_from_the_page(
    operator_for, leader, watched, ends
):
    operator = operator_for(backend=Backend.EMULATED, leader=leader)
    operator.report("console", watched=watched)
    operator.report("console", watched=False)  # The review page is in front now.
    operator.take("keep")
    operator.wait(1)
    assert (operator.session.status().state, operator.ended) == ("finished", ends)


def test_an_operator_who_has_gone_is_waited_for_half_an_hour_and_then_warned(operator_for, capsys):
    operator = operator_for()
    operator.take("keep")
    operator.now += 1790
    operator.wait(2)
    assert not operator.ended
    operator.wait(10)
    assert operator.ended
    assert "has not been parked" in capsys.readouterr().err


def test_a_resume_says_what_it_has_kept_and_what_it_repeats(operator_for, tmp_path):
    first = operator_for(episodes=3)
    assert first.session.status().notice == ""
    first.take("keep")
    assert operator_for(episodes=3).session.status().notice == "resumed with 1 of 3 takes kept"
    (tmp_path / "episodes/own-000001.mcap.partial").touch()
    second = operator_for(episodes=3)
    assert second.session.status().notice.endswith("was cut off, and will be repeated")
    second.session.act("start")
    assert second.session.status().notice == ""


@pytest.mark.parametrize(
    ("backend", "hint"),
    [
        (Backend.EMULATED, "press Home, or raise both grippers to 20 cm for the next scene"),
        (Backend.REAL, "press Home, and then press Start"),
    ],
)
def test_the_keyboards_operator_is_told_to_unfold_the_arms(operator_for, backend, hint):
    operator = operator_for(backend=backend, leader="keyboard")
    operator.pose = FOLDED
    operator.session.skip("")
    operator.wait(0.5)
    assert operator.session.status().hint.startswith(hint)


@pytest.mark.parametrize(
    ("summary", "hint"),
    [
        ("stopped", "press Resume to go on"),
        ("homing", "wait until Home or Park has finished"),
        (
            "joint 2 is hot; then call resume",
            "from the left arm: joint 2 is hot; then press Resume",
        ),
    ],
)
def test_a_drivers_report_becomes_something_to_do(operator_for, summary, hint):
    operator = operator_for()
    operator.wait(0.2, fault=summary)
    assert operator.session.status().hint == hint
    with pytest.raises(InstructMoveError, match=f"^no take can start now; {hint}$"):
        operator.session.act("start")


def test_the_disk_is_asked_before_a_take_and_never_during_one(operator_for, monkeypatch):
    operator, asked, answer = operator_for(), [], "make room"

    def ask(*_):
        asked.append(operator.session.phase)
        return answer

    monkeypatch.setattr(monitor, "disk_space_error", ask)
    operator.wait(0.2)
    with pytest.raises(InstructMoveError, match="make room"):
        operator.session.act("start")
    answer = None
    operator.wait(0.2)
    operator.session.act("start")
    for _ in range(10):
        operator.wait(0.1)
        assert operator.session.status().state == "recording"
    assert set(asked) == {"set"}


def test_a_long_wait_leaves_no_snapshots_to_decode_at_a_takes_start(operator_for, monkeypatch):
    operator, decoded, take = operator_for(), [], SnapshotAssembler.take

    def counted(assembler):
        for snapshot in take(assembler):
            decoded.append(operator.session.phase)
            yield snapshot

    def track():
        data = messages.objects(operator.stamp, (), {}, ["a marker, for the stamp"])
        operator.incoming[interface.OBJECTS].append(data)
        operator.wait(0.1)

    monkeypatch.setattr(SnapshotAssembler, "take", counted)
    for _ in range(100):
        track()
    operator.session.act("start")
    track()
    assert len(decoded) > 90
    assert decoded.count("recording") <= 2
