import json
from dataclasses import replace

import cv2
import numpy as np
import pypdfium2
import pytest
from scipy.spatial.transform import Rotation

from instructmove_ros.config import Config, load_config, robot_of
from instructmove_ros.config.poses import Lens, PoseConfig, Poses
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose, transform
from instructmove_ros.planning.obstacles import Box, Obstacles
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.bundle_adjustment import rig_frames
from instructmove_ros.rig.calibration.joint_history import STILL_TIME, JointHistory
from instructmove_ros.rig.calibration.output import poses_yaml, save
from instructmove_ros.rig.calibration.solution import solve
from instructmove_ros.rig.calibration.stands import stands
from sim_bridge.emulated import optics
from support.commands import instructmove
from support.drawn_rig import DrawnRig

BELIEVED = robot_of(Config())


def motion(shift=(0, 0, 0), degrees=(0, 0, 0)):
    return transform(shift, Rotation.from_rotvec(degrees, degrees=True).as_matrix())


def perturbed(seed, **motions):
    """Each camera is 15 mm and 3 degrees from where it is believed to be."""
    rng, frames = np.random.default_rng(seed), rig_frames(BELIEVED)
    for name in BELIEVED.cameras:
        shift, axis = Rotation.random(2, rng).apply((0, 0, 1))
        motions[name] = motion(0.015 * shift, 3 * axis)
    return Poses(**{k: PoseConfig.of(Pose.from_matrix(frames[k] @ m)) for k, m in motions.items()})


def assert_recovered(found, truth):
    found, truth = rig_frames(robot_of(Config(), found)), rig_frames(robot_of(Config(), truth))
    for name, frame in truth.items():
        error = np.linalg.inv(frame) @ found[name]
        assert np.linalg.norm(error[:3, 3]) < 0.003, name
        assert np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 0.5, name


@pytest.fixture(scope="module")
def rig():
    drawn = DrawnRig(perturbed(0))
    drawn.seen = drawn.views()
    return drawn


def test_misplaced_cameras_are_found_and_the_world_stays_level(rig):
    found = solve(BELIEVED, rig.seen)
    assert_recovered(found.poses, perturbed(0))
    assert found.poses.residual < 0.2
    assert found.poses.left_base.quaternion == (0, 0, 0, 1)
    assert found.moves["overhead"] == pytest.approx((0.015, np.radians(3)), rel=0.1)


@pytest.mark.slow
def test_a_moved_base_and_a_lower_table_are_found_through_distorting_lenses():
    truth = perturbed(
        1, left_base=motion((0, 0, 0.012)), right_base=motion((0.01, -0.011, 0.009), (0.5, 0, 3))
    )
    distortion = (-0.12, 0.07, 0.001, 0.001, -0.02)
    lenses = {
        n: Lens.of(replace(c.lens, distortion=distortion)) for n, c in BELIEVED.cameras.items()
    }
    found = solve(BELIEVED, DrawnRig(truth.changed(lenses=lenses)).views())
    assert_recovered(found.poses, truth)
    assert found.height == pytest.approx(-0.012, abs=0.0005)
    assert found.poses.residual < 0.2


@pytest.mark.parametrize(("degrees", "levelled"), [(0.2, False), (1.5, True)])
def test_only_a_tilt_that_paper_can_show_turns_the_world(degrees, levelled):
    truth = perturbed(2, left_base=motion(degrees=(0, degrees, 0)))
    found = solve(BELIEVED, DrawnRig(truth).views())
    assert np.degrees(found.tilt) == pytest.approx(degrees, abs=0.05)
    assert found.poses.left_base.position[:2] == (0, 0.3)
    assert (found.poses.left_base.quaternion != (0, 0, 0, 1)) == found.levelled == levelled
    if levelled:
        assert_recovered(found.poses, truth)


def test_play_in_the_joints_is_accepted_and_does_not_tilt_the_world(rig):
    rng = np.random.default_rng(0)
    views = [replace(v, state=v.state + rng.normal(0, np.radians(0.1), 14)) for v in rig.seen]
    found = solve(BELIEVED, views)
    assert not found.levelled
    assert found.std_errors["overhead"][0] > 0.002


def test_the_arms_move_slowly_and_clear_of_everything_and_end_at_home(rig):
    for arm, state, targets in rig.moves:
        path = np.vstack([state[arm.span], targets])
        assert np.abs(np.diff(path, axis=0)).max() * 30 < 0.85
        assert arm.grasp_frame(path)[:, 2, 3].min() > 0.08
        assert Obstacles(BELIEVED, arm, state, ()).clear(path, 0.02)
    assert rig.now == pytest.approx(BELIEVED.home)


@pytest.mark.parametrize("behind", [0, 0.1, 0.25])
def test_the_arms_keep_away_from_a_pole_that_holds_the_overhead_camera(rig, behind):
    for arm, _, targets in rig.moves:
        distances = np.linalg.norm(arm.spheres(targets)[..., :2] - (-behind, 0), axis=-1)
        assert (distances - arm.collision.radii).min() > 0.07


@pytest.mark.parametrize("position", [(0.3, 0, 0.6), (0.02, 0.3, 0.7)])
def test_a_camera_over_the_board_or_an_arm_has_no_stand_under_it(position):
    (box,) = stands(robot_of(Config(poses={"overhead": {"position": position}})))
    assert box.frame[:3, 3] == pytest.approx(position)
    assert box.size.max() < 0.2


def test_one_wrong_view_is_left_out(rig):
    views = list(rig.seen)
    views[3] = replace(views[3], state=views[4].state)
    found = solve(BELIEVED, views)
    assert found.dropped == 1
    assert_recovered(found.poses, perturbed(0))


def test_a_misprinted_board_is_refused_with_its_size(rig):
    with pytest.raises(InstructMoveError, match=r"seem to be 35\.0 mm, not 36\.5.*--square"):
        solve(BELIEVED, rig.seen, 0.0365)


def test_a_poor_fit_is_refused(rig):
    rng = np.random.default_rng(0)
    loose = [replace(v, state=v.state + rng.normal(0, 0.02, 14)) for v in rig.seen]
    with pytest.raises(InstructMoveError, match=r"fit is poor.*tighten"):
        solve(BELIEVED, loose)


def test_too_few_views_are_refused(rig):
    with pytest.raises(InstructMoveError, match="right_wrist has 3 good views"):
        solve(BELIEVED, rig.seen[:-12] + rig.seen[-1:])


def test_views_that_are_all_alike_are_refused(rig):
    first, left, *_, right, last = rig.seen
    with pytest.raises(InstructMoveError, match="the views fix"):
        solve(BELIEVED, [first, *[left] * 8, *[right] * 8, last])


def test_a_board_that_slipped_is_refused(rig):
    slipped = replace(rig.seen[-1], pixels=rig.seen[-1].pixels + 1)
    with pytest.raises(InstructMoveError, match="moved meanwhile"):
        solve(BELIEVED, [*rig.seen[:-1], slipped])


def test_without_a_board_the_arms_go_no_further_than_home():
    empty = DrawnRig(Poses(), sheet=None)
    with pytest.raises(InstructMoveError, match="overhead camera cannot read the board"):
        empty.views()
    assert len(empty.moves) == 4
    assert empty.now == pytest.approx(BELIEVED.home)


@pytest.mark.parametrize("start", [np.zeros(14), BELIEVED.home])
@pytest.mark.parametrize(
    ("swapped", "cause"),
    [
        (["buses"], "the right arm moved in place of the left, so the buses are swapped"),
        (["buses", "cameras"], "the buses are swapped"),
        (["cameras"], "carries right_wrist in place of left_wrist, so those cameras are swapped"),
    ],
)
def test_a_swap_is_named_after_one_small_turn(start, swapped, cause):
    rig = DrawnRig(perturbed(4), swapped=swapped, resolution=(640, 360))  # As wide as on real.
    rig.now = start.copy()
    with pytest.raises(InstructMoveError, match=cause):
        rig.views()
    assert np.abs(rig.now - start).sum() < 0.13


def test_the_paths_go_around_what_the_cameras_see(rig):
    def gap(rig):
        paths = [(Obstacles(BELIEVED, a, state, [post]), path) for a, state, path in rig.moves]
        return min(obstacles.gaps(path)[:, -1].min() for obstacles, path in paths)

    post, seeing = Box(transform((0.32, 0.2, 0.15)), np.array([0.04, 0.04, 0.3])), DrawnRig(Poses())
    seeing.boxes, seeing.look = [post], lambda _: rig.seen[0]
    seeing.views()
    assert gap(rig) < 0 < gap(seeing)


def test_an_image_counts_only_once_the_arm_has_settled():
    readings, step = JointHistory(), STILL_TIME // 10
    for tick in range(1, 31):
        readings.add(tick * step, np.full(7, min(tick, 10) / 100))
    assert readings.still_at(19 * step) is None
    assert readings.still_at(20 * step) == pytest.approx(0.1)
    assert readings.still_at(31 * step) is None


def test_the_pdf_is_true_to_scale_and_fits_a4_and_letter(tmp_path):
    instructmove("calibrate", "--pdf", tmp_path / "board.pdf")
    (page,) = pypdfium2.PdfDocument(tmp_path / "board.pdf")
    assert (np.array(page.get_size()) * 25.4 / 72 < (279.41, 210.01)).all()
    gray = page.render(scale=10 * 25.4 / 72, grayscale=True).to_numpy().squeeze()  # 0.1 mm a pixel.
    inked = np.argwhere(gray < 128)
    assert min(*inked.min(axis=0), *(gray.shape - inked.max(axis=0))) > 60

    pixels, ids, *_ = cv2.aruco.CharucoDetector(board.charuco()).detectBoard(gray)
    grid = pixels.reshape(-1, 2)[np.argsort(ids.ravel())].reshape(4, 6, 2) / 10
    assert grid[-1, -1] - grid[0, 0] == pytest.approx((175, 105), abs=0.15)
    ticks = np.flatnonzero(np.diff((gray[-195] < 128).astype(int)) == 1)
    assert len(ticks) == 246
    assert (ticks[-1] - ticks[0]) / 10 == pytest.approx(245, abs=0.15)


def test_earlier_files_are_kept(tmp_path):
    notes = [save(tmp_path / "poses.yaml", poses_yaml(perturbed(n), "real")) for n in range(3)]
    assert "poses.2.yaml" in notes[-1]
    for seed, name in enumerate(("poses.1.yaml", "poses.2.yaml", "poses.yaml")):
        (tmp_path / "rig.yaml").write_text(f"poses: {name}")
        assert load_config(tmp_path / "rig.yaml").poses == perturbed(seed)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--backend", "sim"], "choose from: real, emulated"),
        (["--backend", "emulated", "--square", "0.035"], "in millimetres"),
        (["--backend", "emulated", "--out", "missing/poses.yaml"], "cannot write in missing"),
        (["--backend", "emulated", "--out", "rig.yaml"], "the configuration itself"),
        (["--pdf", "board.pdf"], "--config cannot go with --pdf"),
        ([], "nothing was moved"),
    ],
)
def test_a_mistake_or_a_no_starts_nothing(tmp_path, arguments, problem):
    cameras = {name: {"serial": str(n)} for n, name in enumerate(BELIEVED.cameras, 1)}
    rig = {"arms": {"interface": "virtual"}, "cameras": cameras}
    (tmp_path / "rig.yaml").write_text(json.dumps(rig))
    done = instructmove(
        "calibrate", "--config", "rig.yaml", *arguments, status=2, cwd=tmp_path, input="n\n"
    )
    (line,) = done.stderr.splitlines()
    assert problem in line
    assert [path.name for path in tmp_path.iterdir()] == ["rig.yaml"]


@pytest.mark.real_time
@pytest.mark.long
def test_a_sagging_emulated_rig_is_calibrated_within_3_mm_and_half_a_degree(tmp_path):
    truth, config = (
        perturbed(3, right_base=motion((-0.01, 0.01, 0), (0, 0, 2))),
        tmp_path / "a.yaml",
    )
    config.write_text(json.dumps({"emulation": {"poses": truth.model_dump(mode="json")}}))
    rig = ["--backend", "emulated", "--inject", "left heavy_sag", "--no-scenery"]
    done = instructmove("calibrate", *rig, "--config", config, cwd=tmp_path)
    config.write_text("poses: poses.yaml")
    found = load_config(config).poses
    assert_recovered(found, truth)
    assert f"Residual: {found.residual:.2f} pixels" in done.stdout
    assert found.lenses.overhead.distortion == optics.DISTORTION
    assert robot_of(load_config(config)).cameras["overhead"].lens.fx == pytest.approx(633.3, 1e-4)
