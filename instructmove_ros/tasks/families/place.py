"""Put a named object in, or on, a named container."""

from collections.abc import Iterator, Sequence
from itertools import product

from instructmove_ros.objects.labels import Labels
from instructmove_ros.objects.library import load
from instructmove_ros.planning.placements import fits
from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.casting import Cast, ObjectPool, family
from instructmove_ros.tasks.seeds import choose_one
from instructmove_ros.tasks.spec import Description, Goal, Meaning


@family(
    needs="two kinds of container that take the same preposition, such as a bowl and a basket or "
    "a plate and a cutting board, and three things of different categories that fit both"
)
def place_a2b(pool: ObjectPool) -> Iterator[Cast | None]:
    """Three things that share a cue, and two containers."""
    attribute = choose_one(ATTRIBUTES, pool.rng)
    while True:
        containers = _rivals(pool)
        yield _cast(pool, attribute, containers) if containers else None


def _rivals(pool: ObjectPool) -> list[Labels]:
    """Two containers that both take "in" or both "on", so the preposition gives nothing away."""
    nouns, first = pool.library.nouns, pool.draw(1, containers=True)
    wanted = [nouns[container.category].preposition for container in first]
    second = pool.draw(
        1, containers=True, beside=first, like=lambda c: nouns[c.category].preposition in wanted
    )
    return first + second if second else []


def _cast(pool: ObjectPool, attribute: str, containers: Sequence[Labels]) -> Cast | None:
    assets = [load(container.name, container.folder) for container in containers]
    things = pool.lookalikes(
        3, attribute, beside=containers, suits=lambda thing: all(fits(thing, a) for a in assets)
    )
    instructions = [
        (
            Meaning(pick=Description(category=a.category), place=Description(category=b.category)),
            Goal(pick=a.name, place=b.name),
        )
        for a, b in product(things, containers)
    ]
    return Cast([*containers, *things], instructions) if things else None
