"""What each node says about itself on `/diagnostics`, and a board that collects it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from instructmove_ros import interface
from instructmove_ros.data import messages

OK, WARN, ERROR, STALE = range(4)

_SILENCE = 5.0  # Seconds after which a node that has said nothing is stale.


@dataclass(frozen=True)
class Health:
    level: int
    summary: str
    values: Mapping[str, object] = field(default_factory=dict)
    """A backend sets `holding` while it refuses commands."""


class HealthBoard:
    """The latest health of each node in one namespace. Times are monotonic seconds."""

    def __init__(self, namespace: str) -> None:
        self._prefix = namespace.rstrip("/") + "/"
        self._heard: dict[str, tuple[float, Health]] = {}
        self._held: str | None = None

    def update(self, data: bytes, now: float) -> None:
        for status in messages.decode(interface.DIAGNOSTICS, data).status:
            name = status.name.removeprefix(self._prefix)
            if status.name.startswith(self._prefix) and "/" not in name:
                values = {pair.key: pair.value for pair in status.values}
                self._heard[name] = now, Health(status.level, status.message, values)
                self._held = self._held or self.holding()

    def entries(self, now: float) -> dict[str, Health]:
        return {
            name: health if now - heard < _SILENCE else Health(STALE, "has gone silent")
            for name, (heard, health) in sorted(self._heard.items())
        }

    def holding(self) -> str | None:
        """Why the arms take no commands, if they do not."""
        held = [
            (h.level, name, h.summary)
            for name, (_, h) in self._heard.items()
            if h.values.get("holding") == "True"
        ]
        return "{1}: {2}".format(*max(held)) if held else None

    def take_hold(self) -> str | None:
        """The same, or else why they have held since this was last called.

        So a stop is noticed however soon `resume` follows, and however long the caller was busy.
        """
        held, self._held = self._held, None
        return self.holding() or held

    def reporting_arms(self, now: float) -> int:
        """How many nodes say whether they hold: one for each driver, or one for a simulation."""
        return sum("holding" in health.values for health in self.entries(now).values())

    def errors(self, now: float) -> list[str]:
        return [f"{name}: {h.summary}" for name, h in self.entries(now).items() if h.level >= ERROR]
