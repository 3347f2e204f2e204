"""What is sent to the page: its text as JSON, and its images as JPEG."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import cv2

from instructmove_ros.config import OperatorConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.rig.console.overlay import Overlay
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.health import STALE, Health

DRIVE_KEYS = tuple("wasdqeikjluozx12")
"""Named for where they are on a US keyboard."""

_MAX_WIDTH = 640
_JPEG_QUALITY = 75


@dataclass(frozen=True)
class PageView:
    """Everything that the page shows but the images."""

    status: PageStatus | None = None
    """None while no collection, deployment or evaluation is running."""
    health: Mapping[str, Health] = field(default_factory=dict)
    holding: str | None = None
    """Why the arms take no commands, if they do not."""
    overlay: Overlay | None = None
    """The camera to draw the status's places for, once its pose and intrinsics have arrived."""

    def as_json(self, cameras: Sequence[str], operator: OperatorConfig) -> str:
        health = [
            {"name": name, "level": min(h.level, STALE), "summary": h.summary}
            for name, h in self.health.items()
        ]
        shortcuts = {
            "next": operator.next_keys,
            "redo": operator.redo_keys,
            "discard": operator.discard_keys,
        }
        places = self.status.places if self.status else ()
        return json.dumps(
            {
                "status": self.status.model_dump() if self.status else None,
                "health": health,
                "holding": self.holding,
                "cameras": cameras,
                "overlay": self.overlay.drawing(places) if self.overlay and places else None,
                "shortcuts": shortcuts,
                "drive_keys": DRIVE_KEYS,
            }
        )


def as_jpeg(pixels: Array) -> bytes:
    """Encodes an RGB image of any size, shrunk if it is wide."""
    if pixels.ndim != 3 or not pixels.size:
        raise InstructMoveError("it is not a colour image")
    height, width = pixels.shape[:2]
    if width > _MAX_WIDTH:
        size = _MAX_WIDTH, max(round(height * _MAX_WIDTH / width), 1)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
