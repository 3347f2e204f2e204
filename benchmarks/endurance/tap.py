"""Reads out the emulated followers: the frames on their buses, and the physics' own truth."""

import time
from typing import Any

import mujoco
import numpy as np

from sim_bridge.emulated.arms import EmulatedArms


class Tap:
    def __init__(self, arms: EmulatedArms) -> None:
        self._arms, self._enabled = arms, set[str]()
        self._frames: dict[str, list] = {name: [] for name in arms.robot.arms}
        for name, frames in self._frames.items():
            bus = arms.devices[name].bus
            bus.tap = lambda sent, i, data, to=frames: to.append((sent, i, data.hex()))

    def record(self, seconds: float, asked: dict[str, float]) -> dict[str, Any]:
        """Of a step of `seconds`. `asked` has the widest opening that was commanded meanwhile."""
        record: dict[str, Any] = {"time": time.monotonic(), "seconds": seconds}
        for name, frames in self._frames.items():
            firmware = self._arms.firmware[name]
            self._enabled |= {name} if firmware.enabled else set()  # It starts unpowered.
            faulty = (name in self._enabled and firmware.drive != "hold") or firmware.condition
            record[name] = {
                "frames": frames.copy(),
                "state": firmware.position.round(6).tolist(),
                "condition": f"in {firmware.drive}, with status {firmware.condition}"
                if faulty
                else "holding",
                "table": self._force_on_table(name),
                "asked": asked.get(name),
            }
            frames.clear()
        return record

    def _force_on_table(self, arm: str) -> float:
        model, data, wrench = self._arms.scene.model, self._arms.scene.data, np.zeros(6)
        geoms, base = data.contact.geom, model.body(f"{arm}_base_link").id
        on_arm = (model.body_rootid[model.geom_bodyid[geoms]] == base).any(axis=1)
        force = 0.0
        for index in np.flatnonzero(on_arm & (geoms == model.geom("table").id).any(axis=1)):
            mujoco.mj_contactForce(model, data, index, wrench)
            force += wrench[0]
        return force
