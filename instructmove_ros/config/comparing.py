"""Compares stored configurations by what they do."""

import re
from typing import Any

from instructmove_ros.backends import Backend

_IDLE = re.compile(
    r"cameras\.compress_depth|simulation\.(planner|camera_rate)|.*poses\.(residual|scenery\.folder)"
)
"""Keys that change no result, or only through another key. A scenery is known by its digest."""


def changed_keys(old: dict[str, Any], new: dict[str, Any], backend: Backend) -> list[str]:
    """The keys, such as `poses.overhead.position`, that can make two runs on a backend differ."""
    unused = {
        "simulation": not backend.simulates_objects,
        "emulation": not backend.emulates_devices,
        "simulation.sensors": backend.has_drivers,  # Emulated cameras always have their errors.
    }
    first, second = _flattened(old), _flattened(new)
    changed = [
        key
        for key in first | second
        if first.get(key) != second.get(key)
        and not (_IDLE.fullmatch(key) or unused.get(key) or unused.get(key.partition(".")[0]))
    ]
    # It comes first, since the delays that are in force follow from it.
    return sorted(changed, key=lambda key: key != "simulation.sensors")


def _flattened(section: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in section.items():
        is_section = isinstance(value, dict)
        found |= _flattened(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return found
