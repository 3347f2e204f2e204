"""Caps and weights of an export's sources, and each row's backend."""

import json
import os
import shlex
from collections import Counter

import click
import h5py
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from support.commands import command, contents
from support.export_sources import STEPS, lines_in, record
from support.exports import run
from support.paths import ROOT

TAKE = {"policy": "teleop/piper", "backend": "real", "success": None, "stop_reason": "kept"}
SHORT = {"joints": STEPS[:5], "frames": STEPS[:5]}
TASKS = {"pick_category": 5, "pick_spatial": 1, "place_a2b": 3}


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sim")
    for task, count in TASKS.items():
        for seed in range(count):
            record(folder, seed, task=task, instruction=f"{task} {seed}", **SHORT)
    return folder


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    for seed in (20, 21):
        record(folder, seed, **TAKE)
    return folder


def scenes_in(out):
    return [(line["task"], line["seed"]) for line in lines_in(out / "meta/sources.jsonl")]


def test_a_cap_is_even_across_tasks_and_a_subset_of_any_larger(sim, tmp_path):
    chosen = set()
    for cap, counts in [(2, [1, 1, 0]), (3, [1, 1, 1]), (5, [2, 1, 2]), (8, [4, 1, 3])]:
        said, _ = run(out := tmp_path / str(cap), sim, "--cap", sim, cap)
        tasks = Counter(task for task, _ in scenes_in(out))
        assert [tasks[task] for task in TASKS] == counts
        assert chosen < (chosen := set(scenes_in(out)))
        assert f"{9 - cap} over --cap" in said
        assert "Warning" not in said


def test_a_cap_takes_from_each_of_a_sources_runs_and_leaves_other_sources(real, tmp_path):
    for seed in (0, 1, 2, 10, 11):
        record(tmp_path / f"days/{seed // 10}", seed, **SHORT)
    said, seeds = run(tmp_path / "out", tmp_path / "days", real, "--cap", tmp_path / "days", 3)
    assert seeds == [0, 1, 10, 20, 21]
    assert f"{real}: 2 episodes; 66.7% of the rows, 40.0% of the episodes" in said


def test_a_cap_above_what_there_is_says_so(real, tmp_path):
    said, seeds = run(tmp_path / "out", real, "--cap", f"{real}/.", 200)
    assert seeds == [20, 21]
    assert f"Warning: {real} has only 2 to export, under its cap of 200" in said


def test_another_of_its_task_takes_a_faulty_episodes_place_under_a_cap(tmp_path):
    for task in ("pick_category", "place_a2b"):
        for seed in range(3):
            is_faulty = (task, seed) == ("place_a2b", 0)
            record(
                tmp_path / "run", seed, task=task, **SHORT | ({"commands": ()} if is_faulty else {})
            )
    said, _ = run(tmp_path / "out", tmp_path / "run", "--cap", tmp_path / "run", 2)
    assert scenes_in(tmp_path / "out") == [("pick_category", 0), ("place_a2b", 1)]
    assert "3 over --cap; 1 faulty" in said


def test_shards_convert_only_what_a_cap_lets_in(sim, tmp_path):
    words = ["export", sim, "--format", "lerobot-v2.1", "--cap", sim, 4, "--out"]
    command(*words, tmp_path / "whole/out")
    command(*words, tmp_path / "out", "--shard", "1/2")
    assert len(list(tmp_path.glob(".out*/shards/parcels/*"))) == 2
    with pytest.raises(InstructMoveError, match="--cap"):
        command(*words[:-2], 5, "--out", tmp_path / "out", "--shard", "2/2")
    command(*words, tmp_path / "out", "--shard", "2/2")
    assert contents(tmp_path / "out") == contents(tmp_path / "whole/out")


def table_of(out):
    files = sorted(out.glob("data/*/*.parquet"))
    return pa.concat_tables(map(parquet.read_table, files)).to_pydict()


def video_of(out, format, episode):
    """The file of an episode's overhead images, and the seconds at which they begin in it."""
    key = "observation.images.cam_high"
    if format == "lerobot-v2.1":
        return out / f"videos/chunk-000/{key}/episode_{episode:06}.mp4", 0
    line = parquet.read_table(out / "meta/episodes/chunk-000").to_pylist()[episode]
    file, start = (line[f"videos/{key}/{name}"] for name in ("file_index", "from_timestamp"))
    return out / f"videos/{key}/chunk-000/file-{file:03}.mp4", start


@pytest.mark.parametrize("format", ["lerobot-v2.1", "lerobot-v3.0"])
def test_a_weight_repeats_rows_in_the_tables_and_statistics_and_shares_the_videos(
    sim, real, tmp_path, format
):
    record(
        third := tmp_path / "third", 30, backend="emulated", **SHORT | {"policy": "teleop/piper"}
    )
    mixing = "--cap", sim, 3, "--weight", real, 3, "--weight", third, 2
    said, seeds = run(out := tmp_path / "out", sim, real, third, *mixing, format=format)
    assert seeds == [0, 0, 0, 20, 21, 30, 20, 21, 30, 20, 21]
    repeats = [line.get("repeats") for line in lines_in(out / "meta/sources.jsonl")]
    assert repeats == [None] * 6 + [3, 4, 5, 3, 4]
    assert "Exported 11 episodes (92 frames" in said
    assert f"{real}: 2 episodes, 3 times each; 78.3% of the rows, 54.5% of the episodes" in said

    rows, info = table_of(out), json.loads((out / "meta/info.json").read_text())
    assert Counter(rows["backend"]) == {"sim": 12, "real": 72, "emulated": 8}
    assert rows["index"] == list(range(info["total_frames"]))
    assert info["features"]["backend"] == {"dtype": "string", "shape": [1], "names": None}
    stats = json.loads((out / "meta/stats.json").read_text())
    assert stats["action"]["mean"] == pytest.approx(np.mean(rows["action"], 0), abs=1e-6)
    assert stats["action"]["q50"] == pytest.approx(np.median(rows["action"], 0), abs=1e-6)

    videos = [video_of(out, format, episode) for episode in range(11)]
    assert len(set(videos)) == 11
    for episode, original in enumerate(repeats[6:], 6):
        assert videos[episode][0].samefile(videos[original][0])
        assert videos[episode][1] == videos[original][1]


def test_hdf5_repeats_are_links_made_after_padding_or_else_copies(sim, real, tmp_path, monkeypatch):
    mixing = sim, real, "--cap", sim, 1, "--weight", sim, 2
    out = tmp_path / "a/out"
    assert run(out, *mixing)[1] == [0, 20, 21, 0]
    assert (out / "episode_3.hdf5").samefile(out / "episode_0.hdf5")
    for episode, backend in enumerate(["sim", "real", "real", "sim"]):
        with h5py.File(out / f"episode_{episode}.hdf5") as file:
            assert (file.attrs["backend"], len(file["action"])) == (backend, 12)

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    run(copied := tmp_path / "b/out", *mixing)
    assert contents(copied) == contents(out)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--weight REAL 2.5", "for 2.5 to 1, give 5 and 2"),
        ("--weight REAL 0", "for fewer, use --cap"),
        ("--cap SIM 0", "0 is not in the range"),
        ("--cap SIM=3", "requires 2 arguments"),
        ("--cap SIM/episodes 3", "not among the sources"),
        ("--cap SIM 3 --cap SIM 4", "given twice"),
        ("--weight SIM 2 --weight REAL 2", "changes nothing"),
        ("--weight REAL 2 --task place_a2b", "no episode of its own.*of task pick_category"),
        ("--weight SIM 2 --task place_a2b", "changes nothing"),
    ],
)
def test_a_cap_or_weight_that_would_do_nothing_is_refused(sim, real, tmp_path, options, cause):
    words = options.replace("SIM", str(sim)).replace("REAL", str(real)).split()
    with pytest.raises((InstructMoveError, click.UsageError), match=cause):
        command("export", sim, real, "--format", "aloha-hdf5", "--out", tmp_path / "out", *words)
    assert not list(tmp_path.iterdir())


def test_files_of_one_folder_are_one_source_and_an_inner_folder_may_be_its_own(sim, tmp_path):
    run(tmp_path / "files", *sorted(sim.glob("episodes/*"))[:3])
    assert {line["source_index"] for line in lines_in(tmp_path / "files/meta/sources.jsonl")} == {0}
    for seed in (1, 2):
        record(tmp_path / f"all/{seed}", seed, **SHORT)
    inner = tmp_path / "all/2"
    assert run(tmp_path / "out", inner, inner.parent, "--weight", inner, 2)[1] == [2, 1, 2]


def test_the_manuals_mixture_is_exported_as_it_is_written(sim, real, tmp_path, monkeypatch):
    text = (ROOT / "docs/extending.md").read_text("utf-8").split("## A mixture of data")[1]
    (tmp_path / "runs").mkdir()
    for name, folder in {"sim": sim, "real": real}.items():
        (tmp_path / "runs" / name).symlink_to(folder)
    monkeypatch.chdir(tmp_path)
    said = command(*shlex.split(text.split("```")[1].replace("\\\n", ""))[2:])
    assert "runs/real: 2 episodes, 5 times each; 76.9% of the rows, 52.6% of the episodes" in said
    assert "runs/sim has only 9 to export, under its cap of 2,000" in said
    assert Manifest.read(tmp_path / "data/mixed").cameras == ("overhead", "left_wrist")
