"""Asks a run's policies what they are, before any trial: their fingerprints and manifests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from instructmove_ros.config import robot_of
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.errors import PolicyError
from instructmove_ros.evaluation.batch import check_shard_policy, cluster_needs
from instructmove_ros.evaluation.pictures import Pictures
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.stored_settings import stored_pictures
from instructmove_ros.evaluation.trained_pictures import require_in_view, trained_pictures
from instructmove_ros.policies.cache import loaded_agent, release_agents
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.lerobot.checkpoint import PREFIX, Checkpoint
from instructmove_ros.policies.loading import is_local, is_server, load_agent
from instructmove_ros.policies.object_proxy import is_object_policy
from instructmove_ros.policies.remote.replicas import all_failed_error
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.utils.parallel.pool import ProcessPool, WorkerPool, parallel_map
from instructmove_ros.utils.parallel.shards import ShardStore
from instructmove_ros.utils.progress import warner

_OPENPI = "openpi://"  # The one protocol that carries a manifest, and resets nothing on connecting.
QUICK_TIMEOUT = 2.0
"""Seconds to wait for a server that need not be up."""


class PolicyDescription(NamedTuple):
    """What a policy reports about itself."""

    fingerprint: Fingerprint
    manifest: Manifest


@dataclass
class PolicyProbe:
    """Asks each policy for its description, once.

    A model is loaded where the workers run, or else in a new process. With one worker, the last
    model stays loaded for its trials.
    """

    workers: int | WorkerPool = field(default_factory=lambda: ProcessPool(1))
    replicas: Mapping[str, Sequence[str]] = field(default_factory=dict)
    sharded: bool = False
    """Other shards may then be in the middle of a trial, at a server that connecting resets."""
    _asked: dict[object, PolicyDescription] = field(default_factory=dict)

    def pictures(self, run: Run, out: Path | None, *, sized: bool) -> Pictures:
        """The pictures of the run in `out`, or of its policies' data. `sized` keeps its size."""
        sized = sized or run.backend.has_drivers
        if stored := out and stored_pictures(run, out, sized=sized):
            return stored
        if run.backend.has_drivers:
            return Pictures.of(run)
        policies = {name: own for name, own in run.by_policy().items() if own.policy not in SCRIPTS}
        manifests = {name: self._manifest(own) for name, own in policies.items()}
        pictures = trained_pictures(run.config, manifests, Pictures.of(run) if sized else None)
        require_in_view(run.config, pictures, (run.spec_of(*each) for each in run.scenes()))
        if pictures.lenses.entries or pictures.image_size != run.image_size:
            release_agents()  # One that is loaded was made for other cameras.
        return pictures

    def check(self, folder: RunFolder, *, every: bool) -> None:
        """Refuses a policy that has changed since it played there. `every` also loads the rest."""
        shard_store, complete = ShardStore(folder.path), not folder.remaining()
        gathers = not self.sharded and shard_store.metadata
        begun = None if gathers else folder.fingerprinted_policies()
        warn_if_unverifiable(folder)
        for name, own in folder.run.by_policy().items():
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
                check_shard_policy(shard_store, name, fingerprint, adding=False)

    def describe(self, run: Run) -> PolicyDescription:
        """Asks the run's one policy, which must not be a built-in."""
        key = run.policy, run.options, run.robot
        if key not in self._asked:
            work: Callable[[Run], PolicyDescription] = _describe_local
            workers = self.workers
            if is_server(run.policy):
                work = partial(_describe_server, self.replicas.get(run.policy, ()))
                workers = 1 if isinstance(workers, int | ProcessPool) else workers
            elif isinstance(workers, int) and workers > 1:
                workers = 1 if is_object_policy(run.policy) else ProcessPool(1)
            needs = partial(cluster_needs, run)
            (self._asked[key],) = parallel_map(work, [run], workers, requirements=needs)
        return self._asked[key]

    def _may_ask(self, policy: str) -> bool:
        resets = is_server(policy) and not policy.startswith(_OPENPI)
        return policy not in SCRIPTS and not (self.sharded and resets)

    def _check_if_up(self, folder: RunFolder, name: str, run: Run) -> None:
        """Checks a finished run's server if it is up. The run can be reported on without it."""
        fingerprint = None
        with suppress(PolicyError):
            fingerprint = self.describe(with_timeout(run, QUICK_TIMEOUT)).fingerprint
        if fingerprint is None:
            warner()(f"Warning: {run.policy} is not up; the scores are of what it served before.")
        folder.check_policy(name, fingerprint)

    def _manifest(self, run: Run) -> Manifest:
        """A policy's manifest, as far as it tells of its cameras. It loads no more than it must."""
        path, nothing = run.options.manifest, Manifest(robot=run.robot)
        found = given = Manifest.read(path) if path else nothing
        if run.policy.startswith(PREFIX):
            own = Checkpoint.find(run.policy.removeprefix(PREFIX)).manifest(path)
            found = own.completed_by(given)
        elif not given.lenses.entries and (is_local(run.policy) or run.policy.startswith(_OPENPI)):
            found = self.describe(run).manifest
        return found if found.robot == run.robot else nothing  # Loading refuses another robot's.


def warn_if_unverifiable(folder: RunFolder) -> None:
    """Warns if nothing shows a policy to be the one that played the folder's earlier trials."""
    warn = warner()
    for name, run in folder.run.by_policy().items():
        if run.policy in SCRIPTS:
            continue
        earlier = [each.fingerprint for each in folder.results.values() if each.policy == name]
        who = "a policy of the plan" if folder.run.plan else name  # The operator stays blind.
        if None in earlier:
            warn(f"Warning: trials in {folder.path} have no fingerprint; {who} may have changed.")
        elif folder.remaining() and not all(each and each.is_conclusive for each in earlier):
            warn(f"Warning: {who} does not tell its weights; go on only if they are the same.")


def with_timeout(run: Run, seconds: float) -> Run:
    options = run.options.model_copy(update={"timeout": min(seconds, run.options.timeout)})
    return run.model_copy(update={"options": options})


def _describe_local(run: Run) -> PolicyDescription:
    release_agents()
    robot, limits = robot_of(run.config), run.config.limits
    return _description(loaded_agent(run.policy, robot, limits, run.options, run.image_size, 0))


def _describe_server(replicas: Sequence[str], run: Run) -> PolicyDescription:
    """Asks the first of the policy's servers that answers."""
    faults = []
    for url in (run.policy, *replicas):
        try:
            agent = load_agent(url, robot_of(run.config), run.config.limits, options=run.options)
        except PolicyError as error:
            faults.append(str(error))
            continue
        with closing(agent):
            return _description(agent)
    raise all_failed_error(faults)


def _description(agent: object) -> PolicyDescription:
    executor = cast(Executor, agent)
    return PolicyDescription(executor.fingerprint, executor.manifest)
