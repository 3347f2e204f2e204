"""The arguments of the commands that made a dataset, from what was stored of them.

Every stored setting becomes the option of its name, so a new one is never missed.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from instructmove_ros.backends import Backend
from instructmove_ros.config import Config
from instructmove_ros.data.export.card.inputs import Inputs
from instructmove_ros.data.export.recipes.quoting import code_span, shell_word
from instructmove_ros.data.images import policy_size
from instructmove_ros.data.inventory_copies import inventory_as_yaml
from instructmove_ros.objects.inventory.matching import ANY_SPLIT
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.tasks.wording.model import Wording
from instructmove_ros.tasks.workspace import workspace_of

Arguments = dict[str, str | bool]
"""By an option's name, its value as it is typed, or True for a flag."""

NOT_OPTIONS = {
    *("format", "mode", "versions", "library", "code", "workspace", "image_size"),
    *("backend", "tracking", "policy", "name", "options", "baseline", "record", "language"),
    *("plan", "policies", "backends", "trials", "robofollow_time_limit"),
}
"""The keys of `run.json` that other keys decide, or that only an evaluation can set."""
_BEFORE_IT_WAS_STORED = {"motion": "plain"}
_WIDTH = 100


def typed(values: Mapping[str, Any], inputs: Inputs) -> Arguments:
    """The values that are set, as options."""
    found: Arguments = {}
    for key, value in values.items():
        if value not in (None, "", (), [], {}) and value is not False:
            found[key] = value is True or _text(key, value, inputs)
    return found


def run_arguments(folder: Path, stored: Mapping[str, Any], inputs: Inputs) -> Arguments:
    """The options that give the scenes and demonstrations of a run with these settings."""
    own = {key: value for key, value in stored.items() if key not in NOT_OPTIONS}
    values = {"task": own.pop("tasks", None)} | own
    if stored.get("robofollow_time_limit"):  # No limit was typed, so each task has its own.
        values.pop("time_limit", None)
    if "objects" in values:
        values["objects"] = list(_objects(folder, stored, inputs))
    values.pop("config", None)
    if stored["mode"] == "demonstrations":
        values |= {key: was for key, was in _BEFORE_IT_WAS_STORED.items() if key not in values}
        values |= _drawing(stored, inputs)
    for module, digest in dict(stored.get("code") or {}).items():
        inputs.needs.append(f"the code of {code_span(module)}, whose digest is {code_span(digest)}")
    return typed(values, inputs)


def has_its_scenes(stored: Mapping[str, Any]) -> bool:
    """Whether a generated run's configuration leads to the layouts that the run had."""
    return any(_is_laid_out_for(stored, size) for size in (stored.get("resolution"), None))


def command(words: list[str], arguments: Arguments, *last: str) -> str:
    """A shell command, on as many lines as it needs. Each of `last` is quoted already."""
    parts = [" ".join(map(shell_word, words))]
    for key, value in arguments.items():
        flag = shell_word(f"--{key.replace('_', '-')}")
        parts.append(flag if value is True else f"{flag} {shell_word(str(value))}")
    return wrapped([*parts, *last])


def wrapped(parts: list[str]) -> str:
    lines = parts[:1]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) < _WIDTH:
            lines[-1] += f" {part}"
        else:
            lines.append(f"    {part}")
    return " \\\n".join(lines)


def _text(key: str, value: Any, inputs: Inputs) -> str:
    if key in ("size", "resolution"):
        return "{}x{}".format(*value)
    if isinstance(value, list | tuple):
        return ",".join(_text(key, each, inputs) for each in value)
    if key == "wording" and not isinstance(value, str):
        return inputs.add(key, ".yaml", Wording.model_validate(value).as_yaml())
    if isinstance(value, dict):
        return inputs.add_json(key, value)
    if isinstance(value, str | Path) and Path(value).is_absolute():
        return inputs.withhold(key, Path(value), f"the {key}")
    return str(value)


def _objects(folder: Path, stored: Mapping[str, Any], inputs: Inputs) -> Iterator[str]:
    for number, source in enumerate(map(str, stored["objects"]), 1):
        if text := inventory_as_yaml(folder, stored, number):
            path = inputs.add("objects", ".yaml", text)
            yield path + ANY_SPLIT if source.endswith(ANY_SPLIT) else path
        else:
            yield source


def _drawing(stored: Mapping[str, Any], inputs: Inputs) -> dict[str, Any]:
    """The options for a run's pictures. Its rig's file leaves out what they say."""
    config = Config.checked(stored.get("config") or {}, "config")
    usual = {
        "simulation": config.simulation.model_copy(update={"quality": Config().simulation.quality}),
        "cameras": config.cameras.model_copy(update={"rate": CONTROL_RATE}),
    }
    size = stored.get("resolution")
    # The default size is rounded, so typing it would lay the scenes out for a slightly other view.
    is_default = size == list(policy_size(config.cameras.resolution))
    size = None if is_default and not _is_laid_out_for(stored, size) else size
    return {
        "resolution": size,
        "quality": config.simulation.quality,
        "camera_rate": config.cameras.rate if config.cameras.rate < CONTROL_RATE else None,
        "config": inputs.add_rig(config.model_copy(update=usual), Backend.SIM),
    }


def _is_laid_out_for(stored: Mapping[str, Any], size: list[int] | None) -> bool:
    config = Config.checked(stored.get("config") or {}, "config")
    workspace = workspace_of(config, (size[0], size[1]) if size else None)
    return stored.get("workspace") == (workspace and workspace.model_dump(mode="json"))
