"""How a seed becomes a RoboFollow episode."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from instructmove_ros.tasks.language_conditions import InstructionRequest
from instructmove_ros.tasks.robofollow.cells import CELLS, LEVELS, TRAIN, WIDE, tasks_of
from instructmove_ros.tasks.robofollow.grounding import AmbiguityError, Objects, goal_of
from instructmove_ros.tasks.robofollow.meaning import Act, Sentence, with_absent_source
from instructmove_ros.tasks.robofollow.wide.goals import draw_scene, sentence_for
from instructmove_ros.tasks.robofollow.wording import HELD_OUT, TRAINING, Style, to_text
from instructmove_ros.tasks.seeds import choose_one
from instructmove_ros.tasks.spec import Goal, SceneObject
from instructmove_ros.tasks.workspace import Workspace

_GENERIC = "move one of the objects"

_Streams = Callable[[str], np.random.Generator]


class RoboFollowEpisode(NamedTuple):
    """The parts of a spec that RoboFollow decides."""

    label: str
    objects: tuple[SceneObject, ...]
    candidates: tuple[Goal, ...]
    request: InstructionRequest


def episode_of(
    name: str,
    seed: int,
    language: str,
    wording: str,
    stream_of: _Streams,
    workspace: Workspace | None,
) -> RoboFollowEpisode:
    """The episode of a seed. Consecutive seeds go through a cell's tasks in turn."""
    if name in WIDE:
        return _drawn(WIDE[name], language, wording, stream_of, workspace)
    tasks = tasks_of(name)
    lap, turn = divmod(seed, len(tasks))
    label, task = list(tasks.items())[turn]
    objects = task.layout.objects(stream_of("layout"))
    sentence, style = task.phrasings[lap % len(task.phrasings) if name == TRAIN else 0]
    goal, original = goal_of(sentence, objects), None
    beside = [other.sentence for other in tasks.values() if other.layout.name == task.layout.name]
    asked = {goal_of(other, objects): other for other in dict.fromkeys(beside)}
    if language == "swapped":
        rivals = asked if len(asked) > 1 else _spare_pickups(name, objects)
        original, goal = goal, _rival(goal, rivals, stream_of("words"))
        sentence = asked[goal] = rivals[goal]
    request = InstructionRequest(_instruction(sentence, style, language), None, goal, original)
    return RoboFollowEpisode(label, objects, tuple(asked), request)


def _drawn(
    scene: int, language: str, wording: str, stream_of: _Streams, workspace: Workspace | None
) -> RoboFollowEpisode:
    objects, goals = draw_scene(scene, workspace, stream_of("layout"))
    goal, original, rng = choose_one(list(goals), stream_of("goal")), None, stream_of("words")
    style = HELD_OUT if wording == "unseen" else choose_one(TRAINING, rng)
    if language == "swapped":
        original, goal = goal, _rival(goal, goals, rng)
    text = _instruction(sentence_for(goal, scene, objects, goals, rng), style, language)
    request = InstructionRequest(text, None, goal, original)
    return RoboFollowEpisode(f"{scene}.wide", tuple(objects), tuple(goals), request)


def _rival(goal: Goal, goals: Collection[Goal], rng: np.random.Generator) -> Goal:
    """Another of the goals, with another source if any has one."""
    others = [other for other in goals if other != goal]
    return choose_one([other for other in others if other.pick != goal.pick] or others, rng)


def _spare_pickups(name: str, objects: Objects) -> dict[Goal, Sentence]:
    """The unambiguous pickups of the level before, to swap to in a layout with only one goal."""
    scene, level = CELLS[name]
    spare: dict[Goal, Sentence] = {}
    for task in tasks_of(f"robofollow/{scene}/{LEVELS[LEVELS.index(level) - 1]}").values():
        if isinstance(task.sentence, Act) and task.sentence.action == "pick_up":
            with suppress(AmbiguityError):
                spare[goal_of(task.sentence, objects)] = task.sentence
    return spare


def _instruction(sentence: Sentence, style: Style, language: str) -> str:
    if language in ("generic", "empty"):
        return _GENERIC if language == "generic" else ""
    return to_text(with_absent_source(sentence) if language == "absent" else sentence, style)
