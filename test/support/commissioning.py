"""Commissions the emulated arms of a `Bench`, with rendered pictures and a user who sees all."""

import threading
from collections import defaultdict, deque
from contextlib import closing, contextmanager
from functools import cache, partial

import numpy as np
import yaml

from instructmove_ros.backends import Backend
from instructmove_ros.config import camera_model, load_config, robot_of
from instructmove_ros.config.poses import Poses
from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.rig.commissioning import report, survey
from instructmove_ros.rig.commissioning.dialogue import Dialogue
from instructmove_ros.rig.commissioning.logbook import Logbook
from instructmove_ros.rig.commissioning.margins import fingertips
from instructmove_ros.rig.commissioning.rehearsal import Rehearsal
from instructmove_ros.rig.commissioning.routine import run_stage
from instructmove_ros.rig.commissioning.serials import assign_serials
from instructmove_ros.rig.commissioning.session import Session
from instructmove_ros.rig.drivers.doctor import check_arms
from instructmove_ros.rig.drivers.realsense_devices import CameraIdentity
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.robot.snapshot import CameraImage
from sim_bridge.emulated.person import Person
from sim_bridge.emulated.sensor import DepthCamera, image_motion
from sim_bridge.renderer import Renderer
from support.bench_graph import BenchGraph, input_of
from support.emulation import Bench, emulated_config

SERIALS = {"overhead": "455", "left_wrist": "4051", "right_wrist": "4052", "wrist": "4050"}


class User:
    """Agrees to everything and answers from the truth, but for the keys in `script`.

    Such a key, alone or with its device, gives an answer, or a function that returns one.
    """

    def __init__(self, rig, script):
        self._rig, self._script = rig, script
        self._asked_at = 0
        self.rehearsal = None
        """It does the tasks."""

    def ask(self, question):
        key, since, self._asked_at = question.key, self._asked_at, len(self._rig.bench.states)
        answer = self._script.get(f"{key} {question.device}", self._script.get(key))
        self._answer = answer(self._rig) if callable(answer) else answer
        if question.kind == "task" and not self._answer:
            self.rehearsal.ask(question)
        else:
            self._answer = self._answer or self._truth(question, since)

    def reply(self):
        return self._answer or self.rehearsal.reply()

    def _truth(self, question, since):
        arms, state = self._rig.bench.arms.robot.arms, self._rig.bench.snapshot.state
        tips = {name: fingertips(arm, state[arm.span]) for name, arm in arms.items()}
        match question.key:
            case "which arm":
                return list(arms)[np.ptp(self._rig.bench.states[since:], axis=0)[::7].argmax()]
            case "table":
                return f"{tips[question.device][2] * 1000:.0f}"
            case "apart":
                return f"{np.linalg.norm(tips['left'] - tips['right']) * 1000:.0f}"
            case "jerk":
                return "no"
        # What the cameras should find is left to them.
        return "skip" if question.kind == "yes or no" else "yes"


class BenchRig:
    """The devices, and the `Graph` of the drivers that are running on them."""

    def __init__(
        self,
        folder,
        truth=None,
        size=(320, 240),
        rate=15,
        settings=(),
        firmware="1.8-6",
        arm_rate=60,
        robot="dual_piperx",
        **arms,
    ):
        self.folder, self.late, self.unplugged = folder, defaultdict(float), set()
        arms = emulated_config(robot=robot, rate=arm_rate, feedback_timeout=0.15, **arms).arms
        given = {"robot": robot, "arms": arms.model_dump(exclude_unset=True), **dict(settings)}
        given["cameras"] = {"resolution": list(size), "rate": rate} | given.get("cameras", {})
        given["emulation"] = {
            "poses": (truth or Poses()).model_dump(mode="json"),
            "firmware": firmware,
            "image_timeout": 0,
        }
        self.source = folder / "my_rig.yaml"
        self.source.write_text(yaml.safe_dump(given))
        self.bench = Bench(load_config(self.source))
        self.bench.step()
        sources = self.bench.config.cameras.sources
        self.wired = {name: input_of(each) or SERIALS[name] for name, each in sources.items()}
        """The serial, or other input, of the camera that is in each place."""
        self._colour_only = {self.wired[name] for name, each in sources.items() if not each.depth}
        self._person, self._seen = Person(), deque(maxlen=60)
        robot, rng = self.bench.arms.robot, np.random.default_rng(0)
        self._renderer = Renderer(robot, [], size, SimulationConfig(quality="fast"))
        self._sensors = {
            name: DepthCamera.behind_lens(camera, size, rng)
            for name, camera in robot.cameras.items()
        }

    def inject(self, faults):
        for device, fault in map(str.split, filter(None, faults.split(","))):
            if device == "person":
                self._person.inject(fault)
            elif device not in self.wired:
                self.bench.arms.inject(device, fault)
            elif fault == "swap_cameras":
                self.wired |= {
                    "left_wrist": self.wired["right_wrist"],
                    "right_wrist": self.wired["left_wrist"],
                }
            elif fault == "late":
                self.late[device] = 0.1
            else:
                (self.unplugged.add if fault == "unplug" else self.unplugged.discard)(device)

    def commission(self, script=()):
        """Does as the command does, and returns the logbook."""
        log, user = survey.new_logbook(self.source, "real"), User(self, dict(script))
        config = self.bench.config
        models = {
            source.serial or SERIALS[name]: camera_model(config, name)
            for name, source in config.cameras.sources.items()
            if source.uses_sdk
        }
        assign_serials(log, [CameraIdentity(model, s, "3.2") for s, model in models.items()])
        try:
            with self._running():
                survey.survey(log, log.config.arms, check_arms(log.config))
                survey.prepare(log, log.config.arms, Dialogue(log, user, self.bench.clock))
            while log.stage != "done" and not log.ending:
                log = self._launch(Logbook.checked(log.model_dump_json(), "logbook"), user)
        except InstructMoveError as error:
            log.ending = str(error)
        report.write_files(log, self.folder)
        return log

    def close(self):
        self._renderer.close()
        self.bench.close()

    @contextmanager
    def _running(self):
        ending = threading.Event()

        def run():
            while not ending.wait(self.bench.period):
                self.bench.step()

        (thread := threading.Thread(target=run, daemon=True)).start()
        try:
            yield
        finally:
            ending.set()
            thread.join(10)

    def _launch(self, log, user):
        report.write_files(log, self.folder)
        config = load_config(self.folder / report.PROPOSAL)
        robot = robot_of(config)
        with closing(BenchGraph(self, config, robot, leaders=log.stage != "measure")) as graph:
            monitor = RigMonitor(graph, robot, config, Backend.REAL, commands_arms=True)
            user.rehearsal = Rehearsal(graph, robot, self.inject, None)
            run_stage(Session(monitor, config, plan_path, log, user))
        self.bench.run(1)
        return log

    def step(self):
        self.bench.step()
        self._seen.append((self.bench.snapshot, self._person.step(self.bench.period)))

    def expose(self):
        """For each camera that is plugged in, by serial, a function that draws its picture."""
        moments = {n: -1 - round(self.late[n] / self.bench.period) for n in self.wired}
        return {
            serial: cache(partial(self._draw, n, *self._seen[max(moments[n], -len(self._seen))]))
            for n, serial in self.wired.items()
            if n not in self.unplugged
        }

    def _draw(self, place, snapshot, person):
        clean = self._renderer.draw(snapshot, [place], person).images[place]
        if self.wired[place] in self._colour_only:
            clean = CameraImage(clean.color)
        motion = image_motion(self.bench.arms.robot, place, snapshot)
        return self._sensors[place].expose(clean, motion)
