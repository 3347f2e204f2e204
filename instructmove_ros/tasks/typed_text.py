"""Checks the text that an operator types: instructions for a deployed policy, and reasons."""

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.user_instructions import MAX_LENGTH, is_plain_text

REPEAT_WINDOW = 5.0  # Seconds. By default `ros2 topic pub` repeats its message every second.


def checked_instruction(given: str | bytes) -> str:
    return _line(given, "instruction", "say what the robot should do")


def checked_reason(given: str | bytes) -> str:
    return _line(given, "reason", "say what you saw")


def _line(given: str | bytes, noun: str, remedy: str) -> str:
    """One line of plain text. Bytes are UTF-8."""
    text = given.decode(errors="surrogateescape") if isinstance(given, bytes) else given
    text = " ".join(text.split())
    if not text:
        raise InstructMoveError(f"the {noun} is empty; {remedy}")
    if len(text) > MAX_LENGTH or not is_plain_text(text):
        raise InstructMoveError(f"the {noun} may be up to {MAX_LENGTH} characters of plain text")
    return text


class RepeatFilter:
    """Drops repeated messages, which would otherwise start the arms again after every stop."""

    def __init__(self) -> None:
        self._received: dict[str, float] = {}

    def is_new(self, text: str, now: float) -> bool:
        self._received = {t: at for t, at in self._received.items() if now - at < REPEAT_WINDOW}
        new = text not in self._received
        self._received[text] = now
        return new
