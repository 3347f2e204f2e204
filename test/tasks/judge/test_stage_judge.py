"""The judge of a lab's own stages, on scripted poses."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from instructmove_ros.tasks.judge.score import judge, make_judge
from instructmove_ros.tasks.stages import (
    beside,
    inside,
    lifted,
    on,
    pressed,
    toppled,
    untouched,
    upright,
)
from support.block_scenes import BLOCKS, STACKS, BlockScene, goal
from support.scripted_scenes import IN_BOWL

FALLEN = Rotation.from_euler("y", 90, degrees=True).as_matrix()


def test_stages_that_are_met_in_turn_succeed_under_their_own_names():
    verdict = BlockScene().stack().ring().verdict
    assert verdict.strict == {"reach_pick": True, "stack": True, "ring": True}
    assert verdict.success
    assert verdict.paper == {}
    assert verdict.failure is None
    assert (verdict.chosen.id, verdict.arm) == ("red", "left")
    assert verdict.chances == pytest.approx({"reach_pick": 1 / 3, "stack": 1 / 6, "ring": 1 / 6})


@pytest.mark.parametrize(
    ("play", "met", "kind", "words"),
    [
        (lambda t: t, 0, "no_motion", "did not move"),
        (lambda t: t.stack(), 2, "no_reach", "did not reach the bell"),
        (lambda t: t.grip("red").wait(0.2), 1, "unfinished", "did not leave the red block on"),
        (lambda t: t.ring().stack().ring(), 0, "wrong_order", 'bell before the stage "stack"'),
        (lambda t: t.stack("blue", "red").ring(), 0, "wrong_object", "blue block, not the red"),
        (lambda t: t.stack(base="green").stack().ring(), 1, "wrong_place", "on the green block"),
        (lambda t: t.stack().ring().lift("green"), 2, "wrong_object", "handled the green block"),
        (lambda t: t.set_down("red", (0.4, 0.4, 0.03)).ring(), 1, "wrong_place", "did not leave"),
        (lambda t: t.carry("red", (0.3, 0.4, 0.09)).wait(1).ring(), 1, "unfinished", "not leave"),
        (lambda t: t.stack().ring(gap=0.013), 2, "no_reach", "did not reach the bell"),
        (lambda t: t.stack().ring(seconds=0), 2, "unfinished", "did not press the bell"),
        (
            lambda t: t.lift("red").release().put("red", (0.3, 0.2, 0.03)).wait(0.5),
            *(1, "drop", "dropped the red block"),
        ),
        (
            lambda t: t.stack().put("red", (0.4, 0.4, 0.03)).wait(0.5).ring(),
            *(1, "disturbed", "left the red block on the blue block, but then undid that"),
        ),
        (
            lambda t: t.stack().ring().put("red", (0.4, 0.4, 0.03)).wait(0.5),
            *(1, "disturbed", "but then undid that"),
        ),
    ],
)
def test_each_failure_has_its_stage_its_kind_and_its_words(play, met, kind, words):
    scene = play(BlockScene())
    assert scene.met == [index < met for index in range(3)]
    assert scene.why[0] == kind
    assert words in scene.why[1]


def test_a_policy_that_tries_every_goal_meets_only_its_first():
    scene = BlockScene()
    for top, base in (("red", "blue"), ("red", "green"), ("blue", "red")):
        scene.stack(top, base).ring().wait(0.5).set_down(top, (*BLOCKS[top], 0.03))
    judges = [make_judge(scene.spec, each) for each in STACKS[:3]]
    for world in scene.moments:
        for each in judges:
            each.update(world)
    assert [each.verdict.success for each in judges] == [True, False, False]


def test_ringing_both_bells_meets_neither_goal():
    goals = [goal(ring=pressed(name)) for name in ("bell", "gong")]
    for first, second in (goals, goals[::-1]):
        assert BlockScene(first, second).ring("bell").ring("gong", hand=0).why[0] == "wrong_object"


def test_a_block_that_passes_its_place_in_flight_does_not_rest_there():
    scene = BlockScene().carry("red", (0.3, 0.4, 0.2)).release()
    scene.put("red", (0.3, 0.4, 0.09)).wait(0.3)
    assert scene.met == [True, False, False]
    for x in np.linspace(0.29, 0.32, 30):  # It slides.
        scene.put("red", (x, 0.4, 0.09))
    assert scene.met == [True, False, False]


def test_the_other_hand_may_ring_as_soon_as_the_block_is_let_go():
    scene = BlockScene().carry("red", (0.3, 0.4, 0.09)).release().ring(seconds=0.2)
    assert scene.wait(0.5).verdict.success


def test_a_ring_is_forgotten_if_the_stack_then_falls_and_is_built_again():
    scene = BlockScene().stack().ring(seconds=0.15).put("red", (0.4, 0.4, 0.03)).wait(0.5).stack()
    assert scene.met == [True, True, False]
    assert scene.ring().verdict.success


def test_a_trial_ends_once_its_verdict_is_final():
    def decided_at(scene):
        trial = make_judge(scene.spec, scene.spec.goal)
        times = [w.time for w in scene.moments if trial.update(w) or trial.decided]
        return times[0] if times else None, trial.verdict.success

    rung = BlockScene().stack().ring()
    end = rung.moments[-1].time
    at, success = decided_at(rung.wait(0.5).lift("green"))
    assert success
    assert end - 0.4 < at < end
    at, success = decided_at(BlockScene().ring().wait(4))
    assert not success
    assert 3 < at < 3.6
    assert decided_at(BlockScene().stack().wait(4)) == (None, False)


@pytest.mark.parametrize(
    ("play", "met"),
    [
        (lambda t: t.hide("red").stack().ring(), [None, None, None]),
        (lambda t: t.stack().hide("red").wait(1).ring(), [True, None, None]),
        (lambda t: t.stack().hide("red").wait(1).ring().hide().wait(0.1), [True, True, True]),
        (lambda t: t.stack().hide("bell").wait(1).ring(), [True, True, None]),
        (lambda t: t.hide("bell").wait(1).ring().hide().stack().ring(), [None, None, None]),
        (lambda t: t.hide("green").lift("green").release().stack().ring(), [None, None, None]),
        (lambda t: t.lift("red").hide("red").stack().ring().hide().wait(1), [True, None, None]),
        (lambda t: t.hide("bell").grip("red").wait(1), [True, False, False]),
        (lambda t: t.hide("bell").wait(1).lift("green"), [False, False, False]),
    ],
)
def test_what_may_have_happened_out_of_sight_is_unknown(play, met):
    assert play(BlockScene()).met == met


def test_a_trial_that_is_cut_short_leaves_the_rest_unknown():
    scene = BlockScene().stack()
    verdict = judge(scene.spec, scene.moments, cut_short=True)
    assert [*verdict.strict.values(), verdict.failure] == [True, True, None, None]


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_trackers_errors_change_no_verdict(sign):
    scene = BlockScene().stack().ring().wait(0.5)
    errors = {"red": (0.011, 0.009, 0.006), "blue": (-0.006, 0, -0.004), "bell": (0.015, 0, 0.005)}

    def tracked(index, world):
        objects = {name: frame.copy() for name, frame in world.objects.items()}
        for name, error in errors.items():
            objects[name][:3, 3] += sign * np.array(error)
        objects["blue"][0, 3] += 0.08 * (index == len(scene.moments) - 30)  # One wild frame.
        return replace(world, objects=objects)

    assert judge(scene.spec, map(tracked, range(10**6), scene.moments)).success


def test_one_stage_takes_its_predicates_in_any_order():
    both = goal(tidy=[inside("red", "bowl"), beside("blue", "green", "in front of")])
    scene = BlockScene(both).set_down("blue", (0.52, 0.4, 0.03))
    assert scene.met == [True, False]
    assert scene.set_down("red", IN_BOWL).verdict.success
    assert not BlockScene(both).set_down("blue", (0.68, 0.4, 0.03)).set_down("red", IN_BOWL).met[1]


def test_a_later_stage_may_move_what_an_earlier_one_put():
    wanted = goal(first=inside("red", "bowl"), show=lifted("red"), last=inside("red", "pot"))
    in_pot = (0.75, -0.1, 0.04)
    assert BlockScene(wanted).set_down("red", IN_BOWL).set_down("red", in_pot).verdict.success
    assert BlockScene(wanted).set_down("red", IN_BOWL).met == [True, True, False, False]
    assert BlockScene(wanted).set_down("red", in_pot).met == [True, False, False, False]


def test_an_object_may_be_pushed_to_its_anchor_but_not_the_anchor_to_it():
    wanted = goal(push=beside("red", "blue"))
    assert BlockScene(wanted).put("red", (0.3, 0.32, 0.03)).wait(1).verdict.success
    assert BlockScene(wanted).put("blue", (0.3, 0.18, 0.03)).wait(1).why[0] == "wrong_object"


def test_a_nudged_anchor_has_not_been_put_beside_the_object():
    goals = goal(put=beside("red", "blue")), goal(put=beside("blue", "red"))
    scene = (
        BlockScene(*goals).put("blue", (0.3, 0.43, 0.03)).carry("red", (0.3, 0.34, 0.03)).wait(0.3)
    )
    assert scene.release().put("blue", (0.325, 0.43, 0.03)).wait(1).verdict.success


@pytest.mark.parametrize(
    ("kept", "words"), [(upright, "tipped the bottle"), (untouched, "disturbed the bottle")]
)
def test_what_must_stay_must_stay_to_the_end(kept, words):
    scene = BlockScene(goal(stack=[on("red", "blue"), kept("bottle")])).stack()
    assert scene.verdict.success
    assert scene.put("bottle", (0.95, 0.4, 0.03), FALLEN).wait(0.5).why == ("disturbed", words)


def test_a_thing_is_toppled_once_it_lies_still():
    scene = BlockScene(goal(knock=toppled("bottle"))).put("bottle", (0.95, 0.4, 0.03), FALLEN)
    assert not scene.wait(0.3).verdict.success
    assert scene.wait(0.3).met == [True, True]


@pytest.mark.parametrize(
    ("goals", "at_once"),
    [
        ([goal(a=on("red", "blue")), goal(a=lifted("red")), goal(a=lifted("blue"))], 2),
        ([goal(a=pressed(x), b=pressed(y)) for x, y in permutations(("bell", "gong"))], 1),
        ([goal(a=pressed("bell")), goal(a=pressed("bell"), b=pressed("gong"))], 2),
        ([goal(a=pressed("gong")), goal(a=pressed("bell"), b=pressed("gong"))], 1),
        ([goal(a=beside("red", "blue", side)) for side in ("left of", "behind")], 1),
        ([goal(a=beside("red", anchor)) for anchor in ("green", "gong")], 1),
        ([goal(a=beside("red", anchor)) for anchor in ("bell", "bowl")], 2),
    ],
)
def test_chance_counts_the_goals_that_one_motion_meets(goals, at_once):
    assert BlockScene(*goals).verdict.goals_at_once == at_once


def test_doing_each_verb_in_turn_to_the_right_object_meets_only_the_first():
    goals = [goal(do=each("bell")) for each in (pressed, lifted)]
    assert BlockScene(*goals).lift("bell").why == (
        "wrong_action",
        "held up the bell, which it was not told to do",
    )
    assert BlockScene(*goals[::-1]).ring().lift("bell").why[0] == "wrong_action"


def test_fingers_around_a_small_thing_do_not_press_it():
    goals, small = [goal(do=each("bell")) for each in (lifted, pressed)], (0.02, 0.02, 0.015)
    assert BlockScene(*goals, bell=small).lift("bell").verdict.success
    assert not BlockScene(*goals[::-1], bell=small).grip("bell").wait(1).verdict.success
    assert BlockScene(*goals[::-1], bell=small).ring(gap=-0.045).verdict.success
    by_handle = BlockScene(*goals[::-1], bell=(0.1, 0.06, 0.015)).move((0.6, 0.15, 0.012))
    by_handle.openings[0] = 0.012
    assert not by_handle.wait(1).verdict.success
    half_open = BlockScene(*goals[::-1])
    half_open.openings[0] = 0.025
    assert half_open.move((0.6, 0.15, 0.07)).wait(0.3).verdict.success
    one_finger = BlockScene(*goals[::-1], bell=small).move((0.655, 0.15, 0.025))
    assert one_finger.wait(0.3).verdict.success


def test_a_stage_that_was_out_of_sight_stays_unknown_after_a_mistake():
    goals = [goal(stack=on("red", "blue"), ring=pressed(name)) for name in ("bell", "gong")]
    assert BlockScene(*goals).lift("red").hide("red").stack().ring("gong").met == [
        True,
        None,
        False,
    ]


def test_either_object_of_a_first_stage_is_the_target():
    pairs = ("red", "blue"), ("blue", "green")
    asked, other = (goal(tidy=[inside(name, "bowl") for name in pair]) for pair in pairs)
    scene = BlockScene(asked, other).lift("blue")
    assert scene.verdict.target == scene.verdict.chosen
    # Lifting it does not show that the policy followed the instruction before the swap.
    scene.spec = scene.spec.model_copy(update={"original": other})
    assert scene.verdict.original.strict["lift_pick"] is False
