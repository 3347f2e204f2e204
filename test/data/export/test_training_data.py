"""By default, an export holds only what a policy should learn from."""

import getpass
import json
import shutil
from contextlib import closing
from importlib.metadata import version

import h5py
import numpy as np
import pytest

from instructmove_ros import __version__, interface
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.recording.following_check import following_problem
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.validation import inspect
from instructmove_ros.data.recording.writer import EpisodeWriter
from support.commands import instructmove
from support.export_sources import START, lines_in, number_in, record
from support.exports import as_hdf5, run

TAKE = {"policy": "teleop/piper", "stop_reason": "kept"}


def lasting(seconds):
    steps = np.arange(round(30 * seconds) + 1) / 30
    return {"joints": steps, "frames": steps, "size": (32, 24)}


def moved(runs, folder):
    """Copies of the recordings, without their run folders."""
    folder.mkdir()
    for file in runs.rglob("*.mcap"):
        shutil.copy(file, folder)
    return folder


def test_only_demonstrations_are_taken_wherever_the_files_lie(tmp_path):
    runs = tmp_path / "runs"
    record(runs / "demos", 0, facts={"mode": "demonstrations"})
    record(runs / "demos", 1)  # As the first release wrote them, like the next.
    record(runs / "old", 2, stop_reason="decided")
    record(runs / "trials", 3, facts={"mode": "batch"})
    record(runs / "trials", 4, facts={"mode": "batch"}, language="absent")
    (runs / "trials/run.json").write_text('{"mode": "batch"}')
    record(runs / "served", 5, policy="openpi://gpu:8000")
    record(runs / "deployed", 6, task="own", policy="a:B", success=None, stop_reason="kept")
    record(runs / "demos", 7, wording="unseen")
    record(runs / "demos", 8, task="robofollow/1/L2")
    for number, source in enumerate((runs, moved(runs, tmp_path / "moved"))):
        said, seeds = run(tmp_path / f"usual{number}", source)
        assert seeds == [0, 1]
        assert "4 from an evaluation (see --include trials)" in said
    for options, expected in {
        "--include trials": {0, 1, 2, 3, 5},
        "--include trials,controls": {0, 1, 2, 3, 4, 5},
        "--verdict unknown": {6},
        "--task robofollow/1/L2": {8},
        "--include all --verdict all": set(range(9)),
    }.items():
        assert set(run(tmp_path / options.replace("/", ""), runs, *options.split())[1]) == expected


def test_a_moved_trial_of_the_expert_is_no_demonstration(demonstration, tmp_path):
    options = "--episodes", 1, "--record", "--no-baseline", "--resolution", "16x16"
    instructmove("evaluate", *options, "--out", tmp_path / "run")
    folder = moved(tmp_path / "run", tmp_path / "moved")
    shutil.copy(demonstration[1], folder)
    said, _ = run(tmp_path / "out", folder, "--size", "16x16")
    assert "Exported 1 episode " in said
    assert "Left out 1: 1 from an evaluation" in said


def test_the_time_limit_vouches_for_no_take(tmp_path):
    late, wrong = TAKE | {"stop_reason": "time_limit"}, {"wrong_objects": ("mug",)}
    for seed, fields in enumerate(
        [
            late,
            late | wrong | {"success": False},
            late | wrong,
            late | {"success": False},
            late | {"success": None},
            TAKE | wrong | {"success": False},
            TAKE | wrong | {"success": False, "tracking": "rgbd"},
            TAKE | {"success": False},
        ]
    ):
        record(tmp_path / "run", seed, **fields)
    assert run(tmp_path / "a", tmp_path / "run")[1] == [0, 6, 7]
    assert run(tmp_path / "b", moved(tmp_path / "run", tmp_path / "moved"))[1] == [0, 6, 7]


def reach(arm, seconds):
    return arm.home + np.eye(len(arm.home))[0] * 0.5 * np.clip(seconds, 0, 1)


def test_a_take_whose_commands_were_refused_is_damaged_and_never_exported(tmp_path):
    fields = lasting(2) | TAKE | {"state": lambda arm, _: arm.home, "command": reach}
    stored = record(tmp_path / "run", 0, **fields)
    problem = "has commands that the left arm did not follow from 0.2 s"
    assert problem in inspect(stored).problems
    record(tmp_path / "run", 500)
    said, seeds = run(tmp_path / "out", tmp_path / "run", "--verdict", "all")
    assert (seeds, problem in said) == ([500], True)
    assert [(span.low, span.high) for span in Manifest.read(tmp_path / "out").seeds] == [(500, 500)]

    episode = EpisodeReader(stored)
    topics = [interface.joint_states("left"), interface.joint_command("left")]
    with closing(EpisodeWriter(tmp_path / "a.mcap", episode.spec, START, episode.config)) as writer:
        for topic, stamp, data in episode.stamped(topics):
            writer.write(topic, data, stamp)
        verdict = writer.finish(episode.text(interface.VERDICT), START + 2 * 10**9)
    assert problem in json.loads(verdict)["problems"]


def test_a_generated_demonstration_may_be_held_off_its_commands(tmp_path):
    held = lasting(1) | {"state": gripping(0), "command": gripping(0.1)}  # As in a spoiled grasp.
    record(tmp_path / "run", 0, facts={"mode": "demonstrations"}, **held)
    record(tmp_path / "run", 1, facts={"mode": "live"}, **held)
    assert run(tmp_path / "out", tmp_path / "run")[1] == [0]


def gripping(opening):
    return lambda arm, _: np.append(arm.home[:-1], opening)


@pytest.mark.parametrize(
    ("state", "command", "follows"),
    [
        pytest.param(lambda arm, t: reach(arm, t - 0.4), reach, True, id="late"),
        pytest.param(lambda arm, t: reach(arm, t / 5), reach, True, id="slow"),
        pytest.param(lambda arm, t: reach(arm, min(t, 0.85)), reach, True, id="touching"),
        pytest.param(gripping(0.08), gripping(0), True, id="holding"),
        pytest.param(gripping(0.07), gripping(0.1), True, id="narrower gripper"),
        pytest.param(lambda arm, t: reach(arm, min(t, 0.5)), reach, False, id="refused later"),
        pytest.param(lambda arm, _: arm.home, lambda arm, t: reach(arm, t / 20), False, id="small"),
        pytest.param(gripping(0.1), gripping(0), False, id="never closes"),
        pytest.param(gripping(0), gripping(0.1), False, id="never opens"),
    ],
)
def test_following_allows_for_lag_contact_and_noise(robot, state, command, follows):
    arm, times = robot.arms["left"], np.arange(600) / 200
    noise = np.random.default_rng(0).normal(0, [0.001] * 6 + [1e-4], (len(times), 7))
    states = [(round(t * 1e9), state(arm, t) + n) for t, n in zip(times, noise, strict=True)]
    commands = [(round(t * 1e9), command(arm, t)) for t in times]
    assert (following_problem(arm, states, commands) is None) == follows


def test_a_clock_that_jumped_by_years_is_not_sampled(robot):
    arm = robot.arms["left"]
    assert following_problem(arm, [(0, arm.home), (START, arm.home)], [(0, reach(arm, 1))]) is None


@pytest.mark.parametrize("noise", [0, 0.003])
def test_idle_ends_are_trimmed_and_images_go_with_their_rows(tmp_path, noise):
    random = np.random.default_rng(0)

    def position(arm, t):
        """At rest for 3 s, and then two reaches with a pause between, and rest from 6 s on."""
        shake = random.normal(0, noise, 7) * ([1] * 6 + [0.1]) + 30 * noise * (round(t * 30) == 40)
        return reach(arm, t - 3) + reach(arm, t - 5) - arm.home + shake

    file = record(tmp_path / "a", **lasting(8), state=position, command=position)
    found = as_hdf5(file)
    shown = np.array([number_in(pixels) for pixels in found["cam_high"]])
    assert 90 - 10 <= shown[0] <= 90 - 5
    assert 180 + 20 <= shown[-1] <= 180 + 27
    assert (np.diff(shown) == 1).all()
    travel = 0.5 * (np.clip(shown / 30 - 3, 0, 1) + np.clip(shown / 30 - 5, 0, 1))
    assert found["qpos"][:, 0] - found["qpos"][0, 0] == pytest.approx(travel, abs=0.02)
    (line,) = lines_in(file.parent / "out/meta/sources.jsonl")
    assert (line["start"] - START) / 1e9 == pytest.approx(shown[0] / 30)
    assert (line["length"], line["trimmed"]) == (len(shown), 240 - len(shown))
    assert "(240 frames" in run(tmp_path / "whole", file, "--keep-idle")[0]


def test_a_grippers_motion_is_not_idle(tmp_path):
    def closing_in(arm, t):
        return np.append(arm.home[:-1], np.interp(t, [1, 1.5], [0.03, 0.02]))

    found = as_hdf5(record(tmp_path, **lasting(3), state=closing_in, command=closing_in))
    assert found["action"][[0, -1], 6] == pytest.approx([0.03, 0.02])
    assert len(found["action"]) < 50


def test_hdf5_episodes_stack_and_a_shards_copy_stays_as_it_was(tmp_path):
    for seed, seconds in enumerate((0.3, 0.5)):
        record(tmp_path / "run", seed, **lasting(seconds))
    out = tmp_path / "out"
    instructmove(
        "export",
        tmp_path / "run",
        "--format",
        "aloha-hdf5",
        "--out",
        out,
        "--depth",
        "--shard",
        "1/2",
    )
    (parcel,) = tmp_path.glob(".out*/shards/parcels/*/episode.hdf5")
    (tmp_path / "link").hardlink_to(parcel)
    before = parcel.read_bytes()
    run(out, tmp_path / "run", "--depth")
    assert (tmp_path / "link").read_bytes() == before
    with h5py.File(out / "episode_0.hdf5") as short, h5py.File(out / "episode_1.hdf5") as long:
        assert [file.attrs["length"] for file in (short, long)] == [9, 15]
        for name in ("qpos", "qvel", "effort", "images/cam_high", "depths/cam_left_wrist"):
            assert np.stack([file[f"observations/{name}"] for file in (short, long)]).shape[1] == 15
        assert (short["action"][9:] == short["action"][8]).all()
        assert not short["observations/qvel"][9:].any()
        assert [number_in(p) for p in short["observations/images/cam_high"][7:]] == [7] + [8] * 7
    assert [line["length"] for line in lines_in(out / "meta/sources.jsonl")] == [9, 15]


@pytest.mark.parametrize("format", ["lerobot-v2.1", "lerobot-v3.0", "aloha-hdf5"])
def test_an_export_names_versions_and_no_path_or_user(tmp_path, monkeypatch, format):
    monkeypatch.setattr(getpass, "getuser", lambda: "Marguerite")
    made_by = {"instructmove_ros": "0.0.1", "mujoco": "2.3.7"}
    record(tmp_path / "disk/marguerite/day1", 0, facts=made_by)
    record(tmp_path / "disk/shared", 1)
    run(out := tmp_path / "out", tmp_path / "disk", record(tmp_path / "lone", 2), format=format)
    sources = lines_in(out / "meta/sources.jsonl")
    assert [line["source"].removesuffix(".mcap") for line in sources] == [
        "day1/episodes/pick_category-000000",
        "disk/shared/episodes/pick_category-000001",
        "pick_category-000002",
    ]
    everything = b"".join(file.read_bytes() for file in out.rglob("*") if file.is_file())
    for private in ("marguerite", tmp_path.name, str(tmp_path.parent)):
        assert private.encode() not in everything
    assert sources[0]["versions"] == made_by
    ours = json.loads((out / "meta/versions.json").read_text())
    assert (ours["instructmove_ros"], ours["mujoco"]) == (__version__, version("mujoco"))


def test_recovering_leaves_others_files_alone(demonstration, tmp_path):
    shutil.copy(demonstration[1], tmp_path / "a.mcap.partial")
    others = [tmp_path / name for name in ("a.mcap", "a.recovered.mcap", "b.mcap.partial")]
    for file in others:
        file.write_text("mine")
    assert "a.recovered2.mcap holds" in instructmove("recover", tmp_path).stdout
    assert [file.read_text() for file in others] == ["mine"] * 3
