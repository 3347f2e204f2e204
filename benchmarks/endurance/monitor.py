"""Judges what the emulated followers were sent and what they did. It imports none of the product.

Its limits come from config/rig.yaml and the URDF, and it decodes the frames itself.
"""

import struct
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

ARMS = ("left", "right")
CHECKS = ("position", "speed", "acceleration", "pace", "jump", "power", "sag", "table", "grip")

_ROOT = Path(__file__).parents[2]
_CONFIG = yaml.safe_load((_ROOT / "config/rig.yaml").read_text())
PERIOD = 1 / 50  # Of the emulated arms, unless a configuration sets another rate.

_RADIAN, _METRE = 1000 * 180 / np.pi, 1e6  # In the protocol's counts.
_GRIPPER_ACCELERATION = 4.0
# A loop that never makes up for lost time can be this many periods early: one since a frame may
# leave anywhere in its period, half after a late start, and one for the frame itself.
_EARLY = 2.5
# The servos lag by 40 ms. Left without targets, they have slowed after one lag, and stopped after
# five. From then on a target that goes on at its old speed is a leap from rest.
_SLOWED, _STOPPED = 0.04, 0.2
_SETTLING, _SAG = 1.0, 0.05  # Seconds under one target, and radians from it after those.
_SQUEEZE, _SLACK = 0.005, 0.002  # Metres by which a target is inside the fingers.
_TOUCH = 1.0  # Newtons.


class _Targets:
    """The successive targets of some joints."""

    def __init__(self, ranges: np.ndarray, speed: float, acceleration: float, unit: float) -> None:
        self._ranges, self._rounding = ranges, 2 / unit
        self._longest, self._change = speed * PERIOD, acceleration * PERIOD**2
        self._near = self._change / 3  # For a target that is a measurement.
        self.target: np.ndarray | None = None
        self.step = np.zeros(len(ranges))
        self.time = self._gap = self._credit = 0.0
        self._owes_rest = False

    def add(self, target: np.ndarray, time: float, actual: np.ndarray, *, blocked: bool) -> list:
        """The checks that it breaks. A `blocked` gripper is not moved by any narrower target."""
        # A folded arm rests outside its ranges, so its first target is the nearest inside them.
        last = np.clip(actual, *self._ranges.T) if self.target is None else self.target
        step, gap = target - last, time - self.time
        change = self._change + self._rounding
        smooth, from_rest = (np.abs(s).max() <= change for s in (step - self.step, step))
        owed, self._owes_rest = self._owes_rest, False
        if gap <= _STOPPED:
            slowed = max(gap, self._gap) > _SLOWED
            fine = from_rest if owed else smooth or (from_rest and slowed)
        elif not from_rest and self._moves_nothing(target, last, actual, blocked=blocked):
            fine, step = True, np.zeros_like(step)
        else:
            # One frame may have been worked out before the pause.
            fine, self._owes_rest = from_rest or smooth, not from_rest
        self._credit = min(self._credit + gap / PERIOD, _EARLY) - step.any()
        breaches = {
            "position": not self._within(target, *self._ranges.T),
            "speed": np.abs(step).max() > self._longest + self._rounding,
            "jump" if owed or gap > _STOPPED else "acceleration": not fine,
            "pace": self._credit < 0,
        }
        self.target, self.step, self.time, self._gap = target, step, time, gap
        self._credit = max(self._credit, 0)
        return [name for name, broken in breaches.items() if broken]

    def _moves_nothing(
        self, target: np.ndarray, last: np.ndarray, actual: np.ndarray, *, blocked: bool
    ) -> bool:
        lower = -np.inf if blocked else np.minimum(last, actual)
        return self._within(target, lower, np.maximum(last, actual))

    def _within(self, target: np.ndarray, lower: Any, upper: Any) -> bool:
        return bool(((lower - self._near <= target) & (target <= upper + self._near)).all())


class _Arm:
    def __init__(self, name: str) -> None:
        urdf, limits = ElementTree.parse(_ROOT / "urdf/dual_piperx.urdf"), _CONFIG["limits"]
        joints = [*(f"joint{n}" for n in range(1, 7)), "finger_joint1"]
        found = [urdf.find(f"joint[@name='{name}_{joint}']/limit").attrib for joint in joints]
        ranges = np.array([[each["lower"], each["upper"]] for each in found], float)
        speed, acceleration = limits["joint_speed"], limits["joint_acceleration"]
        self.joints = _Targets(ranges[:6], speed, acceleration, _RADIAN)
        self._gripper = _Targets(
            2 * ranges[6:], limits["gripper_speed"], _GRIPPER_ACCELERATION, _METRE
        )
        self._angles, self._state = np.zeros(6), np.zeros(7)
        self._steady = self._squeezed = self._asked = 0.0
        self._released = False
        self.grip: float | None = None
        """The width of what it holds."""

    def add(self, record: dict[str, Any], seconds: float) -> list[tuple[str, str]]:
        """The checks that it breaks, each with the evidence."""
        state, self._steady = np.array(record["state"]), self._steady + seconds
        still = abs(state[6] - self._state[6]) < 2e-4
        # The first target enables the arm, which sags within that step. It is of the pose before.
        if self.joints.target is not None or not self._state.any():
            self._state = state
        breaches = [each for frame in record["frames"] for each in self._frame(*frame)]
        self._state = state
        if record["condition"] != "holding":
            breaches.append(("power", f"the motors are {record['condition']}"))
        if record["table"] > _TOUCH:
            breaches.append(("table", f"it presses on it with {record['table']:.0f} N"))
        if self.joints.target is not None and self._steady > _SETTLING:
            off = np.abs(self.joints.target - state[:6]).max()
            breaches += [("sag", f"a joint is {off:.2f} rad off its target")] * bool(off > _SAG)
        if self._loses_grip(record["asked"], seconds * still):
            breaches.append(("grip", f"it let go of {state[6] * 1000:.0f} mm unasked"))
        return breaches

    def _frame(self, sent: float, frame_id: int, text: str) -> list[tuple[str, str]]:
        data = bytes.fromhex(text)
        if (frame_id == 0x150 and data[0]) or (frame_id == 0x471 and data[1] != 2):
            return [("power", f"frame {frame_id:#x} stops or disables the motors")]
        if frame_id in (0x155, 0x156, 0x157):
            first = 2 * (frame_id - 0x155)
            self._angles[first : first + 2] = np.array(struct.unpack(">ii", data)) / _RADIAN
        if frame_id == 0x157:
            targets, target, actual = self.joints, self._angles.copy(), self._state[:6]
        elif frame_id == 0x159:
            opening = struct.unpack_from(">i", data)[0] / _METRE
            targets, target, actual = self._gripper, np.array([opening]), self._state[6:]
        else:
            return []
        before, gap = targets.step, sent - targets.time
        blocked = targets is self._gripper and self.grip is not None
        broken = targets.add(target, sent, actual, blocked=blocked)
        self._steady *= not self.joints.step.any()
        return [
            (name, f"after {gap:.3f} s, a step of {targets.step.round(4)} on {before.round(4)}")
            for name in broken
        ]

    def _loses_grip(self, asked: float | None, seconds_still: float) -> bool:
        """Only commands that open gradually, or past the object's width, may loosen a grip."""
        opening, before = self._state[6], self._asked
        self._asked = before if asked is None else asked
        target = opening if self._gripper.target is None else self._gripper.target[0]
        if self.grip is None:
            squeezing = seconds_still and opening - target > _SQUEEZE
            self._squeezed = self._squeezed + seconds_still if squeezing else 0
            if self._squeezed > _STOPPED:
                self.grip, self._squeezed, self._released = opening, 0, False
            return False
        if asked is not None:
            nearing = asked > before and _SLACK < self.grip - asked < 2 * _SQUEEZE
            self._released |= nearing or asked > opening + _SLACK / 2
        if opening < self.grip - _SQUEEZE:  # The object has slipped out, or the scene has changed.
            self.grip = None
        elif target > self.grip - _SLACK:
            self.grip = None
            return not self._released
        return False


class Monitor:
    def __init__(self) -> None:
        self.arms = {name: _Arm(name) for name in ARMS}
        self.breaches: dict[str, list[tuple[float, str]]] = defaultdict(list)
        """By check: when, and what was seen. One that lasts is listed once a second."""
        self.counts = Counter[str]()

    def add(self, record: dict[str, Any]) -> None:
        """One step of the emulator, as `tap.Tap` gives it."""
        for name, arm in self.arms.items():
            held = arm.grip is not None
            for check, text in arm.add(record[name], record["seconds"]):
                listed = self.breaches[check]
                if not listed or record["time"] > listed[-1][0] + 1:
                    listed.append((record["time"], f"{name}: {text}"))
            self.counts["targets"] += sum(frame[1] == 0x157 for frame in record[name]["frames"])
            self.counts["grips"] += arm.grip is not None and not held
        self.counts["steps"] += 1
