"""Templates and words. A template is text with slots, which are replaced and never evaluated."""

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import NamedTuple

from instructmove_ros.errors import InstructMoveError

Word = str | dict[str, str]
"""Text that never changes, or its forms. Each key lists the form and gender that it is for."""
Synonyms = tuple[Word, ...]

GENDER, PLAIN_FORM, OTHER_FORMS = "gender", "word", "other"
"""A noun's gender and its form where none is named, and the fallback of any other word."""

_BRACES = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


class Slot(NamedTuple):
    """`{name}`, or `{name.form}`."""

    name: str
    form: str


def fill(template: str, text_of: Callable[[Slot], str]) -> str:
    """The template with each slot replaced. A doubled brace stands for one."""

    def replacement(found: re.Match[str]) -> str:
        return found[0][0] if found[0] in ("{{", "}}") else text_of(_slot(found, template))

    return _BRACES.sub(replacement, template)


def slots_of(template: str) -> list[Slot]:
    found = (each for each in _BRACES.finditer(template) if each[0] not in ("{{", "}}"))
    return [_slot(each, template) for each in found]


def _slot(found: re.Match[str], template: str) -> Slot:
    # An editor of right-to-left text may put invisible direction marks beside the braces.
    inside = "".join(c for c in found[1] or "" if unicodedata.category(c) != "Cf")
    parts = inside.strip().split(".")
    if len(parts) > 2 or not all(part.isidentifier() and part[0] != "_" for part in parts):
        raise InstructMoveError(
            f"{found[0]!r:.40} in {template!r:.80} is not a slot; write {{name}} or {{name.form}}"
        )
    return Slot(parts[0], "".join(parts[1:]))


def texts_of(word: Word) -> list[str]:
    """Every form of a word."""
    return [word] if isinstance(word, str) else [word[key] for key in word if key != GENDER]


def gender_of(noun: Word) -> list[str]:
    """The tags with which other words agree, such as "f", or "m" and "plural"."""
    return [] if isinstance(noun, str) else noun.get(GENDER, "").split()


def noun_form(noun: Word, form: str) -> str:
    """A noun in the form that a slot names. No other stands in, since that would be bad grammar."""
    forms, key = {PLAIN_FORM: noun} if isinstance(noun, str) else noun, form or PLAIN_FORM
    if key not in forms:
        raise InstructMoveError(
            f"the noun {texts_of(noun)[0]!r} lacks a form; add it, as in {{{key}: ...}}"
        )
    return forms[key]


def agreeing_form(word: Word, tags: Collection[str]) -> str:
    """The form of a word whose key lists the most of these tags, and no others."""
    if isinstance(word, str):
        return word
    fitting = {key: len(key.split()) for key in word if set(key.split()) <= set(tags)}
    best = [key for key, count in fitting.items() if count == max(fitting.values())]
    if len(best) == 1 or (not best and OTHER_FORMS in word):
        return word[best[0] if best else OTHER_FORMS]
    case = " ".join(filter(None, tags))
    if best:
        raise InstructMoveError(f"{word[best[0]]!r} has two forms that fit; add one for {case!r}")
    raise InstructMoveError(
        f"{texts_of(word)[0]!r} has no form for {repr(case) if case else 'a noun without a gender'}"
        f"; add one, or give every noun its {GENDER}"
    )
