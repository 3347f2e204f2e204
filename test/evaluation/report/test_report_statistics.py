"""The report's statistics, against published values and plain enumeration."""

from itertools import product
from math import comb

import pytest

from instructmove_ros.data.result import Override
from instructmove_ros.evaluation.report import statistics
from instructmove_ros.evaluation.summary import Rate
from support.commands import instructmove
from support.reports import reported, result, rows_of, run_folder, scoring


def rate(count, trials):
    return Rate.of([True] * count + [False] * (trials - count))


def pairs(both, only_first, only_second, neither):
    kinds = product((True, False), repeat=2)
    counts = (both, only_first, only_second, neither)
    return [kind for kind, count in zip(kinds, counts, strict=True) for _ in range(count)]


@pytest.mark.parametrize(("count", "p"), [(26, "0.23"), (34, "0.005")])
def test_unpaired_trials_get_fishers_test_through_the_command(tmp_path, count, p):
    run_folder(tmp_path / "a", scoring(19, 50, policy="a"))
    run_folder(tmp_path / "b", scoring(count, 50, first=100, policy="b"))
    instructmove("report", "a", "b", "--out", "out", cwd=tmp_path)
    (row,) = rows_of(tmp_path / "out/comparisons.csv")
    assert (row["A"], row["B"], row["test"]) == ("b", "a", "Fisher (unpaired)")
    ways = [comb(50, k) * comb(50, 19 + count - k) for k in range(20 + count)]
    exact = sum(each for each in ways if each <= ways[19]) / sum(ways)
    assert float(row["p"]) == pytest.approx(exact, rel=1e-5)
    assert f'<td data-label="p">{p}</td>' in (tmp_path / "out/report.html").read_text()
    assert f"| {p} |" in (tmp_path / "out/tables.md").read_text()
    assert f"& {p} &" in (tmp_path / "out/tables.tex").read_text()


def test_intervals_of_differences_are_newcombes():
    # From statsmodels: confint_proportions_2indep(method="newcomb").
    for first, second, interval in [
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((9, 10), (3, 10), (0.1705, 0.8090)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
    ]:
        found = statistics.unpaired(rate(*first), rate(*second))
        assert found.interval == pytest.approx(interval, abs=1e-4)
    # Method 10 in Table III of Statistics in Medicine 17, 2635, as others' test suites quote it.
    for table, interval in [
        ((36, 12, 2, 0), (0.0569, 0.3404)),
        ((20, 12, 2, 16), (0.0562, 0.3292)),
        ((0, 30, 0, 0), (0.8395, 1)),
        ((30, 0, 0, 24), (-0.0358, 0.0358)),
    ]:
        assert statistics.paired(pairs(*table)).interval == pytest.approx(interval, abs=1e-4)


def test_mcnemars_p_is_the_share_of_coin_tosses_as_lopsided():
    tosses = [abs(2 * sum(each) - 11) for each in product((0, 1), repeat=11)]
    expected = sum(lead >= 7 for lead in tosses) / len(tosses)
    assert statistics.paired(pairs(5, 9, 2, 30)).p == pytest.approx(expected)
    assert statistics.paired(pairs(5, 0, 0, 0)).p == 1


def test_holm_steps_down_and_keeps_the_order():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.6, 0.7]) == [1, 1]


def test_mmrv_weighs_each_policys_worst_inversion_by_the_real_gap():
    assert statistics.mmrv([0.1, 0.5, 0.9], [0.2, 0.3, 0.4]) == 0
    assert statistics.mmrv([0.9, 0.5, 0.1], [0.2, 0.3, 0.8]) == pytest.approx((0.6 + 0.5 + 0.6) / 3)
    # A tie in simulation counts against the one that is really better, and not the other.
    assert statistics.mmrv([0.5, 0.5], [0.2, 0.6]) == pytest.approx(0.2)


def test_trials_are_paired_only_on_the_same_layout_and_corrected_together(tmp_path):
    void = Override(outcome="void", reason="knocked the table")
    run_folder(tmp_path / "a", [*scoring(12, 20), result(20, True, override=void)])
    run_folder(tmp_path / "b", scoring(4, 21, policy="b"))
    run_folder(tmp_path / "c", scoring(4, 20, policy="c", scene="another"))
    ab, ac, bc = reported(tmp_path, out=tmp_path / "out")["comparisons"]
    assert [each["test"] for each in (ab, ac, bc)] == ["McNemar", "Fisher", "Fisher"]
    assert (ab["left_out"], ab["difference"]) == (1, pytest.approx(0.4))
    assert (ab["p"], ab["p_holm"]) == pytest.approx((2 / 2**8, 3 * 2 / 2**8))
    assert ac["p_holm"] == pytest.approx(2 * ac["p"])
    page = (tmp_path / "out/report.html").read_text()
    assert "a is better than b." in page
    assert "cannot tell b and c apart" in page


CLUMSY = {"strict": {"reach_pick": True, "lift_pick": False}}
LOST = {"strict": {"reach_pick": True, "lift_pick": None}}


@pytest.mark.parametrize(
    ("results", "reading"),
    [
        (scoring(18, 20), "yes"),
        (scoring(9, 20), "partly"),  # At a chance of a quarter, p is 0.041.
        (scoring(8, 20), "too_few"),  # And here 0.102, with up to 61% not ruled out.
        (scoring(5, 20), "not_shown"),
        (scoring(0, 20, **CLUMSY), "chooses"),
        (scoring(2, 2), "too_few"),
        (scoring(3, 3), "above"),
        ([*scoring(12, 12), *(result(seed, None) for seed in range(12, 20))], "above"),
        ([result(seed, None, **LOST) for seed in range(20)], "too_few"),
        (scoring(0, 2), "too_few"),
        ([result(seed, None) for seed in range(20)], "too_few"),
    ],
)
def test_the_answer_claims_no_more_than_the_trials_show(tmp_path, results, reading):
    (answer,) = reported(run_folder(tmp_path, results), out=tmp_path / "out")["answers"]
    assert answer["reading"] == reading


def test_simulation_is_set_against_the_rig(tmp_path):
    for policy, (sim, rig) in {"a": (2, 1), "b": (5, 6), "c": (8, 5)}.items():
        run_folder(tmp_path / policy / "sim", scoring(sim, 10, policy=policy))
        on_rig = scoring(rig, 9, policy=policy, backend="emulated", tracking="rgbd")
        lost = result(9, None, policy=policy, backend="emulated", tracking="rgbd")
        run_folder(tmp_path / policy / "emulated", [*on_rig, lost], mode="real_time")
    (transfer,) = reported(tmp_path, out=tmp_path / "out")["sim_to_real"]
    (measures,) = transfer["measures"]
    # Less their means, the rates are (-3, 0, 3) and (-3, 2, 1) tenths.
    assert measures["pearson"] == pytest.approx(12 / (18 * 14) ** 0.5)
    assert measures["mmrv"] == pytest.approx(0.2 / 3)
    assert (measures["agreement"]["count"], measures["agreement"]["unknown"]) == (22, 3)
    assert [(p["only_sim"], p["only_rig"]) for p in transfer["points"]] == [(1, 0), (0, 1), (3, 0)]
    page = (tmp_path / "out/report.html").read_text()
    assert "Too few points" in page
    assert "say nothing about hardware" in page


@pytest.mark.parametrize("counts", [(1, 2), (3, 3, 3, 3, 3)])
def test_no_correlation_is_given_where_there_can_be_none(tmp_path, counts):
    for (index, count), backend in product(enumerate(counts), ("sim", "real")):
        run_folder(
            tmp_path / f"{backend}{index}", scoring(count, 4, policy=f"p{index}", backend=backend)
        )
    (measures,) = reported(tmp_path, out=tmp_path / "out")["sim_to_real"][0]["measures"]
    assert measures["pearson"] is None
    assert measures["caution"]
