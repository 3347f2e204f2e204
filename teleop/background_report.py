"""A collection's videos and report, made without holding up the operator."""

import os
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from instructmove_ros.data.result import Result, video_path
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.report.write import add_video, write_report
from teleop.collection_folder import CollectionFolder

_LAST_VIDEO_TIMEOUT = 60.0


@contextmanager
def reporting(shelf: CollectionFolder) -> Iterator[Callable[[Result], None]]:
    """Gives a function that queues a take's video. Videos left over are made on the next launch."""
    waiting: queue.SimpleQueue[Result | None] = queue.SimpleQueue()

    def film() -> None:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 15)
        while result := waiting.get():
            with suppress(InstructMoveError, OSError):  # It may have been discarded meanwhile.
                add_video(shelf.path, result)

    thread = threading.Thread(target=film, daemon=True)
    thread.start()
    for result in shelf.results.values():
        if not video_path(shelf.path, result).exists():
            waiting.put(result)
    try:
        yield waiting.put
        waiting.put(None)
        thread.join(_LAST_VIDEO_TIMEOUT)
    finally:
        if shelf.results:
            write_report(shelf)
            report = (shelf.path / "report.html").absolute()
            print(f"{len(shelf.results)} episodes kept. Report: {report}")
        else:
            shelf.discard_if_empty()
