"""The judge's agreement with a person, from a stored audit."""

import pytest

from instructmove_ros.data.result import Override
from instructmove_ros.evaluation.audit import Audit, agreement
from support.reports import audited, result, scoring


def by_name(results):
    return {each.name: each for each in results}


def test_the_agreement_counts_each_pair_of_verdicts_and_has_wilsons_interval(tmp_path):
    results = [each.recorded() for each in (*scoring(12, 20), result(20, None), result(21, True))]
    says = {0: False, 1: False, 12: True, 20: True, 21: None}
    audited(tmp_path, results, lambda r: says.get(r.seed, r.outcome), 22)
    found = agreement([(tmp_path, by_name(results))])
    assert found.counts == {
        "success": {"success": 10, "failure": 2, "unknown": 1},
        "failure": {"success": 1, "failure": 7, "unknown": 0},
        "unknown": {"success": 1, "failure": 0, "unknown": 0},
    }
    assert (found.rate.count, found.rate.trials, found.audited) == (17, 20, 22)
    assert found.rate.interval == pytest.approx((0.6396, 0.9476), abs=1e-4)
    assert agreement([(tmp_path / "unaudited", by_name(results))]) is None


def test_voiding_or_discarding_a_disagreement_does_not_remove_it(tmp_path):
    results = [each.recorded() for each in scoring(5, 5)]
    audited(tmp_path, results, lambda r: r.seed > 1, 5)
    void = results[0].model_copy(update={"override": Override(outcome="void", reason="no")})
    rate = agreement([(tmp_path, by_name([void, *results[2:]]))]).rate
    assert (rate.count, rate.trials) == (3, 5)


def test_verdicts_on_chosen_trials_are_no_sample(tmp_path):
    results = [each.recorded() for each in scoring(50, 100)]
    audit = audited(tmp_path, results, lambda r: r.outcome, 100)
    del audit.trials[audit.order({})[3]]
    audit.write(tmp_path)
    found = agreement([(tmp_path, by_name(results))])
    assert (found.audited, found.population) == (3, 100)


def test_every_trial_is_as_likely_to_come_first():
    results = by_name(each.recorded() for each in scoring(2, 4))
    firsts = [Audit.new().order(results)[0] for _ in range(4000)]
    assert all(830 < firsts.count(name) < 1170 for name in results)  # Six standard deviations.
