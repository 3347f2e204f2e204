"""The words for an order."""

from typing import NamedTuple

from instructmove_ros.objects.robofollow import COLORS
from instructmove_ros.tasks.robofollow.meaning import (
    ON_THE_TABLE,
    RANKS,
    Act,
    If,
    InTurn,
    Is,
    Order,
    ThereIs,
    Thing,
    Trait,
)


class Style(NamedTuple):
    frame: int = 0
    """Which sentence, of the four of each kind below."""
    route: int = 0
    facing: int = 0


TRAINING = (Style(0), Style(1), Style(2))
HELD_OUT = Style(3, 1, 1)

_ARMS = (
    "with your {arm} arm, {deed}",
    "{deed}, using the {arm} arm",
    "have the {arm} arm {deed}",
    "let your {arm} hand {deed}",
)
_TAKE = ("pick up {}", "lift {}", "take {}", "grab {}")
_SET = ("set it down", "put it", "leave it", "bring it to rest")
_PUSH = ("push", "slide", "shove", "nudge")
_STACK = ("stack it on", "put it on top of", "stand it on", "pile it onto")
_IN_TURN = (
    "first {}; then {}",
    "{}; after that, {}",
    "to begin, {}; next, {}",
    "{}; once that is done, {}",
)
_IF = (
    "if {}, then {}; otherwise {}",
    "in case {}, {}; if not, {}",
    "see whether {}: if so, {}; or else {}",
    "provided that {}, {}; failing that, {}",
)
_ROUTES = {
    "over": ("carry it over {}", "travel above {}"),
    "avoid": ("keep it from passing over {}", "steer clear of {}"),
}
_FACINGS = ("its {side} side facing {towards}", "a {side} edge turned to the {towards}")


def say(order: Order, style: Style) -> str:
    if isinstance(order, InTurn):
        return _IN_TURN[style.frame].format(say(order.first, style), say(order.second, style))
    if isinstance(order, If):
        branches = say(order.then, style), say(order.otherwise, style)
        return _IF[style.frame].format(_condition(order.condition), *branches)
    return _ARMS[style.frame].format(arm=order.arm, deed=_deed(order, style))


def _deed(act: Act, style: Style) -> str:
    source, frame = _the(act.source), style.frame
    take = _TAKE[frame].format(source)
    if act.target is None:
        return take if frame < 2 else f"{take} and hold it up"
    target = _the(act.target)
    if act.action == "push":
        return f"{_PUSH[frame]} {source} towards {target}"
    if act.route and act.facing:
        route = _ROUTES[act.route.way][style.route].format(_the(act.route.slab))
        facing = _FACINGS[style.facing].format(**act.facing._asdict())
        return f"{take}, {route}, and {_SET[frame]} on {target} with {facing}"
    if act.action == "stack":
        return f"{take} and {_STACK[frame]} {target}"
    where = _preposition(act.side or "in")
    if act.action == "unstack":
        where = f"on the table {where}"
    return f"{take} and {_SET[frame]} {where} {target}"


def _condition(condition: ThereIs | Is) -> str:
    if isinstance(condition, Is):
        return f"{_the(condition.thing)} is {_predicate(condition.trait)}"
    words = _phrase(condition.thing)
    article = "no" if condition.negated else "an" if words[0] in "aeiou" else "a"
    return f"there is {article} {words}"


def _the(thing: Thing) -> str:
    return f"the {_phrase(thing)}"


def _phrase(thing: Thing) -> str:
    words = thing.noun
    for trait in thing.traits:
        if trait.negated:
            words = f"{words} that is {_predicate(trait)}"
        elif trait.anchor:
            words = f"{words} {_predicate(trait)}"
        else:
            words = f"{trait.word} {words}"
    return words


def _predicate(trait: Trait) -> str:
    if trait.anchor:
        words = f"{_preposition(trait.word)} {_the(trait.anchor)}"
    elif trait.word in RANKS:
        words = f"the {trait.word} one"
    else:
        words = trait.word if trait.word in (*COLORS, ON_THE_TABLE) else f"a {trait.word}"
    return f"not {words}" if trait.negated else words


def _preposition(word: str) -> str:
    return word.replace("left of", "to the left of").replace("right of", "to the right of")
