"""Options that several commands share."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    from instructmove_ros.evaluation.run import Run
    from instructmove_ros.objects.library import Library
    from instructmove_ros.utils.parallel.pool import WorkerPool
    from instructmove_ros.utils.parallel.shards import Shard

_Command = Callable[..., Any]
_MAX_PROCESSES = 256


def all_of(*decorators: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def listed(*names: str, metavar: str = "NAME", **keys: Any) -> Callable[[_Command], _Command]:
    """An option that may be repeated, and comes as one text with commas."""
    return click.option(
        *names, multiple=True, metavar=metavar, callback=lambda _, __, v: ",".join(v), **keys
    )


def policies(**keys: Any) -> Callable[[_Command], _Command]:
    return click.option(
        "--policy",
        "policies",
        multiple=True,
        metavar="[NAME=]POLICY",
        help="expert, blind, faulty, idle, lerobot:PATH, a URL such as openpi://HOST:PORT, or "
        "package.module:Class; several with commas, or repeated.",
        **keys,
    )


def typed(names: Iterable[str]) -> list[str]:
    """Those of the present command's options that the user gave."""
    source = click.get_current_context().get_parameter_source
    return [name for name in names if source(name) is not ParameterSource.DEFAULT]


def refuse_beside(option: str, names: Iterable[str]) -> None:
    """A plan's file decides these, so to accept one would be to ignore it."""
    given = typed(names)
    for each in click.get_current_context().command.params:
        if each.name in given:
            raise click.UsageError(f"{each.opts[0]} cannot go with {option}; set it in the plan")


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> "Shard | None":
    from instructmove_ros.utils.parallel.shards import Shard

    return None if text is None else Shard.parse(text)


objects = click.option(
    "--objects",
    default="built-in",
    metavar="LIBRARIES",
    help="built-in, an inventory file, or a folder of imported objects; several with commas.",
)
config = click.option(
    "--config", type=Path, metavar="FILE", help="A rig configuration; see config/rig.yaml."
)
languages = listed(
    "--language",
    "languages",
    default=["given"],
    help="given, swapped, generic, empty or absent; several with commas.",
)
names = click.option(
    "--name", "names", multiple=True, metavar="NAME", help="For each policy, in order."
)
policy_args = click.option(
    "--policy-arg",
    "policy_args",
    multiple=True,
    metavar="KEY=VALUE",
    help="An argument of the class, or a change to the checkpoint's config; may be repeated.",
)
workers = click.option(
    "--workers", default=1, type=click.IntRange(1, _MAX_PROCESSES), help="Processes."
)

spreading = all_of(
    click.option(
        "--workers",
        type=click.IntRange(1, 10_000),
        metavar="N",
        help="Processes.  [default: 1; with --ray, as many as fit]",
    ),
    click.option(
        "--shard",
        metavar="I/N",
        callback=_shard,
        help="Do one of N shares; I may count from 0 or 1. The last to finish gathers them.",
    ),
    click.option("--ray", metavar="ADDRESS", help="Work on a Ray cluster: HOST:PORT or auto."),
    click.option(
        "--gpus", default=0.0, metavar="N", help="With --ray: for each worker, such as 1 or 0.25."
    ),
    click.option(
        "--patience",
        default=300,
        type=click.IntRange(1, 86_400),
        metavar="SECONDS",
        help="With --ray: to wait for the cluster, or for any worker.",
    ),
)

scenes = all_of(
    listed(
        "--task",
        default=["pick_category"],
        help="pick_category, pick_attribute, pick_spatial, place_a2b, robofollow/<1-4>/<L0-L3>, "
        "robofollow for all 16 of those, or robofollow/train; several with commas.",
    ),
    listed(
        "--split",
        default=["seen"],
        help="seen, unseen_instance or unseen_category; in evaluate, several with commas.",
    ),
    click.option(
        "--seed",
        type=int,
        help="Of the first episode; the others count up from it.  [default: 0; for trials, 100000]",
    ),
    click.option("--episodes", type=int, help="For each task.  [default: 10]"),
    click.option("--rounds", type=int, help="In place of --episodes: of each RoboFollow task."),
    click.option("--robot", default="dual_piperx", metavar="NAME", help="dual_piperx or franka."),
    objects,
    click.option(
        "--wording", default="seen", metavar="NAME", help="seen, unseen, caption or unseen_caption."
    ),
    click.option(
        "--randomize",
        metavar="KINDS",
        help="all, or any of light, table, textures, cameras, mass and friction; with commas.",
    ),
    click.option(
        "--time-limit", type=float, help="Seconds for each episode.  [default: 20; RoboFollow 30]"
    ),
)

policy = all_of(
    policy_args,
    click.option("--manifest", metavar="PATH", help="The export that it was trained on."),
    click.option("--layout", metavar="NAME", help="The server's keys: a preset or a file."),
    click.option("--execution", default="sync", metavar="MODE", help="sync or async."),
    click.option("--horizon", type=int, help="Rows to play before asking again."),
    click.option("--latency", metavar="SECONDS", help="To charge for each answer, or measured."),
    click.option("--timeout", default=15.0, help="Seconds for an answer; ten times for the first."),
    click.option("--max-age", type=float, help="Seconds after which an answer is discarded."),
    click.option("--preflight", default="warn", metavar="MODE", help="strict, warn or off."),
    click.option("--training-scenes", is_flag=True, help="Allow scenes that it was trained on."),
)

batch = all_of(
    click.option(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="The run folder. An unfinished run resumes.",
    ),
    spreading,
    click.option(
        "--resolution",
        metavar="WxH",
        help="Of every camera.  [default: that of the policy's training data, or else 224x224]",
    ),
    click.option("--quality", metavar="NAME", help="fast or shadowed.  [default: the config's]"),
    config,
)


def pool(settings: dict[str, Any]) -> AbstractContextManager["int | WorkerPool"]:
    """Takes the options of `spreading`, but for the shard, out of `settings`."""
    workers, address, gpus, timeout = map(settings.pop, ("workers", "ray", "gpus", "patience"))
    if address is None:
        if given := typed(("gpus", "patience")):
            raise click.UsageError(f"--{given[0]} is for a cluster; add --ray, or leave it out")
        if (workers or 1) > _MAX_PROCESSES:
            raise click.UsageError(f"--workers goes up to {_MAX_PROCESSES}; for more, use --ray")
        return nullcontext(workers or 1)
    if not (gpus == 0 or 0.001 <= gpus < 1 or (1 <= gpus <= 64 and gpus.is_integer())):
        raise click.UsageError("--gpus is a share of one GPU, such as 0.25, or a whole number")

    from instructmove_ros.utils.parallel.ray_pool import connected

    return connected(address, workers, gpus, timeout)


def parse_run(
    task: str | tuple[str, ...],
    resolution: str | None = None,
    config: Path | None = None,
    quality: str | None = None,
    **settings: Any,
) -> "Run":
    from instructmove_ros.config import SimulationConfig, load_config, parse_resolution
    from instructmove_ros.evaluation.run import Run
    from instructmove_ros.policies.options import PolicyOptions

    playing = {key: settings.pop(key, None) for key in PolicyOptions.model_fields}
    rig = load_config(config, "sim")
    look = dict(rig.simulation) | {"quality": quality or rig.simulation.quality}
    settings |= {
        "tasks": task,
        "options": PolicyOptions.checked(playing, ""),
        "resolution": None if resolution is None else parse_resolution(resolution),
        "config": rig.model_copy(update={"simulation": SimulationConfig.checked(look, "")}),
    }
    return Run.checked(settings, "")


def parse_library(sources: str) -> "Library":
    from instructmove_ros.objects.library import open_library
    from instructmove_ros.tasks.sampling import Conditions

    return open_library(Conditions.checked({"objects": sources}, "").objects)
