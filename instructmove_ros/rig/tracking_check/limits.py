"""What the judge needs of tracking, as limits on a scene in which nothing moves."""

from instructmove_ros.tasks.judge.container_choice import REST
from instructmove_ros.tasks.judge.object_choice import REACH, TAKE, TAKE_TIME
from instructmove_ros.tasks.judge.occlusion import MAX_UNTRACKED_TIME

MOVE = TAKE
"""An object that rises this far in a hand has been taken."""
JITTER = REST / 2
"""RMS about an object's mean place. It rests only while two of its poses are within `REST`."""
GAP = MAX_UNTRACKED_TIME
"""Stages are unknown if an object goes untracked for longer."""
RATE = 1 / TAKE_TIME
"""Poses a second, below which a brief take can fall between two."""
NOISE = TAKE / 3
"""RMS. Three times this would look like a take."""
WARP = TAKE / 2
"""From a plane. Two places on the table then differ by a take at most."""
OFFSET = REACH
"""Of that plane from z = 0. A hand that is further from an object has not reached it."""

# The judge sets no limit on these shares.
HOLES = 0.5
"""Of an object. The shadows of its own edges can take nearly this much of a small one."""
NO_DEPTH = 0.9
"""Of an object. It may be found by its colour, but cannot be followed."""
TABLE_HOLES = 1 / 3
DROPPED = 0.1
