"""Slow and full disks, frozen cameras and crashes."""

import json
import os
import threading

import numpy as np
import pytest
from mcap.reader import make_reader

from instructmove_ros import interface
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.recovery import recover
from instructmove_ros.data.recording.validation import inspect
from instructmove_ros.data.recording.write_queue import RESERVE
from instructmove_ros.evaluation.rescore import rescore
from support.commands import instructmove
from support.processes import eventually
from support.recordings import Take

DEPTH = interface.depth("overhead").name


def test_a_blocked_disk_never_blocks_the_caller_and_every_loss_is_counted(tmp_path, monkeypatch):
    unblocked, sync = threading.Event(), os.fdatasync
    monkeypatch.setattr(
        os, "fdatasync", lambda descriptor: unblocked.wait(120) and sync(descriptor)
    )
    take = Take(tmp_path / "a.mcap", budget=1 << 20)
    take.feed(150)
    assert take.recording.congested
    unblocked.set()
    eventually(lambda: not take.recording.congested)
    take.feed(5)
    verdict, counts = take.save(), inspect(take.path).counts
    assert verdict == json.loads(EpisodeReader(take.path).text(interface.VERDICT))
    assert verdict["lost"][DEPTH] > 100
    assert {
        name: count + verdict["lost"].get(name, 0) for name, count in counts.items()
    } == dict.fromkeys(counts, 155)
    assert any(problem.startswith("has a gap") for problem in verdict["problems"])


def test_a_disk_that_fills_up_still_gets_a_whole_file_with_its_losses_counted(tmp_path):
    def space(path):
        return RESERVE + 1_000_000 - sum(file.stat().st_size for file in tmp_path.iterdir())

    take = Take(tmp_path / "a.mcap", space=space)
    eventually(lambda: list(tmp_path.iterdir()))
    take.feed(100)
    verdict = take.save()
    assert take.path.stat().st_size < 1_200_000
    assert inspect(take.path).counts[DEPTH] + verdict["lost"][DEPTH] == 100


def test_a_disk_that_fails_is_reported_and_no_episode_is_claimed(tmp_path):
    (tmp_path / "a.mcap.partial").symlink_to("/dev/full")
    take = Take(tmp_path / "a.mcap")
    take.feed(40)
    verdict = take.save()
    assert verdict["episode"] is None
    assert verdict["problems"][0].startswith("was not saved: No space left on device")
    assert not take.path.exists()


def test_a_frozen_camera_and_missed_messages_are_reported(tmp_path):
    take = Take(tmp_path / "a.mcap", backend="emulated")
    take.feed(10)
    take.feed(20, frozen=["left_wrist"])
    take.recording.count_missed(interface.joint_states("left"), 2)
    verdict = take.save()
    frozen = "has cameras/left_wrist/color/image_raw/compressed frozen for 20 frames"
    assert (verdict["problems"], verdict["lost"]) == (
        [frozen, "lost 2 messages"],
        {"left/joint_states": 2},
    )
    assert inspect(take.path).problems == [frozen]


def test_ending_the_recorder_finishes_a_take_that_has_its_verdict(tmp_path):
    take = Take(tmp_path / "a.mcap")
    take.feed(10)
    take.conclude()
    take.recording.close(timeout=60)
    assert inspect(take.path).problems == []


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """A file that was still being written: its bytes, and the stamps in each of its chunks."""
    take = Take(tmp_path_factory.mktemp("take") / "a.mcap")
    take.feed(120)
    partial_file = take.path.with_suffix(".mcap.partial")
    eventually(partial_file.exists)
    assert "still being recorded" in eventually(
        lambda: partial_file.stat().st_size and recover(partial_file)
    )
    take.recording.close(timeout=60)
    with partial_file.open("rb") as file:
        return partial_file.read_bytes(), make_reader(file).get_summary().chunk_indexes


@pytest.mark.parametrize("seed", range(8))
def test_a_file_cut_anywhere_is_recovered_up_to_its_last_whole_chunk(interrupted, tmp_path, seed):
    data, chunks = interrupted
    rng = np.random.default_rng(seed)
    cut = rng.integers(chunks[0].chunk_start_offset + chunks[0].chunk_length, len(data))
    # A power cut can also leave zeros where data had not yet reached the disk.
    (tmp_path / "a.mcap.partial").write_bytes(data[:cut] + bytes(5000 * (seed % 2)))
    recover(tmp_path / "a.mcap.partial")
    (path,) = tmp_path.iterdir()
    whole = [chunk for chunk in chunks if chunk.chunk_start_offset + chunk.chunk_length <= cut]
    episode = EpisodeReader(path)
    assert episode.time_of(interface.VERDICT) == whole[-1].message_end_time
    assert (path.name, rescore(episode).stop_reason) == ("a.recovered.mcap", "incomplete")
    assert "is incomplete: it was recovered after a crash" in inspect(path).problems


def test_recover_leaves_alone_what_it_cannot_mend(interrupted, tmp_path):
    (tmp_path / "a.mcap.partial").write_bytes(interrupted[0][:100])
    (tmp_path / "b.mcap.partial").write_bytes(b"")
    assert instructmove("recover", tmp_path).stdout.count("was left alone") == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mcap.partial", "b.mcap.partial"]
