"""Trials a minute with and without --batch, for a policy whose every call takes 200 ms, be it for
one observation or for a batch. It looks at three 224x224 RGB-D cameras, and there is one worker."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np

COMMAND = [sys.executable, "-m", "instructmove_ros.cli.main"]
POLICY = f"{Path(__file__).stem}:SlowPolicy"


class SlowPolicy:
    """A policy that takes 200 ms a call, and sways the arms by an amount set by the images."""

    def __init__(self, rows: str) -> None:
        self._rows = np.arange(int(rows))[:, None]

    def act_batch(self, observations: list[Any]) -> list[Any]:
        time.sleep(0.2)
        return [
            each.state
            + each.images["overhead"].mean() * 1e-4 * np.sin((each.step + self._rows) / 9)
            for each in observations
        ]


@contextmanager
def serve(rows: int, batch: int) -> Iterator[str]:
    args = ["serve", POLICY, "--policy-arg", f"rows={rows}", "--batch", str(batch), "--port", "0"]
    with subprocess.Popen(
        [*COMMAND, *args], cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def trials_a_minute(episodes: int, batch: int, *options: str) -> tuple[float, list[Any]]:
    """The rate of the whole command, and each trial's outcome."""
    with tempfile.TemporaryDirectory() as out:
        args = ["evaluate", "--episodes", str(episodes), "--batch", str(batch), "--out", out]
        args += ["--resolution", "224x224"]
        began = time.monotonic()
        subprocess.run(
            [*COMMAND, *args, *options], cwd=Path(__file__).parent, capture_output=True, check=True
        )
        seconds = time.monotonic() - began
        results = map(json.loads, Path(out, "results.jsonl").read_text().splitlines())
        outcomes = [(each["strict"], each["timing"]["smoothness"]) for each in results]
    return 60 * episodes / seconds, outcomes


@click.command(help=__doc__)
@click.option("--episodes", default=8, show_default=True)
@click.option("--rows", multiple=True, default=[5, 10, 50], show_default=True, help="Of a chunk.")
def main(episodes: int, rows: tuple[int, ...]) -> None:
    print("rows  --batch 1  --batch 8  ratio  through serve  ratio")
    for count in rows:
        local = ("--policy", POLICY, "--policy-arg", f"rows={count}")
        (single, truth), (batched, same) = (trials_a_minute(episodes, n, *local) for n in (1, 8))
        if same != truth:
            sys.exit("the batch changed a result")
        with serve(count, 8) as url:
            remote, _ = trials_a_minute(episodes, 8, "--policy", url)
        print(
            f"{count:4}{single:11.1f}{batched:11.1f}{batched / single:7.1f}"
            f"{remote:15.1f}{remote / single:7.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
