"""A PiperX controller, as its CAN protocol and its users' reports describe it.

It is written from the protocol's byte layout and shares no code with piper_sdk.
"""

import struct
from collections.abc import Iterator
from typing import Literal

import numpy as np

from instructmove_ros.geometry import Array
from sim_bridge.emulated.can_bus import Frame

Drive = Literal["hold", "sink", "fall"]

_STANDBY, _CAN, _TEACH = 0, 1, 2
_EMERGENCY_STOP, _PAST_LIMIT, _JOINT_FAULT = 1, 4, 9
_MILLIDEGREES = 1000 * 180 / np.pi
_RANGE_ROUNDING = np.radians(0.1)  # The unit in which ranges are reported.
_POSITION_SPEED, _POSITION_ACCELERATION = 3.0, 5.0
_TRIP_SPEED = 4.0  # rad/s. The real threshold is unknown; reports say that fast following trips.
_LATE_STEP, _CATCHING_UP = 0.05, 0.5  # Seconds.
_FULL_SQUEEZE = 0.013  # Metres inside an object at which the fingers' servos saturate.
_IGNORE_AFTER_TEACHING = 0.3  # Seconds for which joint targets are ignored.
_SWITCHES_MODE_SAFELY = (1, 8, 6)


class Firmware:
    """One arm's controller. From frames and measurements, it sets `drive` and `setpoint`."""

    def __init__(self, version: str, position: Array, ranges: Array, *, enabled: bool) -> None:
        """An arm that has just been switched on is not `enabled`; an earlier run leaves it so."""
        self.version = version
        self.ranges = ranges.copy()
        self.stroke = 100
        self.id_offset = 0
        self.leader_role = self.quiet_when_still = False
        self.powered, self.enabled, self.gripper_enabled = True, enabled, enabled
        self.gripper_errors, self.gripper_stuck, self.gripper_hot = 0, False, False
        self.glitches = 0
        """How many of the next reports have zeros for every reading."""
        self.mode, self.condition, self.teach_status = _STANDBY, 0, 0
        self.following = False
        self.position, self.velocity = position.copy(), np.zeros(7)
        self.target, self.setpoint = position.copy(), position.copy()
        self._speed, self._speed_share = np.zeros(6), 1.0
        self._enables_needed, self._ignore_for, self._cycle = 1, 0.0, 0
        self._limp, self._effort, self._catching_up = False, 0, 0.0

    @property
    def drive(self) -> Drive:
        if not (self.powered and self.enabled) or self._limp:
            return "fall"
        return "sink" if self.condition == _EMERGENCY_STOP else "hold"

    def press_button(self) -> None:
        self.mode, self.teach_status = _TEACH, 2 if self.teach_status == 1 else 1

    def emergency_stop(self) -> None:
        self.condition = _EMERGENCY_STOP

    def trip(self) -> None:
        """Trips a joint, which freezes the arm where it is."""
        self.condition, self.setpoint = _JOINT_FAULT, self.position.copy()

    def reset(self) -> None:
        self.enabled = self.gripper_enabled = self.following = self._limp = False
        self.mode, self.condition, self.teach_status = _STANDBY, 0, 0
        self._enables_needed = 2

    def receive(self, frame_id: int, data: bytes) -> list[Frame]:
        """Acts on one frame from the host, and returns the replies."""
        if not self.powered or self.leader_role or len(data) != 8:
            return []
        if frame_id == 0x150 and data[0]:
            self.emergency_stop() if data[0] == 1 else self.reset()
        elif frame_id == 0x151:
            self._set_mode(data)
        elif frame_id in (0x155, 0x156, 0x157) and self._ignore_for <= 0:
            first = 2 * (frame_id - 0x155)
            self._set_targets(slice(first, first + 2), np.array(struct.unpack(">ii", data)))
        elif frame_id == 0x159:
            self._command_gripper(data)
        elif frame_id == 0x471:
            if data[1] == 2:
                self._enables_needed -= 1
            self.enabled = data[1] == 2 and self._enables_needed <= 0
        return self._replies(frame_id, data)

    def update(self, position: Array, velocity: Array, period: float) -> None:
        """Takes the measured state (7,), and advances the setpoint by `period` seconds."""
        self.position, self.velocity = position, velocity
        self._ignore_for -= period
        # A starved emulator gets many targets at once. The rush that follows is not the host's.
        self._catching_up = _CATCHING_UP if period > _LATE_STEP else self._catching_up - period
        if self.drive != "hold" or self.teach_status == 1:
            self.setpoint, self._speed = position.copy(), np.zeros(6)
        elif self.mode == _CAN and self.condition in (0, _PAST_LIMIT):
            wanted = np.clip(self.target[:6], *self.ranges.T)
            joints = wanted if self.following else self._smoothed(wanted, period)
            self.setpoint = np.append(joints, self.target[6])
            too_fast = np.abs(velocity[:6]).max() > _TRIP_SPEED
            if self.following and too_fast and self._catching_up <= 0:
                self.trip()

    def report(self) -> Iterator[Frame]:
        """One cycle of frames: a follower's feedback, or a leader's commands."""
        if not self.powered or (self.quiet_when_still and not self.velocity.any()):
            return
        position = np.zeros(7) if self.glitches else self.position
        self.glitches = max(self.glitches - 1, 0)
        angles = np.rint(position[:6] * _MILLIDEGREES).astype(int).reshape(3, 2).tolist()
        opening = round(position[6] * 1e6) if self.stroke else 0
        if self.leader_role:
            yield 0x151, bytes([_CAN, 1, 100, 0xAD, 0, 0, 0, 0])
            yield from ((0x155 + n, struct.pack(">ii", *pair)) for n, pair in enumerate(angles))
            yield 0x159, struct.pack(">iHBB", opening, 1000, 1, 0)
            return
        base = 0x2A1 + self.id_offset
        moving = self._ignore_for <= 0 and np.abs(self.target - self.position)[:6].max() > 0.01
        yield base, bytes([self.mode, self.condition, 1, self.teach_status, bool(moving), 0, 0, 0])
        # The flange pose is for the standard Piper, so nothing reads it. It only loads the bus.
        yield from ((base + n, bytes(8)) for n in (1, 2, 3))
        yield from ((base + 4 + n, struct.pack(">ii", *pair)) for n, pair in enumerate(angles))
        load = np.clip((self.setpoint[6] - self.position[6]) / _FULL_SQUEEZE, -1, 1)
        effort = round(load * self._effort) if self.gripper_enabled else 0
        bits = 0x80 | 0x40 * self.gripper_enabled | self.gripper_errors
        yield base + 7, struct.pack(">ihBB", opening, effort, bits, 0)
        for motor, speed in enumerate(np.clip(self.velocity[:6] * 1000, -32000, 32000).tolist()):
            yield 0x251 + motor, struct.pack(">hhi", round(speed), 0, 0)
            if self._cycle % 5 == 0:
                status = 0x40 if self.enabled else 0
                yield 0x261 + motor, struct.pack(">HhbBH", 240, 35, 30, status, 0)
        self._cycle += 1

    def _set_targets(self, joints: slice, counts: Array) -> None:
        self.target[joints] = angles = counts / _MILLIDEGREES
        outside = np.abs(angles - np.clip(angles, *self.ranges[joints].T)).max()
        if outside > _RANGE_ROUNDING and not self.condition:
            self.condition = _PAST_LIMIT  # It stays until a reset, as some owners report.

    def _command_gripper(self, data: bytes) -> None:
        opening, effort, code = struct.unpack_from(">iHB", data)
        if code & 2 and not self.gripper_hot:
            self.gripper_errors = 0
        self.gripper_enabled = bool(code & 1) and not self.gripper_errors
        if self.gripper_enabled and self.stroke:
            self.target[6], self._effort = np.clip(opening / 1e6, 0, self.stroke / 1000), effort

    def _set_mode(self, data: bytes) -> None:
        if data[0] != _CAN or self.teach_status == 1:
            return
        following = data[3] == 0xAD
        version = tuple(map(int, self.version.replace("-", ".").split(".")))
        leaves_mode = (self.following or self.mode == _TEACH) and not following
        if leaves_mode and version < _SWITCHES_MODE_SAFELY:
            self._limp = True
        if self.mode == _TEACH:
            self.target, self._ignore_for = self.position.copy(), _IGNORE_AFTER_TEACHING
        self.mode, self.teach_status = _CAN, 0
        self.following, self._speed_share = following, data[2] / 100

    def _smoothed(self, wanted: Array, period: float) -> Array:
        error, change = wanted - self.setpoint[:6], _POSITION_ACCELERATION * period
        distance = np.abs(error)
        braking = np.minimum(np.sqrt(_POSITION_ACCELERATION * distance), distance / period)
        speed = np.sign(error) * np.minimum(braking, _POSITION_SPEED * self._speed_share)
        self._speed = np.clip(speed, self._speed - change, self._speed + change)
        return self.setpoint[:6] + self._speed * period

    def _replies(self, frame_id: int, data: bytes) -> list[Frame]:
        if frame_id == 0x4AF:
            # Hardware, motor batch, node type, version, production date and node number.
            version = f"S-V{self.version}".encode()
            fields = b"H-V1.2-1", b"10", b"ARM_MC", version, b"260716", b"15"
            text = struct.pack("8s8x2s14x6s22x8s6s2x2s10x", *fields)
            return [(0x4AF, text[start : start + 8]) for start in range(0, len(text), 8)]
        if frame_id == 0x472 and data[1] == 1 and 1 <= data[0] <= 6:
            lower, upper = np.rint(np.degrees(self.ranges[data[0] - 1]) * 10).astype(int)
            return [(0x473, struct.pack(">BhhHB", data[0], upper, lower, 3000, 0))]
        if frame_id == 0x477 and data[0] == 4:
            return [(0x47E, bytes([100, self.stroke, 1, 0, 0, 0, 0, 0]))]
        return []
