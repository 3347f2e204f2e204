"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from instructmove_ros.trials.run import Run

_Command = Callable[..., Any]


def _all_of(*decorators: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


scenes = _all_of(
    click.option(
        "--task",
        default="pick_category",
        metavar="NAME",
        help="pick_category or place_a2b; several with commas.",
    ),
    click.option(
        "--split", default="seen", metavar="NAME", help="seen, unseen_instance or unseen_category."
    ),
    click.option("--seed", default=0, help="Of the first episode; the others count up from it."),
    click.option("--episodes", default=10, help="For each task."),
    click.option("--robot", default="dual_piperx", metavar="NAME"),
    click.option("--time-limit", type=float, help="Seconds for each episode.  [default: 20]"),
)

batch = _all_of(
    click.option(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="The run folder. An unfinished run resumes.",
    ),
    click.option("--workers", default=1, type=click.IntRange(1, 256), help="Processes."),
    click.option("--resolution", default="224x224", metavar="WxH", help="Of every camera."),
    click.option(
        "--config", type=Path, metavar="FILE", help="A rig configuration; see config/rig.yaml."
    ),
)


def parse_run(
    task: str, resolution: str | None = None, config: Path | None = None, **settings: Any
) -> "Run":
    from instructmove_ros.config import load_config, parse_resolution
    from instructmove_ros.trials.run import Run

    settings |= {
        "tasks": task.split(","),
        "resolution": None if resolution is None else parse_resolution(resolution),
        "config": load_config(config, "sim"),
    }
    return Run.checked(settings, "")
