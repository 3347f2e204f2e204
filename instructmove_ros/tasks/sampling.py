"""How a seed becomes a spec.

The layout comes first and allows every candidate goal. The goal is then drawn uniformly, from a
random stream of its own, so nothing that a policy can see says which one was drawn.
"""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from instructmove_ros import user_options
from instructmove_ros.errors import InstructMoveError, choose, unknown
from instructmove_ros.geometry import Array
from instructmove_ros.objects import own_categories
from instructmove_ros.objects.labels import SPLITS
from instructmove_ros.objects.library import BUILT_IN, Library, open_library, source_name
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.casting import Cast, ObjectPool
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.language_conditions import make_instruction
from instructmove_ros.tasks.own_families import code_of, errors_of_task, family_of
from instructmove_ros.tasks.randomization import KINDS, randomize_scene
from instructmove_ros.tasks.robofollow import cells
from instructmove_ros.tasks.robofollow.episodes import episode_of
from instructmove_ros.tasks.scenes import Scene, first_casts, scene_of
from instructmove_ros.tasks.seeds import choose_one, random_stream
from instructmove_ros.tasks.spec import LANGUAGES, Spec, TimeLimit, is_own_family
from instructmove_ros.tasks.wording.coverage import require_words
from instructmove_ros.tasks.wording.file import parse_wording
from instructmove_ros.tasks.wording.model import Wording
from instructmove_ros.tasks.wording.needs import NeededWords, needed_words
from instructmove_ros.tasks.wording.sentences import SeededWording
from instructmove_ros.tasks.workspace import Workspace
from instructmove_ros.tasks.workspace_checks import require_room
from instructmove_ros.user_options import DEFAULT_TIME_LIMIT, ROBOFOLLOW_TIME_LIMIT
from instructmove_ros.utils.schema import StrictModel


def _one_of(kind: str, choices: tuple[str, ...]) -> AfterValidator:
    return AfterValidator(lambda name: choose(kind, re.sub("[ -]", "_", name.strip()), choices))


def _split_text(value: Any) -> Any:
    return [w.strip() for w in value.split(",") if w.strip()] if isinstance(value, str) else value


def names_robofollow(tasks: Any) -> set[bool]:
    """For each of the tasks as they were typed, whether it is RoboFollow's."""
    names = _split_text(tasks)
    listed = names if isinstance(names, list | tuple) else ()
    return {"robofollow" in str(n).lower() and not is_own_family(str(n)) for n in listed}


def _kinds(names: tuple[str, ...]) -> tuple[str, ...]:
    chosen = {choose("randomisation", name, (*KINDS, "all", "none")) for name in names}
    return tuple(kind for kind in KINDS if chosen & {kind, "all"})


def _sources(names: tuple[str, ...]) -> tuple[str, ...]:
    sources = tuple(dict.fromkeys(map(source_name, names))) or (BUILT_IN,)
    open_library(sources)
    return sources


def _task_names(name: str) -> tuple[str, ...]:
    """The tasks that a name, or a shorthand for several, stands for."""
    if is_own_family(name):
        return (family_of(name.strip()).name,)
    try:
        name = choose("task", name, (*TASKS, *cells.NAMES, *cells.SHORTHANDS))
    except InstructMoveError:
        choices = *TASKS, *cells.NAME_PATTERNS, "package.module:function"
        raise unknown("task", name, choices) from None
    return cells.SHORTHANDS.get(name, (name,))


def task_name(name: str) -> str:
    """One task's name, checked and as it is stored. A shorthand for several is refused."""
    first, *others = _task_names(name)
    if others:
        raise InstructMoveError(f"{name} stands for several tasks; name one, such as {first}")
    return first


Listed = BeforeValidator(_split_text)
"""A list may also be typed with commas between."""
Tasks = Annotated[
    tuple[str, ...],
    Listed,
    AfterValidator(
        lambda names: tuple(dict.fromkeys(task for n in names or [""] for task in _task_names(n)))
    ),
]
Split = Annotated[str, _one_of("split", SPLITS)]


class Conditions(StrictModel):
    """All that decides an episode, besides its task and seed."""

    robot: Annotated[str, AfterValidator(lambda name: load_robot(name).name)] = (
        user_options.DEFAULT_ROBOT
    )
    split: Split = user_options.SPLIT.default
    objects: Annotated[tuple[str, ...], Listed, AfterValidator(_sources)] = (BUILT_IN,)
    language: Annotated[str, _one_of("language", LANGUAGES)] = user_options.LANGUAGE.default
    wording: Annotated[str | Wording, BeforeValidator(parse_wording)] = user_options.WORDING.default
    """A built-in one's name, or all that a lab's file holds."""
    randomize: Annotated[tuple[str, ...], Listed, AfterValidator(_kinds)] = ()
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT
    workspace: Workspace | None = Field(default=None, exclude_if=lambda given: given is None)
    """From `workspace_of`. None stands for the benchmark's rig."""

    @model_validator(mode="before")
    @classmethod
    def _longer_for_robofollow(cls, data: Any) -> Any:
        """Gives RoboFollow's time limit to a subclass whose `tasks` are all RoboFollow's."""
        unlimited = isinstance(data, dict) and data.get("time_limit") is None
        if unlimited and names_robofollow(data.get("tasks")) == {True}:
            return data | {"time_limit": ROBOFOLLOW_TIME_LIMIT}
        return data

    @model_validator(mode="after")
    def _suits_its_tasks(self) -> Self:
        for task in getattr(self, "tasks", ()):
            self._check(task)
        return self

    def _check(self, task: str) -> None:
        self._own_casts(task)
        self.require_words(task, self.language)
        if task not in cells.NAMES:
            return
        if self.robot != cells.ROBOT:
            raise InstructMoveError(
                f"{task} names a left or a right arm; use the {cells.ROBOT} robot"
            )
        if self.split != "seen" or self.objects != (BUILT_IN,):
            raise InstructMoveError(f"{task} has objects of its own; leave out split and objects")
        if task in cells.WIDE and self.wording not in ("seen", "unseen"):
            raise InstructMoveError(f"{task} has no captions; use the wording seen or unseen")
        if task not in cells.WIDE and self.wording != "seen":
            raise InstructMoveError(
                f"{task} has wordings of its own; leave out wording, and use L2 or L3 for new ones"
            )

    def require_words(self, task: str, language: str) -> None:
        """Refuses a lab's wording that could not say every instruction of the task."""
        if isinstance(self.wording, Wording):
            require_words(self.wording, self.needed_words(task), generic=language == "generic")

    def needed_words(self, task: str) -> NeededWords:
        """The words that a lab's wording must have for the task."""
        if task in cells.NAMES:
            raise InstructMoveError(
                f"{task} has sentences of its own, which no file rewords; leave out wording"
            )
        return needed_words(family_of(task), self.library_of(task), self.split)

    def _own_casts(self, task: str) -> tuple[Cast, ...]:
        if not is_own_family(task):
            return ()
        return first_casts(family_of(task), self.library_of(task), self.split)

    def library_of(self, task: str) -> Library:
        """A task's objects. Its module's categories join the built-in ones, for it alone."""
        module = task.partition(":")[0]
        if (
            is_own_family(task)
            and BUILT_IN in self.objects
            and own_categories.categories_in(module)
        ):
            return open_library((*self.objects, module))
        return open_library(self.objects)

    def code_digests(self, tasks: Iterable[str]) -> dict[str, str]:
        """The digest of each lab's family among the tasks, and of each module of categories."""
        families = {task: code_of(task) for task in tasks if is_own_family(task)}
        modules = filter(own_categories.is_module, self.objects)
        return families | {source: own_categories.code_of(source) for source in modules}

    def require_expert(self, tasks: Iterable[str], remedy: str) -> None:
        """Refuses a task with goals that the expert cannot carry out."""
        for task in tasks:
            if not all(goal.has_expert for cast in self._own_casts(task) for goal in cast.goals):
                raise InstructMoveError(f"the expert cannot do the stages of {task}; {remedy}")

    def require_room(self, tasks: Iterable[str]) -> None:
        """Refuses a rig that cannot have the scenes of these tasks."""
        if self.workspace:
            for task in tasks:
                require_room(task, self.robot, self.workspace)

    def time_limit_of(self, task: str) -> float:
        return self.time_limit

    def start_at(self, state: Array) -> tuple[float, ...]:
        """A measured state as a spec's `start`, which must be within the joints' ranges."""
        arms = load_robot(self.robot).arms.values()
        clipped = [np.clip(state[arm.span], arm.lower, arm.upper) for arm in arms]
        return tuple(np.concatenate(clipped).tolist())

    def scene_of(self, task: str, seed: int) -> Scene:
        """A family's scene, before any goal is drawn."""
        family, library = family_of(task), self.library_of(task)
        return scene_of(family, seed, self.split, library, self.robot, self.workspace)

    def spec_of(self, task: str, seed: int) -> Spec:
        """The episode that a task's seed stands for, under these conditions."""
        task = task_name(task)
        self._check(task)
        self.require_room([task])
        with errors_of_task(task):
            return self._spec(task, seed)

    def _spec(self, task: str, seed: int) -> Spec:
        robot, wording = load_robot(self.robot), self.wording

        def stream_of(purpose: str) -> np.random.Generator:
            return random_stream(purpose, task, self.split, seed)

        if task not in cells.NAMES:
            cast, objects, start, _ = self.scene_of(task, seed)
            goal = choose_one(cast.goals, stream_of("goal"))
            pool = ObjectPool(self.library_of(task), self.split, stream_of("words"))
            words = (
                wording
                if isinstance(wording, str)
                else SeededWording(wording, task, self.split, seed)
            )
            instruction = make_instruction(cast, goal, self.language, words, pool)
            label, candidates = None, tuple(cast.goals)
        else:
            episode = episode_of(task, seed, self.language, str(wording), stream_of, self.workspace)
            label, objects, candidates, instruction = episode
            start = tuple(robot.home)
        variation, objects = randomize_scene(self.randomize, robot, objects, stream_of)
        return Spec(
            task=task,
            task_code=code_of(task),
            seed=seed,
            label=label,
            split=self.split,
            robot=self.robot,
            language=self.language,
            wording=str(wording),
            **vars(instruction),
            objects=objects,
            candidates=candidates,
            start=start,
            time_limit=self.time_limit_of(task),
            variation=variation,
        )


class TaskSet(Conditions):
    """Conditions, with the tasks that they hold for."""

    tasks: Tasks


def make_spec(task: str, seed: int, **conditions: Any) -> Spec:
    """The episode that a seed stands for. The keywords are the fields of `Conditions`."""
    return TaskSet.checked(conditions | {"tasks": task_name(task)}, "").spec_of(task, seed)
