"""Every goal that a random layout allows, and the sentences that ask for each."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import permutations, product

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.robofollow import COLORS
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.robofollow.cells import ROBOT
from instructmove_ros.tasks.robofollow.grounding import (
    YAWS,
    AmbiguityError,
    Objects,
    goal_of,
    is_true,
    movable_objects,
    refers_to,
    support_of,
)
from instructmove_ros.tasks.robofollow.meaning import (
    ON_THE_TABLE,
    RANKS,
    Act,
    If,
    InTurn,
    Is,
    NounPhrase,
    Route,
    Sentence,
    ThereIs,
    Trait,
    pick_up,
    the,
)
from instructmove_ros.tasks.robofollow.scene1 import cube_at
from instructmove_ros.tasks.robofollow.wide import layouts
from instructmove_ros.tasks.robofollow.wide.reach import Reachability
from instructmove_ros.tasks.seeds import choose_one
from instructmove_ros.tasks.spec import Goal, SceneObject
from instructmove_ros.tasks.stages import SIDES
from instructmove_ros.tasks.visibility import in_plain_view
from instructmove_ros.tasks.workspace import Workspace, layout_robot

_ARMS = ("left", "right")
_ATTEMPTS = 200
_SLACK = 0.01  # Metres, so that a rig which is nearly the benchmark's keeps its scenes.
_CONDITIONAL = 0.7  # Of scene 4's pickups.

_Goals = dict[Goal, list[Sentence]]  # For each goal, the sentences that ask for it.


def draw_scene(
    scene: int, workspace: Workspace | None, rng: np.random.Generator
) -> tuple[Objects, _Goals]:
    """The benchmark's layout and goals, or else the next that the rig can see and reach."""
    objects, goals = _draw(scene, layout_robot(ROBOT, None), lambda _: True, rng)
    if workspace is None:
        return objects, goals
    robot = layout_robot(ROBOT, workspace)
    shows, reach = partial(in_plain_view, robot, robot.home), Reachability(robot, objects, _SLACK)
    steps = [step for goal in goals for step in goal.steps if workspace.bases]
    if shows(objects) and all(map(reach.allows, steps)):
        return objects, goals
    return _draw(scene, robot, shows, rng)


def _draw(
    scene: int, robot: Robot, shows: Callable[[Objects], bool], rng: np.random.Generator
) -> tuple[Objects, _Goals]:
    """Draw a layout and its goals, such that every free object can be moved and both arms work."""
    sample_layout, sentences_in = {
        1: (layouts.chain, _by_relation),
        2: (layouts.solids, _by_attribute),
        3: (layouts.columns, _by_route),
        4: (layouts.piles, _by_logic),
    }[scene]
    for _ in range(_ATTEMPTS):
        objects = sample_layout(rng)
        if objects is None or not shows(objects):
            continue
        goals: _Goals = {}
        for sentence in sentences_in(objects):
            with suppress(AmbiguityError):
                goals.setdefault(goal_of(sentence, objects), []).append(sentence)
        reach = Reachability(robot, objects)
        goals = {goal: goals[goal] for goal in goals if all(map(reach.allows, goal.steps))}
        free = {item.id for item in _free(objects)}
        arms = {goal.steps[0].arm for goal in goals}
        if {goal.pick for goal in goals} == free and len(arms) == len(_ARMS):
            return objects, goals
    raise InstructMoveError(
        f"no layout of scene {scene} is in view and within reach; "
        "put the arms' bases and the camera nearer to where the benchmark has them"
    )


def sentence_for(
    goal: Goal, scene: int, objects: Objects, goals: _Goals, rng: np.random.Generator
) -> Sentence:
    """A sentence for a goal. In scene 4, it may be a condition that chooses between two pickups."""
    pickups = [g for g in goals if [step.action for step in g.steps] == ["pick_up"]]
    if scene != 4 or goal not in pickups or rng.random() > _CONDITIONAL:
        return choose_one(goals[goal], rng)
    condition = choose_one(choose_one(_conditions(objects), rng), rng)
    rival = choose_one([other for other in pickups if other.pick != goal.pick], rng)
    # By colour alone, since "the cube in the bowl" would say that the bowl is full.
    taken, other = (
        pick_up(each.steps[0].arm, choose_one(_by_color(each.pick, objects), rng))
        for each in (goal, rival)
    )
    branches = (taken, other) if is_true(condition, objects) else (other, taken)
    return If(condition, *branches)


def _free(objects: Objects) -> list[SceneObject]:
    """What instructions move: not containers, squares, anchors or what is underneath."""
    return [item for item in objects if item.id[-1].isdigit()] or movable_objects(objects)


def _fitting(phrases: list[NounPhrase], item: SceneObject, objects: Objects) -> list[NounPhrase]:
    return [phrase for phrase in phrases if refers_to(phrase, item.id, objects)]


def _by_relation(objects: Objects) -> Iterator[Sentence]:
    anchors = [item.id for item in objects if item.category != "cube"]
    for arm, side, anchor in product(_ARMS, SIDES, anchors):
        cube = cube_at(side, anchor)
        yield pick_up(arm, cube)
        for target, where in product(anchors, SIDES):
            yield Act("place_beside", arm, cube, the(target), where)


def _by_attribute(objects: Objects) -> Iterator[Sentence]:
    def called(item: SceneObject) -> list[NounPhrase]:
        ranked = [f"{rank} {item.category}" for rank in RANKS]
        ranked += [f"{rank} {item.color} object" for rank in RANKS if not item.cavity]
        return _fitting([the(words) for words in (item.id, *ranked)], item, objects)

    known = {item.id: called(item) for item in objects}
    for arm, source in product(_ARMS, _free(objects)):
        yield from (pick_up(arm, name) for name in known[source.id])
        for target in objects:
            small = source.size[0] < min(target.size[0], 0.05)
            for pair in product(known[source.id], known[target.id]):
                if small:
                    yield Act("put_in" if target.cavity else "stack", arm, *pair)
                if not target.cavity:
                    yield Act("push", arm, *pair)


def _by_route(objects: Objects) -> Iterator[Sentence]:
    squares = [item for item in objects if item.category == "square"]
    for (source, slab), square in product(permutations(_free(objects), 2), squares):
        arm = "left" if square.position[1] > source.position[1] else "right"
        routes = Route("over", the(slab.id)), Route("avoid", the(slab.id))
        for route, facing in product(routes, YAWS):
            yield Act("carry", arm, the(source.id), the(square.id), None, route, facing)


def _by_logic(objects: Objects) -> Iterator[Sentence]:
    def called(item: SceneObject) -> list[NounPhrase]:
        noun = the(item.category)
        others = [noun.that_is_not(word) for word in ("leftmost", "rightmost", ON_THE_TABLE)]
        return _by_color(item.id, objects) + _fitting(others, item, objects)

    free = _free(objects)
    known = {item.id: called(item) for item in free}
    for arm, source in product(_ARMS, free):
        for name in known[source.id]:
            yield pick_up(arm, name)
            for other in free:
                flat = "ball" not in (source.category, other.category)
                if flat and source.category == "cylinder" and support_of(other, objects) is None:
                    yield Act("stack", arm, name, the(other.id))
                if source.category == "cylinder" and other.category == "ball":
                    yield from (Act("unstack", arm, name, the(other.id), side) for side in SIDES)
    for pair, arms in product(permutations(free, 2), permutations(_ARMS)):
        if pair[0].category == pair[1].category:
            for first, second in product(*(known[item.id] for item in pair)):
                yield InTurn(pick_up(arms[0], first), pick_up(arms[1], second))


def _by_color(name: str, objects: Objects) -> list[NounPhrase]:
    """The phrases that name an object by its colour, or as not the colour of its fellow."""
    noun = the(name.split("_")[1])
    negated = (noun.that_is_not(color) for color in COLORS)
    return [the(name), *(phrase for phrase in negated if refers_to(phrase, name, objects))]


def _conditions(objects: Objects) -> list[list[ThereIs | Is]]:
    """Conditions by kind. Each comes with its opposite, so its words never say if it holds."""
    full = ThereIs(the("object").that_is("in", the("bowl")))
    raised = ThereIs(the("cylinder").that_is_not(ON_THE_TABLE))
    compared: list[ThereIs | Is] = []
    for (first, second), side in product(permutations(objects, 2), SIDES[:2]):
        if first.category == second.category:
            with suppress(AmbiguityError):
                is_true(condition := Is(the(first.id), Trait(side, the(second.id))), objects)
                compared.append(condition)
    kinds: list[list[ThereIs | Is]] = [[one, replace(one, negated=True)] for one in (full, raised)]
    return [*kinds, compared] if compared else kinds
