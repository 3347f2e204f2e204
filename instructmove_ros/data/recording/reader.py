"""Reads a recorded episode."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mcap.reader import SeekingReader

from instructmove_ros import interface
from instructmove_ros.config import Config, robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.recording.chunk_limits import MAX_RECORD_BYTES, check_chunks
from instructmove_ros.data.recording.mcap_file import FORMAT, METADATA_NAME, VERSIONS
from instructmove_ros.data.recording.rosbag import recorded_name
from instructmove_ros.data.streams import Message, SnapshotAssembler
from instructmove_ros.errors import InstructMoveError, check_format
from instructmove_ros.interface import Topic
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.utils.files import open_regular


class EpisodeReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(self.path) as reader:
            facts = next(
                (m.metadata for m in reader.iter_metadata() if m.name == METADATA_NAME), None
            )
            if facts is None:
                raise InstructMoveError(f"{path} is an MCAP file, but not an instructmove episode")
            check_format(str(path), facts["format"], FORMAT)
            self.start, self.backend = int(facts["start"]), facts["backend"]
            self.mode = facts.get("mode", "")
            self.versions = {name: facts[name] for name in VERSIONS if name in facts}
            self.config = Config.checked(facts["config"], f"{path}: config")
        spec = self.text(interface.SPEC)
        if spec is None:
            raise InstructMoveError(f"{path} holds no episode spec")
        self.spec = Spec.from_json(spec)
        self.robot = robot_of(self.config.poses, self.spec.robot)

    def messages(self, topics: Iterable[Topic]) -> Iterator[Message]:
        """In the order of their stamps."""
        return ((topic, data) for topic, _, data in self.stamped(topics))

    def stamped(self, topics: Iterable[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        """The same with the stamps as logged, which a command has even if its header has none."""
        by_name = {recorded_name(topic): topic for topic in topics}
        with reading(self.path) as reader:
            for _, channel, message in reader.iter_messages(topics=list(by_name)):
                yield by_name[channel.topic], message.log_time, message.data

    def text(self, topic: Topic) -> str | None:
        return next((messages.decode(topic, data).data for _, data in self.messages([topic])), None)

    def time_of(self, topic: Topic) -> int | None:
        """When the first message on a topic was logged."""
        return next((stamp for _, stamp, _ in self.stamped([topic])), None)

    def snapshots(self) -> Iterator[Snapshot]:
        """Without images."""
        assembler = SnapshotAssembler(self.robot)
        for topic, data in self.messages(assembler.topics):
            assembler.add(topic, data)
            yield from assembler.take()


@contextmanager
def reading(path: Path) -> Iterator[SeekingReader]:
    with open_regular(path) as file:
        try:
            reader = SeekingReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
            check_chunks(file)
            yield reader
        except InstructMoveError:
            raise
        except Exception as error:  # Damage surfaces in the parser, in zstd or in a seek.
            raise InstructMoveError(f"{path} is cut short, damaged or not an MCAP file") from error
