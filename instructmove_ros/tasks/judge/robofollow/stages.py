"""Stages, their gates and their sums, which both rules share."""

from collections.abc import Sequence
from dataclasses import dataclass

from instructmove_ros.tasks.judge.verdict import Stages


@dataclass(frozen=True)
class StageScore:
    """One weighted stage of a task, and whether its intent and its execution were met."""

    name: str
    weight: float
    intent: bool
    execution: bool


@dataclass(frozen=True)
class RuleOutcome:
    """What one rule makes of a trial. The scores run from 0 to 1."""

    stages: Sequence[StageScore]
    intent: float
    execution: float
    complete: bool
    chosen: bool | None  # The first stage's intent, once nothing that follows could change it.

    def as_dict(self) -> Stages:
        return {
            f"{stage.name}_{score}": met
            for stage in self.stages
            for score, met in (("intent", stage.intent), ("execution", stage.execution))
        }


def gated(stages: Sequence[StageScore]) -> list[StageScore]:
    """Clear each intent after an unmet one, and each execution after any unmet score."""
    kept, intent, execution = [], True, True
    for stage in stages:
        intent = intent and bool(stage.intent)
        execution = execution and intent and bool(stage.execution)
        kept.append(StageScore(stage.name, stage.weight, intent, execution))
    return kept


def totals(stages: Sequence[StageScore]) -> tuple[float, float]:
    """Intent and Execution, rounded so that 0.4 + 0.4 + 0.2 is 1."""
    return (
        round(sum((stage.weight for stage in stages if stage.intent), 0.0), 6),
        round(sum((stage.weight for stage in stages if stage.execution), 0.0), 6),
    )
