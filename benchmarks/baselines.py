"""Strict success of the built-in policies, which shows that the tasks and the judge are sound."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from instructmove_ros.tasks.families import TASKS

RUNS = (
    ("expert", "seen"),
    ("expert", "unseen_instance"),
    ("expert", "unseen_category"),
    ("blind", "seen"),
    ("faulty", "seen"),
    ("idle", "seen"),
)


@click.command(help=__doc__)
@click.option("--episodes", default=200)
@click.option("--workers", default=os.cpu_count())
def main(episodes: int, workers: int) -> None:
    print("| Policy | Split | Task | Strict | 95% interval | Paper |\n|---|---|---|---|---|---|")
    for policy, split in RUNS:
        with tempfile.TemporaryDirectory() as folder:
            command = [
                sys.executable,
                "-m",
                "instructmove_ros.cli.main",
                "evaluate",
                "--out",
                folder,
            ]
            command += ["--task", ",".join(TASKS), "--policy", policy, "--split", split]
            command += ["--episodes", str(episodes), "--workers", str(workers)]
            subprocess.run(command, capture_output=True, check=True, timeout=7200)
            summary = json.loads(Path(folder, "summary.json").read_text())
        for task in summary["tasks"]:
            low, high = task["success"]["interval"]
            *_, paper = task["paper"].values()
            print(
                f"| `{policy}` | `{split}` | `{task['task']}` "
                f"| {task['success']['count']}/{episodes} "
                f"| {low:.1%} to {high:.1%} | {paper['count']}/{episodes} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
