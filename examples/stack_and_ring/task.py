"""A task with a new verb: "stack the red block on the blue one, then ring the bell"."""

from collections.abc import Iterator
from itertools import permutations

from instructmove_ros.objects.mesh import lathe, rod
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import Look
from instructmove_ros.tasks.casting import Cast, ObjectPool, family
from instructmove_ros.tasks.stages import Predicate, on, pressed
from instructmove_ros.tasks.verbs import verb


@category("bell", "hemisphere", {"metal": "silver golden"}, unseen_synonyms=("service bell",))
def desk_bell(d: Draw) -> Model:
    radius, height = d(36, 42), d(36, 42)
    side = [(1, 0.2), (0.93, 0.5), (0.72, 0.78), (0.4, 0.95), (0.15, 1)]
    dome = lathe([(r * radius, z * height) for r, z in side])
    foot, button = rod(1.05 * radius, 0, 0.2 * height, 16), rod(12, height - 2, height + 6)
    looks = {Look(d.tint(d.color), 0.8): dome, Look("black"): foot + button}
    return Model(looks, solids=[foot + dome, button], grams=d(120, 160))


@verb(
    seen=["stack {top} on {base}, then ring {bell}", "put {top} on {base}, and then press {bell}"],
    unseen=["once you have stacked {top} on {base}, ring {bell}"],
    generic="stack two blocks, then ring the bell",
)
def stack_then_ring(top: str, base: str, bell: str) -> dict[str, Predicate]:
    return {"stack": on(top, base), "ring": pressed(bell)}


@family(needs="a bell, and three toy blocks of different colours", verbs=[stack_then_ring])
def stack_and_ring(pool: ObjectPool) -> Iterator[Cast | None]:
    """Any block may go on any other, so only the words tell which of the six goals is meant.

    A draw whose colours could be confused is refused as ambiguous, and the next is tried.
    """
    while True:
        bells = pool.draw(1, like=lambda one: one.category == "bell")
        blocks = pool.draw(1, copies=3, like=lambda one: one.category == "toy block")
        said = [
            stack_then_ring.instruction(top=(top, "color"), base=(base, "color"), bell=bell)
            for top, base in permutations(blocks, 2)
            for bell in bells
        ]
        yield Cast([*blocks, *bells], said) if said else None
