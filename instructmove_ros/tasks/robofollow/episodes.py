"""How a seed becomes a RoboFollow episode."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from instructmove_ros.tasks.language import Request
from instructmove_ros.tasks.robofollow.cells import CELLS, LEVELS, TRAIN, tasks_of
from instructmove_ros.tasks.robofollow.meaning import Act, about_the_absent
from instructmove_ros.tasks.robofollow.phrasing import say
from instructmove_ros.tasks.robofollow.resolving import UnclearError, goal_of
from instructmove_ros.tasks.robofollow.task import Wording
from instructmove_ros.tasks.seeds import any_of
from instructmove_ros.tasks.spec import Goal, SceneObject

_GENERIC = "move one of the objects"

Streams = Callable[[str], np.random.Generator]


class Episode(NamedTuple):
    label: str
    objects: tuple[SceneObject, ...]
    candidates: tuple[Goal, ...]
    request: Request


def episode_of(name: str, seed: int, language: str, stream_of: Streams) -> Episode:
    tasks = tasks_of(name)
    lap, turn = divmod(seed, len(tasks))
    label, task = list(tasks.items())[turn]
    objects = task.layout.objects(stream_of("layout"))
    wording = task.wordings[lap % len(task.wordings) if name == TRAIN else 0]
    others = [
        other.wordings[0] for other in tasks.values() if other.layout.name == task.layout.name
    ]
    asked = [(other, goal_of(other.order, objects)) for other in others]
    if language == "swapped" and len({goal for _, goal in asked}) == 1:
        asked += _spare_pickups(name, objects)
    request = _request(wording, asked, objects, language, stream_of("words"))
    candidates = (goal for other, goal in asked if other in others or goal == request.goal)
    return Episode(label, objects, tuple(dict.fromkeys(candidates)), request)


def _spare_pickups(name: str, objects: Sequence[SceneObject]) -> list[tuple[Wording, Goal]]:
    """For a layout with one goal, and so nothing to swap to: the level before's, where clear."""
    scene, level = CELLS[name]
    spare = []
    for task in tasks_of(f"robofollow/{scene}/{LEVELS[LEVELS.index(level) - 1]}").values():
        if isinstance(task.order, Act) and task.order.action == "pick_up":
            with suppress(UnclearError):
                spare.append((task.wordings[0], goal_of(task.order, objects)))
    return spare


def _request(
    wording: Wording,
    asked: Sequence[tuple[Wording, Goal]],
    objects: Sequence[SceneObject],
    language: str,
    rng: np.random.Generator,
) -> Request:
    goal = goal_of(wording.order, objects)
    if language in ("generic", "empty"):
        return Request(_GENERIC if language == "generic" else "", None, goal)
    if language == "swapped":
        rivals = [pair for pair in asked if pair[1].pick != goal.pick]
        other, swapped = any_of(rivals or [pair for pair in asked if pair[1] != goal], rng)
        return Request(say(other.order, wording.style), None, swapped, goal)
    order = about_the_absent(wording.order) if language == "absent" else wording.order
    return Request(say(order, wording.style), None, goal)
