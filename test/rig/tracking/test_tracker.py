"""The tracker on rendered, noisy, miscalibrated images, against the simulator's own poses."""

import json
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import trimesh
from noisy_rig import NoisyRig
from scipy.spatial.transform import Rotation

from instructmove_ros import interface
from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.data import messages
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.streams import sensor_messages
from instructmove_ros.evaluation.rescore import rescore
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.geometry import rotation_about_z, to_parent, transform
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.rig.tracking.box_fitting import fit_standing
from instructmove_ros.rig.tracking.scene_monitor import HAND_WARNING
from instructmove_ros.rig.tracking.synchronizer import Synchronizer
from instructmove_ros.rig.tracking.track import Track
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.world_state import world_state_of
from instructmove_ros.tasks.spec import CameraShift, Variation
from sim_bridge.renderer import Capsule, Renderer
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP
from support.commands import instructmove
from support.scenes import spec_for

SIZE = (320, 240)
MISHAP = 4  # The frame at which things go wrong, well before the hand arrives.


class RenderedTrial:
    """A trial at 10 Hz."""

    def __init__(self, task, seed, policy, size=SIZE):
        self.spec = spec_for(task, seed)
        trial = Trial(self.spec, ScriptedAgent(SCRIPTS[policy], Limits()), FIRST_STAMP)
        truth = [step.snapshot for step in play(trial, Limits(), None)]
        self.verdict, self.rig = trial.verdict, NoisyRig(self.spec, size)
        self.truth, self.frames = truth[::3], list(self.rig.render(truth, every=3))

    def track(self, frames=None, objects=None):
        spec = self.rig.spec
        tracker = Tracker(self.rig.robot, objects or spec.objects)
        tracker.start()
        tracked = [tracker.update(frame) for frame in frames or self.frames]
        return tracked, judge(
            spec, [world_state_of(self.rig.robot, s, FIRST_STAMP) for s in tracked]
        )

    def rerendered(self, frames, variation=None, fixtures=()):
        """With another camera pose, or more in the room, for these frames."""
        robot = (variation or Variation()).applied_to(load_robot("dual_piperx"))
        renderer = Renderer(
            robot, self.spec.objects, SIZE, SimulationConfig(quality="fast"), fixtures
        )
        changed = list(self.frames)
        changed[frames] = self.rig.render(self.truth[frames], renderer, every=1)
        return changed


rendered_trial = cache(RenderedTrial)


@pytest.fixture
def pick():
    trial = rendered_trial("pick_category", 0, "expert")
    assert trial.verdict.success
    return trial


def without_wrists(frame):
    return replace(frame, images={n: i for n, i in frame.images.items() if n == "overhead"})


def covered(frames, cameras, depth=0):
    def cover(image):
        return CameraImage(image.color * 0, np.full_like(image.depth, depth))

    return frames[:MISHAP] + [
        replace(f, images={n: cover(p) if n in cameras else p for n, p in f.images.items()})
        for f in frames[MISHAP:]
    ]


@pytest.mark.parametrize(
    ("task", "seed", "policy"),
    [
        ("pick_category", 0, "expert"),
        ("pick_attribute", 1, "faulty"),  # A drop.
        ("pick_spatial", 2, "faulty"),  # A knock.
        ("place_a2b", 3, "faulty"),  # The wrong object, into a container.
        ("robofollow/2/L0", 4, "expert"),  # A stack.
    ],
)
def test_the_cameras_give_the_true_verdict_and_poses(task, seed, policy):
    trial = rendered_trial(task, seed, policy)
    tracked, verdict = trial.track()
    # A verdict gives the spec's positions, and the tracker's spec has them 2 cm off.
    told = {key: {"position"} for key in ("target", "chosen", "container", "chosen_container")}
    assert verdict.model_dump(exclude=told) == trial.verdict.model_dump(exclude=told)
    for seen, true in ((tracked[0], trial.truth[0]), (tracked[-1], trial.truth[-1])):
        assert seen.objects.keys() == true.objects.keys()
        for name, pose in seen.objects.items():
            assert np.linalg.norm(pose.position - true.objects[name].position) < 0.02, name


def test_measuring_a_rested_object_again_moves_it_only_if_it_was_plainly_wrong():
    item = spec_for("pick_category", 0).objects[0]
    track, near, far = Track(item), transform((0.02, 0, 0)), transform((0.04, 0, 0))
    track.moved_at = 0
    track.correct(near @ item.pose.matrix, 1)
    assert track.published == pytest.approx(item.pose.matrix)
    assert track.frame == pytest.approx(near @ item.pose.matrix)
    track.correct(far @ item.pose.matrix, 1)
    assert track.published == pytest.approx(far @ item.pose.matrix)


def test_yaw_is_measured_where_the_shape_has_one():
    spec = spec_for("robofollow/3/L0", 0)
    turned = tuple(item.model_copy(update={"yaw": item.yaw + 0.4}) for item in spec.objects)
    rig, poses = NoisyRig(spec, SIZE), {item.id: item.pose for item in spec.objects}
    (frame,) = rig.render([Snapshot(FIRST_STAMP, spec.state, spec.state * 0, poses)])
    seen = Tracker(rig.robot, turned).update(frame).objects
    slabs = [item for item in spec.objects if item.category == "slab"]
    assert len(slabs) == 4
    for item in slabs:
        assert abs(seen[item.id].matrix[:3, 0] @ item.pose.matrix[:3, 0]) > np.cos(np.radians(10))


@pytest.mark.parametrize("depth", [0, 380], ids=["by a cap", "by a sheet"])
def test_a_covered_overhead_camera_is_a_warning_and_never_a_failure(pick, depth):
    _, verdict = pick.track(covered(pick.frames, ["overhead"], depth))
    assert "the overhead camera is covered" in verdict.warnings[0]
    assert False not in (*verdict.strict.values(), *verdict.paper.values())


def test_with_every_camera_covered_the_lift_is_unknown(pick):
    tracked, verdict = pick.track(covered(pick.frames, load_robot("dual_piperx").cameras))
    assert tracked[-1].objects == {}
    assert verdict.strict == {"reach_pick": None, "lift_pick": None}


def test_a_covered_wrist_camera_is_a_warning_and_never_a_failure(pick):
    _, verdict = pick.track(covered(pick.frames, ["left_wrist", "right_wrist"]))
    assert "wrist camera is covered" in verdict.warnings[0]
    assert False not in (*verdict.strict.values(), *verdict.paper.values())


@pytest.mark.parametrize("way", ["tilted", "turned", "shifted"])
def test_a_bumped_camera_makes_the_rest_of_the_trial_unknown(pick, way):
    up = load_robot("dual_piperx").cameras["overhead"].mount.matrix[2, :3]
    position, rotation = {
        "tilted": ((0, 0, 0), (0.03, 0, 0)),
        "turned": ((0, 0, 0), tuple(0.05 * up)),
        "shifted": ((0.02, 0, 0), (0, 0, 0)),
    }[way]
    bump = Variation(cameras={"overhead": CameraShift(position=position, rotation=rotation)})
    frames = pick.rerendered(np.s_[MISHAP : MISHAP + 8], bump)[: MISHAP + 12]
    tracked, verdict = pick.track(frames)
    assert any("camera" in warning for warning in verdict.warnings)
    assert tracked[-1].objects == {}
    assert verdict.outcome is None


def test_a_camera_that_was_bumped_before_the_trial_is_noticed(pick):
    bump = Variation(cameras={"overhead": CameraShift(position=(0, 0, 0), rotation=(0.06, 0, 0))})
    frame = pick.rerendered(np.s_[:1], bump)[0]
    seen = Tracker(pick.rig.robot, pick.rig.spec.objects).update(frame)
    assert seen.warnings == ("the overhead camera has moved; calibrate again",)
    assert seen.objects == {}


def test_a_large_object_held_high_is_not_taken_for_a_moved_camera():
    _, verdict = RenderedTrial("robofollow/2/L1", 2953, "expert", (640, 480)).track()
    assert (verdict.success, verdict.warnings) == (True, ())


def test_a_hand_in_the_scene_makes_the_rest_of_the_trial_unknown(pick):
    forearm = trimesh.creation.cylinder(0.035, segment=[(0.45, 0, 0.1), (0.95, 0.1, 0.25)])
    skin = VisualMesh(np.array(forearm.vertices), np.array(forearm.faces), (0.8, 0.6, 0.5))
    frames = pick.rerendered(np.s_[MISHAP : MISHAP + 5], fixtures=[skin])
    _, verdict = pick.track(frames)
    assert any("a hand" in warning for warning in verdict.warnings)
    assert verdict.strict == {"reach_pick": None, "lift_pick": None}
    # While the scene is being set, a hand is a warning only for as long as it is there.
    tracker = Tracker(pick.rig.robot, pick.rig.spec.objects)
    warnings = [tracker.update(frame).warnings for frame in frames[MISHAP - 2 : MISHAP + 18]]
    assert HAND_WARNING in warnings[4]
    assert HAND_WARNING not in warnings[-1]


@pytest.mark.parametrize("role", ["target", "other"])
def test_a_missing_object_is_named(pick, role):
    item = next(i for i in pick.spec.objects if (i.id == pick.spec.goal.pick) == (role == "target"))
    away = replace(item.pose, position=np.array([0, 0, -5.0]))
    truth = [replace(s, objects=s.objects | {item.id: away}) for s in pick.truth[:8]]
    tracked, verdict = pick.track(list(pick.rig.render(truth, every=1)))
    assert verdict.warnings == (f"the {item.color} {item.category} is missing",)
    assert tracked[-1].objects.keys() == pick.spec.by_id().keys() - {item.id}
    assert verdict.outcome is (None if role == "target" else False)


@pytest.mark.parametrize("seed", [0, 100_000, 100_001])
def test_the_sensors_errors_move_nothing_and_warn_of_nothing(seed):
    spec = spec_for("pick_category", seed)
    rig, poses = NoisyRig(spec, SIZE), {item.id: item.pose for item in spec.objects}
    still = [Snapshot(FIRST_STAMP + n * 10**8, spec.state, 0 * spec.state, poses) for n in range(8)]
    tracker = Tracker(rig.robot, rig.spec.objects)
    tracker.start()
    first, *later = map(tracker.update, rig.render(still, every=1))
    assert first.objects.keys() == poses.keys()
    for seen in later:
        assert not seen.warnings
        for name, pose in first.objects.items():
            assert np.linalg.norm(seen.objects[name].position - pose.position) < 0.004


def test_two_objects_in_each_others_places_are_not_taken_for_each_other():
    spec = spec_for("robofollow/3/L0", 0)
    poses = {item.id: item.pose for item in spec.objects}
    poses["red_slab"], poses["yellow_slab"] = poses["yellow_slab"], poses["red_slab"]
    rig = NoisyRig(spec, SIZE)
    (frame,) = rig.render([Snapshot(FIRST_STAMP, spec.state, spec.state * 0, poses)])
    seen = Tracker(rig.robot, rig.spec.objects).update(frame)
    assert {"the red slab is missing", "the yellow slab is missing"} <= set(seen.warnings)
    assert seen.objects.keys() == poses.keys() - {"red_slab", "yellow_slab"}


@pytest.mark.parametrize(
    ("task", "seed", "policy"),
    [("pick_category", 0, "expert"), ("pick_attribute", 1, "faulty"), ("place_a2b", 3, "faulty")],
)
def test_a_fixed_camera_alone_gives_the_true_verdict(task, seed, policy):
    trial = rendered_trial(task, seed, policy)
    frames = list(map(without_wrists, trial.frames))
    assert trial.track(frames)[1].strict == trial.verdict.strict


def test_wrist_images_that_drop_out_now_and_then_fail_nothing(pick):
    frames = [without_wrists(f) if n % 5 == 4 else f for n, f in enumerate(pick.frames)]
    assert pick.track(frames)[1].success


def test_an_object_too_close_for_the_wrist_camera_is_lost_and_not_failed(pick):
    def beyond(image):
        return replace(image, depth=image.depth * (image.depth > 130))

    frames = [replace(f, images={n: beyond(p) for n, p in f.images.items()}) for f in pick.frames]
    assert pick.track(frames)[1].strict == {"reach_pick": True, "lift_pick": None}


def test_an_extra_object_is_a_warning(pick):
    extra = next(item.id for item in pick.spec.objects if item.id != pick.spec.goal.pick)
    told = tuple(item for item in pick.rig.spec.objects if item.id != extra)
    _, verdict = pick.track(pick.frames[:8], told)
    assert verdict.warnings == ("there is an object on the table that is not in the scene",)


def test_the_end_of_an_object_that_sticks_out_of_its_box_is_no_extra_object():
    spec = spec_for("robofollow/2/L0", 4)
    rig, poses = NoisyRig(spec, SIZE), {item.id: item.pose for item in spec.objects}
    (frame,) = rig.render([Snapshot(FIRST_STAMP, spec.state, spec.state * 0, poses)])
    tracker = Tracker(rig.robot, rig.spec.objects)
    tracker.start()
    tracker.update(frame)
    track = next(t for t in tracker._tracks if t.item.category == "cube")  # noqa: SLF001
    track.frame = track.frame @ transform((0, 0.035, 0))
    track.surface -= (0, 0.035, 0)
    later = [replace(frame, stamp=FIRST_STAMP + n * 10**8) for n in range(1, 6)]
    assert [tracker.update(each).warnings for each in later][-1] == ()


class CabledRenderer(Renderer):
    """Draws a slack cable that hangs from each wrist."""

    def draw(self, snapshot, cameras, person=()):
        for arm in load_robot("dual_piperx").arms.values():
            elbow, wrist = arm.chain.frames(snapshot.state[arm.span][:-1])[[3, -1], :3, 3]
            bends = [
                elbow,
                (elbow + wrist) / 2 + (0, 0.1, -0.06),
                np.add(wrist, (0, 0.12, 0)),
                wrist,
            ]
            person = (*person, *(Capsule(*ends, 0.004) for ends in pairwise(bends)))
        return super().draw(snapshot, cameras, person)


def test_still_clutter_and_a_cable_are_neither_a_hand_nor_an_extra_object(pick):
    box = trimesh.creation.box((0.3, 0.08, 0.1), transform((0.5, -0.46, 0.05)))
    clutter = VisualMesh(np.array(box.vertices), np.array(box.faces), (0.2, 0.3, 0.7))
    settings = SimulationConfig(quality="fast")
    renderer = CabledRenderer(
        load_robot("dual_piperx"), pick.spec.objects, SIZE, settings, [clutter]
    )
    rig = NoisyRig(pick.spec, SIZE, delay=0)
    _, verdict = pick.track(list(rig.render(pick.truth, renderer, every=1)))
    assert (verdict.success, verdict.warnings) == (True, ())


def test_an_object_that_vanishes_is_lost_and_not_put_on_a_look_alike_out_of_reach(pick):
    item = pick.spec.by_id()[pick.spec.goal.pick]
    still = [replace(pick.truth[0], stamp=FIRST_STAMP + n * 10**8) for n in range(8)]
    away = {item.id: replace(item.pose, position=np.array([0.7, 0.3, item.position[2]]))}
    still[3:] = [replace(each, objects=each.objects | away) for each in still[3:]]
    tracked, _ = pick.track(list(pick.rig.render(still, every=1)))
    assert item.id in tracked[2].objects
    assert tracked[-1].objects.keys() == pick.spec.by_id().keys() - {item.id}


def test_fingers_that_push_an_object_do_not_draw_it_back():
    trial = rendered_trial("robofollow/2/L0", 900968, "faulty")
    tracked, _ = trial.track()
    pushed, true = tracked[-1].objects["blue_cube"], trial.truth[-1].objects["blue_cube"]
    assert np.linalg.norm(true.position - trial.truth[0].objects["blue_cube"].position) > 0.03
    path = np.array([s.objects["blue_cube"].position for s in tracked if "blue_cube" in s.objects])
    assert np.linalg.norm(pushed.position - true.position) < 0.02
    assert (np.maximum.accumulate(path[:, 0]) - path[:, 0]).max() < 0.01


def test_a_recording_is_judged_from_its_cameras_without_its_objects(demonstration, monkeypatch):
    _, file = demonstration
    episode, read = EpisodeReader(file), EpisodeReader.stamped
    truth = rescore(episode)

    def without_objects(self, topics):
        return read(self, [topic for topic in topics if topic != interface.OBJECTS])

    monkeypatch.setattr(EpisodeReader, "stamped", without_objects)
    assert rescore(episode).outcome is None
    line = json.loads(rescore(episode, "rgbd").model_dump_json())
    assert (line["tracking"], line["success"], line["paper"]) == ("rgbd", True, truth.paper)
    assert json.loads(instructmove("judge", file, "--tracking", "rgbd", "--json").stdout) == line


def test_a_box_is_fitted_to_part_of_an_object_that_stands_or_lies():
    rng = np.random.default_rng(0)
    for _ in range(40):
        size = np.array([0.12, 0.05, 0.08]) + rng.uniform(-0.005, 0.005, 3)
        tip = Rotation.from_euler("x", rng.choice([0, np.pi / 2])).as_matrix()
        rotation = rotation_about_z(rng.uniform(-0.5, 0.5))[:3, :3] @ tip
        true = transform((*rng.uniform(0.2, 0.5, 2), np.abs(rotation[2]) @ size / 2), rotation)
        points = to_parent(
            true, trimesh.sample.sample_surface(trimesh.creation.box(size), 600, seed=0)[0]
        )
        last = transform(true[:3, 3] + rng.uniform(-0.02, 0.02, 3))
        fit = fit_standing(last, size, points, lambda _: np.zeros(1), whole=False)
        assert np.linalg.norm(fit.frame[:3, 3] - true[:3, 3]) < 0.004
        assert np.abs(np.diag(fit.frame[:3, :3].T @ rotation)).min() > np.cos(np.radians(5))
        # The half that is seen does not pull the box towards itself.
        half = points[(points - true[:3, 3]) @ rotation[:, 0] > 0]
        fit = fit_standing(true, size, half, lambda _: np.zeros(1), whole=False)
        assert np.linalg.norm(fit.frame[:3, 3] - true[:3, 3]) < 0.004


def test_the_feed_outlives_a_clock_set_back_and_an_uncalibrated_camera(robot):
    feed, info = Synchronizer(robot), interface.camera_info("overhead")
    blank = CameraImage(np.zeros((16, 16, 3), np.uint8), np.zeros((16, 16), np.uint16))
    for stamp in (100 * 10**9, 40 * 10**9):
        images = dict.fromkeys(robot.cameras, blank)
        snapshot = Snapshot(stamp, robot.home, robot.home * 0, {}, images)
        sent = dict(sensor_messages(robot, (), snapshot, blank.size))
        sent[info] = messages.camera_info(stamp, "overhead", Intrinsics(16, 16, 0, 0, 0, 0))
        for topic in feed.topics:
            feed.add(topic, sent[topic])
        taken = feed.take()
        assert (taken.stamp, list(taken.images)) == (stamp, ["left_wrist", "right_wrist"])


def test_a_camera_that_stalls_is_left_out_and_holds_nothing_up(robot):
    feed, taken = Synchronizer(robot), []
    blank = CameraImage(np.zeros((16, 16, 3), np.uint8), np.zeros((16, 16), np.uint16))
    for step in range(90):
        working = list(robot.cameras)[(0, 1, 3)[step // 30] :]
        stamp, state = FIRST_STAMP + step * CONTROL_PERIOD_NS, robot.home + step * 1e-3
        snapshot = Snapshot(stamp, state, state * 0, {}, dict.fromkeys(working, blank))
        for topic, data in sensor_messages(robot, (), snapshot, blank.size):
            if topic in feed.topics:
                feed.add(topic, data)
        taken += filter(None, [feed.take()])
    assert [len(s.images) for s in taken] == sorted((len(s.images) for s in taken), reverse=True)
    assert {len(s.images) for s in taken} == {3, 2, 0}
    assert np.diff([s.stamp for s in taken]).max() < 0.5e9
    for snapshot in taken:
        step = (snapshot.stamp - FIRST_STAMP) / CONTROL_PERIOD_NS
        assert snapshot.state == pytest.approx(robot.home + step * 1e-3)
