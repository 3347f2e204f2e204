"""Hands a run's trials to workers, and keeps what comes back."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from instructmove_ros.data.manifest import MANIFEST_PATH
from instructmove_ros.data.policy_fingerprint import Fingerprint, digest, refuse_changed
from instructmove_ros.data.result import Result
from instructmove_ros.data.results_folder import in_use
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation import batch_outputs
from instructmove_ros.evaluation.run import Assignment, Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.terminal import running, watching
from instructmove_ros.evaluation.void_trials import note_void
from instructmove_ros.objects.library import open_library
from instructmove_ros.policies.lerobot.checkpoint import PREFIX
from instructmove_ros.policies.loading import is_local
from instructmove_ros.policies.remote.replicas import Replicas, Servers
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.utils.locks import local_only
from instructmove_ros.utils.parallel import consistency
from instructmove_ros.utils.parallel.pool import WorkerPool, parallel_map
from instructmove_ros.utils.parallel.shards import SETTINGS, Shard, ShardStore
from instructmove_ros.utils.parallel.staging import drafting, new_draft, propose, terms_of
from instructmove_ros.utils.progress import warner

_SERVERS = "servers"
_WORKERS_PER_PLACE = 2  # One can play the baseline or write a video while another has the server.


class TrialOutput(NamedTuple):
    result: Result
    parcel: Path | None
    """The draft that holds its files, if the run records."""
    faults: list[str]
    """Of the servers that failed before one played it."""


@dataclass(frozen=True)
class Batch:
    run: Run
    perform: Callable[[Path, Mapping[str, Servers], Sequence[Assignment]], list[TrialOutput]]
    """Takes the folder for drafts, the servers by policy, and trials of one policy to play side by
    side. It runs in the workers."""
    workers: int | WorkerPool
    replicas: Replicas
    turns: Path | None = None
    """Where it takes its turns at servers, if it shares them with other runs."""
    size: int = 1
    """How many trials a worker plays side by side."""

    def complete(self, out: Path) -> None:
        """Gathers what any shards have done, and does the rest. A later release may do so."""
        if (shard_store := ShardStore(self.run.folder_in(out))).terms:
            shard_store.check(_inputs(self.run))
        with (
            running(out, self.run) as (folder, keep),
            drafting(folder.path) as drafts,
            closing(self._outcomes(folder.remaining(), drafts)) as outcomes,
        ):
            for result, parcel, _ in outcomes:
                folder.check_policy(result.policy, result.fingerprint)
                if parcel:
                    batch_outputs.unpack(parcel, result, folder.path)
                    shutil.rmtree(parcel, ignore_errors=True)
                keep(result)

    def contribute(self, out: Path, shard: Shard) -> str | None:
        """Does a share of the scenes. Gives what to say, or None if `complete` is to follow."""
        folder = RunFolder(out, self.run)
        shard_store = ShardStore(folder.path)
        if not folder.remaining():
            gathered = not shard_store.terms and (folder.path / "report.html").exists()
            return f"{folder.path} is complete already." if gathered else None
        terms = consistency.software() | _inputs(self.run) | {SETTINGS: folder.settings}
        shard_store.check(terms)
        # If all are done it keeps out of the gathering's way, since it may have more runs to do.
        if shard_store.awaited(shard):
            with shard_store.worked_by(shard, terms, in_use(folder.path)) as drafts:
                self._fill(shard_store, RunFolder(out, self.run), shard, drafts)
        return shard_store.awaited(shard)

    def _fill(self, shard_store: ShardStore, folder: RunFolder, shard: Shard, drafts: Path) -> None:
        """`folder` is as read under the lock, since another command may just have finished it."""
        if not (remaining := folder.remaining()):
            raise InstructMoveError(f"another command has just completed {folder.path}")
        scenes, kept = set(shard.share(self.run.trials())), shard_store.names()
        share = [each for each in remaining if (each.task, each.seed) in scenes]
        todo = [each for each in share if each.name not in kept]
        with (
            watching(folder, len(share), len(todo)) as show,
            closing(self._outcomes(todo, drafts, shard_store)) as outcomes,
        ):
            for result, parcel, _ in outcomes:
                folder.check_policy(result.policy, result.fingerprint)
                check_depot(shard_store, result.policy, result.fingerprint, adding=True)
                parcel = parcel or new_draft(drafts)
                batch_outputs.store_result(parcel, result)
                shard_store.keep(parcel, result.name)
                show(result)

    def _outcomes(
        self, todo: Sequence[Assignment], drafts: Path, shard_store: ShardStore | None = None
    ) -> Generator[TrialOutput, None, None]:
        """Shards take their turns at servers in the depot."""
        if not todo:
            return
        policies = {each.policy: each.options for each in self.run.by_policy().values()}
        turns = self.turns or (shard_store.path if shard_store else drafts) / _SERVERS
        servers = self.replicas.servers(policies, turns)
        warn = partial(self._warn, warner())
        for policy, each in servers.items():
            if each.limit and (shard_store or not isinstance(self.workers, int)):
                _refuse_local_locks(drafts.parent)
            warn(each.survey(load_robot(self.run.robot), policies[policy]))
        places = [each.places for each in servers.values() if each.places]
        outcomes = parallel_map(
            partial(self.perform, drafts, servers),
            _in_groups(todo, self.size),
            self.workers,
            needs=partial(needs_of, self.run, drafts),
            lost=partial(_note_lost, drafts.parent),
            most=_WORKERS_PER_PLACE * sum(places) if len(places) == len(policies) else None,
        )
        with closing(outcomes):
            for outcome in chain.from_iterable(outcomes):
                warn(outcome.faults)
                yield outcome

    def _warn(self, say: Callable[[str], None], faults: Sequence[str]) -> None:
        for fault in faults:
            cause = "it is not named, since the plan is blind" if self.run.plan else fault
            say(f"Warning: going on without a replica ({cause}).")


def check_depot(
    shard_store: ShardStore, name: str, fingerprint: Fingerprint | None, *, adding: bool
) -> None:
    """Refuses a policy that is not the one with which the shards began."""
    if fingerprint:
        place, ours = shard_store.path / f"policy-{digest(name)}", fingerprint.model_dump()
        first = propose(place, ours) if adding else terms_of(place) or ours
        refuse_changed(name, Fingerprint.checked(first, str(place)), fingerprint, shard_store.path)


def needs_of(run: Run, drafts: Path | None = None) -> dict[str, str]:
    """What a cluster's nodes must have in common with this one."""
    return (consistency.setup(drafts) if drafts else consistency.software()) | _inputs(run)


def _note_lost(folder: Path, group: Sequence[Assignment]) -> None:
    """Their worker has died, and any policy but a built-in may have been the cause."""
    for each in group:
        if each.run.policy not in SCRIPTS:
            note_void(folder, each.spec, None)


def _in_groups(todo: Sequence[Assignment], size: int) -> list[list[Assignment]]:
    """Each is of one policy, and they come in the order of their first trials."""
    groups: list[list[Assignment]] = []
    latest = defaultdict[str, list[Assignment]](list)
    for each in todo:
        if len(latest[each.policy]) in (0, size):
            latest[each.policy] = []
            groups.append(latest[each.policy])
        latest[each.policy].append(each)
    return groups


def _inputs(run: Run) -> dict[str, str]:
    """The files that workers read for themselves."""
    found = {"objects": open_library(run.objects).digest}
    for each in run.by_policy().values():
        if is_local(each.policy) and not each.policy.startswith(PREFIX):
            module = each.policy.partition(":")[0]
            found[f"module {module}"] = consistency.module_digest(module)
        if manifest := each.options.manifest:
            found[f"manifest {manifest}"] = consistency.digest([manifest, manifest / MANIFEST_PATH])
        if layout := each.options.layout.strip():
            found[f"layout {layout}"] = consistency.digest([Path(layout).expanduser()])
    return found


def _refuse_local_locks(folder: Path) -> None:
    if option := local_only(folder):
        raise InstructMoveError(
            f"{folder} is mounted with {option}, so machines cannot take turns at a policy "
            "server; choose a folder whose locks they share"
        )
