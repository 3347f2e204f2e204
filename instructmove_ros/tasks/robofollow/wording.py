"""Turns a RoboFollow sentence into text."""

from typing import NamedTuple

from instructmove_ros.objects.robofollow import COLORS
from instructmove_ros.tasks.robofollow.meaning import (
    ON_THE_TABLE,
    RANKS,
    Act,
    If,
    InTurn,
    Is,
    NounPhrase,
    Sentence,
    ThereIs,
    Trait,
)


class Style(NamedTuple):
    """Which template of each table below to use."""

    template: int = 0  # Of the tables that have four.
    route: int = 0
    facing: int = 0


TRAINING = (Style(0), Style(1), Style(2))
HELD_OUT = Style(3, 1, 1)

_ARMS = (
    "with your {arm} arm, {verb}",
    "{verb}, using the {arm} arm",
    "have the {arm} arm {verb}",
    "let your {arm} hand {verb}",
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


def to_text(sentence: Sentence, style: Style) -> str:
    if isinstance(sentence, InTurn):
        acts = to_text(sentence.first, style), to_text(sentence.second, style)
        return _IN_TURN[style.template].format(*acts)
    if isinstance(sentence, If):
        branches = to_text(sentence.then, style), to_text(sentence.otherwise, style)
        return _IF[style.template].format(_condition(sentence.condition), *branches)
    return _ARMS[style.template].format(arm=sentence.arm, verb=_verb_phrase(sentence, style))


def _verb_phrase(act: Act, style: Style) -> str:
    source, template = _the(act.source), style.template
    take = _TAKE[template].format(source)
    if act.target is None:
        return take if template < 2 else f"{take} and hold it up"
    target = _the(act.target)
    if act.action == "push":
        return f"{_PUSH[template]} {source} towards {target}"
    if act.route and act.facing:
        route = _ROUTES[act.route.way][style.route].format(_the(act.route.slab))
        facing = _FACINGS[style.facing].format(**act.facing._asdict())
        return f"{take}, {route}, and {_SET[template]} on {target} with {facing}"
    if act.action == "stack":
        return f"{take} and {_STACK[template]} {target}"
    where = _preposition(act.side or "in")
    if act.action == "unstack":
        where = f"on the table {where}"
    return f"{take} and {_SET[template]} {where} {target}"


def _condition(condition: ThereIs | Is) -> str:
    if isinstance(condition, Is):
        return f"{_the(condition.phrase)} is {_predicate(condition.trait)}"
    words = _phrase(condition.phrase)
    article = "no" if condition.negated else "an" if words[0] in "aeiou" else "a"
    return f"there is {article} {words}"


def _the(phrase: NounPhrase) -> str:
    return f"the {_phrase(phrase)}"


def _phrase(phrase: NounPhrase) -> str:
    words = phrase.noun
    for trait in phrase.traits:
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
