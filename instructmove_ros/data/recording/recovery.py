"""Recovers the recordings that a crash cut short."""

import fcntl
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from mcap.records import Channel, Chunk, McapRecord, Message, Metadata, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.data import messages
from instructmove_ros.data.recording.chunk_limits import MAX_RECORD_BYTES, check_chunk
from instructmove_ros.data.recording.mcap_file import (
    FORMAT,
    METADATA_NAME,
    UNFINISHED_SUFFIX,
    EpisodeFile,
)
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.rosbag import recorded_name, topic_of
from instructmove_ros.data.result import Result, episode_path
from instructmove_ros.errors import InstructMoveError, check_format
from instructmove_ros.interface import Topic
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.utils.files import open_regular

_SPEC, _VERDICT = recorded_name(interface.SPEC), recorded_name(interface.VERDICT)


def find_unfinished(folder: Path) -> list[Path]:
    # A `.recovered` one is only what an earlier attempt at recovery left.
    found = folder.rglob(f"*.mcap{UNFINISHED_SUFFIX}")
    return sorted(path for path in found if ".recovered" not in path.name)


def recover(partial: Path) -> str:
    """Copies everything readable into `NAME.recovered.mcap`, and says what came of it.

    The original goes only once the copy has been read back.
    """
    stem = partial.name.removesuffix(f".mcap{UNFINISHED_SUFFIX}")
    paths = (partial.with_name(f"{stem}.recovered{n if n > 1 else ''}.mcap") for n in count(1))
    target = next(path for path in paths if not path.exists())
    with open_regular(partial) as source:
        try:
            fcntl.flock(source, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return f"{partial} is still being recorded, and was left alone"
        seconds = _copy(source, target)
    if seconds is None:
        return f"{partial} ends before its first message, and was left alone"
    name = partial.with_suffix("")
    if stored_result(target).stop_reason != "incomplete" and not name.exists():
        target = target.rename(name)  # It had been finished in all but its name.
    partial.unlink()
    return f"{target} holds {seconds:.1f} s"


def stored_result(path: Path) -> Result:
    return Result.checked(EpisodeReader(path).text(interface.VERDICT) or "", f"{path}: verdict")


def has_recording(folder: Path, result: Result) -> bool:
    """Whether the recording that it names, if any, is there and is its own, from start to end."""
    try:
        return not result.episode or EpisodeReader(folder / result.episode).spec.name == result.name
    except (InstructMoveError, FileNotFoundError):
        return False


def rename_damaged(recording: Path) -> None:
    """Renames a damaged recording to `NAME.damaged`, to make way for a new one."""
    if recording.exists():
        names = (recording.with_name(f"{recording.name}.damaged{n or ''}") for n in count())
        recording.rename(next(name for name in names if not name.exists()))


def recover_result(folder: Path, name: str, pending: Result | None) -> Result | None:
    """The result of a trial that a crash left with no line in the results.

    That is its finished recording's result, or else the `pending` one that was stored as it ran.
    """
    path = folder / episode_path(name)
    partial = path.with_name(path.name + UNFINISHED_SUFFIX)
    if pending and partial.exists():
        recover(partial)
    if path.exists():
        return stored_result(path)
    recovered = episode_path(f"{name}.recovered")
    episode = recovered if (folder / recovered).exists() else None
    update = {"episode": episode, "damaged": bool(episode)}
    return pending.model_copy(update=update) if pending else None


def _copy(source: BinaryIO, target: Path) -> float | None:
    metadata: dict[str, str] = {}
    file, spec, end, has_verdict = None, None, 0, False
    for topic, message in _messages(source, metadata):
        if file is None:
            if topic.name != _SPEC:
                raise InstructMoveError(f"{source.name} does not begin with an episode spec")
            file = EpisodeFile(target, metadata)
            spec = Spec.from_json(messages.decode(topic, message.data).data)
        file.add(topic, message.log_time, message.data)
        end, has_verdict = max(end, message.log_time), has_verdict or topic.name == _VERDICT
    if file is None or spec is None:
        return None
    duration = end - int(metadata["start"])
    if not has_verdict:
        result = Result.of(
            spec,
            judge(spec, ()),
            policy="unknown",
            backend=Backend(metadata["backend"]),
            duration_ns=duration,
            stop_reason="incomplete",
        )
        file.add(interface.VERDICT, end, messages.text(result.model_dump_json()))
    file.finish()
    return duration / NANOSECONDS


def _messages(source: BinaryIO, metadata: dict[str, str]) -> Iterator[tuple[Topic, Message]]:
    """The readable messages. It fills in `metadata` on the way."""
    schemas: dict[int, Schema] = {}
    topics: dict[int, Topic] = {}
    for record in _readable_records(source):
        if isinstance(record, Metadata) and record.name == METADATA_NAME:
            check_format(source.name, record.metadata.get("format"), FORMAT)
            metadata.update(record.metadata)
        elif isinstance(record, Schema):
            schemas[record.id] = record
        elif isinstance(record, Channel):
            if "start" not in metadata:
                raise InstructMoveError(f"{source.name} is not an instructmove episode")
            topics[record.id] = topic_of(record, schemas[record.schema_id])
        elif isinstance(record, Message):
            yield topics[record.channel_id], record


def _readable_records(source: BinaryIO) -> Iterator[McapRecord]:
    # A torn end surfaces in the parser, the checksum or the decompressor, each in its own way.
    with suppress(Exception):
        for record in StreamReader(
            source, emit_chunks=True, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES
        ).records:
            if isinstance(record, Chunk):
                check_chunk(source.name, record)
                yield from breakup_chunk(record, validate_crc=True)
            else:
                yield record
