"""Commissions the emulated arms of a `Bench`, with rendered pictures and a user who sees the truth.

The drivers, the guard and the watcher's checks are the real ones, joined by messages in memory.
"""

import threading
from collections import defaultdict, deque
from contextlib import closing, contextmanager, suppress
from functools import cache, partial

import numpy as np
import yaml

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import Poses, SimulationConfig, load_config, robot_of
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.rig.commissioning import report, survey
from instructmove_ros.rig.commissioning.dialogue import Dialogue
from instructmove_ros.rig.commissioning.logbook import Logbook
from instructmove_ros.rig.commissioning.margins import fingertips
from instructmove_ros.rig.commissioning.rehearsal import Rehearsal
from instructmove_ros.rig.commissioning.routine import run_stage
from instructmove_ros.rig.commissioning.session import Session
from instructmove_ros.rig.drivers.doctor import check_arms
from instructmove_ros.rig.drivers.follower import Follower
from instructmove_ros.rig.drivers.passive_arm import PassiveArm
from instructmove_ros.rig.drivers.realsense_devices import CameraIdentity
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.watching.guard import MotionGuard
from instructmove_ros.rig.watching.reports import WatcherReports, obstacles_message
from instructmove_ros.rig.watching.table_watch import TableWatch
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from sim_bridge.emulated.noise import D405, D455, SensorNoise
from sim_bridge.emulated.person import Person
from sim_bridge.renderer import Renderer
from support.emulation import ARMS, Bench, emulated_config

SERIALS = {"overhead": "455", "left_wrist": "4051", "right_wrist": "4052"}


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
                return ARMS[np.ptp(self._rig.bench.states[since:], axis=0)[[0, 7]].argmax()]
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
        **arms,
    ):
        self.folder, self.late, self.unplugged = folder, defaultdict(float), set()
        self.wired = dict(SERIALS)
        """The serial of the camera that is in each place."""
        arms = emulated_config(rate=arm_rate, feedback_timeout=0.15, **arms).arms
        given = {"arms": arms.model_dump(exclude_unset=True), **dict(settings)}
        given["cameras"] = {"resolution": list(size), "rate": rate} | given.get("cameras", {})
        given["emulation"] = {
            "poses": (truth or Poses()).model_dump(mode="json"),
            "firmware": firmware,
        }
        self.source = folder / "my_rig.yaml"
        self.source.write_text(yaml.safe_dump(given))
        self.bench = Bench(load_config(self.source))
        self.bench.step()
        self._person, self._seen = Person(), deque(maxlen=60)
        robot, rng = self.bench.arms.robot, np.random.default_rng(0)
        self._renderer = Renderer(robot, [], size, SimulationConfig())
        self._noise = {
            name: SensorNoise(D405 if camera.arm else D455, size, rng)
            for name, camera in robot.cameras.items()
        }

    def inject(self, faults):
        for device, fault in map(str.split, filter(None, faults.split(","))):
            if device == "person":
                self._person.inject(fault)
            elif device not in SERIALS:
                self.bench.arms.inject(device, fault)
            elif fault == "swap_cameras":
                self.wired |= {"left_wrist": "4052", "right_wrist": "4051"}
            elif fault == "late":
                self.late[device] = 0.1
            else:
                (self.unplugged.add if fault == "unplug" else self.unplugged.discard)(device)

    def commission(self, script=()):
        """Does as the command does, and returns the logbook."""
        log, user = survey.new_logbook(self.source, "real"), User(self, dict(script))
        models = {serial: "D405" if len(serial) == 4 else "D455" for serial in SERIALS.values()}
        survey.assign_serials(log, [CameraIdentity(m, s, "3.2") for s, m in models.items()])
        try:
            with self._running():
                survey.survey(log, log.config.arms, check_arms(log.config.arms))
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
        robot = robot_of(config.poses)
        with closing(_Drivers(self, config, robot, leaders=log.stage != "measure")) as graph:
            monitor = RigMonitor(graph, robot, config, Backend.REAL, commands_arms=True)
            user.rehearsal = Rehearsal(graph, self.inject, None)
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
        clean, noise = (
            self._renderer.draw(snapshot, [place], person).images[place],
            self._noise[place],
        )
        depth = noise.depth(clean.depth) // (1 if place == "overhead" else 10)
        return CameraImage(noise.color(clean.color), depth.astype(np.uint16))


class _Drivers:
    """One launch's `Graph`. A picture is drawn only when it is read."""

    def __init__(self, rig, config, robot, leaders):
        self._rig, self._bench, self._config, self._robot = rig, rig.bench, config, robot
        self._queues, self._guards, self._ticks = defaultdict(dict), {}, 0
        self._watch = TableWatch(robot, calibrated=False)
        for name in ARMS:
            driver = self._bench.followers[name] = Follower(name, config, self._bench.clock)
            heard = WatcherReports(lambda topic, name=name: self.receive(topic, 30, name), config)
            self._guards[name] = MotionGuard(driver, heard, config.limits.command_timeout)
            bus = getattr(config.arms.buses, f"{name}_leader")
            if leaders:
                self._bench.listeners[name] = PassiveArm(config.arms, bus, self._bench.clock)

    def close(self):
        for drivers in (self._bench.followers, self._bench.listeners):
            while drivers:
                drivers.popitem()[1].bus.close()

    def pause(self):
        for _ in range(round(1 / 30 / self._bench.period)):
            self._step()
        self._ticks += 1
        if self._ticks % (30 // self._config.cameras.rate) == 0:
            self._expose()
        for name, guard in self._guards.items():
            health = guard.health()
            if health.values["holding"] or self._ticks % 3 == 0:
                data = messages.diagnostics(0, f"/{name}_arm", *vars(health).values())
                self._publish(interface.DIAGNOSTICS, data)
        return self._bench.now, self._bench.snapshot.stamp

    def receive(self, topic, depth, reader=""):
        queue = self._queues[topic.name].setdefault((topic, reader), deque(maxlen=depth))
        taken = [data() if callable(data) else data for data in queue]
        queue.clear()
        return taken

    def send(self, topic, data):
        message, name = messages.decode(topic, data), topic.name.split("/")[0]
        if name == "emulator":
            self._bench.arms.hands[message.name[0].split("_")[0]] = message.position.copy()
            return
        with suppress(InstructMoveError):
            self._guards[name].command(message.name, message.position, 0, message.header.frame_id)

    def call(self, service, answered):
        for guard in self._guards.values():
            answered(True, getattr(guard, service)())

    def advertise(self, *topics):
        pass

    def get_name(self):
        return "commissioner"

    def get_namespace(self):
        return "/"

    def publishers_of(self, topic):
        return 1

    subscribers_of = publishers_of

    def _publish(self, topic, data):
        for queue in self._queues[topic.name].values():
            queue.append(data)

    def _step(self):
        for guard in self._guards.values():
            guard.update(self._bench.now, self._bench.snapshot.stamp)
        self._rig.step()
        for name, arm in self._robot.arms.items():
            streams = {interface.joint_states(name): self._bench.readings[name]}
            if listener := self._bench.listeners.get(name):
                streams[interface.leader_states(name)] = listener.step()[0]
            for topic, readings in streams.items():
                for each in readings:
                    data = messages.joints(
                        each.stamp, arm.joint_names, each.position, each.velocity
                    )
                    self._publish(topic, data)
                readings.clear()

    def _expose(self):
        stamp, images = self._bench.snapshot.stamp, self._rig.expose()
        for name, source in self._config.cameras.sources.items():
            if (image := images.get(source.serial)) is None:
                continue
            intrinsics = self._robot.cameras[name].intrinsics(self._config.cameras.resolution)
            self._publish(
                interface.camera_info(name), messages.camera_info(stamp, name, intrinsics)
            )
            for topic, kind in ((interface.color(name), "color"), (interface.depth(name), "depth")):
                self._publish(topic, partial(_message, stamp, name, image, kind))
            if name == "overhead" and self._ticks % 6 == 0:
                self._look_for_hands(stamp, image())

    def _look_for_hands(self, stamp, image):
        buses = [follower.bus for follower in self._bench.followers.values()]
        if all(bus.feedback.history for bus in buses):
            state, velocity = np.hstack([(b.measured.position, b.measured.velocity) for b in buses])
            hazard = self._watch.check(Snapshot(stamp, state, velocity, {}, {"overhead": image}))
            boxes = self._watch.obstacles.boxes
            self._publish(interface.OBSTACLES, obstacles_message(stamp, boxes))
            self._publish(interface.HAZARD, messages.header(stamp, hazard or ""))


def _message(stamp, camera, image, kind):
    return messages.image(stamp, camera, getattr(image(), kind))
