"""The errors in talking to a policy server, worded alike for every protocol."""

import os
import re

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.remote.address import KEY_VARIABLE

MAX_REPLY_BYTES = 16 * 2**20
"""The longest chunk takes 112 kB. The rest is room for what servers add, such as images."""
_MAX_QUOTE = 300


class WireError(Exception):
    """A failure in talking to a server. Its text follows the URL in a `PolicyError`."""


class NoReplyError(WireError):
    """No answer came, so another attempt to connect may succeed."""


class ServerDownError(NoReplyError):
    """Nothing accepts a connection at the address."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the server is down ({reason}); start it, or check the host and port")


class ReplyTimeoutError(NoReplyError):
    """No whole reply came before the deadline."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"the server is too slow: no whole reply within {seconds:.3g} s; "
            "check its load, or allow a longer timeout"
        )


class ClosedError(NoReplyError):
    """The connection ended before a whole reply came."""

    def __init__(self) -> None:
        super().__init__("the server closed the connection before its reply was whole; see its log")


class OversizedError(WireError):
    """A message is over a size limit."""

    def __init__(self, limit: str = f"{MAX_REPLY_BYTES >> 20} MiB") -> None:
        super().__init__(f"the message is oversized: over {limit}; leave out what is not needed")


class PickledError(WireError):
    """A message holds a pickle, which could run code if it were opened."""

    def __init__(self) -> None:
        super().__init__(
            "the message is pickled or holds Python objects, and was not opened; "
            "send arrays of numbers"
        )


class MalformedError(WireError):
    """A message does not have the form that its protocol requires."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"the message is malformed: {problem}; check the protocol and its version")


class ServerError(WireError):
    """The server replied with an error of its own."""

    def __init__(self, text: object) -> None:
        super().__init__(f"the server reported an error: {last_line(str(text)) or 'see its log'}")


def api_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InstructMoveError(f"{KEY_VARIABLE} may hold only printable ASCII characters")
    return key


def last_line(text: str) -> str:
    """The line of a traceback that names the exception, or else the last with any text."""
    lines = [line for line in _without_key(text)[-20_000:].splitlines() if re.search(r"\w", line)]
    # JAX and PyTorch follow the exception with lines of advice.
    named = [line for line in lines if re.match(r"[\w.]*(Error|Exception)(:|$)", line)]
    return quoted((named or lines or [""])[-1])


def quoted(value: object) -> str:
    """Another program's text, shortened and cleaned for one line on a terminal, without the key."""
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", _without_key(str(value))[: 10 * _MAX_QUOTE])
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return text if len(text) <= _MAX_QUOTE else f"{text[:_MAX_QUOTE]}..."


def _without_key(text: str) -> str:
    key = api_key()
    return text.replace(key, "***") if key else text
