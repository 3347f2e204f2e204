"""Asks a run's policies what they are, before any trial: their fingerprints and manifests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from instructmove_ros.config import BACKENDS
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.data.results_folder import read_settings
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.evaluation.batch import check_depot, needs_of
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.objects.library import sources_as_begun
from instructmove_ros.policies.cache import loaded_agent, release_agents
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.lerobot.checkpoint import PREFIX, Checkpoint
from instructmove_ros.policies.loading import is_local, is_server, load_agent
from instructmove_ros.policies.remote.replicas import all_failed
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.seeds import EVALUATION_SEED
from instructmove_ros.utils.parallel.pool import ProcessPool, WorkerPool, parallel_map
from instructmove_ros.utils.parallel.shards import SETTINGS, ShardStore
from instructmove_ros.utils.progress import warner

_Size = tuple[int, int]

_OPENPI = "openpi://"  # The one protocol that carries a manifest, and resets nothing on connecting.
QUICK_TIMEOUT = 2.0
"""Seconds, for a server that need not be up."""


class PolicyDescription(NamedTuple):
    fingerprint: Fingerprint
    manifest: Manifest


@dataclass
class PolicyProbe:
    """It asks each policy once. A model is loaded where the workers run, or else in a new process.

    With one worker, the last model stays loaded for its trials.
    """

    workers: int | WorkerPool = field(default_factory=lambda: ProcessPool(1))
    replicas: Mapping[str, Sequence[str]] = field(default_factory=dict)
    sharded: bool = False
    """Other shards may then be in the middle of a trial, at a server that connecting resets."""
    _known: dict[object, PolicyDescription] = field(default_factory=dict)

    def resolution(self, run: Run, out: Path | None) -> _Size:
        """That of the trials in `out`, or else of the policies' data, or else the run's own."""
        if stored := out and stored_setting(run.folder_in(out), "resolution"):
            return stored
        sizes = {name: self._camera_sizes(own) for name, own in run.by_policy().items()}
        stated = {name: set(each) for name, each in sizes.items() if each}
        common = set.intersection(*stated.values()) if stated else {run.resolution}
        if not common:
            words = (f"{name} at {_in_words(each)}" for name, each in stated.items())
            raise InstructMoveError(
                f"the policies were trained on other camera sizes ({'; '.join(words)}), and a "
                "plan has one; set the resolution, or evaluate them without a plan"
            )
        return run.resolution if run.resolution in common else min(common)

    def check(self, folder: RunFolder, *, every: bool) -> None:
        """Refuses a policy that has changed since it played there. `every` also loads the rest."""
        shard_store, complete = ShardStore(folder.path), not folder.remaining()
        begun = folder.fingerprinted() if self.sharded or not shard_store.terms else None
        for name, own in folder.run.by_policy().items():
            _warn_if_unknown(folder, name, own.policy)
            if not (every or begun is None or name in begun) or not self._may_ask(own.policy):
                continue
            if complete and is_server(own.policy):
                self._check_if_up(folder, name, own)
                continue
            fingerprint, manifest = self.describe(own)
            folder.check_policy(name, fingerprint)
            if not complete:
                own.check_manifest(manifest)
            if begun is None:
                check_depot(shard_store, name, fingerprint, adding=False)

    def describe(self, run: Run) -> PolicyDescription:
        """Of a run's one policy, which is not a built-in."""
        key = run.policy, run.options, run.robot
        if key not in self._known:
            work: Callable[[Run], PolicyDescription] = _describe_local
            workers = self.workers
            if is_server(run.policy):
                work = partial(_describe_server, self.replicas.get(run.policy, ()))
                workers = 1 if isinstance(workers, int | ProcessPool) else workers
            elif isinstance(workers, int) and workers > 1:
                workers = ProcessPool(1)
            (self._known[key],) = parallel_map(work, [run], workers, needs=partial(needs_of, run))
        return self._known[key]

    def _may_ask(self, policy: str) -> bool:
        resets = is_server(policy) and not policy.startswith(_OPENPI)
        return policy not in SCRIPTS and not (self.sharded and resets)

    def _check_if_up(self, folder: RunFolder, name: str, run: Run) -> None:
        """A finished run can be looked at again after its server has gone."""
        fingerprint = None
        with suppress(PolicyError):
            fingerprint = self.describe(with_timeout(run, QUICK_TIMEOUT)).fingerprint
        if fingerprint is None:
            warner()(f"Warning: {run.policy} is not up; the scores are of what it served before.")
        folder.check_policy(name, fingerprint)

    def _camera_sizes(self, run: Run) -> tuple[_Size, ...]:
        given = run.options.manifest
        if run.policy in SCRIPTS:
            return ()
        if run.policy.startswith(PREFIX):
            return Checkpoint.find(run.policy.removeprefix(PREFIX)).manifest(given).camera_sizes
        if sizes := given and Manifest.read(given).camera_sizes:
            return sizes
        may_say = is_local(run.policy) or run.policy.startswith(_OPENPI)
        return self.describe(run).manifest.camera_sizes if may_say else ()


def _warn_if_unknown(folder: RunFolder, name: str, policy: str) -> None:
    """Of earlier trials that nothing can show to be this very policy's."""
    earlier = [result.fingerprint for result in folder.results.values() if result.policy == name]
    if policy in SCRIPTS or folder.run.plan:
        return
    if None in earlier:
        warner()(f"Warning: trials in {folder.path} have no fingerprint; {name} may have changed.")
    elif folder.remaining() and not all(each and each.is_conclusive for each in earlier):
        warner()(f"Warning: {name} does not tell its weights; go on only if they are the same.")


def with_timeout(run: Run, seconds: float) -> Run:
    options = run.options.model_copy(update={"timeout": min(seconds, run.options.timeout)})
    return run.model_copy(update={"options": options})


def _describe_local(run: Run) -> PolicyDescription:
    release_agents()
    return _description(loaded_agent(run.policy, run.robot, run.config.limits, run.options, 0))


def _describe_server(replicas: Sequence[str], run: Run) -> PolicyDescription:
    """By the first of its servers that answers."""
    faults = []
    for url in (run.policy, *replicas):
        try:
            agent = load_agent(url, load_robot(run.robot), run.config.limits, options=run.options)
        except PolicyError as error:
            faults.append(str(error))
            continue
        with closing(agent):
            return _description(agent)
    raise all_failed(faults)


def _description(agent: object) -> PolicyDescription:
    executor = cast(Executor, agent)
    return PolicyDescription(executor.fingerprint, executor.manifest)


def stored_setting(folder: Path, key: str) -> Any:
    """That of the run which has begun there, or None. It stands where the user gives none."""
    settings = _stored_settings(folder)
    if settings.get(key) is None:
        return None
    stored = {"tasks": "pick_category", key: settings[key]}
    return getattr(Run.checked(stored, str(folder / "run.json")), key)


def _stored_settings(folder: Path) -> dict[str, Any]:
    if (folder / "run.json").exists():
        return read_settings(folder)
    return dict((ShardStore(folder).terms or {}).get(SETTINGS, {}))


def objects_as_begun(run: Run, out: Path) -> tuple[str, ...]:
    """A run that began while twins ignored the splits goes on with those twins."""
    digest = _stored_settings(run.folder_in(out)).get("library")
    return sources_as_begun(run.objects, digest) if digest else run.objects


def first_seed(folder: Path) -> int:
    """Of the trials there, or of a plan's shares under it, where the user gives none."""
    stored = (stored_setting(folder / name, "seed") for name in ("", *BACKENDS))
    return next((seed for seed in stored if seed is not None), EVALUATION_SEED)


def _in_words(sizes: set[_Size]) -> str:
    return " and ".join(f"{width}x{height}" for width, height in sorted(sizes))
