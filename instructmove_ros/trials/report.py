"""The files that describe a run: `summary.json`, `report.html` and the videos that it shows."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from instructmove_ros import __version__
from instructmove_ros.episodes.reader import Episode
from instructmove_ros.episodes.video import write_video
from instructmove_ros.trials.folder import ResultsFolder, write_whole
from instructmove_ros.trials.result import Result
from instructmove_ros.trials.summary import Summary, summarize


def video_path(folder: Path, result: Result) -> Path:
    return folder / "videos" / f"{result.name}.mp4"


def add_video(folder: Path, result: Result) -> None:
    if result.episode:
        write_video(Episode(folder / result.episode), video_path(folder, result))


def write_report(folder: ResultsFolder, remaining: int = 0) -> Summary:
    folder.sort_results()
    summary = summarize(folder.results.values())
    write_whole(folder.path / "summary.json", summary.model_dump_json(indent=2) + "\n")
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = pages.get_template("report.html").render(
        run=folder.settings,
        summary=summary,
        results=list(folder.results.values()),
        filmed={path.stem for path in folder.path.glob("videos/*.mp4")},
        remaining=remaining,
        version=__version__,
    )
    write_whole(folder.path / "report.html", page)
    return summary
