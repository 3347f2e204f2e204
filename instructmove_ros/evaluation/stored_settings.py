"""The settings with which a run folder began, which are the defaults when it is resumed."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from instructmove_ros.backends import Backend
from instructmove_ros.config import Config
from instructmove_ros.config.poses import Lenses, Poses
from instructmove_ros.config.simulation import Quality
from instructmove_ros.data.export.mcap_source import McapSource
from instructmove_ros.data.export.source import recorded_lenses
from instructmove_ros.data.legacy_lenses import legacy_lenses, with_legacy_lenses
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.results_folder import read_settings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.evaluation.pictures import Pictures
from instructmove_ros.evaluation.run import Run
from instructmove_ros.objects.library import sources_for_digest
from instructmove_ros.robot.views import alike, size_of
from instructmove_ros.tasks.sampling import Conditions
from instructmove_ros.user_options import EVALUATION_SEED
from instructmove_ros.utils.parallel.shards import SETTINGS, ShardStore
from instructmove_ros.utils.progress import warner


def has_begun(folder: Path) -> bool:
    """Whether a run has stored its settings there, or a plan's share under it."""
    return any(_read(folder / name) for name in ("", *Backend))


def stored_setting(folder: Path, key: str) -> Any:
    """One setting of the run that has begun in this folder, or None."""
    if (value := _read(folder).get(key)) is None:
        return None
    stored = {"tasks": "pick_category", key: value}
    return getattr(Run.checked(stored, str(folder / "run.json")), key)


def stored_pictures(run: Run, out: Path, *, sized: bool) -> Pictures | None:
    """The pictures of the run that has begun there, but for what `run` sets: its size, if `sized`.

    Its folder refuses a setting that differs.
    """
    folder = run.folder_in(out)
    if not (size := stored_setting(folder, "resolution")):
        return None
    stored, source = _read(folder), f"{folder / 'run.json'}: config"
    config = Config.checked(stored.get("config") or {}, source)
    poses = config.emulation.poses if run.backend.has_drivers else config.poses
    is_legacy = poses == Poses(lenses=Lenses.of(legacy_lenses(run.robot, size)))
    own = run.config.poses
    ignores_poses = is_legacy and not run.backend.has_drivers and own not in (Poses(), poses)
    if ignores_poses:
        warner()(f"Warning: {folder} began without the config's poses, and goes on without them.")
    is_typed = sized and run.image_size is None
    return Pictures(
        resolution=run.resolution if sized else size,
        image_size=None if is_typed else stored_setting(folder, "image_size"),
        lenses=poses.lenses,
        quality=_quality(run, config),
        ignores_poses=ignores_poses,
    )


def collected_pictures(run: Run, out: Path) -> Pictures:
    """The pictures of a simulated collection. One that began under release 0.1 keeps its own."""
    usual = Pictures.of(run)
    first = min(out.glob("episodes/*.mcap"), default=None)
    if first is None or not run.backend.simulates_objects:
        return usual
    with suppress(InstructMoveError):  # The collection itself names a damaged recording.
        config, lenses = EpisodeReader(first).config, recorded_lenses(McapSource(first))
        legacy = legacy_lenses(run.robot, size_of(next(iter(lenses.values()))))
        if legacy.keys() == lenses.keys() and all(alike(legacy[c], lenses[c]) for c in legacy):
            kept = Lenses.of(legacy_lenses(run.robot, run.resolution))
            return usual.model_copy(update={"lenses": kept, "quality": _quality(run, config)})
    return usual


def resumed_collection(collection: CollectionConfig, out: Path) -> CollectionConfig:
    """The collection with the scenes that its folder began with, whatever was calibrated since."""
    if not (stored := _read(out)):
        return collection
    # Release 0.1 stored none, and laid out every scene for the benchmark's rig.
    began = Conditions.checked({"workspace": stored.get("workspace")}, str(out / "run.json"))
    return collection.model_copy(update={"workspace": began.workspace})


def stored_objects(run: Run, out: Path) -> tuple[str, ...]:
    """The run's object sources. One that began while twins ignored the splits keeps those twins."""
    digest = _read(run.folder_in(out)).get("library")
    return sources_for_digest(run.objects, digest) if digest else run.objects


def with_stored_motion(run: Run, folder: Path) -> Run:
    """Demonstrations with their motion decided. Those of earlier releases were plain."""
    if run.mode != "demonstrations" or run.motion:
        return run
    motion = (stored_setting(folder, "motion") or "plain") if _read(folder) else "varied"
    return run.model_copy(update={"motion": motion})


def stored_camera_rate(folder: Path) -> int | None:
    """The pictures a second of the run that has begun in this folder, or None."""
    config = _read(folder).get("config")
    return Config.checked(config, f"{folder / 'run.json'}: config").cameras.rate if config else None


def first_seed(folder: Path) -> int:
    """The default seed: that of the run there or of a plan's shares under it, else evaluation's."""
    stored = (stored_setting(folder / name, "seed") for name in ("", *Backend))
    return next((seed for seed in stored if seed is not None), EVALUATION_SEED)


def _quality(run: Run, stored: Config) -> Quality | None:
    """The stored quality, unless the user has set one."""
    is_set = "quality" in run.config.simulation.model_fields_set
    return None if is_set else stored.simulation.quality


def _read(folder: Path) -> dict[str, Any]:
    if (folder / "run.json").exists():
        return with_legacy_lenses(read_settings(folder))
    return with_legacy_lenses(dict((ShardStore(folder).metadata or {}).get(SETTINGS, {})))
