"""What a live session needs of the ROS graph. `nodes/session_node.py` implements it."""

from collections.abc import Callable
from typing import Protocol

from instructmove_ros.interface import Topic


class Graph(Protocol):
    """Topics as CDR bytes, Trigger services, and the passing of time."""

    def get_name(self) -> str: ...

    def get_namespace(self) -> str: ...

    def pause(self) -> tuple[float, int]:
        """Lets at most a control period pass. Returns monotonic seconds and the wall's stamp."""

    def receive(self, topic: Topic, depth: int) -> list[bytes]:
        """The last `depth` messages that have come since the last call. The first subscribes."""

    def advertise(self, *topics: Topic) -> None: ...

    def send(self, topic: Topic, data: bytes) -> None: ...

    def publishers_of(self, topic: Topic) -> int: ...

    def subscribers_of(self, topic: Topic) -> int:
        """The number of subscribers that this node's publisher has reached."""

    def has_service(self, service: str) -> bool: ...

    def call(self, service: str, answered: Callable[[bool, str], None]) -> None:
        """Calls a Trigger service. `answered` later gets its success and its message."""
