"""RoboFollow's scores for the expert, the blind policy and each scripted fault. Physics only."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing

import click
import numpy as np

from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.policies.scripted.robofollow_faults import STEP_FAULTS
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.robofollow.cells import CELLS, TRAIN, WIDE, round_size
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.utils.parallel.pool import parallel_map
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP

TABLES = ("expert", "blind", "faults")
SCORES = [rule + score for rule in ("", "strict_") for score in ("intent", "execution", "complete")]
WIDE_ROUND = 25  # Episodes in a round of a freely drawn scene.

Job = tuple[str, str, int]
"""A policy or a fault, a task and a seed."""


def run(job: Job) -> Verdict:
    name, task, seed = job
    script = SCRIPTS.get(name) or STEP_FAULTS[name].script
    trial = Trial(make_spec(task, seed), ScriptedAgent(script, Limits()), FIRST_STAMP)
    for _ in play(trial, Limits(), None):
        pass
    verdict = trial.verdict
    if name == "expert" and not (verdict.success and verdict.execution == 1):
        print(f"{task}, seed {seed}: {verdict.failure or 'published rule only'}", file=sys.stderr)
    return verdict


def seeds(task: str, rounds: range) -> range:
    size = round_size(task) or WIDE_ROUND
    return range(rounds.start * size, rounds.stop * size)


def fault_jobs(name: str, rounds: range) -> list[Job]:
    goals = ((seed, make_spec(TRAIN, seed).goal) for seed in seeds(TRAIN, rounds))
    return [(name, TRAIN, seed) for seed, goal in goals if goal and STEP_FAULTS[name].suits(goal)]


def print_table(title: str, rows: Iterable[tuple[str, Sequence[Job]]], workers: int) -> None:
    """Every task has the same number of episodes, so the mean over episodes is that over tasks."""
    columns = [title, "Episodes", *(score.replace("_", " ").capitalize() for score in SCORES)]
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for label, jobs in rows:
        with closing(parallel_map(run, jobs, workers)) as verdicts:
            means = np.mean(
                [[getattr(v, score) or 0 for score in SCORES] for v in verdicts], axis=0
            )
        print(f"| `{label}` | {len(jobs)} | {' | '.join(f'{m:.3f}' for m in means)} |", flush=True)


@click.command(help=__doc__)
@click.option("--rounds", type=click.IntRange(1), default=10, help="Episodes of each task.")
@click.option("--first-round", type=click.IntRange(0), default=0, help="Chooses the seeds.")
@click.option("--workers", default=os.cpu_count())
@click.option("--table", "tables", type=click.Choice(TABLES), multiple=True, default=TABLES)
def main(rounds: int, first_round: int, workers: int, tables: tuple[str, ...]) -> None:
    span = range(first_round, first_round + rounds)
    for name in tables:
        if name == "faults":
            print_table(
                "Fault", ((fault, fault_jobs(fault, span)) for fault in STEP_FAULTS), workers
            )
        else:
            rows = [(t, [(name, t, seed) for seed in seeds(t, span)]) for t in (*CELLS, *WIDE)]
            print_table(f"`{name}`", rows, workers)


if __name__ == "__main__":
    main()
