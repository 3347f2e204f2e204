"""Tells the operator how to move each object to its place. Left is as in the page's image."""

import math
from collections.abc import Mapping, Sequence

from instructmove_ros.geometry import Pose
from instructmove_ros.rig.console.status import ObjectPlace
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.spec import SceneObject

_NEAR = 0.02  # Metres; what a hand manages by eye, and well inside the scenes' margins.
_TURN = math.radians(15)
_OBLONG = 1.25  # A footprint's length over its width, from which it has a direction.
_ROUND = ("sphere", "hemisphere", "ellipsoid", "cylinder", "cone", "disk", "ring")
_SQUARE = ("cube", "cuboid")

_Directions = tuple[tuple[str, str], tuple[str, str]]


def places_of(
    scene: Sequence[SceneObject], seen: Mapping[str, Pose], robot: Robot | None = None
) -> tuple[ObjectPlace, ...]:
    """Each object's place, with advice based on the pose at which it is `seen`."""
    directions = _directions(robot)
    return tuple(_place(item, seen.get(item.id), directions) for item in scene)


def name_of(item: SceneObject) -> str:
    return f"{item.color} {item.category}".removeprefix("unknown ")


def describe_place(item: SceneObject) -> str:
    """A line for a terminal, measured from the bases' midpoint. Left is the arms' own."""
    ahead, left, _ = (100 * metres for metres in item.position)
    return (
        f"  {name_of(item)} ({item.id}): "
        f"{ahead:.0f} cm ahead, {abs(left):.0f} cm {'left' if left > 0 else 'right'}, "
        f"its length {math.degrees(item.yaw) % 180:.0f} degrees anticlockwise from ahead"
    )


def _directions(robot: Robot | None) -> _Directions:
    """The words for -x, +x, -y and +y. A camera that faces the arms has +y on its right."""
    fixed = [camera for camera in robot.cameras.values() if camera.arm is None] if robot else []
    is_facing = bool(fixed) and fixed[0].mount.matrix[1, 0] > 0
    arms = "arm" if robot and len(robot.arms) == 1 else "arms"
    sides = ("left", "right") if is_facing else ("right", "left")
    return (f"towards the {arms}", f"away from the {arms}"), sides


def _place(item: SceneObject, pose: Pose | None, directions: _Directions) -> ObjectPlace:
    advice = "missing" if pose is None else ", and ".join(_corrections(item, pose, directions))
    return ObjectPlace(
        name=name_of(item),
        color=item.color,
        position=item.position,
        size=item.size,
        yaw=item.yaw,
        round=item.shape in _ROUND and not _is_oblong(item),
        advice=advice or "in place",
        in_place=not advice,
        seen=tuple(pose.position.round(3)) if pose and advice else None,
    )


def _corrections(item: SceneObject, pose: Pose, directions: _Directions) -> list[str]:
    *offset, rise = item.position - pose.position
    corrections = []
    if math.hypot(*offset) > _NEAR:
        moves = [
            f"{abs(metres) * 100:.0f} cm {positive if metres > 0 else negative}"
            for metres, (negative, positive) in zip(offset, directions, strict=True)
            if abs(metres) >= _NEAR / 2
        ]
        corrections.append(f"move it {' and '.join(reversed(moves))}")
    if abs(rise) > _NEAR:
        height = "low" if rise > 0 else "high"
        corrections.append(f"stand it as drawn ({abs(rise) * 100:.0f} cm too {height})")
    elif abs(turn := _turn(item, pose)) > _TURN:
        sense = "anticlockwise" if turn > 0 else "clockwise"
        corrections.append(f"turn it {5 * round(abs(math.degrees(turn)) / 5)}\u00b0 {sense}")
    return corrections


def _is_oblong(item: SceneObject) -> bool:
    return max(item.size[:2]) >= _OBLONG * min(item.size[:2])


def _turn(item: SceneObject, pose: Pose) -> float:
    """The least turn, in radians, that lines up its footprint, whose two ends look the same."""
    if not _is_oblong(item) and item.shape not in _SQUARE:
        return 0
    yaw = math.atan2(pose.matrix[1, 0], pose.matrix[0, 0])
    return math.remainder(item.yaw - yaw, math.pi if _is_oblong(item) else math.pi / 2)
