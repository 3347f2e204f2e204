"""Every object by name, and the splits that they fall into."""

from functools import cache, lru_cache

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.labels import SPLITS, Labels, Noun
from instructmove_ros.objects.model import INSTANCES, build


def categories(split: str, *, containers: bool) -> tuple[str, ...]:
    """The sorted nouns that have instances in a split: containers, or things to pick up."""
    return tuple(
        name
        for name in CATALOG
        if (noun(name).preposition is not None) == containers and instances(name, split)
    )


@cache
def instances(category: str, split: str) -> tuple[str, ...]:
    """The names of a category's assets in a split, which may be none."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    name = noun(category).name
    return tuple(e.name for e in _index().values() if (e.category, e.split) == (name, split))


def names() -> tuple[str, ...]:
    return tuple(_index())


@lru_cache(maxsize=512)
def load(name: str, folder: str | None = None) -> Asset:
    """Generate an asset. The same name always gives the same one."""
    if name not in _index():
        raise InstructMoveError(
            f"unknown object {name!r}; use a category and a number from 000 to "
            f"{INSTANCES - 1:03}, such as {names()[0]}"
        )
    labels = _index()[name]
    return build(CATALOG[labels.category], labels)


def answers_to(category: str) -> frozenset[str]:
    """The category, and the others whose nouns a person might use for it."""
    return frozenset((category, *noun(category).resembles))


def preposition(category: str) -> str:
    """Whether things go "in" or "on" a container."""
    if (word := noun(category).preposition) is None:
        raise unknown("container", category, (n for n in CATALOG if noun(n).preposition))
    return word


def noun(category: str) -> Noun:
    if category not in CATALOG:
        raise unknown("category", category, CATALOG)
    return CATALOG[category].noun


@cache
def _index() -> dict[str, Labels]:
    return {labels.name: labels for entry in CATALOG.values() for labels in entry.instances()}
