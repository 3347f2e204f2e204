"""Whole jobs that draw: `generate` with many workers, and `evaluate --batch` with one.

It gives their rates, start-up included, and the peak memory for each worker. The GPU's is what
`nvidia-smi` shows for the whole card, so nothing else should use it.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np
import psutil

TASKS = "pick_category,pick_attribute,pick_spatial,place_a2b"


class LookingPolicy:
    """A policy that sways the arms by an amount that every picture's pixels set."""

    def act_batch(self, observations: list[Any]) -> list[Any]:
        return [
            each.state
            + sum(image.mean() for image in each.images.values())
            * 3e-5
            * np.sin((each.step + np.arange(10)[:, None]) / 9)
            for each in observations
        ]


def gpu_megabytes() -> float:
    if not shutil.which("nvidia-smi"):
        return 0
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(float, subprocess.check_output(query, timeout=60).split())) * 2**20 / 1e6


def megabytes(job: psutil.Process) -> float:
    """The resident memory of a job's processes together."""
    total = 0
    with suppress(psutil.Error):
        for each in (job, *job.children(recursive=True)):
            total += each.memory_info().rss
    return total / 1e6


def run(title: str, workers: int, *arguments: object) -> list[dict[str, Any]]:
    """Runs a command, prints what it cost, and returns its results."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
        options = map(str, (*arguments, "--workers", workers, "--out", out))
        command = [sys.executable, "-m", "instructmove_ros.cli.main", *options]
        idle, samples, began = gpu_megabytes(), [], time.monotonic()
        job = psutil.Popen(command, cwd=Path(__file__).parent, stdout=log, stderr=log)
        while job.poll() is None:
            samples.append((megabytes(job), gpu_megabytes() - idle))
            with suppress(psutil.TimeoutExpired):
                job.wait(1)
        seconds = time.monotonic() - began
        if job.returncode:
            log.seek(0)
            sys.exit(f"{title} failed:\n{log.read()[-2000:]}")
        results = list(map(json.loads, Path(out, "results.jsonl").read_text().splitlines()))
    host, gpu = np.max(samples, axis=0) / workers
    print(
        f"{title}: {len(results)} episodes in {seconds:.1f} s, {60 * len(results) / seconds:.1f} "
        f"a minute; for each worker {host:.0f} MB, and {gpu:.0f} MB on the GPU",
        flush=True,
    )
    return results


@click.command(help=__doc__)
@click.option("--quality", "qualities", multiple=True, default=("smooth", "photo"))
@click.option("--workers", default=16, show_default=True)
@click.option("--episodes", default=40, show_default=True, help="For each of four tasks, or 0.")
@click.option("--batch", default=8, show_default=True, help="Trials side by side, or 0.")
def main(qualities: tuple[str, ...], workers: int, episodes: int, batch: int) -> None:
    for quality in qualities:
        if episodes:
            job = ("generate", "--quality", quality, "--task", TASKS, "--episodes", episodes)
            results = run(f"generate, {quality}, workers {workers}", workers, *job)
            if not all(each["episode"] for each in results):
                sys.exit("a demonstration was not recorded")
        if batch:
            policy = ("--policy", f"{Path(__file__).stem}:LookingPolicy", "--no-baseline")
            job = ("evaluate", "--quality", quality, *policy, "--episodes", batch)
            single, batched = (
                [
                    each["timing"]["smoothness"]
                    for each in run(f"evaluate, {quality}, batch {n}", 1, *job, "--batch", n)
                ]
                for n in (1, batch)
            )
            if single != batched:
                sys.exit("the batch changed a result")


if __name__ == "__main__":
    main()
