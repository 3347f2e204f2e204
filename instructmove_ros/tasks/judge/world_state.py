"""All that the judge is told about one instant."""

from dataclasses import dataclass

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

PICK_STAGES = ("reach_pick", "lift_pick")
PLACE_STAGES = (*PICK_STAGES, "reach_place", "place")


@dataclass(frozen=True, eq=False)
class HandState:
    frame: Array
    """Between the finger pads, with +z along the fingers."""
    wrist: Array
    """The end link's centre of mass, which the paper measures from."""
    opening: float
    max_opening: float


@dataclass(frozen=True, eq=False)
class WorldState:
    time: float
    """Seconds since the trial began."""
    hands: tuple[HandState, ...]
    objects: dict[str, Array]
    """World frames by id, for the objects that are being tracked."""
    warnings: tuple[str, ...] = ()


def moment_of(robot: Robot, snapshot: Snapshot, start: int) -> WorldState:
    hands = []
    for arm in robot.arms.values():
        configuration = snapshot.state[arm.span]
        frame = arm.grasp_frame(configuration)
        wrist = frame[:3, 3] + (arm.mass_offset - arm.pad_offset) * frame[:3, 2]
        hands.append(HandState(frame, wrist, float(configuration[-1]), arm.max_opening))
    objects = {name: pose.matrix for name, pose in snapshot.objects.items()}
    return WorldState(
        (snapshot.stamp - start) / NANOSECONDS, tuple(hands), objects, snapshot.warnings
    )
