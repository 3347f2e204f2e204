"""The processor time that the review page's worker needs, for a long take in a large folder."""

import json
import struct
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import click

from instructmove_ros import interface
from instructmove_ros.data.recording.mcap_file import METADATA_NAME, EpisodeFile
from instructmove_ros.data.recording.reader import EpisodeReader, open_mcap
from instructmove_ros.data.recording.recovery import stored_result
from instructmove_ros.data.results_file import ResultsFile
from instructmove_ros.data.results_folder import ResultsFolder, read_settings
from instructmove_ros.data.streams import sensor_topics
from instructmove_ros.evaluation.review.review import Review
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.robot.snapshot import NANOSECONDS


def write_looped(source: Path, target: Path, seconds: int) -> None:
    """Repeats a recording's sensors until they last this long."""
    episode, length = EpisodeReader(source), stored_result(source).duration_ns + CONTROL_PERIOD_NS
    with open_mcap(source) as reader:
        metadata = next(m.metadata for m in reader.iter_metadata() if m.name == METADATA_NAME)
    file = EpisodeFile(target, metadata)
    file.add(*next(episode.stamped([interface.SPEC])))
    colors = map(interface.compressed_color, episode.robot.cameras)
    recorded = list(episode.stamped([*sensor_topics(episode.robot), *colors]))
    for shift in range(0, seconds * NANOSECONDS, length):
        for topic, stamp, data in recorded:
            moved, offset = bytearray(data), 8 if topic == interface.OBJECTS else 4
            struct.pack_into("<iI", moved, offset, *divmod(stamp + shift, NANOSECONDS))
            file.add(topic, stamp + shift, bytes(moved))
    file.finish()


def timed(what: str, work: Callable[[], object], repeats: int = 1) -> None:
    began = time.process_time()
    for _ in range(repeats):
        work()
    print(f"{what}: {(time.process_time() - began) / repeats * 1000:.1f} ms")


def measure(folder: Path, name: str, seconds: int) -> None:
    review, numbers = Review(folder), count()

    def timeline() -> None:
        while not review.timeline(".", name)["done"]:
            pass

    def correct() -> None:
        seen = review.episode(".", name)["revision"]
        review.edit(".", name, "correct", seen, f"wording {next(numbers)}".encode())

    timed("The list, at first", lambda: json.dumps(review.episodes()))
    version = review.episodes()["version"]
    timed("A check that it is unchanged", lambda: review.episodes(version), 20)
    timed("Opening the take", lambda: review.recording(".", name))
    timed("A second of playback", lambda: review.frames(".", name, next(numbers) * 7 % seconds), 20)
    timed("The whole timeline", timeline)
    with ResultsFolder(folder, read_settings(folder)).opened() as launch:
        timed("The first edit", correct)
        timed("A later edit", correct, 5)
        timed("The list, after an edit", lambda: json.dumps(review.episodes()))
        timed("A launch's taking in of the edits", launch.refresh)


@click.command(help=__doc__)
@click.argument("recording", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seconds", default=120)
@click.option("--episodes", default=5000)
def main(recording: Path, seconds: int, episodes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, result = Path(name), stored_result(recording)
        write_looped(recording, folder / str(result.episode), seconds)
        (folder / "run.json").write_text(json.dumps({"mode": "teleop"}))
        take = {"duration": seconds, "policy": "teleop/piper"}
        seeds = range(result.seed, result.seed + episodes)
        ResultsFile(folder).write(result.model_copy(update=take | {"seed": s}) for s in seeds)
        measure(folder, result.name, seconds)


if __name__ == "__main__":
    main()
