"""What deployments, trials and collections all wait for."""

from instructmove_ros.data.recording.recorder import RECORDER_LAG
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot

_HANDS_CLEAR = 0.2  # Metres above the table.


def recorder_behind(recorded: int, stamp: int) -> str | None:
    """Why an episode cannot begin at `stamp`. `recorded` is the recorder's progress, or zero."""
    if recorded and stamp - recorded <= RECORDER_LAG:
        return None
    return "waiting for the recorder to hear every arm and camera"


def has_low_hand(robot: Robot, state: Array) -> bool:
    """Whether the objects of a new simulated scene could appear inside a hand."""
    heights = (arm.grasp_frame(state[arm.span])[2, 3] for arm in robot.arms.values())
    return min(heights) < _HANDS_CLEAR
