"""The `instructmove` commands that run MuJoCo without ROS."""

import re
from pathlib import Path
from typing import Any

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import choose
from instructmove_ros.paths import shared

_DEMONSTRATIONS = {"mode": "demonstrations", "record": True}
_POLICIES = (
    "expert, blind, faulty, idle, a URL such as openpi://HOST:PORT, or package.module:Class."
)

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
    _run({out: settings | _DEMONSTRATIONS}, workers)


@click.command()
@options.scenes
@click.option("--policy", default="expert", metavar="NAME", help=_POLICIES)
@_trials
@options.batch
def evaluate(out: Path, workers: int, **settings: Any) -> None:
    """Score a policy in simulation, without ROS."""
    _run({out: settings}, workers)


@click.command()
@click.option("--file", type=Path, metavar="FILE", help="In place of config/instructmove.yaml.")
@click.option("--robot", metavar="NAME", help="Only this robot's share.")
@click.option("--policy", metavar="NAME", help=f"To evaluate: {_POLICIES}")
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
    runs = {
        out / each / folder / run["split"]: {"task": plan.robots[each], "robot": each}
        | settings
        | run
        | purpose
        for folder, part, purpose in parts
        for each in ([choose("robot", robot, plan.robots)] if robot else plan.robots)
        for run in part.runs()
    }
    _run(runs, workers)


def _run(settings: dict[Path, dict[str, Any]], workers: int) -> None:
    """Every run, its folder and its objects are checked before the first begins."""
    from instructmove_ros.trials.run import RunFolder

    folders = [RunFolder(out, options.parse_run(**each)) for out, each in settings.items()]
    for run in (folder.run for folder in folders if len(folders) > 1):
        for task in run.tasks:
            run.spec((task, run.seed))

    from sim_bridge.batch import run_batch

    for folder in folders:
        run_batch(folder.run, folder.path, workers)
