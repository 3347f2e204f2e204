"""Turns a meaning into text. Each table gives the seen forms, then the held-out ones."""

import re
from collections.abc import Sequence

import numpy as np

from instructmove_ros.objects.labels import Labels
from instructmove_ros.objects.library import Library
from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.captions import captions, modifiers
from instructmove_ros.tasks.seeds import choose_one
from instructmove_ros.tasks.spec import Description, Meaning

_PICK = (
    ("pick up {}", "grab {}", "lift {}", "grasp {}", "take {}", "lift up {}"),
    ("raise {}", "get hold of {}", "fetch {}", "please get {}"),
)
_PLACE = (
    (
        *(f"{put} {{thing}} {{where}}" for put in ("put", "place", "set") for _ in range(4)),
        *(
            f"{carry} {{thing}} and {put} {{it}} {{where}}"
            for carry in ("pick up", "grab", "take", "lift")
            for put in ("put", "place", "set")
        ),
    ),
    ("leave {thing} {where}", "deposit {thing} {where}", "fetch {thing} and position {it} {where}"),
)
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


class InstructionWriter:
    """Writes instructions that say no more than their meaning, unless the wording has captions."""

    def __init__(
        self, library: Library, wording: str, objects: Sequence[Labels], rng: np.random.Generator
    ) -> None:
        self._nouns, self._objects, self._rng = library.nouns, objects, rng
        self._unseen, self._captioned = wording.startswith("unseen"), wording.endswith("caption")

    def generate(self, meaning: Meaning) -> str:
        thing = self._phrase(meaning.pick)
        if meaning.place is None:
            return self._any(_PICK).format(thing)
        preposition = self._nouns[meaning.place.category].preposition or "on"
        where = f"{self._any(_PREPOSITIONS[preposition])} {self._phrase(meaning.place)}"
        pronoun = "them" if _is_plural(thing, meaning.pick.category) else "it"
        return self._any(_PLACE).format(thing=thing, it=pronoun, where=where)

    def _phrase(self, described: Description) -> str:
        noun = self._nouns[described.category]
        alike = [labels for labels in self._objects if labels.category == described.category]
        only_noun = described == Description(category=described.category)
        if self._captioned and len(alike) == 1 and only_noun:
            caption = choose_one(captions(alike[0], noun, unseen=self._unseen), self._rng)
            return "the " + re.sub("^(an?|the) ", "", caption, flags=re.IGNORECASE)
        phrase = self._any(((noun.name,), noun.unseen_synonyms or (noun.name,)))
        for attribute in ATTRIBUTES:
            if value := getattr(described, attribute):
                forms = modifiers(attribute, value, unseen=self._unseen)
                phrase = choose_one(forms, self._rng).format(phrase)
        if described.relation and described.anchor:
            anchor = self._phrase(Description(category=described.anchor))
            # Without the verb, "take the apple far from the mug" asks to move it.
            verb = "are" if _is_plural(phrase, noun.name) else "is"
            phrase += f" that {verb} {self._any(_RELATIONS[described.relation])} {anchor}"
        return f"the {phrase}"

    def _any(self, forms: tuple[Sequence[str], Sequence[str]]) -> str:
        return choose_one(forms[self._unseen], self._rng)


def _is_plural(phrase: str, category: str) -> bool:
    """Whether a phrase is plural, as scissors are, though a pair of them is not."""
    return bool(re.search("[^su]s$", category)) and not re.search(r"\b(pair|bunch|set) of ", phrase)
