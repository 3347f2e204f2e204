"""Each node's health, as it is published on `/diagnostics`, and a board that collects it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from instructmove_ros import interface
from instructmove_ros.data import messages

OK, WARN, ERROR, STALE = range(4)

_STALE_AFTER = 5.0  # Seconds after which a node that has sent nothing is stale.


@dataclass(frozen=True)
class Health:
    """One node's diagnostic status. `level` is `OK`, `WARN`, `ERROR` or `STALE`."""

    level: int
    summary: str
    values: Mapping[str, object] = field(default_factory=dict)

    @property
    def is_holding(self) -> bool:
        """Whether it is of a backend or a driver that refuses commands."""
        return str(self.values.get("holding")) == "True"


class HealthBoard:
    """The latest health of each node in one namespace. Times are monotonic seconds."""

    def __init__(self, namespace: str) -> None:
        self._prefix = namespace.rstrip("/") + "/"
        self._latest: dict[str, tuple[float, Health]] = {}
        self._held: str | None = None

    def update(self, data: bytes, now: float) -> None:
        for status in messages.decode(interface.DIAGNOSTICS, data).status:
            name = status.name.removeprefix(self._prefix)
            if status.name.startswith(self._prefix) and "/" not in name:
                values = {pair.key: pair.value for pair in status.values}
                self._latest[name] = now, Health(status.level, status.message, values)
                self._held = self._held or self.holding()

    def entries(self, now: float) -> dict[str, Health]:
        return {
            name: health if now - received_at < _STALE_AFTER else Health(STALE, "has gone silent")
            for name, (received_at, health) in sorted(self._latest.items())
        }

    def holding(self) -> str | None:
        """Why the arms take no commands, if they do not."""
        held = [(h.level, name, h.summary) for name, (_, h) in self._latest.items() if h.is_holding]
        if not held:
            return None
        _, name, summary = max(held)
        return f"{name}: {summary}"

    def pop_hold_reason(self) -> str | None:
        """Why the arms hold now, or else why they have held since this was last called.

        So a stop is noticed however soon `resume` follows, and however long the caller was busy.
        """
        held, self._held = self._held, None
        return self.holding() or held

    def reporting_arms(self, now: float) -> int:
        """How many nodes say whether they hold: one for each driver, or one for a simulation."""
        return sum("holding" in health.values for health in self.entries(now).values())
