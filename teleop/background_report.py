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
def reporting(folder: CollectionFolder) -> Iterator[Callable[[Result], None]]:
    """Gives a function that queues a take's video. Videos left over are made on the next launch."""
    waiting: queue.SimpleQueue[Result | None] = queue.SimpleQueue()

    def make_videos() -> None:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 15)
        while result := waiting.get():
            with suppress(InstructMoveError, OSError):  # It may have been discarded meanwhile.
                add_video(folder.path, result)

    thread = threading.Thread(target=make_videos, daemon=True)
    thread.start()
    for result in folder.results.values():
        if not video_path(folder.path, result).exists():
            waiting.put(result)
    try:
        yield waiting.put
        waiting.put(None)
        thread.join(_LAST_VIDEO_TIMEOUT)
    finally:
        if folder.results:
            write_report(folder)
            report = (folder.path / "report.html").absolute()
            print(f"{len(folder.results)} episodes kept. Report: {report}")
        else:
            folder.discard_if_empty()
