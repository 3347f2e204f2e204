"""The command that lists the words to translate, and checks a wording file."""

from typing import Any

import click

from instructmove_ros import user_options
from instructmove_ros.cli import options

_SAMPLES = 3


@click.command()
@click.argument("file", required=False)
@options.listed(user_options.TASK._replace(default=""), "tasks", several="By default, ours.")
@options.listed(user_options.SPLIT._replace(default=""), "splits", several="By default, all.")
@options.objects
def wording(file: str | None, tasks: str, splits: str, objects: str) -> None:
    """Print a blank file for --wording; or what FILE lacks, or else some of its sentences."""
    from instructmove_ros.errors import InstructMoveError
    from instructmove_ros.objects.labels import SPLITS
    from instructmove_ros.tasks.families import TASKS
    from instructmove_ros.tasks.sampling import TaskSet
    from instructmove_ros.tasks.wording.blank import blanks
    from instructmove_ros.tasks.wording.file import own_wording

    own = own_wording(file) if file else None
    given: dict[str, Any] = {"tasks": tasks or tuple(TASKS), "objects": objects}
    names = splits.split(",") if splits else SPLITS
    sets = [TaskSet.checked(given | {"split": name}, "") for name in names]
    needs = {(each, task): each.needed_words(task) for each in sets for task in each.tasks}
    if not (needs := {key: each for key, each in needs.items() if each.roles}):
        raise InstructMoveError("these objects allow no scene of these tasks; see `objects list`")
    if lacking := blanks(needs.values(), own):
        click.echo(lacking, nl=False)
        if own:
            raise InstructMoveError(
                f"{file} lacks these; add each to its section, or name a --task"
            )
        return
    for conditions, task in needs:
        worded = TaskSet.checked(dict(conditions) | {"tasks": task, "wording": own}, "")
        if conditions.split == next(each.split for each, its in needs if its == task):
            for seed in range(_SAMPLES):
                click.echo(f"{task}: {worded.spec_of(task, seed).instruction}")
    click.echo(f"{own} has every word that these tasks need.")
