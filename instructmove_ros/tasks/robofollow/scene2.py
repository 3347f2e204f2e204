"""Scene 2: things that differ in colour, shape, size and place, and four things to do with them."""

from collections import Counter
from dataclasses import replace
from itertools import product

from instructmove_ros.tasks.robofollow import wording
from instructmove_ros.tasks.robofollow.grounding import find, refers_to
from instructmove_ros.tasks.robofollow.meaning import Act, NounPhrase, pick_up, the
from instructmove_ros.tasks.robofollow.task import Levels, Phrasing, SceneLayout, Slot, Task, tasks

_RC, _BQ, _RQ, _BC = "red_cylinder", "blue_cube", "red_cube", "blue_cylinder"
_BOWLS = "green_bowl", "yellow_bowl"

_STILL = (0, 0)
_TRAINING = SceneLayout(
    "2.0",
    (
        *(
            Slot(x, y, inwards)
            for y in (0.13, 0.02)
            for x, inwards in ((0.32, (-0.01, 0)), (0.23, (0, 0.01)))
        ),
        *(Slot(0.26, y, _STILL, _STILL) for y in (-0.10, -0.235)),
    ),
    (_RC, _BQ, _RQ, _BC, *_BOWLS),
    {_RC: 60, _BQ: 60, _RQ: 40, _BC: 40, _BOWLS[0]: 110, _BOWLS[1]: 130},
)

_LARGER_RED, _SMALLER_BLUE = the("larger red object"), the("smaller blue object")
_LEFT_CUBE, _RIGHT_CUBE = the("leftmost cube"), the("rightmost cube")
_SECOND_NAMES = {_LARGER_RED: the(_RC), _SMALLER_BLUE: the(_BC)}
_NEW_NAMES = [
    *(the(f"{rank} cylinder") for rank in ("leftmost", "rightmost", "larger", "smaller")),
    *(the(f"{word} cube") for word in ("blue", "red", "larger", "smaller")),
    *map(the, ("larger blue object", "smaller red object", "leftmost bowl", "rightmost bowl")),
]

_PICKUPS = [
    pick_up("left", phrase) for phrase in (_LARGER_RED, _LEFT_CUBE, _RIGHT_CUBE, _SMALLER_BLUE)
]
_STACKS = [
    *(Act("stack", "left", _LEFT_CUBE, target) for target in (_LARGER_RED, _SMALLER_BLUE)),
    *(Act("stack", "left", the(_BC), target) for target in (_LEFT_CUBE, _RIGHT_CUBE)),
]
_PUSHES = [
    *(Act("push", "left", _LEFT_CUBE, target) for target in (_LARGER_RED, _SMALLER_BLUE)),
    *(Act("push", "left", the(_RC), target) for target in (_LEFT_CUBE, _RIGHT_CUBE)),
]
_INTO_BOWLS = [
    Act("put_in", "right", source, the(bowl))
    for source, bowl in product((_RIGHT_CUBE, _SMALLER_BLUE), _BOWLS)
]


def levels() -> Levels:
    others = _STACKS + _PUSHES + _INTO_BOWLS
    moved = _moved()
    return (
        [_trained_pickup(act) for act in _PICKUPS] + tasks(_TRAINING, others),
        [Task(layout, (Phrasing(act),)) for layout, act in moved],
        tasks(_TRAINING, (new for act in _PICKUPS + others for new in _renamed(act, _TRAINING))),
        _moved_and_renamed(moved),
    )


def _trained_pickup(act: Act) -> Task:
    phrasings = [Phrasing(act, style) for style in wording.TRAINING]
    if second := _SECOND_NAMES.get(act.source):
        phrasings += [Phrasing(pick_up(act.arm, second), style) for style in wording.TRAINING[:2]]
    return Task(_TRAINING, tuple(phrasings))


def _moved() -> list[tuple[SceneLayout, Act]]:
    red, blue = ([pick_up("left", name) for name in pair] for pair in _SECOND_NAMES.items())
    asked = {
        _TRAINING.swapped("2.1", (_RC, _BQ)): [*red, _PICKUPS[1], _PUSHES[0], _PUSHES[2]],
        _TRAINING.swapped("2.2", (_BQ, _BC)): blue,
        _TRAINING.swapped("2.3", (_RQ, _BC)): [_PICKUPS[2], *blue, *_INTO_BOWLS],
        _TRAINING.swapped("2.4", (_RC, _RQ)): red,
        _TRAINING.swapped("2.5", _BOWLS): _INTO_BOWLS,
        _TRAINING.swapped("2.6", (_RQ, _BC), _BOWLS): _INTO_BOWLS,
    }
    return [(layout, act) for layout, acts in asked.items() for act in acts]


def _renamed(act: Act, layout: SceneLayout) -> list[Act]:
    """The same act, with every pair of new names that its objects go by in this layout."""

    def new_names(phrase: NounPhrase) -> list[NounPhrase]:
        meant = find(phrase, layout.nominal).id
        return [name for name in _NEW_NAMES if refers_to(name, meant, layout.nominal)]

    pairs = product(new_names(act.source), new_names(act.target) if act.target else [None])
    return [replace(act, source=source, target=target) for source, target in pairs]


def _moved_and_renamed(moved: list[tuple[SceneLayout, Act]]) -> list[Task]:
    """L3, with new names taken in turn. Two tasks with the same names differ in their template."""
    made, used = [], Counter[tuple[SceneLayout, Act]]()
    for turn, (layout, old) in enumerate(moved):
        choices = _renamed(old, layout)
        act = choices[turn % len(choices)]
        made.append(Task(layout, (Phrasing(act, wording.TRAINING[used[layout, act]]),)))
        used[layout, act] += 1
    return made
