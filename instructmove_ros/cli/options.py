"""The click options that several commands share, and how they become a run."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from instructmove_ros import user_options
from instructmove_ros.api import keywords
from instructmove_ros.errors import InstructMoveError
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


def declared(*groups: type) -> _Decorator:
    """The options of some classes in `api/keywords.py`."""
    return all_of(*(_declare(*each) for each in keywords.keywords_of(*groups).items()))


def _declare(name: str, keyword: keywords.Keyword) -> _Decorator:
    kind, option, extra = keyword
    if extra is keywords.Several.JOINED:
        return listed(option, name, several="")
    if extra is keywords.Several.APART:
        return of(option, name, multiple=True)
    if isinstance(extra, range):
        return of(option, name, type=click.IntRange(extra[0], extra[-1]))
    if name == "shard":
        return of(option, name, callback=_shard)
    paths = {"config": Path, "plan": Path}
    return of(option, name, type=kind if kind in (int, float) else paths.get(name))


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Those of the present command's settings that the user gave."""
    return {name: settings[name] for name in typed(settings)}


def with_defaults(group: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting of a class in `api/keywords.py`, read and checked as if it had been typed."""
    command = click.command()(declared(group, keywords.Cluster)(lambda: None))
    known = {str(each.name): each for each in command.params}
    texts = {name: _as_typed(known[name], value) for name, value in values.items()}
    try:
        return command.make_context("", [], default_map=texts).params
    except click.BadParameter as error:
        raise InstructMoveError(error.format_message()) from None


def _as_typed(option: click.Parameter, value: Any) -> str | list[str]:
    if isinstance(value, Mapping):
        value = [
            f"{key}={str(each).lower() if isinstance(each, bool) else each}"
            for key, each in value.items()
        ]
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    texts = [str(each) for each in (value if is_list else [value])]
    return texts if option.multiple else ("x" if option.name == "resolution" else ",").join(texts)


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> "Shard | None":
    from instructmove_ros.utils.parallel.shards import Shard

    return None if text is None else Shard.parse(text)


objects = of(user_options.OBJECTS)
config = of(user_options.CONFIG, type=Path)
languages = listed(user_options.LANGUAGE, "languages")
names = of(user_options.NAME, "names", several="Give it for each policy, in order.", multiple=True)
policy_args = of(keywords.POLICY_ARG, "policy_args", multiple=True)
yes = click.option("-y", "--yes", is_flag=True, help="Move the real robot without asking.")
workers = click.option(
    "--workers", default=1, type=click.IntRange(1, _MAX_PROCESSES), help="Processes."
)

parallelism = declared(keywords.Workers, keywords.Cluster)
scenes = declared(keywords.Scenes)
policy = declared(keywords.Playing)
out = click.option(
    "--out",
    required=True,
    type=Path,
    metavar="DIR",
    help="The run folder. An unfinished run resumes.",
)


def pool(
    settings: dict[str, Any], named: Collection[str] | None = None
) -> AbstractContextManager["int | WorkerPool"]:
    """Takes the options of `parallelism` out of `settings`, but for the shard.

    `named` are the options that the user gave: by default, to the present command.
    """
    named = typed(settings) if named is None else named
    workers, address, gpus, timeout = map(settings.pop, ("workers", "ray", "gpus", "patience"))
    if address is None:
        if idle := [name for name in ("gpus", "patience") if name in named]:
            raise InstructMoveError(f"--{idle[0]} is for a cluster; add --ray, or leave it out")
        if (workers or 1) > _MAX_PROCESSES:
            raise InstructMoveError(f"--workers goes up to {_MAX_PROCESSES}; for more, use --ray")
        return nullcontext(workers or 1)
    if not (gpus == 0 or 0.001 <= gpus < 1 or (1 <= gpus <= 64 and gpus.is_integer())):
        raise InstructMoveError("--gpus is a share of one GPU, such as 0.25, or a whole number")

    from instructmove_ros.utils.parallel.ray_pool import connect_to_ray

    return connect_to_ray(address, workers, gpus, timeout)


def parse_run(
    task: str | tuple[str, ...],
    resolution: str | None = None,
    config: Path | None = None,
    quality: str | None = None,
    camera_rate: int | None = None,
    **settings: Any,
) -> "Run":
    from instructmove_ros.config import load_config
    from instructmove_ros.config.cameras import parse_resolution
    from instructmove_ros.evaluation.run import Run
    from instructmove_ros.policies.options import PolicyOptions
    from instructmove_ros.tasks.workspace import workspace_of

    playing = {key: settings.pop(key, None) for key in PolicyOptions.model_fields}
    rig = load_config(config, "sim", robot=settings.get("robot"))
    if camera_rate:
        cameras = rig.cameras.model_copy(update={"rate": camera_rate})
        rig = rig.model_copy(update={"cameras": cameras})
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
