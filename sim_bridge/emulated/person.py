"""A person's arm that reaches over the table. The cameras see it, and nothing collides with it."""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.errors import choose
from instructmove_ros.geometry import Array, rotation_about_z, to_parent, transform
from sim_bridge.renderer import Capsule

# Each part's two ends and radius, in metres. The fingertips are at the origin, and point along x.
_PARTS = (
    *(((-0.01, y, 0), (-0.09, y, 0.005), 0.008) for y in (-0.03, -0.01, 0.01, 0.03)),
    *(((-0.1, y, 0.005), (-0.17, y * 0.6, 0.01), 0.015) for y in (-0.026, 0, 0.026)),
    ((-0.09, 0.07, 0), (-0.16, 0.025, 0.005), 0.01),
    ((-0.19, 0, 0.012), (-0.3, 0, 0.03), 0.027),
    ((-0.3, 0, 0.03), (-0.44, 0, 0.055), 0.036),
    ((-0.44, 0, 0.055), (-0.65, 0, 0.28), 0.042),
)
_SPEED = 1.0  # Metres a second.
_TRAVEL = 0.8  # Metres from its rest to where it is out of view.
_FINGERTIPS, _HEADING = (0.45, 0, 0.12), np.radians(170)


def arm_capsules(fingertips: Sequence[float] | Array, heading: float) -> list[Capsule]:
    """An adult's hand and arm, which point along `heading`, in radians from +x."""
    frame = transform(fingertips) @ rotation_about_z(heading)
    ends = to_parent(frame, np.array([part[:2] for part in _PARTS]))
    return [Capsule(a, b, part[2]) for (a, b), part in zip(ends, _PARTS, strict=True)]


class Person:
    """Stands across the table from the arms, and reaches to its middle when told to."""

    def __init__(self) -> None:
        self._reaching, self._distance = False, _TRAVEL

    def inject(self, action: str) -> None:
        self._reaching = choose("action", action, ("reach_in", "withdraw")) == "reach_in"

    def step(self, seconds: float) -> list[Capsule]:
        """Lets time pass, and returns what there is to draw."""
        moved = self._distance + _SPEED * seconds * (-1 if self._reaching else 1)
        self._distance = min(max(moved, 0), _TRAVEL)
        if self._distance == _TRAVEL:
            return []
        back = self._distance * np.array([np.cos(_HEADING), np.sin(_HEADING), 0])
        return arm_capsules(_FINGERTIPS - back, _HEADING)
