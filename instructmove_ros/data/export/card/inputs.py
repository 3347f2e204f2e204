"""The files that a card's commands read, with nothing in them that is private to the lab."""

import json
from pathlib import Path
from typing import Any

import yaml

from instructmove_ros.backends import Backend
from instructmove_ros.config import Config, load_config
from instructmove_ros.data.export.provenance import is_private
from instructmove_ros.data.export.recipes.quoting import code_span

FOLDER = "inputs"
"""Its name under an export's `meta/`, and where the commands look for a copy of it."""

_PRIVATE = {"operator", "interface", "buses", "serial", "topics", "device", "topic"}
"""The keys of a configuration that name the lab's devices and controls."""
_READ_BY_SUFFIX = (".yaml", ".yml", ".csv", ".tsv", ".json")


class Inputs:
    """Collects the files that go with a card, and names those that only the authors have."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        """Each one's text, by its path in the commands."""
        self._withheld: dict[object, str] = {}
        self.needs: list[str] = []
        """In Markdown, what the commands of the run in hand need besides."""

    def add(self, stem: str, suffix: str, text: str) -> str:
        """The path of a file with this text. Runs that have the same one share it."""
        prefix = f"{FOLDER}/{stem}-"
        alike = {known: path for path, known in self.files.items() if path.startswith(prefix)}
        path = alike.get(text, f"{prefix}{len(alike) + 1}{suffix}")
        self.files[path] = text
        return path

    def add_json(self, stem: str, data: object) -> str:
        return self.add(stem, ".json", json.dumps(data, indent=2) + "\n")

    def withhold(self, stem: str, path: Path, what: str) -> str:
        """The path at which to put one of the lab's files or folders, which is not copied."""
        place = f"{FOLDER}/own-{stem}-{len(self._withheld) + 1}"
        suffix = path.suffix if path.suffix in _READ_BY_SUFFIX else ""
        place = self._withheld.setdefault(path, place + suffix)
        name = "" if is_private(path) else f" {code_span(path.name)}"
        self.needs.append(f"{what}{name}, as {code_span(place)}")
        return place

    def add_rig(self, config: Config, backend: Backend) -> str | None:
        """The path of a configuration with all that is unusual in this one, if anything is."""
        usual = load_config(None, backend, robot=config.robot).model_dump(mode="json")
        own = _changes(config.model_dump(mode="json"), usual)
        if not backend.emulates_devices:
            own.pop("emulation", None)
        if not backend.simulates_objects:
            own.pop("simulation", None)
        if not own:
            return None
        rig = {"robot": config.robot} | self._without_paths(own, "rig")
        return self.add(
            "rig", ".yaml", yaml.safe_dump(rig, sort_keys=False, default_flow_style=None)
        )

    def _without_paths(self, value: Any, key: str) -> Any:
        if isinstance(value, dict):
            # A scenery is photographs of the whole room, and is known by its `folder`.
            return {
                k: self._without_paths(v, key if k == "folder" else k) for k, v in value.items()
            }
        if isinstance(value, str) and (path := Path(value)).is_absolute():
            return Path(self.withhold(key, path, f"the rig's {code_span(key)}")).name
        return value


def _changes(own: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for key, value in own.items():
        if isinstance(value, dict):
            value = _changes(value, usual.get(key) or {}) or None
        if key not in _PRIVATE and value not in (None, usual.get(key)):
            found[key] = value
    return found
