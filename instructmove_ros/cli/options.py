"""The click options that several commands share, and how they become a run."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from instructmove_ros import user_options
from instructmove_ros.user_options import Option

if TYPE_CHECKING:
    from instructmove_ros.evaluation.run import Run
    from instructmove_ros.objects.library import Library
    from instructmove_ros.utils.parallel.pool import WorkerPool
    from instructmove_ros.utils.parallel.shards import Shard

_Command = Callable[..., Any]
_Decorator = Callable[[_Command], _Command]
_MAX_PROCESSES = 256


def all_of(*decorators: _Decorator) -> _Decorator:
    """One decorator that applies all of these, in the order of `--help`."""

    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def of(option: Option, *names: str, several: str = "", **keys: Any) -> _Decorator:
    """The `--name` of a shared option. `several` says how more than one may be given."""
    flag, default = "--" + option.name.replace("_", "-"), option.default or None
    keys = {"help": f"{option.description} {several}".strip()} | keys
    if default in ("true", "false"):
        flag = f"{flag}/--no-{flag[2:]}" if default == "true" else flag
        return click.option(flag, *names, is_flag=True, default=default == "true", **keys)
    if keys.get("multiple"):
        default = [default] if default else []
    keys = {"default": default, "metavar": option.metavar} | keys
    return click.option(flag, *names, **keys)


def listed(option: Option, *names: str, several: str = "Several with commas.") -> _Decorator:
    """An option that may be repeated, and comes as one text with commas."""
    return of(option, *names, several=several, multiple=True, callback=lambda _, __, v: ",".join(v))


def policies(**keys: Any) -> _Decorator:
    several = "Several with commas, or repeated."
    return of(user_options.POLICY, "policies", several=several, multiple=True, **keys)


def typed(names: Iterable[str]) -> list[str]:
    """Those of the present command's options that the user gave."""
    source = click.get_current_context().get_parameter_source
    return [name for name in names if source(name) is not ParameterSource.DEFAULT]


def refuse_typed(names: Iterable[str], cause: str) -> None:
    """Refuses options that would do nothing here. `cause` follows the option's name."""
    given = typed(names)
    for each in click.get_current_context().command.params:
        if each.name in given:
            raise click.UsageError(f"{each.opts[0]} {cause}")


def refuse_beside(option: str, names: Iterable[str]) -> None:
    """Refuses options that a plan's file decides."""
    refuse_typed(names, f"cannot go with {option}; set it in the plan")


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> "Shard | None":
    from instructmove_ros.utils.parallel.shards import Shard

    return None if text is None else Shard.parse(text)


objects = of(user_options.OBJECTS)
config = of(user_options.CONFIG, type=Path)
languages = listed(user_options.LANGUAGE, "languages")
names = of(user_options.NAME, "names", several="Give it for each policy, in order.", multiple=True)
policy_args = of(
    user_options.POLICY_ARGS._replace(name="policy_arg"),
    "policy_args",
    several="May be repeated.",
    multiple=True,
)
yes = click.option("-y", "--yes", is_flag=True, help="Move the real robot without asking.")
workers = click.option(
    "--workers", default=1, type=click.IntRange(1, _MAX_PROCESSES), help="Processes."
)

parallelism = all_of(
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
    listed(user_options.TASK, several=""),
    listed(user_options.SPLIT, several="In evaluate, several with commas."),
    of(user_options.SEED, type=int),
    of(user_options.EPISODES, type=int),
    of(user_options.ROUNDS, type=int),
    of(user_options.ROBOT),
    objects,
    of(user_options.WORDING),
    of(user_options.RANDOMIZE),
    of(user_options.TIME_LIMIT),
)

policy = all_of(policy_args, *map(of, user_options.PLAYING), of(user_options.TRAINING_SCENES))

batch = all_of(
    click.option(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="The run folder. An unfinished run resumes.",
    ),
    parallelism,
    click.option(
        "--resolution",
        metavar="WxH",
        help="Of every camera.  [default: that of the policy's training data, or else 320x240]",
    ),
    click.option(
        "--quality",
        metavar="NAME",
        help="fast, smooth, shadowed or photo.  [default: the config's]",
    ),
    config,
)


def pool(settings: dict[str, Any]) -> AbstractContextManager["int | WorkerPool"]:
    """Takes the options of `parallelism`, but for the shard, out of `settings`."""
    workers, address, gpus, timeout = map(settings.pop, ("workers", "ray", "gpus", "patience"))
    if address is None:
        refuse_typed(("gpus", "patience"), "is for a cluster; add --ray, or leave it out")
        if (workers or 1) > _MAX_PROCESSES:
            raise click.UsageError(f"--workers goes up to {_MAX_PROCESSES}; for more, use --ray")
        return nullcontext(workers or 1)
    if not (gpus == 0 or 0.001 <= gpus < 1 or (1 <= gpus <= 64 and gpus.is_integer())):
        raise click.UsageError("--gpus is a share of one GPU, such as 0.25, or a whole number")

    from instructmove_ros.utils.parallel.ray_pool import connect_to_ray

    return connect_to_ray(address, workers, gpus, timeout)


def parse_run(
    task: str | tuple[str, ...],
    resolution: str | None = None,
    config: Path | None = None,
    quality: str | None = None,
    **settings: Any,
) -> "Run":
    from instructmove_ros.config import load_config
    from instructmove_ros.config.cameras import parse_resolution
    from instructmove_ros.evaluation.run import Run
    from instructmove_ros.policies.options import PolicyOptions
    from instructmove_ros.tasks.workspace import workspace_of

    playing = {key: settings.pop(key, None) for key in PolicyOptions.model_fields}
    rig = load_config(config, "sim", robot=settings.get("robot"))
    size = None if resolution is None else parse_resolution(resolution)
    settings |= {
        "tasks": task,
        "robot": rig.robot,
        "options": PolicyOptions.checked(playing, ""),
        "resolution": size,
        "workspace": workspace_of(rig, size),
        "config": rig.with_quality(quality),
    }
    return Run.checked(settings, "")


def parse_library(sources: str) -> "Library":
    from instructmove_ros.objects.library import open_library
    from instructmove_ros.tasks.sampling import Conditions

    return open_library(Conditions.checked({"objects": sources}, "").objects)
