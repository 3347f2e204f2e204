"""A finished trial in a folder of its own, on its way into a run folder."""

from contextlib import suppress
from pathlib import Path

from instructmove_ros.data.result import Result, video_path
from instructmove_ros.utils.files import write_whole

VIDEO = "video.mp4"

_RESULT = "result.json"


def recording_in(parcel: Path, name: str) -> Path:
    """Not an `.mcap` yet, so that no command counts it among the run's episodes."""
    return parcel / f"{name}.mcap.parcel"


def store_result(parcel: Path, result: Result) -> None:
    write_whole(parcel / _RESULT, result.model_dump_json())


def read_result(parcel: Path) -> Result:
    return Result.from_file(parcel / _RESULT)


def unpack(parcel: Path, result: Result, folder: Path) -> None:
    """Moves its files to their places. It may be done again after a crash."""
    if not result.episode:
        return
    video, recording = video_path(folder, result), folder / result.episode
    for path in (video, recording):
        path.parent.mkdir(exist_ok=True)
    for suffix in (".jpg", video.suffix):
        with suppress(FileNotFoundError):  # A missing video is made again.
            (parcel / VIDEO).with_suffix(suffix).replace(video.with_suffix(suffix))
    if (packed := recording_in(parcel, result.name)).exists() or not recording.exists():
        packed.replace(recording)
