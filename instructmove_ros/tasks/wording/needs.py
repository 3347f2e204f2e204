"""Which words a task may need, whatever its seed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from instructmove_ros.objects.labels import Noun
from instructmove_ros.objects.library import Library
from instructmove_ros.tasks.attributes import visible_value
from instructmove_ros.tasks.casting import Cast, Family, ObjectPool
from instructmove_ros.tasks.scenes import first_casts
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import Description, is_own_family
from instructmove_ros.tasks.wording.model import MODIFIERS
from instructmove_ros.tasks.wording.validation import KEYS
from instructmove_ros.tasks.wording.writer import roles_of, verb_of


@dataclass(frozen=True, eq=False)
class NeededWords:
    """All that a task's instructions may say, with the objects of one split."""

    family: Family
    library: Library
    roles: dict[str, dict[str, list[Noun]]]
    """By verb and role, the nouns that may stand there."""
    described: set[tuple[str, str]]
    """The verbs and roles whose nouns may have an attribute or a relation."""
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
def needed_words(family: Family, library: Library, split: str) -> NeededWords:
    """The words that a family needs: all of the split's, of each kind that a few casts use.

    A lab's family may keep to a few nouns, or to one attribute. It then needs only those.
    """
    casts = first_casts(family, library, split)
    pool, is_own = ObjectPool(library, split, random_stream("needs")), is_own_family(family.name)
    things = [library.nouns[name] for name in pool.things]
    containers = [library.nouns[name] for name in pool.containers]
    roles: dict[str, dict[str, list[Noun]]] = defaultdict(dict)
    described, used = set(), set[str]()
    for (verb, role), by_cast in _descriptions(casts).items():
        named = [{each.category for each in own} for own in by_cast]
        seen = set().union(*named)
        nouns = [
            *(things if seen - pool.containers.keys() else ()),
            *(containers if seen & pool.containers.keys() else ()),
        ]
        is_fixed = is_own and named == [seen] * len(casts)
        roles[verb][role] = [noun for noun in nouns if not is_fixed or noun.name in seen]
        fields = {key for own in by_cast for each in own for key, value in each if value}
        used |= fields
        if fields != {"category"}:
            described.add((verb, role))
    for undrawn in (verb for verb in family.verbs if casts and verb.name not in roles):
        roles[undrawn.name] = dict.fromkeys(undrawn.roles, things + containers)
    attributes = used & MODIFIERS.keys()
    if attributes and not (is_own and len(attributes) == 1):
        attributes = set(MODIFIERS)
    anchors = _anchors(things, containers) if "relation" in used else {}
    return NeededWords(family, library, dict(roles), described, anchors, _values(pool, attributes))


def _descriptions(casts: Sequence[Cast]) -> dict[tuple[str, str], list[list[Description]]]:
    """By verb and role, what each cast that has them says of its object."""
    found: dict[tuple[str, str], dict[int, list[Description]]] = defaultdict(dict)
    for number, cast in enumerate(casts):
        for meaning, _ in cast.instructions:
            for role, described in roles_of(meaning).items():
                found[verb_of(meaning), role].setdefault(number, []).append(described)
    return {slot: list(by_cast.values()) for slot, by_cast in found.items()}


def _anchors(things: list[Noun], containers: list[Noun]) -> dict[str, list[Noun]]:
    """By relation, the nouns that may be its anchor."""
    supports = [noun for noun in containers if noun.preposition == "on"]
    nouns = dict.fromkeys(KEYS["relations"], things) | {"on": supports, "far": things + supports}
    return {relation: own for relation, own in nouns.items() if own}


def _values(pool: ObjectPool, attributes: Collection[str]) -> dict[str, list[str]]:
    """By section, the values of these attributes that can be seen on some object."""
    assets = [one for kind in (pool.things, pool.containers) for g in kind.values() for one in g]
    seen = {MODIFIERS[key]: {visible_value(one, key) for one in assets} for key in attributes}
    return {s: [value for value in KEYS[s] if value in seen[s]] for s in KEYS if s in seen}
