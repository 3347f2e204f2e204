"""The command that writes episode specs."""

import math
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from instructmove_ros import user_options
from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError

if TYPE_CHECKING:
    from instructmove_ros.evaluation.run import Run
    from instructmove_ros.tasks.spec import Spec

_FEWEST, _CHECKED, _SECONDS = 20, 200, 45  # By default, scenes of each task; and the time for all.
_REPEATED = 10  # The scenes that another process draws too.
_NOT_CHECKED = ("out", "rounds", "language", "randomize", "time_limit")
_OF_A_SPEC = {"format", "task", "seed", "meaning", "candidates"}


@click.command()
@options.scenes
@options.of(user_options.LANGUAGE)
@options.config
@click.option(
    "--out", type=Path, metavar="FILE", help="Where to write them, instead of printing them."
)
@click.option(
    "--check",
    is_flag=True,
    help="Instead, tell whether the goal can be guessed without the words, from --episodes "
    f"scenes, or by default up to {_CHECKED}. The status is 1 if it can.",
)
def scenes(out: Path | None, *, check: bool, **settings: Any) -> int:
    """Write episode specs, one JSON line each."""
    if check:
        options.refuse_typed(_NOT_CHECKED, "changes nothing that --check looks at; leave it out")
        seconds = math.inf
        if settings["episodes"] is None:
            settings["episodes"], seconds = _CHECKED, _SECONDS
        return _check(options.parse_run(**settings), seconds)
    _write(options.parse_run(**settings), out)
    return 0


def _check(run: "Run", seconds: float) -> int:
    """Checks each task on the run's scenes, or on those that its share of `seconds` allows."""
    from instructmove_ros.evaluation.task_check import TaskCheck, draw_sample
    from instructmove_ros.tasks.robofollow.cells import is_robofollow
    from instructmove_ros.utils.progress import progress

    if cell := next(filter(is_robofollow, run.tasks), None):
        raise InstructMoveError(f"{cell} is no family; measure it with `instructmove entropy`")
    failed = False
    for task in run.tasks:
        samples, end = [], time.process_time() + seconds / len(run.tasks)
        with progress(len(run.seeds(task))) as advance:
            for seed in run.seeds(task):
                samples.append(draw_sample(run, task, seed))
                advance("")
                if len(samples) >= _FEWEST and time.process_time() > end:
                    break
        first = [each.spec for each in samples[:_REPEATED]]
        check = TaskCheck(samples, _unrepeatable(run, first) if run.code_digests([task]) else None)
        click.echo("\n".join(check.lines()))
        failed |= bool(check.faults)
    return int(failed)


def _unrepeatable(run: "Run", specs: list["Spec"]) -> int | None:
    """A seed whose spec differs in a new process, where Python orders its sets otherwise."""
    from instructmove_ros.utils.parallel.pool import ProcessPool, parallel_map

    draw, seeds = partial(run.spec_of, specs[0].task), [spec.seed for spec in specs]
    with closing(parallel_map(draw, seeds, ProcessPool(1))) as again:
        return next((spec.seed for spec in again if spec not in specs), None)


def _write(run: "Run", out: Path | None) -> None:
    from rich.progress import track

    from instructmove_ros.utils.files import write_atomic
    from instructmove_ros.utils.progress import console

    run.require_room(run.tasks)
    lines = (run.spec_of(*key).model_dump_json() + "\n" for key in run.scenes())
    if out is None or str(out) == "-" or (out.exists() and not out.is_file()):
        with click.open_file(out or "-", "w") as stream:
            stream.writelines(lines)
        return
    if out.exists() and out.stat().st_size and not _holds_specs(out):
        raise InstructMoveError(f"{out} exists and is not a file of specs; choose another name")
    out.parent.mkdir(parents=True, exist_ok=True)
    count = run.scene_count
    write_atomic(out, track(lines, "", count, console=console(stderr=True), transient=True))
    click.echo(f"Wrote {count} specs to {out}", err=True)


def _holds_specs(path: Path) -> bool:
    """Specs can be made again from their seeds, so only they may be replaced."""
    from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object

    with path.open("rb") as file:
        lines = iter(lambda: file.readline(MAX_JSON_BYTES), b"")
        return all((json_object(line) or {}).keys() >= _OF_A_SPEC for line in lines)
