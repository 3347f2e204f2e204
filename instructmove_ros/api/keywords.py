"""The options of `generate` and `evaluate`, stated once for Python and for the command line.

A key is a function's keyword, and with dashes a command's option. Its annotation gives the type,
the `Option` with its default and help, and then any `range` or `Several`.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Protocol, TypedDict, get_args, get_type_hints

from instructmove_ros import user_options as shared
from instructmove_ros.user_options import Option

Names = str | Sequence[str]
File = str | Path


class Family(Protocol):
    """What `tasks.casting.family` makes of a function. It is not imported, to keep this quick."""

    @property
    def casts(self) -> Callable[..., Any]: ...


Tasks = str | Family | Sequence[str | Family]


class Several(Enum):
    """How an option that may be repeated holds its values."""

    JOINED = auto()  # As one text, with commas.
    APART = auto()


def _adding(option: Option, words: str) -> Option:
    return option._replace(description=f"{option.description} {words}")


_SPLIT = _adding(shared.SPLIT, "In evaluate, several with commas.")
_LANGUAGE = _adding(shared.LANGUAGE, "Several with commas.")
_NAME = _adding(shared.NAME, "Give it for each policy, in order.")
POLICY_ARG = _adding(shared.POLICY_ARGS, "May be repeated.")._replace(name="policy_arg")
_WORKERS = Option("workers", "", "Processes. By default 1, or with --ray as many as fit.", "N")
_SHARD = Option(
    "shard",
    "",
    "Do one of N shares; I may count from 0 or 1. The last to finish gathers them.",
    "I/N",
)
_RAY = Option("ray", "", "Work on a Ray cluster: HOST:PORT or auto.", "ADDRESS")
_GPUS = Option("gpus", "0", "With --ray: for each worker, such as 1 or 0.25.", "N")
_PATIENCE = Option(
    "patience", "300", "With --ray: to wait for the cluster, or for any worker.", "SECONDS"
)
_RESOLUTION = shared.RESOLUTION._replace(
    description="Of every camera. By default that of the policy's training data, or else 320x240."
)
_QUALITY = Option("quality", "", "fast, smooth, shadowed or photo. By default, the config's.")
_REPLICAS = Option("replicas", "", "More servers of the policy, with commas.", "URLS")
_PER_SERVER = Option(
    "per_server", "", "Episodes that a server plays at once. By default 1, or any for openpi.", "N"
)
_BATCH = Option(
    "batch",
    "1",
    "Trials that each worker plays side by side, which one call of the model answers.",
    "N",
)
MOTION = Option(
    "motion",
    "",
    "Of demonstrations: varied, with disturbances that the expert corrects, or plain. By default "
    "varied, or that of the run in the folder.",
)
_CAMERA_RATE = Option(
    "camera_rate",
    "",
    "Pictures a second: 30, 15, 10, 6 or 5. Export at the same rate. By default the config's, or "
    "that of the run in the folder.",
    "HZ",
)
_PLAN = Option("plan", "", "Run a plan's sim share, into the run folder's sim.", "FILE")


class Scenes(TypedDict, total=False):
    """Which scenes are played."""

    task: Annotated[Tasks, shared.TASK, Several.JOINED]
    split: Annotated[Names, _SPLIT, Several.JOINED]
    seed: Annotated[int, shared.SEED]
    episodes: Annotated[int, shared.EPISODES]
    rounds: Annotated[int, shared.ROUNDS]
    robot: Annotated[str, shared.ROBOT]
    objects: Annotated[File | Sequence[File], shared.OBJECTS]
    wording: Annotated[File, shared.WORDING]
    randomize: Annotated[Names, shared.RANDOMIZE]
    time_limit: Annotated[float, shared.TIME_LIMIT]


class Workers(TypedDict, total=False):
    """How many processes do the work. It changes no result."""

    workers: Annotated[int, _WORKERS, range(1, 10_001)]


class Cluster(TypedDict, total=False):
    """Work on several machines. Only the commands have these, as they take over a process."""

    shard: Annotated[str, _SHARD]
    ray: Annotated[str, _RAY]
    gpus: Annotated[float, _GPUS]
    patience: Annotated[int, _PATIENCE, range(1, 86_401)]


class Simulation(Workers, total=False):
    """How the scenes are simulated and drawn."""

    resolution: Annotated[str | tuple[int, int], _RESOLUTION]
    quality: Annotated[str, _QUALITY]
    config: Annotated[File, shared.CONFIG]


class Playing(TypedDict, total=False):
    """How a policy is made, asked and played."""

    policy_args: Annotated[Mapping[str, str | float] | Names, POLICY_ARG, Several.APART]
    manifest: Annotated[File, shared.MANIFEST]
    layout: Annotated[File, shared.LAYOUT]
    execution: Annotated[str, shared.EXECUTION]
    horizon: Annotated[int, shared.HORIZON]
    latency: Annotated[float | str, shared.LATENCY]
    timeout: Annotated[float, shared.TIMEOUT]
    max_age: Annotated[float, shared.MAX_AGE]
    preflight: Annotated[str, shared.PREFLIGHT]
    training_scenes: Annotated[bool, shared.TRAINING_SCENES]


class Trials(Playing, total=False):
    """What trials need, and demonstrations do not."""

    name: Annotated[Names, _NAME, Several.APART]
    language: Annotated[Names, _LANGUAGE, Several.JOINED]
    record: Annotated[bool, shared.RECORD]
    baseline: Annotated[bool, shared.BASELINE]
    replicas: Annotated[Names, _REPLICAS, Several.APART]
    per_server: Annotated[int, _PER_SERVER, range(1, 10_001)]
    batch: Annotated[int, _BATCH, range(1, 257)]


class Generating(Scenes, Simulation, total=False):
    """The options of `generate`."""

    motion: Annotated[str, MOTION]
    camera_rate: Annotated[int, _CAMERA_RATE, range(5, 31)]


class Evaluating(Scenes, Trials, Simulation, total=False):
    """The options of `evaluate`."""

    plan: Annotated[File, _PLAN]


class Keyword(NamedTuple):
    """One key of the classes above, with its annotation taken apart."""

    kind: Any
    option: Option
    extra: range | Several | None = None


def keywords_of(*groups: type) -> dict[str, Keyword]:
    hints = (get_type_hints(group, include_extras=True).items() for group in groups)
    return {name: Keyword(*get_args(hint)) for each in hints for name, hint in each}
