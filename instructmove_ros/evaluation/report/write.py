"""Writes a report's files: `report.html`, `summary.json`, the tables and the videos."""

from pathlib import Path

from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.video import write_video
from instructmove_ros.data.result import Result, video_path
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.evaluation.report import table_formats, tables
from instructmove_ros.evaluation.report.findings import Report, Summary
from instructmove_ros.evaluation.report.output_files import TableFiles, write_list_pages
from instructmove_ros.evaluation.report.pages import Pages
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.utils.files import write_atomic

_LATEX_HEAD = "% \\input this file, or copy a table from it. It needs \\usepackage{graphicx}.\n"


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
    """Writes `report.html`, any further pages, and `summary.json`."""
    pages = Pages(report, out)
    write_list_pages(out, pages.further())
    write_atomic(out / "summary.json", report.summary.model_dump_json(indent=2) + "\n")
    write_atomic(out / "report.html", pages.main())


def render_tables(report: Report, out: Path) -> TableFiles:
    """Renders a CSV file for each table, and all together as `tables.md` and `tables.tex`."""
    notices = " ".join(report.summary.notices)
    shared = f"Throughout: {report.throughout}." if report.throughout else ""
    context = " ".join(filter(None, (f"Played {report.summary.dates}.", shared, notices)))
    files: dict[str, str | None] = {}
    markdown, latex = [], [_LATEX_HEAD]
    for name, table in tables.tables_of(report).items():
        files[f"{name}.csv"] = table_formats.as_csv(table, notices) if table.rows else None
        if table.rows and name != "stages":
            markdown.append(table_formats.as_markdown(table, context))
            latex.append(table_formats.as_latex(table, context))
    files |= {"tables.md": "\n".join(markdown), "tables.tex": "\n".join(latex)}
    return TableFiles(out, files)
