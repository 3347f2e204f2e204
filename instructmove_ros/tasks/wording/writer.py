"""Turns a meaning into a sentence, by any wording."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.spec import Description, Meaning
from instructmove_ros.tasks.user_instructions import MAX_LENGTH
from instructmove_ros.tasks.wording.model import MODIFIERS, ROLES, Wording
from instructmove_ros.tasks.wording.templates import (
    Slot,
    Synonyms,
    Word,
    agreeing_form,
    fill,
    gender_of,
    noun_form,
    slots_of,
)

T = TypeVar("T")


class Chooser(Protocol):
    """Takes one of several synonyms."""

    def __call__(self, options: Sequence[T], /) -> T: ...


class Sentence(NamedTuple):
    """An instruction, and the template that it came from."""

    text: str
    template: str


class Phrase(NamedTuple):
    """A noun phrase whose words have been chosen, but not yet their forms."""

    noun: Word
    modifiers: tuple[Word, ...] = ()  # From the noun outwards.
    anchor: "Phrase | None" = None


def verb_of(meaning: Meaning) -> str:
    """The name under which a wording lists the templates for a meaning."""
    return meaning.verb or ("place" if meaning.place else "pick")


def roles_of(meaning: Meaning) -> dict[str, Description]:
    """What a meaning says of each of its objects, by the slot for it."""
    described = filter(None, (meaning.pick, meaning.place))
    return meaning.by_role or dict(zip(ROLES["place"], described, strict=False))


def check_roles(wording: Wording, template: str, roles: Sequence[str]) -> None:
    """Refuses a template that leaves out an object, or has a slot that nothing would fill."""
    names = [slot.name for slot in slots_of(template)]
    preposition = ["preposition"] if tuple(roles) == ROLES["place"] else []
    known = [*roles, *preposition, *wording.words]
    if stray := [name for name in names if name not in known]:
        slots = ", ".join(f"{{{name}}}" for name in known)
        remedy = f"use {slots}, or add it under words" if known else "remove it"
        raise InstructMoveError(f"{template!r:.80} has the unknown slot {{{stray[0]}}}; {remedy}")
    if missing := [role for role in roles if role not in names]:
        raise InstructMoveError(f"{template!r:.80} leaves out {{{missing[0]}}}; put it in")


class InstructionWriter:
    """Writes instructions that say no more than their meaning, unless `nouns_for` does."""

    def __init__(
        self, wording: Wording, nouns_for: Callable[[Description], Synonyms], choose: Chooser
    ) -> None:
        self._wording, self._nouns_for, self._choose = wording, nouns_for, choose

    def write(self, meaning: Meaning, preposition: str, templates: Sequence[str]) -> Sentence:
        """A sentence by one of the templates. `preposition` is the container's "in" or "on"."""
        phrases: dict[str, Phrase] = {}
        where: Word = ""
        # Another order of choices would change the instructions of existing seeds.
        for role, described in roles_of(meaning).items():
            if meaning.place and role == "container":
                where = self._choose(self._wording.prepositions.get(preposition, ("",)))
            phrases[role] = self._phrase(described)
        template = self._choose(templates)
        return Sentence(self.text(template, phrases, where), template)

    def text(self, template: str, phrases: Mapping[str, Phrase], preposition: Word = "") -> str:
        """A filled template. Words agree with the first phrase, or with the one that they name."""

        def text_of(slot: Slot) -> str:
            if slot.name in phrases:
                return self._say(phrases[slot.name], slot.form)
            words, role = self._wording.words.get(slot.name), slot.form
            if words is None and not preposition:
                raise InstructMoveError(f"{template!r:.80} needs prepositions; add in and on")
            usual = next(iter(phrases), "") if words else "container"
            agreed = phrases.get(role if role in phrases else usual)
            tags = [slot.form, *gender_of(agreed.noun if agreed else "")]
            return self._agreeing(words or (preposition,), tags)

        text = fill(template, text_of)
        if len(text) > MAX_LENGTH:
            raise InstructMoveError(
                f"{template!r:.80} can give over {MAX_LENGTH} characters; shorten it, or its words"
            )
        return text

    def _phrase(self, described: Description) -> Phrase:
        noun, anchor = self._choose(self._nouns_for(described)), None
        modifiers = [
            self._choose(self._lookup(section, value))
            for attribute, section in MODIFIERS.items()
            if (value := getattr(described, attribute))
        ]
        if described.relation and described.anchor:
            anchor = self._phrase(Description(category=described.anchor))
            modifiers.append(self._choose(self._lookup("relations", described.relation)))
        return Phrase(noun, tuple(modifiers), anchor)

    def _lookup(self, section: str, key: str) -> Synonyms:
        words: Synonyms | None = getattr(self._wording, section).get(key)
        if not words:
            raise InstructMoveError(f"the wording has no word for {key!r} among its {section}")
        return words

    def _say(self, phrase: Phrase, form: str) -> str:
        text, gender = noun_form(phrase.noun, form), gender_of(phrase.noun)

        def text_of(slot: Slot) -> str:
            if slot.name == "anchor" and phrase.anchor:
                return self._say(phrase.anchor, slot.form)
            if slot.name == "noun":
                return text
            return self._agreeing(self._wording.words[slot.name], [slot.form or form, *gender])

        for modifier in phrase.modifiers:
            words = agreeing_form(modifier, [form, *gender])
            if "noun" not in (slot.name for slot in slots_of(words)):
                words = self._wording.adjective.replace("{adjective}", words)
            text = fill(words, text_of)
        return fill(self._agreeing(self._wording.phrase or ("{noun}",), [form, *gender]), text_of)

    def _agreeing(self, synonyms: Synonyms, tags: Sequence[str]) -> str:
        """Every synonym is inflected, so that one which lacks the form is found at once."""
        return self._choose([agreeing_form(word, tags) for word in synonyms])
