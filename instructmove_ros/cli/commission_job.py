"""The processes of `instructmove commission`: its survey, and then a launch for each stage."""

import os
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from instructmove_ros import interface
from instructmove_ros.cli.rig_job import RigJob
from instructmove_ros.config import Config, camera_model
from instructmove_ros.errors import EXIT_USER_ERROR, InstructMoveError
from instructmove_ros.nodes.bringup.arguments import (
    ARM,
    EMULATOR_ARGUMENTS,
    INJECT,
    RIG_ARGUMENTS,
    parse_config,
    startup_timeout,
)
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.nodes.bringup.process import Process, node
from instructmove_ros.nodes.bringup.supervisor import running, supervise
from instructmove_ros.rig.commissioning import report, survey
from instructmove_ros.rig.commissioning.dialogue import Dialogue, Terminal
from instructmove_ros.rig.commissioning.logbook import Logbook
from instructmove_ros.rig.commissioning.rehearsal import Unattended
from instructmove_ros.rig.commissioning.serials import assign_serials
from instructmove_ros.rig.drivers import doctor
from instructmove_ros.rig.drivers.realsense_devices import CameraIdentity, list_cameras, usb_context
from instructmove_ros.utils.files import write_atomic

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class CommissionJob:
    """One run. Every launch reads the configuration that is proposed so far."""

    def __init__(
        self, source: Path | None, out: Path, rig: Mapping[str, str], *, unattended: bool
    ) -> None:
        """`rig` are arguments of the `robot` launch."""
        self._log = survey.new_logbook(source, rig["backend"], rig["robot"] or None)
        self._out, self._unattended, self._emulated = out, unattended, rig["backend"] != "real"
        # A namespace of its own keeps a rehearsal's commands from a real rig on this machine.
        namespace = f"commissioner_{os.getpid()}" if self._emulated else ""
        self._rig = {**rig, "config": str(out / report.PROPOSAL), "namespace": namespace}
        self._values = LAUNCHES["robot"].values(self._rig)
        LAUNCHES["robot"].processes(self._values | {"config": str(source or "")})  # It checks them.

    def run(self) -> int:
        """Writes the report however the run ends, and returns the exit status."""
        self._out.mkdir(parents=True, exist_ok=True)
        report.write_files(self._log, self._out)
        status = 0
        try:
            _on_signals(signal.default_int_handler)
            with ExitStack() as stack:
                self._survey(stack)
                self._launch_stages(Path(stack.enter_context(TemporaryDirectory()), "logbook"))
        except KeyboardInterrupt:
            status, self._log.ending = 128 + signal.SIGINT, "it was interrupted"
        except InstructMoveError as error:
            self._log.ending = self._log.ending or str(error)
        finally:
            _on_signals(signal.SIG_IGN)
            report.write_files(self._log, self._out)
        return max(self._conclude(), status)

    def _conclude(self) -> int:
        log, proposal = self._log, self._out / report.PROPOSAL
        print("\n== Summary ==", *report.summary(log), sep="\n")
        print(f"\nThe report is {self._out / report.REPORT}")
        print(f"The proposed configuration is {proposal}")
        if log.ending or report.tally(log)["problem"]:
            return EXIT_USER_ERROR
        if not self._emulated:
            print(f"Next, run: instructmove calibrate --config {proposal}")
        return 0

    def _survey(self, stack: ExitStack) -> None:
        log = self._log
        print("== Devices ==\nNothing moves before you agree to it, and Ctrl-C stops the robot.")
        assign_serials(log, self._cameras())
        report.write_files(log, self._out)
        config = parse_config(self._values)
        if self._emulated:
            self._start_emulator(stack, config)
            checks = doctor.check_arms(config)
        else:
            checks = doctor.check_rig(config, self._out)
        survey.survey(log, config.arms, checks)
        user = Unattended() if self._unattended else Terminal()
        survey.prepare(log, config.arms, Dialogue(log, user, _wait))

    def _cameras(self) -> list[CameraIdentity]:
        if self._emulated:
            config = parse_config(self._values)
            serials = {n: each.serial for n, each in config.cameras.sources.items() if each.serial}
            return [
                CameraIdentity(camera_model(config, n) or "", s, "") for n, s in serials.items()
            ]
        with suppress(InstructMoveError, RuntimeError):  # `doctor` reports it.
            return [identity for identity, _ in list_cameras(usb_context(), [])]
        return []

    def _start_emulator(self, stack: ExitStack, config: Config) -> None:
        """It outlasts the launches, as real devices do."""
        values = self._values | {"leaders": "true", "board": "true"}
        arguments = (*EMULATOR_ARGUMENTS, INJECT)
        emulator = node("emulator", "sim_bridge.emulated.node", arguments, values)
        (child,) = stack.enter_context(running([emulator]))
        deadline = time.monotonic() + startup_timeout(values)
        while child.poll() is None and time.monotonic() < deadline:
            for _, bus in config.arms.buses:
                with suppress(InstructMoveError):
                    survey.read_pose(config.arms.interface, bus, 0.3)
                    return
        raise InstructMoveError("the emulated rig did not start")

    def _launch_stages(self, file: Path) -> None:
        own = {"logbook": str(file), "unattended": str(self._unattended)}
        own |= {"inject": self._values["inject"]}
        while self._log.stage != "done" and not self._log.ending:
            stage = self._log.stage
            report.write_files(self._log, self._out)
            write_atomic(file, self._log.model_dump_json())
            job = RigJob("commissioner", self._rig, own, without=("tracker", "emulator"))
            processes = [self._rewired(each) for each in (*job.processes, *self._listeners())]
            print("\nStarting the drivers.", flush=True)
            try:
                status = supervise(processes, reads_input="commissioner")
            finally:
                self._log = Logbook.from_file(file)
                _on_signals(signal.default_int_handler)
            if status > 128:
                raise KeyboardInterrupt
            if status or self._log.stage == stage:
                raise InstructMoveError("a node has failed; its message is in the terminal")

    def _listeners(self) -> Iterator[Process]:
        log = self._log
        for side in log.robot.arms if log.config.arms.leaders and log.stage != "measure" else ():
            module, values = "instructmove_ros.nodes.listener", self._values | {"arm": side}
            listener = node(f"{side}_leader", module, (*RIG_ARGUMENTS, ARM), values)
            yield replace(listener, needed=False)

    def _rewired(self, process: Process) -> Process:
        """The emulator's camera driver keeps its first serials, so a swap is made in the topics."""
        for name, first in self._log.camera_swaps.items() if self._emulated else ():
            pairs = zip(interface.camera_topics(name), interface.camera_topics(first), strict=True)
            for topic, published in list(pairs)[:3]:
                process = process.remapped(topic, published.name)
        return process


def _wait() -> float:
    time.sleep(0.05)
    return time.monotonic()


def _on_signals(handler: object) -> None:
    for number in _SIGNALS:
        signal.signal(number, handler)  # type: ignore[arg-type]
