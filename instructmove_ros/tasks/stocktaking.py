"""What a lab's own objects are good for."""

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.asset import Asset
from instructmove_ros.planning.pinches import TIP_CLEARANCE
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.casting import can_hold
from instructmove_ros.tasks.scenes import Conditions

_THINNEST = 0.01  # Metres. At the overhead camera's range, depth noise hides anything flatter.


def hindrances(asset: Asset, robot: Robot) -> list[str]:
    """What stands in the way of picking the object up, or of tracking it."""
    found = []
    gripper = next(iter(robot.arms.values())).gripper
    if not asset.cavity and not can_hold(robot, asset):
        if asset.size[1] >= gripper.widest:
            found.append(f"too wide for the gripper, which takes {gripper.widest * 1000:.0f} mm")
        elif asset.size[2] <= TIP_CLEARANCE + gripper.pad / 2:
            found.append("too flat for the gripper")
        else:
            found.append("its twin has no sides that the gripper can hold")
    if not asset.marker and asset.size[2] < _THINNEST:
        found.append("too thin for depth; give it a marker")
    elif not asset.marker and asset.color == "transparent":
        found.append("depth passes through it; give it a marker")
    return found


def prospect(conditions: Conditions, task: str) -> str:
    """Whether the task's first seed gives a scene, or else what is lacking."""
    try:
        goals = len(conditions.spec_of(task, 0).candidates)
    except InstructMoveError as error:
        return f"no: {str(error).partition(': ')[2]}"
    return f"yes, with {goals} goals to choose from"
