from dataclasses import replace

import numpy as np
import pytest

from instructmove_ros.config import Config, robot_of
from instructmove_ros.config.poses import Lens, PoseConfig, Poses
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import to_local
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.bundle_adjustment import rig_frames
from instructmove_ros.rig.calibration.lenses import guessed_lenses, stored_lenses
from instructmove_ros.rig.calibration.output import summary
from instructmove_ros.rig.calibration.scenery.viewpoints import scenery_viewpoints
from instructmove_ros.rig.calibration.solution import difference, solve
from instructmove_ros.robot.cameras import LENSES, Intrinsics
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from instructmove_ros.tasks.spec import CameraShift, Variation
from support.drawn_rig import DrawnRig

FRONT = {"position": (0.7, 0.05, 0.5), "quaternion": (-0.6645, -0.6645, 0.2418, 0.2418)}
SHIFT = CameraShift(position=(0.008, -0.006, 0.01), rotation=(0.03, -0.02, 0.03))


def bumped(config, **more):
    robot = robot_of(config)
    cameras = Variation(cameras=dict.fromkeys(robot.cameras, SHIFT)).applied_to(robot).cameras
    return Poses(**{name: PoseConfig.of(each.mount) for name, each in cameras.items()}, **more)


def assert_found(config, found, truth, metres=0.003):
    true, frames = (rig_frames(robot_of(config, poses)) for poses in (truth, found.poses))
    for name, frame in true.items():
        distance, angle = difference(frame, frames[name])
        assert distance < metres, name
        assert np.degrees(angle) < 0.5, name


@pytest.mark.parametrize(
    ("rig", "note"),
    [
        ({"robot": "piperx", "cameras": {"overhead": "none", "wrist": {"depth": False}}}, "wrist"),
        (
            {
                "cameras": {"overhead": "d435", "left_wrist": "none", "front": {"model": "d415"}},
                "poses": {"front": FRONT},
            },
            "The left arm carries no camera",
        ),
        ({"robot": "piperx", "cameras": {"wrist": "none"}}, "only as right as the board's place"),
    ],
)
def test_other_arms_and_cameras_are_calibrated(rig, note):
    config = Config.checked(rig, "")
    truth = bumped(config)
    found = solve(robot_of(config), DrawnRig(truth, board.PLACE, config=config).views())
    assert_found(config, found, truth)
    assert note in summary(found)


def test_webcams_have_their_lenses_measured():
    config = Config.checked(
        {"robot": "piperx", "cameras": {"overhead": "webcam", "wrist": "webcam"}}, ""
    )
    lens = Intrinsics(640, 480, 420, 420, 319.5, 239.5, (-0.08, 0, 0, 0, 0))
    true = {"overhead": replace(lens, fx=510, fy=510), "wrist": replace(lens, cx=328)}
    truth = bumped(config, lenses={name: Lens.of(each) for name, each in true.items()})
    views = DrawnRig(truth, config=config).views()
    found = solve(robot_of(config), views, guessed=guessed_lenses(config, views))
    assert_found(config, found, truth, metres=0.015)
    stored = stored_lenses(config, found.lenses)
    for name, lens in stored.entries.items():
        assert lens.intrinsics.at((640, 480)).matrix == pytest.approx(true[name].matrix, rel=0.02)
    assert stored.wrist.distortion[0] == pytest.approx(-0.08, abs=0.01)
    assert not guessed_lenses(config.model_copy(update={"poses": Poses(lenses=stored)}), views)


def test_a_lens_that_was_read_in_one_mode_holds_in_another():
    sensor = replace(LENSES["d455"], fx=641.2, fy=640.1, cx=652, cy=391)
    stored = stored_lenses(Config(), {"overhead": sensor.at((1280, 720))}).overhead.intrinsics
    assert stored.at((640, 480)).matrix == pytest.approx(sensor.at((640, 480)).matrix)


def test_a_swap_is_named_without_depth_or_a_fixed_camera():
    cameras = {key: {"depth": False} for key in ("left_wrist", "right_wrist")} | {
        "overhead": "none"
    }
    config = Config.checked({"cameras": cameras}, "")
    rig = DrawnRig(bumped(config), swapped=["cameras"], config=config)
    rig.now = rig.robot.home
    with pytest.raises(InstructMoveError, match="carries right_wrist in place of left_wrist"):
        rig.views()


@pytest.mark.parametrize("start", [0, 1], ids=["folded", "home"])
@pytest.mark.parametrize("wrist", ["d405", "none"])
def test_a_leader_on_a_followers_bus_makes_only_one_small_turn(wrist, start):
    config = Config.checked({"robot": "piperx", "cameras": {"wrist": wrist}}, "")
    rig = DrawnRig(Poses(), sheet=None, swapped=["leaders"], config=config, resolution=(320, 180))
    rig.now = start * rig.robot.home
    with pytest.raises(InstructMoveError, match=r"did not see the .* arm turn.*commission"):
        rig.views()
    assert np.abs(rig.now - start * rig.robot.home).sum() < 0.13


@pytest.mark.parametrize("size", [(360, 640), (480, 640)])
@pytest.mark.parametrize("rig", [{"robot": "piperx"}, {"cameras": {"right_wrist": "none"}}])
def test_an_arm_looks_around_only_where_it_is_watched(rig, size):
    robot = robot_of(Config.checked(rig, ""))
    camera, image = robot.table_camera, CameraImage(np.zeros((*size, 3), np.uint8))
    pictures = Snapshot(0, robot.home, 0 * robot.home, {}, {camera.name: image})
    for arm in robot.arms.values():
        stops = scenery_viewpoints(robot, arm, pictures)
        hands = to_local(camera.mount.matrix, arm.grasp_frame(stops)[:, :3, 3])
        assert len(stops) >= 2
        assert camera.intrinsics(size[::-1]).sees(hands).all()
        assert (np.abs(arm.spheres(stops)[..., 1]) + arm.collision.radii).max() < 0.55
