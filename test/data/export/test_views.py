"""An export states its lenses, and mixes unlike views or cameras only when told how."""

from dataclasses import replace
from itertools import product

import h5py
import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.config import Config
from instructmove_ros.data import messages
from instructmove_ros.data.legacy_lenses import legacy_lenses
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.cameras import LENSES, Intrinsics
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.views import alike
from support.export_sources import STEPS, chart, record, record_orchard
from support.exports import as_hdf5, run

CAMERAS = load_robot("dual_piperx").cameras
TAKE = {"policy": "teleop/piper", "backend": "real", "success": None, "stop_reason": "kept"}


def nominal(size):
    return {name: camera.intrinsics(size) for name, camera in CAMERAS.items()}


def recorded(folder, seed, lenses, **options):
    size = lenses["overhead"].width, lenses["overhead"].height
    return record(folder / "run", seed, lenses=lenses, size=size, frames=STEPS[::6], **options)


def test_a_rigs_recordings_export_as_the_simulators_do_by_default(tmp_path):
    unit = Intrinsics(640, 480, 386.1, 385.6, 326.2, 243.9, (-0.056, 0.066, 0, 0.001, -0.021))
    recorded(tmp_path, 0, nominal((640, 480)) | {"overhead": unit}, **TAKE)
    image = as_hdf5(tmp_path / "run")["cam_high"][0]
    manifest = Manifest.read(tmp_path / "out")
    assert (manifest.image_size, manifest.cameras) == ((320, 240), tuple(CAMERAS))
    assert manifest.views["overhead"] == [unit]
    assert np.abs(image.astype(int) - chart(unit.at((320, 240)))).max() < 8


def test_other_resolutions_and_other_units_of_a_camera_are_one_view(tmp_path):
    recorded(tmp_path, 0, nominal((64, 48)))
    for seed, (scale, shift) in enumerate([(1.02, 2.5), (0.99, -1.5)], 1):
        units = {
            name: replace(lens, fx=lens.fx * scale, fy=lens.fy * scale, cx=lens.cx + shift)
            for name, lens in nominal((128, 96)).items()
        }
        recorded(tmp_path, seed, units, **TAKE)
    assert run(tmp_path / "out", tmp_path / "run")[1] == [0, 1, 2]
    assert Manifest.read(tmp_path / "out").camera_sizes == ((64, 48), (128, 96))


@pytest.mark.parametrize(
    "other",
    [
        legacy_lenses("dual_piperx", (128, 96)),
        legacy_lenses("dual_piperx", (112, 112)),
        legacy_lenses("dual_piperx", (160, 90)),
        nominal((128, 96)) | {"overhead": LENSES["d435"].at((128, 96))},
        nominal((128, 96)) | {"overhead": Intrinsics(128, 96, 76, 76, 80, 47.5)},
    ],
    ids=["wider", "square", "wider and lower", "narrower", "off centre"],
)
def test_unlike_views_are_refused_and_cropping_makes_them_one(tmp_path, other):
    recorded(tmp_path, 0, other)
    recorded(tmp_path, 1, nominal((128, 96)), **TAKE)
    with pytest.raises(InstructMoveError, match=r"sees .*000000.mcap, and 80x65 degrees.*--crop"):
        as_hdf5(tmp_path / "run")
    assert not (tmp_path / "out").exists()
    run(tmp_path / "out", tmp_path / "run", "--crop")
    manifest = Manifest.read(tmp_path / "out")
    assert manifest.image_size[0] >= 90
    for episode, (camera, (view,)) in product(range(2), manifest.views.items()):
        with h5py.File(tmp_path / f"out/episode_{episode}.hdf5") as file:
            image = file[f"observations/images/{Manifest().camera_keys[camera]}"][0]
        assert image.shape[1::-1] == manifest.image_size == (view.width, view.height)
        # Uncropped, the views differ by 7 or more at an edge.
        errors = np.abs(image.astype(int) - chart(view))
        assert max(errors.mean(axis=0).max(), errors.mean(axis=1).max()) < 4


def test_other_cameras_are_refused_unless_the_shared_ones_are_named(tmp_path):
    record(tmp_path / "run", 0)
    record(tmp_path / "run", 1, config=Config(cameras={"right_wrist": "none"}))
    with pytest.raises(InstructMoveError, match=r"right_wrist.*--cameras overhead,left_wrist,"):
        as_hdf5(tmp_path / "run", crop=True)
    with pytest.raises(InstructMoveError, match="unknown camera"):
        as_hdf5(tmp_path / "run", cameras=("top",))
    assert run(tmp_path / "two", tmp_path / "run", "--cameras", "left_wrist,overhead")[1] == [0, 1]
    assert Manifest.read(tmp_path / "two").cameras == ("overhead", "left_wrist")
    found = as_hdf5(tmp_path / "run", cameras=("overhead",))
    assert [key for key in found if key.startswith("cam_")] == ["cam_high"]


def test_a_camera_that_publishes_no_calibration_has_its_usual_lens(tmp_path):
    zeros = Intrinsics(0, 0, 0, 0, 0, 0)
    info = interface.camera_info("overhead"), messages.camera_info(0, "overhead", zeros)
    record(tmp_path / "run", extra=[(0, *info)])
    as_hdf5(tmp_path / "run")
    assert alike(*Manifest.read(tmp_path / "out").views["overhead"], nominal((64, 48))["overhead"])


def test_roboorchard_recordings_give_their_own_lenses(tmp_path):
    record_orchard(tmp_path / "run/a.mcap", {"instruction": "pick", "task_success": 1})
    as_hdf5(tmp_path / "run")
    views = Manifest.read(tmp_path / "out").views
    assert views == {camera: [Intrinsics(64, 48, 38, 38, 32, 24)] for camera in CAMERAS}


def test_a_camera_that_is_left_out_need_have_no_images(tmp_path):
    facts = {"instruction": "pick", "task_success": 1}
    record_orchard(tmp_path / "run/a-0.mcap", facts)
    record_orchard(tmp_path / "run/a-1.mcap", facts, cameras=("static", "left_hand"))
    said, seeds = run(tmp_path / "all", tmp_path / "run")
    assert seeds == [0]
    assert "has no images from right_wrist" in said
    assert run(tmp_path / "two", tmp_path / "run", "--cameras", "overhead,left_wrist")[1] == [0, 1]
