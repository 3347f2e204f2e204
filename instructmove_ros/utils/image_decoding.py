"""Decodes JPEG and PNG, and refuses a small file that claims to be a huge image."""

import re
import struct

import cv2
import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array

_MAX_SIDE = 4096

_JPEG_MARKER = re.compile(rb"\xff+([^\xff])(..)", re.DOTALL)
_JPEG_FRAMES = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}


def decode_image(data: Array, flags: int, what: str) -> Array:
    """Decode with `cv2.imdecode` and its `flags`. `what` begins the message of a refusal."""
    size = _header_size(data.tobytes())
    if size and max(size) > _MAX_SIDE:
        raise InstructMoveError(f"{what} with a side of over {_MAX_SIDE:,} pixels")
    pixels = cv2.imdecode(data, flags) if size else None
    if pixels is None:
        raise InstructMoveError(f"{what} that cannot be decoded")
    return np.asarray(pixels)


def _header_size(data: bytes) -> tuple[int, ...]:
    """The two sides in pixels, or () for another format. PyAV gives none for the largest sizes."""
    if data.startswith(b"\x89PNG") and len(data) >= 24:
        return struct.unpack_from(">II", data, 16)
    offset = 2
    while data.startswith(b"\xff\xd8") and (marker := _JPEG_MARKER.match(data, offset)):
        if marker[1][0] in _JPEG_FRAMES and len(data) >= marker.end() + 5:
            return struct.unpack_from(">xHH", data, marker.end())
        offset = marker.start(2) + int.from_bytes(marker[2])
    return ()
