"""Scene 1: three cubes that are alike, told apart by what they stand next to."""

from collections.abc import Iterator

from instructmove_ros.tasks.relations import AXES
from instructmove_ros.tasks.robofollow.grounding import refers_to
from instructmove_ros.tasks.robofollow.meaning import DIRECTLY, Act, NounPhrase, pick_up, the
from instructmove_ros.tasks.robofollow.task import Levels, SceneLayout, Slot, tasks
from instructmove_ros.tasks.spec import Relation

_B1, _B2, _B3 = "yellow_cube_1", "yellow_cube_2", "yellow_cube_3"
_RED, _GREEN, _CYLINDER = "red_ball", "green_ball", "red_cylinder"
_BACK_LEFT, _BACK_RIGHT, _FRONT_MIDDLE = 0, 2, 4

_SLOTS = tuple(
    Slot(x, y, inwards, (-0.015, 0.015))
    for x, inwards in ((0.32, (-0.015, 0)), (0.18, (0, 0.015)))
    for y in (0.12, 0, -0.12)
)
_TRAINING = SceneLayout(
    "1.0",
    _SLOTS,
    (_RED, _B1, _CYLINDER, _B2, _GREEN, _B3),
    {"cube": 40, "ball": 40, "cylinder": 50},
)
_NEW = (
    _TRAINING.filled("1.1", _CYLINDER, _B1, _GREEN, _B2, _RED, _B3),
    _TRAINING.filled("1.2", _GREEN, _B1, _CYLINDER, _B2, _RED, _B3),
    _TRAINING.filled("1.3", _RED, _B1, _GREEN, _B2, _CYLINDER, _B3),
)

# For each cube, the arms that pick it up, and the slots that each arm sets it down beside.
_MOTIONS = {
    _B1: {"left": [_BACK_LEFT], "right": [_BACK_RIGHT]},
    _B2: {"left": [_BACK_LEFT, _FRONT_MIDDLE]},
    _B3: {"right": [_BACK_RIGHT, _FRONT_MIDDLE]},
}
_SIDES: dict[int, tuple[Relation, Relation]] = {
    _BACK_LEFT: ("behind", "left of"),
    _BACK_RIGHT: ("behind", "right of"),
    _FRONT_MIDDLE: ("behind", "in front of"),
}


def cube_at(side: str, anchor: str) -> NounPhrase:
    return the("cube").that_is(DIRECTLY + side, the(anchor))


def levels() -> Levels:
    right_of_red, left_of_green = cube_at("right of", _RED), cube_at("left of", _GREEN)
    trained = [right_of_red, left_of_green, cube_at("in front of", _CYLINDER)]
    reworded = [
        cube_at("left of", _CYLINDER),
        cube_at("in front of", _RED),
        cube_at("right of", _GREEN),
    ]
    every = [cube_at(side, anchor) for anchor in (_RED, _GREEN, _CYLINDER) for side in AXES]
    untrained = [phrase for phrase in every if phrase not in trained]
    first, second, third = _NEW
    return (
        tasks(_TRAINING, _motions(_TRAINING, trained)),
        tasks(first, [pick_up("left", left_of_green), pick_up("right", right_of_red)])
        + tasks(second, _acts(second, "right", right_of_red, [_BACK_RIGHT]))
        + tasks(third, _acts(third, "left", left_of_green, [_BACK_LEFT])),
        tasks(_TRAINING, _motions(_TRAINING, reworded)),
        [task for layout in _NEW for task in tasks(layout, _motions(layout, untrained))],
    )


def _motions(layout: SceneLayout, phrases: list[NounPhrase]) -> Iterator[Act]:
    """The 16 motions, once for each of the phrases that names their cube."""
    for cube, arms in _MOTIONS.items():
        for phrase in phrases:
            if refers_to(phrase, cube, layout.nominal):
                for arm, slots in arms.items():
                    yield from _acts(layout, arm, phrase, slots)


def _acts(layout: SceneLayout, arm: str, cube: NounPhrase, slots: list[int]) -> Iterator[Act]:
    yield pick_up(arm, cube)
    for slot in slots:
        for side in _SIDES[slot]:
            yield Act("place_beside", arm, cube, the(layout.piles[slot]), side)
