"""Export's speed on one core against the episodes' duration, and its memory as they multiply."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from instructmove_ros.export.exporter import FORMATS

COMMAND = [sys.executable, "-m", "instructmove_ros.cli.main"]
_GENERATED = 3


def multiply(run: Path, folder: Path, count: int) -> float:
    """Fills a folder with copies of a run's episodes, and returns their duration.

    Export would count equal files once, so each copy has its number in its header's library name.
    """
    lines = map(json.loads, (run / "results.jsonl").read_text().splitlines())
    results = [result for result in lines if result["episode"] and result["success"]]
    folder.mkdir()
    for number in range(count):
        data = (run / results[number % len(results)]["episode"]).read_bytes()
        (folder / f"{number}.mcap").write_bytes(data.replace(b"instructmove", b"%012d" % number, 1))
    return sum(results[number % len(results)]["duration"] for number in range(count))


def measure(folder: Path, name: str, count: int) -> tuple[float, float, float]:
    """CPU seconds of the whole command, and megabytes of peak memory and of output."""
    out = folder.with_name("out")
    arguments = ["export", str(folder), "--format", name, "--size", "224x224", "--out", str(out)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen([*COMMAND, *arguments], **quiet).pid, 0)
    if status or len((out / "meta/sources.jsonl").read_text().splitlines()) != count:
        sys.exit(f"{name} did not export all {count} episodes")
    written = sum(path.stat().st_size for path in out.rglob("*"))
    shutil.rmtree(out)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, written / 2**20


@click.command()
@click.option("--episodes", default=10, show_default=True, help="And then ten times as many.")
@click.option("--run", type=Path, help="A run folder to copy from, instead of generating one.")
def main(episodes: int, run: Path | None) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        if run is None:
            run = Path(scratch, "run")
            generate = ["generate", "--task", "place_a2b", "--episodes", str(_GENERATED)]
            subprocess.run([*COMMAND, *generate, "--out", run], check=True, timeout=1800)
        print("format        episodes  duration  CPU time  ratio  peak memory   output")
        for count in (episodes, 10 * episodes):
            folder = Path(scratch, str(count))
            duration = multiply(run, folder, count)
            for name in FORMATS:
                cpu, memory, written = measure(folder, name, count)
                print(
                    f"{name:13}{count:9}{duration:8.0f} s{cpu:8.1f} s{duration / cpu:6.1f}x"
                    f"{memory:10.0f} MB{written:6.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
