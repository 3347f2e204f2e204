"""The judge's input: where the hands and the objects are at one instant."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

CHOICE_STAGE = "reach_pick"
PICK_STAGES = (CHOICE_STAGE, "lift_pick")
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
    return world_states_of(robot, [snapshot], start)[0]


def world_states_of(robot: Robot, snapshots: Sequence[Snapshot], start: int) -> list[WorldState]:
    """The same for one or more snapshots, which take hardly longer together than one alone."""
    states = np.array([snapshot.state for snapshot in snapshots])
    by_arm = [_hand_states(arm, states[:, arm.span]) for arm in robot.arms.values()]
    worlds = []
    for snapshot, hands in zip(snapshots, zip(*by_arm, strict=True), strict=True):
        objects = {name: pose.matrix for name, pose in snapshot.objects.items()}
        time = (snapshot.stamp - start) / NANOSECONDS
        worlds.append(WorldState(time, hands, objects, snapshot.warnings))
    return worlds


def _hand_states(arm: Arm, configurations: Array) -> list[HandState]:
    frames = arm.grasp_frame(configurations)
    wrists = frames[:, :3, 3] + (arm.mass_offset - arm.pad_offset) * frames[:, :3, 2]
    rows = zip(frames, wrists, configurations[:, -1].tolist(), strict=True)
    return [HandState(frame, wrist, opening, arm.max_opening) for frame, wrist, opening in rows]
