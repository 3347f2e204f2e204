"""The limits that scenes, grasps and the judge rely on, checked for every asset."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects import library
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.labels import MATERIALS, SHAPES, SPLITS
from instructmove_ros.objects.mesh import circle, ring, rounded
from instructmove_ros.objects.paint import COLORS

LIBRARY = library.open_library()
CONTAINERS = [noun for noun, category in CATALOG.items() if category.noun.preposition]
GRASPABLES = [noun for noun in CATALOG if noun not in CONTAINERS]


@cache
def assets(noun):
    return [library.load(n) for n in (labels.name for labels in CATALOG[noun].instances())]


def depth(hulls, points):
    """How far inside the hulls each point is; negative outside them."""
    planes = [ConvexHull(hull).equations for hull in hulls]
    return -np.min([(points @ p[:, :-1].T + p[:, -1]).max(axis=-1) for p in planes], axis=0)


def can_be_pinched(asset):
    """Whether some level line near the top and the centre of mass crosses two upright faces."""
    top = asset.size[2] / 2
    heights = np.linspace(max(top - 0.05, 0.005 - top), top, 12)
    planes = [ConvexHull(hull).equations for hull in asset.hulls]
    for axis, shift in ((a, s) for s in (0, -0.01, 0.01, -0.02, 0.02) for a in (1, 0)):
        origin = asset.center_of_mass[:2] + shift * np.eye(2)[1 - axis]
        for z in heights:
            ends = []
            for plane in planes:
                slope = np.where(plane[:, axis] == 0, 1e-12, plane[:, axis])
                reach = -(plane @ (*origin, z, 1)) / slope
                near = np.where(slope < 0, reach, -np.inf).argmax()
                far = np.where(slope > 0, reach, np.inf).argmin()
                if reach[near] < reach[far]:
                    ends += [(reach[near], slope[near]), (reach[far], slope[far])]
            if ends:
                (near, left), (far, right) = min(ends), max(ends)
                if 0.010 <= far - near <= 0.080 and min(-left, right) > np.cos(np.radians(25)):
                    return True
    return False


def test_the_library_is_of_the_papers_size():
    assert len(LIBRARY.nouns) >= 103
    assert len({labels.name for labels in LIBRARY.assets}) == len(LIBRARY.assets) >= 1757
    assert len({noun.domain for noun in LIBRARY.nouns.values()}) == 7


def test_splits_share_no_asset_and_cover_the_library():
    listed = [
        labels.name
        for split in SPLITS
        for containers in (False, True)
        for group in LIBRARY.by_category(split, containers=containers).values()
        for labels in group
    ]
    assert sorted(listed) == sorted({labels.name for labels in LIBRARY.assets})


@pytest.mark.parametrize("containers", [False, True])
def test_held_out_categories_are_never_seen(containers):
    seen, again, unseen = (LIBRARY.by_category(split, containers=containers) for split in SPLITS)
    assert list(seen) == list(again) == sorted(seen)
    assert unseen
    assert not set(seen) & set(unseen)
    assert {len(group) for group in again.values()} == {4}


def test_a_category_held_out_by_one_library_is_held_out_from_all():
    apple = CATALOG["apple"]
    first, *others = apple.instances()
    mixed = library.Library(
        (labels, apple.noun) for labels in (*others, replace(first, split="unseen_category"))
    )
    assert not mixed.by_category("seen", containers=False)
    assert len(mixed.by_category("unseen_category", containers=False)["apple"]) == 17


def test_another_process_generates_the_same_asset():
    fingerprint = "[h.tolist() for h in library.load('apple_003').hulls]"
    script = f"from instructmove_ros.objects import library; print({fingerprint})"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == str([h.tolist() for h in library.load("apple_003").hulls])


def test_drawing_twice_gives_the_same_texture():
    first, second = (library.load("donut_002").surfaces()[0].texture for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_a_cached_asset_cannot_be_edited():
    with pytest.raises(ValueError, match="read-only"):
        library.load("mug_000").hulls[0][0] = 0


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (library.load, "apple_017"),
        (library.load, "apple_3"),
        (LIBRARY.possible_names, "unicorn"),
        (lambda split: LIBRARY.by_category(split, containers=False), "train"),
    ],
)
def test_an_unknown_name_is_reported(call, argument):
    with pytest.raises(InstructMoveError, match=argument):
        call(argument)


def test_a_category_answers_to_itself_and_to_library_nouns():
    assert all(noun in LIBRARY.possible_names(noun) <= set(CATALOG) for noun in CATALOG)
    assert "cup" in LIBRARY.possible_names("mug")
    assert "bottle" in LIBRARY.possible_names("spray bottle")
    assert not LIBRARY.confusable("apple", "pear")


@pytest.mark.parametrize("noun", CATALOG)
def test_labels_frame_and_inertia_are_valid(noun):
    assert len({tuple(asset.size) for asset in assets(noun)}) == 17
    for asset in assets(noun):
        assert asset.category == noun
        assert asset.color in COLORS
        assert asset.shape in SHAPES
        assert asset.material in MATERIALS
        assert 0.6 <= asset.friction <= 1
        assert asset.size[0] >= asset.size[1] - 1e-9
        assert all(len(hull) <= 48 for hull in asset.hulls)
        assert (np.abs(np.vstack(asset.hulls)) <= asset.size / 2 + 1e-9).all()
        least, middle, most = np.linalg.eigvalsh(asset.inertia)
        assert 0 < least <= most <= least + middle


@pytest.mark.parametrize("noun", CATALOG)
def test_the_centre_of_mass_is_well_inside_a_flat_base(noun):
    for asset in assets(noun):
        points, bottom = np.vstack(asset.hulls), -asset.size[2] / 2
        base = points[points[:, 2] < bottom + 1e-9, :2]
        margin, height = depth([base], asset.center_of_mass[:2]), asset.center_of_mass[2] - bottom
        assert np.degrees(np.arctan2(margin, height)) > 8, asset.name


@pytest.mark.parametrize("noun", GRASPABLES)
def test_graspables_suit_the_gripper(noun):
    for asset in assets(noun):
        assert asset.cavity is None
        assert 1 <= len(asset.hulls) <= 5
        assert 0.015 <= asset.mass <= 0.35, asset.name
        assert asset.size[0] <= 0.19, asset.name
        assert 0.014 <= asset.size[2] <= 0.16, asset.name
        assert can_be_pinched(asset), asset.name


def test_half_of_the_graspables_fit_any_container():
    small = [noun for noun in GRASPABLES if all(a.size.max() <= 0.13 for a in assets(noun))]
    assert 2 * len(small) >= len(GRASPABLES)


@pytest.mark.parametrize("noun", CONTAINERS)
def test_containers_are_roomy_and_their_cavities_are_free(noun):
    for asset in assets(noun):
        cavity = asset.cavity
        assert len(asset.hulls) <= 13
        assert asset.mass >= 0.15
        assert 0.16 <= asset.size[1] <= asset.size[0] + 1e-9 <= 0.23, asset.name
        assert asset.size[2] <= 0.08
        assert min(cavity.rim_size) >= 0.15, asset.name
        assert cavity.rim_z == pytest.approx(asset.size[2] / 2, abs=0.001)
        plan = circle(120) / 2 if cavity.round else rounded(1, 1, 0)
        floor = ring(plan * cavity.floor_size, cavity.floor_z)
        rim = ring(plan * cavity.rim_size, cavity.rim_z)
        outline = np.linspace(floor, rim, 5).reshape(-1, 3)
        points = np.vstack([outline * (share, share, 1) for share in (0, 0.5, 1)])
        assert depth(asset.hulls, points).max() < 1e-9, asset.name
        assert depth(asset.hulls, floor - (0, 0, 0.002)).min() > 0, asset.name


@pytest.mark.parametrize("noun", CATALOG)
def test_surfaces_are_cheap_face_outwards_and_lie_on_the_hulls(noun):
    for asset in assets(noun)[::8]:
        surfaces = asset.surfaces()
        assert len(surfaces) <= 4
        triangles = np.vstack([surface.vertices[surface.faces] for surface in surfaces])
        assert len(triangles) <= 800
        assert np.linalg.det(triangles).sum() > 0
        points = triangles.reshape(-1, 3)
        assert (np.abs(points) <= asset.size / 2 + 1e-9).all()
        assert depth(asset.hulls, points).min() > -0.0035, asset.name
        for surface in surfaces:
            np.testing.assert_allclose(np.linalg.norm(surface.normals, axis=1), 1)
            if surface.texture is not None:
                assert surface.texture.shape == (128, 128, 3)
                assert surface.uv.shape == (len(surface.vertices), 2)
