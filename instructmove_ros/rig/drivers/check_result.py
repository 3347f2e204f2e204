"""One finding of `instructmove doctor`."""

import json
from dataclasses import asdict, dataclass
from typing import Literal


@dataclass(frozen=True)
class CheckResult:
    """One line of the doctor's report. `text` is the finding and, unless it is ok, the remedy."""

    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str

    def as_json(self) -> str:
        return json.dumps({"format": 1, **asdict(self)})
