"""Refuses a lab's wording that is wrong whatever the task and the objects."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import get_args

from instructmove_ros.errors import InstructMoveError, check_size, prefix_errors, unknown
from instructmove_ros.objects.labels import VOCABULARIES, scripts_of
from instructmove_ros.tasks.attributes import is_confusable
from instructmove_ros.tasks.spec import Relation
from instructmove_ros.tasks.user_instructions import is_plain_text
from instructmove_ros.tasks.wording.english import completed
from instructmove_ros.tasks.wording.model import MODIFIERS, ROLES, SENTENCES, Wording
from instructmove_ros.tasks.wording.templates import Synonyms, slots_of, texts_of
from instructmove_ros.tasks.wording.writer import check_roles

MAX_BYTES = 100_000  # With JSON's escapes and indents, it still fits in `run.json`.
KEYS = {
    "prepositions": ("in", "on"),
    "relations": get_args(Relation),
    **{section: VOCABULARIES[attribute] for attribute, section in MODIFIERS.items()},
}
"""The keys of the sections that have fixed ones."""

_MAX_TEXT = 200
_MAX_SYNONYMS = 200
_RESERVED = ("object", "container", "preposition", "noun", "anchor", "adjective")
_NEEDED_SLOTS = {
    "phrase": ("noun",),
    "adjective": ("noun", "adjective"),
    "relations": ("noun", "anchor"),
}


def validated(wording: Wording) -> Wording:
    """The wording itself, once it has passed every check that needs no task."""
    check_size("its words", len(wording.model_dump_json().encode()), MAX_BYTES)
    if not re.fullmatch(r"[^\s./\\@,][^/\\@,]*", wording.name) or not wording.name.isprintable():
        raise InstructMoveError(f"{wording.name!r} is no name for it; set a plain one as name")
    whole = completed(wording)
    for section, key, synonyms in wording.entries():
        with prefix_errors(": ".join(filter(None, (section, key)))):
            _check_entry(whole, section, key, synonyms)
    if not whole.templates:
        raise InstructMoveError(
            "it has no templates; add some under templates, or for English, 'language: English'"
        )
    if wording.is_english and wording.scripts and "LATIN" not in wording.scripts:
        raise InstructMoveError("its templates are not in English; name their language")
    _check_forms(whole)
    for section in MODIFIERS.values():
        _check_order(whole, section)
        refuse_shared_words(section, getattr(whole, section), may_share=is_confusable)
    refuse_shared_words("relations", whole.relations, may_share=lambda *_: False)
    return wording


def refuse_shared_words(
    section: str, words: Mapping[str, Synonyms], may_share: Callable[[str, str], bool]
) -> None:
    """Refuses one word for two things that a scene may set against each other."""
    owners: dict[str, list[str]] = {}
    for key, synonyms in words.items():
        for text in {_comparable(text) for word in synonyms for text in texts_of(word)}:
            owners.setdefault(text, []).append(key)
    for text, keys in sorted(owners.items()):
        for first, second in combinations(keys, 2):
            if not may_share(first, second):
                raise InstructMoveError(
                    f"{section}: {text!r} stands for both {first} and {second}, which one scene "
                    "may have; give each its own word"
                )


def refuse_contained_nouns(
    nouns: Mapping[str, Synonyms], may_share: Callable[[str, str], bool]
) -> None:
    """Refuses a noun that has another's among its words: a "pizza knife" answers to "knife"."""
    texts = sorted(
        {(_comparable(t), key) for key, own in nouns.items() for w in own for t in texts_of(w)}
    )
    for long, first in (each for each in texts if " " in each[0]):
        for short, second in texts:
            if first != second and f" {short} " in f" {long} " and not may_share(first, second):
                raise InstructMoveError(
                    f"nouns: {long!r}, for {first}, holds {short!r}, which stands for {second}; "
                    "one scene may have both, so reword either"
                )


def _comparable(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("{noun}", "")
    return "".join(c for c in text if unicodedata.category(c) != "Cf").strip()


def _check_entry(wording: Wording, section: str, key: str, synonyms: Synonyms) -> None:
    if section in KEYS and key not in KEYS[section]:
        raise unknown("key", key, KEYS[section])
    if section == "words" and (key in _RESERVED or not key.isidentifier()):
        raise InstructMoveError("this cannot be the name of a slot; choose another")
    if not 0 < len(synonyms) <= _MAX_SYNONYMS or not all(map(texts_of, synonyms)):
        raise InstructMoveError(f"give 1 to {_MAX_SYNONYMS} choices, each with some text")
    for text in (text for word in synonyms for text in texts_of(word)):
        if not (is_plain_text(text) and _is_visible(text) and len(text) <= _MAX_TEXT):
            raise InstructMoveError(
                f"{text!r:.40} is not 1 to {_MAX_TEXT} characters of plain text"
            )
        if section not in SENTENCES:
            _check_slots(wording, section, text)
        elif section == "generic" or key in ROLES:
            check_roles(wording, text, ROLES[key] if section == "templates" else ())
        else:
            slots_of(text)  # Only the task knows the roles of its own verb.


def _is_visible(text: str) -> bool:
    return any(unicodedata.category(c)[0] not in "CZ" for c in text)


def _check_slots(wording: Wording, section: str, text: str) -> None:
    """Refuses a word with a slot that its section lacks, or without one that it needs."""
    needed = _NEEDED_SLOTS.get(section, ())
    own = ("noun",) if section in MODIFIERS.values() else needed
    known = (*own, *wording.words) if own else ()
    slots = slots_of(text)
    for name, form in slots:
        if name not in known or (form and name in ("noun", "adjective")):
            remedy = f"use {', '.join(f'{{{each}}}' for each in known)}" if known else "remove it"
            slot = ".".join(filter(None, (name, form)))
            raise InstructMoveError(f"{text!r:.80} cannot have the slot {{{slot}}}; {remedy}")
    for name in own:
        count = [slot.name for slot in slots].count(name)
        if count > 1 or (name in needed and not count):
            raise InstructMoveError(f"{text!r:.80} must have {{{name}}} once")
    if section == "adjective" and "{adjective}" not in text:
        raise InstructMoveError(f"{text!r:.80} must have {{adjective}}, with nothing else inside")
    if section in MODIFIERS.values() and not _is_visible(_comparable(text)):
        raise InstructMoveError(f"{text!r:.80} adds nothing to the noun; give it a word")


def _check_order(wording: Wording, section: str) -> None:
    """Refuses an adjective if nothing says whether it stands before or after its noun."""
    if wording.adjective:
        return
    for key, synonyms in getattr(wording, section).items():
        texts = (text for word in synonyms for text in texts_of(word))
        if not all("noun" in [slot.name for slot in slots_of(text)] for text in texts):
            raise InstructMoveError(
                f"nothing says where the word for {key} stands; add a line such as "
                'adjective: "{adjective} {noun}"'
            )


def _check_forms(wording: Wording) -> None:
    """A slot's form must be one that some word has, or else it is misspelt."""
    words = [word for _, _, synonyms in wording.entries() for word in synonyms]
    known = {tag for word in words if isinstance(word, dict) for key in word for tag in key.split()}
    for text in (text for word in words for text in texts_of(word)):
        slots = slots_of(text)
        roles = {slot.name for slot in slots} - wording.words.keys()
        for name, form in slots:
            if form and form not in known and not (name in wording.words and form in roles):
                raise InstructMoveError(
                    f"{text!r:.80} asks for the form {form!r}, which no word has; "
                    f"add it to the words, as in {{{form}: ...}}"
                )


def is_in_its_script(wording: Wording, category: str) -> bool:
    """Whether a category's name is in the wording's script. Latin is shared by too many."""
    scripts = scripts_of(category) - {"LATIN"}
    return bool(scripts) and scripts <= wording.scripts
