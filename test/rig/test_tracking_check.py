"""`instructmove doctor --tracking`, on drawn frames with planted faults, and once live."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import cache

import click
import cv2
import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.cli.tracking_job import TrackingJob
from instructmove_ros.config import Config, robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.streams import sensor_messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.rig.health import ERROR
from instructmove_ros.rig.tracking_check.report import PICTURE, TrackingReport, read_findings
from instructmove_ros.rig.tracking_check.routine import TrackingCheck
from instructmove_ros.rig.tracking_check.tracking_log import TrackingLog
from instructmove_ros.robot.catalog import load_robot, with_bases
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage, Snapshot
from instructmove_ros.tasks.spec import SceneObject, Spec
from support.commands import command, instructmove
from support.paths import ROOT

SIZE, RATE = (320, 240), 8
RGB = {"red": (200, 30, 30), "blue": (30, 60, 200), "green": (30, 160, 50), "black": (15, 15, 15)}


def alone(robot, *cameras):
    """With only these cameras, and its arms out of view, since they are not drawn."""
    robot = with_bases(robot, {a: Pose.upright((-3, y, 0), 0) for y, a in enumerate(robot.arms)})
    return replace(robot, cameras={name: robot.cameras[name] for name in cameras})


ROBOT = alone(load_robot("dual_piperx"), "overhead")


def block(color, x, y):
    labels = {"category": "block", "shape": "cuboid", "material": "wood", "color": color}
    return SceneObject(
        id=color, asset=color, size=(0.06, 0.06, 0.05), position=(x, y, 0.025), yaw=0, **labels
    )


OBJECTS = RED, BLUE, BLACK = (
    block("red", 0.35, 0.2),
    block("blue", 0.45, 0),
    block("black", 0.35, -0.2),
)


@cache
def drawn(objects, camera=ROBOT.cameras["overhead"]):
    """Colour, depth in metres, each object's mask, and each pixel's point, by casting rays."""
    k, frame = camera.intrinsics(SIZE), camera.mount.matrix
    rows, columns = np.indices(SIZE[::-1])
    rays = (
        np.dstack([(columns - k.cx) / k.fx, (rows - k.cy) / k.fy, 1 + 0 * rows]) @ frame[:3, :3].T
    )
    eye, masks = frame[:3, 3], {}
    depth, color = -eye[2] / rays[..., 2], np.full((*SIZE[::-1], 3), (170, 160, 140), np.uint8)
    for item in objects:
        low, high = ((item.position - eye + np.multiply(item.size, s)) / rays for s in (-0.5, 0.5))
        near, far = np.minimum(low, high).max(axis=2), np.maximum(low, high).min(axis=2)
        masks[item.id] = hit = (near < far) & (near < depth)
        depth[hit], color[hit] = near[hit], RGB[item.color]
    return color, depth, masks, eye + rays * depth[..., None]


def image(objects=OBJECTS, holes=False, rise=0, robot=ROBOT):
    """`rise` lifts each pixel's point by so many metres."""
    camera = robot.cameras["overhead"]
    color, depth, _, _ = drawn(objects, camera)
    depth = depth * (1 - rise / camera.mount.position[2]) * np.logical_not(holes)
    return CameraImage(color, np.rint(1000 * depth).astype(np.uint16))


def snapshot(index, images, robot=ROBOT):
    return Snapshot(
        NANOSECONDS + index * NANOSECONDS // RATE, robot.home, 0 * robot.home, {}, images
    )


def watched(image_at, seconds=0.5):
    """The trial starts at the index `RATE`."""
    seen, index = TrackingLog(ROBOT, OBJECTS, seconds), 0
    while not seen.is_complete:
        seen.add(each := snapshot(index, {"overhead": image_at(index)}))
        seen.stamps["overhead"].append(each.stamp)
        index += 1
    return seen


def planted(sample=None, poses=lambda _: {}, warnings=lambda _: (), robot=ROBOT):
    """Two seconds of answers that no tracker gave. `poses` moves objects, or loses them by None."""
    seen = TrackingLog(robot, OBJECTS, 2)
    for index in range(-1, 2 * RATE + 1):
        shifts = {item.id: (0, 0, 0) for item in OBJECTS} | poses(index)
        objects = {
            item.id: Pose.upright(np.add(item.position, shifts[item.id]), 0)
            for item in OBJECTS
            if shifts[item.id]
        }
        answer = replace(snapshot(index, {}), objects=objects, warnings=warnings(index))
        (seen.before if index < 0 else seen.during).append(answer)
        seen.stamps["overhead"].append(answer.stamp)
    seen.samples = [snapshot(0, {"overhead": sample or image()})]
    return seen


def findings(seen, rate=RATE):
    return {each.subject: each for each in TrackingReport(seen, rate).findings}


def faulty(found):
    return {subject: each.level for subject, each in found.items() if each.level != "ok"}


def test_a_sound_scene_passes_and_its_report_is_saved(tmp_path):
    report = TrackingReport(watched(lambda _: image()), RATE)
    assert [(each.subject, each.level) for each in report.findings] == [
        (subject, "ok")
        for subject in (
            *("overhead camera", "overhead depth", "tracker"),
            *("red block", "blue block", "black block", "false warnings"),
        )
    ]
    report.save(tmp_path)
    assert read_findings(tmp_path) == report.findings


def test_holes_are_measured_drawn_and_put_down_to_a_dark_or_a_shiny_object(tmp_path):
    color, _, masks, _ = drawn(OBJECTS)
    stripes = np.indices(SIZE[::-1]).sum(axis=0) % 3 < 2
    glare = masks["blue"] & stripes
    holes = image(holes=masks["black"] | glare)
    holes = replace(holes, color=np.where(glare[..., None], np.uint8(255), color))
    seen = watched(lambda _: holes)
    found = findings(seen)
    assert found["black block"].level == "problem"
    assert found["black block"].figures["holes"] == pytest.approx(1, abs=0.02)
    assert "it is dark" in found["black block"].text
    assert found["blue block"].figures["holes"] == pytest.approx(2 / 3, abs=0.1)
    assert "it is shiny" in found["blue block"].text
    assert found["red block"].level == "ok"
    TrackingReport(seen, RATE).save(tmp_path)
    picture = cv2.imread(str(tmp_path / PICTURE))
    photo = cv2.resize(picture[-600:, :800], SIZE).astype(int)
    magenta = photo @ (1, -2, 1) > 300
    assert magenta[masks["black"]].mean() > 0.6  # Its box is drawn over the rest.
    assert not magenta[masks["red"]].any()


def test_an_object_whose_depth_jumps_about_is_named():
    jumped = RED, block("blue", 0.45, 0.04), BLACK
    seen = watched(lambda i: image(jumped if i > RATE + 2 and i % 8 > 1 else OBJECTS), 1.5)
    found = findings(seen)
    assert "blue block" in faulty(found)
    assert "red block" not in faulty(found)


def test_an_extra_object_is_a_false_warning_and_an_absent_one_is_not():
    found = findings(watched(lambda _: image((*OBJECTS, block("green", 0.55, 0.25)))))
    assert faulty(found) == {"false warning": "warning"}
    assert found["false warning"].figures["share_before_start"] == 1
    assert "clear away" in found["false warning"].text
    found = findings(watched(lambda _: image((RED, BLACK))))
    assert faulty(found) == {"blue block": "problem"}
    assert "only the table" in found["blue block"].text


def test_jitter_moves_and_gaps_are_held_to_what_the_judge_needs():
    def poses(index):
        return {
            "red": (0.003 * (-1) ** index, 0, 0),
            "blue": (0, 0, 0.012 * (index == 5)),
            "black": None if 3 <= index < 8 else (0, 0, 0),
        }

    found = findings(planted(poses=poses))
    assert faulty(found) == {
        "red block": "warning",
        "blue block": "problem",
        "black block": "problem",
    }
    assert "jitter 3 mm, largest move 6 mm" in found["red block"].text
    assert found["blue block"].figures["largest_move"] == pytest.approx(0.012)
    assert found["black block"].figures["gap"] == 5 / RATE
    assert found["black block"].figures["kept"] == 12 / 17
    found = findings(planted(poses=lambda index: {"red": None} if index < 0 else {}))
    assert faulty(found) == {"red block": "warning"}


def test_a_warning_that_loses_every_object_is_blamed_and_they_are_not():
    hand = ("a hand or something else reaches into the scene",)
    found = findings(
        planted(
            poses=lambda index: dict.fromkeys(RGB) if index > 8 else {},
            warnings=lambda index: hand if index > 8 else (),
        )
    )
    assert faulty(found) == {"false warning": "problem"}
    assert "for 47% of the time, and 0% before the start" in found["false warning"].text


def test_each_fault_of_the_table_is_measured_and_told_from_the_others():
    color, _, masks, points = drawn(OBJECTS)
    y, table = points[..., 1], ~np.any(list(masks.values()), axis=0)
    rises = {
        "noise": (np.random.default_rng(0).normal(0, 0.005, y.shape), 0.005, "High Accuracy"),
        "warp": (0.008 * np.cos(y * 2 * np.pi / 0.4), 0.008, "on-chip"),
        "offset": (0.05 * y, 0.02, "instructmove calibrate"),
    }
    for key, (rise, size, _) in rises.items():
        found = findings(planted(image(rise=rise)))["overhead depth"]
        assert found.figures[key] == pytest.approx(size, rel=0.2)
        assert [other for other, (*_, words) in rises.items() if words in found.text] == [key]
    patch = table & (y > 0)
    glare = replace(image(holes=patch), color=np.where(patch[..., None], np.uint8(255), color))
    found = findings(planted(glare))["overhead depth"]
    assert found.figures["holes"] == pytest.approx(0.5, abs=0.05)
    assert "Glare" in found.text
    assert faulty(findings(planted(image(holes=table)))) == {"overhead depth": "problem"}


def test_slow_missing_and_depthless_cameras_are_each_named():
    config = Config(cameras={"right_wrist": {"device": "/dev/video0"}})
    seen = planted(robot=alone(robot_of(config), "overhead", "left_wrist", "right_wrist"))
    seen.stamps["right_wrist"] = list(range(0, 4 * NANOSECONDS, NANOSECONDS // 16))
    found = findings(seen, rate=16)
    assert faulty(found) == {"overhead camera": "warning", "left_wrist camera": "problem"}
    assert found["overhead camera"].figures["dropped"] == pytest.approx(0.5, abs=0.04)
    assert "sends no images" in found["left_wrist camera"].text
    assert "it has no depth" in found["right_wrist camera"].text


class DrawnGraph:
    """A real rig's topics. It has no way to send anything."""

    def __init__(self, robot, images_at, *, arms=True):
        self._robot, self._images_at, self._arms = robot, images_at, arms
        self._queues, self._index = defaultdict(list), 0

    @property
    def seconds(self):
        return self._index / RATE

    def get_namespace(self):
        return "/"

    def pause(self):
        self._index += 1
        images = self._images_at(self.seconds)
        now = snapshot(self._index, images, self._robot)
        for topic, data in sensor_messages(self._robot, (), now, SIZE) if self._arms else ():
            self._queues[topic].append(data)
        if not images:
            data = messages.diagnostics(0, "/cameras", ERROR, "overhead: plug it in", {})
            self._queues[interface.DIAGNOSTICS].append(data)
        return self.seconds, now.stamp

    def receive(self, topic, depth):
        return self._queues.pop(topic, [])[-depth:]


def run(graph, robot=ROBOT, wait=60, pressed=lambda: False):
    fields = {"task": "pick_category", "seed": 0, "split": "seen", "instruction": ""}
    spec = Spec(robot=robot.name, objects=OBJECTS, start=tuple(robot.home), time_limit=5, **fields)
    said = []
    seen = TrackingCheck(graph, robot, Backend.REAL, spec, said.append).run(wait, 1, pressed)
    return seen, "\n".join(said)


def test_on_one_arm_it_says_what_goes_where_and_begins_once_that_is_done():
    robot = alone(load_robot("piperx"), "overhead")
    misplaced = block("red", 0.35, 0.16), BLUE

    def images_at(seconds):
        return {"overhead": image(misplaced if seconds < 1 else OBJECTS, robot=robot)}

    seen, said = run(graph := DrawnGraph(robot, images_at), robot)
    assert "red block (red): 35 cm ahead, 20 cm left" in said
    assert "Waiting: red block: move it 4 cm left; black block: missing" in said
    assert 6.5 < graph.seconds < 8
    assert not faulty(findings(seen))


@pytest.mark.parametrize(("wait", "enter", "seconds"), [(0.5, False, 3), (60, True, 5.5)])
def test_enter_or_the_deadline_ends_the_wait_for_an_object_that_is_not_found(wait, enter, seconds):
    graph = DrawnGraph(ROBOT, lambda _: {"overhead": image(())})
    seen, _ = run(graph, wait=wait, pressed=lambda: enter)
    assert graph.seconds == pytest.approx(seconds, abs=0.5)
    assert seen.is_complete


def test_without_the_table_camera_or_the_arms_it_ends_with_the_cause():
    with pytest.raises(InstructMoveError, match=r"overhead camera sends no depth.*plug it in"):
        run(DrawnGraph(ROBOT, lambda _: {}))
    with pytest.raises(InstructMoveError, match="arms have not been heard for 120 s"):
        run(DrawnGraph(ROBOT, lambda _: {"overhead": None}, arms=False))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--seconds 3", "--seconds is for --tracking"),
        ("--tracking --name-buses", "cannot go with --name-buses"),
        ("--tracking --backend sim --inject x", "only for a rehearsal"),
        ("--tracking", "give --objects your inventory"),
        ("--tracking --task pick_category", "give --objects your inventory"),
        ("--tracking --config webcam.yaml", "no fixed camera has depth"),
        ("--tracking --objects one.csv", "nor is another task possible"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_starts(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "webcam.yaml").write_text("cameras: {overhead: {device: /dev/video0}}")
    rows = (ROOT / "config/inventory.csv").read_text().splitlines(keepends=True)
    (tmp_path / "one.csv").write_text("".join(rows[:2]))
    with pytest.raises((InstructMoveError, click.UsageError), match=cause):
        command("doctor", *words.split())
    assert not (tmp_path / "runs").exists()


def test_a_robofollow_scene_needs_no_inventory(monkeypatch):
    problem = CheckResult("problem", "left", "it is off")
    monkeypatch.setattr(TrackingJob, "check_devices", lambda _: [problem])
    with pytest.raises(InstructMoveError, match="the rig has 1 problem"):
        command("doctor", "--tracking", "--task", "robofollow/1/L0")


@pytest.mark.long
@pytest.mark.real_time
def test_the_emulated_rig_is_measured_and_its_unplugged_camera_is_named(tmp_path):
    rig = "--backend", "emulated", "--robot", "piperx", "--inject", "wrist unplug"
    scene = "--objects", ROOT / "config/inventory.csv", "--seconds", 3
    done = instructmove("doctor", "--tracking", *rig, *scene, "--json", "--out", tmp_path, status=2)
    found = {row["subject"]: row for row in map(json.loads, done.stdout.splitlines())}
    assert "sends no images" in found["wrist camera"]["text"]
    assert found["overhead depth"]["level"] == "ok"
    objects = [row for row in found.values() if "found" in row["figures"]]
    assert len(objects) == done.stderr.count("cm ahead") >= 4
    assert all(row["figures"]["largest_move"] < 0.01 for row in objects)
    (folder,) = tmp_path.iterdir()
    assert cv2.imread(str(folder / PICTURE)).any()
