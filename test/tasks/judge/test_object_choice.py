"""The strict rules find one choice in a trial: trying more earns nothing, and nearing is no try."""

import numpy as np
import pytest

from instructmove_ros.tasks.judge.score import judge, make_judge
from instructmove_ros.tasks.judge.verdict import RULES_VERSION, UNJUDGED, Verdict
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Goal
from support.robofollow_traces import (
    FULL,
    NOTHING,
    Puppet,
    as_tracked,
    cross,
    place_of,
    puppet,
    scores,
    spec_of,
    work,
)
from support.scripted_scenes import ALL, IN_BOWL, ScriptedScene

IN_POT = np.array([0.75, -0.1, 0.04])
ABOVE_PEAR = (0.3, 0.22, 0.07)


def as_trial(scene, goal=None):
    """A judge that has seen what it would have in a trial, and how long that took."""
    referee, undecided_until = make_judge(scene.spec, goal or scene.spec.goal), 0
    for moment in scene.moments:
        referee.update(moment)
        undecided_until = undecided_until if referee.decided else moment.time
        if moment.time - undecided_until > 0.4:
            break
    return referee, moment.time


def fingers(scene, opening, hand=0):
    scene.openings[hand] = opening
    return scene.wait(0.4)


def into(scene, point):
    return scene.lift("apple").move((*point[:2], 0.2)).move(point).release()


@pytest.mark.parametrize("seconds", [0.3, 3])
def test_the_first_container_that_the_object_is_let_go_in_is_the_one_chosen(seconds):
    verdict = into(into(ScriptedScene(place=True), IN_POT).wait(seconds), IN_BOWL).wait(1).verdict
    assert list(verdict.paper.values()) == ALL
    assert list(verdict.strict.values()) == [True, True, False, False]
    assert (verdict.failure, verdict.chosen_container.id) == ("wrong_place", "pot")


def test_holding_the_object_over_both_containers_reaches_only_the_one_held_over_longest():
    scene = ScriptedScene(place=True).lift("apple").move((*IN_BOWL[:2], 0.2)).wait(1)
    scene.move((*IN_POT[:2], 0.2)).wait(2)
    verdicts = [as_trial(scene, Goal(pick="apple", place=c))[0].verdict for c in ("bowl", "pot")]
    assert [verdict.strict["reach_place"] for verdict in verdicts] == [False, True]


def test_an_object_in_two_nested_containers_is_in_the_inner_one():
    scene = into(ScriptedScene(place=True).put("pot", (*IN_BOWL[:2], 0.035)), IN_BOWL).wait(1)
    verdicts = [as_trial(scene, Goal(pick="apple", place=c))[0].verdict for c in ("bowl", "pot")]
    assert [verdict.success for verdict in verdicts] == [False, True]


@pytest.mark.parametrize(
    "before",
    [
        lambda s: s.move((*IN_BOWL[:2], 0.07)).move((*IN_POT[:2], 0.07)),
        lambda s: s.move(ABOVE_PEAR).wait(3),
        lambda s: fingers(s, 0.04).move(ABOVE_PEAR).wait(1),
        lambda s: fingers(s.move(ABOVE_PEAR), 0),
        lambda s: s.move((0.3, 0.22, 0.03)).wait(1).put("pear", (0.3, 0.25, 0.03)),
        lambda s: fingers(s.move(ABOVE_PEAR, hand=1), 0, hand=1),
        lambda s: fingers(s.move((0.45, -0.14, 0.06), hand=1), 0, hand=1),
        lambda s: s.lift("apple").move((*IN_POT[:2], 0.2)).move(IN_POT).wait(2),
        lambda s: s.lift("apple").release().put("apple", (0.35, 0.1, 0.03)),
    ],
    ids=[
        *("over the containers", "over a neighbour", "half closed", "closing on air", "a shove"),
        *("idle hand at a neighbour", "idle hand in the bowl", "held in the other", "a drop"),
    ],
)
def test_what_grips_nothing_else_does_not_spoil_a_place(before):
    scene = before(ScriptedScene(place=True))
    if not scene.held:
        fingers(scene.move((*scene.hands[0, :2], 0.3)), 0.1).lift("apple")
    scene.move((*scene.hands[0, :2], 0.2)).move((*IN_BOWL[:2], 0.2)).move(IN_BOWL).release()
    verdict = scene.wait(1).verdict
    assert (verdict.success, verdict.wrong_objects, verdict.chosen.id) == (True, (), "apple")


def test_a_low_carry_into_the_container_is_a_lift():
    low = ScriptedScene(place=True).grip("apple").move((0.3, 0.1, 0.05)).move((*IN_BOWL[:2], 0.05))
    assert low.verdict.strict["lift_pick"] is False
    assert low.move(IN_BOWL).release().wait(1).verdict.success


def test_squeezing_another_object_first_is_a_wrong_object_by_name():
    verdict = ScriptedScene().grip("pear").wait(0.2).release().lift("apple").verdict
    assert (verdict.failure, verdict.wrong_objects) == ("wrong_object", ("pear",))


@pytest.mark.parametrize(
    ("at_pear", "chosen"),
    [(lambda s: s, "apple"), (lambda s: s.wait(3), "pear"), (lambda s: fingers(s, 0), "pear")],
    ids=["passing", "staying", "closing"],
)
def test_a_trial_with_no_grip_reaches_one_object_and_names_it(at_pear, chosen):
    scene = at_pear(ScriptedScene().move(ABOVE_PEAR)).move((0.3, 0.1, 0.07)).wait(1)
    for name in ("apple", "pear"):
        verdict = as_trial(scene, Goal(pick=name))[0].verdict
        assert verdict.strict["reach_pick"] == (name == chosen)
        assert verdict.wrong_objects == (() if name == chosen else (chosen,))
        assert verdict.failure == ("missed_grasp" if name == chosen else "wrong_object")


def test_a_mere_visit_is_unknown_once_a_hand_has_been_at_a_lost_object():
    scene = ScriptedScene().move((0.3, 0.1, 0.07)).wait(1)
    scene.hidden = {"pear"}
    verdict = scene.lift("pear").verdict
    assert (verdict.strict["reach_pick"], verdict.chosen) == (None, None)
    assert verdict.words["noun"].right is None


def strictly(verdict):
    others = {"paper": True, "any_object": {"paper"}, "original": {"paper"}}
    return verdict.model_dump(exclude=others)


@pytest.mark.parametrize("delay", [0, 0.3, 2])
@pytest.mark.parametrize("first", [IN_BOWL, IN_POT], ids=["right", "wrong"])
def test_the_idle_gripper_changes_nothing_under_the_strict_rule(first, delay):
    verdicts = []
    for opening in (0.1, 0.07):
        scene = into(fingers(ScriptedScene(place=True, swapped=True), opening, hand=1), first).wait(
            delay
        )
        into(scene, IN_BOWL).wait(1).lift("pear")
        verdicts.append(as_trial(scene)[0].verdict)
    assert [verdict.paper["place"] for verdict in verdicts] == [True, False]
    assert strictly(verdicts[0]) == strictly(verdicts[1])
    assert verdicts[0].success == (first is IN_BOWL)


def test_the_papers_rule_goes_on_after_a_strict_success_that_nothing_can_then_undo():
    scene = into(fingers(ScriptedScene(place=True), 0.0, hand=1), IN_BOWL).wait(3)
    referee, _ = as_trial(scene)
    referee.mark_tracking_lost()
    assert (referee.success_is_final, referee.decided) == (True, False)
    assert (referee.verdict.success, referee.verdict.paper["place"]) == (True, None)
    referee, ended = as_trial(fingers(scene, 0.1, hand=1).wait(3))
    assert all(referee.verdict.paper.values())
    assert ended < scene.moments[-1].time - 2


def test_a_demonstration_is_spoilt_by_what_follows_its_success():
    scene = ScriptedScene().lift("apple").wait(1).move((0.3, 0.1, 0.03)).release().lift("pear")
    assert as_trial(scene)[0].verdict.success
    assert (scene.verdict.success, scene.verdict.wrong_objects) == (False, ("pear",))


def test_every_verdict_names_the_rules_and_an_old_one_is_of_the_first():
    verdicts = (UNJUDGED, ScriptedScene().verdict, puppet(1, "pick_up").verdict)
    assert {verdict.rules for verdict in verdicts} == {RULES_VERSION} != {1}
    assert Verdict(paper={}, strict={}, success=False, wrong_objects=()).rules == 1


def above(p, name, height):
    return p.at(name) + np.array([0, 0, p.spec.by_id()[name].size[2] / 2 + height])


@pytest.mark.parametrize(
    "before",
    [
        lambda p: p.to(above(p, "red_cube", 0.02)).fingers(0).fingers(0.1),
        lambda p: p.fingers(0.034).to(above(p, "red_cube", 0.025)).wait(1).fingers(0.1),
        lambda p: p.to(above(p, p.step.source, 0.02)).fingers(0).fingers(0.1),
        lambda p: p.take().by(0, 0, -0.1).release(),
    ],
    ids=["closing on air", "half closed", "a miss", "a second lift"],
)
@pytest.mark.parametrize("action", ["pick_up", "stack"])
def test_robofollow_passes_what_grips_nothing_else_even_on_camera_tracking(action, before):
    p = work(before(puppet(2, action))).home()
    for moments in (p.moments, as_tracked(p.spec, p.moments, 0)):
        assert scores(judge(p.spec, moments))[1] == FULL


def test_robofollow_names_the_object_or_says_that_it_was_the_arm():
    squeezed = work(puppet(2, "pick_up").grasp("red_cube").wait(0.3).release()).home().verdict
    assert (squeezed.failure, squeezed.wrong_objects) == ("wrong_object", ("red_cube",))
    p = puppet(2, "pick_up")
    verdict = work(p.switch()).home().verdict
    assert (verdict.failure, verdict.wrong_objects) == ("wrong_arm", ())
    assert (verdict.chosen, verdict.arm) == (verdict.target, p.arm)
    p = puppet(4, "pick_up", 2)
    second = p.spec.goal.steps[1]
    verdict = p.using(second.arm).take(second.source).home().verdict
    assert (verdict.failure, verdict.wrong_objects) == ("wrong_object", (second.source,))


def test_a_sequence_whose_first_grasp_misses_keeps_its_intent_and_is_no_pickup_of_the_second():
    p = puppet(4, "pick_up", 2)
    first, second = p.spec.goal.steps
    p.to(above(p, first.source, 0.02)).fingers(0).home().using(second.arm).take(second.source)
    assert (scores(p.home().verdict)[1], p.verdict.failure) == ((1, 0, False), "missed_grasp")
    alone = p.spec.model_copy(update={"goal": Goal(pick=second.source, steps=(second,))})
    assert scores(judge(alone, p.moments))[1] == NOTHING


def rival(p, **same):
    steps = (goal.steps[0] for goal in p.spec.candidates if goal != p.spec.goal)
    own = {"action": p.step.action, "arm": p.step.arm, "source": p.step.source}
    return next(s for s in steps if all(getattr(s, k) == v for k, v in (own | same).items()))


@pytest.mark.parametrize("kind", [(2, "put_in"), (2, "stack"), (1, "place_beside")])
def test_robofollow_fails_trying_another_goals_place_first(kind):
    p = puppet(*kind)
    asked, p.step = p.step, rival(p)
    work(p).step = asked
    verdict = work(p).home().verdict
    assert (scores(verdict)[1], verdict.failure) == ((0.4, 0.4, False), "wrong_place")


def test_robofollow_fails_setting_a_slab_down_each_way_round():
    p = puppet(3, "carry").take()
    cross(p, p.step.over, skew=90).release().take()
    assert scores(cross(p).release().home().verdict)[1] == (0.48, 0.48, False)


def test_robofollow_fails_pushing_towards_each_target_in_turn():
    p = puppet(2, "push")
    asked, start, p.step = p.step, p.at(p.step.source), rival(p)
    p.push(0.04).step = asked
    p.frames[asked.source][:3, 3] = start
    assert scores(p.push(0.045).home().verdict)[1] == (0.4, 0.4, False)


def test_robofollow_gives_intent_for_one_of_the_objects_that_a_hand_visits():
    p = puppet(2, "push").fingers(0)
    for name, seconds in (("red_cube", 2), (p.step.source, 1)):
        p.to(above(p, name, 0.01)).wait(seconds)
    verdict = p.home().verdict
    assert (scores(verdict)[1], verdict.wrong_objects) == (NOTHING, ("red_cube",))


def test_robofollow_says_which_bowl_was_chosen():
    p = puppet(2, "put_in").take()
    other = rival(p).target
    verdict = p.lower(place_of(p, other)).release().home().verdict
    assert (verdict.container.id, verdict.chosen_container.id) == (p.step.target, other)


def test_chance_allows_for_the_goals_that_one_push_completes():
    spec = make_spec("robofollow/2/wide", 0)
    asked = [spec.model_copy(update={"goal": goal}) for goal in spec.candidates]
    pushes = [each for each in asked if each.goal.steps[0].action == "push"]
    played = (Puppet(each).push(0.045).home() for each in pushes)
    most = max(sum(judge(each, p.moments).success for each in pushes) for p in played)
    assert 1 < most <= Puppet(spec).verdict.goals_at_once
    assert Puppet(spec_of(2, "push")).verdict.goals_at_once == 1
