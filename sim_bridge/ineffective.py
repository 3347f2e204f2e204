"""Refuses the settings of a batch command that none of its runs would use."""

from collections.abc import Mapping
from pathlib import Path

from instructmove_ros.config.simulable import require_builtin_planner, require_simulable
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.stored_settings import has_begun
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.policies.unused_options import refuse_unused


def refuse_ineffective(runs: Mapping[Path, Run], quality: str | None) -> None:
    """`quality` is the one that was typed, if any."""
    for run in runs.values():
        require_simulable(run.config, generating=run.mode == "demonstrations")
        require_builtin_planner(run.config)
    if any(map(has_begun, runs)):
        return  # A run that has begun must be given what it began with.
    played = [each for run in runs.values() for each in run.by_policy().values()]
    refuse_unused((each.policy, each.options) for each in played)
    if quality and all(each.policy in SCRIPTS and not each.record for each in played):
        raise InstructMoveError(
            "nothing is drawn for a built-in policy; add --record, or leave out --quality"
        )
