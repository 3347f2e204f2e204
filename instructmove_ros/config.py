"""The rig's configuration file. `config/rig.yaml` lists every key with its default."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.section import Section

MAX_CONFIG_BYTES = 100_000
MAX_DEPTH = 8
PIXEL_RANGE = (16, 2048)


class Simulation(Section):
    quality: Annotated[Literal["fast", "shadowed"], BeforeValidator(lambda x: str(x).lower())] = (
        "fast"
    )
    vendor_meshes: Path | None = None


class Config(Section):
    format: Literal[1] = 1
    limits: Limits = Limits()
    simulation: Simulation = Simulation()


def load_config(path: Path | None) -> Config:
    """Keys may be in any letter case, with spaces or hyphens for underscores."""
    if path is None:
        return Config()
    with path.open("rb") as file:
        text = file.read(MAX_CONFIG_BYTES + 1)
    if len(text) > MAX_CONFIG_BYTES:
        raise InstructMoveError(f"{path}: a config may be {MAX_CONFIG_BYTES:,} bytes at most")
    try:
        data = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        problem = " ".join(line for line in str(error).splitlines() if not line.startswith(" "))
        mark = getattr(error, "problem_mark", None)
        raise InstructMoveError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}"
        ) from None
    if not isinstance(data, dict | None):
        raise InstructMoveError(f"{path}: expected lines of the form 'key: value'")
    config = Config.checked(data or {}, str(path))
    if meshes := config.simulation.vendor_meshes:
        meshes = (path.parent / meshes.expanduser()).resolve()
        simulation = config.simulation.model_copy(update={"vendor_meshes": meshes})
        config = config.model_copy(update={"simulation": simulation})
    return config


def parse_resolution(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX\u00d7*,]\s*(\d{1,5})\s*", text)
    low, high = PIXEL_RANGE
    if not match or not all(low <= int(side) <= high for side in match.groups()):
        raise InstructMoveError(
            f"resolution {text!r} must be WIDTHxHEIGHT, each from {low} to {high}, such as 640x480"
        )
    return int(match[1]), int(match[2])


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which YAML would let silently replace a safety limit."""

    _depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._depth += 1
        if self._depth > MAX_DEPTH or self.check_event(yaml.AliasEvent):
            problem = f"aliases, and nesting deeper than {MAX_DEPTH}, are not allowed"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:  # noqa: FBT001, FBT002
        mapping = {}
        for key_node, value_node in node.value:
            key = re.sub(r"[ -]", "_", str(key_node.value).lower())
            if key in mapping:
                raise yaml.MarkedYAMLError(
                    problem=f"{key} is set twice", problem_mark=key_node.start_mark
                )
            value = self.construct_object(value_node, deep=True)
            # As text, `yes` can still be a switch but no longer the number 1.
            mapping[key] = value_node.value if isinstance(value, bool) else value
        return mapping
