"""Whether the strict judge can be beaten without the words, or fails those who follow them.

Exits 1 if a word-blind strategy earns more than chance in any scene, or a sloppy one fails.
"""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from statistics import fmean
from typing import TypeVar

import click
from strategy_playing import Credit, Job, SloppyOutcome, play_blind, play_sloppy
from strategy_sloppy import SLOPPY
from strategy_word_blind import WORD_BLIND

from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.robofollow.cells import CELLS, WIDE
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.utils.parallel.pool import parallel_map

R = TypeVar("R", Credit, SloppyOutcome)

COLUMNS = {
    **{f"`{task}`": [task] for task in TASKS},
    "RoboFollow's cells": list(CELLS),
    "Its wide scenes": list(WIDE),
}
TABLES = ("word-blind", "sloppy")


def jobs_of(strategy: str, tasks: Sequence[str], scenes: int, first_seed: int) -> list[Job]:
    """`scenes` in all, or one of each task if that is more."""
    rng = random_stream("strategies", strategy, first_seed)
    count = max(scenes // len(tasks), 1)
    seeds = {task: first_seed + rng.choice(10_000, count, replace=False) for task in tasks}
    return [Job(strategy, task, int(seed)) for task in tasks for seed in seeds[task]]


def blind_cell(credits: Sequence[Credit]) -> str:
    """Strict success, chance, and success by the paper's rule, in percent."""
    means = (fmean(getattr(c, key) for c in credits) for key in ("strict", "chance", "paper"))
    return "{:.0f} / {:.0f} ({:.0f})".format(*(100 * mean for mean in means))


def sloppy_cell(outcomes: Sequence[SloppyOutcome]) -> str:
    verdicts = [outcome.verdict for outcome in outcomes if outcome.verdict]
    unplanned = len(outcomes) - len(verdicts)
    cell = f"{sum(verdict.success for verdict in verdicts)} of {len(verdicts)}"
    return f"{cell} ({unplanned} with no plan)" if unplanned else cell


def print_table(
    play: Callable[[Job], R | None],
    cell: Callable[[Sequence[R]], str],
    rows: dict[str, list[list[Job]]],
    workers: int,
) -> list[R]:
    print(f"\n| Strategy | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    everything = []
    for name, columns in rows.items():
        with closing(
            parallel_map(play, [job for jobs in columns for job in jobs], workers)
        ) as found:
            played = [each for each in found if each]
        cells = ([each for each in played if each.job in jobs] for jobs in columns)
        print(f"| `{name}` | {' | '.join(cell(c) if c else '' for c in cells)} |", flush=True)
        everything += played
    return everything


@click.command(help=__doc__)
@click.option("--scenes", type=click.IntRange(1), default=16, help="For each strategy and column.")
@click.option("--first-seed", default=0, help="The rules were tuned on seeds from 900000.")
@click.option("--workers", default=os.cpu_count())
@click.option("--table", "tables", type=click.Choice(TABLES), multiple=True, default=TABLES)
def main(scenes: int, first_seed: int, workers: int, tables: tuple[str, ...]) -> None:
    def rows(names: Sequence[str]) -> dict[str, list[list[Job]]]:
        return {n: [jobs_of(n, t, scenes, first_seed) for t in COLUMNS.values()] for n in names}

    faults = []
    if "word-blind" in tables:
        credits = print_table(play_blind, blind_cell, rows(list(WORD_BLIND)), workers)
        beaten = [f"{c.job}: above chance at {', '.join(c.excess)}" for c in credits if c.excess]
        print(f"\nAbove chance at any strict stage: {len(beaten)} of {len(credits)} motions")
        faults += beaten
    if "sloppy" in tables:
        outcomes = print_table(play_sloppy, sloppy_cell, rows(list(SLOPPY)), workers)
        print(f"\nStrict successes: {sloppy_cell(outcomes)}")
        faults += [f"{job}: {v.failure}" for job, v in outcomes if v and not v.success]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
