"""The operator's side of a run: what the page shows, and what has been pressed on it."""

from typing import Any

from instructmove_ros.data.result import Override
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.rig_client import Watch
from instructmove_ros.rig.console.status import PageStatus, Trials

OPERATOR_TIMEOUT = 1800.0
"""Seconds. Long enough for a break, and the arms are not left enabled over a night."""

_BOUNCE = 0.5  # Seconds. One press of a pedal must not answer two questions.
_AT_ONCE = ("cancel", "end_trial")


def unanswered() -> str:
    return "the operator has not gone on; run the same command again to resume"


class Desk:
    """Without an operator, nobody looks at it. It never learns a policy's name."""

    def __init__(self, *, guided: bool) -> None:
        self.guided = guided
        self._fields: dict[str, Any] = {"state": "waiting", "hint": "starting"}
        self._lasting: dict[str, Any] = {}
        self._offered: dict[str, float | None] = {}
        self._ripe: tuple[str, ...] = ()
        self._pressed: str | None = None
        self.override: Override | None = None
        """Comes with the action `override`."""

    def note(self, **fields: Any) -> None:
        """Fields of `PageStatus` or `Trials` that stay until they are noted again."""
        self._lasting |= fields

    def show(self, state: str, hint: str, *actions: str, **fields: Any) -> None:
        """The same, until the next `show`."""
        self._fields = {"state": state, "hint": hint, **fields}
        self._offered = {action: self._offered.get(action) for action in actions}
        self._ripe = tuple(a for a in actions if a in self._ripe or a in _AT_ONCE)
        pressed = self._pressed and self._meant_by(self._pressed)
        self._pressed = pressed if pressed in actions else None

    def ask(self, watch: Watch, state: str, hint: str, *actions: str, **fields: Any) -> str:
        self.show(state, hint, *actions, **fields)
        action = watch.until(self.take, OPERATOR_TIMEOUT, unanswered)
        self.show(state, hint, **fields)
        return action

    def take(self) -> str | None:
        pressed, self._pressed = self._pressed, None
        return pressed

    def press(self, action: str) -> str:
        action = self._meant_by(action)
        if action not in self._ripe or self._pressed:
            hint = self._fields["hint"]
            raise InstructMoveError(f"cannot {action.replace('_', ' ')} now: {hint}")
        self._pressed = action
        return ""

    def overrule(self, episode: str, override: Override) -> None:
        if episode != self._lasting.get("episode"):
            raise InstructMoveError(f"{episode} is not the trial under review")
        self.press("override")
        self.override = override

    def status(self, now: float) -> PageStatus:
        """Call it several times a second: an action can be taken once it has been on show."""
        offered = {a: now if since is None else since for a, since in self._offered.items()}
        self._ripe = tuple(a for a, at in offered.items() if a in _AT_ONCE or now >= at + _BOUNCE)
        self._offered = dict(offered)
        fields = self._lasting | self._fields | {"actions": self._ripe}
        trials = {name: fields.pop(name) for name in Trials.model_fields if name in fields}
        return PageStatus.model_validate(fields | {"trials": trials})

    def _meant_by(self, action: str) -> str:
        """A cancel that comes just too late must still stop the arms."""
        return "end_trial" if action == "cancel" and "end_trial" in self._offered else action
