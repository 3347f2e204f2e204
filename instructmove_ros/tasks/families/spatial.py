"""Pick an object by its noun and by where it lies from another.

Two nouns lie in each of two places, so the noun and the relation are both needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.casting import Area, Cast, Pool, family
from instructmove_ros.tasks.seeds import any_of
from instructmove_ros.tasks.spec import Description, Goal, Meaning, Relation

_Place = Sequence[tuple[Relation, int]]
"""Everything that can be said of one place: relations, each to an anchor by its number."""


@dataclass(frozen=True)
class _Arrangement:
    anchors: Sequence[Area]
    places: tuple[_Place, _Place]
    longest: float
    """Metres; longer things leave no room for the margins."""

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


@family(needs="two instances each of two categories of small things, and two other things")
def pick_spatial(pool: Pool) -> Iterator[Cast | None]:
    has_supports = len(_anchors(pool, _ARRANGEMENTS[-1])) > 0
    arrangement = any_of([a for a in _ARRANGEMENTS if has_supports or not a.supported], pool.rng)
    while True:
        yield _cast(pool, arrangement)


def _cast(pool: Pool, arrangement: _Arrangement) -> Cast | None:
    anchors = _anchors(pool, arrangement)
    things = pool.draw(2, copies=2, beside=anchors, suits=lambda a: _is_small(a, arrangement))
    if not (anchors and things):
        return None
    places = {thing: arrangement.places[index % 2] for index, thing in enumerate(things)}
    instructions = [
        (
            Meaning(
                pick=Description(
                    category=thing.category, relation=relation, anchor=anchors[number].category
                )
            ),
            Goal(pick=thing.name),
        )
        for thing, place in places.items()
        for relation, number in place
    ]
    return Cast(
        [*anchors, *things],
        instructions,
        areas={a.name: area for a, area in zip(anchors, arrangement.anchors, strict=True)},
        relations={
            thing.name: [(relation, anchors[number].name) for relation, number in place]
            for thing, place in places.items()
        },
    )


def _anchors(pool: Pool, arrangement: _Arrangement) -> list[Labels]:
    count, nouns = len(arrangement.anchors), pool.library.nouns
    if arrangement.supported:
        return pool.draw(
            count, containers=True, like=lambda c: nouns[c.category].preposition == "on"
        )
    return pool.draw(count, suits=lambda asset: _is_small(asset, arrangement))


def _is_small(asset: Asset, arrangement: _Arrangement) -> bool:
    return bool(asset.size.max() <= arrangement.longest)
