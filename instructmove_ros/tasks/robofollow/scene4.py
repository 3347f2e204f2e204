"""Scene 4: negations, conditions and sequences."""

from instructmove_ros.tasks.robofollow.meaning import (
    ON_THE_TABLE,
    Act,
    If,
    InTurn,
    Is,
    NounPhrase,
    Sentence,
    ThereIs,
    Trait,
    pick_up,
    the,
)
from instructmove_ros.tasks.robofollow.task import Levels, SceneLayout, Slot, Task, tasks

_SLOTS = [Slot(x, y) for x in (0.30, 0.18) for y in (0.12, 0, -0.12)]
_FULL, _TOWER = "green_bowl red_cube", "blue_cube green_cylinder"
_BALLS = "blue_ball", "red_ball"

_TRAINING = SceneLayout(
    "4.1",
    (_SLOTS[0]._replace(along_x=(0, 0), along_y=(0, 0)), *_SLOTS[1:]),
    (_FULL, "yellow_cylinder", _TOWER, *_BALLS, ""),
    {"cube": 48, "ball": 48, "cylinder": 48, "bowl": 130},
)
_L42 = _TRAINING.swapped("4.2", (_FULL, "green_bowl"), _BALLS)
_L43 = _TRAINING.filled(
    "4.3", "green_bowl", "yellow_cylinder blue_cube", "green_cylinder", "blue_ball", "", "red_ball"
)
_L44 = _TRAINING.swapped("4.4", (_FULL, "green_bowl"))
_L45 = _TRAINING.swapped("4.5", _BALLS)
_L46 = _TRAINING.filled("4.6", _FULL, "yellow_cylinder green_cylinder", "blue_cube", *_BALLS, "")
_L47 = _TRAINING.swapped("4.7", ("yellow_cylinder", _TOWER))
_L48 = _TRAINING.swapped("4.8", ("red_ball", ""))

_BLUE, _RED, _BOWL = the("blue ball"), the("red ball"), the("bowl")
_YELLOW, _GREEN = the("yellow cylinder"), the("green cylinder")
_RIGHT_CUBE, _LEFT_BALL = the("rightmost cube"), the("leftmost ball")
_IN_BOWL = the("cube").that_is("in", _BOWL)
_ON_CUBE = the("cylinder").that_is("on", _RIGHT_CUBE)
_ON_YELLOW = the("cube").that_is("on", _YELLOW)

_LEFT_BLUE, _LEFT_RED = pick_up("left", _BLUE), pick_up("left", _RED)
_LEFT_CUBE, _LEFT_YELLOW = pick_up("left", _IN_BOWL), pick_up("left", _YELLOW)
_RIGHT_GREEN, _RIGHT_RED = pick_up("right", _GREEN), pick_up("right", _RED)
_STACK = Act("stack", "right", _ON_CUBE, _YELLOW)

_BOWL_IS_FULL = ThereIs(the("object").that_is("in", _BOWL))
_CUBE_IS_COVERED = ThereIs(the("object").that_is("on", _RIGHT_CUBE))
_BLUE_IS_RIGHT = Is(_BLUE, Trait("right of", _RED))
_RED_IS_RIGHT = Is(_RED, Trait("right of", _BLUE))
_YELLOW_IS_RIGHT = Is(_YELLOW, Trait("right of", _GREEN))


def levels() -> Levels:
    return _tasks(_trained()), _tasks(_moved()), _tasks(_reworded()), _tasks(_both())


def _tasks(asked: dict[SceneLayout, list[Sentence]]) -> list[Task]:
    return [task for layout, sentences in asked.items() for task in tasks(layout, sentences)]


def _but(noun: str, word: str, arm: str = "left") -> Act:
    return pick_up(arm, the(noun).that_is_not(word))


def _raised(noun: str, arm: str) -> Act:
    return _but(noun, ON_THE_TABLE, arm)


def _unstack(source: NounPhrase, beside: NounPhrase) -> Act:
    return Act("unstack", "right", source, beside, "right of")


def _both_orders(first: Act, second: Act) -> list[Sentence]:
    return [InTurn(first, second), InTurn(second, first)]


def _both_ways(condition: ThereIs | Is, first: Act, second: Act) -> list[Sentence]:
    return [If(condition, first, second), If(condition, second, first)]


def _trained() -> dict[SceneLayout, list[Sentence]]:
    by_bowl = If(_BOWL_IS_FULL, _LEFT_BLUE, _STACK)
    by_balls = If(_BLUE_IS_RIGHT, _LEFT_BLUE, _STACK)
    return {
        _TRAINING: [
            *(_LEFT_CUBE, _LEFT_YELLOW, pick_up("right", _GREEN.that_is("on", _RIGHT_CUBE))),
            *(_LEFT_BLUE, _LEFT_RED, _unstack(_ON_CUBE, _RED), _STACK),
            _but("blue object", "cube"),
            pick_up("left", the("red object").that_is_not("in", _BOWL)),
            _but("ball", "leftmost"),
            *(by_bowl, by_balls),
            If(_CUBE_IS_COVERED, _STACK, _LEFT_BLUE),
            If(_YELLOW_IS_RIGHT, _STACK, _LEFT_BLUE),
            *_both_orders(_LEFT_CUBE, _RIGHT_GREEN),
        ],
        _L42: [
            *(_LEFT_YELLOW, _unstack(_ON_CUBE, _BLUE), _STACK, by_bowl, by_balls),
            *_both_orders(_LEFT_RED, _RIGHT_GREEN),
        ],
        _L43: [
            _unstack(_ON_YELLOW, _BLUE),
            Act("stack", "right", _ON_YELLOW, _GREEN),
            If(_BOWL_IS_FULL, _LEFT_BLUE, _RIGHT_RED),
            _raised("object", "right"),
        ],
    }


def _moved() -> dict[SceneLayout, list[Sentence]]:
    return {
        _L44: [*_both_ways(_BOWL_IS_FULL, _LEFT_BLUE, _STACK), _raised("object", "right")],
        _L45: _both_ways(_BLUE_IS_RIGHT, _LEFT_BLUE, _STACK),
        _L46: [
            If(_CUBE_IS_COVERED, _STACK, _LEFT_BLUE),
            *_both_orders(_LEFT_CUBE, _RIGHT_GREEN),
            *_both_orders(_LEFT_RED, _RIGHT_GREEN),
        ],
        _L47: _both_ways(_YELLOW_IS_RIGHT, _STACK, _LEFT_BLUE),
        _L48: _both_ways(_BOWL_IS_FULL, _LEFT_BLUE, _RIGHT_RED),
    }


def _negations() -> list[Sentence]:
    balls = [_but("ball", word) for word in ("red", "rightmost", "blue")]
    return [*balls, _but("cylinder", "green")]


def _reworded() -> dict[SceneLayout, list[Sentence]]:
    conditions = (
        _RED_IS_RIGHT,
        Is(_YELLOW, Trait("left of", _BOWL)),
        Is(_RIGHT_CUBE, Trait("under", _GREEN)),
    )
    shared = [
        *_negations(),
        *_both_orders(_LEFT_BLUE, _RIGHT_GREEN),
        *(If(condition, _RIGHT_GREEN, _LEFT_BLUE) for condition in conditions),
    ]
    raised = _raised("object", "right")
    return {
        _TRAINING: [*shared, _raised("cube", "left")],
        _L42: [*shared, _raised("object", "left")],
        _L43: [
            *(_but("ball", "red"), _but("ball", "rightmost"), _but("cylinder", "yellow", "right")),
            If(ThereIs(_ON_YELLOW, negated=True), raised, _LEFT_BLUE),
            If(Is(_YELLOW, Trait("under", the("blue cube"))), _LEFT_BLUE, raised),
        ],
    }


def _both() -> dict[SceneLayout, list[Sentence]]:
    cube, cylinder = _raised("cube", "left"), _raised("cylinder", "right")
    balls = _both_orders(pick_up("left", _LEFT_BALL), pick_up("right", the("rightmost ball")))
    return {
        _L44: [*_negations(), *_both_ways(_BOWL_IS_FULL, _but("ball", "red"), _LEFT_RED)],
        _L45: [
            *_negations(),
            cube,
            *_both_ways(_RED_IS_RIGHT, _but("ball", "blue"), cylinder),
            *balls,
        ],
        _L46: [
            _but("cylinder", "yellow"),
            *_both_ways(_CUBE_IS_COVERED, pick_up("left", _LEFT_BALL), _but("ball", "leftmost")),
            *_both_orders(cylinder, cube),
        ],
        _L47: [
            *_both_ways(_YELLOW_IS_RIGHT, _but("ball", "red"), _but("ball", "blue", "right")),
            *balls,
        ],
    }
