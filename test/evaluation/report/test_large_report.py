"""A large report, whose long lists are on further pages."""

import re
from urllib.parse import unquote

import pytest

from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.result import Override
from instructmove_ros.data.results_folder import ResultsFolder, read_settings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.blinding import write_share_report
from instructmove_ros.evaluation.report import listings, pages
from support.commands import contents
from support.reports import reported, result, run_folder, scoring


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(pages, "MOST_INLINE", 30)
    monkeypatch.setattr(listings, "PAGE_SIZE", 16)


def reachable(start):
    """Every file that links lead to from a page, with its text."""
    found, left = {}, [start]
    while left:
        if (path := left.pop().resolve()) not in found:
            found[path] = text = path.read_text()
            links = re.findall(r'<a [^>]*href="([^"#]+)"', text)
            left += [path.parent / unquote(link) for link in links]
    return found


def troubled(seed):
    stats = {"mode": "sync", "chunks": 1, "discarded": 0, "waiting": 0, "latency": {}}
    timing = ExecutionStats(**stats, warnings=(f"<i>warning {seed}",))
    override = Override(outcome="failure", reason=f"<i>reason {seed}.")
    return result(seed, True, override=override, timing=timing)


def test_every_trial_override_warning_and_video_is_reached_from_the_page(tmp_path):
    results = [*scoring(20, 40), *map(troubled, range(40, 65))]
    run = run_folder(tmp_path / "run #1", results)
    (run / "videos").mkdir()
    (run / "videos/pick_category-000039.mp4").write_text("the video")
    reported(run, out=tmp_path / "out")
    found = reachable(tmp_path / "out/report.html")
    assert found.keys() >= set((tmp_path / "out").rglob("*.html"))
    assert "the video" in found.values()
    assert not any("<i>" in text for text in found.values())

    def listed(names, pattern):
        texts = (text for path, text in found.items() if re.fullmatch(names, path.stem))
        return sorted(int(number) for text in texts for number in re.findall(pattern, text))

    trial = r", pick_category-(\d+)"
    assert listed(r"g1(-\d)?", trial) == list(range(65))
    assert listed(r"g1-no_reach.*", trial) == list(range(20, 40))
    assert listed(r"overrides.*", r"reason (\d+)") == list(range(40, 65))
    assert listed(r"warnings.*", r"warning (\d+)") == list(range(40, 65))
    assert listed("report", trial) == []
    assert found[tmp_path / "out/report.html"].count("These are the first 20.") == 2
    assert max(text.count("<li class") for text in found.values()) == 16


def test_a_later_report_deletes_its_own_pages_and_no_others(tmp_path):
    out, lists = tmp_path / "out", tmp_path / "out/report-lists"
    reported(run_folder(tmp_path / "run", scoring(20, 40)), out=out)
    (lists / "g9.html").write_text("mine")
    (lists / "g1.html").rename(lists / "kept.html")
    reported(run_folder(tmp_path / "run", scoring(2, 4)), out=out)
    assert sorted(contents(lists)) == ["g9.html", "kept.html"]


@pytest.mark.parametrize("name", ["report-lists", "report-lists/g1-2.html"])
def test_a_users_file_in_a_pages_place_is_refused(tmp_path, name):
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InstructMoveError, match="is not a report's own"):
        reported(run_folder(tmp_path / "run", scoring(20, 40)), out=tmp_path / "out")
    assert contents(tmp_path / "out") == {name: b"mine"}


def test_a_plan_that_is_sealed_again_keeps_no_page_that_names_a_policy(tmp_path):
    plan = {"plan": "a1", "backend": "sim", "backends": ["sim"], "trials": 40}
    share = run_folder(tmp_path / "sim", scoring(20, 40), **plan)
    with ResultsFolder(share, read_settings(share)).opened() as folder:
        write_share_report(folder)
        assert (share / "report-lists/g1.html").exists()
        folder.add_override("pick_category-000003", Override(outcome="void", reason="the cat"))
        write_share_report(folder)
    assert not (share / "report-lists").exists()
