"""A policy gets the view that it was trained on, whichever cameras show it."""

from contextlib import closing

import numpy as np
import pytest

from instructmove_ros.config.poses import Lenses
from instructmove_ros.data.legacy_lenses import legacy_lenses
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.nodes.bringup.arguments import parse_run
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.cameras import LENSES, Intrinsics
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import CameraImage
from support.executors import ROBOT, Function, at
from support.export_sources import chart

D455, D435 = (LENSES[model].at((640, 480)) for model in ("d455", "d435"))


def trained_on(lens, size=None, **others):
    own = lens.width, lens.height
    lenses = Lenses.of({"overhead": lens} | others)
    return Manifest(image_size=size or own, camera_sizes=[own], lenses=lenses)


def shown(manifest, lens, image_size=(320, 240)):
    """What a policy sees through a lens, and preflight's warnings about its cameras."""
    seen = []

    def answer(observation):
        seen.append(observation)
        return observation.state + 0.01 * len(observation.instruction) / 50

    pixels, client = chart(lens), Function(answer, manifest)
    client.cameras = ("overhead",)
    image = CameraImage(pixels, pixels[..., 0].astype(np.uint16), lens)
    options = PolicyOptions(preflight="strict")
    with closing(Executor("a", client, ROBOT, Limits(), options, image_size=image_size)) as policy:
        warnings = policy.check(at(0, overhead=image), "go")
    return seen[0], " ".join(warnings)


def assert_shows(seen, lens):
    """Its colour, its depth and its intrinsics are all those of this lens."""
    expected = chart(lens).astype(int)
    assert np.abs(seen.images["overhead"] - expected).max() <= 1
    assert np.abs(seen.depths["overhead"] - expected[..., 0]).max() <= 1
    assert seen.intrinsics["overhead"] == pytest.approx(lens.matrix, abs=0.7)


@pytest.mark.parametrize("backend", ["emulated", "real"])
@pytest.mark.parametrize("exported", [False, True])
def test_by_default_a_rig_shows_what_the_simulator_does(backend, exported):
    run, simulated = parse_run({"backend": backend}), D455.at((320, 240))
    manifest = trained_on(simulated) if exported else Manifest()
    seen, warnings = shown(manifest, D455.at(run.resolution), run.image_size)
    assert_shows(seen, simulated)
    assert warnings == ""


def test_a_resolution_that_is_typed_is_the_policys_too():
    run = parse_run({"backend": "real", "resolution": "640x480"})
    assert_shows(shown(Manifest(), D455, run.image_size)[0], D455)


def test_a_wide_camera_is_scaled_without_bars():
    seen, _ = shown(Manifest(), LENSES["d455"].at((848, 480)), (320, 180))
    assert seen.images["overhead"].shape == (180, 320, 3)
    assert seen.images["overhead"][..., 2].min() == 128


@pytest.mark.parametrize(
    "view", [D435.at((320, 240)), D455.at((224, 224)), Intrinsics(200, 100, 250, 250, 60, 70)]
)
def test_a_narrower_view_is_cropped_out_of_the_cameras(view):
    seen, warnings = shown(trained_on(view), D455)
    assert_shows(seen, view)
    assert warnings == ""


def test_another_unit_of_the_camera_is_not_cropped():
    unit = Intrinsics(640, 480, 387, 386.5, 327, 235)
    seen, warnings = shown(trained_on(D455.at((320, 240))), unit)
    assert_shows(seen, unit.at((320, 240)))
    assert warnings == ""


def test_a_crop_is_letterboxed_as_its_export_was():
    view = D435.at((320, 240))
    image = shown(trained_on(view, (224, 224)), D455)[0].images["overhead"]
    assert not image[:28].any()
    assert np.abs(image[28:196].astype(int) - chart(view.at((224, 168)))).max() <= 1


def test_preflight_names_a_view_or_a_camera_that_the_rig_lacks():
    said = shown(trained_on(D455.at((320, 240)), side=D435), D435)[1]
    assert "overhead sees 55x43 degrees, and it was trained on 80x65 degrees" in said
    assert "images from side, which this rig lacks" in said


def test_a_manifest_of_the_last_release_has_that_simulators_lenses():
    square = Manifest(image_size=(224, 224), camera_sizes=[(224, 224)])
    assert "80x65 degrees, and it was trained on 90x90 degrees" in shown(square, D455)[1]
    drawn = legacy_lenses("dual_piperx", (224, 224))["overhead"]
    seen, warnings = shown(square, drawn, None)
    assert_shows(seen, Intrinsics.centred(224, 224, 112))
    assert warnings == ""


def test_one_that_may_be_a_rigs_is_left_its_pictures_and_is_asked_for_its_export():
    seen, warnings = shown(Manifest(image_size=(640, 480), camera_sizes=[(640, 480)]), D455)
    assert_shows(seen, D455)
    assert "name the export's folder" in warnings
    assert "no crop" not in warnings
