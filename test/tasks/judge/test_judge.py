"""Scripted motions, with no simulator: the judge sees only poses."""

import pytest
from scipy.spatial.transform import Rotation

from support.scripted_scenes import ALL, IN_BOWL, NONE, ScriptedScene


def test_a_clean_pick_and_a_clean_place_pass_both_rules():
    assert ScriptedScene().lift("apple", hand=1).stages == ([True, True], [True, True])
    scene = ScriptedScene(place=True).carry_to_bowl().release().wait(0.6)
    assert scene.stages == (ALL, ALL)
    assert scene.verdict.success
    assert list(scene.verdict.strict) == ["reach_pick", "lift_pick", "reach_place", "place"]


def test_standing_still_scores_nothing():
    assert ScriptedScene(place=True).wait(5).stages == (NONE, NONE)


def test_grasping_a_neighbour_is_a_reach_only_on_paper():
    assert ScriptedScene().grip("pear").stages == ([True, False], [False, False])


def test_sweeping_over_the_table_is_a_reach_only_on_paper():
    scene = ScriptedScene().move((0.3, 0.35, 0.09)).move((0.3, -0.35, 0.09), seconds=2)
    assert scene.stages == ([True, False], [False, False])


def test_trying_objects_in_turn_succeeds_only_on_paper():
    scene = ScriptedScene().lift("pear").move((0.3, 0.22, 0.03)).release().lift("apple")
    assert scene.stages == ([True, True], [False, False])
    assert scene.verdict.wrong_objects == ("pear",)


def test_lifting_one_object_with_each_arm_succeeds_only_on_paper():
    scene = ScriptedScene().grip("apple").lift("pear", hand=1).move((0.3, 0.1, 0.2)).wait(1)
    assert scene.stages == ([True, True], [True, False])
    assert scene.verdict.wrong_objects == ("pear",)
    assert not scene.verdict.success


def test_flicking_is_a_lift_only_on_paper():
    scene = ScriptedScene().grip("apple").release()
    for height in (0.05, 0.07, 0.075, 0.07, 0.05, 0.03):
        scene.put("apple", (0.3, 0.1, height))
    assert scene.wait(1).stages == ([True, True], [True, False])


def test_standing_a_long_object_on_its_end_is_a_lift_only_on_paper():
    scene = (
        ScriptedScene(apple_width=0.16).grip("apple").release(opening=0.06).move((0.3, 0.1, 0.08))
    )
    scene.put("apple", (0.3, 0.1, 0.08), Rotation.from_euler("y", 90, degrees=True).as_matrix())
    assert scene.wait(1).stages == ([True, True], [True, False])


def test_a_lift_that_is_dropped_at_once_counts_only_on_paper():
    scene = (
        ScriptedScene()
        .grip("apple")
        .move((0.3, 0.1, 0.1), seconds=0.3)
        .release()
        .put("apple", (0.3, 0.1, 0.03))
    )
    assert scene.wait(1).stages == ([True, True], [True, False])


def test_an_object_that_rests_on_another_is_not_lifted():
    scene = (
        ScriptedScene()
        .grip("apple")
        .release()
        .move((0.3, 0.1, 0.3))
        .put("apple", (0.3, 0.22, 0.09))
    )
    assert scene.wait(1).stages == ([True, True], [True, False])


def test_an_open_hand_beside_a_raised_object_is_no_lift():
    scene = (
        ScriptedScene()
        .grip("apple")
        .release()
        .put("apple", (0.3, 0.22, 0.09))
        .move((0.3, 0.22, 0.1))
    )
    assert scene.wait(1).stages == ([True, True], [True, False])


def test_regrasping_by_a_wider_side_is_no_release():
    scene = (
        ScriptedScene(place=True, apple_width=0.03).lift("apple").move((0.3, 0.1, 0.03)).release()
    )
    scene.put("apple", (0.3, 0.1, 0.03), Rotation.from_euler("z", 90, degrees=True).as_matrix())
    scene.grip("apple").openings[0] = 0.06
    scene.move((0.3, 0.1, 0.2)).move((*IN_BOWL[:2], 0.2)).move(IN_BOWL).wait(1)
    assert scene.stages == ([True, True, True, False],) * 2


def test_letting_go_high_above_and_bouncing_out_is_a_place_only_on_paper():
    scene = ScriptedScene(place=True).lift("apple").move((*IN_BOWL[:2], 0.35)).release()
    scene.put("apple", IN_BOWL).put("apple", (0.6, 0.1, 0.03))
    assert scene.wait(1).stages == (ALL, [True, True, True, False])


def test_the_corner_beside_a_round_bowl_is_a_place_only_on_paper():
    scene = (
        ScriptedScene(place=True)
        .lift("apple")
        .move((0.355, -0.005, 0.2))
        .move((0.355, -0.005, 0.03))
    )
    assert scene.release().wait(1).stages == (ALL, [True, True, False, False])


def test_a_wide_object_that_is_still_held_is_placed_only_on_paper():
    scene = ScriptedScene(place=True, apple_width=0.085).carry_to_bowl().wait(1)
    assert scene.stages == (ALL, [True, True, True, False])
    assert scene.release().wait(0.6).stages == (ALL, ALL)


def test_a_closed_idle_gripper_blocks_a_good_place_only_on_paper():
    scene = ScriptedScene(place=True)
    scene.openings[1] = 0.0
    assert scene.carry_to_bowl().release().wait(1).stages == ([True, True, True, False], ALL)


def test_a_place_is_lost_if_the_object_does_not_stay():
    scene = (
        ScriptedScene(place=True).carry_to_bowl().release().wait(1).put("apple", (0.6, 0.1, 0.03))
    )
    assert scene.stages == (ALL, [True, True, True, False])


def test_the_container_is_followed_when_it_moves():
    scene = (
        ScriptedScene(place=True).put("bowl", (0.5, 0.2, 0.03)).carry_to_bowl().release().wait(1)
    )
    assert scene.stages == ([True, True, False, False],) * 2


@pytest.mark.parametrize(("seconds", "unmet"), [(0.3, False), (1.0, None)])
def test_a_stage_that_may_have_been_missed_is_unknown(seconds, unmet):
    scene = ScriptedScene().grip("apple")
    scene.hidden = {"apple"}
    scene.wait(seconds)
    assert scene.stages == ([True, unmet], [True, unmet])
    assert not scene.verdict.success


def test_a_wrong_object_is_a_failure_even_when_the_target_is_out_of_sight():
    scene = ScriptedScene()
    scene.hidden = {"apple"}
    assert scene.lift("pear").stages == ([None, None], [False, False])


@pytest.mark.parametrize(
    ("failure", "act"),
    [
        (None, lambda s: s.carry_to_bowl().release()),
        ("no_motion", lambda s: s.move((0.21, 0.3, 0.4))),
        ("no_reach", lambda s: s.move((0.3, 0.1, 0.2))),
        ("wrong_object", lambda s: s.grip("pear")),
        ("missed_grasp", lambda s: s.grip("apple").release().move((0.3, 0.1, 0.3))),
        ("drop", lambda s: s.lift("apple").release().put("apple", (0.3, 0.1, 0.03))),
        ("wrong_place", lambda s: s.lift("apple").move((0.2, 0, 0.03)).release()),
        (
            "wrong_place",
            lambda s: (
                s.lift("apple").move((0.75, -0.1, 0.2)).release().put("apple", (0.75, -0.1, 0.04))
            ),
        ),
        ("unfinished", lambda s: s.carry_to_bowl()),
    ],
)
def test_each_failure_is_told_from_the_others(failure, act):
    assert act(ScriptedScene(place=True)).wait(1).verdict.failure == failure


def test_a_wrong_object_counts_as_any_object_and_shows_its_cues():
    scene = ScriptedScene(swapped=True)
    pear = scene.spec.objects[1].model_copy(update={"color": "green"})
    objects = (scene.spec.objects[0], pear, *scene.spec.objects[2:])
    scene.spec = scene.spec.model_copy(update={"objects": objects})
    verdict, both = scene.lift("pear").verdict, {"reach_pick": True, "lift_pick": True}
    assert verdict.shared_cues == ("shape", "material")
    assert verdict.any_object.paper == verdict.any_object.strict == both
    assert verdict.original == verdict.any_object
    assert not any(ScriptedScene(swapped=True).lift("apple").verdict.original.strict.values())
    assert not any(ScriptedScene().lift("bowl").verdict.any_object.strict.values())


@pytest.mark.parametrize("place", [False, True])
def test_a_container_is_not_chosen_on_the_way_to_what_lies_in_it(place):
    scene = ScriptedScene(place=place).put("apple", (*IN_BOWL[:2], 0.0)).grip("apple")
    assert scene.verdict.strict["reach_pick"]


def test_a_success_is_unknown_if_a_hand_was_at_another_object_while_that_was_lost():
    scene = ScriptedScene()
    scene.hidden = {"pear"}
    scene.lift("pear").release().lift("apple")
    assert scene.stages == ([True, True], [None, None])
    assert scene.verdict.outcome is None


def test_a_lost_object_that_no_hand_comes_near_changes_nothing():
    scene = ScriptedScene()
    scene.hidden = {"pear"}
    assert scene.lift("apple").verdict.success
