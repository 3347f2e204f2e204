"""A collection's videos and report, made without holding up the operator."""

import os
import queue
import threading
import time
from contextlib import suppress
from typing import Self

from instructmove_ros.data.result import Result, video_path
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.report.write import add_video, write_report
from instructmove_ros.rig.steps import Steps
from teleop.collection_folder import CollectionFolder

_LAST_VIDEO_TIMEOUT = 60.0


class BackgroundReport:
    """Makes videos in a thread, and reports on every way out. Those left over are made on the
    next launch."""

    def __init__(self, folder: CollectionFolder) -> None:
        self._folder, self.path = folder, (folder.path / "report.html").absolute()
        self._waiting: queue.Queue[Result | None] = queue.Queue()

    def __enter__(self) -> Self:
        threading.Thread(target=self._make_videos, daemon=True).start()
        for result in self._folder.results.values():
            if not video_path(self._folder.path, result).exists():
                self.add_video(result)
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        if self._folder.results:
            write_report(self._folder)
            print(f"Episodes kept: {len(self._folder.results)}. Report: {self.path}")
        else:
            self._folder.discard_if_empty()

    def add_video(self, result: Result) -> None:
        self._waiting.put(result)

    def write(self) -> Steps[None]:
        """Writes the report, once the videos are made."""
        deadline = time.monotonic() + _LAST_VIDEO_TIMEOUT
        while self._waiting.unfinished_tasks and time.monotonic() < deadline:
            yield
        write_report(self._folder)

    def _make_videos(self) -> None:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 15)
        while result := self._waiting.get():
            with suppress(InstructMoveError, OSError):  # It may have been discarded meanwhile.
                add_video(self._folder.path, result)
            self._waiting.task_done()
