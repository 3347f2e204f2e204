"""The syntax tree of a RoboFollow instruction, with no reference to any layout."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from instructmove_ros.tasks.spec import Action, Relation

RANKS = ("leftmost", "rightmost", "larger", "smaller")
ON_THE_TABLE = "touching the table"
DIRECTLY = "directly "  # Before a side, it means in the same row or column.


@dataclass(frozen=True)
class Trait:
    """An adjective or a relation that narrows down a noun phrase."""

    word: str  # A colour, category, rank or `ON_THE_TABLE`. With an anchor: a side, in, on, under.
    anchor: "NounPhrase | None" = None
    negated: bool = False


@dataclass(frozen=True)
class NounPhrase:
    """A noun phrase. Each trait in turn narrows down the objects of the category."""

    noun: str
    traits: tuple[Trait, ...] = ()

    def that_is(self, word: str, anchor: "NounPhrase | None" = None) -> "NounPhrase":
        return replace(self, traits=(*self.traits, Trait(word, anchor)))

    def that_is_not(self, word: str, anchor: "NounPhrase | None" = None) -> "NounPhrase":
        return replace(self, traits=(*self.traits, Trait(word, anchor, negated=True)))


def the(words: str) -> NounPhrase:
    """Parse words like "larger red object" or "red_ball". The nearest adjective applies first."""
    *adjectives, noun = words.replace("_", " ").split()
    return NounPhrase(noun, tuple(map(Trait, reversed(adjectives))))


class Route(NamedTuple):
    """The slab that a carry must pass over, or avoid."""

    way: Literal["over", "avoid"]
    slab: NounPhrase


class Facing(NamedTuple):
    """Which side of a carried slab must end up facing which way."""

    side: Literal["short", "long"]
    towards: Literal["front", "right"]


@dataclass(frozen=True)
class Act:
    """One thing for one arm to do."""

    action: Action
    arm: str
    source: NounPhrase
    target: NounPhrase | None = None  # For `unstack`, what the source is set down beside.
    side: Relation | None = None
    route: Route | None = None
    facing: Facing | None = None


@dataclass(frozen=True)
class InTurn:
    """Two acts, one after the other."""

    first: Act
    second: Act


@dataclass(frozen=True)
class ThereIs:
    """The condition that some object fits a noun phrase."""

    phrase: NounPhrase
    negated: bool = False


@dataclass(frozen=True)
class Is:
    """The condition that an object has a trait."""

    phrase: NounPhrase
    trait: Trait


@dataclass(frozen=True)
class If:
    """One of two acts, by a condition."""

    condition: ThereIs | Is
    then: Act
    otherwise: Act


Sentence = Act | InTurn | If


def pick_up(arm: str, source: NounPhrase) -> Act:
    return Act("pick_up", arm, source)


def with_absent_source(sentence: Sentence) -> Sentence:
    """The same sentence, about things of a colour that no scene has."""

    def changed(act: Act) -> Act:
        return replace(act, source=the(f"purple {act.source.noun}"))

    if isinstance(sentence, If):
        return If(sentence.condition, changed(sentence.then), changed(sentence.otherwise))
    if isinstance(sentence, InTurn):
        return InTurn(changed(sentence.first), changed(sentence.second))
    return changed(sentence)
