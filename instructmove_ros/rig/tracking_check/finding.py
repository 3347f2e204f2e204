"""One line of the tracking check: what was measured, and each fault with its remedy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from instructmove_ros.rig.drivers.check_result import CheckResult


@dataclass(frozen=True)
class Finding(CheckResult):
    """A check's result with its figures, in metres, seconds, hertz and shares."""

    figures: Mapping[str, float]


class Fault(NamedTuple):
    """A limit that is passed."""

    level: Literal["warning", "problem"]
    cause: str
    remedy: str


def finding(
    subject: str, facts: str, faults: Sequence[Fault], figures: Mapping[str, float]
) -> Finding:
    """A finding with the worst of the faults' levels. A shared remedy is given once."""
    remedies = dict.fromkeys(fault.remedy for fault in faults)
    advice = [
        f"{', and '.join(f.cause for f in faults if f.remedy == remedy)}; {remedy}"
        for remedy in remedies
    ]
    text = ". ".join([facts, *(each[0].upper() + each[1:] for each in advice)])
    worst = max(faults, key=lambda fault: fault.level == "problem", default=None)
    return Finding(worst.level if worst else "ok", subject, text, figures)


def millimetres(metres: float) -> str:
    return f"{metres * 1000:.1f} mm".replace(".0 ", " ")
