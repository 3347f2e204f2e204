"""Twins of a lab's own objects, and the scenes that are drawn from them."""

import json
import shutil

import cv2
import numpy as np
import pytest
import trimesh

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.catalog import instances
from instructmove_ros.objects.inventory.twins import PLAIN, Twin, build, from_recipe, is_recipe
from instructmove_ros.objects.labels import SHAPES
from instructmove_ros.objects.library import ANY_SPLIT, forget_libraries, load, open_library
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import TaskSet, make_spec
from instructmove_ros.tasks.spec import Marker, SceneObject
from instructmove_ros.utils.paths import share_path
from support.commands import instructmove, results_in

EXAMPLE = str(share_path("config/inventory.csv"))
HEAD = (
    "name,category,color,shape,length mm,width mm,height mm,container,inner depth mm,twin,split\n"
)
ONE_PAIR = """\
../red <mug>,mug,red,,100,70,80
blue mug,mug,blue,,100,70,80
apple,apple,red,,65,65,65
block,block,blue,,40,40,40
lemon,lemon,yellow,,70,55,55
melon,melon,red,sphere,140,140,130
card,card,blue,flat,85,55,1
"""


def inventory(folder, rows):
    (folder / "lab.csv").write_text(HEAD + rows)
    return str(folder / "lab.csv")


def twin_of(folder, row):
    (labels,) = open_library((inventory(folder, f"a,{row}"),)).assets
    return from_recipe(labels.folder).like, load(labels.name, labels.folder)


@pytest.mark.parametrize(
    ("row", "like"),
    [
        ("torch,red,,120,30,30,,,,unseen_category", "flashlight_"),
        ("torch,red,,120,30,30", "plain"),
        ("soup can,red,cylinder,66,66,100", "can_"),
        ("can,red,cylinder,115,66,66", "plain"),
        ("bottle,red,cuboid,50,50,130", "plain"),
        ("cereal box,red,cuboid,150,50,200", "plain"),
        ("box,red,cuboid,200,150,60", "box_"),
        ("gizmo,red,,100,50,40,,,Toy Car,unseen_instance", "toy_car_"),
        ("gizmo,red,,100,50,40,,,soap_004", "soap_004"),
    ],
)
def test_a_twin_is_the_closest_asset_and_keeps_the_noun(tmp_path, row, like):
    found, asset = twin_of(tmp_path, row)
    assert found.startswith(like)
    assert asset.category == row.partition(",")[0]


def twin_splits(*sources):
    """Each object's split, with that of the asset which plays it."""
    own = [labels for labels in open_library(sources).assets if is_recipe(labels.folder)]
    likes = [(labels, from_recipe(labels.folder).like) for labels in own]
    return {one.name: (one.split, instances()[like].split) for one, like in likes if like != PLAIN}


def test_no_twin_crosses_the_splits(tmp_path):
    assert set(twin_splits(EXAMPLE).values()) == {("seen", "seen")}
    rows = """\
a,mug,red,,105,76,85,,,,unseen_instance
b,apple,red,,70,70,68,,,,unseen_category
c,apple,green,,70,70,68
d,gizmo,pink,,85,55,28,,,soap
"""
    assert twin_splits(inventory(tmp_path, rows)) == {
        "a": ("unseen_instance", "unseen_instance"),
        **dict.fromkeys("bc", ("unseen_category", "unseen_instance")),
        "d": ("seen", "seen"),
    }


@pytest.mark.parametrize("choice", ["soap_013", "lemon", "soap_004,unseen_instance"])
def test_a_chosen_twin_that_crosses_the_splits_is_refused_unless_asked_for(tmp_path, choice):
    path = inventory(tmp_path, f"a,gizmo,red,,85,55,28,,,{choice}")
    with pytest.raises(InstructMoveError, match=r"line 2: this object is .*; leave twin empty"):
        open_library((path,))
    assert [
        (own == "seen") != (its == "seen") for own, its in twin_splits(path + ANY_SPLIT).values()
    ] == [True]


def test_another_source_cannot_hold_out_a_twins_category(tmp_path):
    other = inventory(tmp_path, "a,mug,red,,105,76,85,,,,unseen_category")
    assert twin_splits("built-in", other) == {"a": ("unseen_category", "unseen_instance")}
    with pytest.raises(
        InstructMoveError, match="blue_mug and its twin mug_007 in different splits"
    ):
        open_library((EXAMPLE, other))


def test_sheets_and_markers_replace_only_their_own_files(tmp_path):
    sheet, pdf = tmp_path / "sheet-01.png", tmp_path / "markers.pdf"
    sheet.write_text("mine")
    for _ in range(2):
        instructmove("objects", "sheet", "mug", "--each", 1, "--out", tmp_path)
        instructmove("objects", "markers", "--objects", EXAMPLE, "--out", pdf)
    assert {path.name for path in tmp_path.iterdir()} == {sheet.name, "sheet-01.1.png", pdf.name}
    assert cv2.imread(str(tmp_path / "sheet-01.1.png")).any()
    pdf.write_bytes(edited := pdf.read_bytes().replace(b"%PDF", b"%PDF ", 1))
    said = instructmove("objects", "markers", "--objects", EXAMPLE, "--out", pdf, status=2).stderr
    assert "has been edited" in said
    assert (sheet.read_text(), pdf.read_bytes()) == ("mine", edited)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_plain_form_has_the_measured_size(shape):
    asset = build("a", Twin(category="a", shape=shape, length=0.09, width=0.05, height=0.004))
    drawn = np.vstack([surface.vertices for surface in asset.surfaces()])
    assert np.vstack(asset.hulls)[:, 2].min() == pytest.approx(-0.002)
    for points in (drawn, np.vstack(asset.hulls)):
        assert np.ptp(points, axis=0) == pytest.approx([0.09, 0.05, 0.004], rel=0.05)


def test_a_stretched_twin_has_the_inertia_of_its_hulls(tmp_path):
    _, asset = twin_of(tmp_path, "soap,red,cuboid,120,40,30")
    solid = trimesh.util.concatenate([trimesh.convex.convex_hull(hull) for hull in asset.hulls])
    assert asset.inertia == pytest.approx(solid.moment_inertia * asset.mass / solid.mass, abs=1e-7)


@pytest.mark.parametrize("category", ["bowl", "bin"])
def test_a_container_has_its_floor_at_the_inner_depth(tmp_path, category):
    _, asset = twin_of(tmp_path, f"{category},red,,200,200,80,in,50")
    under_the_middle = [h for h in asset.hulls if (h[:, :2].min(0) * h[:, :2].max(0) < 0).all()]
    assert max(hull[:, 2].max() for hull in under_the_middle) == pytest.approx(-0.01, abs=5e-4)
    assert (asset.cavity.floor_z, asset.cavity.rim_z) == pytest.approx((-0.01, 0.04), abs=5e-4)


def test_a_twin_is_repainted_in_a_colour_that_the_library_lacks(tmp_path):
    _, asset = twin_of(tmp_path, "banana,blue,,170,60,35")
    peel = max(asset.surfaces(), key=lambda surface: len(surface.faces))
    red, green, blue = np.median(peel.texture, axis=(0, 1))
    assert blue > 2 * max(red, green)


def test_two_names_for_one_thing_never_share_a_scene(tmp_path):
    rows = "a,tumbler,red,,60,60,80\nb,coffee mug,red,,100,70,80\nc,spool,red,,40,40,40"
    library = open_library((inventory(tmp_path, rows),))
    assert library.confusable("tumbler", "coffee mug")
    assert not library.confusable("tumbler", "spool")


def test_a_spec_object_has_the_name_size_and_marker_that_were_typed():
    labels = next(one for one in open_library((EXAMPLE,)).assets if one.category == "matchbox")
    item = SceneObject.of(load(labels.name, labels.folder), 0.4, 0, 0)
    assert (item.id, item.size) == ("matches", (0.053, 0.036, 0.015))
    assert item.marker == Marker(id=7, side=0.03)
    with pytest.raises(InstructMoveError, match=r"recipe.*out of range"):
        load(item.asset, item.library.replace("length=0.053", "length=53"))


@pytest.mark.parametrize("task", TASKS)
def test_the_example_gives_full_scenes(task):
    assert len(make_spec(task, 0, objects=EXAMPLE).candidates) >= 4


@pytest.fixture(scope="module")
def one_pair(tmp_path_factory):
    return inventory(tmp_path_factory.mktemp("lab"), ONE_PAIR)


@pytest.mark.parametrize("task", ["pick_attribute", "pick_spatial"])
def test_one_pair_is_enough_for_a_fair_scene(one_pair, task):
    specs = [make_spec(task, seed, objects=one_pair) for seed in range(4)]
    for spec in specs:
        assert {goal.pick for goal in spec.candidates} == {"red_mug", "blue_mug"}
        assert len(spec.objects) >= 4
        assert not spec.by_id().keys() & {"melon", "card"}
    assert len({spec.goal for spec in specs}) == 2


def test_the_list_says_what_hinders_and_what_to_add(one_pair):
    said = instructmove("objects", "list", "--objects", one_pair).stdout
    for part in (
        "melon: too wide for the gripper",
        "card: too thin for depth",
        "pick_spatial: yes, with 2 goals",
        "place_a2b: no: it needs two kinds of container",
        "unseen_category: no objects",
    ):
        assert part in said


def test_a_recording_outlives_its_inventory_and_a_run_does_not(tmp_path, one_pair):
    path, out = shutil.copy(one_pair, tmp_path), tmp_path / "run"
    run = ["generate", "--task", "pick_attribute", "--objects", path, "--resolution", "32x32"]
    instructmove(*run, "--episodes", 1, "--out", out)
    (result,) = results_in(out)
    inventory(tmp_path, ONE_PAIR.replace("70,55,55", "70,55,56"))
    refusal = instructmove(*run, "--episodes", 2, "--out", out, status=2)
    assert "objects that have changed" in refusal.stderr
    (tmp_path / "lab.csv").unlink()
    assert json.loads(instructmove("judge", out / result["episode"], "--json").stdout)["success"]
    instructmove("export", out, "--format", "aloha-hdf5", "--out", tmp_path / "data")
    assert len(list((tmp_path / "data").rglob("*.hdf5"))) == 1


def test_a_wording_is_checked_against_an_inventory_as_it_is_after_an_edit(tmp_path):
    nouns = ("apple", "lemon", "pear", "mug", "toy block", "tomato")
    rows = "".join(f"{noun},{noun},red,,60,60,60\n" for noun in nouns)
    wording = str(share_path("config/wordings/chinese.yaml"))
    given = {"tasks": "pick_category", "wording": wording, "objects": inventory(tmp_path, rows)}
    TaskSet.checked(given, "")
    inventory(tmp_path, rows + "gizmo,gizmo,red,,60,60,60\n")
    forget_libraries()
    with pytest.raises(InstructMoveError, match=r"lacks nouns \(gizmo\)"):
        TaskSet.checked(given, "")
