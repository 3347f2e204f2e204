"""The report's breakdown by template, and what it keeps apart."""

import pytest
from scipy.stats import fisher_exact

from support.reports import reported, rows_of, run_folder, scoring

OWN = {"wording": "own@1a2b3c4d", "instruction": "拿起梨"}


def test_each_template_has_its_rate_and_is_tested_against_the_rest(tmp_path):
    counts = {"拿起{object}": 20, "=<b>{object}": 19, "التقط {object}": 4}
    results = [
        each
        for number, (template, count) in enumerate(counts.items())
        for each in scoring(count, 20, 20 * number, template=template, **OWN)
    ]
    summary = reported(run_folder(tmp_path / "run", results), out=tmp_path / "out")
    scores = {score["template"]: score for score in summary["templates"]}
    assert {key: score["success"]["count"] for key, score in scores.items()} == counts
    worst = scores["التقط {object}"]
    assert worst["success"]["interval"] == pytest.approx([0.0807, 0.4160], abs=1e-4)
    assert worst["p_holm"] == pytest.approx(3 * fisher_exact([[4, 16], [39, 1]]).pvalue)
    rows = rows_of(tmp_path / "out/templates.csv")
    assert [(row["template"], row["success count"]) for row in rows] == [
        *(("'=<b>{object}", "19"), ("التقط {object}", "4"), ("拿起{object}", "20"))
    ]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "<h3>Success by template</h3>" in page
    assert "=&lt;b&gt;{object}" in page


def test_two_versions_of_a_file_are_not_counted_together(tmp_path):
    first = run_folder(tmp_path / "a", scoring(3, 4, template="a {object}", **OWN))
    edited = OWN | {"wording": "own@99999999"}
    second = run_folder(tmp_path / "b", scoring(1, 4, 4, template="a {object}", **edited))
    summary = reported(first, second, out=tmp_path / "out")
    for table in (summary["tasks"], summary["templates"]):
        assert [(row["wording"], row["success"]["count"]) for row in table] == [
            *(("own@1a2b3c4d", 3), ("own@99999999", 1))
        ]
