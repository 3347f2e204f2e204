"""Decides which assets to import, under which names and with which of the user's labels."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.importers import sources
from instructmove_ros.objects.importers.metadata import AssetMetadata
from instructmove_ros.objects.importers.tables import LabelRow
from instructmove_ros.objects.labels import asset_name


@dataclass(frozen=True)
class ImportJob:
    """One asset to import, with the metadata that the user gave for it."""

    name: str
    path: Path
    metadata: AssetMetadata
    problem: str | None = None
    """Why it cannot be done, if that is known already."""


def plan_jobs(
    source: Path, flags: AssetMetadata, rows: Sequence[LabelRow] | None
) -> list[ImportJob]:
    """A job for each asset under `source`, or for each row of a table, which overrides `flags`."""
    paths = sources.find(source)
    if rows is None:
        jobs = [ImportJob(flags.name or sources.name_of(path), path, flags) for path in paths]
    else:
        spellings = defaultdict(set)
        for path in paths:
            for spelling in _spellings(path):
                spellings[spelling].add(path)
        jobs = [_row_job(row, spellings[_normalize(row.file)], flags, source) for row in rows]
    if flags.name and len(jobs) > 1:
        raise InstructMoveError(f"--name is for one asset, and {source} holds {len(jobs)}")
    first: dict[str, ImportJob] = {}
    return [_uniquely_named(job, first.setdefault(job.name, job)) for job in jobs]


def _normalize(text: str) -> str:
    """A path in comparable form. A Mac stores an accent apart from its letter."""
    composed = unicodedata.normalize("NFKC", text)
    return composed.replace("\\", "/").removeprefix("./").strip("/").casefold()


def _spellings(path: Path) -> set[str]:
    """What a table may call a file: any tail of its path, or of the folder that names it."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100  (`resolve` would rename a link.)
    forms = [whole, whole.with_suffix("")]
    if sources.name_of(path) != asset_name(path.stem):
        forms.append(whole.parent)
    tails = {"/".join(form.parts[start:]) for form in forms for start in range(1, len(form.parts))}
    return {_normalize(tail) for tail in tails}


def _row_job(row: LabelRow, matches: set[Path], flags: AssetMetadata, source: Path) -> ImportJob:
    metadata = row.metadata.with_defaults(flags)
    if len(matches) == 1:
        (path,) = matches
        return ImportJob(metadata.name or sources.name_of(path), path, metadata)
    problem = f"{len(matches) or 'no'} assets in {source} go by this name; give the file's path"
    return ImportJob(row.file, source, metadata, f"{row.where}: {problem}")


def _uniquely_named(job: ImportJob, first: ImportJob) -> ImportJob:
    if job.problem or (job.name and job is first):
        return job
    cause = f"has the same name as {first.path}" if job.name else "has no Latin letter in its name"
    problem = f"{job.path} {cause}; give it another with --name or a name column"
    return ImportJob(job.name or job.path.name, job.path, job.metadata, problem)
