"""Markers for objects that depth misses, and masks for those that look alike."""

import sys
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pypdfium2
import pytest
from conftest import instructmove

from instructmove_ros.config import Config, SimulationConfig
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.rescore import rescore
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.geometry import BOX_CORNERS, Pose, to_local, to_parent
from instructmove_ros.objects.inventory.twins import Twin, build
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.rig.inventory_check import hindrances
from instructmove_ros.rig.tracking.masks import Masks
from instructmove_ros.rig.tracking.sam import Sam2
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage, Snapshot
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.verdict import UNJUDGED
from instructmove_ros.tasks.judge.world_state import moment_of
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import SceneObject
from sim_bridge.emulated.noisy_rig import NoisyRig
from sim_bridge.renderer import Renderer
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP

SIZE = (320, 240)
LAB = """\
name,category,colour,shape,length mm,width mm,height mm,container,marker id,marker side mm
Sponge,sponge,red,cuboid,80,60,30,,1,45
Soap,soap,blue,cuboid,70,60,45,,2,45
Spool,spool,green,cylinder,60,60,70,,,
Bowl,bowl,white,hemisphere,190,190,65,in,4,60
Basket,basket,brown,cuboid,220,180,60,in,0,90
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    path = tmp_path_factory.mktemp("lab") / "lab.csv"
    path.write_text(LAB)
    return path


def silhouette(robot, camera, truth, item):
    """Of the object's true box, whatever is in front of it."""
    corners = to_parent(truth.objects[item.id].matrix, BOX_CORNERS * item.size)
    local = to_local(robot.camera_frame(camera, truth.state), corners)
    mask = np.zeros(SIZE[::-1], np.uint8)
    if local[:, 2].min() > 0.01:
        pixels = robot.cameras[camera].intrinsics(SIZE).project(local)
        cv2.fillConvexPoly(mask, cv2.convexHull(pixels.round().astype(np.int32)), 1)
    return mask.view(bool)


def tracked(robot, objects, frames, masks=None):
    tracker = Tracker(robot, objects, masks)
    tracker.start()
    return [tracker.update(frame) for frame in frames]


def errors(seen, truth, name):
    return np.array([
        np.linalg.norm(s.objects[name].position - t.objects[name].position)
        if name in s.objects
        else np.inf
        for s, t in zip(seen, truth, strict=True)
    ])  # fmt: skip


@pytest.fixture(scope="module")
def trial(lab, robot):
    """A pick and place, of an object of which depth shows nothing."""
    spec, limits = make_spec("place_a2b", 0, objects=str(lab)), Limits()
    steps = play(Trial(spec, ScriptedAgent(SCRIPTS["expert"], limits), FIRST_STAMP), limits, None)
    truth, rig = [step.snapshot for step in steps][::-4][::-1], NoisyRig(spec, SIZE)
    (item,) = (item for item in spec.objects if item.id == spec.goal.pick)
    frames = list(rig.film(truth))
    for frame, true in zip(frames, truth, strict=True):
        for camera, image in frame.images.items():
            image.depth[silhouette(robot, camera, true, item)] = 0
    return spec, rig, truth, frames


def test_a_marker_is_followed_through_a_pick_and_a_place(trial, robot):
    spec, rig, truth, frames = trial
    seen, name = tracked(rig.robot, rig.spec.objects, frames), spec.goal.pick
    assert errors(seen, truth, name).max() < 0.02
    for resting in (seen[:10], seen[-4:]):
        assert np.ptp([s.objects[name].position for s in resting], axis=0).max() < 0.001
    true, verdict = (
        judge(spec, [moment_of(arms, snapshot, FIRST_STAMP) for snapshot in snapshots])
        for arms, snapshots in ((robot, truth), (rig.robot, seen))
    )
    assert true.success
    assert (verdict.strict, verdict.paper, verdict.warnings) == (true.strict, true.paper, ())

    unmarked = [item.model_copy(update={"marker": None}) for item in rig.spec.objects]
    assert name not in tracked(rig.robot, unmarked, frames[:1])[0].objects


def test_an_object_whose_marker_is_hidden_in_the_hand_is_lost(trial):
    spec, rig, truth, frames = trial
    name = spec.goal.pick
    lifted = next(i for i, true in enumerate(truth) if true.objects[name].position[2] > 0.06)
    dark = [
        replace(f, images={n: CameraImage(p.color * 0, p.depth) for n, p in f.images.items()})
        for f in frames[lifted : lifted + 4]
    ]
    seen = tracked(rig.robot, rig.spec.objects, [frames[0], *frames[lifted - 9 : lifted], *dark])
    assert name in seen[-5].objects
    assert name not in seen[-1].objects


def test_printed_markers_have_their_ids_and_true_sizes(lab, tmp_path):
    instructmove("objects", "markers", "--objects", lab, "--out", tmp_path / "markers.pdf")
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    sides = {}
    with closing(pypdfium2.PdfDocument(tmp_path / "markers.pdf")) as document:
        for page in document:
            corners, ids, _ = detector.detectMarkers(page.render(3 * 25.4 / 72).to_numpy())
            for number, (square,) in zip(ids.ravel(), corners, strict=True):
                sides[number] = (square[1, 0] - square[0, 0]) / 3
    assert sides == pytest.approx({0: 90, 1: 45, 2: 45, 4: 60}, abs=0.7)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"height": 0.003}, "too flat for the gripper"),
        ({"height": 0.011}, "too thin for depth"),
        ({"marker_id": 3, "marker_side": 0.012}, "its 12 mm marker is small"),
    ],
)
def test_an_inventory_is_told_what_cannot_be_held_or_seen(robot, changes, said):
    twin = Twin(**{"category": "card", "length": 0.06, "width": 0.04, "height": 0.02} | changes)
    assert said in "; ".join(hindrances(build("card", twin), robot))


def look_alikes(robot, *scenes):
    """Two like blocks at each scene's places, among others that stay. Gives true masks too."""
    block = build(
        "block",
        Twin(category="block", color="red", shape="cuboid", length=0.04, width=0.04, height=0.04),
    )
    others = [(0.55, y) for y in (-0.2, -0.1, 0.1, 0.2)]
    objects = [
        SceneObject.of(block, *place, 0).model_copy(update={"id": str(index)})
        for index, place in enumerate([*scenes[0], *others])
    ]
    truth = [
        Snapshot(
            (tick + 1) * NANOSECONDS // 10,
            robot.home,
            robot.home * 0,
            {str(i): Pose.upright((*xy, 0.02), 0) for i, xy in enumerate([*places, *others])},
        )
        for tick, places in enumerate(scenes)
    ]
    with closing(Renderer(robot, objects, SIZE, SimulationConfig())) as renderer:
        frames = [replace(renderer.draw(true, ["overhead"]), objects={}) for true in truth]
    instants = {id(f.images["overhead"].color): t for f, t in zip(frames, truth, strict=True)}

    def segment(color, boxes):
        masks = {o.id: silhouette(robot, "overhead", instants[id(color)], o) for o in objects}
        for name, box in boxes.items():
            pixels = np.argwhere(masks[name])[:, ::-1]
            assert box == pytest.approx(np.array([pixels.min(0), pixels.max(0)]), abs=3)
        return masks

    return objects, truth, frames, Masks(segment, 30)


@pytest.mark.parametrize(
    "after",
    [[(0.42, 0.1), (0.42, -0.1)], [(0.3, 0.02), (0.3, 0.061)]],
    ids=["both turn up elsewhere", "one pushes the other from its place"],
)
def test_masks_tell_look_alikes_apart(robot, after):
    objects, truth, frames, masks = look_alikes(robot, [(0.3, -0.035), (0.3, 0.02)], *[after] * 5)

    def worst(seen):
        return max(errors(seen, truth, name)[-1] for name in "01")

    assert worst(tracked(robot, objects, frames, masks)) < 0.01
    assert worst(tracked(robot, objects, frames)) > 0.02


def test_sam_follows_the_block_that_it_was_shown(robot):
    pytest.importorskip("transformers")
    scenes = [(0.3, -0.05), (0.3, 0.05)], [(0.33, -0.06), (0.3, 0.05)]
    objects, truth, frames, _ = look_alikes(robot, *scenes)
    segment = Sam2()
    for true, frame in zip(truth, frames, strict=True):
        expected = silhouette(robot, "overhead", true, objects[0])
        pixels = np.argwhere(expected)[:, ::-1]
        boxes = {"0": np.array([pixels.min(0), pixels.max(0)])} if true is truth[0] else {}
        mask = segment(frame.images["overhead"].color, boxes)["0"]
        assert (mask & expected).sum() > 0.7 * (mask | expected).sum()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InstructMoveError, match=r"pip install '.\[sam\]'"):
        Sam2()


def test_a_recording_that_cannot_be_tracked_says_why(trial, tmp_path):
    spec, path = trial[0], tmp_path / "blind.mcap"
    with closing(EpisodeWriter(path, spec, FIRST_STAMP, Config())) as writer:
        result = Result.of(
            spec, UNJUDGED, policy="idle", backend="sim", duration_ns=0, stop_reason="kept"
        )
        writer.finish(result.model_dump_json(), FIRST_STAMP)
    episode = EpisodeReader(path)
    with pytest.raises(InstructMoveError, match="has no depth from the overhead camera"):
        rescore(episode, "rgbd")
    episode.spec = spec.model_copy(update={"objects": ()})
    with pytest.raises(InstructMoveError, match="lists no objects"):
        rescore(episode, "rgbd")
