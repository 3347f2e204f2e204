"""An episode over time: its stages, the tracker's warnings, who was in control, and the joints."""

import time
from collections.abc import Generator
from typing import Any

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.streams import SnapshotAssembler
from instructmove_ros.interface import Topic
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.score import make_judge
from instructmove_ros.tasks.judge.world_state import world_state_of

_PERIOD = 0.05  # Seconds between samples, at the least.
_MOST_SAMPLES = 600
_MOST_ROBOFOLLOW_VERDICTS = 60  # Each goes over the whole episode so far.

_Changes = list[tuple[float, Any]]


class Timeline:
    """A recording's timeline. It is read a little at a time, so that playback never waits."""

    def __init__(self, episode: EpisodeReader, duration: float, *, whole: bool) -> None:
        """`whole` is whether it is a demonstration, as for `make_judge`."""
        self._episode, self._duration, spec = episode, duration, episode.spec
        self._judge = spec.goal and make_judge(spec, spec.goal, whole=whole)
        self._period = max(_PERIOD, duration / _MOST_SAMPLES)
        slow = duration / _MOST_ROBOFOLLOW_VERDICTS if spec.goal and spec.goal.steps else 0
        self._judging_period, self._judged = max(self._period, slow), -duration
        self._arms = {interface.joint_states(n): arm for n, arm in episode.robot.arms.items()}
        self._traces: dict[str, list[list[float]]] = {name: [] for name in episode.robot.arms}
        self._stages: dict[str, _Changes] = {}
        self._warnings: _Changes = []
        self._control: _Changes = []
        self._reached, self._steps = 0.0, self._read()
        self.done = False

    def advance(self, seconds: float) -> None:
        """Reads on for about this long."""
        deadline = time.monotonic() + seconds
        while not self.done and time.monotonic() < deadline:
            self.done = next(self._steps, True)

    def close(self) -> None:
        self._steps.close()

    def as_json(self) -> dict[str, Any]:
        """A lane lists its changes. A trace's sample is the time, the joints and the opening."""
        return {
            "done": self.done,
            "reached": self._duration if self.done else self._reached,
            "stages": self._stages,
            "warnings": self._warnings,
            "control": self._control,
            "traces": self._traces,
            "openings": {arm.name: arm.max_opening for arm in self._arms.values()},
        }

    def _read(self) -> Generator[bool, None, None]:
        episode, assembler = self._episode, SnapshotAssembler(self._episode.robot)
        for topic, stamp, data in episode.stamped([*assembler.topics, interface.HANDOVER]):
            self._reached = now = round((stamp - episode.start) / NANOSECONDS, 3)
            if now > self._duration + self._period:
                break
            if topic == interface.HANDOVER:
                _note(self._control, now, messages.decode(topic, data).frame_id)
                continue
            if topic in self._arms:
                self._trace(topic, now, data)
            assembler.add(topic, data)
            for snapshot in assembler.take():
                self._observe(snapshot)
            yield False
        self._note_stages(max(self._duration - self._period, self._judged))

    def _trace(self, topic: Topic, now: float, data: bytes) -> None:
        arm = self._arms[topic]
        trace = self._traces[arm.name]
        if not trace or now >= trace[-1][0] + self._period:
            position, _ = messages.read_joints(topic, data, arm.joint_names)
            trace.append([now, *np.nan_to_num(position).round(3).tolist()])

    def _observe(self, snapshot: Snapshot) -> None:
        now = (snapshot.stamp - self._episode.start) / NANOSECONDS
        if not 0 <= now <= self._duration + 1e-6:
            return
        _note(self._warnings, round(now, 3), "; ".join(snapshot.warnings))
        if self._judge:
            self._judge.update(world_state_of(self._episode.robot, snapshot, self._episode.start))
            if now >= self._judged + self._judging_period:
                self._note_stages(now)

    def _note_stages(self, now: float) -> None:
        """Notes the strict stages as they would be if the episode ended now."""
        self._judged = now
        for stage, met in self._judge.verdict.strict.items() if self._judge else ():
            _note(self._stages.setdefault(stage, []), round(now, 3), met)


def _note(changes: _Changes, now: float, value: object) -> None:
    if not changes or changes[-1][1] != value:
        changes.append((now, value))
