"""The list that RoboOrchardSim's `render_instructions_from_mcaps` returns, saved as JSON."""

import json
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.typed_text import checked_instruction
from instructmove_ros.utils.files import read_bounded

_MAX_BYTES = 200_000_000  # A million entries.
_KEYS = ("mcap_path", "instruction")
_FORM = '{"mcap_path": PATH, "instruction": TEXT}'


def read_instructions(file: Path) -> dict[Path, str]:
    """The instructions in the file, by the absolute path of their recording."""
    listed = read_bounded(file, _MAX_BYTES)
    try:
        entries = json.loads(listed)
    except (ValueError, RecursionError) as error:
        raise InstructMoveError(f"{file} is not JSON ({error}); save a list of {_FORM}") from None
    if not isinstance(entries, list):
        raise InstructMoveError(f"{file} must be a JSON list of {_FORM}")
    found: dict[Path, str] = {}
    for number, entry in enumerate(entries, 1):
        try:
            path, text = _read_entry(entry, file.parent)
            if found.setdefault(path, text) != text:
                raise InstructMoveError(f"{path} already has another instruction; keep one")
        except ValueError as error:
            raise InstructMoveError(f"{file}, entry {number}: {error}") from None
    return found


def _read_entry(entry: object, folder: Path) -> tuple[Path, str]:
    fields = entry if isinstance(entry, dict) else {}
    for key in _KEYS:
        if not isinstance(fields.get(key), str):
            raise InstructMoveError(f"it has no text as its {key}; write {_FORM}")
    name, text = (fields[key] for key in _KEYS)
    return (folder / name.strip()).resolve(), checked_instruction(text)
