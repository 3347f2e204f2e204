"""A scene's sentence, in a built-in wording or in a lab's own."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import numpy as np

from instructmove_ros.errors import InstructMoveError, prefix_errors
from instructmove_ros.objects.labels import Labels
from instructmove_ros.objects.library import Library
from instructmove_ros.tasks.captions import captions
from instructmove_ros.tasks.seeds import choose_one, random_stream, shuffled
from instructmove_ros.tasks.spec import Description, Meaning
from instructmove_ros.tasks.wording.english import completed, english, english_noun
from instructmove_ros.tasks.wording.model import ROLES, Wording
from instructmove_ros.tasks.wording.templates import Synonyms
from instructmove_ros.tasks.wording.validation import is_in_its_script, refuse_shared_words
from instructmove_ros.tasks.wording.writer import (
    InstructionWriter,
    Sentence,
    check_roles,
    roles_of,
    verb_of,
)


def built_in_sentence(
    wording: str,
    meaning: Meaning,
    templates: Sequence[str],
    objects: Sequence[Labels],
    library: Library,
    rng: np.random.Generator,
) -> Sentence:
    """A sentence in one of `WORDINGS`. `templates` are those of a lab's verb, if it has one."""
    unseen = wording.startswith("unseen")

    def nouns_for(described: Description) -> Synonyms:
        noun = library.nouns[described.category]
        texts = (noun.unseen_synonyms if unseen else ()) or (noun.name,)
        alike = [labels for labels in objects if labels.category == noun.name]
        only_noun = described == Description(category=noun.name)
        if wording.endswith("caption") and len(alike) == 1 and only_noun:
            own = captions(alike[0], noun, unseen=unseen)
            texts = tuple(re.sub("^(an?|the) ", "", text, flags=re.IGNORECASE) for text in own)
        return tuple(english_noun(text, noun.name) for text in texts)

    words = english(unseen=unseen)
    writer = InstructionWriter(words, nouns_for, partial(choose_one, rng=rng))
    preposition = meaning.place and library.nouns[meaning.place.category].preposition
    return writer.write(
        meaning, preposition or "on", templates or words.templates[verb_of(meaning)]
    )


class SeededWording(NamedTuple):
    """A lab's wording with a seed, which alone decides its choices. So export can repeat them."""

    wording: Wording
    task: str
    split: str
    seed: int

    def sentence(
        self,
        meaning: Meaning,
        preposition: str,
        categories: Sequence[str],
        in_english: Sequence[str] = (),
    ) -> Sentence:
        """A meaning's sentence, in a scene with objects of these `categories`.

        `in_english` are the templates that a lab's own verb was declared with.
        """
        with errors_about(self.wording):
            template = self._in_turn(templates_for(self.wording, verb_of(meaning), in_english))
            roles = roles_of(meaning)
            check_roles(completed(self.wording), template, tuple(roles))
            named = {name for each in roles.values() for name in (each.category, each.anchor)}
            nouns = {name: nouns_of(self.wording, name) for name in dict.fromkeys(categories)}
            refuse_shared_words("nouns", nouns, lambda *pair: named.isdisjoint(pair))
            return self._writer().write(meaning, preposition, [template])

    def generic(self, verb: str) -> str:
        with errors_about(self.wording):
            return self._writer().text(self._in_turn(generic_for(self.wording, verb)), {})

    def _writer(self) -> InstructionWriter:
        def nouns_for(described: Description) -> Synonyms:
            if nouns := nouns_of(self.wording, described.category):
                return nouns
            raise InstructMoveError(f"it has no word for {described.category!r}; add it to nouns")

        rng = random_stream("own words", self.task, self.split, self.seed)
        return InstructionWriter(completed(self.wording), nouns_for, partial(choose_one, rng=rng))

    def _in_turn(self, templates: Sequence[str]) -> str:
        """Each round of seeds has every template once, so that they get equal numbers of trials."""
        lap, turn = divmod(self.seed, len(templates))
        return shuffled(templates, random_stream("templates", self.task, self.split, lap))[turn]


def errors_about(wording: Wording) -> AbstractContextManager[None]:
    return prefix_errors(f"the wording {wording.name}")


def nouns_of(wording: Wording, category: str) -> Synonyms:
    """A category's words, or none. It is its own word only if it is in the wording's language."""
    own = wording.nouns.get(category, ())
    if wording.is_english:
        return tuple(english_noun(n, n) if isinstance(n, str) else n for n in own or (category,))
    return (category,) if not own and is_in_its_script(wording, category) else own


def templates_for(wording: Wording, verb: str, in_english: Sequence[str]) -> Sequence[str]:
    if templates := completed(wording).templates.get(verb):
        return templates
    if not wording.templates and in_english:
        return in_english
    raise InstructMoveError(f"it has no templates for {verb}; add some under templates")


def generic_for(wording: Wording, verb: str) -> Sequence[str]:
    if sentences := completed(wording).generic.get(verb):
        return sentences
    like = f", like {english(unseen=False).generic[verb][0]!r}" if verb in ROLES else ""
    raise InstructMoveError(
        f"the language generic needs a sentence for {verb} that names no object{like}; "
        "add one under generic"
    )
