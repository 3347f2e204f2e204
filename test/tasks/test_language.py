"""Instructions: what they refer to, how they are worded, and the language conditions."""

import re

import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.labels import SPLITS
from instructmove_ros.objects.library import open_library
from instructmove_ros.tasks import sampling
from instructmove_ros.tasks.captions import captions
from instructmove_ros.tasks.casting import Cast, ObjectPool
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.grounding import matching_goals
from instructmove_ros.tasks.language_conditions import make_instruction
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import LANGUAGES, WORDINGS, Description, Goal, Meaning
from support.scenes import spec_for

LIBRARY = open_library()


def referents(objects, **said):
    return [
        goal.pick for goal in matching_goals(Meaning(pick=Description(**said)), objects, LIBRARY)
    ]


def relabelled(*changes):
    objects = spec_for("pick_category", 0).objects
    return [
        item.model_copy(update={"id": str(number), **change})
        for number, (item, change) in enumerate(zip(objects, changes, strict=False))
    ]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("task", TASKS)
def test_the_words_name_the_goals_categories_and_no_others(task, split):
    for seed in range(2):
        spec = spec_for(task, seed, split=split)
        named = sorted(
            {
                (match.start(), item.category)
                for item in spec.objects
                if (match := re.search(rf"\b{item.category}\b", spec.instruction))
            }
        )
        goal = [spec.by_id()[name].category for name in (spec.goal.pick, spec.goal.place) if name]
        assert [noun for _, noun in named] == [*goal, *filter(None, [spec.meaning.pick.anchor])]
        assert matching_goals(spec.meaning, spec.objects, LIBRARY) == [spec.goal]


def test_a_noun_or_a_colour_that_could_fit_two_objects_resolves_to_both():
    assert referents(relabelled({"category": "mug"}, {"category": "cup"}), category="cup") == [
        "0",
        "1",
    ]
    mugs = relabelled(
        *({"category": "mug", "color": c} for c in ("red", "orange", "blue", "unknown"))
    )
    assert referents(mugs, category="mug", color="red") == ["0", "1", "3"]


def test_an_object_that_is_barely_on_the_other_side_still_counts():
    places = [("mug", 0), ("apple", 0.15), ("apple", -0.02), ("apple", -0.1)]
    objects = relabelled(*({"category": noun, "position": (0.4, y, 0)} for noun, y in places))
    assert referents(objects, category="apple", relation="left of", anchor="mug") == ["1", "2"]
    assert referents(objects, category="apple", relation="left of", anchor="pear") == []


@pytest.mark.parametrize("task", TASKS)
def test_language_and_wording_change_only_the_words(task):
    given = spec_for(task, 0)
    variants = [make_spec(task, 0, language=name) for name in LANGUAGES]
    variants += [make_spec(task, 0, wording=name) for name in WORDINGS]
    for spec in variants:
        assert (spec.objects, spec.start, spec.candidates) == (
            given.objects,
            given.start,
            given.candidates,
        )
        assert (spec.original or spec.goal) == given.goal
    _, swapped, generic, empty, absent, *_ = variants
    assert swapped.goal.pick != given.goal.pick
    assert matching_goals(swapped.meaning, given.objects, LIBRARY) == [swapped.goal]
    assert generic.instruction.startswith("pick up an object")
    assert empty.instruction == ""
    assert absent.meaning.pick.category in absent.instruction
    assert absent.meaning.pick.category in LIBRARY.by_category("seen", containers=False)
    assert matching_goals(absent.meaning, given.objects, LIBRARY) == []


@pytest.mark.parametrize("task", TASKS)
def test_held_out_wordings_never_occur_among_the_seen(monkeypatch, task):
    scene = sampling.Conditions().scene_of(task, 0)
    monkeypatch.setattr(sampling, "scene_of", lambda *_: scene)
    seen, unseen, captioned, unseen_captioned = (
        {make_spec(task, seed, wording=name).instruction for seed in range(100)}
        for name in WORDINGS
    )
    assert min(len(seen), len(unseen)) > 12
    assert not (seen | captioned) & (unseen | unseen_captioned)


def test_a_task_with_one_goal_cannot_be_swapped():
    pool = ObjectPool(LIBRARY, "seen", np.random.default_rng(0))
    (thing,) = pool.draw(1)
    goal = Goal(pick=thing.name)
    cast = Cast([thing], [(Meaning(pick=Description(category=thing.category)), goal)])
    with pytest.raises(InstructMoveError, match="no other object to ask for"):
        make_instruction(cast, goal, "swapped", "seen", pool)


def test_every_asset_has_captions_and_others_held_out():
    for labels in LIBRARY.assets[::5]:
        noun = LIBRARY.nouns[labels.category]
        seen, unseen = (captions(labels, noun, unseen=flag) for flag in (False, True))
        assert 1 <= len(seen) == len(set(seen)) <= 15
        assert 1 <= len(unseen) <= 5
        assert not set(seen) & set(unseen), labels.name
        assert all(any(name in caption for name in noun.names) for caption in seen + unseen)


def test_no_two_categories_share_a_name():
    names = [name for noun in LIBRARY.nouns.values() for name in noun.names]
    assert sorted(names) == sorted(set(names))
