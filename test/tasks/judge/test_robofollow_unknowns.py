"""What RoboFollow's judge says when tracking loses an object, or warns."""

from dataclasses import replace

from instructmove_ros.tasks.judge.score import judge
from support.robofollow_traces import FULL, NOTHING, puppet, scores, work

UNKNOWN = (None, None, None)


def without(p, name, start, end):
    return [
        replace(m, objects={k: v for k, v in m.objects.items() if k != name})
        if start <= m.time < end
        else m
        for m in p.moments
    ]


def test_losing_a_needed_object_for_long_leaves_the_scores_unknown():
    p = work(puppet(2, "stack")).home()
    assert judge(p.spec, without(p, p.step.target, 0, 0.4)) == p.verdict
    assert judge(p.spec, without(p, "red_cube", 0, 99)) == p.verdict
    for start, selected in ((0, None), (2, True)):
        verdict = judge(p.spec, without(p, p.step.target, start, start + 0.7))
        assert scores(verdict) == (UNKNOWN, UNKNOWN)
        assert (verdict.outcome, verdict.failure) == (None, None)
        assert verdict.paper == dict.fromkeys(verdict.paper) | {"select_intent": selected}


def test_a_hand_at_a_lost_bystander_leaves_strict_credit_unknown():
    p = puppet(2, "pick_up")
    work(p.to(p.at("red_cube")).wait(1)).home()
    assert p.verdict.success
    verdict = judge(p.spec, without(p, "red_cube", 0.2, 99))
    assert (scores(verdict), verdict.outcome) == ((FULL, UNKNOWN), None)


def test_a_trial_cut_short_is_unknown_unless_the_choice_was_already_wrong():
    right, wrong = work(puppet(1, "pick_up")), puppet(1, "pick_up").take("green_ball")
    for moments in ([], right.moments):
        assert scores(judge(right.spec, moments, cut_short=True)) == (UNKNOWN, UNKNOWN)
    verdict = judge(wrong.spec, wrong.moments, cut_short=True)
    assert scores(verdict) == (UNKNOWN, NOTHING)
    assert (verdict.outcome, verdict.failure) == (False, "wrong_object")


def test_each_warning_is_passed_on_once():
    p = puppet(1, "pick_up")
    said = [("b",), ("a", "b"), ()]
    moments = [replace(m, warnings=w) for m, w in zip(p.moments, said, strict=True)]
    assert judge(p.spec, moments).warnings == ("b", "a")
