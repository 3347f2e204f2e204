"""The node that writes one MCAP file for each episode."""

import time
from functools import partial
from pathlib import Path

from instructmove_ros import interface, messages
from instructmove_ros.episodes.recording import Recording
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.health import OK, Health
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.settings import OUT, RIG_ARGUMENTS, parse_config
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.trials.result import Result, episode_path
from instructmove_ros.trials.run import new_folder


class Recorder(BaseNode):
    default_name = "recorder"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments((*RIG_ARGUMENTS, OUT))
        self._out = Path(values["out"]).expanduser() if values["out"] else new_folder("recording")
        config = parse_config(values)
        self._recording = Recording(load_robot(), config)
        self._spec: Spec | None = None
        self._start: tuple[str, int] | None = None
        self._verdict: Result | None = None
        self._saved = 0

        self.advertise(interface.RECORDED, interface.SAVED)
        for topic in self._recording.topics:
            self.listen(topic, partial(self._on_message, topic))
        for topic in (interface.SPEC, interface.START, interface.VERDICT):
            self.listen(topic, partial(self._on_episode, topic))
        self.create_timer(0.05, self._on_timer)

    def health(self) -> Health:
        name = self._recording.name
        return Health(
            OK, f"recording {name}" if name else "waiting", {"saved_episodes": self._saved}
        )

    def close(self) -> None:
        self._recording.close()

    def _on_message(self, topic: Topic, data: bytes) -> None:
        before = self._recording.progress
        self._recording.add(topic, data)
        if self._recording.progress != before:
            self.send(interface.RECORDED, messages.header(self._recording.progress, ""))

    def _on_episode(self, topic: Topic, data: bytes) -> None:
        try:
            message = messages.decode(topic, data)
            if topic == interface.SPEC:
                self._spec = Spec.from_json(message.data)
            elif topic == interface.START:
                self._start = message.frame_id, messages.stamp_of(topic, data)
            else:
                self._verdict = Result.checked(message.data, "verdict")
        except InstructMoveError as error:
            self.get_logger().warning(f"ignored a message on {topic.name}: {error}")
        if self._spec and self._start and self._start[0] == self._spec.name:
            self._recording.begin(
                self._out / episode_path(self._spec.name), self._spec, self._start[1]
            )
            self._spec = self._start = None
        if self._verdict and self._verdict.name == self._recording.name:
            self._recording.conclude(
                self._verdict.model_dump_json(), self._verdict.duration_ns, time.monotonic()
            )
            self._verdict = None

    def _on_timer(self) -> None:
        if name := self._recording.save_if_complete(time.monotonic()):
            self._saved += 1
            self.send(interface.SAVED, messages.text(name))


def main() -> None:
    run_node(Recorder)


if __name__ == "__main__":
    main()
