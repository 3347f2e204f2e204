"""`benchmarks/real_tracking.py`, on frames drawn here: a block under a camera that looks down."""

import json

import cv2
import numpy as np
import pytest
import real_tracking
from click.testing import CliRunner
from real_scenes import RealScene

from instructmove_ros.geometry import Pose
from instructmove_ros.robot.snapshot import Snapshot

# From 500 mm, at a focal length of 250, the block's top is 40 by 30 pixels: 80 by 60 mm.
BLOCK = {
    "name": "block",
    "color": "red",
    "outline": [[140, 105], [179, 105], [179, 134], [140, 134]],
}


def write_scene(folder, heights=(50,), **changes):
    for index, height in enumerate(heights, 9):
        color, depth = np.full((240, 320, 3), 150, np.uint8), np.full((240, 320), 550, np.uint16)
        color[105:135, 140:180], depth[105:135, 140:180] = (20, 20, 200), 550 - height
        cv2.imwrite(str(folder / f"desk-{index}-color.png"), color)
        cv2.imwrite(str(folder / f"desk-{index}-depth.png"), depth)
    labels = {
        "depth": "desk-*-depth.png",
        "intrinsics": {"fx": 250, "fy": 250, "cx": 159.5, "cy": 119.5},
        "table": [[0, 0], [320, 0], [320, 240], [0, 240]],
        "objects": [BLOCK],
    }
    (folder / "desk.json").write_text(json.dumps(labels | changes))
    return folder / "desk.json"


def test_the_camera_and_the_reference_box_come_from_the_depth(tmp_path):
    scene = RealScene(write_scene(tmp_path))
    assert scene.camera[2] == pytest.approx([0, 0, -1, 0.55], abs=1e-6)
    assert sorted(scene.boxes["block"].size) == pytest.approx([0.05, 0.06, 0.08], abs=0.004)


def test_far_pixels_in_an_outline_leave_the_object_in_the_watched_area(tmp_path):
    path = write_scene(tmp_path)
    depth = cv2.imread(str(tmp_path / "desk-9-depth.png"), cv2.IMREAD_UNCHANGED)
    depth[105:107, 140:180] = 9000
    cv2.imwrite(str(tmp_path / "desk-9-depth.png"), depth)
    assert RealScene(path).boxes["block"].pose.position[:2] == pytest.approx((0.435, 0), abs=0.01)


def test_a_sequence_plays_forwards_and_backwards_in_the_order_of_its_numbers(tmp_path):
    scene = RealScene(write_scene(tmp_path, heights=(50, 51, 52)))
    assert [550 - scene.image(i).depth[120, 160] for i in range(6)] == [50, 51, 52, 51, 50, 51]


def test_a_move_or_a_loss_counts_even_if_it_is_undone(tmp_path):
    box = RealScene(write_scene(tmp_path)).boxes["block"]
    still, away = {"block": box.pose}, {"block": Pose.upright(box.pose.position - (0.03, 0, 0), 0)}
    tracked = [Snapshot(0, np.zeros(0), np.zeros(0), seen) for seen in (still, away, {}, still)]
    result = real_tracking.object_result(box, tracked)
    assert (result.lost, result.error, result.movement) == pytest.approx((True, 0.03, 0.03))


@pytest.mark.parametrize("shape", ["box", "tray"])
def test_it_prints_the_figures_and_draws_an_overlay(tmp_path, shape):
    write_scene(tmp_path, objects=[BLOCK | {"shape": shape}])
    if shape == "tray":
        depth = cv2.imread(str(tmp_path / "desk-9-depth.png"), cv2.IMREAD_UNCHANGED)
        depth[110:130, 145:175] = 544
        cv2.imwrite(str(tmp_path / "desk-9-depth.png"), depth)
    options = ["--placements", "1", "--updates", "2", "--overlays", str(tmp_path / "out")]
    result = CliRunner().invoke(real_tracking.main, [str(tmp_path), *options])
    assert "| All" + " | 0 of 1 (0.0%)" * 4 + " |" in result.output
    assert cv2.imread(str(tmp_path / "out/desk.png")).shape == (240, 640, 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"depth": "other-depth.png"}, "no file beside it matches other-depth.png"),
        ({"objects": [BLOCK, BLOCK]}, "two objects have the same name"),
        ({"objects": [BLOCK | {"color": "reddish"}]}, "reddish"),
        ({"table": [[900, 0], [990, 0], [990, 90]]}, "too little depth on the table"),
    ],
)
def test_a_wrong_label_is_explained(tmp_path, changes, message):
    write_scene(tmp_path, **changes)
    result = CliRunner().invoke(real_tracking.main, [str(tmp_path)])
    assert result.exit_code == 1
    assert message in result.output
