"""The quality `photo`: what its pictures show, and how its drawing process starts and ends."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import psutil
import pytest

from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose, transform
from instructmove_ros.objects import library
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.objects.paint import COLORS
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Marker, SceneObject, Variation
from sim_bridge.capsule import Capsule
from sim_bridge.photo import process
from sim_bridge.renderer import Renderer
from support.scenes import spec_for

pytestmark = pytest.mark.slow

SIZE = (96, 72)
ROBOT = load_robot("dual_piperx")


@pytest.fixture(scope="module", autouse=True)
def _no_child_is_left():
    yield
    process.stop()


def renderer_of(objects=(), robot=ROBOT, quality="photo", size=SIZE, **more):
    return Renderer(robot, objects, size, SimulationConfig(quality=quality), **more)


def image_of(renderer, objects=(), state=ROBOT.home, camera="overhead", person=()):
    snapshot = Snapshot(0, state, 0 * state, {item.id: item.pose for item in objects})
    return renderer.draw(snapshot, [camera], person).images[camera]


def from_above(objects=(), **more):
    """The 0.3 m of table around (0.7, 0), from straight above."""
    mount = Pose.from_matrix(transform((0.7, 0, 0.5), np.diag([1.0, -1, -1])))
    camera = replace(ROBOT.cameras["overhead"], mount=mount, lens=Intrinsics.centred(*SIZE, 160))
    robot = replace(ROBOT, cameras={"overhead": camera})
    with closing(renderer_of(objects, robot, **more)) as renderer:
        return image_of(renderer, objects)


def card(left, right, rgb, **more):
    corners = np.array([(left, -1, 0.002), (right, -1, 0.002), (right, 1, 0.002), (left, 1, 0.002)])
    return VisualMesh(corners, np.array([(0, 1, 2), (0, 2, 3)]), rgb, **more)


def asset_of(category, material):
    found = (each for each in library.open_library().assets if each.category == category)
    return library.load(next(each.name for each in found if each.material == material), None)


def drawing_processes():
    children = psutil.Process().children()
    return [each for each in children if "sim_bridge.photo.worker" in each.cmdline()]


@pytest.mark.parametrize(
    ("name", "camera"), [("dual_piperx", "left_wrist"), ("piperx", "overhead")]
)
def test_depth_is_the_classic_renderers_through_an_off_centre_lens(name, camera):
    robot, objects = load_robot(name), spec_for("pick_category", 0).objects
    lens = Intrinsics(width=96, height=72, fx=60, fy=66, cx=40, cy=41)
    robot = replace(robot, cameras={camera: replace(robot.cameras[camera], lens=lens)})
    depths = []
    for quality in ("fast", "photo"):
        with closing(renderer_of(objects, robot, quality)) as renderer:
            depths.append(image_of(renderer, objects, robot.home, camera).depth.astype(int))
    # The rest is the arms, whose edges are rounded.
    assert (np.abs(depths[0] - depths[1]) <= 1).mean() > 0.96


def test_a_picture_depends_on_its_snapshot_alone_in_any_thread():
    objects = spec_for("pick_category", 0).objects
    person = [Capsule(np.array([0.4, 0, 0.2]), np.array([0.6, 0, 0.2]), 0.04)]
    with closing(renderer_of(objects)) as full, closing(renderer_of()) as empty:
        first, visited = image_of(full, objects), image_of(full, objects, person=person)
        with ThreadPoolExecutor(2) as pool:
            bare, again = pool.map(image_of, (empty, full), ((), objects))
    assert np.array_equal(first.color, again.color)
    assert np.array_equal(first.depth, again.depth)
    assert (bare.depth > first.depth).mean() > 0.005
    assert (visited.depth < first.depth).mean() > 0.01
    with pytest.raises(RuntimeError, match="closed"):
        image_of(full, objects)


def test_depth_is_drawn_only_if_it_is_wanted():
    with closing(renderer_of(depth=False)) as renderer:
        image = image_of(renderer)
    assert image.color.std() > 5
    assert not image.has_depth


def test_each_colour_word_looks_more_like_its_own_colour_than_any_other():
    edges = 0.7 + (np.arange(len(COLORS) + 1) - len(COLORS) / 2) * 0.498 * 6 / 160
    cards = [card(*edges[n : n + 2], rgb) for n, rgb in enumerate(COLORS.values())]
    seen = from_above(fixtures=cards).color[36, 9 : 6 + 6 * len(COLORS) : 6] / 255
    apart = np.abs(seen[:, None] - np.array([*COLORS.values()])).max(axis=2)
    assert list(apart.argmin(axis=1)) == list(range(len(COLORS)))
    assert np.median(apart.diagonal()) < 0.1


def test_an_emissive_texture_keeps_its_colours():
    rgb = (200, 110, 70)
    texture, uv = np.full((4, 4, 3), rgb, np.uint8), np.zeros((4, 2))
    glowing = card(0, 1, (1, 1, 1), uv=uv, texture=texture, emissive=True)
    assert from_above(fixtures=[glowing]).color[36, 48].tolist() == pytest.approx(rgb, abs=6)


def test_the_table_shows_through_glass_but_not_in_depth():
    def change(category, material):
        item = SceneObject.of(asset_of(category, material), 0.7, 0, 0)
        dark, light = (from_above([item], fixtures=[card(0, 1, (g,) * 3)]) for g in (0, 1))
        inside = cv2.erode((dark.depth < 490).astype(np.uint8), None) > 0
        assert inside.sum() > 50
        return np.median((light.color.astype(int) - dark.color)[inside].max(axis=1))

    assert change("light bulb", "glass") > 20
    assert change("mug", "ceramic") < 3


def test_metal_loses_its_painted_streaks():
    (steel, *_) = (each for each in asset_of("wrench", "metal").surfaces() if each.metal)
    assert steel.metal().std(axis=(0, 1)).max() < steel.texture.std(axis=(0, 1)).max() / 2


def test_a_marker_can_be_read():
    item = SceneObject.of(asset_of("book", "paper"), 0.7, 0, 0.3)
    marked = item.model_copy(update={"marker": Marker(id=7, side=0.06)})
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    assert detector.detectMarkers(from_above([marked]).color)[1].ravel().tolist() == [7]


@pytest.mark.long
@pytest.mark.parametrize(("scenes", "growth"), [(1, 30e6), (20, 100e6)])
def test_memory_stays_level_over_many_pictures_and_scenes(monkeypatch, scenes, growth):
    monkeypatch.setattr(process, "MAX_GROWTH", growth)
    process.stop()
    sizes, objects = [], spec_for("pick_category", 0).objects
    for seed in range(scenes):
        renderer = renderer_of(objects, size=(32, 24), variation=Variation(table=seed))
        pictures = set()
        for _ in range(60 // scenes):
            pictures.add(image_of(renderer, objects).color.tobytes())
            sizes.append(drawing_processes()[0].memory_info().rss)
        assert len(pictures) == 1
        if seed % 2:  # The others are left to the garbage collector.
            renderer.close()
    assert max(sizes) - sizes[0] < growth + 25e6


@pytest.mark.long
def test_scenes_that_are_open_side_by_side_do_not_count_as_a_leak(monkeypatch):
    monkeypatch.setattr(process, "MAX_GROWTH", 30e6)
    process.stop()
    children, objects = set(), spec_for("pick_category", 0).objects
    for renderer in [renderer_of(objects, size=(32, 24)) for _ in range(8)]:
        image_of(renderer, objects)
        children.update(drawing_processes())
    assert len(children) == 1


@pytest.mark.long
def test_a_fork_draws_the_same_in_a_process_of_its_own():
    with closing(renderer_of()) as renderer:
        before = image_of(renderer).color
        if not (fork := os.fork()):
            try:
                os._exit(int(not np.array_equal(image_of(renderer).color, before)))
            finally:
                os._exit(2)
        assert np.array_equal(image_of(renderer).color, before)
        assert os.waitpid(fork, 0)[1] == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [(signal.SIGKILL, r"ended \(status -9\)"), (signal.SIGSTOP, "drew nothing")],
)
def test_a_drawing_process_that_dies_or_hangs_is_an_error(monkeypatch, fault, message):
    process.device()
    drawing_processes()[0].send_signal(fault)
    monkeypatch.setattr(process, "TIMEOUT", 0.3 if fault == signal.SIGSTOP else 60)
    with closing(renderer_of()) as renderer, pytest.raises(InstructMoveError, match=message):
        image_of(renderer)
    assert not drawing_processes()


def test_without_vulkan_the_error_names_the_packages(monkeypatch, tmp_path, capfd):
    process.stop()
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(name, str(tmp_path / "none.json"))
    with pytest.raises(InstructMoveError, match="apt install libvulkan1 mesa-vulkan-drivers"):
        image_of(renderer_of())
    assert capfd.readouterr() == ("", "")
