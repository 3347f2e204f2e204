"""Several policies, languages and splits in one command. Each combination is a run of its own."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.policy_entry import entries_of, with_checkpoints
from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.runs import find_runs
from instructmove_ros.evaluation.report.write import write_page
from instructmove_ros.policies.loading import MAX_NAME, policy_name
from instructmove_ros.tasks.sampling import Conditions

_MAX_FOLDER_NAME = 60  # Characters, each of which may take four bytes.


@dataclass(frozen=True)
class Study:
    """The policies and languages of a command."""

    settings: Mapping[str, dict[str, Any]]
    """Each run's settings, by the name of its folder."""
    is_single: bool
    """Whether it is one policy under one language, and will stay so as training goes on."""

    @classmethod
    def parse(
        cls,
        policies: Sequence[str],
        names: Sequence[str],
        arguments: Sequence[str],
        languages: str,
        step: int | None = None,
    ) -> Self:
        """With a training `step`, each policy is named as a checkpoint is."""
        typed = entries_of(policies, names, arguments)
        entries = [each for entry in typed for each in with_checkpoints(entry)]
        if step is not None:
            if entries != typed:
                raise InstructMoveError("a training folder has steps of its own; leave out step")
            entries = [_at_step(entry, step) for entry in typed]
        settings: dict[str, dict[str, Any]] = {}
        for entry in entries:
            label = entry["name"] or policy_name(entry["policy"])
            for language in parse_conditions("language", languages):
                folder = "-".join(re.findall(r"\w+", f"{label} {language}"))[-_MAX_FOLDER_NAME:]
                if folder.lstrip("-") in settings:
                    raise InstructMoveError(
                        f"two policies would share the folder {folder}; give each its own --name"
                    )
                settings[folder.lstrip("-")] = entry | {"language": language}
        return cls(settings, len(settings) == 1 and entries == typed)


def _at_step(entry: dict[str, Any], step: int) -> dict[str, Any]:
    name = entry["name"] or policy_name(entry["policy"])
    return entry | {"name": f"{name[: MAX_NAME - len(f'@{step}')]}@{step}"}


def parse_conditions(key: str, text: str) -> list[str]:
    """The languages or splits in a text with commas, each once and in its one spelling."""
    names = [name for name in text.split(",") if name.strip()] or [text]
    return list(dict.fromkeys(getattr(Conditions.checked({key: n}, ""), key) for n in names))


def refuse_run_folder(out: Path) -> None:
    if (out / "run.json").exists() or (out / "results.jsonl").exists():
        raise InstructMoveError(
            f"{out} is itself a run folder, and several runs need one above them; choose another"
        )


def write_study_report(out: Path, *, sharded: bool) -> Path | None:
    """Writes the page on all runs under `out`, unless shards are at work or no result exists."""
    with suppress(InstructMoveError, FileNotFoundError) if sharded else nullcontext():
        runs = find_runs([out])
        if any(run.results for run in runs):
            write_page(Report(runs), out)
            return out / "report.html"
    return None
