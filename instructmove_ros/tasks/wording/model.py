"""A wording: templates and words. `docs/formats.md` describes a lab's file of one."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field

from instructmove_ros.objects.labels import scripts_of
from instructmove_ros.tasks.wording.templates import Synonyms, fill
from instructmove_ros.utils.schema import StrictModel

ROLES = {"pick": ("object",), "place": ("object", "container")}
"""The slots that the templates of our own verbs must have."""
MODIFIERS = {"color": "colors", "shape": "shapes", "material": "materials"}
"""The section with each attribute's words."""
SENTENCES = ("templates", "generic")
VOCABULARY = ("prepositions", "relations", *MODIFIERS.values(), "words", "nouns")

_Name = Annotated[str, Field(max_length=60)]


def _section() -> Any:
    return Field(default_factory=dict, exclude_if=lambda section: not section)


class Wording(StrictModel):
    """The templates and words of one language. Runs and plans store it whole, not its file."""

    format: Literal[1] = 1
    name: _Name
    language: _Name = Field(default="", exclude_if=lambda language: not language)
    templates: dict[str, tuple[str, ...]] = _section()  # By verb, like `generic`.
    generic: dict[str, tuple[str, ...]] = _section()
    phrase: Synonyms = Field(default=(), exclude_if=lambda phrase: not phrase)
    """What stands around every noun phrase, such as an article."""
    adjective: str = Field(default="", exclude_if=lambda order: not order)
    """Where a colour, shape or material stands, unless its own text has `{noun}`."""
    prepositions: dict[str, Synonyms] = _section()
    relations: dict[str, Synonyms] = _section()
    colors: dict[str, Synonyms] = _section()
    shapes: dict[str, Synonyms] = _section()
    materials: dict[str, Synonyms] = _section()
    words: dict[str, Synonyms] = _section()  # Any template may use them as slots.
    nouns: dict[str, Synonyms] = _section()

    def __str__(self) -> str:
        """What specs and results call it."""
        return f"{self.name}@{self.digest}"

    def __hash__(self) -> int:
        return hash((self.name, self.digest))

    @cached_property
    def digest(self) -> str:
        """A hash of what it says. Comments, layout and the order of keys do not count."""
        content = json.dumps(self.model_dump(exclude={"name"}), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:8]

    @property
    def is_english(self) -> bool:
        """Whether the built-in wording supplies what it lacks."""
        return bool(re.match(r"(english|en)\b", self.language, re.IGNORECASE))

    @cached_property
    def scripts(self) -> set[str]:
        """The scripts that its templates are written in, such as LATIN."""
        texts = (fill(each, lambda _: " ") for group in self.templates.values() for each in group)
        return scripts_of("".join(texts))

    def entries(self) -> Iterator[tuple[str, str, Synonyms]]:
        """Each section, key and value. `phrase` and `adjective` have no keys."""
        for section in (*SENTENCES, *VOCABULARY):
            yield from ((section, key, value) for key, value in getattr(self, section).items())
        if self.phrase:
            yield "phrase", "", self.phrase
        if self.adjective:
            yield "adjective", "", (self.adjective,)

    def as_yaml(self) -> str:
        """A file that reads as this very wording."""
        content = json.loads(self.model_dump_json())  # Through JSON, so that it has no aliases.
        return yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=1000)
