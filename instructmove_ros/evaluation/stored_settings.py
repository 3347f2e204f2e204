"""The settings with which a run folder began, which are the defaults when it is resumed."""

from pathlib import Path
from typing import Any

from instructmove_ros.backends import Backend
from instructmove_ros.data.results_folder import read_settings
from instructmove_ros.evaluation.run import Run
from instructmove_ros.objects.library import sources_for_digest
from instructmove_ros.user_options import EVALUATION_SEED
from instructmove_ros.utils.parallel.shards import SETTINGS, ShardStore


def stored_setting(folder: Path, key: str) -> Any:
    """One setting of the run that has begun in this folder, or None."""
    if (value := _read(folder).get(key)) is None:
        return None
    stored = {"tasks": "pick_category", key: value}
    return getattr(Run.checked(stored, str(folder / "run.json")), key)


def stored_objects(run: Run, out: Path) -> tuple[str, ...]:
    """The run's object sources. One that began while twins ignored the splits keeps those twins."""
    digest = _read(run.folder_in(out)).get("library")
    return sources_for_digest(run.objects, digest) if digest else run.objects


def first_seed(folder: Path) -> int:
    """The default seed: that of the run there or of a plan's shares under it, else evaluation's."""
    stored = (stored_setting(folder / name, "seed") for name in ("", *Backend))
    return next((seed for seed in stored if seed is not None), EVALUATION_SEED)


def _read(folder: Path) -> dict[str, Any]:
    if (folder / "run.json").exists():
        return read_settings(folder)
    return dict((ShardStore(folder).metadata or {}).get(SETTINGS, {}))
