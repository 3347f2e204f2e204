"""A finished trial's files in a folder of their own, and their move into the run folder."""

from contextlib import suppress
from pathlib import Path

from instructmove_ros.data.result import Result, video_path

VIDEO = "video.mp4"
RESULT = "result.json"


def recording_in(draft: Path, name: str) -> Path:
    """The recording's path. It is no `.mcap` yet, so that no command takes it for an episode."""
    return draft / f"{name}.mcap.parcel"


def unpack(draft: Path, result: Result, folder: Path) -> None:
    """Moves the recording and video into the run's `folder`. It is safe to repeat after a crash."""
    if not result.episode:
        return
    video, recording = video_path(folder, result), folder / result.episode
    for path in (video, recording):
        path.parent.mkdir(exist_ok=True)
    for suffix in (".jpg", video.suffix):
        with suppress(FileNotFoundError):  # A missing video is made again.
            (draft / VIDEO).with_suffix(suffix).replace(video.with_suffix(suffix))
    if (packed := recording_in(draft, result.name)).exists() or not recording.exists():
        packed.replace(recording)
