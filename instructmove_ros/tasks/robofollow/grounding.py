"""Finds the one goal that a sentence stands for in a layout.

Every comparison has a margin. Inside it, a listener could go either way, and that is an error.
"""

import math
from collections.abc import Sequence

from instructmove_ros.tasks.relations import AXES
from instructmove_ros.tasks.robofollow.meaning import (
    DIRECTLY,
    ON_THE_TABLE,
    RANKS,
    Act,
    Facing,
    If,
    InTurn,
    Is,
    NounPhrase,
    Sentence,
    ThereIs,
    Trait,
)
from instructmove_ros.tasks.spec import ONLY_TARGETS, Goal, SceneObject, Step

Objects = Sequence[SceneObject]

YAWS = {
    Facing("short", "front"): 0.0,
    Facing("long", "right"): 0.0,
    Facing("long", "front"): math.pi / 2,
    Facing("short", "right"): math.pi / 2,
}
_UNSTACK_DISTANCE = 0.12  # From the anchor: one published slot.

# Published neighbours are at least 0.08 m apart after jitter, and out of line by at most 0.03 m.
_APART = 0.05
_IN_LINE, _OUT_OF_LINE = 0.035, 0.07
_STACKED = 0.02
_LARGER = 1.5  # By volume.


class AmbiguityError(Exception):
    """A sentence has no reading in a layout, or several."""


def goal_of(sentence: Sentence, objects: Objects) -> Goal:
    """The goal of a sentence. Of a condition's branches, only the selected one must make sense."""
    if isinstance(sentence, If):
        sentence = sentence.then if is_true(sentence.condition, objects) else sentence.otherwise
    acts = (sentence.first, sentence.second) if isinstance(sentence, InTurn) else (sentence,)
    steps = tuple(_step(act, objects) for act in acts)
    return Goal(pick=steps[0].source, place=steps[0].target, steps=steps)


def is_true(condition: ThereIs | Is, objects: Objects) -> bool:
    if isinstance(condition, ThereIs):
        return bool(_matches(condition.phrase, objects)) != condition.negated
    return _has(find(condition.phrase, objects), condition.trait, objects, objects)


def find(phrase: NounPhrase, objects: Objects) -> SceneObject:
    """The one object that a noun phrase refers to."""
    found = _matches(phrase, objects)
    if len(found) != 1:
        raise AmbiguityError(f"{len(found)} objects fit {phrase}")
    return found[0]


def refers_to(phrase: NounPhrase, name: str, objects: Objects) -> bool:
    """Whether a noun phrase refers to this object, and no other."""
    try:
        return find(phrase, objects).id == name
    except AmbiguityError:
        return False


def support_of(item: SceneObject, objects: Objects) -> SceneObject | None:
    """The object that an item stands on or in, if not the table."""
    below = [
        other
        for other in objects
        if _bottom(other) < _bottom(item) - 0.001
        and math.dist(other.position[:2], item.position[:2]) < _STACKED
    ]
    return max(below, key=_bottom, default=None)


def movable_objects(objects: Objects) -> list[SceneObject]:
    """The objects that a step could move: not bowls, squares or what is under another."""
    covered = [support_of(item, objects) for item in objects]
    return [item for item in objects if item.category not in ONLY_TARGETS and item not in covered]


def _bottom(item: SceneObject) -> float:
    return item.position[2] - item.size[2] / 2


def _matches(phrase: NounPhrase, objects: Objects) -> list[SceneObject]:
    found = [item for item in objects if phrase.noun in ("object", item.category)]
    for trait in phrase.traits:
        found = [item for item in found if _has(item, trait, found, objects)]
    return found


def _has(item: SceneObject, trait: Trait, peers: Objects, objects: Objects) -> bool:
    if trait.anchor:
        holds = _is_related(item, trait.word, find(trait.anchor, objects), objects)
    elif trait.word in RANKS:
        holds = item is _first(trait.word, peers)
    elif trait.word == ON_THE_TABLE:
        holds = support_of(item, objects) is None
    else:
        holds = trait.word in (item.color, item.category)
    return holds != trait.negated


def _first(rank: str, peers: Objects) -> SceneObject:
    def margins(item: SceneObject) -> float:
        if rank in ("leftmost", "rightmost"):
            return item.position[1] / _APART * (1 if rank == "leftmost" else -1)
        return math.log(math.prod(item.size), _LARGER) * (1 if rank == "larger" else -1)

    first, *others = sorted(peers, key=margins, reverse=True)
    if others and margins(first) - margins(others[0]) < 1:
        raise AmbiguityError(f"{first.id} is hardly {rank} beside {others[0].id}")
    return first


def _is_related(item: SceneObject, word: str, anchor: SceneObject, objects: Objects) -> bool:
    if word in ("in", "on"):
        return support_of(item, objects) is anchor
    if word == "under":
        return support_of(anchor, objects) is item
    x, y = AXES[word.removeprefix(DIRECTLY)]
    forward, left = (item.position[axis] - anchor.position[axis] for axis in (0, 1))
    along, across = forward * x + left * y, abs(forward * y - left * x)
    if not word.startswith(DIRECTLY):
        holds, fails = along >= _APART, along <= -_APART
    else:
        holds, fails = along >= _APART and across <= _IN_LINE, along <= 0 or across >= _OUT_OF_LINE
    if not (holds or fails):
        raise AmbiguityError(f"{item.id} is arguably {word} {anchor.id}")
    return holds


def _step(act: Act, objects: Objects) -> Step:
    source = find(act.source, objects)
    if any(support_of(item, objects) is source for item in objects):
        raise AmbiguityError(f"something stands on {source.id}")
    step = Step(action=act.action, arm=act.arm, source=source.id)
    if act.target is None:
        return step
    target = find(act.target, objects)
    if target is source:
        raise AmbiguityError(f"{source.id} is its own target")
    details: dict[str, object] = {"target": target.id, "side": act.side}
    if act.action == "unstack" and act.side:
        support = support_of(source, objects)
        if support is None:
            raise AmbiguityError(f"{source.id} stands on nothing")
        way = zip(target.position, AXES[act.side], strict=False)
        spot = tuple(round(start + _UNSTACK_DISTANCE * sign, 4) for start, sign in way)
        details = {"target": support.id, "spot": spot}
    if act.route and act.facing:
        named = find(act.route.slab, objects)
        pair = named.id, _partner_of(named, source, target, objects).id
        details["over"], details["avoid"] = pair if act.route.way == "over" else pair[::-1]
        details["yaw"] = YAWS[act.facing]
    return step.model_copy(update=details)


def _partner_of(
    slab: SceneObject, source: SceneObject, target: SceneObject, objects: Objects
) -> SceneObject:
    """The other of the two slabs that lie across the way from the source to the target."""
    right, left = sorted((source.position[1], target.position[1]))
    between = [item for item in objects if right + _APART < item.position[1] < left - _APART]
    if len(between) != 2 or slab not in between:
        raise AmbiguityError(f"{slab.id} is not one of two slabs on the way")
    return between[1 - between.index(slab)]
