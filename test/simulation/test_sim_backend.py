import mujoco
import numpy as np
import pytest
import trimesh

from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import to_local, to_parent
from instructmove_ros.objects import library
from instructmove_ros.policies.scripted.expert import Expert
from instructmove_ros.robot.limiter import Limits
from sim_bridge.model import room, visual
from sim_bridge.renderer import Renderer
from sim_bridge.world import World
from support.scenes import spec_for
from support.stepping import step


def draw(robot, objects, resolution, **settings):
    renderer = Renderer(robot, objects, resolution, SimulationConfig(**settings))
    snapshot = renderer.draw(World(robot, Limits(), objects, robot.home).snapshot(), robot.cameras)
    renderer.close()
    return snapshot


@pytest.mark.parametrize("resolution", [(224, 224), (321, 179), (640, 240)])
def test_depth_intrinsics_and_pose_put_the_table_at_zero_height(robot, resolution):
    snapshot = draw(robot, [], resolution)
    for name, image in snapshot.images.items():
        intrinsics = robot.cameras[name].intrinsics(resolution)
        rows, columns = np.indices(image.depth.shape)
        rays = np.dstack(
            [
                (columns - intrinsics.cx) / intrinsics.fx,
                (rows - intrinsics.cy) / intrinsics.fy,
                np.ones(rows.shape),
            ]
        )
        points = to_parent(
            robot.camera_frame(name, snapshot.state), rays * image.depth[..., None] / 1000
        )
        on_table = (np.abs(points - (0.5, 0, 0)) < (0.3, 0.5, 0.05)).all(axis=-1)
        assert on_table.mean() > 0.1
        assert np.quantile(np.abs(points[on_table, 2]), 0.99) < 0.001
        red, green, blue = image.color[on_table].mean(axis=0)
        assert red > green > blue


def test_the_cameras_stand_where_the_benchmark_puts_them(robot):
    frame = robot.camera_frame("overhead", robot.home)
    assert frame[:3, 3] - frame[:3, 2] * frame[2, 3] / frame[2, 2] == pytest.approx(
        (0.423, 0, 0), abs=0.001
    )
    focal_lengths = [camera.intrinsics((640, 480)).fx for camera in robot.cameras.values()]
    assert focal_lengths == pytest.approx([380, 393, 393], abs=0.1)  # A real D455's and D405's.
    left = robot.arms["left"]
    fingers = to_local(
        robot.camera_frame("left_wrist", robot.home), left.grasp_frame(left.home)[None, :3, 3]
    )
    assert robot.cameras["left_wrist"].intrinsics((1280, 720)).sees(fingers).all()


def test_objects_are_drawn_where_they_are(robot):
    spec = spec_for("pick_category", 1)
    empty = draw(robot, [], (640, 480)).images["overhead"].depth.astype(int)
    for item in spec.objects[:3]:
        rows, columns = (
            empty - draw(robot, [item], (640, 480)).images["overhead"].depth > 2
        ).nonzero()
        hull = to_parent(item.pose.matrix, np.vstack(library.load(item.asset).hulls))
        camera = robot.cameras["overhead"]
        pixels = camera.intrinsics((640, 480)).project(to_local(camera.mount.matrix, hull))
        outline = [columns.min(), rows.min(), columns.max(), rows.max()]
        assert outline == pytest.approx([*pixels.min(axis=0), *pixels.max(axis=0)], abs=4)


def test_a_held_object_stays_by_friction_alone_and_falls_when_let_go(robot):
    spec = spec_for("pick_category", 0)
    world = World(robot, Limits(), spec.objects, spec.state)
    assets = {item.id: library.load(item.asset) for item in spec.objects}
    expert = Expert(robot, Limits(), assets, world.snapshot(), np.random.default_rng(0))

    def height_after(actions):
        for action in actions:
            world.limiter.command(action, world.seconds)
            world.step()
            expert.now = world.snapshot()
        return expert.now.objects[spec.goal.pick].position[2]

    lifted = height_after(expert.pick(spec.goal.pick))
    assert height_after(expert.wait(0.3)) == pytest.approx(lifted, abs=0.003)
    assert height_after(expert.wait(5)) == pytest.approx(lifted, abs=0.004)
    assert set(world.simulation.model.eq_type) == {int(mujoco.mjtEq.mjEQ_JOINT)}
    expert.action[[6, 13]] = 0.1
    assert height_after(expert.wait(1)) < lifted - 0.08


def test_vendor_meshes_replace_our_shapes_and_a_missing_one_is_named(robot, tmp_path):
    names = ["base_link", *(f"link{n}" for n in range(1, 7)), "gripper_base", "gripper_link1"]
    for name in names:
        trimesh.creation.box((0.02,) * 3).export(tmp_path / f"{name}.STL", "stl")
    with pytest.raises(InstructMoveError, match=r"holds no gripper_link2\.stl"):
        draw(robot, [], (64, 64), vendor_meshes=tmp_path)
    trimesh.creation.box((0.02,) * 3).export(tmp_path / "gripper_link2.stl")
    ours, theirs = (draw(robot, [], (96, 54), vendor_meshes=folder) for folder in (None, tmp_path))
    assert (theirs.images["overhead"].depth > ours.images["overhead"].depth).mean() > 0.03


def test_stop_holds_until_resume_and_nothing_is_remembered(backend):
    backend.command("left", 0, ["left_joint1"], [2.0])
    step(backend, 5)
    backend.stop()
    held = step(backend, 15)
    for attempt in (lambda: backend.command("left", 0, ["left_joint1"], [2.0]), backend.home):
        with pytest.raises(InstructMoveError, match="stopped"):
            attempt()
    backend.resume()
    assert held[0] < 0.5
    assert step(backend, 15) == pytest.approx(held, abs=1e-3)


def test_a_scene_that_cannot_be_drawn_is_refused_and_the_old_one_goes_on(backend, monkeypatch):
    def unreadable(*_):
        raise InstructMoveError("a texture is damaged")

    before = backend.observe(["overhead"]).images["overhead"].color
    monkeypatch.setattr(visual, "build", unreadable)
    with pytest.raises(InstructMoveError, match="damaged"):
        backend.load(spec_for("pick_category", 1))
    assert np.array_equal(backend.observe(["overhead"]).images["overhead"].color, before)
    backend.command("left", 0, ["left_joint6"], [0.3])
    assert step(backend, 15)[5] == pytest.approx(0.3, abs=0.01)


def test_an_old_command_is_refused(backend):
    stamp = backend.world.stamp
    before = step(backend, 30)
    with pytest.raises(InstructMoveError, match=r"1\.0 s old"):
        backend.command("left", stamp, ["left_joint1"], [2.0])
    assert step(backend, 10) == pytest.approx(before, abs=1e-4)


def test_home_returns_both_arms_and_leaves_the_grippers(backend, robot):
    backend.command("left", 0, ["left_joint1", "left_gripper"], [0.4, 0.03])
    backend.command("right", 0, ["right_joint5"], [0.5])
    step(backend, 20)
    backend.home()
    expected = robot.home
    expected[6] = 0.03
    assert step(backend, 120) == pytest.approx(expected, abs=1e-3)
    assert not backend.homing


def test_smooth_averages_a_picture_of_twice_the_size_and_blends_no_depth(robot, monkeypatch):
    # So that both qualities draw the table's texture alike.
    add_table = room._add_table  # noqa: SLF001
    monkeypatch.setattr(room, "_add_table", lambda *given: add_table(*given[:-1], "smooth"))
    objects = spec_for("pick_category", 1).objects
    smooth = draw(robot, objects, (160, 120)).images
    fast, large = (draw(robot, objects, size, quality="fast") for size in ((160, 120), (320, 240)))
    for name, image in smooth.items():
        averaged = large.images[name].color.reshape(120, 2, 160, 2, 3).mean(axis=(1, 3))
        assert np.abs(image.color - averaged).max() <= 0.5
        assert np.array_equal(image.depth, fast.images[name].depth)
