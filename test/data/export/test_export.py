"""What the three formats hold."""

import json

import numpy as np
import pytest
from pyarrow import parquet

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.export import lerobot_v2, lerobot_v3
from instructmove_ros.data.export.exporter import ExportOptions, export
from instructmove_ros.data.export.instructions import read_instructions
from instructmove_ros.data.export.statistics import RunningStatistics
from instructmove_ros.data.images import letterbox, mosaic
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.errors import InstructMoveError
from support.export_sources import (
    DEPTH,
    START,
    columns_in,
    frames_in,
    lines_in,
    number_in,
    record,
    record_orchard,
)
from support.exports import as_hdf5

KEYS = ("cam_high", "cam_left_wrist", "cam_right_wrist")


def test_a_demonstration_exports_its_commands_row_for_row(demonstration, tmp_path, robot):
    folder, file = demonstration
    totals = export([folder], tmp_path, ExportOptions("lerobot-v2.1"), print)
    episode, rows = (
        EpisodeReader(file),
        columns_in(tmp_path / "data/chunk-000/episode_000000.parquet"),
    )
    for name, arm in robot.arms.items():
        for column, kind in (
            ("action", interface.joint_command),
            ("observation.state", interface.joint_states),
        ):
            recorded = [
                messages.read_joints(*m, arm.joint_names)[0] for m in episode.messages([kind(name)])
            ]
            unanswered = column != "action"
            expected = np.array(recorded[: len(recorded) - unanswered])
            assert rows[column][:, arm.span] == pytest.approx(expected, abs=1e-6)
    assert (totals.episodes, totals.frames) == (1, len(expected))
    assert lines_in(tmp_path / "meta/tasks.jsonl")[0]["task"] == episode.spec.instruction
    manifest = Manifest.read(tmp_path)
    assert (manifest.image_size, manifest.camera_sizes) == ((160, 120), ((160, 120),))
    assert manifest.action.high == tuple(rows["action"].max(0))
    assert [(s.task, s.split, s.low, s.high) for s in manifest.seeds] == [
        ("place_a2b", "seen", 0, 0)
    ]
    assert manifest.state.low == tuple(rows["observation.state"].min(0))
    assert (tmp_path / "recipes/openpi_recipe.py").exists()


def test_v2_files_are_where_its_info_says_and_frames_match_actions(tmp_path, monkeypatch):
    monkeypatch.setattr(lerobot_v2, "CHUNK", 2)
    for seed, instruction in enumerate(["lift the é", "lift the cup", "lift the é"]):
        record(tmp_path / "run", seed, instruction=instruction)
    out = tmp_path / "out"
    export([tmp_path / "run"], out, ExportOptions("lerobot-v2.1", mosaic=True), print)
    info = json.loads((out / "meta/info.json").read_text())
    totals = [info[f"total_{name}"] for name in ("episodes", "frames", "tasks", "videos", "chunks")]
    assert totals == [3, 36, 2, 12, 2]
    assert info["features"]["observation.images.cam_concatenated"]["shape"] == [384, 320, 3]
    where = {"episode_chunk": 1, "episode_index": 2}
    rows = columns_in(out / info["data_path"].format(**where))
    assert set(rows) == {name for name, f in info["features"].items() if f["dtype"] != "video"}
    assert list(rows["index"]) == list(range(24, 36))
    assert set(rows["language_instruction"]) == {"lift the é"}
    assert set(rows["task_index"]) == set(rows["annotation.human.task_description"]) == {0}
    stats = lines_in(out / "meta/episodes_stats.jsonl")[2]["stats"]
    assert stats["action"]["std"] == pytest.approx(np.maximum(rows["action"].std(0), 0.01))
    for channel, key in enumerate(f"observation.images.{key}" for key in KEYS):
        frames = frames_in(out / info["video_path"].format(video_key=key, **where))
        times, images = zip(*frames, strict=True)
        assert times == pytest.approx(rows["timestamp"], abs=1e-6)
        assert [number_in(p) / 300 + 0.5 for p in images] == pytest.approx(rows["action"][:, 0])
        assert images[0][40, 32] == pytest.approx(255 * np.eye(3)[channel], abs=8)
        assert np.shape(stats[key]["mean"]) == (3, 1, 1)
        assert np.argmax(stats[key]["mean"]) == channel


def test_v3_episodes_share_files_until_those_are_full(tmp_path, monkeypatch):
    monkeypatch.setattr(lerobot_v3, "_MAX_SECONDS", 1)
    for seed, steps in enumerate([np.arange(n) / 30 for n in (12, 16, 10)]):
        record(tmp_path / "run", seed, joints=steps, frames=steps)
    out = tmp_path / "out"
    export([tmp_path / "run"], out, ExportOptions("lerobot-v3.0"), print)
    info = json.loads((out / "meta/info.json").read_text())
    episodes = parquet.read_table(out / "meta/episodes").to_pylist()
    assert [(e["data/file_index"], e["dataset_to_index"]) for e in episodes] == [
        (0, 11),
        (0, 26),
        (1, 35),
    ]
    key, actions = "observation.images.cam_high", []
    for line in episodes:
        where = {"chunk_index": 0, "file_index": line[f"videos/{key}/file_index"]}
        rows = columns_in(out / info["data_path"].format(**where))
        own = rows["episode_index"] == line["episode_index"]
        frames = frames_in(out / info["video_path"].format(video_key=key, **where))
        for time, action in zip(rows["timestamp"][own], rows["action"][own], strict=True):
            time += line[f"videos/{key}/from_timestamp"]
            (shown,) = (pixels for at, pixels in frames if abs(at - time) < 1e-4)
            assert number_in(shown) / 300 + 0.5 == pytest.approx(action[0])
            actions.append(action)
    stats = json.loads((out / "meta/stats.json").read_text())["action"]
    moving = np.ptp(actions, axis=0) > 0.01
    assert stats["q99"] == pytest.approx(np.quantile(actions, 0.99, axis=0) + 0.02 * ~moving)
    # A trainer divides by these, also for the joints that never moved.
    assert not moving.all()
    assert stats["std"] == pytest.approx(np.where(moving, np.std(actions, axis=0), 0.01))
    for low, high in (("min", "max"), ("q01", "q99"), ("q10", "q90")):
        assert np.subtract(stats[high], stats[low]).min() == pytest.approx(0.04)
    assert stats["count"] == [35]
    tasks = parquet.read_table(out / "meta/tasks.parquet")
    assert tasks.schema.pandas_metadata["index_columns"] == ["task"]
    assert tasks["task"].to_pylist() == [line["tasks"][0] for line in episodes]


def test_statistics_of_many_rows_match_numpys():
    rows = np.random.default_rng(0).normal([0, 1e4], [1, 0.01], (100_000, 2))
    rows, tally = rows[np.argsort(rows[:, 0])], RunningStatistics(2)
    for part in np.split(rows, 20):
        tally.add(part, len(part))
    stats = tally.summary((-1,), quantiles=True)
    assert stats["std"] == pytest.approx(rows.std(0))
    assert stats["mean"] == pytest.approx(rows.mean(0))
    assert (rows[:, 0] < stats["q01"][0]).mean() == pytest.approx(0.01, abs=0.002)
    assert (rows[:, 0] < stats["q99"][0]).mean() == pytest.approx(0.99, abs=0.002)


def test_hdf5_holds_the_shared_image_path_and_depth_in_millimetres(tmp_path):
    file = record(tmp_path / "run", backend="real", policy="teleop/piper")
    settings = {"size": (32, 32), "mosaic": True, "depth": True, "gripper": "closed_fraction"}
    found = as_hdf5(file, **settings)
    assert (found["sim"], found["rate"], found["instruction"]) == (False, 30, "pick up thing 0")
    assert found["qpos"][:, [6, 13]] == pytest.approx(0.75)
    assert found["qvel"][0] == pytest.approx(2 * [*[0.1] * 6, -1])
    native = as_hdf5(tmp_path / "run")
    views = [letterbox(native[key][5], (32, 32)) for key in KEYS]
    assert np.array_equal([found[key][5] for key in KEYS], views)
    assert np.array_equal(found["cam_concatenated"][5], mosaic(*views))
    depth = found["depths/cam_high"][5]
    assert set(depth.ravel()) == {DEPTH, 3 * DEPTH}
    assert depth.shape == (24, 32)


def test_the_franka_takes_alohas_camera_names(tmp_path):
    found = as_hdf5(record(tmp_path, robot="franka"))
    assert found["action"].shape == (12, 8)
    assert [found[key][0, 40, 32].argmax() for key in KEYS] == [0, 2, 1]


@pytest.mark.parametrize("camera_rate", [15, 30])
def test_real_streams_give_the_latest_readings_and_skip_no_frame(tmp_path, camera_rate):
    frames = 0.012 + np.arange(camera_rate) / camera_rate
    frames += np.random.default_rng(1).uniform(-0.002, 0.002, camera_rate)
    file = record(tmp_path, joints=np.arange(200) / 200, frames=frames)
    found = as_hdf5(file)
    start = lines_in(file.parent / "out/meta/sources.jsonl")[0]["start"]
    at = (start - START) / 1e9 + np.arange(len(found["qpos"])) / 30
    age = at - 10 * found["qpos"][:, 0]
    assert -2e-4 < age.min() <= age.max() < 0.005
    assert found["action"][:, 0] == pytest.approx(found["qpos"][:, 0] + 0.5)
    shown = np.array([number_in(pixels) for pixels in found["cam_high"]])
    assert list(shown) == [row * camera_rate // 30 for row in range(len(at))]
    assert (frames[shown] < at + 2e-4).all()


def test_partial_commands_keep_the_other_targets_and_refused_ones_do_nothing(tmp_path):
    sent = [(2, "left_gripper", 0.05), (4, "left_joint1", 0.3), (6, "left_joint1", np.nan)]
    sent += [(7, "left_elbow", 0.1), (8, "left_gripper", 0.5), (11, "left_joint1", 0.2)]
    topic = interface.joint_command("left")
    extra = [(k / 30, topic, messages.joints(0, [name], np.array([x]))) for k, name, x in sent]
    found = as_hdf5(record(tmp_path, commands=(), extra=extra))
    assert found["action"][:, 0] == pytest.approx([0] * 4 + [0.3] * 7 + [0.2])
    assert found["action"][:, 6] == pytest.approx([0.025] * 2 + [0.05] * 6 + [0.1] * 4)
    assert (found["action"][:, 7:] == found["qpos"][0, 7:]).all()


def test_without_commands_the_action_is_the_leader(tmp_path):
    found = as_hdf5(record(tmp_path, command_topic=interface.leader_states))
    assert found["action"][:, 0] == pytest.approx(found["qpos"][:, 0] + 0.5)


@pytest.mark.parametrize("rate", [10, 50])
def test_another_rate_interpolates_commands_but_never_readings(tmp_path, rate):
    found = as_hdf5(record(tmp_path), rate=rate)
    rows = np.arange(11 * rate // 30 + 1)
    assert found["action"][:, 0] == pytest.approx(0.5 + rows / rate / 10)
    assert found["qpos"][:, 0] == pytest.approx(rows * 30 // rate / 300)
    assert [number_in(pixels) for pixels in found["cam_high"]] == list(rows * 30 // rate)


@pytest.mark.parametrize("name", ["dual_piperx", "franka"])
def test_roboorchard_actions_move_back_to_the_observation_they_answered(tmp_path, name):
    facts = {"instruction": "Grab the peach", "task_success": 1.0}
    found = as_hdf5(record_orchard(tmp_path / "env0_data.mcap", facts, robot=name), depth=True)
    assert found["instruction"] == "Grab the peach"
    assert found["qpos"][:, 0] == pytest.approx(np.arange(9) / 100)
    assert found["action"][:, 0] == pytest.approx(0.5 + np.arange(1, 10) / 100)
    assert (found["qpos"][0, -1], found["action"][0, -1]) == pytest.approx((0.04, 0.06))
    assert [number_in(pixels) for pixels in found["cam_high"]] == list(range(9))
    assert [found[key][0, 40, 32].argmax() for key in KEYS] == [0, 1, 2]
    assert list(found["depths/cam_high"][0, :2, 0]) == [0, DEPTH]


def test_roboorchard_demonstrations_take_their_instructions_from_a_list(tmp_path):
    file = record_orchard(tmp_path / "data/a/env0_data.mcap", {"task_success": 1.0})
    with pytest.raises(InstructMoveError, match="1 with no instruction"):
        as_hdf5(file)
    listing = tmp_path / "list.json"
    listing.write_text('[{"mcap_path": "data/a/env0_data.mcap", "instruction": " Lift\\u00a0it"}]')
    assert as_hdf5(file, instructions=read_instructions(listing))["instruction"] == "Lift it"
    entry = '{"mcap_path": "a", "instruction": "Lift it"}'
    for text, cause in {
        '{"a": 1}': "must be a JSON list",
        f"[\n{entry},]": "is not JSON .* line 2",
        f'[{entry}, {{"mcap_path": "b"}}]': "entry 2: it has no text as its instruction",
        f"[{entry}, {entry.replace('Lift', 'Drop')}]": "entry 2: .* has another instruction",
    }.items():
        listing.write_text(text)
        with pytest.raises(InstructMoveError, match=cause):
            read_instructions(listing)
