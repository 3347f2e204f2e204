"""Which words a task may need, whatever its seed."""

from dataclasses import dataclass
from functools import lru_cache

from instructmove_ros.objects.labels import Noun
from instructmove_ros.objects.library import Library, open_library
from instructmove_ros.tasks.attributes import visible_value
from instructmove_ros.tasks.casting import Family, ObjectPool
from instructmove_ros.tasks.scenes import first_casts
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import Description
from instructmove_ros.tasks.wording.model import MODIFIERS
from instructmove_ros.tasks.wording.validation import KEYS
from instructmove_ros.tasks.wording.writer import roles_of, verb_of


@dataclass(frozen=True, eq=False)
class Needs:
    """All that a task's instructions may say, with the objects of one split."""

    family: Family
    library: Library
    roles: dict[str, dict[str, list[Noun]]]
    """By verb and role, the nouns that may stand there."""
    anchors: dict[str, list[Noun]]  # By relation.
    values: dict[str, list[str]]  # The colours, shapes and materials, by section.

    @property
    def nouns(self) -> list[str]:
        groups = [
            *self.anchors.values(),
            *(g for each in self.roles.values() for g in each.values()),
        ]
        return sorted({noun.name for group in groups for noun in group})

    @property
    def keys(self) -> dict[str, list[str]]:
        """The keys that a wording needs, by section."""
        containers = self.roles.get("place", {}).get("container", [])
        return {
            "templates": list(self.roles),
            "prepositions": sorted({str(noun.preposition) for noun in containers}),
            "relations": list(self.anchors),
            **self.values,
            "nouns": self.nouns,
        }

    def in_english(self, verb: str) -> tuple[str, ...]:
        """The family's own sentences for a verb of its own."""
        return next((each.seen for each in self.family.verbs if each.name == verb), ())


@lru_cache(maxsize=64)
def needs_of(family: Family, sources: tuple[str, ...], split: str) -> Needs:
    """A few casts show which kinds of word it uses. Of each kind, it needs all of the split's."""
    library, casts = open_library(sources), first_casts(family, sources, split)
    pool = ObjectPool(library, split, random_stream("needs"))
    things, containers = ([library.nouns[n] for n in g] for g in (pool.things, pool.containers))
    kinds: dict[str, dict[str, set[bool]]] = {}
    said: list[Description] = []
    for meaning, _ in (each for cast in casts for each in cast.instructions):
        for role, described in roles_of(meaning).items():
            kind = kinds.setdefault(verb_of(meaning), {}).setdefault(role, set())
            kind.add(described.category in pool.containers)
            said.append(described)
    for verb in family.verbs if casts else ():
        kinds.setdefault(verb.name, {role: {False, True} for role in verb.roles})
    roles = {
        verb: {role: things * (False in k) + containers * (True in k) for role, k in own.items()}
        for verb, own in kinds.items()
    }
    supports = [noun for noun in containers if noun.preposition == "on"]
    relations = KEYS["relations"] if any(each.relation for each in said) else ()
    anchors = {r: things * (r != "on") + supports * (r in ("on", "far")) for r in relations}
    has_values = any(getattr(each, attribute) for each in said for attribute in MODIFIERS)
    values = _values(pool) if has_values else {}
    return Needs(family, library, roles, {r: own for r, own in anchors.items() if own}, values)


def _values(pool: ObjectPool) -> dict[str, list[str]]:
    assets = [one for kind in (pool.things, pool.containers) for g in kind.values() for one in g]
    seen = {key: {visible_value(one, key) for one in assets} for key in MODIFIERS}
    return {s: [value for value in KEYS[s] if value in seen[key]] for key, s in MODIFIERS.items()}
