"""The node that runs the emulated rig, and the camera driver, since software cameras are visible
only inside their own process."""

import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from instructmove_ros import clock, interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    EMULATOR_ARGUMENTS,
    parse_bool,
    parse_config,
    parse_run,
)
from instructmove_ros.nodes.cameras import CameraPublishers
from instructmove_ros.rig.calibration.board import board_surface
from instructmove_ros.rig.health import WARN, Health
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.tasks.spec import SceneObject, Spec
from sim_bridge.emulated.arms import EmulatedArms
from sim_bridge.emulated.cameras import SoftwareCameras
from sim_bridge.emulated.person import Person
from sim_bridge.emulated.render_thread import RenderThread
from sim_bridge.world import Simulation

_MAX_STEP = 0.1  # Seconds. After a longer stall, emulated time falls behind instead.


class Emulator(BaseNode):
    """Steps the emulated arms in real time, and publishes the cameras and the true objects."""

    default_name = "emulator"

    def __init__(self) -> None:
        super().__init__()
        sys.setswitchinterval(0.001)  # So that drawing does not hold up the buses.
        values = self.arguments(EMULATOR_ARGUMENTS) | {"backend": "emulated"}
        self._config, run, board = (
            parse_config(values),
            parse_run(values),
            parse_bool(values, "board"),
        )
        first = next(run.assignments())
        self._objects: tuple[SceneObject, ...] = () if board else first.spec.objects
        leaders = parse_bool(values, "leaders")
        self._arms = EmulatedArms(self._config, self._objects, leaders=leaders)
        robot = self._arms.robot
        self._cameras = SoftwareCameras(robot, self._config)
        fixtures = [board_surface()] if board else []
        self._renderer = RenderThread(robot, self._config, self._cameras, fixtures)
        self._driver = CameraPublishers(
            self, self._config, self._cameras.context, self._cameras.devices
        )
        self._person = Person()
        self._builder = ThreadPoolExecutor(1)
        self._next: tuple[Spec, Future[Simulation]] | None = None
        self._counted = time.monotonic(), 0

        self.advertise(interface.OBJECTS, interface.SCENE)
        self.subscribe(interface.SPEC, self._on_spec)
        self._hands = {
            name: self.inbox(interface.emulated_hand(name), 1) for name in robot.arms if leaders
        }
        usage = ParameterDescriptor(description="Devices and faults, such as 'left bus_off'.")
        self._inject(self.declare_parameter("inject", "", usage).value)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.get_logger().info(self._rates())

    def run(self) -> None:
        # The first drawing holds up the whole process, so the arms start only once it is done.
        self._renderer.show(self._objects, self._arms.scene.snapshot(clock.now()))
        self.wait_for(self._has_drawn, 60, lambda: "the emulated cameras have drawn nothing")
        last = objects_due = time.monotonic()
        unanswered = None
        for now in self.ticks(1 / self._config.arms.rate):
            self._renderer.check()
            self._move_hands()
            unanswered = self._change_scene() or unanswered
            snapshot = self._arms.step(min(max(now - last, 1e-4), _MAX_STEP), clock.now())
            self._renderer.show(self._objects, snapshot, self._person.step(now - last))
            last = now
            if unanswered and self._renderer.shown is self._objects:
                self.send(interface.SCENE, messages.header(snapshot.stamp, unanswered.name))
                unanswered = None
            if self._objects and now >= objects_due:
                objects_due = max(objects_due + 1 / CONTROL_RATE, now)
                data = messages.objects(snapshot.stamp, self._objects, snapshot.objects)
                self.send(interface.OBJECTS, data)

    def health(self) -> Health:
        cameras, (since, frames) = self._driver.health(), self._counted
        if (elapsed := time.monotonic() - since) > 0.5:
            self._counted = since + elapsed, self._renderer.frames
            drawn, wanted = self._renderer.frames - frames, self._config.cameras.rate * elapsed
            if not cameras.level and drawn + 1 < 0.9 * wanted:
                text = "the cameras cannot keep up; lower emulation.resolution or camera_rate"
                return Health(WARN, text)
        return cameras if cameras.level else Health(cameras.level, self._rates(), cameras.values)

    def close(self) -> None:
        self._renderer.close()
        self._driver.close()
        self._cameras.close()
        self._arms.close()

    def _has_drawn(self) -> bool:
        self._renderer.check()
        return self._renderer.frames > 0

    def _rates(self) -> str:
        cameras = self._config.cameras
        return "emulating arms at {} Hz (real: 200) and {}x{} cameras at {} Hz".format(
            self._config.arms.rate, *cameras.resolution, cameras.rate
        )

    def _on_spec(self, data: bytes) -> None:
        spec = Spec.from_json(messages.decode(interface.SPEC, data).data)
        self._next = spec, self._builder.submit(self._arms.build_scene, spec.objects)

    def _change_scene(self) -> Spec | None:
        """Swaps in the next scene once it is built, and returns its spec. The arms stay put."""
        if self._next is None or not self._next[1].done():
            return None
        (spec, built), self._next = self._next, None
        try:
            self._arms.replace_scene(built.result())
        except InstructMoveError as error:
            self.warn_throttled(f"refused a spec: {error}")
            return None
        self._objects = spec.objects
        return spec

    def _move_hands(self) -> None:
        for name, inbox in self._hands.items():
            topic, names = interface.emulated_hand(name), self._arms.robot.arms[name].joint_names
            for data in inbox.take():
                self._arms.hands[name], _ = messages.read_joints(topic, data, names)

    def _inject(self, faults: str) -> None:
        for text in filter(str.strip, faults.split(",")):
            device, _, fault = text.strip().partition(" ")
            devices = [*self._arms.firmware, *self._arms.robot.cameras, "person"]
            devices += ["board"] if self._renderer.fixtures else []
            if (device := choose("device", device, devices)) == "person":
                self._person.inject(fault)
            elif device == "board":
                choose("action", fault, ("remove",))
                self._renderer.fixtures = ()
            else:
                owner = self._arms if device in self._arms.firmware else self._cameras
                owner.inject(device, fault)

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "inject":
                    self._inject(str(parameter.value))
        except InstructMoveError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def main() -> None:
    run_node(Emulator)


if __name__ == "__main__":
    main()
