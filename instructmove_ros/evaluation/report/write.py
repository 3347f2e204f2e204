"""The files that describe a run: `summary.json`, `report.html` and the videos that it shows."""

from pathlib import Path

from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.video import write_video
from instructmove_ros.data.result import Result, video_path
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.evaluation.report.findings import Report, Summary
from instructmove_ros.evaluation.report.page import write_page
from instructmove_ros.evaluation.report.runs import StoredRun


def add_video(folder: Path, result: Result) -> None:
    if result.episode:
        write_video(EpisodeReader(folder / result.episode), video_path(folder, result))


def write_report(folder: ResultsFolder, remaining: int = 0) -> Summary:
    folder.sort_results()
    settings = RunSettings.among(folder.settings, folder.path)
    report = Report([StoredRun(folder.path.resolve(), settings, folder.results, remaining)])
    write_page(report, folder.path)
    return report.summary
