"""What can go wrong on the wire, in the words that every protocol uses for it."""

import os
import re

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.remote.address import KEY_VARIABLE

MAX_REPLY_BYTES = 16 * 2**20
"""The longest chunk takes 112 kB. The rest is room for what servers add, such as images."""
_MAX_QUOTE = 300


class WireError(Exception):
    """Its text follows the URL in a `PolicyError`."""


class UnansweredError(WireError):
    """No answer came, so another attempt to connect may succeed."""


class DownError(UnansweredError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the server is down ({reason}); start it, or check the host and port")


class SlowError(UnansweredError):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"the server is too slow: no whole reply within {seconds:.3g} s; "
            "check its load, or allow a longer timeout"
        )


class ClosedError(UnansweredError):
    def __init__(self) -> None:
        super().__init__("the server closed the connection before its reply was whole; see its log")


class OversizedError(WireError):
    def __init__(self, limit: str = f"{MAX_REPLY_BYTES >> 20} MiB") -> None:
        super().__init__(f"the message is oversized: over {limit}; leave out what is not needed")


class PickledError(WireError):
    def __init__(self) -> None:
        super().__init__(
            "the message is pickled or holds Python objects, and was not opened; "
            "send arrays of numbers"
        )


class MalformedError(WireError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"the message is malformed: {problem}; check the protocol and its version")


class RefusedError(WireError):
    def __init__(self, text: object) -> None:
        super().__init__(f"the server reported an error: {last_line(str(text)) or 'see its log'}")


def api_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InstructMoveError(f"{KEY_VARIABLE} may hold only printable ASCII characters")
    return key


def last_line(text: str) -> str:
    """Of a traceback, the line that names the exception; of other text, the last with a word."""
    lines = [line for line in _without_key(text)[-20_000:].splitlines() if re.search(r"\w", line)]
    # JAX and PyTorch follow the exception with lines of advice.
    named = [line for line in lines if re.match(r"[\w.]*(Error|Exception)(:|$)", line)]
    return quoted((named or lines or [""])[-1])


def quoted(value: object) -> str:
    """Another program's words, made fit for one line on a terminal."""
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", _without_key(str(value))[: 10 * _MAX_QUOTE])
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return text if len(text) <= _MAX_QUOTE else f"{text[:_MAX_QUOTE]}..."


def _without_key(text: str) -> str:
    key = api_key()
    return text.replace(key, "***") if key else text
