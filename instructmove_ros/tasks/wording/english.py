"""The built-in English wordings. Each table gives the seen forms, then the held-out ones."""

import re
from functools import cache, lru_cache

from instructmove_ros.objects.labels import VOCABULARIES
from instructmove_ros.tasks.captions import has_modifiers, modifiers
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.wording.model import MODIFIERS, VOCABULARY, Wording
from instructmove_ros.tasks.wording.templates import GENDER, PLAIN_FORM, Word, fill
from instructmove_ros.tasks.wording.writer import verb_of

_PICK = (
    ("pick up", "grab", "lift", "grasp", "take", "lift up"),
    ("raise", "get hold of", "fetch", "please get"),
)
_PLACE = (
    (
        *(f"{put} {{object}}" for put in ("put", "place", "set") for _ in range(4)),
        *(
            f"{carry} {{object}} and {put} {{it}}"
            for carry in ("pick up", "grab", "take", "lift")
            for put in ("put", "place", "set")
        ),
    ),
    ("leave {object}", "deposit {object}", "fetch {object} and position {it}"),
)
_GENERIC = {"pick": ("pick up an object",), "place": ("pick up an object and put it away",)}
_PREPOSITIONS = {
    "in": (("in", "into", "inside"), ("within",)),
    "on": (("on", "onto"), ("on top of",)),
}
_RELATIONS = {
    "left of": (("left of", "to the left of"), ("on the left-hand side of",)),
    "right of": (("right of", "to the right of"), ("on the right-hand side of",)),
    "in front of": (("in front of",), ("on the robot's side of",)),
    "behind": (("behind",), ("beyond", "in back of")),
    "near": (("near",), ("close to", "next to")),
    "far": (("far from",), ("a long way from", "farthest from")),
    "on": (("on", "on top of"), ("resting on", "sitting on")),
}
_WORDS = {"it": ({"plural": "them", "other": "it"},), "is": ({"plural": "are", "other": "is"},)}


@cache
def english(*, unseen: bool) -> Wording:
    """The built-in wording `seen` or `unseen`, but for its nouns, which are the library's."""
    described = {
        section: {
            value: tuple(each.format("{noun}") for each in modifiers(key, value, unseen=unseen))
            for value in VOCABULARIES[key]
            if has_modifiers(key, value)
        }
        for key, section in MODIFIERS.items()
    }
    # Without the verb, "take the apple far from the mug" asks to move it.
    relations = {
        relation: tuple(f"{{noun}} that {{is}} {words} {{anchor}}" for words in forms[unseen])
        for relation, forms in _RELATIONS.items()
    }
    templates = {
        "pick": tuple(f"{verb} {{object}}" for verb in _PICK[unseen]),
        "place": tuple(f"{start} {{preposition}} {{container}}" for start in _PLACE[unseen]),
    }
    prepositions = {key: forms[unseen] for key, forms in _PREPOSITIONS.items()}
    return Wording.model_validate(
        {"name": "unseen" if unseen else "seen", "language": "English"}
        | {"templates": templates, "generic": _GENERIC, "words": _WORDS, **described}
        | {"phrase": ("the {noun}",), "adjective": "{adjective} {noun}"}
        | {"prepositions": prepositions, "relations": relations}
    )


@lru_cache(maxsize=32)
def completed(wording: Wording) -> Wording:
    """A wording with its gaps filled from `seen`, if it is English. Templates are not mixed."""
    if not wording.is_english:
        return wording
    seen = english(unseen=False)
    parts = {key: getattr(seen, key) | getattr(wording, key) for key in ("generic", *VOCABULARY)}
    for key in ("templates", "phrase", "adjective"):
        parts[key] = getattr(wording, key) or getattr(seen, key)
    return Wording(name=wording.name, language=wording.language, **parts)


def english_noun(text: str, head: str) -> Word:
    """A noun with its number, which is its `head`'s: scissors are plural, and a pair is not."""
    is_plural = re.search("[^su]s$", head) and not re.search(r"\b(pair|bunch|set) of ", text)
    return {PLAIN_FORM: text, GENDER: "plural"} if is_plural else text


def template_of(spec: Spec) -> str | None:
    """The template that wrote its instruction. A spec does not store ours, so it is recognised."""
    if spec.template or not spec.meaning or spec.meaning.verb:
        return spec.template
    patterns = _patterns(verb_of(spec.meaning), unseen=spec.wording.startswith("unseen"))
    return next((text for text, pattern in patterns if pattern.fullmatch(spec.instruction)), None)


@cache
def _patterns(verb: str, *, unseen: bool) -> list[tuple[str, re.Pattern[str]]]:
    slots = {"object": "the .+", "it": "(it|them)", "preposition": ".+", "container": "the .+"}
    templates = dict.fromkeys(english(unseen=unseen).templates[verb])
    return [(each, re.compile(fill(each, lambda slot: slots[slot.name]))) for each in templates]
