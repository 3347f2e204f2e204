"""Scene 3: carrying a slab over one of two others, and turning it."""

from dataclasses import replace
from itertools import product

from instructmove_ros.tasks.robofollow.grounding import YAWS, goal_of
from instructmove_ros.tasks.robofollow.meaning import Act, Facing, Route, the
from instructmove_ros.tasks.robofollow.task import Levels, Phrasing, SceneLayout, Slot, Task, tasks
from instructmove_ros.tasks.robofollow.wording import Style

_RED, _GREEN, _YELLOW, _BLUE = "red_slab", "green_slab", "yellow_slab", "blue_slab"

_TRAINING = SceneLayout(
    "3.0",
    (
        *(Slot(x, y) for y in (0.05, -0.05) for x in (0.19, 0.27)),
        Slot(0.23, 0.15),
        Slot(0.23, -0.15),
    ),
    (_RED, _GREEN, _YELLOW, _BLUE, "green_square", "blue_square"),
    {"slab": 56, "square": 70},
)


def levels() -> Levels:
    trained = _rightwards([_RED, _GREEN], [_YELLOW, _BLUE])
    trained += _leftwards([_BLUE, _YELLOW], [_RED, _GREEN])
    moved = {
        _TRAINING.swapped("3.1", (_RED, _GREEN)): trained,
        _TRAINING.swapped("3.2", (_YELLOW, _BLUE)): trained,
        _TRAINING.swapped("3.3", (_RED, _YELLOW)): _rightwards([_GREEN], [_BLUE])
        + _leftwards([_BLUE], [_GREEN]),
        _TRAINING.swapped("3.4", (_GREEN, _BLUE)): _rightwards([_RED], [_YELLOW])
        + _leftwards([_YELLOW], [_RED]),
    }
    both = {layout: acts for layout, acts in moved.items() if layout.name != "3.2"}
    return (
        tasks(_TRAINING, trained),
        [task for layout, acts in moved.items() for task in tasks(layout, acts)],
        _reworded(_TRAINING, trained),
        [task for layout, acts in both.items() for task in _reworded(layout, acts)],
    )


def _rightwards(sources: list[str], crossed: list[str]) -> list[Act]:
    facings = Facing("short", "front"), Facing("long", "front")
    return [
        Act("carry", "right", the(source), the("blue square"), None, Route("over", the(slab)), way)
        for source, slab, way in product(sources, crossed, facings)
    ]


def _leftwards(sources: list[str], avoided: list[str]) -> list[Act]:
    facings = Facing("short", "right"), Facing("long", "right")
    return [
        Act("carry", "left", the(source), the("green square"), None, Route("avoid", the(slab)), way)
        for source, slab, way in product(sources, avoided, facings)
    ]


def _reworded(layout: SceneLayout, acts: list[Act]) -> list[Task]:
    return [
        Task(layout, (Phrasing(_the_other_way_round(act, layout), Style(0, route, facing)),))
        for act, route, facing in product(acts, (0, 1), (0, 1))
    ]


def _the_other_way_round(act: Act, layout: SceneLayout) -> Act:
    """The same goal, by the other slab on the way and by the other side."""
    (step,) = goal_of(act, layout.nominal).steps
    if act.arm == "right":
        route, facing = Route("avoid", the(str(step.avoid))), "right"
    else:
        route, facing = Route("over", the(str(step.over))), "front"
    (turned,) = (way for way, yaw in YAWS.items() if yaw == step.yaw and way.towards == facing)
    return replace(act, route=route, facing=turned)
