"""The process that does a review's work. Its arguments are the folder and its socket's number."""

import json
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cv2

from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.evaluation.review.review import Review

_QUIET = 2.0  # Seconds without playback or an edit, after which the reports are brought up to date.


def serve(review: Review, connection: Connection) -> None:
    """Answers until the server has gone. An answer is a content type and a body, or an error."""
    due = 0.0
    with suppress(EOFError, ConnectionError):
        while True:
            if connection.poll(_QUIET / 4):
                method, arguments = connection.recv()
                connection.send(_answer(review, method, arguments))
                if method != "episodes":  # An open page keeps asking for these.
                    due = time.monotonic() + _QUIET
            if review.outdated and time.monotonic() > due:
                _update_reports(review)
                due = time.monotonic() + _QUIET
    _update_reports(review)


def _answer(review: Review, method: str, arguments: dict[str, Any]) -> tuple[str | None, bytes]:
    try:
        answer = getattr(review, method)(**arguments)
    except (InstructMoveError, OSError) as error:
        return None, explain(error).encode(errors="replace")
    if isinstance(answer, bytes):
        return "application/octet-stream", answer
    return "application/json", json.dumps(answer).encode()


def _update_reports(review: Review) -> None:
    try:
        review.update_reports()
    except (InstructMoveError, OSError) as error:
        print(f"Warning: the report was not updated: {explain(error)}", file=sys.stderr)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    serve(Review(Path(sys.argv[1])), Connection(int(sys.argv[2])))
