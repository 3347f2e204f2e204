"""The command that turns recordings into training data."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import choose

if TYPE_CHECKING:
    from instructmove_ros.data.export.assembly import Contribution, Totals
    from instructmove_ros.utils.parallel.shards import Shard


class _Weight(click.IntRange):
    """A whole number, whose refusal says how to get any other proportion."""

    def fail(self, message: str, *where: Any, **named: Any) -> NoReturn:
        remedy = "A weight counts repeats: for 2.5 to 1, give 5 and 2, and for fewer, use --cap."
        super().fail(f"{message} {remedy}", *where, **named)


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


@click.command()
@click.argument(
    "paths", metavar="DIR...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--format",
    required=True,
    type=_choice("lerobot-v2.1", "lerobot-v3.0", "aloha-hdf5"),
    help="openpi, GR00T and Motus read lerobot-v2.1.",
)
@click.option("--out", required=True, type=Path, metavar="DIR", help="A new or empty folder.")
@click.option("--task", default="", metavar="NAMES", help="Only these; several with commas.")
@click.option("--split", default="", metavar="NAMES", help="Only these; several with commas.")
@click.option(
    "--verdict",
    default="success,kept",
    metavar="NAMES",
    help="all, or any of success, kept (by an operator), failure and unknown; with commas.",
)
@click.option(
    "--include",
    default="",
    metavar="NAMES",
    help="Besides demonstrations for training: all, or any of trials, controls, held-out, "
    "unseen-wording and test-cells; with commas.",
)
@click.option(
    "--cap",
    type=(Path, click.IntRange(min=1)),
    multiple=True,
    metavar="DIR N",
    help="At most N episodes of this source, evenly across its tasks. May be repeated.",
)
@click.option(
    "--weight",
    type=(Path, _Weight(1, 100)),
    multiple=True,
    metavar="DIR N",
    help="Each episode of this source N times, sharing its images on disk. May be repeated.",
)
@click.option(
    "--corrections-only",
    is_flag=True,
    help="Nothing but what operators did after taking over from a deployed policy.",
)
@click.option("--keep-idle", is_flag=True, help="Keep the rows at rest at each episode's ends.")
@click.option(
    "--size",
    metavar="WxH",
    help="Of every image.  [default: the smallest recorded; a launch's count as 320 wide]",
)
@click.option("--cameras", default="", metavar="NAMES", help="Only these; several with commas.")
@click.option("--crop", is_flag=True, help="Mix unlike views, by keeping the view that all share.")
@click.option("--rate", default=30, type=click.IntRange(1, 200), help="Rows a second.")
@click.option(
    "--action-space",
    default="joints",
    type=_choice("joints", "joint_deltas", "hand_poses", "hand_deltas"),
    help="Targets for the joints or the hands, or the steps from one target to the next.",
)
@click.option(
    "--gripper",
    default="metres",
    type=_choice("metres", "open_fraction", "closed_fraction"),
    help="The opening itself, or 0 to 1 with 1 fully open, or with 1 fully closed.",
)
@click.option("--mosaic", is_flag=True, help="Add up to three cameras in one image, for Motus.")
@click.option(
    "--depth", is_flag=True, help="Add depth, camera poses and intrinsics; not in lerobot-v2.1."
)
@click.option(
    "--max-gap",
    default=0.5,
    type=click.FloatRange(0.01, 10),
    help="Seconds without a reading that leave an episode out.",
)
@click.option(
    "--instructions",
    type=Path,
    metavar="FILE",
    help="For recordings that hold none, as RoboOrchardSim's demonstrations do.",
)
@click.option(
    "--wording",
    metavar="FILE",
    help="Write every instruction anew from its meaning; see `instructmove wording`.",
)
@options.parallelism
def export(
    *,
    paths: tuple[Path, ...],
    out: Path,
    task: str,
    split: str,
    verdict: str,
    include: str,
    corrections_only: bool,
    size: str | None,
    cameras: str,
    instructions: Path | None,
    wording: str | None,
    shard: "Shard | None",
    **settings: Any,
) -> None:
    """Turn run folders, collections and .mcap files into one training dataset."""
    from pydantic import TypeAdapter

    from instructmove_ros.config.cameras import parse_resolution
    from instructmove_ros.data.export import exporter
    from instructmove_ros.data.export.instructions import read_instructions
    from instructmove_ros.data.export.labels import KINDS
    from instructmove_ros.data.export.selection import VERDICTS, EpisodeFilter
    from instructmove_ros.tasks.sampling import Listed
    from instructmove_ros.tasks.wording.file import own_wording

    names = TypeAdapter(Annotated[tuple[str, ...], Listed]).validate_python
    verdicts = _any_of("verdict", verdict.split(","), VERDICTS)
    kinds = _any_of("kind to include", names(include), KINDS)
    pool = options.pool(settings)
    job = exporter.ExportOptions(
        wanted=EpisodeFilter(names(task), names(split), verdicts, kinds, corrections_only),
        instructions=read_instructions(instructions) if instructions else {},
        wording=own_wording(wording) if wording is not None else None,
        size=None if size is None else parse_resolution(size),
        cameras=names(cameras),
        **settings,
    )

    def finish() -> None:
        totals = exporter.export(paths, out, job, lambda t: click.echo(f"Warning: {t}", err=True))
        idle = f" Trimmed {totals.idle:,} idle frames." if totals.idle else ""
        click.echo(
            f"Exported {totals.episodes} episode{'' if totals.episodes == 1 else 's'} "
            f"({totals.frames:,} frames at {job.rate} Hz) to {out}.{idle} "
            f"Left out {totals.omitted}."
        )
        for contribution in totals.contributions if len(totals.contributions) > 1 else ():
            click.echo(_describe_contribution(contribution, totals))

    with pool as workers:
        job = replace(job, workers=workers)
        if shard is None:
            finish()
        elif message := exporter.export_shard(paths, out, job, shard) or shard.gather(finish):
            click.echo(message)


def _describe_contribution(contribution: "Contribution", totals: "Totals") -> str:
    count, source = len(contribution.exported), contribution.source
    repeats = f", {source.weight} times each" if source.weight > 1 else ""
    rows, episodes = totals.fractions(contribution)
    return (
        f"  {click.format_filename(source.path)}: {count:,} episode{'s' * (count != 1)}{repeats}; "
        f"{rows:.1%} of the rows, {episodes:.1%} of the episodes"
    )


def _any_of(what: str, names: Iterable[str], choices: Collection[str]) -> tuple[str, ...]:
    chosen = tuple(choose(what, name, ("all", *choices)) for name in names)
    return tuple(choices) if "all" in chosen else chosen
