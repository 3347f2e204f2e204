"""What export leaves out, what it refuses, and what an interruption leaves behind."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.export.exporter import FORMATS
from instructmove_ros.data.export.staging import staged_dataset
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.errors import InstructMoveError
from support.commands import COMMAND, instructmove
from support.export_sources import STEPS, record, record_orchard
from support.exports import run


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = tmp_path_factory.mktemp("lab")
    sim, real = lab / "protocol/a/seen", lab / "rig"
    first = record(sim, 0)
    record(sim, 1, success=False)
    record(sim, 2, task="place_a2b")
    record(sim, 3).unlink()
    record(sim, 8, split="unseen_instance")
    shutil.copy(first, first.with_suffix(".recovered.mcap"))
    shutil.copy(first, first.with_name("stray.mcap"))
    shutil.copy(first, first.with_suffix(".mcap.partial"))
    with (sim / "results.jsonl").open("a") as results:
        results.write('{"format": 1, "ta')
    take = {"policy": "teleop/piper", "backend": "real", "success": None, "size": (32, 24)}
    record(real, 4, stop_reason="kept", **take)
    record(real, 5, stop_reason="discarded", line={"stop_reason": "kept"}, **take)
    record(real, 6, stop_reason="kept", damaged=True, **take)
    record(real, 7, task="own", stop_reason="kept", **take | {"policy": "openpi://server:8000"})
    return lab


def test_by_default_successes_and_kept_takes_are_exported_and_the_rest_counted(lab, tmp_path):
    said, seeds = run(tmp_path, lab)
    assert seeds == [0, 2, 4, 5]
    for words in (
        "Exported 4 episodes (48 frames at 30 Hz)",
        "Left out 8: ",
        "1 with no recording",
        "1 with the verdict failure",
        "1 from a deployment (see --verdict unknown)",
        "1 cut short by a crash",
        "1 not listed in results.jsonl",
        "1 unfinished",
        "1 damaged",
        "1 with held-out objects (see --include held-out)",
    ):
        assert words in said
    manifest = Manifest.read(tmp_path)
    assert (manifest.image_size, manifest.camera_sizes) == ((32, 24), ((32, 24), (64, 48)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--task place_a2b", [2]),
        ("--split seen --verdict success", [0, 2]),
        ("--split unseen_instance", [8]),
        ("--include held-out", [0, 8, 2, 4, 5]),
        ("--verdict failure,kept", [1, 4, 5]),
        ("--verdict all", [0, 1, 2, 7, 4, 5]),
    ],
)
def test_filters(lab, tmp_path, options, expected):
    assert run(tmp_path, lab, *options.split())[1] == expected


def test_an_episode_counts_once_and_a_lone_file_goes_by_its_own_verdict(lab, tmp_path):
    restored = lab / "rig/episodes/pick_category-000005.mcap"
    copies = [shutil.copy(file, tmp_path) for file in sorted(lab.glob("rig/episodes/pick*"))[:2]]
    said, seeds = run(tmp_path / "out", restored, *copies, lab / "rig")
    assert seeds == [5, 4]
    assert "2 given twice" in said
    assert "1 discarded" in said


def test_an_operators_word_goes_before_the_judges(tmp_path):
    folder, lines = tmp_path / "run", []
    for seed, outcome in enumerate([None, "failure", "void"]):
        line = json.loads(EpisodeReader(record(folder, seed)).text(interface.VERDICT))
        lines.append(line | {"override": outcome and {"outcome": outcome, "reason": "seen by eye"}})
    (folder / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert run(tmp_path / "usual", folder)[1] == [0]
    assert run(tmp_path / "all", folder, "--verdict", "all")[1] == [0, 1]


def test_a_faulty_episode_is_left_out_by_name_and_the_others_close_up(tmp_path):
    folder, slow = tmp_path / "run", np.arange(31) / 10
    junk = interface.compressed_color("overhead"), messages.jpeg(0, "", np.ones(9, np.uint8))
    faults = {
        record(folder, 0, frames=STEPS[[0, 1, 11, 12]]): "has a gap of 0.33 s in colour from",
        record(folder, 2, joints=STEPS[:3]): "has a gap of 0.33 s in joint states of the left",
        record(folder, 3, commands=()): "has no commands",
        record(folder, 4, joints=slow, frames=slow, commands=slow[:2]): "has a gap in the commands",
        record(folder, 5, frames=()): "has no images from overhead",
        record(folder, 6, extra=[(0.19, *junk)], frames=STEPS[::4]): "has an image from overhead",
        record(folder, 7, joints=STEPS[:1], frames=STEPS[:1], commands=[0]): "is shorter than",
        (cut := record(folder, 8)): "is cut short",
    }
    os.truncate(cut, 2000)
    record(folder, 1)
    said, seeds = run(
        tmp_path / "out", folder / "episodes", "--max-gap", 0.25, format="lerobot-v2.1"
    )
    assert seeds == [1]
    assert [file.name for file in tmp_path.glob("out/data/*/*")] == ["episode_000000.parquet"]
    for file, fault in faults.items():
        assert f"{file} {fault}" in said
    assert run(tmp_path / "lenient", next(iter(faults)))[1] == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--size 33x32", "even width and height"),
        ("--verdict good", "unknown verdict 'good'"),
        ("--include best", "unknown kind to include 'best'"),
        ("--task place", "nothing to export.* of task pick_category"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(lab, tmp_path, options, message):
    with pytest.raises(InstructMoveError, match=message):
        run(tmp_path / "out", lab, *options.split(), format="lerobot-v3.0")
    assert not any(tmp_path.iterdir())


def test_robots_are_not_mixed(lab, tmp_path):
    with pytest.raises(InstructMoveError, match=r"dual_piperx .* and franka"):
        run(tmp_path / "out", lab, record(tmp_path, robot="franka"))
    facts = {"instruction": "Grab it", "task_success": 1}
    droid = record_orchard(tmp_path / "droid.mcap", facts, robot="franka", fingers=1)
    with pytest.raises(InstructMoveError, match="nothing to export; left out 1: 1 faulty"):
        run(tmp_path / "out", droid)


def test_a_folder_in_use_is_left_alone(lab, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InstructMoveError, match="not an empty folder"):
        run(tmp_path, lab)
    with staged_dataset(tmp_path / "out") as folder:
        (folder / "first").touch()
        with pytest.raises(InstructMoveError, match="being written by another export"):
            run(tmp_path / "out", lab)
    assert {path.name for path in tmp_path.rglob("*")} == {"notes", "out", "first"}


@pytest.mark.parametrize("format", FORMATS)
def test_a_refused_write_ends_it_and_leaves_nothing(lab, tmp_path, format):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000 if "hdf5" in format else 1500, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            run(tmp_path / "out", lab, format=format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_export_leaves_no_dataset_and_can_be_run_again(lab, tmp_path, how):
    out, options = tmp_path / "out", ["--size", "480x480", "--format", "lerobot-v3.0"]
    with subprocess.Popen([*COMMAND, "export", lab, *options, "--out", out]) as process:
        deadline = time.monotonic() + 120
        while not any(tmp_path.glob(".*/dataset/videos")) and time.monotonic() < deadline:
            time.sleep(0.005)
        process.send_signal(how)
        assert process.wait(60) == (130 if how == signal.SIGINT else -how)
    assert not out.exists()
    assert not any(tmp_path.rglob("info.json"))
    assert run(out, lab, format="lerobot-v3.0")[1] == [0, 2, 4, 5]
    assert list(tmp_path.iterdir()) == [out]


def test_workers_make_the_same_bytes(lab, tmp_path):
    one, two = tmp_path / "1/out", tmp_path / "2/out"
    run(one, lab, format="lerobot-v3.0")
    instructmove("export", lab, "--format", "lerobot-v3.0", "--out", two, "--workers", 2)
    files = [
        {p.relative_to(out): p.read_bytes() for p in out.rglob("*.*") if p.is_file()}
        for out in (one, two)
    ]
    assert len(files[0]) > 8
    assert files[0] == files[1]
