"""Carries out a command's runs: checks them all, and then plays each in turn."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.batch import Batch
from instructmove_ros.evaluation.policy_probe import PolicyProbe
from instructmove_ros.evaluation.report.output_files import refuse_foreign_report
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.stored_settings import stored_objects, stored_setting
from instructmove_ros.evaluation.study import write_study_report
from instructmove_ros.policies.loading import is_server
from instructmove_ros.policies.remote.replicas import ReplicaOptions
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.utils.parallel.pool import WorkerPool
from instructmove_ros.utils.parallel.shards import Shard
from sim_bridge.agents import release_players
from sim_bridge.batch import run_trials
from sim_bridge.photo import process as photo_process


@dataclass(frozen=True)
class Runner:
    """Checks and plays runs. Its fields say where and how, and change no result."""

    pool: AbstractContextManager[int | WorkerPool]
    shard: Shard | None
    replicas: tuple[str, ...]
    per_server: int | None
    batch: int
    resolution_is_given: bool

    @classmethod
    def from_settings(cls, settings: dict[str, Any], named: Collection[str]) -> Self:
        """Takes its own options out of a command's `settings`, of which the user gave `named`."""
        servers = settings.pop("replicas", ()), settings.pop("per_server", None)
        batch, typed = settings.pop("batch", 1), settings["resolution"] is not None
        pool = options.pool(settings, named)
        return cls(pool, settings.pop("shard"), *servers, batch, typed)

    def run(self, runs: Mapping[Path, Run], report_in: Path | None = None) -> None:
        """Plays each run into its folder. The folder `report_in` gets a page on all of them."""
        own = [each for run in runs.values() for each in run.by_policy().values()]
        replicas = ReplicaOptions.parse({run.policy for run in own}, self.replicas, self.per_server)
        self._check_batch(own)
        if report_in:
            refuse_foreign_report(report_in)
        with self.pool as workers, ExitStack() as stack:
            stack.callback(release_players)
            stack.callback(photo_process.stop)  # A Python caller goes on, and needs its GPU.
            probe = PolicyProbe(workers, replicas.others, sharded=self.shard is not None)
            runs = {out: _with_stored_twins(run, out) for out, run in runs.items()}
            runs = _with_pictures(runs, probe, sized=self.resolution_is_given)
            for out, run in runs.items():
                self._check(run, out, probe, len(runs))
            self._play(runs, workers, replicas)
        if report_in and (page := write_study_report(report_in, sharded=bool(self.shard))):
            click.echo(f"Report on all runs: {click.format_filename(page.absolute())}")

    def _check_batch(self, runs: list[Run]) -> None:
        if self.batch > 1 and all(run.policy in SCRIPTS for run in runs):
            raise InstructMoveError("a built-in policy has no model to share; leave out --batch")
        if self.batch > 1 and any(run.options.latency == "measured" for run in runs):
            raise InstructMoveError(
                "a measured latency would include the wait for the other trials; "
                "give it in seconds, or leave out --batch"
            )

    def _check(self, run: Run, out: Path, probe: PolicyProbe, runs: int) -> None:
        """Checks a run's folder, objects and policies, before any run begins."""
        folder = RunFolder(out, run)
        if self.shard is None:
            folder.refuse_if_in_use()
        among_others = bool(folder.remaining()) and (runs > 1 or run.plan is not None)
        for task in run.tasks if among_others else ():
            run.spec_of(task, run.seed)
        probe.check(folder, every=among_others and self.shard is None)

    def _play(
        self, runs: Mapping[Path, Run], workers: int | WorkerPool, replicas: ReplicaOptions
    ) -> None:
        # Shards move on to the next run each in its own time, and the servers are the same for all.
        served = [out for out, run in runs.items() if is_server(run.policy)]
        locks = served[0].with_name(".servers") if self.shard and len(served) > 1 else None
        work = partial(run_trials, batched=self.batch > 1)
        if len({run.policy for run in runs.values()}) > 1:
            release_players()  # The one that was checked last.
        for _, of_one_policy in groupby(runs, lambda out: runs[out].policy):
            for out in of_one_policy:
                self._play_one(Batch(runs[out], work, workers, replicas, locks, self.batch), out)
            release_players()

    def _play_one(self, batch: Batch, out: Path) -> None:
        """Plays a run, or this shard of it. The last shard to finish gathers them all."""
        if (shard := self.shard) is None:
            batch.complete(out)
        elif message := batch.run_shard(out, shard) or shard.gather(partial(batch.complete, out)):
            click.echo(message)


def _with_stored_twins(run: Run, out: Path) -> Run:
    if (objects := stored_objects(run, out)) == run.objects:
        return run
    plan = run.plan and run.plan.model_copy(update={"objects": objects}).with_order()
    return run.under(plan) if plan else run.model_copy(update={"objects": objects})


def _with_pictures(runs: Mapping[Path, Run], probe: PolicyProbe, *, sized: bool) -> dict[Path, Run]:
    """Sets each run's pictures. A built-in policy takes the others', to be comparable."""
    pictures = {out: probe.pictures(run, out, sized=sized) for out, run in runs.items()}
    trained = [out for out, run in runs.items() if run.policy not in SCRIPTS]
    for out, run in runs.items():
        others = [pictures[each] for each in trained if runs[each].robot == run.robot]
        is_free = run.mode != "demonstrations" and not stored_setting(out, "resolution")
        if run.policy in SCRIPTS and is_free and others and others.count(others[0]) == len(others):
            pictures[out] = others[0]
    return {out: pictures[out].applied_to(run) for out, run in runs.items()}
