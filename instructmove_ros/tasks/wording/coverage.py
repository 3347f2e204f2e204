"""Refuses a wording that could not say every instruction of a task, before any is played."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import TypeVar

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.labels import Noun
from instructmove_ros.tasks.wording.english import completed
from instructmove_ros.tasks.wording.model import Wording
from instructmove_ros.tasks.wording.needs import NeededWords
from instructmove_ros.tasks.wording.sentences import (
    errors_about,
    generic_for,
    nouns_of,
    templates_for,
)
from instructmove_ros.tasks.wording.templates import Word, gender_of, slots_of, texts_of
from instructmove_ros.tasks.wording.validation import refuse_contained_nouns, refuse_shared_words
from instructmove_ros.tasks.wording.writer import InstructionWriter, Phrase, check_roles

T = TypeVar("T")

_MOST_NAMED = 6


def missing_keys(wording: Wording, needs: NeededWords) -> dict[str, list[str]]:
    """What the wording lacks, by section."""
    whole = completed(wording)

    def has(section: str, key: str) -> bool:
        if section == "nouns":
            return bool(nouns_of(wording, key))
        if section == "prepositions" and not _uses_preposition(whole):
            return True
        if section == "templates" and not wording.templates and needs.in_english(key):
            return True
        return key in getattr(whole, section)

    lacking = {s: [key for key in keys if not has(s, key)] for s, keys in needs.keys.items()}
    return {section: keys for section, keys in lacking.items() if keys}


@lru_cache(maxsize=64)
def require_words(wording: Wording, needs: NeededWords, *, generic: bool) -> None:
    """Refuses a wording that lacks a word or a form, or with `generic` a generic sentence."""
    with errors_about(wording):
        if missing := missing_keys(wording, needs):
            raise _lacks(wording, needs, missing)
        _refuse_misspelt_nouns(wording, needs)
        nouns = {name: nouns_of(wording, name) for name in needs.nouns}
        refuse_shared_words("nouns", nouns, may_share=needs.library.confusable)
        refuse_contained_nouns(nouns, may_share=needs.library.confusable)
        for verb in needs.roles:
            _write_every_form(wording, needs, verb)
            if generic and not (wording.is_english and needs.in_english(verb)):
                generic_for(wording, verb)


def _uses_preposition(wording: Wording) -> bool:
    """Whether a template for placing has that slot. One that is yet to be written may."""
    templates = wording.templates.get("place", ("{preposition}",))
    return any(slot.name == "preposition" for each in templates for slot in slots_of(each))


def _lacks(
    wording: Wording, needs: NeededWords, missing: dict[str, list[str]]
) -> InstructMoveError:
    def some(keys: list[str]) -> str:
        more = len(keys) - _MOST_NAMED
        return ", ".join(keys[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")

    lists = " and ".join(f"{section} ({some(keys)})" for section, keys in missing.items())
    may_be_english = not wording.language and wording.scripts <= {"LATIN"}
    remedy = "add 'language: English' if it is, or else add them" if may_be_english else "add them"
    return InstructMoveError(
        f"for {needs.family.name}, it lacks {lists}; {remedy}, as `instructmove wording` lists them"
    )


def _refuse_misspelt_nouns(wording: Wording, needs: NeededWords) -> None:
    """English would fall back on the category's name, and silently lose the synonyms."""
    unworded = [name for name in needs.nouns if name not in wording.nouns]
    for key in sorted(wording.nouns.keys() - needs.library.nouns.keys() - CATALOG.keys()):
        if meant := difflib.get_close_matches(key, unworded, 1, cutoff=0.8):
            raise InstructMoveError(
                f"there is no category {key!r}; rename it, perhaps to {meant[0]}"
            )


def _write_every_form(wording: Wording, needs: NeededWords, verb: str) -> None:
    """Fills each template with each kind of phrase, which raises where a word lacks a form."""
    whole = completed(wording)
    writer = InstructionWriter(whole, lambda _: (), _longest)
    roles = {role: list(_phrases(wording, needs, verb, role)) for role in needs.roles[verb]}
    if not all(roles.values()):
        return  # The split allows no such scene, as drawing one will say.
    usual = {role: phrases[0] for role, phrases in roles.items()}
    prepositions = [word for words in whole.prepositions.values() for word in words]
    for template in dict.fromkeys(templates_for(wording, verb, needs.in_english(verb))):
        check_roles(whole, template, tuple(roles))
        for role, phrases in roles.items():
            choices = prepositions if role == "container" else prepositions[:1]
            for phrase, preposition in product(phrases, choices or [""]):
                writer.text(template, usual | {role: phrase}, preposition)


def _phrases(wording: Wording, needs: NeededWords, verb: str, role: str) -> Iterator[Phrase]:
    """One phrase of each grammatical kind that may fill a role."""
    whole = completed(wording)
    entries = (getattr(whole, s)[key] for s, keys in needs.values.items() for key in keys)
    adjectives = _kinds(word for synonyms in entries for word in synonyms)
    anchors = {relation: _nouns(wording, own) for relation, own in needs.anchors.items()}
    nouns = _nouns(wording, needs.roles[verb][role])
    yield from map(Phrase, nouns)
    for noun in nouns if (verb, role) in needs.described else ():
        yield from (Phrase(noun, (adjective,)) for adjective in adjectives)
        for relation, own in anchors.items():
            pairs = product(_kinds(whole.relations[relation]), own)
            yield from (Phrase(noun, (words,), Phrase(anchor)) for words, anchor in pairs)


def _nouns(wording: Wording, nouns: Iterable[Noun]) -> list[Word]:
    return _kinds(word for noun in nouns for word in nouns_of(wording, noun.name))


def _kinds(words: Iterable[Word]) -> list[Word]:
    """The longest of all the words that have the same forms, gender and slots."""
    kinds = {}
    for word in sorted(words, key=lambda each: max(map(len, texts_of(each)))):
        forms = () if isinstance(word, str) else tuple(word)
        slots = tuple(tuple(slots_of(text)) for text in texts_of(word))
        kinds[forms, tuple(gender_of(word)), slots] = word
    return list(kinds.values())[::-1]


def _longest(options: Sequence[T]) -> T:
    return max(options, key=lambda option: len(str(option)))
