"""A session's `Graph` over the real drivers, guard and hand check, on a `BenchRig` in memory."""

from collections import defaultdict, deque
from contextlib import suppress
from functools import partial

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.streams import image_topics
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers.follower import Follower
from instructmove_ros.rig.drivers.piper_listener import PiperListener
from instructmove_ros.rig.watching.guard import MotionGuard
from instructmove_ros.rig.watching.reports import WatcherReports, obstacles_message
from instructmove_ros.rig.watching.table_watch import TableWatch
from instructmove_ros.robot.snapshot import Snapshot


def input_of(source):
    return source.serial or source.device or source.topic


class BenchGraph:
    """One launch's `Graph`. A picture is drawn only when it is read."""

    def __init__(self, rig, config, robot, leaders):
        self._rig, self._bench, self._config, self._robot = rig, rig.bench, config, robot
        self._queues, self._guards, self._ticks = defaultdict(dict), {}, 0
        self._watch = robot.table_camera and TableWatch(
            robot, calibrated=False, trusts_joints=False
        )
        for name in robot.arms:
            driver = self._bench.followers[name] = Follower(name, config, self._bench.clock)
            heard = WatcherReports(lambda topic, name=name: self.receive(topic, 30, name), config)
            self._guards[name] = MotionGuard(driver, heard, config.limits.command_timeout)
            bus = config.arms.buses[f"{name}_leader"]
            if leaders and config.arms.leaders:
                self._bench.listeners[name] = PiperListener(config.arms, bus, self._bench.clock)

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
            if (image := images.get(input_of(source))) is None:
                continue
            camera = self._robot.cameras[name]
            intrinsics = camera.intrinsics(self._config.cameras.resolution)
            self._publish(
                interface.camera_info(name), messages.camera_info(stamp, name, intrinsics)
            )
            for topic, kind in zip(image_topics(camera)[:-1], ("color", "depth"), strict=False):
                self._publish(topic, partial(_message, stamp, name, image, kind))
            if camera is self._robot.table_camera and self._ticks % 6 == 0:
                self._look_for_hands(stamp, {name: image()})
        if not self._watch:
            self._publish(interface.OBSTACLES, obstacles_message(stamp, []))
            self._publish(interface.HAZARD, messages.header(stamp, ""))

    def _look_for_hands(self, stamp, images):
        buses = [follower.bus for follower in self._bench.followers.values()]
        if all(bus.feedback.history for bus in buses):
            state, velocity = np.hstack([(b.measured.position, b.measured.velocity) for b in buses])
            hazard = self._watch.check(Snapshot(stamp, state, velocity, {}, images))
            boxes = self._watch.obstacles.boxes
            self._publish(interface.OBSTACLES, obstacles_message(stamp, boxes))
            self._publish(interface.HAZARD, messages.header(stamp, hazard or ""))


def _message(stamp, camera, image, kind):
    return messages.image(stamp, camera, getattr(image(), kind))
