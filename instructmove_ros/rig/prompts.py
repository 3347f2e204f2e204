"""What a guided session shows on the operator page, and the buttons that are pressed there."""

from typing import Any

from instructmove_ros.data.result import Override
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.console.status import PageStatus, TrialsStatus
from instructmove_ros.rig.reasons import as_hint

OPERATOR_TIMEOUT = 1800.0
"""Seconds. Long enough for a break, and the arms are not left enabled over a night."""
UNANSWERED = "the operator has not gone on; run the same command again to resume"

_DEBOUNCE = 0.5  # Seconds. One press of a pedal must not answer two questions.
_AT_ONCE = ("cancel", "end_trial")
_TOO_SOON = "that press came too soon after the last step; look at the page, and press again"
_REFUSALS = {
    "begin": "the countdown cannot begin now; {}",
    "begin_anyway": "the countdown cannot begin now; {}",
    "start": "the countdown cannot begin now; {}",
    "go_on": "it is not yet time to go on; {}",
    "release": "there is nothing to release now",
    "cancel": "there is nothing to cancel",
    "end_trial": "no trial is running",
    "override": "no verdict can be overruled now",
    "skip": "a scene can be skipped only while it is being laid out",
}


class OperatorPrompts:
    """The page's state, hint and buttons. It never learns a policy's name, so it cannot show one.

    Unless the session is `guided`, nobody is there to answer.
    """

    def __init__(self, *, guided: bool) -> None:
        self.guided = guided
        self._fields: dict[str, Any] = {"state": "waiting", "hint": "starting up"}
        self._lasting: dict[str, Any] = {}
        self._offered: dict[str, float | None] = {}
        """Each action on offer, and since when the page has had it."""
        self._enabled: tuple[str, ...] = ()
        self._pressed: str | None = None
        self.override: Override | None = None
        """The operator's verdict, which comes with the action `override`."""

    def note(self, **fields: Any) -> None:
        """Sets fields of `PageStatus` or `TrialsStatus`, which stay until they are noted again."""
        self._lasting |= fields

    def show(self, state: str, hint: str, *actions: str, **fields: Any) -> None:
        """Sets the state, the hint, the buttons and other fields, until the next `show`."""
        self._fields = {"state": state, "hint": as_hint(hint), **fields}
        self._offered = {action: self._offered.get(action) for action in actions}
        self._enabled = tuple(a for a in actions if a in self._enabled or a in _AT_ONCE)
        pressed = self._pressed and self._meant_by(self._pressed)
        self._pressed = pressed if pressed in actions else None

    def take(self) -> str | None:
        """The action that has been pressed since the last call, if any."""
        pressed, self._pressed = self._pressed, None
        return pressed

    def press(self, action: str) -> str:
        """Answers a button's service."""
        action = self._meant_by(action)
        if action not in self._offered:
            raise InstructMoveError(_REFUSALS[action].format(self._fields["hint"]).rstrip("; "))
        if action not in self._enabled or self._pressed:
            raise InstructMoveError(_TOO_SOON)
        self._pressed = action
        return ""

    def submit_override(self, episode: str, override: Override) -> None:
        if episode != self._lasting.get("episode"):
            raise InstructMoveError(f"{episode} is not the trial under review")
        self.press("override")
        self.override = override

    def status(self, now: float) -> PageStatus:
        """The page. Call it several times a second: a button works once it has been on show."""
        offered = {a: now if since is None else since for a, since in self._offered.items()}
        self._enabled = tuple(
            a for a, t in offered.items() if a in _AT_ONCE or now >= t + _DEBOUNCE
        )
        self._offered = dict(offered)
        fields = self._lasting | self._fields | {"actions": self._enabled}
        trials = {name: fields.pop(name) for name in TrialsStatus.model_fields if name in fields}
        return PageStatus.model_validate(fields | {"trials": trials})

    def _meant_by(self, action: str) -> str:
        """The action that a press stands for. A cancel just too late still stops the arms."""
        return "end_trial" if action == "cancel" and "end_trial" in self._offered else action
