"""The lines that a wording file needs, each blank, with its English as a comment."""

import json
from collections.abc import Iterable, Iterator, Mapping

from instructmove_ros.tasks.wording.coverage import missing_keys
from instructmove_ros.tasks.wording.english import completed, english
from instructmove_ros.tasks.wording.model import MODIFIERS, Wording
from instructmove_ros.tasks.wording.needs import NeededWords
from instructmove_ros.tasks.wording.templates import fill

_HEAD = """\
# A wording for --wording. Fill in each blank, with a list for synonyms.
# Put quotes around text that begins with a slot.
format: 1
language:  # Such as Russian
phrase:  # What stands around every noun phrase, if anything: "the {noun}"
"""
_ORDER = 'adjective:  # "{adjective} {noun}"\n'
_NOTHING = Wording(name="blank")


def blanks(all_needs: Iterable[NeededWords], wording: Wording | None = None) -> str:
    """A whole file to translate, or the lines that `wording` lacks."""
    sections: dict[str, dict[str, str]] = {}
    for needs in all_needs:
        for section, keys in missing_keys(wording or _NOTHING, needs).items():
            hints = sections.setdefault(section, {})
            hints |= {key: _hint(needs, section, key) for key in keys}
            if section == "templates" and not wording:
                sections.setdefault("generic", {}).update(_generic(needs))
    has_order = wording and completed(wording).adjective
    order = _ORDER if sections.keys() & MODIFIERS.values() and not has_order else ""
    ordered = (name for name in Wording.model_fields if name in sections)
    lines = (line for name in ordered for line in _lines(name, sections[name]))
    return ("" if wording else _HEAD) + order + "".join(lines)


def _lines(section: str, hints: Mapping[str, str]) -> Iterator[str]:
    yield f"{section}:\n"
    for key, hint in sorted(hints.items()) if section == "nouns" else hints.items():
        yield f"  {key}:{f'  # {hint}' if hint else ''}\n"


def _hint(needs: NeededWords, section: str, key: str) -> str:
    if section == "nouns":
        return ", ".join(needs.library.nouns[key].synonyms)
    if section not in ("templates", "relations"):
        return ""
    own = needs.in_english(key) if section == "templates" else ()
    example = str((own or getattr(english(unseen=False), section)[key])[0])
    plain = fill(example, lambda slot: "is" if slot.name == "is" else f"{{{slot.name}}}")
    return json.dumps(plain, ensure_ascii=False)


def _generic(needs: NeededWords) -> dict[str, str]:
    sentences = {verb: each[0] for verb, each in english(unseen=False).generic.items()}
    sentences |= {verb.name: verb.generic or "" for verb in needs.family.verbs}
    return {verb: f"Only for --language generic: {sentences[verb]}".strip() for verb in needs.roles}
