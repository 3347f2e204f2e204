"""Reads YAML as people type it: keys in any letter case, with spaces or hyphens in them."""

import re
from pathlib import Path
from typing import Any

import yaml

from instructmove_ros.errors import InstructMoveError

MAX_CONFIG_BYTES = 100_000
MAX_DEPTH = 8


def read_yaml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        text = file.read(MAX_CONFIG_BYTES + 1)
    if len(text) > MAX_CONFIG_BYTES:
        raise InstructMoveError(f"{path}: a config may be {MAX_CONFIG_BYTES:,} bytes at most")
    try:
        # Text copied from a web page has no-break spaces.
        data = yaml.load(text.replace("\u00a0".encode(), b" "), _Loader)
    except yaml.YAMLError as error:
        problem = " ".join(line for line in str(error).splitlines() if not line.startswith(" "))
        mark = getattr(error, "problem_mark", None)
        raise InstructMoveError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}"
        ) from None
    if not isinstance(data, dict | None):
        raise InstructMoveError(f"{path}: expected lines of the form 'key: value'")
    return data or {}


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
            # As text, `yes` cannot pass for 1, nor a serial number with a leading 0 for octal.
            as_text = isinstance(value, int) and key != "format"
            mapping[key] = value_node.value if as_text else value
        return mapping
