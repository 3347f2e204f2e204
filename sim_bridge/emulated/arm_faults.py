"""The faults that an emulated arm can be given, by name."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sim_bridge.emulated.can_bus import DeviceBus
from sim_bridge.emulated.firmware import Firmware
from sim_bridge.emulated.joints import HEAVY_SAG, Joints

_SLIP = np.radians(20)  # The least that owners report.


@dataclass
class Device:
    """One emulated arm."""

    firmware: Firmware
    joints: Joints
    bus: DeviceBus


_Fault = Callable[[Device], None]


def _setter(**values: object) -> _Fault:
    return lambda device: vars(device.firmware).update(values)


def _power_on(device: Device) -> None:
    device.firmware.reset()
    device.firmware.powered = True


def _slip(channel: int) -> _Fault:
    return lambda device: np.put(device.joints.slip, channel, _SLIP)


def _wrong_zero(channel: int, reading: float) -> _Fault:
    return lambda device: np.put(device.joints.zeros, channel, reading)


def _standard_piper(device: Device) -> None:
    device.firmware.ranges[3:5] = np.radians([(-100, 100), (-70, 70)])


FAULTS: dict[str, _Fault] = {
    "bus_off": lambda device: setattr(device.bus, "off", True),
    "bus_on": lambda device: vars(device.bus).update(off=False, sends=True),
    "adapter_stops_sending": lambda device: setattr(device.bus, "sends", False),
    "power_off": _setter(powered=False),
    "power_on": _power_on,
    "emergency_stop": lambda device: device.firmware.emergency_stop(),
    "trip": lambda device: device.firmware.trip(),
    "press_button": lambda device: device.firmware.press_button(),
    "replay_drag": _setter(mode=2, teach_status=3, condition=12),
    "left_following": _setter(mode=1, following=True),
    "shifted_ids": _setter(id_offset=0x100),
    "bad_limits": _setter(ranges=np.radians(np.full((6, 2), -0.1))),
    "standard_piper": _standard_piper,
    "quiet_when_still": _setter(quiet_when_still=True),
    "glitch": _setter(glitches=3),
    "heavy_sag": lambda device: setattr(device.joints, "sag", HEAVY_SAG),
    "slip": _slip(4),
    **{f"slip_joint{n + 1}": _slip(n) for n in range(6)},
    "lost_zero": _wrong_zero(1, np.radians(217.5)),
    "reversed_joint": lambda device: np.put(device.joints.signs, 4, -1),
    "no_stroke": _setter(stroke=0),
    "stroke_70": _setter(stroke=70),
    "gripper_fault": _setter(gripper_errors=0x22, gripper_enabled=False),
    "gripper_hot": _setter(gripper_errors=0x02, gripper_enabled=False, gripper_hot=True),
    "gripper_stuck": _setter(gripper_stuck=True),
    "gripper_zero": _wrong_zero(6, -0.004),
    "short_handle": lambda device: np.put(device.joints.signs, 6, 0.7),
}
