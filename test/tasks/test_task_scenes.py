"""Scenes of every family: what they hold, where, and that nothing marks the goal."""

import json
import os
from itertools import combinations

import mujoco
import numpy as np
import pytest
from scipy.stats import chisquare

from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.labels import SPLITS
from instructmove_ros.objects.library import Library, open_library
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks import sampling
from instructmove_ros.tasks.casting import ObjectPool
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.spec import Spec
from sim_bridge.renderer import Renderer
from sim_bridge.world import World
from support.commands import instructmove
from support.scenes import spec_for

SCENES = [(task, seed, split) for task in TASKS for split in SPLITS for seed in range(2)]


def casts(task, split, count):
    """Without layouts, which cost far more."""
    for seed in range(count):
        pool = ObjectPool(open_library(), split, np.random.default_rng(seed))
        yield next(cast for cast in TASKS[task].casts(pool) if cast)


def words_of(meaning):
    said = meaning.model_dump(exclude_none=True)
    return {(role, key): word for role in said for key, word in said[role].items()}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("task", TASKS)
def test_every_word_is_needed_and_every_object_is_of_the_split(task, split):
    """Changing any one word gives another instruction of the scene, with another goal."""
    for cast in casts(task, split, 12):
        assert {labels.split for labels in cast.objects} == {split}
        assert len(cast.goals) >= 4
        said = [(words_of(meaning), goal) for meaning, goal in cast.instructions]
        for words, goal in said:
            changes = [
                {key for key in words if words[key] != others[key]}
                for others, other in said
                if other != goal
            ]
            sided = words.get(("pick", "relation")) in (
                "left of",
                "right of",
                "in front of",
                "behind",
            )
            for key in words.keys() - ({("pick", "anchor")} if sided else set()):
                assert {key} in changes


@pytest.mark.parametrize("task", ["pick_category", "place_a2b"])
def test_every_thing_has_a_lookalike(task):
    for cast in casts(task, "seen", 12):
        things = [one for one in cast.objects if any(g.pick == one.name for g in cast.goals)]
        for one in things:
            assert any(
                getattr(one, cue) == getattr(other, cue)
                for other in things
                if other is not one
                for cue in ("color", "shape", "material")
            )


@pytest.mark.parametrize("split", SPLITS)
def test_every_attribute_and_relation_is_asked_in_every_split(split):
    asked = [
        words_of(meaning)
        for task in ("pick_attribute", "pick_spatial")
        for cast in casts(task, split, 14)
        for meaning, _ in cast.instructions
    ]
    assert {key for words in asked for _, key in words} >= {"color", "shape", "material"}
    assert len({words.get(("pick", "relation")) for words in asked} - {None}) == 7


def test_the_preposition_does_not_give_the_container_away():
    nouns = open_library().nouns
    for cast in casts("place_a2b", "seen", 12):
        assert len({nouns[m.place.category].preposition for m, _ in cast.instructions}) == 1


@pytest.mark.parametrize("robot_name", ["dual_piperx", "franka"])
def test_a_spatial_target_stands_in_its_relation_with_a_margin(robot_name):
    def measure(relation, item, anchor):
        """Metres by which the relation holds, from the robot's side of the table."""
        ahead, left, up = np.subtract(item.position, anchor.position)
        distance = np.hypot(ahead, left)
        sides = {"left of": left, "right of": -left, "in front of": -ahead, "behind": ahead}
        resting = up > 0 and distance < max(anchor.size) * 0.7
        return (sides | {"near": 0.25 - distance, "far": distance - 0.26, "on": resting - 0.5})[
            relation
        ]

    for seed in range(8):
        spec = spec_for("pick_spatial", seed, robot=robot_name)
        said, target = spec.meaning.pick, spec.by_id()[spec.goal.pick]
        (anchor,) = (item for item in spec.objects if item.category == said.anchor)
        (rival,) = (o for o in spec.objects if o.category == said.category and o is not target)
        assert measure(said.relation, target, anchor) >= 0.0799
        assert measure(said.relation, rival, anchor) <= -0.0799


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
    model = world.simulation.model
    raised = {
        f"object{n}": o.position[2] > o.size[2] / 2 + 1e-4 for n, o in enumerate(spec.objects)
    }
    owners = [model.body(body).name for body in model.geom_bodyid]
    geoms = [geom for geom, owner in enumerate(owners) if owner in raised]
    gaps = [
        mujoco.mj_geomDistance(model, world.simulation.data, a, b, 0.1, None)
        for a, b in combinations(geoms, 2)
        if owners[a] != owners[b] and raised[owners[a]] == raised[owners[b]]
    ]
    assert min(gaps) > 0.028


@pytest.mark.parametrize(("task", "seed", "split"), SCENES[::3])
def test_the_overhead_camera_sees_every_target(robot, task, seed, split):
    spec = spec_for(task, seed, split=split)
    snapshot = World(robot, Limits(), spec.objects, spec.state).snapshot()

    def depth(objects, state):
        renderer = Renderer(robot, objects, (640, 360), SimulationConfig(quality="fast"))
        posed = type(snapshot)(0, state, state, snapshot.objects)
        image = renderer.draw(posed, ["overhead"]).images["overhead"]
        renderer.close()
        return image.depth.astype(int)

    turned_away = robot.home
    turned_away[[0, 7]] = 2, -2
    empty, whole = depth([], turned_away), depth(spec.objects, spec.state)
    for name in {name for goal in spec.candidates for name in (goal.pick, goal.place) if name}:
        alone = depth([spec.by_id()[name]], turned_away)
        outline = empty - alone > 2
        assert outline.sum() > 100
        assert (whole == alone)[outline].mean() > 0.7, name


@pytest.mark.parametrize("task", TASKS)
def test_the_goal_is_uniform_whatever_the_layout(monkeypatch, task):
    scene = sampling.Conditions().scene_of(task, 0)
    monkeypatch.setattr(sampling, "scene_of", lambda *_: scene)
    goals = [sampling.make_spec(task, seed).goal for seed in range(600)]
    assert chisquare([goals.count(goal) for goal in scene[0].goals]).pvalue > 0.01


def test_another_process_draws_the_same_specs_and_they_survive_json():
    options = ["--task", ",".join(TASKS), "--episodes", 1, "--randomize", "all"]
    printed = instructmove("scenes", *options, env=os.environ | {"PYTHONHASHSEED": "7"}).stdout
    assert list(map(Spec.from_json, printed.splitlines())) == [
        sampling.make_spec(task.upper(), 0, randomize="all") for task in TASKS
    ]
    assert spec_for("place_a2b", 1).objects != spec_for("place_a2b", 0).objects


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("pick_category", "six things of different categories"),
        ("pick_attribute", "plainly different colours"),
        ("pick_spatial", "two instances each"),
        ("place_a2b", "two kinds of container"),
    ],
)
def test_a_library_that_is_too_small_says_what_it_lacks(monkeypatch, task, cause):
    few = [CATALOG["orange"], CATALOG["carrot"]]
    library = Library((labels, entry.noun) for entry in few for labels in entry.instances())
    monkeypatch.setattr("instructmove_ros.tasks.sampling.open_library", lambda _: library)
    with pytest.raises(InstructMoveError, match=f"allow no {task} scene: it needs.*{cause}"):
        sampling.make_spec(task, 987654)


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
