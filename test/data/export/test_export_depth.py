"""Exported depth, poses and intrinsics describe the world, and are what a policy is given."""

import json
import shlex
from functools import partial

import av
import h5py
import numpy as np
import pytest
from pyarrow import parquet

from instructmove_ros import interface
from instructmove_ros.config import Config
from instructmove_ros.data import messages
from instructmove_ros.data.legacy_lenses import legacy_lenses
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.transforms import to_observation
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from support.commands import instructmove
from support.export_sources import STEPS, pose, record
from support.exports import run

V3 = "lerobot-v3.0"
ROBOT = load_robot("dual_piperx")


def exported(out, key, episode=0):
    """An episode's states, and one camera's depths, poses and intrinsics, from either format."""
    if (path := out / f"episode_{episode}.hdf5").exists():
        with h5py.File(path) as file:
            names = "qpos", *(f"{kind}/{key}" for kind in ("depths", "poses", "intrinsics"))
            return [file["observations"][name][()] for name in names]
    line = parquet.read_table(out / "meta/episodes").to_pylist()[episode]
    rows = parquet.read_table(out / "data", filters=[("episode_index", "=", episode)]).to_pydict()
    name = f"videos/observation.depths.{key}"
    with av.open(out / name / f"chunk-000/file-{line[f'{name}/file_index']:03d}.mp4") as video:
        start, end = (line[f"{name}/{edge}_timestamp"] - 1e-4 for edge in ("from", "to"))
        depths = [frame.to_ndarray() for frame in video.decode() if start <= frame.time < end]
    poses = np.reshape(rows[f"camera_pose.{key}"], (-1, 4, 4))
    intrinsics = np.reshape(rows[f"camera_intrinsics.{key}"], (-1, 3, 3))
    return np.array(rows["observation.state"]), np.array(depths), poses, intrinsics


def heights_of(depth, frame, matrix):
    """The world's z for each pixel that has a reading."""
    rows, columns = np.nonzero(depth)
    rays = np.linalg.solve(matrix, [columns, rows, np.ones_like(rows)])
    return frame[2, :3] @ (rays * depth[rows, columns] / 1000) + frame[2, 3]


@pytest.mark.parametrize(("format", "size"), [(V3, "160x120"), ("aloha-hdf5", "160x160")])
def test_unprojected_depth_has_the_table_at_zero(demonstration, tmp_path, format, size):
    out, moved = tmp_path / "out", 0
    run(out, demonstration[0], "--depth", "--rate", 3, "--size", size, format=format)
    for key in Manifest.read(out).camera_keys.values():
        _, depths, poses, intrinsics = exported(out, key)
        for heights in map(heights_of, depths, poses, intrinsics):
            assert (np.abs(heights) < 0.001).mean() > 0.1
            # Only the table's edge and the room are lower.
            assert ((heights < -0.001) & (heights > -0.02)).mean() < 0.01
        moved = max(moved, np.ptp(poses[:, :3, 3], axis=0).max())
    assert moved > 0.1


def noisy(folder, seed, lenses):
    """Records depth that is noise of up to 5 m. Returns the file, and its overhead images."""
    lens = lenses["overhead"]
    random = np.random.default_rng(seed)
    depth = random.integers(0, 5000, (lens.height, lens.width), np.uint16)
    # It comes between two others, so it is the latest for the row at 0.2 s alone.
    extra = [(0.19, interface.depth("overhead"), messages.image(0, "overhead", depth))]
    size, frames = (lens.width, lens.height), STEPS[[0, 4, 8, 12]]
    return record(folder, seed, lenses=lenses, size=size, frames=frames, extra=extra), depth


@pytest.mark.parametrize(
    ("format", "options"),
    [(V3, ""), (V3, "--size 50x50"), (V3, "--size 16x16"), ("aloha-hdf5", "--size 50x50")],
)
def test_a_policy_is_given_what_was_exported_from_each_rig(tmp_path, format, options):
    usual = {name: camera.intrinsics((64, 48)) for name, camera in ROBOT.cameras.items()}
    rigs = usual, legacy_lenses("dual_piperx", (128, 96))
    takes = [noisy(tmp_path / "run", seed, lenses) for seed, lenses in enumerate(rigs)]
    out = tmp_path / "out"
    run(out, tmp_path / "run", "--depth", "--crop", "--keep-idle", *options.split(), format=format)
    manifest = Manifest.read(out)
    for episode, ((file, depth), lenses) in enumerate(zip(takes, rigs, strict=True)):
        states, depths, poses, intrinsics = exported(out, "cam_high", episode)
        color = np.zeros((*depth.shape, 3), np.uint8)
        images = {name: CameraImage.of([color, depth], lens) for name, lens in lenses.items()}
        frames = [(0, Snapshot(0, states[6], states[6], {}, images))]
        robot = EpisodeReader(file).robot
        seen = to_observation(frames, "", 0, list(lenses), robot, manifest, (320, 240))
        assert np.array_equal(depths[6], seen.depths["overhead"])
        assert intrinsics[6] == pytest.approx(seen.intrinsics["overhead"])
        assert poses[6] == pytest.approx(seen.poses["overhead"], abs=1e-6)
        wrist = exported(out, "cam_left_wrist", episode)[2][6]
        assert wrist == pytest.approx(seen.poses["left_wrist"], abs=1e-6)
        if not options and not episode:
            assert np.array_equal(depths[6], depth * (depth < 4096))
        assert (depths.max() > 4095) == (format != V3)


def test_shards_and_repeats_keep_depth_and_poses(tmp_path):
    for seed in range(2):
        record(tmp_path / "run", seed, state=partial(pose, offset=seed / 10))
    record(tmp_path / "more", 2)
    options = tmp_path / "run", tmp_path / "more", "--depth", "--weight", tmp_path / "run", 2
    run(tmp_path / "whole", *options, format=V3)
    instructmove("export", *options, "--format", V3, "--out", tmp_path / "out", "--shard", "1/2")
    run(tmp_path / "out", *options, format=V3)
    for episode in range(5):
        found = exported(tmp_path / "out", "cam_left_wrist", episode)
        expected = exported(tmp_path / "whole", "cam_left_wrist", episode % 3)
        assert len(found[1]) == len(found[0])
        assert all(map(np.array_equal, found, expected))
    first, second = ((tmp_path / name / "meta/stats.json").read_text() for name in ("whole", "out"))
    assert json.loads(first) == json.loads(second)
    assert json.loads(first)["observation.depths.cam_high"]["max"] == [[[900]]]


def test_features_follow_the_cameras_and_the_recipes_leave_depth_out(tmp_path):
    record(tmp_path / "run", config=Config(cameras={"left_wrist": {"depth": False}}))
    out = tmp_path / "out"
    run(out, tmp_path / "run", "--depth", "--cameras", "overhead,left_wrist", format=V3)
    features = json.loads((out / "meta/info.json").read_text())["features"]
    kinds = "camera_pose", "camera_intrinsics", "observation.images"
    names = {f"{kind}.{key}" for kind in kinds for key in ("cam_high", "cam_left_wrist")}
    assert {name for name in features if ".cam_" in name} == {*names, "observation.depths.cam_high"}
    lines = [line for line in (out / "README.md").read_text().splitlines() if "input_feat" in line]
    assert len(lines) == 3
    inputs = json.loads(shlex.split(lines[0].rstrip("\\"))[0].partition("=")[2])
    assert {name: each["shape"] for name, each in inputs.items()} == {
        "observation.state": [14],
        "observation.images.cam_high": [3, 48, 64],
        "observation.images.cam_left_wrist": [3, 48, 64],
    }


def test_lerobot_v2_refuses_depth(tmp_path):
    with pytest.raises(InstructMoveError, match=r"only lerobot-v3.0 and aloha-hdf5 hold depth"):
        run(tmp_path / "out", tmp_path, "--depth", format="lerobot-v2.1")
