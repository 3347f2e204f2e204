"""Joints against cameras, on the real drivers and on images of where the arms truly are."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from instructmove_ros.config import Config
from instructmove_ros.rig.watching.joint_check import JointCheck
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from sim_bridge.emulated.sensor import DepthCamera
from sim_bridge.renderer import Renderer
from support.arm_poses import pointing_down
from support.scenes import spec_for


@pytest.fixture(scope="module")
def draw(robot):
    spec = spec_for("place_a2b", 3)
    with closing(Renderer.of(spec, (160, 120), Config().with_quality("fast"))) as renderer:
        poses = {item.id: item.pose for item in spec.objects}

        def sensed(true):
            rng, drawn = np.random.default_rng(0), Snapshot(0, true, 0 * true, poses)
            return {
                name: DepthCamera.behind_lens(robot.cameras[name], image.size, rng).expose(image)
                for name, image in renderer.draw(drawn, robot.cameras).images.items()
            }

        yield sensed


def findings(robot, state, images, count=3, speed=0.0, *, calibrated=True):
    check, velocity = JointCheck(robot, calibrated=calibrated), np.full(14, speed)
    for index in range(count):
        found = check.check(Snapshot(index * 250_000_000, state, velocity, {}, images))
    return found


def test_a_slipped_wrist_reads_as_its_target_and_only_its_camera_tells(bench, robot, draw):
    rig = bench(rate=50)
    left = rig.start()
    rig.arms.inject("left", "slip")
    true = rig.run(1)
    read = np.concatenate([rig.readings[arm][-1].position for arm in robot.arms])
    assert (left.fault, read) == (None, pytest.approx(robot.home, abs=1e-3))
    assert findings(robot, true, draw(true)) == findings(robot, read, draw(true), count=2) == {}
    ((arm, text),) = findings(robot, read, draw(true)).items()
    assert arm == "left"
    assert "may have slipped; park it, hold it up" in text


@pytest.mark.parametrize("joint", range(1, 6))
@pytest.mark.parametrize("degrees", [-20, 20, 45])
def test_any_joint_above_the_first_is_found_at_home(robot, draw, joint, degrees):
    state = robot.home - np.radians(degrees) * np.eye(14)[7 + joint]
    assert "slipped" in findings(robot, state, draw(robot.home))["right"]


def test_swapped_buses_and_swapped_cameras_are_named_once_one_arm_has_moved(robot, draw):
    true = robot.home
    true[:7] = pointing_down(robot, "left", (0.35, 0.2, 0.12))[:7]
    images = draw(true)
    assert findings(robot, true, images) == {}
    assert "are swapped" in findings(robot, np.roll(true, 7), images)["right"]
    images = images | {"left_wrist": images["right_wrist"], "right_wrist": images["left_wrist"]}
    assert "are swapped" in findings(robot, true, images)["left"]


def test_it_is_silent_while_the_cameras_cannot_tell(robot, draw):
    images, wrong = draw(robot.home), robot.home - 0.3 * np.eye(14)[3]
    blind = {name: replace(image, depth=0 * image.depth) for name, image in images.items()}
    held = CameraImage(images["left_wrist"].color, np.full((120, 160), 120, np.uint16))
    assert findings(robot, wrong, images)
    assert findings(robot, wrong, blind) == findings(robot, wrong, {}) == {}
    assert findings(robot, wrong, images, speed=1) == {}
    assert findings(robot, wrong, images, calibrated=False) == {}
    assert findings(robot, robot.home, images | {"left_wrist": held}) == {}
    assert findings(robot, np.zeros(14), draw(np.zeros(14))) == {}
