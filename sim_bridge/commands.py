"""The `instructmove` commands that run MuJoCo without ROS."""

from pathlib import Path
from typing import Any

import click

from instructmove_ros.cli import options


@click.command()
@options.scenes
@options.batch
def generate(out: Path, workers: int, **settings: Any) -> None:
    """Record expert demonstrations."""
    _run(out, workers, mode="demonstrations", record=True, **settings)


@click.command()
@options.scenes
@click.option(
    "--policy",
    default="expert",
    metavar="NAME",
    help="expert, blind, faulty, idle, or your own package.module:Class.",
)
@click.option("--record", is_flag=True, help="Keep each trial's recording and video.")
@options.batch
def evaluate(out: Path, workers: int, **settings: Any) -> None:
    """Score a policy in simulation, without ROS."""
    _run(out, workers, **settings)


def _run(out: Path, workers: int, **settings: Any) -> None:
    run = options.parse_run(**settings)

    from sim_bridge.batch import run_batch

    run_batch(run, out, workers)
