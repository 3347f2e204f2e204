"""One finding of `instructmove doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CheckResult:
    """One line of the doctor's report. `text` is the finding and, unless it is ok, the remedy."""

    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str
