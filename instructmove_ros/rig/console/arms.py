"""What the page says about the arms, from the state that each of them publishes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.console.wording import for_one_arm, part_name, plain, sentence
from instructmove_ros.rig.health import Health
from instructmove_ros.rig.watching.reports import HAND
from instructmove_ros.robot.arm_state import ArmState

SILENCE = 2.5
"""Seconds after which an arm's state is unknown. It is sent every second."""

States = Mapping[str, ArmState | None]
"""Each arm's state, or None if it is unknown."""

_UNDER_WAY = (ArmState.HOMING, ArmState.PARKING)
_HALTED = (ArmState.FAULTED, ArmState.STOPPED, ArmState.PARKED)
# The first state that either arm is in speaks for both. Any motion comes first, and parked last.
_HEADLINES = {
    ArmState.HOMING: "going home",
    ArmState.PARKING: "parking",
    ArmState.FOLLOWING: "following",
    None: "not responding",
    ArmState.FAULTED: "faulted",
    ArmState.HOLDING: "holding",
    ArmState.STOPPED: "stopped",
    ArmState.PARKED: "parked",
}
_ADVICE = {
    ArmState.HOMING: "Keep clear.",
    ArmState.PARKING: "Keep clear, and do not switch off yet.",
    None: "Their state is unknown. Keep clear.",
    ArmState.FAULTED: "Not parked: an arm falls if it is switched off.",
    ArmState.HOLDING: "Still for now. They move at the next command.",
    ArmState.STOPPED: "Still until you press Resume. Not parked, so do not switch off.",
    ArmState.PARKED: "Safe to switch off.",
}
_COMMANDING = ("checking", "moving", "starting", "running", "recording")


class ArmReports:
    """The latest state of each arm. Times are monotonic seconds."""

    def __init__(self, arms: Iterable[str]) -> None:
        self._latest: dict[str, tuple[float, ArmState | None]] = dict.fromkeys(arms, (0.0, None))

    def update(self, arm: str, text: str, now: float) -> None:
        self._latest[arm] = now, next((state for state in ArmState if state == text), None)

    def states(self, now: float) -> States:
        return {arm: s if now - at < SILENCE else None for arm, (at, s) in self._latest.items()}


@dataclass(frozen=True)
class Banner:
    """The largest thing on the page."""

    state: str
    """An `ArmState`, `unknown`, or `imminent` for arms that a session may move at any moment."""
    headline: str
    detail: str
    cause: str
    """Why the arms take no commands, where there is more to it than their state."""
    arms: Mapping[str, str]
    """The word for each arm, if there are several."""
    can_resume: bool


def banner_of(
    states: States,
    health: Mapping[str, Health],
    status: PageStatus | None,
    *,
    shared_bus: bool = False,
) -> Banner:
    present = set(states.values()) or {None}
    state = next(state for state in _HEADLINES if state in present)
    named = [arm for arm, its in states.items() if its == state]
    subject = f"{named[0]} arm" if len(named) == 1 < len(states) else "arms"
    kind, headline = state or "unknown", f"{subject} {_HEADLINES[state]}"
    for_hand = {name for name, h in held_by(health).items() if HAND in h.summary}
    causes, advice = _causes(health), _ADVICE.get(state) or _whom_they_follow(health, status)
    if state == ArmState.HOLDING and _may_command(status):
        kind, headline, advice = "imminent", "arms may move", "Keep clear."
    elif state == ArmState.HOLDING and status and status.hands:
        advice = "They stay still while you reach in."
    elif state == ArmState.FOLLOWING and shared_bus:
        advice = "They move with the leaders, and STOP cannot stop them."
    elif state == ArmState.STOPPED and for_hand:
        headline = "stopped for a hand"
        causes = _causes({name: h for name, h in health.items() if name not in for_hand})
        advice = "Keep clear, then press Resume. Not parked, so do not switch off."
    if len(states) == 1:
        headline, advice = for_one_arm(headline), for_one_arm(advice)
    return Banner(
        state=str(kind),
        headline=headline.capitalize(),
        detail=advice,
        cause=" ".join(causes),
        arms={arm: _HEADLINES[its] for arm, its in states.items() if len(states) > 1},
        can_resume=present.isdisjoint(_UNDER_WAY) and not present.isdisjoint((*_HALTED, None)),
    )


def held_by(health: Mapping[str, Health]) -> dict[str, Health]:
    """The health of the nodes whose arms take no commands."""
    return {name: h for name, h in health.items() if h.is_holding}


def _causes(health: Mapping[str, Health]) -> list[str]:
    """What the nodes that take no commands say beyond their state, once if they all agree."""
    parts = {name: h.summary.split("; ") for name, h in held_by(health).items()}
    said = {n: "; ".join(p for p in each if not _is_implied(p)) for n, each in parts.items()}
    held = {name: text for name, text in said.items() if text}
    drivers = sum("holding" in h.values for h in health.values())
    if len(held) == drivers > 1 and len(set(held.values())) == 1:
        return [sentence(plain(text)) for text in set(held.values())]
    return [sentence(f"{part_name(name)}: {plain(text)}") for name, text in held.items()]


def _is_implied(text: str) -> bool:
    return text in tuple(ArmState) or text.startswith("refused a command")


def _may_command(status: PageStatus | None) -> bool:
    is_dry_run = status and status.deployed and status.deployed.dry_run
    return bool(status and status.state in _COMMANDING and not is_dry_run)


def _whom_they_follow(health: Mapping[str, Health], status: PageStatus | None) -> str:
    control = status.deployed.control if status and status.deployed else "none"
    if status and status.hands and status.state == "moving":
        return "The grippers are opening."
    if control == "policy" or (status and status.trials and status.state == "running"):
        return "The policy is in control. Keep clear."
    if control == "operator":
        return "You are in control."
    if "teleop" in health and "scripted_leader" not in health:
        device = "gamepad" if status and status.gamepad else "keys"
        return f"They move with the {device if status and status.keys_help else 'leaders'}."
    return "They move by themselves. Keep clear."
