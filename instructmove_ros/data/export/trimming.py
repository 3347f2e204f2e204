"""Cuts the idle start and end off an episode, since they teach a policy to stay put."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from instructmove_ros.data.export.alignment import AlignedRows
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS

_BEFORE = 0.3  # Seconds kept before the first motion is certain, which covers its slow start.
_AFTER = 0.9  # And after the last. The judge wants a last stage to last, so a policy must hold.
_SMOOTHING, _SPAN = 0.15, 0.5  # Seconds.
# Radians, or shares of a gripper's travel. Noise and a hand's tremor stay under the first within
# `_SPAN`, and a hand that drifts while it waits stays under the second.
_STEP, _DRIFT = 0.02, 0.06


def trimmed(rows: AlignedRows, robot: Robot, rate: int) -> AlignedRows:
    """Pauses in between stay. Of an episode without motion, only the margins are left."""
    scale = np.ones(len(robot.home))
    for arm in robot.arms.values():
        scale[arm.span.stop - 1] = 1 / arm.max_opening
    positions = np.hstack([rows.state * scale, rows.action * scale])
    size = 2 * round(_SMOOTHING * rate / 2) + 1
    positions = median_filter(positions, (size, 1), mode="mirror")
    count, before, after = len(positions), round(_BEFORE * rate), round(_AFTER * rate)
    lead, tail = _idle_rows(positions, rate), _idle_rows(positions[::-1], rate)
    if count in (lead, tail):
        first, end = 0, before + after
    else:
        # Motion that is over within `_SPAN` may be certain only after it has all but ended.
        began, ended = sorted((lead, count - tail))
        first, end = max(began - max(before, 1), 0), ended + after
    kept = slice(first, max(end, first + 2))
    return replace(
        rows,
        start=rows.start + round(first * NANOSECONDS / rate),
        state=rows.state[kept],
        velocity=rows.velocity[kept],
        action=rows.action[kept],
        frames={view: shown[kept] for view, shown in rows.frames.items()},
        idle=count - len(rows.state[kept]),
    )


def _idle_rows(positions: Array, rate: int) -> int:
    """How many come before the first that shows motion."""
    earlier = np.maximum(np.arange(len(positions)) - max(round(_SPAN * rate), 1), 0)
    moving = np.abs(positions - positions[earlier]) > _STEP
    moving |= np.abs(positions - positions[0]) > _DRIFT
    return int(np.append(moving.any(axis=1), True).argmax())
