"""The three backends, and what each one can do. Code asks these properties, and not the name."""

from enum import StrEnum
from typing import Self

from instructmove_ros.errors import choose


class Backend(StrEnum):
    """What stands behind the rig's topics."""

    SIM = "sim"
    EMULATED = "emulated"
    REAL = "real"

    @classmethod
    def named(cls, text: str) -> Self:
        """The backend that a user has typed, in any letter case."""
        return cls(choose("backend", text, [backend.value for backend in cls]))

    @property
    def simulates_time(self) -> bool:
        """Whether it has a clock of its own, which can wait for a slow computer or policy."""
        return self is Backend.SIM

    @property
    def has_drivers(self) -> bool:
        """Whether each arm and camera is behind its driver, as the lab's configuration has it."""
        return self is not Backend.SIM

    @property
    def simulates_objects(self) -> bool:
        """Whether it lays out each scene by itself, and knows the objects' true poses."""
        return self is not Backend.REAL

    @property
    def emulates_devices(self) -> bool:
        """Whether the drivers talk to arms and cameras that are made of software."""
        return self is Backend.EMULATED

    @property
    def moves_real_arms(self) -> bool:
        """Whether a motion can hurt someone."""
        return self is Backend.REAL
