"""An audit of the judge: a person's verdicts on a random sample of a run, and how far they agree.

A random key, drawn once, puts a run's trials in order. The sample is the start of that order, up to
the first trial without a verdict. So nobody chooses it, and it stays random when the run grows.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from typing import Literal, Self, get_args

from instructmove_ros.data.result import GOAL_LANGUAGES, OutcomeName, Result
from instructmove_ros.evaluation.summary import Rate
from instructmove_ros.utils.files import write_atomic
from instructmove_ros.utils.schema import StrictModel

AUDIT_FILE = "audit.json"
OUTCOMES: tuple[OutcomeName, ...] = get_args(OutcomeName)


class AuditedTrial(StrictModel):
    """The person's verdict on a trial, beside the judge's own. An override plays no part."""

    person: OutcomeName
    judge: OutcomeName
    time: str

    @property
    def agrees(self) -> bool | None:
        """None unless both could tell."""
        return None if "unknown" in (self.person, self.judge) else self.person == self.judge


class Audit(StrictModel):
    """A run folder's `audit.json`."""

    format: Literal[1] = 1
    key: str
    trials: dict[str, AuditedTrial]

    @classmethod
    def new(cls) -> Self:
        return cls(key=secrets.token_hex(16), trials={})

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        return cls.from_file(folder / AUDIT_FILE) if (folder / AUDIT_FILE).exists() else None

    def write(self, folder: Path) -> None:
        write_atomic(folder / AUDIT_FILE, self.model_dump_json() + "\n")

    def alias(self, name: str) -> str:
        """A trial's place in the order, and its name while it is audited."""
        return sha256(f"{self.key}/{name}".encode()).hexdigest()[:32]

    def order(self, results: Mapping[str, Result]) -> list[str]:
        """The trials that can be audited. Voiding or discarding one does not undo its audit."""
        names = {name for name, result in results.items() if can_be_audited(result)}
        return sorted(names | self.trials.keys(), key=self.alias)

    def sample(self, results: Mapping[str, Result]) -> list[AuditedTrial]:
        return [self.trials[n] for n in takewhile(self.trials.__contains__, self.order(results))]


class Agreement(StrictModel):
    """How far the judge agrees with a person."""

    counts: dict[OutcomeName, dict[OutcomeName, int]]
    """By the judge's verdict, and then by the person's."""
    rate: Rate
    """Of the trials on which both could tell."""
    audited: int
    population: int
    """How many trials the sample was drawn from."""

    @classmethod
    def of(cls, sample: Sequence[AuditedTrial], population: int) -> Self:
        counts = {judge: dict.fromkeys(OUTCOMES, 0) for judge in OUTCOMES}
        for trial in sample:
            counts[trial.judge][trial.person] += 1
        rate = Rate.of([trial.agrees for trial in sample if trial.agrees is not None])
        return cls(counts=counts, rate=rate, audited=len(sample), population=population)


def agreement(runs: Iterable[tuple[Path, Mapping[str, Result]]]) -> Agreement | None:
    """The agreement in these folders, each with its results. None if none has been audited."""
    audits = [(audit, results) for path, results in runs if (audit := Audit.read(path))]
    sample = [trial for audit, results in audits for trial in audit.sample(results)]
    population = sum(len(audit.order(results)) for audit, results in audits)
    return Agreement.of(sample, population) if sample else None


def can_be_audited(result: Result) -> bool:
    """Whether it was recorded and judged, and its words tell a person what the goal was."""
    is_judged = result.episode and result.strict and not result.void
    return bool(is_judged) and result.language in GOAL_LANGUAGES
