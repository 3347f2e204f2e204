"""Both of RoboFollow's rules on drawn trials. Expected scores come from the published weights."""

import numpy as np
import pytest

from instructmove_ros.tasks.judge.score import judge, make_judge
from support.robofollow_traces import (
    FULL,
    NOTHING,
    UNFINISHED,
    Puppet,
    as_tracked,
    cross,
    place_of,
    puppet,
    scores,
    spec_of,
    work,
)

PUTS = [(1, "place_beside"), (2, "stack"), (2, "put_in"), (4, "stack"), (4, "unstack")]
KINDS = [(1, "pick_up"), (2, "pick_up"), (4, "pick_up"), (2, "push"), (3, "carry"), *PUTS]


@pytest.mark.parametrize("kind", KINDS)
def test_a_task_well_done_scores_in_full_even_on_camera_tracking(kind):
    p = work(puppet(*kind)).home()
    assert scores(p.verdict) == (FULL, FULL)
    assert p.verdict.success
    assert p.verdict.failure is None
    for seed in range(3):
        assert judge(p.spec, as_tracked(p.spec, p.moments, seed)) == p.verdict


@pytest.mark.parametrize("kind", KINDS)
def test_standing_still_scores_nothing_and_tracking_jumps_earn_no_strict_credit(kind):
    p = puppet(*kind).wait(2)
    assert scores(p.verdict) == (NOTHING, NOTHING)
    assert p.verdict.failure == "no_motion"
    assert scores(judge(p.spec, as_tracked(p.spec, p.moments, 0)))[1] == NOTHING


@pytest.mark.parametrize(
    "ending",
    [
        lambda p: p.wait(2),
        lambda p: p.home().by(0.1, 0, -0.15),
        lambda p: p.wait(11).home(),
        lambda p: p.home().switch().to(np.array([0.35, 0, 0.2])).home(),
    ],
    ids=["stays", "moves on", "late", "other arm comes in"],
)
@pytest.mark.parametrize("kind", [(1, "pick_up"), (2, "push"), (4, "stack"), (3, "carry")])
def test_a_bad_finish_costs_a_fifth_except_in_published_scene_3(kind, ending):
    verdict = ending(work(puppet(*kind))).verdict
    assert scores(verdict) == (FULL if kind[0] == 3 else (0.8, 0.8, True), UNFINISHED)
    assert verdict.failure == "unfinished"


def test_scene_1_allows_a_looser_home():
    ends = [work(puppet(n, "pick_up")).to(np.array([0.22, 0.22, 0.26])).wait(2) for n in (1, 2)]
    assert [p.verdict.intent for p in ends] == [1, 0.8]


def test_a_trial_is_never_decided_early():
    p = work(puppet(1, "pick_up")).home()
    referee = make_judge(p.spec, p.spec.goal)
    for moment in p.moments:
        referee.update(moment)
    assert referee.verdict.success
    assert not referee.decided


def test_the_wrong_object_loses_everything():
    verdict = puppet(2, "pick_up").take("red_cube").home().verdict
    assert scores(verdict) == (NOTHING, NOTHING)
    assert (verdict.failure, verdict.wrong_objects) == ("wrong_object", ("red_cube",))


def test_pushing_the_wrong_object_names_it():
    verdict = puppet(2, "push").push(0.045, "blue_cylinder").home().verdict
    assert scores(verdict) == (NOTHING, NOTHING)
    assert verdict.wrong_objects == ("blue_cylinder",)


def test_a_missed_grasp_keeps_intent():
    p = puppet(1, "pick_up")
    verdict = p.to(p.at(p.step.source) + np.array([0, 0, 0.04])).fingers(0).home().verdict
    assert scores(verdict) == ((1, 0, False), (1, 0, False))
    assert verdict.failure == "missed_grasp"


def test_narrowing_the_fingers_on_the_way_is_not_a_closing():
    assert scores(work(puppet(1, "place_beside").fingers(0.05)).home().verdict) == (FULL, FULL)


def test_an_early_closing_in_the_air_costs_only_the_published_scores():
    pickup, stack = (
        work(puppet(2, a).fingers(0).fingers(0.1)).home() for a in ("pick_up", "stack")
    )
    assert scores(pickup.verdict) == (NOTHING, FULL)
    assert scores(stack.verdict) == ((0.3, 0.3, True), FULL)


@pytest.mark.parametrize(("scene", "published"), [(1, (0.8, 0.8, True)), (4, NOTHING)])
def test_closing_the_idle_gripper_is_penalised_as_published(scene, published):
    p = puppet(scene, "pick_up").switch().fingers(0).switch()
    assert scores(work(p).home().verdict) == (published, FULL)


@pytest.mark.parametrize(("scene", "execution"), [(1, 1), (2, 0)])
def test_a_low_lift_counts_as_published_and_never_strictly(scene, execution):
    p = puppet(scene, "pick_up")
    start = p.at(p.step.source)
    verdict = p.grasp().by(0, 0, 0.015).release(falls_to=start).home().verdict
    assert scores(verdict) == ((1, execution, bool(execution)), (1, 0, False))


def test_a_dropped_pickup_passes_only_the_published_rule():
    p = puppet(4, "pick_up")
    start = p.at(p.step.source)
    verdict = p.take().release(falls_to=start).home().verdict
    assert scores(verdict) == (FULL, (1, 0, False))
    assert verdict.failure == "drop"


def test_lifting_the_support_too_costs_three_tenths():
    spec = spec_of(4, "unstack")
    step = spec.goal.steps[0].model_copy(update={"action": "pick_up", "target": None, "spot": None})
    goal = spec.goal.model_copy(update={"steps": (step,)})
    p = Puppet(spec.model_copy(update={"goal": goal})).grasp()
    p.frames[spec.goal.place][2, 3] += 0.03
    assert scores(p.by(0, 0, 0.1).home().verdict) == ((1, 0.7, False), (1, 0, False))


def test_both_arms_at_once_complete_only_the_published_pickup():
    p = puppet(1, "pick_up").grasp().switch().take("yellow_cube_3").home()
    verdict = p.switch().by(0, 0, 0.1).home().verdict
    assert scores(verdict) == ((0.8, 0.8, True), NOTHING)
    assert verdict.wrong_objects == ("yellow_cube_3",)


def test_the_wrong_arm_completes_only_the_published_placement():
    verdict = work(puppet(1, "place_beside").switch()).home().verdict
    assert scores(verdict) == ((0.3, 0.3, True), NOTHING)


@pytest.mark.parametrize(("scene", "action"), PUTS)
def test_a_placement_must_be_let_go(scene, action):
    p = puppet(scene, action).take()
    verdict = p.lower(place_of(p)).wait(1).verdict
    published = (0.8, 0.4, False) if scene == 4 else (0.8, 0.7, True)
    assert scores(verdict) == (published, (0.8, 0.4, False))


@pytest.mark.parametrize(
    ("kind", "other", "intent"),
    [
        ((2, "stack"), "red_cube", 1),
        ((2, "put_in"), "yellow_bowl", 0.4),
        ((1, "place_beside"), "red_cylinder", 0.4),
    ],
)
def test_only_the_published_stack_gives_intent_for_another_target(kind, other, intent):
    p = puppet(*kind).take()
    verdict = p.lower(place_of(p, other)).release().home().verdict
    assert scores(verdict) == ((intent, 0.4, False), (0.4, 0.4, False))
    assert verdict.failure == "wrong_place"


@pytest.mark.parametrize(
    ("distance", "expected"),
    [
        (0.004, (NOTHING, (0.4, 0, False))),
        (0.006, ((0.7, 0.7, True), (0.4, 0, False))),
        (0.015, ((1, 0.7, True), (1, 0.4, False))),
        (0.022, (FULL, (1, 0.4, False))),
        (0.03, (FULL, FULL)),
    ],
)
def test_a_nudge_completes_only_the_published_push(distance, expected):
    assert scores(puppet(2, "push").push(distance).home().verdict) == expected


def test_pushing_the_target_too_loses_the_strict_finish():
    p = puppet(2, "push").push(0.03)
    assert scores(p.push(0.04, p.step.target).home().verdict) == (FULL, UNFINISHED)


def test_what_falls_into_place_while_the_fingers_open_is_placed():
    p = puppet(1, "place_beside").take()
    p.lower(place_of(p) + np.array([0, 0, 0.03])).fingers(0.05).moments.pop()
    p.frames[p.step.source][:3, 3] = place_of(p)
    assert scores(p.release().home().verdict) == (FULL, FULL)


def test_carrying_is_not_pushing():
    p = puppet(2, "push").take()
    end = p.at(p.step.source) + np.array([0.03, 0, -0.1])
    assert scores(p.lower(end).release().home().verdict)[1] == (0.4, 0, False)


def test_crossing_the_forbidden_slab_fails_only_strictly_even_between_frames():
    p = puppet(3, "carry").take()
    beside = np.array([0, 0.04, 0])
    p.over(p.at(p.step.avoid) + beside).over(p.at(p.step.avoid) - beside, frames=1)
    verdict = cross(p, p.step.over).release().home().verdict
    assert scores(verdict) == (FULL, (0.24, 0.24, False))


def test_weaving_between_the_slabs_passes_for_either_route_only_as_published():
    p = puppet(3, "carry").take()
    right, wrong = p.at(p.step.over), p.at(p.step.avoid)
    way = np.array([0.041 * np.sign(right[0] - wrong[0]), 0, 0])
    p.over(np.append((wrong + way)[0], right[1])).over(np.append((right - way)[0], wrong[1]))
    assert scores(cross(p).release().home().verdict) == (FULL, (0.24, 0.24, False))


def test_a_fast_crossing_is_missed_only_by_the_published_window():
    p = puppet(3, "carry").take()
    beside = np.array([0, 0.02, 0])
    p.over(p.at(p.step.over) + beside).over(p.at(p.step.over) - beside, frames=1)
    assert scores(cross(p).release().home().verdict) == ((0.3, 0.3, False), FULL)


@pytest.mark.parametrize(
    ("skew", "expected"),
    [
        (190, (FULL, FULL)),
        (30, ((1, 0.6, False), (1, 0.48, False))),
        (90, ((0.6, 0.6, False), (0.48, 0.48, False))),
    ],
)
def test_a_slab_must_face_the_right_way(skew, expected):
    p = puppet(3, "carry").take()
    assert scores(cross(p, p.step.over, skew=skew).release().home().verdict) == expected


def test_a_slab_beside_its_square_passes_only_the_published_rule():
    p = puppet(3, "carry").take()
    verdict = cross(p, p.step.over).by(0, -0.045, 0).release().home().verdict
    assert scores(verdict) == (FULL, (1, 0.48, False))


def pick_up(p, *order):
    for index in order:
        step = p.spec.goal.steps[index]
        p.using(step.arm).take(step.source).home()
    return p.verdict


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ((0, 1), (FULL, FULL)),
        ((1, 0), (NOTHING, NOTHING)),
        ((1,), (NOTHING, NOTHING)),
        ((0,), ((0.6, 0.6, False), (0.4, 0.4, False))),
    ],
)
def test_a_sequence_keeps_its_order(order, expected):
    assert scores(pick_up(puppet(4, "pick_up", 2), *order)) == expected


def test_a_wrong_grasp_in_a_sequence_fails_only_strictly():
    verdict = pick_up(puppet(4, "pick_up", 2).take("blue_ball").by(0, 0, -0.1).release(), 0, 1)
    assert scores(verdict) == (FULL, NOTHING)
    assert verdict.wrong_objects == ("blue_ball",)


@pytest.mark.parametrize(("before", "execution"), [(True, 0.4), (False, 0.8)])
def test_a_disturbed_bystander_costs_strict_execution(before, execution):
    p = puppet(1, "place_beside")
    p.frames["green_ball"][0, 3] += 0.03 * before
    work(p).home().frames["green_ball"][0, 3] += 0.03
    assert scores(p.wait(0.5).verdict) == (FULL, (1, execution, False))
