"""The `instructmove` commands that run MuJoCo without ROS."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import choose
from instructmove_ros.paths import shared

if TYPE_CHECKING:
    from instructmove_ros.trials.run import Run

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
)


@click.command()
@options.scenes
@options.batch
def generate(out: Path, workers: int, **settings: Any) -> None:
    """Record expert demonstrations."""
    _run({out: options.parse_run(**settings | _DEMONSTRATIONS)}, workers)


@click.command()
@options.scenes
@click.option("--policy", default="expert", metavar="NAME", help=options.POLICIES)
@click.option("--plan", type=Path, metavar="FILE", help="Run a plan's sim share, into DIR/sim.")
@_trials
@options.batch
def evaluate(out: Path, workers: int, plan: Path | None, **settings: Any) -> None:
    """Score a policy in simulation, without ROS."""
    from instructmove_ros.trials.plan.design import Plan

    run = options.parse_run(**settings)
    if plan:
        options.refuse_beside("--plan", settings.keys() - _BESIDE_A_PLAN)
        run = run.under(Plan.read(plan))
    _run({out: run}, workers)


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
    workers: int,
    *,
    training: bool,
    **settings: Any,
) -> None:
    """Run the paper's protocol: its demonstrations, then a policy's held-out trials."""
    from instructmove_ros.policies.options import PolicyOptions
    from instructmove_ros.trials.protocol import Protocol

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
    _run({folder: options.parse_run(**each) for folder, each in runs.items()}, workers)


def _run(runs: dict[Path, "Run"], workers: int) -> None:
    """Every run's folder, objects and policy are checked before the first begins."""
    from instructmove_ros.trials.run import RunFolder

    folders = [RunFolder(out, run) for out, run in runs.items()]

    from sim_bridge.batch import check_policies, run_batch

    for folder in folders:
        run = folder.run
        if (len(runs) > 1 or run.plan) and folder.remaining():
            for task in run.tasks:
                run.spec_of(task, run.seed)
            check_policies(run)
    for out, run in runs.items():
        run_batch(run, out, workers)
