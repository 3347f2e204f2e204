import json
import re
from itertools import combinations

import mujoco
import numpy as np
import pytest
from conftest import spec_for
from instructmove_ros.tasks.instructions import resolve
from scipy.stats import chisquare

from instructmove_ros.config import Simulation
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects import library
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks import families
from instructmove_ros.tasks.spec import Description, Goal, Meaning, Spec
from sim_bridge.renderer import Renderer
from sim_bridge.world import World

SCENES = [
    (task, seed, split) for task in families.TASKS for split in library.SPLITS for seed in range(3)
]


@pytest.mark.parametrize(("task", "seed", "split"), SCENES)
def test_the_words_name_the_goal_and_nothing_else(task, seed, split):
    spec = spec_for(task, seed, split=split)
    named = sorted(
        (match.start(), item.id)
        for item in spec.objects
        if (match := re.search(rf"\b{item.category}\b", spec.instruction))
    )
    assert [name for _, name in named] == [
        name for name in (spec.goal.pick, spec.goal.place) if name
    ]
    assert resolve(spec.meaning, spec.objects) == [spec.goal]
    assert len(set(spec.candidates)) == 6
    assert {library.load(item.asset).split for item in spec.objects} == {split}


@pytest.mark.parametrize(("task", "seed", "split"), SCENES)
def test_objects_lie_apart_and_at_rest_in_the_spawn_area(robot, task, seed, split):
    spec = spec_for(task, seed, split=split)
    world = World(robot, Limits(), spec.objects, spec.state)
    for _ in range(15):
        world.step()
    for item in spec.objects:
        assert 0.25 <= item.position[0] <= 0.55
        assert abs(item.position[1]) <= 0.35
        assert world.snapshot().objects[item.id].position == pytest.approx(item.position, abs=0.001)
    model = world.scene.model
    owners = [model.body(body).name for body in model.geom_bodyid]
    geoms = [geom for geom, owner in enumerate(owners) if owner.startswith("object")]
    gaps = [
        mujoco.mj_geomDistance(model, world.scene.data, a, b, 0.1, None)
        for a, b in combinations(geoms, 2)
        if owners[a] != owners[b]
    ]
    assert min(gaps) > 0.028


@pytest.mark.parametrize(("task", "seed", "split"), SCENES[::3])
def test_the_overhead_camera_sees_every_object(robot, task, seed, split):
    spec = spec_for(task, seed, split=split)
    snapshot = World(robot, Limits(), spec.objects, spec.state).snapshot()

    def depth(objects, state):
        renderer = Renderer(robot, objects, (640, 360), Simulation())
        posed = type(snapshot)(0, state, state, snapshot.objects)
        picture = renderer.draw(posed, ["overhead"]).pictures["overhead"]
        renderer.close()
        return picture.depth.astype(int)

    turned_away = robot.home
    turned_away[[0, 7]] = 2, -2
    empty, whole = depth([], turned_away), depth(spec.objects, spec.state)
    for item in spec.objects:
        alone = depth([item], turned_away)
        outline = empty - alone > 2
        assert outline.sum() > 100
        assert (whole == alone)[outline].mean() > 0.7, item.id


def test_the_goal_is_uniform_and_independent_of_the_layout(monkeypatch):
    layout = spec_for("pick_category", 0)
    assets = [library.load(item.asset) for item in layout.objects]
    monkeypatch.setitem(
        families.TASKS, "pick_category", lambda *_: (assets, list(layout.candidates))
    )
    monkeypatch.setattr(families, "lay_out", lambda *_: layout.objects)
    goals = [families.make_spec("pick_category", seed).goal for seed in range(1200)]
    assert chisquare([goals.count(goal) for goal in layout.candidates]).pvalue > 0.01


def test_a_noun_that_fits_two_objects_resolves_to_both():
    first, second, *_ = spec_for("pick_category", 0).objects
    objects = [
        first.model_copy(update={"category": "mug"}),
        second.model_copy(update={"category": "cup"}),
    ]
    meaning = Meaning(pick=Description(category="cup"))
    assert resolve(meaning, objects) == [Goal(pick=first.id), Goal(pick=second.id)]


def test_a_seed_always_gives_the_same_spec_and_it_survives_json():
    spec = spec_for("place_a2b", 1)
    assert families.make_spec("Place_A2B", 1) == spec
    assert Spec.from_json(spec.model_dump_json()) == spec
    assert spec_for("place_a2b", 2).objects != spec.objects


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format"),
        ({"task": "../escape"}, "task"),
        ({"colour": "red"}, "unknown key 'colour'; choose from: format, task"),
        ({"goal": {"pick": "ghost", "place": None}}, "not among the candidates"),
        ({"start": [0.0] * 7}, "14 positions"),
        ({"start": [9.0] * 14}, "within the joints' ranges"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"instruction": "x" * 1_000_000}, "bytes at most"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(change, message):
    text = json.dumps(spec_for("pick_category", 0).model_dump(mode="json") | change)
    with pytest.raises(InstructMoveError, match=message):
        Spec.from_json(text)


def test_start_poses_vary_around_home(robot):
    starts = np.array([spec_for(task, seed, split=split).start for task, seed, split in SCENES])
    offsets = np.delete(starts - robot.home, [6, 13], axis=1)
    assert offsets.std() == pytest.approx(0.05, abs=0.01)
