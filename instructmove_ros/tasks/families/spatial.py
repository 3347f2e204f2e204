"""Pick an object by its noun and by where it lies from another.

Two nouns lie in each of two places, so the noun and the relation are both needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.casting import Area, Cast, ObjectPool, family
from instructmove_ros.tasks.seeds import choose_one, shuffled
from instructmove_ros.tasks.spec import Description, Goal, Meaning, Relation

_Place = Sequence[tuple[Relation, int]]  # One place's relations, each to an anchor by its number.


@dataclass(frozen=True)
class _Arrangement:
    anchors: Sequence[Area]
    places: tuple[_Place, _Place]
    longest: float  # Metres; longer things leave no room for the margins.

    @property
    def supported(self) -> bool:
        return self.places[0][0][0] == "on"


_LEFT, _RIGHT = ((0.3, 0.18), (0.5, 0.33)), ((0.3, -0.33), (0.5, -0.18))
_ARRANGEMENTS = (
    _Arrangement([((0.32, -0.12), (0.48, 0.12))], ([("left of", 0)], [("right of", 0)]), 0.16),
    _Arrangement([((0.38, -0.25), (0.42, 0.25))], ([("in front of", 0)], [("behind", 0)]), 0.11),
    _Arrangement([_LEFT, _RIGHT], ([("near", 0), ("far", 1)], [("near", 1), ("far", 0)]), 0.13),
    _Arrangement([_LEFT, _RIGHT], ([("on", 0), ("far", 1)], [("on", 1), ("far", 0)]), 0.09),
)

_DRAWS, _LAYOUTS = 60, 25
"""For each arrangement of an inventory's objects: casts to draw, and how many to lay out."""


@family(
    needs="two instances each of two categories of things up to 16 cm, and one more such thing; "
    "in an inventory, one pair and three more will do"
)
def pick_spatial(pool: ObjectPool) -> Iterator[Cast | None]:
    """One or two anchors, and four things in two places that are described by them."""
    has_supports = len(_anchors(pool, _ARRANGEMENTS[-1])) > 0
    arrangements = [a for a in _ARRANGEMENTS if has_supports or not a.supported]
    if not pool.is_inventory:
        arrangement = choose_one(arrangements, pool.rng)
        while True:
            yield _cast(pool, arrangement, pairs=2)
    # A lab's few objects may allow only some arrangements, and hold only one pair.
    for pairs, arrangement in product((2, 1), shuffled(arrangements, pool.rng)):
        casts = (_cast(pool, arrangement, pairs) for _ in range(_DRAWS))
        yield from islice(filter(None, casts), _LAYOUTS)


def _cast(pool: ObjectPool, arrangement: _Arrangement, pairs: int) -> Cast | None:
    """With only one pair, each place also gets a distractor that is never named."""
    anchors, small = _anchors(pool, arrangement), partial(_is_small, arrangement=arrangement)
    named = pool.draw(pairs, copies=2, beside=anchors, suits=small)
    extras = pool.draw(2, beside=[*anchors, *named], suits=small) if pairs == 1 else []
    things = named + extras
    if not anchors or len(things) < 4:
        return None
    places = {thing: arrangement.places[index % 2] for index, thing in enumerate(things)}
    instructions = []
    for thing in named:
        for relation, number in places[thing]:
            anchor = anchors[number].category
            description = Description(category=thing.category, relation=relation, anchor=anchor)
            instructions.append((Meaning(pick=description), Goal(pick=thing.name)))
    return Cast(
        [*anchors, *things],
        instructions,
        areas={a.name: area for a, area in zip(anchors, arrangement.anchors, strict=True)},
        relations={
            thing.name: [(relation, anchors[number].name) for relation, number in place]
            for thing, place in places.items()
        },
    )


def _anchors(pool: ObjectPool, arrangement: _Arrangement) -> list[Labels]:
    count, nouns = len(arrangement.anchors), pool.library.nouns
    if arrangement.supported:
        return pool.draw(
            count, containers=True, like=lambda c: nouns[c.category].preposition == "on"
        )
    return pool.draw(count, suits=partial(_is_small, arrangement=arrangement))


def _is_small(asset: Asset, arrangement: _Arrangement) -> bool:
    return bool(asset.size.max() <= arrangement.longest)
