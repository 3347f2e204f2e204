"""Writes a report's files: `report.html`, `summary.json`, the tables and the videos."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from instructmove_ros import __version__
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.video import write_video
from instructmove_ros.data.result import Result, final_outcome, video_path
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.evaluation.report import table_formats, tables
from instructmove_ros.evaluation.report.baselines import READINGS, RELIABLE
from instructmove_ros.evaluation.report.findings import Report, Summary
from instructmove_ros.evaluation.report.groups import TrialGroup, group_by, policy_order
from instructmove_ros.evaluation.report.headlines import headlines, rankings
from instructmove_ros.evaluation.report.own_files import OwnTables
from instructmove_ros.evaluation.report.robofollow_tables import scores_by_band
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.report.word_scores import word_sentences
from instructmove_ros.evaluation.summary import failure_kind, percent
from instructmove_ros.tasks.robofollow.cells import is_robofollow
from instructmove_ros.utils.files import write_atomic

_FEW = 100
"""Up to this many trials are listed without a click, with their videos in place."""

_LATEX_HEAD = "% \\input this file, or copy a table from it. It needs \\usepackage{graphicx}.\n"


class _Entry(NamedTuple):
    """A trial as the page lists it."""

    result: Result
    tags: list[str]
    """The outcome first, then whatever else it can be picked out by."""
    video: str | None
    recording: str | None


def add_video(folder: Path, result: Result) -> None:
    if result.episode:
        write_video(EpisodeReader(folder / result.episode), video_path(folder, result))


def write_report(folder: ResultsFolder, remaining: int = 0) -> Summary:
    """Writes a run folder's own page and summary. `remaining` counts the trials yet to play."""
    folder.sort_results()
    settings = RunSettings.from_settings(folder.settings, folder.path)
    report = Report([StoredRun(folder.path.resolve(), settings, folder.results, remaining)])
    write_page(report, folder.path)
    return report.summary


def write_page(report: Report, out: Path) -> None:
    """Writes `report.html` and `summary.json`."""
    write_atomic(out / "summary.json", report.summary.model_dump_json(indent=2) + "\n")
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    entries = {group: list(_entries(group, out.resolve())) for group in report.groups}
    results = [trial.result for group in report.groups for trial in group.trials]
    templates.globals |= {
        "report": report,
        "tables": tables.tables_of(report),
        "headlines": headlines(report.summary.answers),
        "word_sentences": word_sentences(report.summary.words),
        "rankings": rankings(report.summary.comparisons),
        "entries": entries,
        "tags": {g: Counter(t for e in each for t in e.tags) for g, each in entries.items()},
        "few": len(results) <= _FEW,
        "policy_warnings": _policy_warnings(report),
        "funnels": group_by(
            (g for g in report.tested if g.counted and not is_robofollow(g.task)),
            lambda group: (group.task, group.setting),
        ),
        "policies": sorted({group.policy for group in report.groups}, key=policy_order),
        "robofollow": scores_by_band(report, "paper"),
        "version": __version__,
        "percent": percent,
        "STAGES": tables.STAGES,
        "READINGS": READINGS,
        "RELIABLE": RELIABLE,
    }
    write_atomic(out / "report.html", templates.get_template("page.html.jinja").generate())


def render_tables(report: Report, out: Path) -> OwnTables:
    """Renders a CSV file for each table, and all together as `tables.md` and `tables.tex`."""
    notices = " ".join(report.summary.notices)
    context = f"Throughout: {report.throughout}. {notices}" if report.throughout else notices
    files: dict[str, str | None] = {}
    markdown, latex = [], [_LATEX_HEAD]
    for name, table in tables.tables_of(report).items():
        files[f"{name}.csv"] = table_formats.as_csv(table, notices) if table.rows else None
        if table.rows and name != "stages":
            markdown.append(table_formats.as_markdown(table, context))
            latex.append(table_formats.as_latex(table, context))
    files |= {"tables.md": "\n".join(markdown), "tables.tex": "\n".join(latex)}
    return OwnTables(out, files)


def _entries(group: TrialGroup, out: Path) -> Iterator[_Entry]:
    @cache
    def prefix(folder: Path) -> str:
        return "" if folder == out else f"{os.path.relpath(folder, out)}/"

    def link(folder: Path, file: Path) -> str | None:
        inside = file.is_relative_to(folder) and file.is_file()
        return quote(os.fsencode(f"{prefix(folder)}{file.relative_to(folder)}")) if inside else None

    for result, run in group.trials:
        video = link(run.path, video_path(run.path, result))
        recording = link(run.path, run.path / result.episode) if result.episode else None
        yield _Entry(result, _tags(result), video, recording)


def _tags(result: Result) -> list[str]:
    if result.void:
        return ["void"]
    outcomes = {True: "success", False: failure_kind(result) or "failure", None: "unknown"}
    outcome = outcomes[final_outcome(result)] if result.strict or result.override else "unjudged"
    notes = {
        "unknown": result.outcome is None and result.override,
        "warned": result.warnings,
        "overridden": result.overridden,
        "void": result.earlier_voids,
    }
    return [outcome, *(tag for tag, applies in notes.items() if applies)]


def _policy_warnings(report: Report) -> list[tuple[str, str]]:
    found = (
        (group.policy, warning)
        for group in report.tested
        for result in group.counted
        for warning in (result.timing.warnings if result.timing else ())
    )
    return list(dict.fromkeys(found))
