"""The sensor model that the benchmarks and the emulated cameras share."""

from dataclasses import replace

import numpy as np
import pytest
from noisy_rig import NoisyRig

from instructmove_ros.geometry import Pose
from instructmove_ros.robot.cameras import LENSES
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from sim_bridge.emulated.camera_models import D405, D455, MODELS
from sim_bridge.emulated.history import History
from sim_bridge.emulated.sensor import STILL, DepthCamera, image_motion
from support.scenes import spec_for

SEEDS = range(8)


def camera(seed, model=D455, size=(320, 240)):
    return DepthCamera(model, LENSES["d455"].at(size), np.random.default_rng(seed))


def wall(millimetres=700, grey=128, size=(320, 240)):
    shape = size[::-1]
    return CameraImage(np.full((*shape, 3), grey, np.uint8), np.full(shape, millimetres, np.uint16))


def errors(sensor, clean):
    depth = sensor.expose(clean).depth
    return np.where(depth > 0, depth - clean.depth.astype(float), np.nan)


def correlation(first, second):
    both = np.isfinite(first + second)
    return np.corrcoef(first[both], second[both])[0, 1]


def test_noise_follows_range_and_baseline_and_not_resolution():
    def spread(model, millimetres, size=(160, 120)):
        clean = wall(millimetres, size=size)
        return np.nanmedian(np.abs(errors(camera(0, model, size), clean)))

    usual = spread(D455, 1000)
    assert spread(D455, 2000) == pytest.approx(4 * usual, rel=0.2)
    assert spread(D405, 1000) == pytest.approx(95 / 18 * usual, rel=0.2)
    assert spread(D455, 1000, (640, 480)) == pytest.approx(usual, rel=0.3)


def test_noise_is_as_large_as_in_real_frames_comes_in_patches_and_partly_stays():
    sensors = [camera(seed, MODELS["d435"]) for seed in SEEDS]
    pairs = [(errors(each, wall()), errors(each, wall())) for each in sensors]
    assert 2.5 < np.median([np.nanstd(first) for first, _ in pairs]) < 6
    for first, second in pairs:
        assert correlation(first[:, 3:], first[:, :-3]) > 0.5  # 11 mm apart.
        assert 0.5 < correlation(first, second) < 0.98


def test_an_edge_has_shadows_holes_and_flying_pixels():
    clean = wall()
    clean.depth[80:160, 120:200] = 640
    seen = np.array([camera(seed).expose(clean).depth for seed in SEEDS])
    assert not seen[:, 90:150, 200].any()
    assert not seen[:, :, -10:].any()  # Only one imager sees this side.
    rim = seen[:, 78:82, 130:190]
    assert (rim == 0).mean() > 0.1
    assert ((rim > 650) & (rim < 690)).mean() > 0.05
    assert np.median(seen[:, 90:150, 130:190]) == pytest.approx(640, abs=2)


@pytest.mark.parametrize("grey", [5, 255])
def test_black_and_highlights_have_more_holes(grey):
    def holes(level):
        return np.mean([camera(n).expose(wall(grey=level)).depth[:, 20:-20] == 0 for n in SEEDS])

    assert holes(grey) > 3 * holes(128) > 0


def test_a_turning_wrist_blurs_its_image(robot):
    turning = Snapshot(0, robot.home, 2 * np.eye(14)[4], {})
    assert image_motion(robot, "overhead", turning) == STILL
    assert image_motion(robot, "right_wrist", turning) == pytest.approx(STILL, abs=1e-9)
    motion, clean = image_motion(robot, "left_wrist", turning), wall(grey=0).color
    clean[::4, ::4] = 255
    still, moving = (camera(0, D405).color(clean, each).std() for each in (STILL, motion))
    assert moving < 0.75 * still


def test_the_past_is_interpolated_the_short_way_round():
    history, start = History(), Pose.upright((0, 0, 0), 0)
    end = Pose.upright((1, 0, 0), 0.4 + 2 * np.pi)
    for stamp, pose in ((10**9, start), (2 * 10**9, end)):
        history.add(Snapshot(stamp, pose.position, pose.position, {"cup": pose}))
    middle = history.before(2 * 10**9, 0.5)
    assert middle.objects["cup"].matrix == pytest.approx(Pose.upright((0.5, 0, 0), 0.2).matrix)
    assert [history.before(2 * 10**9, ago).state[0] for ago in (0, 0.25, 5)] == [1, 0.75, 0]


class Recorder:
    """A renderer that notes what it is asked to draw."""

    def __init__(self):
        self.asked = []

    def draw(self, snapshot, names):
        self.asked += [(name, snapshot.state[0]) for name in names]
        return replace(snapshot, images=dict.fromkeys(names, wall(size=(32, 24))))

    def close(self):
        pass


def test_the_rigs_images_are_older_than_their_stamps_and_a_few_are_lost(robot):
    rig, renderer = NoisyRig(spec_for("pick_category", 0), (32, 24)), Recorder()
    still = 0 * robot.home
    truth = [Snapshot(n * 10**9 // 30, still + n / 30, still, {}) for n in range(400)]
    frames = list(rig.render(truth, renderer))
    shown = [(name, frame.stamp / 1e9) for frame in frames for name in frame.images]
    assert [frame.stamp for frame in frames] == [each.stamp for each in truth[::2]]
    assert 0.96 * 600 < len(shown) < 600
    assert len(set(rig.delays.values())) == 3
    for (name, stamp), (_, drawn) in zip(shown, renderer.asked, strict=True):
        assert drawn == pytest.approx(max(stamp - rig.delays[name], 0), abs=1e-6)
