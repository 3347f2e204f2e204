"""Every object by name, and the splits that they fall into."""

from functools import cache, lru_cache

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.model import Category, build

SPLITS = ("seen", "unseen_instance", "unseen_category")

_NUMBERS = range(17)
_UNSEEN_NUMBERS = range(13, 17)


def categories(split: str, *, containers: bool) -> tuple[str, ...]:
    """The sorted nouns that have instances in a split: containers, or things to pick up."""
    return tuple(
        noun
        for noun, category in CATALOG.items()
        if (category.preposition is not None) == containers and instances(noun, split)
    )


@cache
def instances(category: str, split: str) -> tuple[str, ...]:
    """The names of a category's assets in a split, which may be none."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    entry = _category(category)
    return tuple(_name(entry, number) for number in _NUMBERS if _split(entry, number) == split)


def names() -> tuple[str, ...]:
    return tuple(_index())


@lru_cache(maxsize=256)
def load(name: str) -> Asset:
    """Generate an asset. The same name always gives the same one."""
    if name not in _index():
        raise InstructMoveError(
            f"unknown object {name!r}; use a category and a number from 000 to "
            f"{_NUMBERS[-1]:03}, such as {names()[0]}"
        )
    category, number = _index()[name]
    return build(name, number, category, _split(category, number))


def answers_to(category: str) -> frozenset[str]:
    """The category, and the others whose nouns a person might use for it."""
    return frozenset((category, *_category(category).resembles))


def preposition(category: str) -> str:
    """Whether things go "in" or "on" a container."""
    if (word := _category(category).preposition) is None:
        raise unknown("container", category, (n for n, c in CATALOG.items() if c.preposition))
    return word


def _category(noun: str) -> Category:
    if noun not in CATALOG:
        raise unknown("category", noun, CATALOG)
    return CATALOG[noun]


def _name(category: Category, number: int) -> str:
    return f"{category.noun.replace(' ', '_')}_{number:03}"


def _split(category: Category, number: int) -> str:
    if category.held_out:
        return "unseen_category"
    return "unseen_instance" if number in _UNSEEN_NUMBERS else "seen"


@cache
def _index() -> dict[str, tuple[Category, int]]:
    return {_name(entry, n): (entry, n) for entry in CATALOG.values() for n in _NUMBERS}
