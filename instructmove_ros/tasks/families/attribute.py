"""Pick an object by its noun and its colour, shape or material."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.attributes import ATTRIBUTES, could_pass_for, plain_value
from instructmove_ros.tasks.casting import Cast, Pool, family
from instructmove_ros.tasks.seeds import any_of, shuffled
from instructmove_ros.tasks.spec import Description, Goal, Meaning

_GRIDS = ((2, 2), (2, 3), (3, 2))
"""Nouns by values."""

_Stock = dict[str, dict[str, list[Labels]]]
"""By category, then by value."""


@family(
    needs="two things of one category in plainly different colours, shapes or materials, and "
    "another thing in each of those, such as a red and a blue mug, a red apple and a blue block"
)
def pick_attribute(pool: Pool) -> Iterator[Cast | None]:
    """Every noun in every value, so that neither word alone picks out anything."""
    attributes = shuffled(ATTRIBUTES, pool.rng)
    for attribute in attributes:
        stock = _stock(pool, attribute)
        if not any(_grid(pool, stock, category, 2, 2) for category in stock):
            continue
        while True:
            things = _grid(pool, stock, any_of(list(stock), pool.rng), *any_of(_GRIDS, pool.rng))
            yield _cast(things, things, attribute) if things else None
    while pool.is_scarce:
        yield _pair_with_foils(pool, any_of(attributes, pool.rng))


def _pair_with_foils(pool: Pool, attribute: str) -> Cast | None:
    """Short of a grid: one noun in two values, and in each value a thing that is never named."""
    stock = _stock(pool, attribute)
    options = [
        (category, values)
        for category in stock
        for values in combinations(stock[category], 2)
        if _contrast(values)
    ]
    if not options:
        return None
    category, values = any_of(options, pool.rng)
    pair = [any_of(stock[category][value], pool.rng) for value in values]
    things = list(pair)
    for value in values:

        def shares(other: Labels, value: str = value) -> bool:
            return plain_value(other, attribute) == value

        things += pool.draw(1, beside=things, like=shares)
    return _cast(things, pair, attribute) if len(things) == 4 else None


def _cast(things: Sequence[Labels], named: Sequence[Labels], attribute: str) -> Cast:
    return Cast(
        things, [(Meaning(pick=_describe(one, attribute)), Goal(pick=one.name)) for one in named]
    )


def _stock(pool: Pool, attribute: str) -> _Stock:
    stock: _Stock = {}
    for category, things in pool.things.items():
        for thing in things:
            if value := plain_value(thing, attribute):
                stock.setdefault(category, {}).setdefault(value, []).append(thing)
    return {category: values for category, values in stock.items() if len(values) > 1}


def _grid(pool: Pool, stock: _Stock, first: str, nouns: int, size: int) -> list[Labels]:
    """`nouns` categories, `first` among them, each in the same `size` values; or nothing."""
    for values in shuffled(list(combinations(stock[first], size)), pool.rng):
        if not _contrast(values):
            continue
        things: list[Labels] = []
        for category in (first, *shuffled(list(stock), pool.rng)):
            if set(values) <= stock[category].keys() and pool.is_distinct(category, things):
                things += [any_of(stock[category][value], pool.rng) for value in values]
            if len(things) == nouns * size:
                return things
    return []


def _contrast(values: Sequence[str]) -> bool:
    return not any(could_pass_for(*pair) for pair in combinations(values, 2))


def _describe(thing: Labels, attribute: str) -> Description:
    return Description(category=thing.category, **{attribute: getattr(thing, attribute)})
