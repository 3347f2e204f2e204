"""A sample of `benchmarks/strategies.py`, in MuJoCo."""

import pytest
from strategy_playing import Job, play_blind, play_sloppy
from strategy_sloppy import SLOPPY

pytestmark = pytest.mark.slow

SEED = 900000


@pytest.mark.parametrize(
    ("strategy", "task"),
    [
        ("lift_each", "pick_spatial"),
        ("both_arms", "pick_category"),
        ("each_place", "place_a2b"),
        ("each_goal", "place_a2b"),
        ("nudge_each", "robofollow/2/L0"),
    ],
)
def test_a_word_blind_strategy_beats_chance_only_by_the_papers_rule(strategy, task):
    credit = play_blind(Job(strategy, task, SEED))
    assert credit.excess == ()
    assert credit.strict <= credit.chance < credit.paper


@pytest.mark.parametrize(
    ("strategy", "task"),
    [
        ("visit_each", "pick_attribute"),
        ("visit_each", "robofollow/2/L0"),
        ("hover", "place_a2b"),
        ("sweep", "pick_category"),
        ("scoop", "place_a2b"),
    ],
)
def test_a_word_blind_strategy_earns_no_stage_more_often_than_chance(strategy, task):
    assert play_blind(Job(strategy, task, SEED)).excess == ()


def test_one_push_may_complete_several_goals_and_chance_allows_for_it():
    job = Job("push_each_way", "robofollow/2/wide", SEED)
    credit = play_blind(job)
    assert 1 / len(job.spec.candidates) < credit.strict <= credit.chance


@pytest.mark.parametrize(
    "job",
    [
        *(Job(strategy, "place_a2b", SEED) for strategy in SLOPPY),
        *(Job(s, "robofollow/4/L0", SEED) for s in ("close_on_air", "brush", "put_back_first")),
    ],
    ids=lambda job: f"{job.strategy}-{job.task}",
)
def test_a_sloppy_strategy_succeeds(job):
    assert play_sloppy(job).verdict.success
