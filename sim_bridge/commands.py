"""The `instructmove` commands that run MuJoCo without ROS. `jobs.py` does their work."""

from pathlib import Path
from typing import Any

import click

from instructmove_ros.api import keywords
from instructmove_ros.cli import options


@click.command()
@options.out
@options.declared(keywords.Generating, keywords.Cluster)
def generate(out: Path, **settings: Any) -> None:
    """Record expert demonstrations."""
    from sim_bridge import jobs

    jobs.generate(out, options.given(settings))


@click.command()
@options.policies()
@options.out
@options.declared(keywords.Evaluating, keywords.Cluster)
def evaluate(out: Path, **settings: Any) -> None:
    """Score policies in simulation, without ROS.

    With several policies, languages or splits, each run goes into DIR/POLICY-LANGUAGE/SPLIT.
    """
    from sim_bridge import jobs

    given = options.given(settings)
    jobs.evaluate(given.pop("policies", ()), out, given)


@click.command()
@click.option("--file", type=Path, metavar="FILE", help="In place of config/instructmove.yaml.")
@click.option(
    "--robot", metavar="NAME", help="Only this robot. By default the config's, or else all."
)
@options.policies(default=[])
@click.option("--training/--no-training", default=True, help="Make the demonstrations.")
@options.of(keywords.MOTION)
@options.objects
@options.declared(keywords.Trials)
@options.out
@options.declared(keywords.Simulation, keywords.Cluster)
def protocol(file: Path | None, out: Path, *, training: bool, **settings: Any) -> None:
    """Run the paper's protocol: its demonstrations, then a policy's held-out trials."""
    from sim_bridge import jobs

    if not (training or settings["policies"]):
        raise click.UsageError("--no-training leaves nothing to do without --policy")
    if not training:
        options.refuse_typed(["motion"], "is for demonstrations; leave out --no-training")
    if not settings["policies"]:
        options.refuse_typed(keywords.keywords_of(keywords.Trials), "is for trials; add --policy")
    jobs.protocol(file, out, settings, options.typed(settings), training=training)
