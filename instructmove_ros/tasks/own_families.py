"""Task families in a lab's own module, which are checked as they draw."""

import copy
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any, get_args

import numpy as np

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.objects.labels import Labels
from instructmove_ros.objects.library import load
from instructmove_ros.tasks.casting import Cast, Family, ObjectPool
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.goals import check_goals
from instructmove_ros.tasks.spec import MAX_TASK_NAME, Goal, Meaning, Relation, is_own_family
from instructmove_ros.utils import user_modules
from instructmove_ros.utils.user_modules import (
    MODULE,
    NAME,
    UserCodeError,
    cpu_limit,
    location_of_function,
    user_code,
)

_END = object()


def family_of(task: str) -> Family:
    """One of our families, or a lab's. It imports the latter, so never give it a stored name."""
    return _checked(task, _declared(task)) if is_own_family(task) else TASKS[task]


def code_of(task: str) -> str:
    """The digest of a lab's family's code, as it was when imported. Empty for our own tasks."""
    return _code(task, _declared(task)) if is_own_family(task) else ""


@contextmanager
def errors_of_task(task: str) -> Iterator[None]:
    """Explains an exception that a lab's cast causes in our code, by naming its family."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InstructMoveError | OSError) or not is_own_family(task):
            raise
        where = partial(location_of_function, _declared(task).casts)
        with user_code(f"task {task} yields a cast that cannot be used", _module(task), where):
            raise


def _module(task: str) -> str:
    return task.partition(":")[0]


def _declared(task: str) -> Family:
    if not re.fullmatch(f"{MODULE}:{NAME}", task) or len(task) > MAX_TASK_NAME:
        raise InstructMoveError(
            f"{task!r:.200} names no task; write package.module:function, and not a file's path, "
            f"in up to {MAX_TASK_NAME} of a-z, A-Z, 0-9 and the underscore"
        )
    module, name = user_modules.import_module(_module(task), f"task {task}"), task.split(":")[1]
    if isinstance(found := vars(module).get(name), Family):
        return found
    where = user_modules.location_of_name(module, name)
    if found is not None:
        raise InstructMoveError(
            f'{task} is not a family; put @family(needs="...") above its function{where}'
        )
    others = [key for key, value in vars(module).items() if isinstance(value, Family)]
    remedy = f"choose from: {', '.join(others)}" if others else "declare one with @family"
    raise InstructMoveError(f"{_module(task)} has no family {name}; {remedy}{where}")


# These two go by the family itself, which is another once a notebook has reloaded its module.
@cache
def _code(task: str, declared: Family) -> str:
    return user_modules.code_digest(_module(task), declared.casts)


@cache
def _checked(task: str, declared: Family) -> Family:
    _code(task, declared)  # Now, since the file may be edited while the run goes on.
    return replace(declared, name=task, casts=partial(_repeatable_casts, task, declared))


def _repeatable_casts(task: str, declared: Family, pool: ObjectPool) -> Iterator[Cast | None]:
    """Draws each cast twice from one random state, since every process must get the same."""
    twin = copy.copy(pool)
    twin.rng = copy.deepcopy(pool.rng)
    first, second = _casts(task, declared, pool), _casts(task, declared, twin)
    while True:
        twin.rng.bit_generator.state = pool.rng.bit_generator.state
        cast, again = next(first, _END), next(second, _END)
        if _text(cast) != _text(again):
            where = user_modules.location_of_randomness(_module(task))
            raise UserCodeError(
                f"task {task} gives one seed different casts; draw from pool.rng alone, and keep "
                f"nothing from call to call{where or location_of_function(declared.casts)}"
            )
        if not isinstance(cast, Cast | None):
            return
        yield cast


def _text(cast: object) -> str:
    return re.sub(" at 0x[0-9a-f]+", "", repr(cast))


def _casts(task: str, declared: Family, pool: ObjectPool) -> Iterator[Cast | None]:
    # The lab's own generator, and not the one that adds its verbs, knows the line of its yield.
    function = vars(declared.casts)["__wrapped__"] if declared.verbs else declared.casts
    drawn: Any = None

    def where() -> str:
        if frame := getattr(drawn, "gi_frame", None):
            return user_modules.location(frame.f_code.co_filename, frame.f_lineno)
        return location_of_function(function)

    while True:
        with user_code(f"task {task}", _module(task), where), cpu_limit():
            if drawn is None:
                if not isinstance(drawn := function(pool), Iterable):
                    raise InstructMoveError("it returns; yield its casts instead, in a loop")
                drawn = iter(drawn)
            if (cast := next(drawn, _END)) is _END:
                return
            if cast is not None:
                cast = _checked_cast(cast, declared, pool)
        yield cast


def _checked_cast(cast: object, declared: Family, pool: ObjectPool) -> Cast:
    if not isinstance(cast, Cast):
        raise InstructMoveError(
            f"it yielded a {type(cast).__name__}; yield a Cast, or None for a draw that failed"
        )
    cast = replace(
        cast,
        objects=list(cast.objects),
        instructions=list(cast.instructions),
        verbs=declared.verbs or cast.verbs,
    )
    if not all(isinstance(each, Labels) for each in cast.objects):
        raise InstructMoveError("its cast has something else among its objects; draw from the pool")
    if not (cast.objects and cast.instructions):
        raise InstructMoveError("its cast has no instruction; yield None for a draw that failed")
    kinds = (isinstance(each, tuple | list) and [*map(type, each)] for each in cast.instructions)
    if any(each != [Meaning, Goal] for each in kinds):
        raise InstructMoveError("its cast has an instruction that is no pair of Meaning and Goal")
    for meaning, goal in cast.instructions:
        if meaning.verb:
            cast.verb_of(meaning)
        elif goal.stages:
            raise InstructMoveError("its cast has stages without a verb; declare one with @verb")
    _check_names(cast)
    if any(goal.stages for goal in cast.goals):
        check_goals(cast.goals, {o.name: bool(load(o.name, o.folder).cavity) for o in cast.objects})
    places = {goal.place for goal in cast.goals}
    for each in cast.objects:
        if each.name in places and not pool.library.nouns[each.category].preposition:
            raise InstructMoveError(
                f"its cast places in {each.name}, which is no container; draw containers=True"
            )
    return cast


def _check_names(cast: Cast) -> None:
    names = [labels.name for labels in cast.objects]
    named = [name for goal in cast.goals for name in goal.object_ids]
    if others := [name for name in (*named, *cast.areas, *cast.relations) if name not in names]:
        raise InstructMoveError(
            f"its cast names {others[0]!r:.60}, which is not among its objects; "
            f"use an object's .name, such as {names[0]!r}"
        )
    for name, pairs in cast.relations.items():
        if others := [how for how, _ in pairs if how not in get_args(Relation)]:
            raise unknown("relation", others[0], get_args(Relation))
        if any(anchor not in names[: names.index(name)] for _, anchor in pairs):
            raise InstructMoveError(f"its cast must list each anchor of {name} before it")
    for name, area in cast.areas.items():
        if np.shape(area) != (2, 2) or (np.diff(area, axis=0) < 0).any():
            raise InstructMoveError(f"write the area of {name} as its least and greatest (x, y)")
