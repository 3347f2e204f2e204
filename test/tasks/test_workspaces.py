"""Scenes fit the rig that they are for, and stay as they are within a run or a plan."""

import json
import re
import shutil

import gymnasium
import numpy as np
import pytest
import yaml

from instructmove_ros.cli import options
from instructmove_ros.config import Config, robot_of
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.geometry import BOX_CORNERS, Pose, to_local, to_parent, transform
from instructmove_ros.nodes.bringup.arguments import parse_run
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.nodes.bringup.teleop_arguments import parse_collection
from instructmove_ros.planning.grasps import plan_grasp
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.workspace import workspace_of
from support.commands import command
from support.paths import SAMPLES

D435 = {"cameras": {"overhead": {"model": "d435"}}}


def overhead_at(*position):
    turn = [-0.67438, 0.67438, -0.21263, 0.21263]
    return {"poses": {"overhead": {"position": list(position), "quaternion": turn}}}


def bases_at(x, y):
    return {"poses": {"left_base": {"position": [x, y, 0]}, "right_base": {"position": [x, -y, 0]}}}


def spec_on(rig, task, seed=0):
    config = Config(**rig)
    return make_spec(task, seed, robot=config.robot, workspace=workspace_of(config))


def is_whole(spec, rig, size=(320, 240)):
    """Whether each object's box is in the picture of a fixed camera."""
    cameras = [each for each in robot_of(Config(**rig)).cameras.values() if not each.arm]
    boxes = (to_parent(item.pose.matrix, BOX_CORNERS * item.size) for item in spec.objects)
    return all(
        any(c.intrinsics(size).sees(to_local(c.mount.matrix, box)).all() for c in cameras)
        for box in boxes
    )


def written(path, rig):
    path.write_text(yaml.safe_dump(rig))
    return path


@pytest.mark.parametrize(
    "rig",
    [
        {},
        {"robot": "franka"},
        {"cameras": {"resolution": "224x224", "right_wrist": "none", "left_wrist": "d435"}},
        {"cameras": {"side": {"model": "d435"}}, "poses": {"side": {"position": [1, 1, 1]}}},
    ],
)
def test_a_rig_with_the_benchmarks_bases_and_view_has_no_workspace_of_its_own(rig):
    assert workspace_of(Config(**rig)) is None


@pytest.mark.parametrize(
    ("robot", "task", "digest"),
    [
        ("dual_piperx", "pick_category", "3d6282ad01a7"),
        ("dual_piperx", "place_a2b", "1b9d9e3afc9a"),
        ("dual_piperx", "robofollow/2/wide", "6813dd9f059f"),
        ("franka", "pick_spatial", "ba47512f65c6"),
    ],
)
def test_a_default_rig_keeps_the_scenes_of_release_0_1_and_sees_them(robot, task, digest):
    spec = spec_on({"robot": robot}, task)
    assert spec.layout_digest == digest
    assert is_whole(spec, {"robot": robot})


@pytest.mark.parametrize("task", [*TASKS, "robofollow/2/wide"])
def test_a_narrow_camera_keeps_what_it_sees_and_gets_another_layout_of_the_rest(task):
    usual, own = spec_on({}, task), spec_on(D435, task)
    assert is_whole(own, D435)
    assert (own == usual) == is_whole(usual, D435)
    if task in TASKS:
        assert (own.instruction, own.goal) == (usual.instruction, usual.goal)


def test_the_aspect_in_use_counts_and_the_size_does_not():
    config = Config(**D435)
    assert workspace_of(config, (320, 240)) == workspace_of(config)
    wide = make_spec("pick_category", 0, workspace=workspace_of(config, (1280, 720)))
    assert wide == spec_on({}, "pick_category") != spec_on(D435, "pick_category")


def test_a_calibration_of_millimetres_keeps_the_benchmarks_scene():
    rig = {"poses": overhead_at(0.004, -0.003, 0.6)["poses"] | bases_at(0, 0.303)["poses"]}
    for task in ("pick_category", "robofollow/1/L0"):
        assert spec_on(rig, task) == spec_on({}, task)


def test_moved_bases_reach_every_goal():
    def reaches(spec):
        bodies = {item.id: Body(item.load(), item.pose.matrix) for item in spec.objects}
        return all(plan_grasp(robot, spec.state, bodies, goal.pick) for goal in spec.candidates)

    rig = bases_at(-0.18, 0.3)
    robot = robot_of(Config(**rig))
    assert not reaches(spec_on({}, "pick_category"))
    assert reaches(spec_on(rig, "pick_category"))


def test_with_no_fixed_camera_the_wrists_see_the_scene():
    rig = {"robot": "piperx", "cameras": {"overhead": "none"}}
    spec, robot = spec_on(rig, "pick_category"), robot_of(Config(**rig))
    centres = to_local(
        robot.camera_frame("wrist", spec.state), np.array([o.position for o in spec.objects])
    )
    assert robot.cameras["wrist"].intrinsics((320, 240)).sees(centres).all()


@pytest.mark.parametrize("task", ["pick_category", "robofollow/train", "robofollow/2/wide"])
def test_a_camera_that_sees_too_little_is_told_a_place_from_which_it_sees_enough(task):
    with pytest.raises(InstructMoveError, match="raise overhead by") as refusal:
        spec_on(D435 | overhead_at(0.1, 0, 0.25), task)
    rise, x, y = map(
        float, re.search(r"(\d+) cm.* x = (\S+) m, y = (\S+) m", str(refusal.value)).groups()
    )
    eye = np.array([0.1, 0, 0.25 + rise / 100])
    forward = (x, y, 0) - eye
    down = np.cross(forward, (0, -1, 0))
    axes = np.column_stack([np.cross(down, forward), down, forward])
    pose = Pose.from_matrix(transform(eye, axes / np.linalg.norm(axes, axis=0)))
    place = {"position": eye.tolist(), "quaternion": pose.quaternion.tolist()}
    mended = D435 | {"poses": {"overhead": place}}
    assert is_whole(spec_on(mended, task), mended)


@pytest.mark.parametrize("task", ["pick_category", "robofollow/1/L0", "robofollow/2/wide"])
def test_bases_that_reach_too_little_are_refused(task):
    with pytest.raises(InstructMoveError, match=r"reach.*; move (its|the) base"):
        spec_on(bases_at(-0.35, 0.3), task)


def test_robofollow_is_refused_on_one_arm():
    with pytest.raises(InstructMoveError, match="names a left or a right arm"):
        spec_on({"robot": "piperx"}, "robofollow/1/L0")


def test_commands_launches_and_gymnasium_lay_out_the_same_scene(tmp_path):
    config, expected = written(tmp_path / "rig.yaml", D435), spec_on(D435, "pick_category")
    assert Spec.from_json(command("scenes", "--config", config, "--episodes", 1)) == expected
    with gymnasium.make("sim_bridge:InstructMove-v0", config=config, quality="fast") as env:
        assert env.reset(seed=0)[1]["spec"]["objects"][0]["yaw"] == expected.objects[0].yaw
    values = LAUNCHES["teleop"].values({"config": str(config), "backend": "real"})
    assert parse_collection(values).spec_at(0).objects == expected.objects


def on_the_rig(folder, rig, **values):
    config = written(folder / "rig.yaml", rig)
    return parse_run({"backend": "real", "config": str(config), **values}).as_stored()


def test_a_run_keeps_its_scenes_through_a_calibration_and_refuses_a_rig_that_lost_them(tmp_path):
    def resumed(*position):
        run = on_the_rig(tmp_path, D435 | overhead_at(*position), seed="1", episodes="1")
        with RunFolder(tmp_path / "run", run).opened() as folder:
            return run.spec_of("pick_category", 1), folder.remaining()[0].spec

    _, first = resumed(0, 0, 0.6)
    anew, kept = resumed(0.005, 0.005, 0.59)
    assert kept == first != anew
    assert resumed(-0.05, 0, 0.7)[1] == first
    with pytest.raises(
        InstructMoveError, match=r"out of view in pick_category-000001; put it back"
    ):
        resumed(0, 0, 0.35)


def collected(folder, rig, **values):
    given = {"config": str(written(folder / "rig.yaml", rig)), "out": str(folder / "takes")}
    collection = parse_collection(LAUNCHES["teleop"].values(given | {"backend": "real"} | values))
    with ResultsFolder(folder / "takes", collection.settings).opened():
        return collection.spec_at(1)


def test_a_collection_keeps_each_scene_through_a_calibration_while_the_rig_can_play_it(tmp_path):
    first, nudged = collected(tmp_path, D435 | overhead_at(0, 0, 0.6)), (0.005, 0.005, 0.59)
    assert spec_on(D435 | overhead_at(*nudged), "pick_category", 1).objects != first.objects
    assert collected(tmp_path, D435 | overhead_at(*nudged)) == first
    lowered = D435 | overhead_at(0, 0, 0.45)
    assert not is_whole(first, lowered)
    assert is_whole(collected(tmp_path, lowered), lowered)
    assert collected(tmp_path, {}) == first
    with pytest.raises(InstructMoveError, match='another run, with robot "dual_piperx"'):
        collected(tmp_path, {"robot": "piperx"})


def test_a_collection_of_the_last_release_keeps_the_benchmarks_scenes(tmp_path):
    (tmp_path / "takes").mkdir()
    shutil.copy(SAMPLES / "collection/run.json", tmp_path / "takes")
    rig, usual = overhead_at(0.18, 0, 0.55), make_spec("pick_category", 1)
    assert spec_on(rig, "pick_category", 1).objects != usual.objects
    for _ in range(2):
        assert collected(tmp_path, rig, backend="sim").objects == usual.objects


def test_a_batch_resumes_with_its_scenes_when_the_resolution_is_left_out(tmp_path):
    given = {"config": written(tmp_path / "rig.yaml", D435), "seed": 0, "episodes": 1}
    first = options.parse_run("pick_category", "640x360", **given)
    with RunFolder(tmp_path / "run", first).opened():
        pass
    again = options.parse_run("pick_category", **given).model_copy(
        update={"resolution": (640, 360)}
    )
    assert again.workspace != first.workspace
    assert RunFolder(tmp_path / "run", again).run.workspace == first.workspace


def test_both_halves_of_a_plan_have_its_scenes_and_its_robot(tmp_path):
    rig, path = D435 | {"robot": "piperx"}, tmp_path / "plan.json"
    words = "--policy a=expert,b=blind --backend sim,real --episodes 1 --seed 0 --task pick_spatial"
    command("plan", *words.split(), "--config", written(tmp_path / "rig.yaml", rig), "--out", path)
    expected = spec_on(rig, "pick_spatial").objects
    assert expected != spec_on({"robot": "piperx"}, "pick_spatial").objects
    real = on_the_rig(tmp_path, rig, plan=str(path))
    for run in (real, parse_run({"plan": str(path)})):
        assert [each.spec.objects for each in run.assignments()] == [expected] * 2
    nodes = LAUNCHES["evaluate"].processes({"plan": str(path), "out": str(tmp_path / "run")})
    assert all('robot:="piperx"' in node.command for node in nodes if node.name != "evaluator")
    with pytest.raises(InstructMoveError, match="has its scenes already"):
        Plan.read(path, rig=tmp_path / "rig.yaml")


def test_a_plan_for_the_benchmarks_rig_is_refused_on_one_that_cuts_its_scenes_off(tmp_path):
    typed = tmp_path / "typed.yaml"
    typed.write_text(
        "{policies: [expert], backends: [real], tasks: pick_category, seed: 0, episodes: 1}"
    )
    with pytest.raises(InstructMoveError, match=r"out of view.*plan anew, with --config"):
        on_the_rig(tmp_path, D435, plan=str(typed))
    command(
        "plan", "--file", typed, "--config", tmp_path / "rig.yaml", "--out", tmp_path / "p.json"
    )
    assert json.loads((tmp_path / "p.json").read_text())["workspace"]
    assert on_the_rig(tmp_path, D435, plan=str(tmp_path / "p.json")).plan
