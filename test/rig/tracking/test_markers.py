"""Markers, for objects that depth misses."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pypdfium2
import pytest
from noisy_rig import NoisyRig

from instructmove_ros.config import Config
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.rescore import rescore
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.objects.inventory.twins import Twin, build
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.rig.inventory_check import object_problems
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import CameraImage
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.verdict import UNJUDGED
from instructmove_ros.tasks.judge.world_state import world_state_of
from instructmove_ros.tasks.sampling import make_spec
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP
from support.commands import instructmove
from support.tracking import SIZE, errors, silhouette, tracked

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


@pytest.fixture(scope="module")
def trial(lab, robot):
    """A pick and place, of an object of which depth shows nothing."""
    spec, limits = make_spec("place_a2b", 0, objects=str(lab)), Limits()
    steps = play(Trial(spec, ScriptedAgent(SCRIPTS["expert"], limits), FIRST_STAMP), limits, None)
    truth, rig = [step.snapshot for step in steps][::-4][::-1], NoisyRig(spec, SIZE, delay=0)
    (item,) = (item for item in spec.objects if item.id == spec.goal.pick)
    frames = list(rig.render(truth, every=1))
    for frame, true in zip(frames, truth, strict=True):
        for camera, image in frame.images.items():
            outline = silhouette(robot, camera, true, item).view(np.uint8)
            image.depth[cv2.dilate(outline, np.ones((13, 13))) > 0] = 0  # With its smeared rim.
    return spec, rig, truth, frames


def test_a_marker_is_followed_through_a_pick_and_a_place(trial, robot):
    spec, rig, truth, frames = trial
    seen, name = tracked(rig.robot, rig.spec.objects, frames), spec.goal.pick
    assert errors(seen, truth, name).max() < 0.02
    for resting in (seen[:10], seen[-4:]):
        assert np.ptp([s.objects[name].position for s in resting], axis=0).max() < 0.001
    true, verdict = (
        judge(spec, [world_state_of(arms, snapshot, FIRST_STAMP) for snapshot in snapshots])
        for arms, snapshots in ((robot, truth), (rig.robot, seen))
    )
    assert true.success
    assert (verdict.strict, verdict.paper, verdict.warnings) == (true.strict, true.paper, ())

    unmarked = [item.model_copy(update={"marker": None}) for item in rig.spec.objects]
    guessed = tracked(rig.robot, unmarked, frames)
    assert judge(spec, [world_state_of(rig.robot, s, FIRST_STAMP) for s in guessed]).outcome is None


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
    assert said in "; ".join(object_problems(build("card", twin), robot))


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
