"""The rig and its operator, who launches again after an end and calls `resume` after a fault."""

import json
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from os import environ
from pathlib import Path

import psutil
from monitor import Monitor
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import BaseNode
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.rig.health import ERROR, HealthBoard

_HERE = Path(__file__).parent
_ORPHAN_TIME = 30.0  # Seconds for the nodes to follow their launcher.
_RESUME_PERIOD, _SAMPLE_PERIOD = 2.0, 1.0


class Rig(BaseNode):
    """Time passes only in `until`, which also feeds the monitor and keeps the ledger."""

    default_name = "endurance"

    def __init__(self, launch: str, arguments: list[str], run: Path, logs: Path) -> None:
        super().__init__()
        arguments = [*arguments, "backend:=emulated", f"out:={run}"]
        self._command = [sys.executable, _HERE / "launcher.py", "launch", launch, *arguments]
        emulator, *nodes = LAUNCHES[launch].processes(LAUNCHES[launch].parse(arguments))
        self.names = [*(node.name for node in nodes), "launcher"]
        self.run_folder, self.log, self.monitor = run, logs / "graph.log", Monitor()
        self.began, self.launches, self.resumes, self.state = time.monotonic(), 0, 0, ""
        self._hint = ""
        self.attended = True
        """Whether the operator mends things. Not while a fault lasts."""
        self.orphans: list[str] = []
        self.begun: dict[str, None] = {}
        self.lines: set[str] = set()
        """Every result that has ever been seen on the disk."""
        self.memory: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
        """By node and process id: seconds, and megabytes of its own."""

        self._output = self.log.open("a")
        (steps := logs / "steps.jsonl").touch()
        self._steps, self._unread = steps.open(), ""
        words = emulator.command[emulator.command.index("--ros-args") :]
        self._hardware = self._start(
            [sys.executable, _HERE / "hardware.py", steps, *words], emulator.environment
        )
        self._launcher: subprocess.Popen | None = None
        self._processes: dict[str, psutil.Process] = {}
        self._board, self._resumed, self._sampled = HealthBoard("/"), 0.0, 0.0
        status = interface.COLLECTION if launch == "teleop" else interface.EVALUATION
        self._inboxes = {
            topic: self.inbox(topic, 100)
            for topic in (status, interface.START, interface.DIAGNOSTICS)
        }
        self._resume = self.trigger_client("resume")
        self._injector = self.create_client(SetParameters, "emulator/set_parameters")

    def say(self, text: str) -> None:
        line = f"[{time.monotonic() - self.began:6.1f} s] {text}"
        print(line, file=self._output, flush=True)
        print(line, file=sys.stderr)

    def until(self, condition: Callable[[], object], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        for now in self.ticks(0.05):
            if self._hardware.poll() is not None:
                sys.exit(f"the emulator has ended; see {self.log}")
            self._listen(now)
            if now > self._sampled + _SAMPLE_PERIOD:
                self._sample(now)
            if self.attended:
                self._attend(now)
            if (met := bool(condition())) or now > deadline:
                return met
        return False

    def wait(self, seconds: float) -> None:
        self.until(lambda: False, seconds)

    def inject(self, fault: str) -> None:
        parameter = Parameter("inject", value=fault).to_parameter_msg()
        answer = self._injector.call_async(SetParameters.Request(parameters=[parameter]))
        if not (self.until(answer.done, 30) and answer.result().results[0].successful):
            sys.exit(f"the emulator did not take {fault!r}; see {self.log}")

    def send_signal(self, name: str, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            self._processes[name].send_signal(number)

    @property
    def working(self) -> bool:
        return self.state in ("recording", "running") and not self._board.holding()

    @property
    def running(self) -> bool:
        return self._launcher is not None and self._launcher.poll() is None

    @property
    def trouble(self) -> str:
        reports = self._board.entries(time.monotonic()).items()
        errors = (f"{name}: {health.summary}" for name, health in reports if health.level >= ERROR)
        return "; ".join([self.state, self._hint, *errors])

    def finish(self) -> None:
        """Ctrl-C, and then long enough for an arm to fall."""
        self.attended = False
        self.send_signal("launcher", signal.SIGINT)
        self._await_end()
        self.wait(2)

    def close(self) -> None:
        for process in self._processes.values():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._hardware.terminate()
        self._hardware.wait(30)

    def _start(self, command: list, environment: dict[str, str]) -> subprocess.Popen:
        output = {"stdout": self._output, "stderr": self._output, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(command, env=environ | environment, **output)

    def _listen(self, now: float) -> None:
        *lines, self._unread = (self._unread + self._steps.read()).split("\n")
        for line in lines:
            self.monitor.add(json.loads(line))
        for topic, inbox in self._inboxes.items():
            for data in inbox.take():
                if topic == interface.DIAGNOSTICS:
                    self._board.update(data, now)
                elif topic == interface.START:
                    self.begun[messages.decode(topic, data).frame_id] = None
                else:
                    status = json.loads(messages.decode(topic, data).data)
                    self.state, self._hint = status["state"], status["hint"]

    def _sample(self, now: float) -> None:
        self._sampled = now
        with suppress(psutil.NoSuchProcess):
            for child in self._processes["launcher"].children() if self.running else ():
                words = (w for w in child.cmdline() if w.startswith("__node:="))
                if name := next(words, "").removeprefix("__node:="):
                    self._processes[name] = child
        emulator = {"emulator": psutil.Process(self._hardware.pid)}
        for name, process in (self._processes | emulator).items():
            with suppress(psutil.NoSuchProcess):
                # Shared pages are left out: DDS's rings are mapped whole, and touched bit by bit.
                if own := (memory := process.memory_info()).rss - memory.shared:
                    self.memory[name, process.pid].append((now, own / 2**20))
        with suppress(FileNotFoundError):
            self.lines.update((self.run_folder / "results.jsonl").read_text().split("\n")[:-1])

    def _attend(self, now: float) -> None:
        if not self.running:
            self.attended = False
            self._await_end()
            self.attended, self.state, self._board = True, "", HealthBoard("/")
            self.launches += 1
            self.say("launch")
            self._launcher = self._start(self._command, {})
            self._processes = {"launcher": psutil.Process(self._launcher.pid)}
        elif "watcher" in self._processes and not _is_alive(self._processes["watcher"]):
            self.send_signal("launcher", signal.SIGINT)  # The graph outlives it, but only to park.
        elif now > self._resumed + _RESUME_PERIOD:
            asking = (h.summary for h in self._board.entries(now).values())
            if any(text == "stopped" or text.endswith("call resume") for text in asking):
                self.say(f"resume ({self._board.holding()})")
                self._resumed, self.resumes = now, self.resumes + 1
                self._resume.call()

    def _await_end(self) -> None:
        def left() -> list[str]:
            return [name for name, process in self._processes.items() if _is_alive(process)]

        self.until(lambda: not left(), _ORPHAN_TIME)
        for name in left():
            self.orphans.append(f"{name} outlived launch {self.launches}")
            self.send_signal(name, signal.SIGKILL)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
