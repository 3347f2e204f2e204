"""The judge's input: where the hands and the objects are at one instant."""

from dataclasses import dataclass

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

PICK_STAGES = ("reach_pick", "lift_pick")
PLACE_STAGES = (*PICK_STAGES, "reach_place", "place")


@dataclass(frozen=True, eq=False)
class HandState:
    """One gripper's pose and opening, in metres."""

    frame: Array  # (4, 4), between the finger pads, with +z along the fingers.
    wrist: Array  # (3,), the end link's centre of mass, which the paper measures from.
    opening: float
    max_opening: float


@dataclass(frozen=True, eq=False)
class WorldState:
    """All that the judge is told about one instant."""

    time: float  # Seconds since the trial began.
    hands: tuple[HandState, ...]
    objects: dict[str, Array]  # World frames (4, 4) by id, for the objects that are being tracked.
    warnings: tuple[str, ...] = ()


def world_state_of(robot: Robot, snapshot: Snapshot, start: int) -> WorldState:
    """The world state of a snapshot, in a trial that began at the stamp `start`."""
    hands = []
    for arm in robot.arms.values():
        configuration = snapshot.state[arm.span]
        frame = arm.grasp_frame(configuration)
        wrist = frame[:3, 3] + (arm.mass_offset - arm.pad_offset) * frame[:3, 2]
        hands.append(HandState(frame, wrist, float(configuration[-1]), arm.max_opening))
    objects = {name: pose.matrix for name, pose in snapshot.objects.items()}
    time = (snapshot.stamp - start) / NANOSECONDS
    return WorldState(time, tuple(hands), objects, snapshot.warnings)
