"""The latest of every stream, and whether the rig can be trusted with a command."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from instructmove_ros import interface
from instructmove_ros.config import Config
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.interface import Topic
from instructmove_ros.rig.health import ERROR, HealthBoard
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage, Snapshot

_STALE = 0.5  # Seconds; the pause that also makes a recording damaged.
_STALE_IN_SIM = 2.0  # The simulated arms stand still with their streams, so there is no hurry.
_DELIBERATE = ("stopped", "homing")


@dataclass(frozen=True, eq=False)
class RigStatus:
    """What is known of the rig now."""

    stamp: int
    snapshot: Snapshot | None
    """None unless every arm is fresh. It has the images that are."""
    holding: str | None = None
    """Why nobody may command the arms."""
    fault: str | None = None
    """Why a policy may not."""
    not_ready: str | None = None
    """What a run has to wait for."""
    halted: bool = False
    """Whether someone has stopped the arms or sent them home."""
    stale: str | None = None
    """The `fault`, if it is that of a stream."""


class _Reading(NamedTuple):
    stamp: int
    heard: float
    value: Any


class RigMonitor:
    """Nothing paces it, since `objects` may be late or absent. Times are monotonic seconds."""

    def __init__(
        self, robot: Robot, config: Config, backend: str, board: HealthBoard, own_name: str
    ) -> None:
        self._robot, self._board, self._own_name = robot, board, own_name
        self._simulated = backend == "sim"
        self.limit = _STALE_IN_SIM if self._simulated else max(_STALE, config.arms.feedback_timeout)
        """Seconds after which a stream is stale."""
        self._arms = {interface.joint_states(name): arm for name, arm in robot.arms.items()}
        self._readings: dict[Topic, _Reading] = {}
        self._unreadable: dict[Topic, str] = {}
        self._fault: str | None = None
        self._halted = False
        self.cameras: tuple[str, ...] = ()
        """Those that the policy needs."""

    @property
    def topics(self) -> list[Topic]:
        return [*self._arms, *(t for c in self.cameras for t in interface.camera_topics(c)[:3])]

    @property
    def sim_stamp(self) -> int:
        return self._oldest(self._arms)

    @property
    def oldest_stamp(self) -> int:
        """Of all the latest readings, images included."""
        return self._oldest(self.topics)

    def add(self, topic: Topic, data: bytes, now: float) -> None:
        stamp = messages.stamp_of(topic, data)
        if topic in self._readings and stamp == self._readings[topic].stamp:
            return  # A driver that repeats its last reading has stalled.
        try:
            self._readings[topic] = _Reading(stamp, now, self._read(topic, data))
            self._unreadable.pop(topic, None)
        except ValueError as error:
            self._unreadable[topic] = str(error)

    def add_health(self, data: bytes, now: float) -> None:
        """Each report counts, so that a fault or a halt is noticed however brief it is."""
        self._board.update(data, now)
        self._note_health(now)

    def rig(self, now: float, wall_stamp: int) -> RigStatus:
        self._note_health(now)
        held, fault, halted = self._board.take_hold(), self._fault, self._halted
        self._fault, self._halted = None, False
        stamp = self.sim_stamp if self._simulated else wall_stamp
        troubles = {topic: self._trouble(topic, stamp, now) for topic in self.topics}
        unheard = [topic for topic in self.topics if topic not in self._readings]
        blind = _first(
            troubles[t] or (t in unheard and f"waiting for {t.name}") for t in self._arms
        )
        if self._board.reporting_arms(now) < (1 if self._simulated else len(self._arms)):
            held = held or "waiting for the arms"
        fresh = [topic for topic in self.topics if topic not in unheard and not troubles[topic]]
        return RigStatus(
            stamp,
            None if blind else self._snapshot(fresh),
            holding=held or blind,
            fault=_first(troubles.values()) or fault,
            not_ready=_first(f"waiting for {topic.name}" for topic in unheard),
            halted=halted,
            stale=_first(troubles.values()),
        )

    def _oldest(self, topics: Iterable[Topic]) -> int:
        return min(self._readings[t].stamp if t in self._readings else 0 for t in topics)

    def _note_health(self, now: float) -> None:
        others = {n: h for n, h in self._board.entries(now).items() if n != self._own_name}
        errors = (f"{name}: {h.summary}" for name, h in others.items() if h.level >= ERROR)
        self._fault = _first(errors) or self._fault
        reasons = " ".join(h.summary for h in others.values() if h.values.get("holding") == "True")
        # Unlike a driver, the simulation holds for no other reason.
        self._halted |= bool(reasons) and (
            self._simulated or any(w in reasons for w in _DELIBERATE)
        )

    def _read(self, topic: Topic, data: bytes) -> Any:
        if arm := self._arms.get(topic):
            joints = messages.read_joints(topic, data, arm.joint_names)
            if not np.isfinite(joints).all():
                raise InstructMoveError(f"{topic.name} holds a value that is not a finite number")
            return joints
        if topic.type.endswith("CameraInfo"):
            return messages.read_camera_info(topic, data)
        return messages.read_image(topic, data)

    def _trouble(self, topic: Topic, stamp: int, now: float) -> str | None:
        if reading := self._readings.get(topic):
            age = max(now - reading.heard, (stamp - reading.stamp) / NANOSECONDS)
            if age > self.limit and topic not in self._unreadable:
                return f"{topic.name} has had nothing new for {self.limit:g} s; check its device"
        return self._unreadable.get(topic)

    def _snapshot(self, fresh: list[Topic]) -> Snapshot:
        arms = [self._readings[topic] for topic in self._arms]
        state, velocity = np.hstack([reading.value for reading in arms])
        streams = {camera: interface.camera_topics(camera)[:3] for camera in self.cameras}
        images = {
            camera: CameraImage(*(self._readings[topic].value for topic in topics))
            for camera, topics in streams.items()
            if set(topics) <= set(fresh)
        }
        return Snapshot(min(reading.stamp for reading in arms), state, velocity, {}, images)


def _first(texts: Iterable[str | bool | None]) -> str | None:
    return next((text for text in texts if isinstance(text, str)), None)
