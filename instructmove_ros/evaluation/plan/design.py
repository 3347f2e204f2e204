"""A plan: its policies, languages, scenes and backends, and the order of its trials."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.policy_entry import (
    PolicyEntry,
    fields_of,
    split_policies,
    with_checkpoints,
)
from instructmove_ros.evaluation.scene_sequence import SceneSequence
from instructmove_ros.objects.library import BUILT_IN, open_library, source_name, sources_for_digest
from instructmove_ros.objects.own_categories import names_module
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.sampling import Conditions, Listed
from instructmove_ros.tasks.seeds import random_stream, shuffled
from instructmove_ros.tasks.wording.file import wording_beside
from instructmove_ros.tasks.workspace import workspace_of
from instructmove_ros.user_options import EVALUATION_SEED
from instructmove_ros.utils.files import read_bounded
from instructmove_ros.utils.paths import beside
from instructmove_ros.utils.schema import StrictModel, json_object
from instructmove_ros.utils.yaml_file import read_yaml

MAX_POLICIES = 16
_MAX_TRIALS = 100_000
MAX_PLAN_BYTES = 50_000_000

MAY_CHANGE = {"timeout", "preflight", "training_scenes"}
"""A policy's options that say what is refused, and change no score."""

# A value of three bytes can take a hundred in memory. A trial has six, and its policy's name may
# hold commas too.
_MAX_VALUES = 10 * _MAX_TRIALS
_PLURALS = {"policy": "policies", "task": "tasks", "language": "languages", "backend": "backends"}


def _languages(names: tuple[str, ...]) -> tuple[str, ...]:
    checked = (Conditions.checked({"language": name}, "") for name in dict.fromkeys(names))
    return tuple(dict.fromkeys(each.language for each in checked))


def _backends(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(Backend.named(name).value for name in names))


_Names = Annotated[tuple[str, ...], Listed, Field(min_length=1)]
T = TypeVar("T")


class PlannedTrial(StrictModel):
    """One row of a plan's order."""

    trial: int
    """Counts from 1 on each backend."""
    backend: Backend
    task: str
    seed: int
    language: str
    policy: str
    """The label of a `PolicyEntry`."""


class Plan(SceneSequence):
    """Trials of several policies on the same scenes. `with_order` sets its last fields."""

    format: Literal[1] = 1
    policies: Annotated[
        tuple[PolicyEntry, ...], Listed, Field(min_length=1, max_length=MAX_POLICIES)
    ]
    languages: Annotated[_Names, AfterValidator(_languages)] = ("given",)
    backends: Annotated[_Names, AfterValidator(_backends)] = ("sim",)
    library: str = ""
    """The digest of the objects that it was made for."""
    code: str = Field(default="", exclude_if=lambda code: not code)
    """The digests of the lab's own tasks and categories that it was made for."""
    order: tuple[PlannedTrial, ...] = Field(default=(), repr=False, fail_fast=True)

    @model_validator(mode="after")
    def _validate(self) -> Self:
        label, count = Counter(entry.label for entry in self.policies).most_common(1)[0]
        if count > 1:
            raise ValueError(f"two policies are called {label!r}; name them apart, as NAME=POLICY")
        if self.share_size * len(self.backends) > _MAX_TRIALS:
            raise ValueError(f"a plan may have {_MAX_TRIALS:,} trials at most")
        has_drivers = any(Backend(name).has_drivers for name in self.backends)
        if has_drivers and (self.randomize or load_robot(self.robot).driver is None):
            raise ValueError(
                "only a plan for sim alone can randomize, or use a robot with no driver"
            )
        for task, language in product(self.tasks, self.languages):
            self.require_words(task, language)
        self.refuse_scripts(entry.policy for entry in self.policies)
        if self.code not in ("", self._code()):
            raise ValueError(
                "the code of its tasks or categories has changed since this plan was made; "
                "restore it, or plan anew"
            )
        if self.library not in ("", open_library(self.objects).digest):
            raise ValueError(
                "the objects have changed since this plan was made; restore them, or plan anew"
            )
        if self.order and not self._order_fits():
            raise ValueError("its list of trials does not fit the rest; plan anew, not by editing")
        return self

    @classmethod
    def read(cls, path: Path, seed: int = EVALUATION_SEED, rig: Path | None = None) -> Self:
        """Reads a file from `instructmove plan`, or a typed one. `seed` is the default.

        A typed one may be given the configuration of the `rig` to lay its scenes out for.
        """
        text = read_bounded(path, MAX_PLAN_BYTES)
        if text.count(b",") > _MAX_VALUES:
            raise InstructMoveError(f"{path} holds over {_MAX_VALUES:,} values; plan fewer trials")
        typed = json_object(text) or read_yaml(path)
        fields = {_PLURALS.get(key, key): value for key, value in typed.items()}
        if len(fields) < len(typed):
            raise InstructMoveError(f"{path}: a key is set twice, as singular and as plural")
        if fields.get("seed") is None:
            fields["seed"] = seed
        fields = _with_paths_from(path, fields)
        if fields.get("library") and isinstance(objects := fields.get("objects"), list):
            fields["objects"] = sources_for_digest(tuple(objects), fields["library"])
        if rig and fields.get("order"):
            raise InstructMoveError(f"{path} has its scenes already; leave out --config")
        return cls.checked(for_rig(fields, rig) if rig else fields, str(path)).with_order()

    def with_order(self) -> Self:
        order = self.order or tuple(
            row for name in self.backends for row in self._draw(Backend(name))
        )
        library = open_library(self.objects).digest
        return self.model_copy(update={"order": order, "library": library, "code": self._code()})

    @property
    def block_size(self) -> int:
        """Trials on one scene and backend."""
        return len(self.policies) * len(self.languages)

    @property
    def share_size(self) -> int:
        """Trials on one backend."""
        return self.block_size * self.scene_count

    @property
    def digest(self) -> str:
        """A hash that identifies the plan. Objects count by `library`, so their files may move."""
        fixed = self.model_dump_json(
            exclude={"policies": {"__all__": MAY_CHANGE}, "objects": True}, exclude_defaults=True
        )
        return hashlib.sha256(fixed.encode()).hexdigest()[:16]

    def as_text(self) -> str:
        """JSON, with a line for each trial."""
        head = self.model_dump(mode="json", exclude={"order", "language"}, exclude_none=True)
        head["policies"] = [e.model_dump(mode="json", exclude_unset=True) for e in self.policies]
        rows = ",\n".join(f"    {row.model_dump_json()}" for row in self.order)
        text = json.dumps({"format": self.format} | head, indent=2, ensure_ascii=False)
        return text.removesuffix("\n}") + f',\n  "order": [\n{rows}\n  ]\n}}\n'

    def _code(self) -> str:
        return " ".join(self.code_digests(self.tasks).values())

    def _block(self) -> list[tuple[str, str]]:
        return list(product(self.languages, (entry.label for entry in self.policies)))

    def _draw(self, backend: Backend) -> list[PlannedTrial]:
        """Draws a backend's own order, so that one's results do not give away another's."""
        rng = random_stream("plan", backend, self.seed)
        orders = {task: balanced_orders(self._block(), rng) for task in self.tasks}
        trials = (
            (task, seed, language, policy)
            for seed in max(map(self.seeds, self.tasks), key=len)
            for task in shuffled(self.tasks, rng)
            if seed in self.seeds(task)
            for language, policy in next(orders[task])
        )
        return [
            PlannedTrial(
                trial=n, backend=backend, task=task, seed=seed, language=language, policy=policy
            )
            for n, (task, seed, language, policy) in enumerate(trials, 1)
        ]

    def _order_fits(self) -> bool:
        blocks = [
            (scene, sorted((row.language, row.policy) for row in rows))
            for scene, rows in groupby(self.order, lambda row: (row.backend, (row.task, row.seed)))
        ]
        scenes, block = product(self.backends, self.scenes()), sorted(self._block())
        numbers = product(self.backends, range(1, self.share_size + 1))
        in_sequence = [(row.backend, row.trial) for row in self.order] == list(numbers)
        return in_sequence and sorted(blocks) == sorted((scene, block) for scene in scenes)


def for_rig(fields: dict[str, Any], path: Path | None) -> dict[str, Any]:
    """A plan's fields, with the robot and the workspace of a configuration file."""
    config = load_config(path, "sim", robot=fields.get("robot") and str(fields["robot"]))
    return fields | {"robot": config.robot, "workspace": workspace_of(config)}


def balanced_orders(items: Sequence[T], rng: np.random.Generator) -> Iterator[list[T]]:
    """Yields without end the rows of Williams's Latin squares, each square drawn afresh.

    In every `len(items)` orders, each item takes each place once. In twice as many, each also
    comes straight after each other one equally often.
    """
    count = len(items)
    zigzag = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    while True:
        drawn = shuffled(items, rng)
        square = [[drawn[(row + step) % count] for step in zigzag] for row in range(count)]
        yield from shuffled(square, rng)
        if count % 2:
            yield from shuffled([row[::-1] for row in square], rng)


def _with_paths_from(file: Path, fields: dict[str, Any]) -> dict[str, Any]:
    """Resolves the paths in a plan file from its folder, wherever the command is run."""
    policies, objects = fields.get("policies"), fields.get("objects")
    policies = split_policies(policies) if isinstance(policies, str) else policies
    if isinstance(policies, list) and not fields.get("order"):
        entries = (fields_of(each) if isinstance(each, str) else each for each in policies)
        fields["policies"] = policies = [
            each
            for entry in entries
            for each in (
                with_checkpoints(entry, file.parent) if isinstance(entry, dict) else [entry]
            )
        ]
    for entry in policies if isinstance(policies, list) else ():
        if isinstance(entry, dict) and entry.get("manifest"):
            entry["manifest"] = beside(file, entry["manifest"])
        if (
            isinstance(entry, dict)
            and (layout := beside(file, entry.get("layout") or "")).is_file()
        ):
            entry["layout"] = str(layout)
    if "wording" in fields:
        fields["wording"] = wording_beside(file, fields["wording"])
    if isinstance(objects, str | list):
        names = map(str, objects.split(",") if isinstance(objects, str) else objects)
        fields["objects"] = [_library_from(file, name.strip()) for name in names if name.strip()]
    return fields


def _library_from(file: Path, name: str) -> str:
    is_path = source_name(name) != BUILT_IN and not names_module(name, file.parent)
    return str(beside(file, name)) if is_path else name
