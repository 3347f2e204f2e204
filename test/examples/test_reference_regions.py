"""The parts of the reference policy that need no torch, and what all of it may import."""

import ast
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from examples.reference_policy.hand_poses import Hand, deltas_between, moved
from examples.reference_policy.table_view import TableView
from instructmove_ros.config import Config
from instructmove_ros.robot.snapshot import Snapshot
from sim_bridge.renderer import Renderer
from support.paths import ROOT
from support.scenes import spec_for

ALLOWED = {"av", "cv2", "numpy", "pyarrow", "safetensors", "scipy", "torch", "transformers"}
STANDARD = {
    *("argparse", "collections", "concurrent", "enum", "dataclasses", "functools", "itertools"),
    *("json", "multiprocessing", "pathlib", "sys", "typing", "zlib"),
}


def test_it_imports_nothing_of_the_benchmark():
    imported = set()
    for path in (ROOT / "examples/reference_policy").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    outside = {name for name in imported if not name.startswith("examples.reference_policy.")}
    assert "torch" in outside
    assert {name.split(".")[0] for name in outside} <= ALLOWED | STANDARD


def view_of(spec, robot):
    scene = Snapshot(0, spec.state, 0 * spec.state, {item.id: item.pose for item in spec.objects})
    with closing(Renderer.of(spec, (320, 240), Config())) as renderer:
        image = renderer.draw(scene, ["overhead"]).images["overhead"]
    k = robot.cameras["overhead"].intrinsics((320, 240))
    observation = SimpleNamespace(
        state=spec.state,
        images={"overhead": image.color},
        depths={"overhead": image.depth},
        intrinsics={"overhead": np.array([[k.fx, 0, k.cx], [0, k.fy, k.cy], [0, 0, 1]])},
        poses={"overhead": robot.camera_frame("overhead", spec.state)},
        hands={name: arm.grasp_frame(spec.state[arm.span]) for name, arm in robot.arms.items()},
    )
    return TableView(observation)


def have_regions(view, objects):
    places = np.array([item.position[:2] for item in objects])
    gaps = np.linalg.norm(places[:, None] - [region.center for region in view.regions], axis=-1)
    return gaps[linear_sum_assignment(gaps)].max() < 0.02 and len(view.regions) >= len(objects)


@pytest.mark.parametrize(
    ("task", "seed"), [("pick_category", 0), ("place_a2b", 0), ("pick_spatial", 900_005)]
)
def test_each_object_is_one_region_even_on_a_mat(robot, task, seed):
    spec = spec_for(task, seed)
    view = view_of(spec, robot)
    assert len(view.regions) == len(spec.objects)
    assert have_regions(view, spec.objects)


def test_two_slabs_that_nearly_touch_are_also_proposed_apart(robot):
    spec = spec_for("robofollow/train", 39)
    view = view_of(spec, robot)
    assert len(view.regions) == len(spec.objects) + 1
    assert have_regions(view, spec.objects)


def test_the_right_hand_in_the_mirror_is_the_left_hand_at_the_mirrored_joints(robot):
    left, right = robot.arms.values()
    for joints in np.random.default_rng(0).uniform(left.lower, left.upper, (20, 7)):
        mirrored = Hand(right.grasp_frame(joints * (-1, 1, 1, 1, -1, -1, 1)), 0).seen_by("right")
        assert mirrored.frame == pytest.approx(left.grasp_frame(joints), abs=2e-3)
        home = left.grasp_frame(left.home)
        assert moved(home, deltas_between(home, mirrored.frame)) == pytest.approx(mirrored.frame)
        assert Hand.from_row(mirrored.row()).frame == pytest.approx(mirrored.frame)
