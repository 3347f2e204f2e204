"""Hands and obstacles, in drawn depth images with a RealSense's noise."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.geometry import Pose, box_distance, to_local, transform
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig.watching.reports import HAND
from instructmove_ros.rig.watching.table_watch import TableWatch
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.snapshot import Snapshot
from sim_bridge.emulated.camera_models import D455
from sim_bridge.emulated.person import Person, arm_capsules
from sim_bridge.emulated.sensor import DepthCamera
from sim_bridge.renderer import Capsule, Renderer
from support.arm_poses import pointing_down

ROBOT, SIZE, RATE = load_robot("dual_piperx"), (160, 120), 30


def block(center, size):
    box = trimesh.creation.box(size, transform(center))
    return VisualMesh(np.array(box.vertices), np.array(box.faces), (0.2, 0.4, 0.8))


def rod(start, end, radius):
    return Capsule(np.array(start, float), np.array(end, float), radius)


def reaching(position, opening=0.1):
    """The state in which the left gripper points down at this position."""
    state = pointing_down(ROBOT, "left", position)
    state[6] = opening
    assert np.isfinite(state).all()
    return state


class Table:
    """What the overhead camera sees, as time goes on."""

    def __init__(self, fixtures, believed, calibrated):
        self.renderer = Renderer(ROBOT, (), SIZE, SimulationConfig(quality="fast"), fixtures)
        self.watch, self.time = TableWatch(believed, calibrated=calibrated), 1.0
        lens = ROBOT.cameras["overhead"].intrinsics(SIZE)
        self._sensor = DepthCamera(D455, lens, np.random.default_rng(0))

    def look(self, shapes=(), state=ROBOT.home, seconds=0.2, images=4, spoil=lambda depth: depth):
        """The hazards in some images of one scene."""
        snapshot, found = Snapshot(0, state, 0 * state, {}), []
        image = self.renderer.draw(snapshot, ["overhead"], shapes).images["overhead"]
        for _ in range(images):
            self.time += seconds / images
            seen = self._sensor.expose(image)
            noisy = {"overhead": replace(seen, depth=spoil(seen.depth))}
            found.append(self.watch.check(replace(snapshot, stamp=self.time * 1e9, images=noisy)))
        return set(found)

    def covers(self, *point):
        boxes, point = self.watch.obstacles.boxes, np.array([point])
        return any(box_distance(to_local(box.frame, point), box.size) <= 0 for box in boxes)


@pytest.fixture
def table():
    tables = []

    def make(*fixtures, believed=ROBOT, calibrated=True):
        tables.append(Table(fixtures, believed, calibrated))
        return tables[-1]

    yield make
    for each in tables:
        each.renderer.close()


@pytest.mark.parametrize("height", [0.015, 0.12, 0.25])
@pytest.mark.parametrize("heading", [0, 110, 180, 250])
def test_a_hand_is_seen_from_each_side_before_it_is_in_the_middle(table, height, heading):
    scene, angle = table(), np.radians(heading)
    assert scene.look() == {None}
    fingertips = np.array([0.45, 0, height]) - 0.15 * np.array([np.cos(angle), np.sin(angle), 0])
    assert HAND in scene.look(arm_capsules(fingertips, angle), seconds=2 / RATE, images=2)


def test_a_hand_that_holds_still_or_creeps_stays_a_hand_until_a_second_after_it_has_gone(table):
    scene, person = table(), Person()
    assert scene.look(seconds=20) == {None}
    person.inject("reach_in")
    creeping = [scene.look(person.step(0.02), seconds=2, images=1) for _ in range(40)]
    assert creeping[-10:] == [{HAND}] * 10
    assert scene.look(person.step(1), seconds=600, images=20) == {HAND}
    assert scene.look(seconds=0.9) == {HAND}
    assert scene.look(seconds=0.8) == {None}


def test_a_forearm_on_the_table_is_seen_though_a_robot_hides_where_it_comes_from(table):
    scene, state = table(), ROBOT.home
    state[7:] = 0.43, 2.03, -1.72, 1.09, -0.07, -0.27, 0.1
    assert scene.look(state=state) == {None}
    assert HAND in scene.look(arm_capsules((0.3, -0.02, 0.04), 1.47), state)


def test_a_hand_that_was_there_from_the_first_image_is_seen(table):
    assert table().look(arm_capsules((0.45, 0, 0.15), np.pi), seconds=5, images=5) == {HAND}


def test_a_long_thing_across_the_edge_is_no_hand_if_it_was_there_or_has_rested(table):
    tube = [rod((0.6, 0.2, 0.04), (0.6, 0.7, 0.04), 0.04)]
    assert table().look(tube) == {None}
    scene = table()
    scene.look()
    assert scene.look(tube, seconds=28) == {HAND}
    scene.look(tube, seconds=4)
    assert scene.look(tube) == {None}
    assert scene.covers(0.6, 0.3, 0.07)


def test_an_object_that_is_put_against_a_wall_is_no_hand(table):
    scene = table(block((0.6, 0.45, 0.15), (0.7, 0.04, 0.3)))
    scene.look()
    assert scene.look([rod((0.6, 0.39, 0.04), (0.6, 0.39, 0.1), 0.04)]) == {None}


def test_unknown_objects_are_obstacles_and_no_hands_even_when_an_arm_hides_them(table):
    scene = table(block((0.45, -0.1, 0.125), (0.08, 0.12, 0.25)))
    scene.look()
    bottle = [rod((0.42, 0.12, 0.03), (0.42, 0.12, 0.09), 0.03)]
    assert scene.look(bottle, seconds=2) == {None}
    assert scene.covers(0.48, -0.15, 0.245)
    assert not scene.covers(0.45, -0.1, 0.28)
    assert not scene.covers(0.3, 0, 0.01)
    assert scene.look(bottle, reaching((0.33, 0.1, 0.12))) == {None}
    assert scene.covers(0.42, 0.12, 0.1)
    scene.look()
    assert not scene.covers(0.42, 0.12, 0.05)


def test_what_a_gripper_holds_and_a_slack_cable_are_neither_hand_nor_obstacle(table):
    scene = table()
    scene.look()
    state = reaching((0.32, 0.12, 0.14), opening=0.06)
    held = rod((0.32, -0.02, 0.13), (0.32, 0.26, 0.13), 0.03)
    loop = (0.32, 0.12, 0.26), (0.25, 0.0, 0.2), (0.12, 0.1, 0.17), (0.03, 0.27, 0.2)
    cable = [rod(loop[n], loop[n + 1], 0.004) for n in range(3)]
    assert scene.look([held, *cable], state, seconds=2) == {None}
    assert scene.watch.obstacles.boxes == []
    hand = arm_capsules((0.36, 0.02, 0.13), np.radians(160))
    assert HAND in scene.look([held, *cable, *hand], state)


def test_before_calibration_misplaced_arms_are_no_hands_and_a_hand_still_is(table):
    camera = ROBOT.cameras["overhead"]
    error = transform((0.05, 0.03, 0), Rotation.from_rotvec((0.03, 0.05, 0.04)).as_matrix())
    camera = replace(camera, mount=Pose.from_matrix(camera.mount.matrix @ error))
    believed = replace(ROBOT, cameras=ROBOT.cameras | {"overhead": camera})
    scene = table(believed=believed, calibrated=False)
    for state in (ROBOT.home * 0, ROBOT.home, reaching((0.35, 0, 0.1)), reaching((0.3, 0.1, 0.13))):
        assert scene.look(state=state, seconds=1) == {None}
        assert scene.watch.obstacles.boxes == []
    assert HAND in scene.look(arm_capsules((0.5, -0.1, 0.1), np.pi))


def test_a_camera_that_could_miss_a_hand_does_not_pass_for_a_clear_table(table):
    scene = table()
    scene.look()
    (covered,) = scene.look(spoil=np.zeros_like)
    assert "camera is covered" in covered
    (aside,) = scene.look(seconds=8, spoil=lambda depth: np.full_like(depth, 3000))
    assert "does not find the table" in aside
    assert "sends no depth" in scene.watch.check(Snapshot(0, ROBOT.home, ROBOT.home, {}))
    assert scene.look() == {None}


def test_the_real_drivers_go_home_around_an_object_that_only_the_camera_knows(table, bench):
    middle, size = np.array([0.27, 0.1, 0.15]), np.array([0.05, 0.05, 0.3])
    scene, rig = table(block(middle, size), calibrated=False), bench(rate=50)
    driver, start = rig.start(), reaching((0.2, -0.02, 0.08))

    def least_gap(boxes):
        driver.go_to(start[:6], [Box(transform(middle), size)])
        rig.until(lambda: not driver.busy, 20)
        first = len(rig.states)
        driver.go_to(driver.arm.home[:-1], boxes())
        rig.until(lambda: not driver.busy, 20)
        assert not driver.failure
        centers = driver.arm.spheres(np.array(rig.states[first:])[:, :7])
        return (box_distance(centers - middle, size) - driver.arm.collision.radii).min()

    def seen():
        assert scene.look(state=rig.snapshot.state) == {None}
        return scene.watch.obstacles.boxes

    scene.look(state=ROBOT.home * 0)
    assert least_gap(list) < -0.02
    assert least_gap(seen) > 0
