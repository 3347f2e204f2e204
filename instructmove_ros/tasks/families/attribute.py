"""Pick an object by its noun and its colour, shape or material."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.attributes import ATTRIBUTES, is_confusable, visible_value
from instructmove_ros.tasks.casting import Cast, ObjectPool, family
from instructmove_ros.tasks.seeds import choose_one, shuffled
from instructmove_ros.tasks.spec import Description, Goal, Meaning

_GRIDS = ((2, 2), (2, 3), (3, 2))  # Nouns by values.

_Index = dict[str, dict[str, list[Labels]]]  # By category, then by value.


@family(
    needs="two things of one category in plainly different colours, shapes or materials, and "
    "another thing in each of those, such as a red and a blue mug, a red apple and a blue block"
)
def pick_attribute(pool: ObjectPool) -> Iterator[Cast | None]:
    """Every noun in every value, so that neither word alone picks out anything."""
    attributes = shuffled(ATTRIBUTES, pool.rng)
    for attribute in attributes:
        index = _index_by_value(pool, attribute)
        if not any(_grid(pool, index, category, 2, 2) for category in index):
            continue
        while True:
            first = choose_one(list(index), pool.rng)
            things = _grid(pool, index, first, *choose_one(_GRIDS, pool.rng))
            yield _cast(things, things, attribute) if things else None
    while pool.is_inventory:
        yield _pair_with_distractors(pool, choose_one(attributes, pool.rng))


def _pair_with_distractors(pool: ObjectPool, attribute: str) -> Cast | None:
    """The fallback for a grid: one noun in two values, and an unnamed distractor in each value."""
    index = _index_by_value(pool, attribute)
    options = [
        (category, values)
        for category in index
        for values in combinations(index[category], 2)
        if _contrast(values)
    ]
    if not options:
        return None
    category, values = choose_one(options, pool.rng)
    pair = [choose_one(index[category][value], pool.rng) for value in values]
    things = list(pair)
    for value in values:

        def shares(other: Labels, value: str = value) -> bool:
            return visible_value(other, attribute) == value

        things += pool.draw(1, beside=things, like=shares)
    return _cast(things, pair, attribute) if len(things) == 4 else None


def _cast(things: Sequence[Labels], named: Sequence[Labels], attribute: str) -> Cast:
    asked = [(Meaning(pick=_describe(one, attribute)), Goal(pick=one.name)) for one in named]
    return Cast(things, asked)


def _index_by_value(pool: ObjectPool, attribute: str) -> _Index:
    index: _Index = {}
    for category, things in pool.things.items():
        for thing in things:
            if value := visible_value(thing, attribute):
                index.setdefault(category, {}).setdefault(value, []).append(thing)
    return {category: values for category, values in index.items() if len(values) > 1}


def _grid(pool: ObjectPool, index: _Index, first: str, nouns: int, size: int) -> list[Labels]:
    """`nouns` categories, `first` among them, each in the same `size` values; or nothing."""
    for values in shuffled(list(combinations(index[first], size)), pool.rng):
        if not _contrast(values):
            continue
        things: list[Labels] = []
        for category in (first, *shuffled(list(index), pool.rng)):
            if set(values) <= index[category].keys() and pool.is_distinct(category, things):
                things += [choose_one(index[category][value], pool.rng) for value in values]
            if len(things) == nouns * size:
                return things
    return []


def _contrast(values: Sequence[str]) -> bool:
    return not any(is_confusable(*pair) for pair in combinations(values, 2))


def _describe(thing: Labels, attribute: str) -> Description:
    return Description(category=thing.category, **{attribute: getattr(thing, attribute)})
