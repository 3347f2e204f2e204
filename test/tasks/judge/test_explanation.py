"""Each kind of failure of both benchmarks, as the operator is told it."""

import numpy as np
import pytest

from instructmove_ros.tasks.judge.explanation import explain_failure
from support.robofollow_traces import cross, place_of, puppet, work
from support.scripted_scenes import ScriptedScene

OUTSIDE = (0.2, 0, 0.03)


@pytest.mark.parametrize(
    ("place", "act", "words"),
    [
        (True, lambda s: s.carry_to_bowl().release(), ""),
        (True, lambda s: s, "did not move"),
        (True, lambda s: s.move((0.3, 0.1, 0.2)), "did not reach the apple"),
        (True, lambda s: s.grip("pear"), "went for the pear, not the apple"),
        (False, lambda s: s.lift("pear"), "took the pear, not the apple"),
        (
            True,
            lambda s: s.grip("apple").release().move((0.3, 0.1, 0.3)),
            "did not get hold of the apple",
        ),
        (
            True,
            lambda s: s.lift("apple").release().put("apple", (0.3, 0.1, 0.03)),
            "dropped the apple",
        ),
        (
            True,
            lambda s: s.lift("apple").move(OUTSIDE).release(),
            "did not put the apple in the bowl",
        ),
        (True, lambda s: s.lift("apple"), "did not bring the apple to the bowl"),
        (True, lambda s: s.carry_to_bowl(), "did not leave the apple in the bowl"),
    ],
)
def test_a_pick_or_a_place(place, act, words):
    assert explain_failure(act(ScriptedScene(place=place)).wait(1).verdict) == words


def test_a_bad_action_is_named_and_an_unknown_is_no_failure():
    scene = ScriptedScene().grip("apple")
    scene.hidden = {"apple"}
    assert scene.wait(5).verdict.outcome is None
    assert explain_failure(scene.verdict) == ""
    failed = ScriptedScene().wait(1).verdict.model_copy(update={"failure": "bad_action"})
    assert explain_failure(failed) == "gave an action that cannot be played"


def disturb(p):
    p.frames["green_ball"][0, 3] += 0.03
    return p.wait(0.5)


def miss(p):
    return p.to(p.at(p.step.source) + np.array([0, 0, 0.04])).fingers(0).home()


@pytest.mark.parametrize(
    ("kind", "act", "words"),
    [
        ((2, "pick_up"), lambda p: p.wait(2), "did not move"),
        ((2, "pick_up"), lambda p: p.take("red_cube").home(), "went for the red cube, not the "),
        ((2, "push"), lambda p: p.push(0.045, "blue_cylinder"), "went for the blue cylinder, not "),
        ((1, "pick_up"), lambda p: p.switch().take().home(), "used the wrong arm"),
        ((1, "pick_up"), miss, "did not get hold of the {}"),
        ((4, "pick_up", 2), lambda p: p.take().home(), "did not reach the second object"),
        ((2, "push"), lambda p: p.push(0.006).home(), "did not push the {} along the table"),
        (
            (2, "stack"),
            lambda p: p.take().lower(place_of(p, "red_cube")).release().home(),
            "moved the {} to the wrong place",
        ),
        (
            (2, "put_in"),
            lambda p: p.take().lower(place_of(p, "yellow_bowl")).release().home(),
            "took the {} to the yellow bowl, not the ",
        ),
        (
            (2, "stack"),
            lambda p: p.take().lower(place_of(p)).wait(1),
            "did not let go of the {} in its place",
        ),
        (
            (3, "carry"),
            lambda p: cross(p.take(), p.step.avoid).release().home(),
            "did not carry the {} along the named route",
        ),
        (
            (3, "carry"),
            lambda p: cross(p.take(), p.step.over, skew=90).release().home(),
            "left the {} in the wrong place, or facing the wrong way",
        ),
        ((1, "place_beside"), lambda p: disturb(work(p).home()), "moved an object that was not"),
        ((4, "stack"), lambda p: work(p).wait(2), "did the task, but did not end with both arms"),
    ],
)
def test_robofollow(kind, act, words):
    verdict = act(puppet(*kind)).verdict
    target = f"{verdict.target.color} {verdict.target.category}"
    assert explain_failure(verdict).startswith(words.format(target))
