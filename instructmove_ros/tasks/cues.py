"""Rules that guess the object to pick from the scene alone, and which of them is best."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.seeds import random_stream, shuffled
from instructmove_ros.tasks.spec import SceneObject

_FOLDS = 5

_MEASURES: dict[tuple[str, str], Callable[[SceneObject], float]] = {
    ("the lowest", "the tallest"): lambda item: item.size[2],
    ("the shortest", "the longest"): lambda item: item.size[0],
    ("the narrowest", "the widest"): lambda item: item.size[1],
    ("the smallest", "the largest"): lambda item: float(np.prod(item.size)),
    ("the rightmost", "the leftmost"): lambda item: item.position[1],
    ("the nearest to the robot", "the farthest from the robot"): lambda item: item.position[0],
    ("the nearest to the middle", "the outermost"): lambda item: abs(item.position[1]),
}


class GuessOptions(NamedTuple):
    """What a policy without the words may choose among in one scene, and what may be asked for."""

    things: Sequence[SceneObject]
    others: Sequence[SceneObject]  # Containers, and what instructions name only in another role.
    odds: Mapping[str, float]  # By id, the probability that it is the object to pick.


def best_cue(choices: Sequence[GuessOptions]) -> tuple[str, Array]:
    """The rule that most often finds the target, and how likely such a rule is to in each scene.

    Each scene is guessed by the rule that is best on the other folds, so luck inflates nothing.
    """
    rng = random_stream("cues")
    guesses = [_guesses(choice, shuffled(choice.things, rng)) for choice in choices]
    rules = list(dict.fromkeys(rule for each, _ in guesses for rule in each))
    hits = np.array(
        [
            [choice.odds.get(each.get(rule, otherwise), 0) for rule in rules]
            for (each, otherwise), choice in zip(guesses, choices, strict=True)
        ]
    )
    folds = np.arange(len(choices)) % _FOLDS
    best = [hits[folds != fold].sum(axis=0).argmax() for fold in range(_FOLDS)]
    held_out = hits[np.arange(len(choices)), np.take(best, folds)]
    return rules[int(hits.sum(axis=0).argmax())], held_out


def _guesses(choice: GuessOptions, things: list[SceneObject]) -> tuple[dict[str, str], str]:
    """Each rule's guess, and that of a rule which says nothing here. A tie goes to the first."""
    found: dict[str, str] = {}
    for key in ("category", *ATTRIBUTES):
        for item in things:
            found.setdefault(f"the one whose {key} is {getattr(item, key)}", item.id)
    for (least, most), values in _rankings(things, choice.others):
        found[least], found[most] = things[values.argmin()].id, things[values.argmax()].id
    return found, things[0].id


def _rankings(
    things: Sequence[SceneObject], others: Sequence[SceneObject]
) -> Iterator[tuple[tuple[str, str], Array]]:
    """The names of the least and the greatest by each measure, with each thing's value."""
    for names, measure in _MEASURES.items():
        yield names, np.array([measure(item) for item in things])
    for key in ("category", *ATTRIBUTES):
        counts = Counter(getattr(item, key) for item in things)
        shared = np.array([counts[getattr(item, key)] for item in things])
        yield (f"the odd one out in {key}", f"one of those that share their {key}"), shared
    places = np.array([item.position[:2] for item in (*things, *others)])
    gaps = np.linalg.norm(places[: len(things), None] - places, axis=-1)
    np.fill_diagonal(gaps, np.inf)
    yield ("the most crowded", "the most isolated"), gaps.min(axis=1)
    if others:
        names = (
            "the nearest to a container or anchor",
            "the farthest from a container or anchor",
        )
        yield names, gaps[:, len(things) :].min(axis=1)
