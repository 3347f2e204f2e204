"""A step: what one arm does with one region. An episode has one or two."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from examples.reference_policy.height_map import Array

MAX_STEPS = 2


class Skill(IntEnum):
    """What is done with the region."""

    NONE = 0
    HOLD = 1
    PLACE = 2
    PUSH = 3


class Turn(IntEnum):
    """How the hand has turned, in plan, between the grasp and the release."""

    ANY = 0
    NONE = 1
    QUARTER = 2


class Step(NamedTuple):
    """Read from a demonstration's hands, or chosen by the selector."""

    skill: Skill
    arm: str
    source: int
    """The index of a region."""
    destination: Array = np.zeros(2)
    """Where it is put, or what it is pushed towards, in the world's x and y."""
    via: int | None = None
    """The region that it is carried over."""
    turn: Turn = Turn.ANY
