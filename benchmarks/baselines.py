"""Strict success of the built-in policies, which shows that the tasks and the judge are sound."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from instructmove_ros.objects.labels import SPLITS
from instructmove_ros.robot.catalog import ROBOTS
from instructmove_ros.tasks.families import TASKS

RUNS = (
    *(("expert", robot, split) for robot in ROBOTS for split in SPLITS),
    *((policy, "dual_piperx", "seen") for policy in ("blind", "faulty")),
)


def cell(task: dict) -> str:
    """Strict successes, and in brackets those by the paper's rule, which is its last stage."""
    *_, last_stage = task["paper"].values()
    return f"{task['success']['count']} ({last_stage['count']})"


@click.command(help=__doc__)
@click.option("--episodes", default=200)
@click.option("--workers", default=os.cpu_count())
@click.option("--out", type=Path, help="Keeps the runs, and resumes them.")
def main(episodes: int, workers: int, out: Path | None) -> None:
    print(f"| Policy | Robot | Split | {' | '.join(f'`{task}`' for task in TASKS)} |")
    print("|---" * (3 + len(TASKS)) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for policy, robot, split in RUNS:
            folder = Path(out or scratch, f"{policy}-{robot}-{split}")
            command = [sys.executable, "-m", "instructmove_ros.cli.main", "evaluate"]
            command += ["--task", ",".join(TASKS), "--policy", policy, "--robot", robot]
            command += ["--split", split, "--episodes", str(episodes), "--no-baseline"]
            command += ["--seed", "0"]
            command += ["--workers", str(workers), "--out", str(folder)]
            subprocess.run(command, capture_output=True, check=True, timeout=7200)
            summary = json.loads((folder / "summary.json").read_text())
            cells = {task["task"]: cell(task) for task in summary["tasks"]}
            row = [f"`{policy}`", f"`{robot}`", f"`{split}`", *(cells[task] for task in TASKS)]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
