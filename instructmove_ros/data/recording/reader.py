"""Reads a recorded episode."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mcap.reader import SeekingReader

from instructmove_ros import interface
from instructmove_ros.backends import Backend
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
    """An episode's MCAP file: its spec, configuration and robot, and its messages on request."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_mcap(self.path) as reader:
            records = (m.metadata for m in reader.iter_metadata() if m.name == METADATA_NAME)
            metadata = next(records, None)
            if metadata is None:
                raise InstructMoveError(f"{path} is an MCAP file, but not an instructmove episode")
            check_format(str(path), metadata["format"], FORMAT)
            self.start, self.backend = int(metadata["start"]), Backend(metadata["backend"])
            self.mode = metadata.get("mode", "")
            self.versions = {name: metadata[name] for name in VERSIONS if name in metadata}
            config = Config.checked(metadata["config"], f"{path}: config")
        spec = self.text(interface.SPEC)
        if spec is None:
            raise InstructMoveError(f"{path} holds no episode spec")
        self.spec = Spec.from_json(spec)
        self.config = config.for_robot(self.spec.robot)
        self.robot = robot_of(self.config)

    def messages(self, topics: Iterable[Topic]) -> Iterator[Message]:
        """The messages on these topics, in the order of their stamps."""
        return ((topic, data) for topic, _, data in self.stamped(topics))

    def stamped(
        self, topics: Iterable[Topic], start: int | None = None, end: int | None = None
    ) -> Iterator[tuple[Topic, int, bytes]]:
        """The messages with the stamps that were logged, since a command's header may have none.

        It can leave out those before `start`, and those from `end` on.
        """
        by_name = {recorded_name(topic): topic for topic in topics}
        with open_mcap(self.path) as reader:
            found = reader.iter_messages(list(by_name), starting_at=start, ending_before=end)
            for _, channel, message in found:
                yield by_name[channel.topic], message.log_time, message.data

    def text(self, topic: Topic) -> str | None:
        return next((messages.decode(topic, data).data for _, data in self.messages([topic])), None)

    def time_of(self, topic: Topic) -> int | None:
        """When the first message on a topic was logged."""
        return next((stamp for _, stamp, _ in self.stamped([topic])), None)

    def snapshots(self) -> Iterator[Snapshot]:
        """The episode's snapshots, without images."""
        assembler = SnapshotAssembler(self.robot)
        for topic, data in self.messages(assembler.topics):
            assembler.add(topic, data)
            yield from assembler.take()


@contextmanager
def open_mcap(path: Path) -> Iterator[SeekingReader]:
    """Opens an MCAP file within the size limits. Any damage raises `InstructMoveError`."""
    with open_regular(path) as file:
        try:
            reader = SeekingReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
            check_chunks(file)
            yield reader
        except InstructMoveError:
            raise
        except Exception as error:  # Damage surfaces in the parser, in zstd or in a seek.
            raise InstructMoveError(f"{path} is cut short, damaged or not an MCAP file") from error
