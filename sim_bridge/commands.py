"""The `instructmove` commands that run MuJoCo without ROS."""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import choose
from instructmove_ros.paths import shared

if TYPE_CHECKING:
    from instructmove_ros.cluster.shards import Shard
    from instructmove_ros.trials.run import Run
    from instructmove_ros.workers import Crew

_DEMONSTRATIONS: dict[str, Any] = {"mode": "demonstrations", "record": True}
_BESIDE_A_PLAN = {"record", "baseline", "resolution", "quality", "config", "timeout", "preflight"}

_trials = options.all_of(
    options.language,
    options.policy,
    click.option("--record", is_flag=True, help="Keep each trial's recording and video."),
    click.option(
        "--baseline/--no-baseline",
        default=True,
        help="Also play each scene with the blind policy, for the report.",
    ),
    click.option(
        "--replicas", multiple=True, metavar="URLS", help="More servers of the policy, with commas."
    ),
    click.option(
        "--per-server",
        type=click.IntRange(1, 10_000),
        metavar="N",
        help="Episodes that a server plays at once.  [default: 1; any number for openpi]",
    ),
)


class _Means(NamedTuple):
    """The options that decide where work is done, and change no result."""

    crew: AbstractContextManager["int | Crew"]
    shard: "Shard | None"
    replicas: tuple[str, ...]
    per_server: int | None

    @classmethod
    def out_of(cls, settings: dict[str, Any]) -> Self:
        servers = settings.pop("replicas", ()), settings.pop("per_server", None)
        return cls(options.crew(settings), settings.pop("shard"), *servers)


@click.command()
@options.scenes
@options.batch
def generate(out: Path, **settings: Any) -> None:
    """Record expert demonstrations."""
    means = _Means.out_of(settings)
    _run({out: options.parse_run(**settings | _DEMONSTRATIONS)}, means)


@click.command()
@options.scenes
@click.option("--policy", default="expert", metavar="NAME", help=options.POLICIES)
@click.option("--plan", type=Path, metavar="FILE", help="Run a plan's sim share, into DIR/sim.")
@_trials
@options.batch
def evaluate(out: Path, plan: Path | None, **settings: Any) -> None:
    """Score a policy in simulation, without ROS."""
    from instructmove_ros.trials.plan.design import Plan

    means = _Means.out_of(settings)
    run = options.parse_run(**settings)
    if plan:
        options.refuse_beside("--plan", settings.keys() - _BESIDE_A_PLAN)
        run = run.under(Plan.read(plan))
    _run({out: run}, means)


@click.command()
@click.option("--file", type=Path, metavar="FILE", help="In place of config/instructmove.yaml.")
@click.option("--robot", metavar="NAME", help="Only this robot's share.")
@click.option("--policy", metavar="NAME", help=f"To evaluate: {options.POLICIES}")
@click.option("--training/--no-training", default=True, help="Make the demonstrations.")
@options.objects
@_trials
@options.batch
def protocol(
    file: Path | None,
    robot: str | None,
    out: Path,
    *,
    training: bool,
    **settings: Any,
) -> None:
    """Run the paper's protocol: its demonstrations, then a policy's held-out trials."""
    from instructmove_ros.policies.options import PolicyOptions
    from instructmove_ros.trials.protocol import Protocol

    means = _Means.out_of(settings)
    plan = Protocol.read(file or shared("config/instructmove.yaml"))
    of_trials = ("policy", "language", "record", "baseline", *PolicyOptions.model_fields)
    trials = {key: settings.pop(key) for key in of_trials}
    parts = [("training", plan.training, _DEMONSTRATIONS)] * training
    if trials["policy"]:
        name = "-".join(re.findall(r"\w+", f"{trials['policy']} {trials['language'].lower()}"))
        parts.append((name, plan.evaluation, trials))
    if not parts:
        raise click.UsageError("--no-training leaves nothing to do without --policy")
    runs: dict[Path, dict[str, Any]] = {
        out / each / folder / run["split"]: {"task": plan.robots[each], "robot": each}
        | settings
        | run
        | purpose
        for folder, part, purpose in parts
        for each in ([choose("robot", robot, plan.robots)] if robot else plan.robots)
        for run in part.runs()
    }
    _run({folder: options.parse_run(**each) for folder, each in runs.items()}, means)


def _run(runs: dict[Path, "Run"], means: _Means) -> None:
    """Every run's folder, objects and policy are checked before the first begins."""
    from instructmove_ros.trials.run import RunFolder

    waiting = [run for out, run in runs.items() if RunFolder(out, run).remaining()]

    from instructmove_ros.policies.replicas import Replicas
    from sim_bridge.batch import check_policies, run_batch, run_shard

    policies = {each.policy for run in runs.values() for each in run.by_policy().values()}
    replicas = Replicas.parse(policies, means.replicas, means.per_server)
    # Shards move on to the next run each in its own time, and the servers are the same for all.
    served = [out for out, run in runs.items() if "://" in run.policy]
    turns = served[0].with_name(".servers") if len(served) > 1 else None
    with means.crew as workers:
        for run in (run for run in waiting if len(runs) > 1 or run.plan):
            for task in run.tasks:
                run.spec_of(task, run.seed)
            # A cluster's driver may have no GPU, and a shard would reset a server that is in use.
            if isinstance(workers, int) and not means.shard:
                check_policies(run, replicas.others)
        for out, run in runs.items():
            if means.shard is None:
                run_batch(run, out, workers, replicas)
            elif words := run_shard(run, out, means.shard, workers, replicas, turns):
                click.echo(words)
