"""What a RoboFollow instruction says, with no reference to any layout."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from instructmove_ros.tasks.spec import Action, Relation

RANKS = ("leftmost", "rightmost", "larger", "smaller")
ON_THE_TABLE = "touching the table"
DIRECTLY = "directly "
"""Before a side, it means in the same row or column."""


@dataclass(frozen=True)
class Trait:
    word: str
    """A colour, a category, a rank or `ON_THE_TABLE`; with an anchor, a side, in, on or under."""
    anchor: "Thing | None" = None
    negated: bool = False


@dataclass(frozen=True)
class Thing:
    """A noun phrase. Each trait in turn narrows down the objects of the category."""

    noun: str
    traits: tuple[Trait, ...] = ()

    def that_is(self, word: str, anchor: "Thing | None" = None) -> "Thing":
        return replace(self, traits=(*self.traits, Trait(word, anchor)))

    def that_is_not(self, word: str, anchor: "Thing | None" = None) -> "Thing":
        return replace(self, traits=(*self.traits, Trait(word, anchor, negated=True)))


def the(words: str) -> Thing:
    """Adjectives and a noun, as in "larger red object" or "red_ball". The nearest applies first."""
    *adjectives, noun = words.replace("_", " ").split()
    return Thing(noun, tuple(map(Trait, reversed(adjectives))))


class Route(NamedTuple):
    way: Literal["over", "avoid"]
    slab: Thing


class Facing(NamedTuple):
    side: Literal["short", "long"]
    towards: Literal["front", "right"]


@dataclass(frozen=True)
class Act:
    action: Action
    arm: str
    source: Thing
    target: Thing | None = None
    """For `unstack`, what the source is set down beside."""
    side: Relation | None = None
    route: Route | None = None
    facing: Facing | None = None


@dataclass(frozen=True)
class InTurn:
    first: Act
    second: Act


@dataclass(frozen=True)
class ThereIs:
    thing: Thing
    negated: bool = False


@dataclass(frozen=True)
class Is:
    thing: Thing
    trait: Trait


@dataclass(frozen=True)
class If:
    condition: ThereIs | Is
    then: Act
    otherwise: Act


Order = Act | InTurn | If


def pick_up(arm: str, source: Thing) -> Act:
    return Act("pick_up", arm, source)


def about_the_absent(order: Order) -> Order:
    """The same order, for things of a colour that no scene has."""

    def changed(act: Act) -> Act:
        return replace(act, source=the(f"purple {act.source.noun}"))

    if isinstance(order, If):
        return If(order.condition, changed(order.then), changed(order.otherwise))
    if isinstance(order, InTurn):
        return InTurn(changed(order.first), changed(order.second))
    return changed(order)
