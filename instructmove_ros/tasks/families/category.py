"""Pick an object by its noun."""

from collections.abc import Iterator

from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.casting import Cast, ObjectPool, family
from instructmove_ros.tasks.spec import Description, Goal, Meaning


@family(needs="six things of different categories")
def pick_category(pool: ObjectPool) -> Iterator[Cast | None]:
    """Three pairs, which share a colour, a shape and a material: each thing has a lookalike."""
    while True:
        things: list[Labels] = []
        for attribute in ATTRIBUTES:
            things += pool.lookalikes(2, attribute, beside=things)
        instructions = [
            (Meaning(pick=Description(category=thing.category)), Goal(pick=thing.name))
            for thing in things
        ]
        yield Cast(things, instructions) if len(things) == 6 else None
