"""Caps and weights of an export's sources, and each row's backend."""

from collections import Counter

import pytest

from instructmove_ros.errors import InstructMoveError
from support.commands import command, contents
from support.export_sources import STEPS, lines_in, record
from support.exports import run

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
