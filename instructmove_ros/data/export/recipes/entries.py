"""The robot and the dataset, in the terms that the trainers ask for."""

import hashlib
import json
from typing import Any, NamedTuple

import numpy as np

from instructmove_ros.data.images import MOSAIC_SIZE
from instructmove_ros.data.manifest import CAMERA_KEYS, Manifest
from instructmove_ros.data.ranges import widened
from instructmove_ros.robot.embodiment import Robot, load_robot

STEPS = 5000  # The InstructMove paper's fine-tuning budget.
SAVE_EVERY = 1000  # Steps. The last checkpoint is not always the best.
CAMERAS = tuple(dict.fromkeys(CAMERA_KEYS.values()))
LANGUAGE_KEY = "annotation.human.task_description"
_MOTUS_NARROWEST = 0.01


class JointGroup(NamedTuple):
    """A half-open slice of a state or an action."""

    name: str
    start: int
    end: int
    relative: bool
    """Joints are learnt as offsets from the state, and grippers as they are."""


def groups(robot: Robot) -> list[JointGroup]:
    found = []
    for arm in robot.arms.values():
        prefix = f"{arm.name}_" if len(robot.arms) > 1 else ""
        gripper = arm.span.stop - 1
        found.append(JointGroup(f"{prefix}arm", arm.span.start, gripper, relative=True))
        found.append(JointGroup(f"{prefix}gripper", gripper, arm.span.stop, relative=False))
    return found


def groot_modality(robot: Robot) -> dict[str, Any]:
    slices = {group.name: {"start": group.start, "end": group.end} for group in groups(robot)}
    return {
        "state": slices,
        "action": slices,
        "video": {camera: {"original_key": f"observation.images.{camera}"} for camera in CAMERAS},
        "annotation": {LANGUAGE_KEY.removeprefix("annotation."): {"original_key": LANGUAGE_KEY}},
    }


def motus_entries(manifest: Manifest) -> dict[str, Any]:
    """Changes to Motus's training config, and the entry for its file of statistics."""
    statistics = _motus_range(manifest)
    size = len(statistics["min"])
    # Named by its content, so that no other export can replace it under a trained checkpoint.
    key = "instructmove_" + hashlib.sha256(json.dumps(statistics).encode()).hexdigest()[:12]
    common = {
        "action_dim": size,
        "state_dim": size,
        "video_width": MOSAIC_SIZE[0],
        "video_height": MOSAIC_SIZE[1],
        # 48 actions, one for each frame.
        "num_video_frames": 8,
        "video_action_freq_ratio": 6,
        "global_downsample_rate": 1,
    }
    dataset = {
        "type": "lerobot",
        "task_mode": "single",
        "max_episodes": None,
        "params": {"embodiment_type": key},
    }
    return {
        "format": 1,
        "config": {"common": common, "dataset": dataset, "training": {"max_steps": STEPS}},
        "statistics": {key: statistics},
        "manifest": manifest.model_dump_json(),
    }


def _motus_range(manifest: Manifest) -> dict[str, list[float]]:
    """Motus scales states and actions by one range, so it covers both."""
    rows: Any = [
        row for span in (manifest.state, manifest.action) if span for row in (span.low, span.high)
    ]
    if not rows:
        arms = load_robot(manifest.robot).arms.values()
        rows = manifest.to_policy(np.hstack([(arm.lower, arm.upper) for arm in arms]))
    low, high = widened(np.min(rows, axis=0), np.max(rows, axis=0), _MOTUS_NARROWEST)
    return {"min": low.tolist(), "max": high.tolist()}
