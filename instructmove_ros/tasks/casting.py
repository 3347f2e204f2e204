"""What a task family is given (a pool of objects), and what it yields (a `Cast`)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, wraps

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.inventory.twins import is_recipe
from instructmove_ros.objects.labels import Labels
from instructmove_ros.objects.library import ByCategory, Library, load
from instructmove_ros.planning.grasp_sampling import TIP_CLEARANCE, sample_grasps
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.attributes import cue
from instructmove_ros.tasks.seeds import shuffled
from instructmove_ros.tasks.spec import Goal, Meaning, Relation
from instructmove_ros.tasks.verbs import Verb

Area = tuple[tuple[float, float], tuple[float, float]]  # The least and greatest (x, y).

_LOOKALIKE_TRIES = 8


@dataclass(frozen=True)
class Cast:
    """The objects of a scene and the instructions that it allows, before any layout."""

    objects: Sequence[Labels]  # Known by asset name. An anchor precedes what is placed by it.
    instructions: Sequence[tuple[Meaning, Goal]]  # Each must fit its own goal and no other.
    areas: Mapping[str, Area] = field(default_factory=dict)  # Where an object must lie, by name.
    relations: Mapping[str, Sequence[tuple[Relation, str]]] = field(default_factory=dict)
    """By an object's name, the relations that must clearly hold between it and its anchors."""
    verbs: Sequence[Verb] = ()  # The family's own, which `family` fills in.

    @property
    def goals(self) -> list[Goal]:
        return list(dict.fromkeys(goal for _, goal in self.instructions))

    def verb_of(self, meaning: Meaning) -> Verb:
        """The family's own verb that a meaning uses."""
        for verb in self.verbs:
            if verb.name == meaning.verb:
                return verb
        raise InstructMoveError(
            f"the family does not declare the verb {meaning.verb}; "
            f"add verbs=[{meaning.verb}] to its @family"
        )

    def generic(self, goal: Goal) -> str | None:
        """The generic sentence for a goal with stages. None for any other goal."""
        if not goal.stages:
            return None
        verb = self.verb_of(next(meaning for meaning, its in self.instructions if its == goal))
        if verb.generic is None:
            raise InstructMoveError(
                f"{verb.name} has no generic sentence; give its @verb one, or use another language"
            )
        return verb.generic

    def rivals(self, goal: Goal) -> list[Goal]:
        """The goals that `swapped` may ask for: those that pick another object, if any do."""
        others = [g for g in self.goals if g.pick != goal.pick and g.place == goal.place]
        return others or [g for g in self.goals if goal.stages and g != goal]


class ObjectPool:
    """The objects of one split, from which every object in a scene is drawn, whatever its role."""

    def __init__(self, library: Library, split: str, rng: np.random.Generator) -> None:
        self.library, self.rng = library, rng
        self.things = _graspable(library, split)  # By category: all but the containers.
        self.containers = library.by_category(split, containers=True)

    @property
    def is_inventory(self) -> bool:
        """Whether it is all from a lab's inventory, which seldom holds more than one of a kind."""
        return all(is_recipe(one.folder) for group in self.things.values() for one in group)

    def draw(
        self,
        count: int,
        *,
        beside: Sequence[Labels] = (),
        containers: bool = False,
        copies: int = 1,
        like: Callable[[Labels], bool] = lambda _: True,
        suits: Callable[[Asset], bool] | None = None,
    ) -> list[Labels]:
        """`copies` instances each of `count` categories, or none if there are too few.

        Categories are drawn uniformly, and none can be taken for another or for one `beside`.
        `suits` costs more than `like`, since it needs the asset built.
        """
        groups, drawn = self.containers if containers else self.things, list(beside)
        for category in shuffled(list(groups), self.rng):
            options = [labels for labels in groups[category] if like(labels)]
            if len(options) < copies or not self.is_distinct(category, drawn):
                continue
            chosen = shuffled(options, self.rng)[:copies]
            if suits is None or all(suits(load(one.name, one.folder)) for one in chosen):
                drawn += chosen
            if len(drawn) == len(beside) + count * copies:
                return drawn[len(beside) :]
        return []

    def lookalikes(
        self,
        count: int,
        attribute: str,
        *,
        beside: Sequence[Labels] = (),
        suits: Callable[[Asset], bool] | None = None,
    ) -> list[Labels]:
        """Things of different categories that share this attribute, if the pool has such."""
        for _ in range(_LOOKALIKE_TRIES):
            first = self.draw(1, beside=beside, suits=suits)
            if not first or not (value := cue(first[0], attribute)):
                continue

            def shares(other: Labels, value: str = value) -> bool:
                return cue(other, attribute) == value

            if others := self.draw(count - 1, beside=[*beside, *first], like=shares, suits=suits):
                return first + others
        return self.draw(count, beside=beside, suits=suits)

    def is_distinct(self, category: str, others: Sequence[Labels]) -> bool:
        """Whether this category could be taken for none of the others'."""
        return not any(self.library.confusable(category, other.category) for other in others)


def can_hold(robot: Robot, asset: Asset) -> bool:
    """Whether any gripper has a grasp for the asset, wherever it may lie."""
    return asset.size[2] > 2 * TIP_CLEARANCE and any(
        len(sample_grasps(asset, arm.gripper).widths) for arm in robot.arms.values()
    )


@lru_cache(maxsize=32)
def _graspable(library: Library, split: str) -> ByCategory:
    """The split's non-containers, less those of an inventory that cannot be held.

    Other assets have been curated. The PiperX has the widest gripper, and what only
    another robot cannot hold fails later, in the layout.
    """
    robot = load_robot("dual_piperx")

    def can_be_held(labels: Labels) -> bool:
        return not is_recipe(labels.folder) or can_hold(robot, load(labels.name, labels.folder))

    groups = library.by_category(split, containers=False).items()
    return {name: held for name, group in groups if (held := tuple(filter(can_be_held, group)))}


@dataclass(frozen=True)
class Family:
    """A task: its name, and the generator of its casts."""

    name: str
    needs: str  # What the objects must offer, for the error message when they do not.
    casts: Callable[[ObjectPool], Iterator[Cast | None]]
    """Yields a cast, or None for a draw that failed, until one can be laid out.

    What it decides before its first yield holds for the seed, however hard that is to lay out.
    """
    verbs: tuple[Verb, ...] = ()


def family(
    needs: str, verbs: Sequence[Verb] = ()
) -> Callable[[Callable[[ObjectPool], Iterator[Cast | None]]], Family]:
    """Declares a task, named after the function. `verbs` are those of its own that it uses."""
    names = [verb.name for verb in verbs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InstructMoveError(f"two verbs are called {twice[0]}; give each function its own name")

    def declare(casts: Callable[[ObjectPool], Iterator[Cast | None]]) -> Family:
        @wraps(casts)
        def with_verbs(pool: ObjectPool) -> Iterator[Cast | None]:
            for cast in casts(pool):
                yield replace(cast, verbs=verbs) if isinstance(cast, Cast) else cast

        return Family(casts.__name__, needs, with_verbs if verbs else casts, tuple(verbs))

    return declare
