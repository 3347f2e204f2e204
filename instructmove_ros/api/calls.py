"""Takes a Python caller's arguments to the jobs that the commands run, and their errors back."""

import operator
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from instructmove_ros.api.caller_state import restoring_process_state
from instructmove_ros.api.keywords import Cluster, Evaluating, Generating, keywords_of
from instructmove_ros.errors import InstructMoveError, explain, unknown

if TYPE_CHECKING:
    import pyarrow

_MAX_STEP = 10**12 - 1
_FLAGS = {
    "--" + keyword.option.name.replace("_", "-"): name
    for name, keyword in keywords_of(Generating, Evaluating).items()
} | {"--policy": "policy", "--out": "out"}

_set_by_imports: dict[str, str] = {}
"""Environment variables that say how to draw. Every run needs them, and no caller keeps them."""


def generate(out: object, options: Mapping[str, Any]) -> Path:
    with _as_api_errors(), restoring_process_state():
        job, folder = _job("generate"), _folder(out)
        job(folder, _given(Generating, options))
    return folder


def evaluate(policy: Any, out: object, step: Any, options: Mapping[str, Any]) -> "pyarrow.Table":
    with _as_api_errors(), restoring_process_state():
        job, given = _job("evaluate"), _given(Evaluating, options)
        play = partial(job, out=_folder(out), step=None if step is None else _step(step))
        if step is not None and "plan" in given:
            raise InstructMoveError("a plan names its own policies; leave out step")
        if (names := _names(policy, given)) is None:
            return load_results(_play_object(policy, play, given))
        return load_results(_play_named(names, play, given))


def load_results(folders: Sequence[object]) -> "pyarrow.Table":
    with _as_api_errors():
        from instructmove_ros.evaluation.report.runs import find_trials
        from instructmove_ros.evaluation.report.trial_table import trial_table

        if len(folders) == 1 and isinstance(folders[0], list | tuple | Iterator):
            folders = list(folders[0])
        if not folders:
            raise InstructMoveError("there is no folder to read; give a run's, or one above it")
        return trial_table(find_trials([_folder(each) for each in folders]))


def _play_named(names: list[str], play: Callable[..., Any], given: dict[str, Any]) -> list[Path]:
    from instructmove_ros.api.edited_modules import unedited

    with unedited(names):
        return play(names, given=given)


def _play_object(policy: object, play: Callable[..., Any], given: dict[str, Any]) -> list[Path]:
    from instructmove_ros.api.policy_objects import check_policy, run_with_object
    from instructmove_ros.policies.loading import MAX_NAME
    from instructmove_ros.policies.object_proxy import object_policy_name

    check_policy(policy, shared=_has_workers(given))
    if "policy_args" in given:
        raise InstructMoveError("an object is made already; set its attributes, not policy_args")
    given = {"name": type(policy).__name__[:MAX_NAME]} | given
    return run_with_object(
        policy, partial(play, [object_policy_name(policy)], given=given), shared=_has_workers(given)
    )


def _has_workers(given: Mapping[str, Any]) -> bool:
    return str(given.get("workers", 1)).strip() != "1"


def _names(policy: Any, given: Mapping[str, Any]) -> list[str] | None:
    """What would follow `--policy`, or None for an object."""
    names = [] if policy is None else [policy] if isinstance(policy, str) else policy
    if isinstance(policy, os.PathLike):
        raise InstructMoveError(f'name a checkpoint as in "lerobot:{policy}"')
    if type(names) not in (list, tuple) or not all(isinstance(each, str) for each in names):
        return None
    if not (names or "plan" in given):
        raise InstructMoveError("there is no policy; give an object, or a name such as 'expert'")
    if any("__main__:" in name for name in names):
        raise InstructMoveError("a class of the running script has no name; give an object of it")
    return list(names)


def _given(group: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, as a shell would pass them on."""
    known = keywords_of(group)
    for name in options.keys() - known.keys():
        if name in keywords_of(Cluster):
            raise InstructMoveError(f"{name} is for a cluster; run the instructmove command there")
        raise unknown("option", name, known)
    given = {name: _expanded(value) for name, value in options.items() if value is not None}
    if "task" in given:
        tasks = given["task"] if isinstance(given["task"], list | tuple) else [given["task"]]
        given["task"] = [_task_name(each, in_workers=_has_workers(given)) for each in tasks]
    if given.keys() & {"objects", "plan"} or any(":" in each for each in given.get("task", ())):
        from instructmove_ros.objects.library import forget_libraries

        forget_libraries()
    return given


def _expanded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_expanded(each) for each in value]
    is_path = isinstance(value, os.PathLike) or (isinstance(value, str) and value[:2] == "~/")
    return os.path.expanduser(value) if is_path else value  # noqa: PTH111


def _task_name(task: Any, *, in_workers: bool) -> str:
    name = task if isinstance(task, str) else _family_name(task)
    if in_workers and "__main__:" in name:
        raise InstructMoveError(
            f"workers cannot import the task {name}; move it to a module, or leave out workers"
        )
    return name


def _family_name(family: object) -> str:
    from instructmove_ros.tasks.casting import Family
    from instructmove_ros.tasks.families import TASKS

    if not isinstance(family, Family):
        raise InstructMoveError(
            f"{family!r:.80} is no task; give a task's name, or a function under @family"
        )
    name, module = family.name, family.casts.__module__
    if family in TASKS.values():
        return name
    if getattr(sys.modules.get(module), name, None) is not family:
        raise InstructMoveError(
            f"the task {name} is not found by that name in {module}; "
            "define it at the top level of a module or a cell"
        )
    return f"{module}:{name}"


def _step(step: Any) -> int:
    if isinstance(step, bool) or not hasattr(step, "__index__") or not 0 <= step <= _MAX_STEP:
        raise InstructMoveError(f"step is {step!r:.40}; give a whole number, from 0")
    return operator.index(step)


def _folder(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise InstructMoveError(f"{path!r:.80} is no folder; give its path")
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111  It never raises.


def _job(name: str) -> Callable[..., Any]:
    """The simulator's function. The core may not import it."""
    before = dict(os.environ)
    os.environ.update(_set_by_imports | before)
    if not (found := entry_points(group="instructmove.simulators", name=name)):
        raise InstructMoveError("the installation is out of date; in its checkout, run: make setup")
    job = found[name].load()
    _set_by_imports.update({key: os.environ[key] for key in os.environ.keys() - before.keys()})
    return job


@contextmanager
def _as_api_errors() -> Iterator[None]:
    """Makes every fault of the input an `InstructMoveError`, which names keywords."""
    try:
        yield
    except OSError as error:
        raise InstructMoveError(explain(error)) from error
    except InstructMoveError as error:
        if len(error.args) == 1 and not error.__cause__:  # Else it may quote the user's own.
            flags = r"(?<![\w-])--[a-z-]+"
            error.args = (re.sub(flags, lambda flag: _FLAGS.get(flag[0], flag[0]), str(error)),)
        raise
