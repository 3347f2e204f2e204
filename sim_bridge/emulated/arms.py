"""Four emulated arms on their buses: two followers that are bodies in MuJoCo, and two leaders
that are wherever a hand holds them."""

from collections.abc import Callable, Sequence

import numpy as np

from instructmove_ros.config import Config, robot_of
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject
from sim_bridge.emulated.can_bus import DeviceBus, Frame
from sim_bridge.emulated.firmware import Firmware
from sim_bridge.world import Simulation

_DAMPING = {"hold": None, "sink": 0.5, "fall": 0.004}  # N m s/rad, for each N m that a motor has.


def _setter(**values: object) -> Callable[[Firmware, DeviceBus], None]:
    return lambda firmware, _: vars(firmware).update(values)


def _power_on(firmware: Firmware, _: DeviceBus) -> None:
    firmware.reset()
    firmware.powered = True


_FAULTS: dict[str, Callable[[Firmware, DeviceBus], None]] = {
    "bus_off": lambda _, bus: setattr(bus, "off", True),
    "bus_on": lambda _, bus: setattr(bus, "off", False),
    "power_off": _setter(powered=False),
    "power_on": _power_on,
    "emergency_stop": lambda firmware, _: firmware.emergency_stop(),
    "trip": lambda firmware, _: firmware.trip(),
    "press_button": lambda firmware, _: firmware.press_button(),
    "left_following": _setter(mode=1, following=True),
    "shifted_ids": _setter(id_offset=0x100),
    "bad_limits": _setter(ranges=np.radians(np.full((6, 2), -0.1))),
    "no_stroke": _setter(stroke=0),
    "quiet_when_still": _setter(quiet_when_still=True),
}


class EmulatedArms:
    """The emulated arms and their buses: `left`, `right`, `left_leader` and `right_leader`."""

    def __init__(self, config: Config, objects: Sequence[SceneObject], *, leaders: bool) -> None:
        self.robot = robot_of(config.emulation.poses)
        self.scene = Simulation(self.robot, objects, self.robot.home)
        self.hands = {name: arm.home.copy() for name, arm in self.robot.arms.items()}
        """Where each leader is held."""
        self.firmware: dict[str, Firmware] = {}
        self.buses: dict[str, DeviceBus] = {}
        self.on_host_frame: Callable[[str, Frame], None] = lambda *_: None
        self._remainder = 0.0  # The fraction of a physics step that is still to run.
        wiring, version = config.arms.wiring, config.emulation.firmware
        for name, arm in self.robot.arms.items():
            ranges = np.column_stack([arm.chain.lower, arm.chain.upper])
            self.firmware[name] = Firmware(version, arm.home, ranges)
            self.buses[name] = _open_bus(getattr(config.arms.buses, name))
            if leaders or wiring == "shared_bus":
                leader = self.firmware[f"{name}_leader"] = Firmware(version, arm.home, ranges)
                leader.leader_role = wiring != "teach_button"
                leader.press_button()
                channel = getattr(config.arms.buses, f"{name}_leader")
                self.buses[f"{name}_leader"] = (
                    self.buses[name] if wiring == "shared_bus" else _open_bus(channel)
                )

    def inject(self, arm: str, fault: str) -> None:
        """Causes one of `_FAULTS`."""
        arm = choose("arm", arm, self.firmware)
        _FAULTS[choose("arm fault", fault, _FAULTS)](self.firmware[arm], self.buses[arm])

    def replace_scene(self, scene: Simulation) -> None:
        """Swaps in new objects, around arms that stay exactly as they are."""
        scene.copy_arms_from(self.scene)
        self.scene = scene

    def step(self, period: float, stamp: int) -> Snapshot:
        """Take the hosts' frames, let `period` seconds pass, and report as at `stamp`."""
        self._receive(stamp)
        before = self.scene.snapshot(stamp)
        for name, arm in self.robot.arms.items():
            follower = self.firmware[name]
            follower.update(before.state[arm.span], before.velocity[arm.span], period)
            self.scene.set_power(arm, _DAMPING[follower.drive])
        self._remainder += period / self.scene.timestep
        steps, self._remainder = divmod(self._remainder, 1)
        setpoints = np.concatenate([self.firmware[name].setpoint for name in self.robot.arms])
        self.scene.advance(setpoints, int(steps))
        snapshot = self.scene.snapshot(stamp)
        for name, arm in self.robot.arms.items():
            self._report(name, snapshot.state[arm.span], snapshot.velocity[arm.span], stamp)
            if leader := self.firmware.get(f"{name}_leader"):
                held = self.hands[name].copy()
                self._report(f"{name}_leader", held, (held - leader.position) / period, stamp)
        return snapshot

    def close(self) -> None:
        for bus in self.buses.values():
            bus.close()

    def _receive(self, stamp: int) -> None:
        for name, bus in self.buses.items():
            if bus is self.buses.get(name.removesuffix("_leader")) and name.endswith("_leader"):
                continue
            for frame in bus.receive():
                self.on_host_frame(name, frame)
                bus.send(self.firmware[name].receive(*frame), stamp / NANOSECONDS)

    def _report(self, name: str, position: Array, velocity: Array, stamp: int) -> None:
        firmware, bus = self.firmware[name], self.buses[name]
        firmware.position, firmware.velocity = position, velocity
        frames = list(firmware.report())
        bus.send(frames, stamp / NANOSECONDS)
        follower = name.removesuffix("_leader")
        if follower != name and bus is self.buses[follower] and not bus.off:
            for frame in frames:
                self.firmware[follower].receive(*frame)


def _open_bus(name: str) -> DeviceBus:
    try:
        return DeviceBus(name)
    except OSError:
        raise InstructMoveError(
            "an emulated rig is already running here; end it, or set namespace:="
        ) from None
