"""Plays a run's trials in a pool of workers or in shards, and stores their results."""

import shutil
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from instructmove_ros.config import robot_of
from instructmove_ros.data.manifest import MANIFEST_PATH
from instructmove_ros.data.policy_fingerprint import Fingerprint, digest, refuse_changed
from instructmove_ros.data.result import Result
from instructmove_ros.data.results_folder import in_use_message, refuse_changed_code
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation import batch_outputs
from instructmove_ros.evaluation.run import Assignment, Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.terminal import open_run, show_progress
from instructmove_ros.evaluation.void_trials import note_void
from instructmove_ros.objects.library import open_library
from instructmove_ros.policies.lerobot.checkpoint import PREFIX
from instructmove_ros.policies.loading import is_local
from instructmove_ros.policies.remote.replicas import ReplicaOptions, ServerGroup
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.utils.files import write_atomic
from instructmove_ros.utils.locks import local_lock_option
from instructmove_ros.utils.parallel import consistency
from instructmove_ros.utils.parallel.pool import WorkerPool, parallel_map
from instructmove_ros.utils.parallel.shards import SETTINGS, Shard, ShardStore
from instructmove_ros.utils.parallel.staging import (
    create_once,
    make_unique_dir,
    read_metadata,
    scratch_dir,
)
from instructmove_ros.utils.progress import warner

_SERVERS = "servers"
_WORKERS_PER_SLOT = 2  # One can play the baseline or write a video while another has the server.


class TrialOutput(NamedTuple):
    """What a worker returns for one trial."""

    result: Result
    draft: Path | None
    """The temporary folder that holds its files, if the run records."""
    faults: list[str]
    """The errors of the policy servers that failed before one played it."""


@dataclass(frozen=True)
class Batch:
    """A run, with the workers and policy servers that play it."""

    run: Run
    run_trials: Callable[[Path, Mapping[str, ServerGroup], Sequence[Assignment]], list[TrialOutput]]
    """Called in a worker with the drafts' folder, the servers by policy, and a group of trials."""
    workers: int | WorkerPool
    replicas: ReplicaOptions
    locks: Path | None = None
    """The folder of locks on policy servers, if it shares them with other runs."""
    size: int = 1
    """How many trials a worker plays side by side."""

    def complete(self, out: Path) -> None:
        """Gathers any shards' results and plays the rest, even if an earlier release began."""
        if (shard_store := ShardStore(self.run.folder_in(out))).metadata:
            shard_store.check(_input_digests(self.run))
        with (
            open_run(out, self.run) as (folder, keep),
            scratch_dir(folder.path) as scratch,
            closing(self._play(folder.remaining(), scratch)) as outputs,
        ):
            for result, draft, _ in outputs:
                folder.check_policy(result.policy, result.fingerprint)
                if draft:
                    batch_outputs.unpack(draft, result, folder.path)
                    shutil.rmtree(draft, ignore_errors=True)
                keep(result)

    def run_shard(self, out: Path, shard: Shard) -> str | None:
        """Plays one shard's scenes. Returns a message, or None if `complete` is to follow."""
        folder = RunFolder(out, self.run)
        shard_store = ShardStore(folder.path)
        if not folder.remaining():
            gathered = not shard_store.metadata and (folder.path / "report.html").exists()
            return f"{folder.path} is complete already." if gathered else None
        terms = consistency.software() | _input_digests(self.run) | {SETTINGS: folder.settings}
        shard_store.check(terms)
        # Once every shard is done, taking the lock would only hinder the one that gathers.
        if shard_store.pending_message(shard):
            with shard_store.open_shard(shard, terms, in_use_message(folder.path)) as scratch:
                self._fill(shard_store, RunFolder(out, self.run), shard, scratch)
        return shard_store.pending_message(shard)

    def _fill(
        self, shard_store: ShardStore, folder: RunFolder, shard: Shard, scratch: Path
    ) -> None:
        """Plays into the store. Read `folder` under the lock, as it may just have been finished."""
        if not (remaining := folder.remaining()):
            raise InstructMoveError(f"another command has just completed {folder.path}")
        scenes, kept = set(shard.select(self.run.scenes())), shard_store.names()
        share = [each for each in remaining if (each.task, each.seed) in scenes]
        todo = [each for each in share if each.name not in kept]
        with (
            show_progress(folder, len(share), len(todo)) as show,
            closing(self._play(todo, scratch, shard_store)) as outputs,
        ):
            for result, draft, _ in outputs:
                folder.check_policy(result.policy, result.fingerprint)
                check_shard_policy(shard_store, result.policy, result.fingerprint, adding=True)
                draft = draft or make_unique_dir(scratch)
                write_atomic(draft / batch_outputs.RESULT, result.model_dump_json())
                shard_store.commit(draft, result.name)
                show(result)

    def _play(
        self, todo: Sequence[Assignment], scratch: Path, shard_store: ShardStore | None = None
    ) -> Generator[TrialOutput, None, None]:
        """Plays these trials. Shards share their locks on servers through the shard store."""
        if not todo:
            return
        policies = {each.policy: each.options for each in self.run.by_policy().values()}
        locks = self.locks or (shard_store.path if shard_store else scratch) / _SERVERS
        servers = self.replicas.servers(policies, locks)
        warn = partial(self._warn, warner())
        for policy, each in servers.items():
            if each.limit and (shard_store or not isinstance(self.workers, int)):
                _refuse_local_locks(scratch.parent)
            warn(each.check_replicas(robot_of(self.run.config), policies[policy]))
        capacity = [each.capacity for each in servers.values() if each.capacity]
        all_limited = len(capacity) == len(policies)
        outputs = parallel_map(
            partial(self.run_trials, scratch, servers),
            _in_groups(todo, self.size),
            self.workers,
            requirements=partial(cluster_needs, self.run, scratch),
            on_lost=partial(_note_lost, scratch.parent),
            max_workers=_WORKERS_PER_SLOT * sum(capacity) if all_limited else None,
        )
        code = self.run.code_digests(self.run.tasks)
        with closing(outputs):
            for output in chain.from_iterable(outputs):
                # A worker that starts late imports the task as it then is.
                played = {output.result.task: output.result.task_code}
                refuse_changed_code(code, played, "this command began")
                warn(output.faults)
                yield output

    def _warn(self, warn: Callable[[str], None], faults: Sequence[str]) -> None:
        for fault in faults:
            cause = "it is not named, since the plan is blind" if self.run.plan else fault
            warn(f"Warning: going on without a replica ({cause}).")


def check_shard_policy(
    shard_store: ShardStore, name: str, fingerprint: Fingerprint | None, *, adding: bool
) -> None:
    """Refuses a policy that is not the one with which the shards began."""
    if fingerprint:
        path, ours = shard_store.path / f"policy-{digest(name)}", fingerprint.model_dump()
        first = create_once(path, ours) if adding else read_metadata(path) or ours
        refuse_changed(name, Fingerprint.checked(first, str(path)), fingerprint, shard_store.path)


def cluster_needs(run: Run, scratch: Path | None = None) -> dict[str, str]:
    """The software and files that a cluster's nodes must have in common with this machine."""
    shared = consistency.environment(scratch) if scratch else consistency.software()
    return shared | _input_digests(run)


def _note_lost(folder: Path, group: Sequence[Assignment]) -> None:
    """Counts a dead worker's trials as void, since any policy but a built-in may be the cause."""
    for each in group:
        if each.run.policy not in SCRIPTS:
            note_void(folder, each.spec, None)


def _in_groups(todo: Sequence[Assignment], size: int) -> list[list[Assignment]]:
    """Groups of up to `size` trials of one policy, in the order of their first trials."""
    groups: list[list[Assignment]] = []
    latest: dict[str, list[Assignment]] = {}
    for each in todo:
        if each.policy not in latest or len(latest[each.policy]) == size:
            latest[each.policy] = []
            groups.append(latest[each.policy])
        latest[each.policy].append(each)
    return groups


def _input_digests(run: Run) -> dict[str, str]:
    """Digests of the files that workers read for themselves."""
    found = {"objects": open_library(run.objects).digest}
    found |= {f"code of {name}": code for name, code in run.code_digests(run.tasks).items()}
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
    if option := local_lock_option(folder):
        raise InstructMoveError(
            f"{folder} is mounted with {option}, so machines cannot take turns at a policy "
            "server; choose a folder whose locks they share"
        )
