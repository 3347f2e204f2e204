"""This product's own recordings as a source."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from instructmove_ros import interface, messages
from instructmove_ros.episodes.reader import Episode
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.export.source import Film, Label, Readings, View
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.trials.result import Result
from instructmove_ros.trials.summary import corrected

_OUTCOMES = {True: "success", False: "failure", None: "unknown"}


def label_of(result: Result, *, listed: bool = False) -> Label:
    """A collection lists the takes that are kept, however they ended."""
    ended_well = result.stop_reason in ("kept", "time_limit")
    kept = result.policy.startswith("teleop/") and (listed or ended_well)
    flaws = {"discarded": "discarded", "incomplete": "cut short by a crash"}
    flaw = "void" if result.void else flaws.get(result.stop_reason, "")
    return Label(
        task=result.task,
        split=result.split,
        backend=result.backend,
        instruction=result.instruction,
        verdicts=(_OUTCOMES[corrected(result)], *["kept"] * kept),
        flaw="damaged" if result.damaged else flaw,
        seed=result.seed,
    )


class NativeSource:
    def __init__(self, path: Path) -> None:
        self._episode = Episode(path)
        self.robot = self._episode.robot

    def label(self) -> Label:
        verdict = self._episode.text(interface.VERDICT)
        if verdict is None:
            raise InstructMoveError("has no verdict")
        return label_of(Result.checked(verdict, "has a bad verdict"))

    def read(self, film: Film) -> Readings:
        arms, cameras = self.robot.arms, {_topic(view): view for view in film.stamps}
        kinds = interface.joint_states, interface.joint_command, interface.leader_states
        arm_of = {kind(name): arm for kind in kinds for name, arm in arms.items()}
        logs: dict[Topic, list[tuple[int, bytes]]] = {topic: [] for topic in arm_of}
        found = Readings({}, {})
        # A live recording runs on until its verdict arrives, through the gesture that ended it.
        end = self._episode.time_of(interface.VERDICT) or np.inf
        for topic, stamp, data in self._episode.stamped([*arm_of, *cameras]):
            if stamp > end:
                break
            if topic in cameras:
                film.add(cameras[topic], stamp, data)
            else:
                logs[topic].append((stamp, data))
        for name, arm in arms.items():
            topic, commands, leader = (kind(name) for kind in kinds)
            found.states[name] = [
                (stamp, np.concatenate(messages.read_joints(topic, data, arm.joint_names)))
                for stamp, data in logs[topic]
            ]
            # Where the leader drives the follower directly, it is the only record of the command.
            topic = commands if logs[commands] else leader
            targets = ((stamp, _targets(arm, topic, data)) for stamp, data in logs[topic])
            found.commands[name] = [(stamp, row) for stamp, row in targets if row is not None]
        return found

    def frames(self, views: Sequence[View]) -> Iterator[tuple[View, bytes]]:
        cameras = {_topic(view): view for view in views}
        return ((cameras[topic], data) for topic, data in self._episode.messages(cameras))

    def pixels(self, view: View, data: bytes) -> Array:
        if view.kind == "depth":
            return messages.read_image(_topic(view), data)
        jpeg = messages.decode(_topic(view), data).data
        return messages.decode_color(jpeg, f"has a picture from {view.camera}")


def _topic(view: View) -> Topic:
    return (interface.depth if view.kind == "depth" else interface.compressed_color)(view.camera)


def _targets(arm: Arm, topic: Topic, data: bytes) -> Array | None:
    """As the arm took them: within its ranges, and None for a command that it refuses whole."""
    command = messages.decode(topic, data)
    named = dict(zip(command.name, command.position, strict=False))
    whole = len(named) == len(command.name) == len(command.position)
    if not (whole and named.keys() <= set(arm.joint_names) and np.isfinite(command.position).all()):
        return None
    return np.clip([named.get(name, np.nan) for name in arm.joint_names], arm.lower, arm.upper)
