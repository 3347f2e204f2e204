"""What datasets and policy servers call each camera."""

from collections.abc import Collection, Mapping
from functools import cache

import numpy as np

from instructmove_ros.data.images import mosaic
from instructmove_ros.geometry import Array
from instructmove_ros.robot.catalog import load_robot

ALOHA_KEYS = ("cam_high", "cam_left_wrist", "cam_right_wrist")
"""The names that trainers know, which datasets therefore use for every robot."""
MOSAIC_KEY = "cam_concatenated"
DEPTHS = "observation.depths."
"""What comes before a camera's key in the name of a LeRobot dataset's depth video."""
_ROBOORCHARD = {"overhead": "static", "left_wrist": "left_hand", "right_wrist": "right_hand"}


def camera_key(robot: str, camera: str) -> str:
    """A camera's key in a dataset. It does not depend on which other cameras a rig has."""
    key = f"cam_{camera}"
    is_taken = key in (*ALOHA_KEYS, MOSAIC_KEY)
    return _aloha_keys(robot).get(camera) or (f"{key}_added" if is_taken else key)


def roboorchard_key(camera: str) -> str:
    """A camera's name in RoboOrchardSim's recordings and its GR00T policies."""
    return f"{_ROBOORCHARD.get(camera, camera)}_camera"


def mosaic_of(images: Mapping[str, Array]) -> Array:
    """Motus's one frame, from images by key. A tile that no camera fills is black."""
    tiles = {slot: images[key] for slot, key in aloha_slots(images).items()}
    black = np.zeros_like(next(iter(tiles.values())))
    return mosaic(*(tiles.get(slot, black) for slot in ALOHA_KEYS))


def aloha_slots(keys: Collection[str]) -> dict[str, str]:
    """For a model that takes ALOHA's three images: the key that fills each, where one does.

    Added cameras take the places of those that are left out, in alphabetical order.
    """
    added = sorted(set(keys) - {*ALOHA_KEYS, MOSAIC_KEY})
    return {
        slot: slot if slot in keys else added.pop(0) for slot in ALOHA_KEYS if slot in keys or added
    }


@cache
def _aloha_keys(robot: str) -> dict[str, str]:
    """The first fixed camera is the high one. Wrists follow, and then the other fixed cameras."""
    cameras = load_robot(robot).cameras.values()
    fixed = [camera.name for camera in cameras if camera.arm is None]
    others = [camera.name for camera in cameras if camera.arm] + fixed[1:]
    return dict(zip(fixed[:1], ALOHA_KEYS, strict=False)) | dict(
        zip(others, ALOHA_KEYS[1:], strict=False)
    )
