"""Reads YAML as people type it: keys in any letter case, with spaces or hyphens in them."""

import re
from pathlib import Path
from typing import Any

import yaml

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import read_bounded
from instructmove_ros.utils.plain_yaml import PlainLoader, in_one_line

_MAX_BYTES = 100_000
_UNBUILDABLE = (ValueError, LookupError, TypeError, AttributeError)


def read_yaml(path: Path) -> dict[str, Any]:
    text = read_bounded(path, _MAX_BYTES)
    try:
        # Text copied from a web page has no-break spaces.
        data = yaml.load(text.replace("\u00a0".encode(), b" "), _Loader)
    except yaml.YAMLError as error:
        raise in_one_line(path, error) from None
    except _UNBUILDABLE:  # Under a key, the loader has named it. So this is no mapping.
        data = text
    if not isinstance(data, dict | None):
        raise InstructMoveError(f"{path}: expected lines of the form 'key: value'")
    return data or {}


class _Loader(PlainLoader):
    """Refuses a repeated key, which YAML would let silently replace a safety limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:  # noqa: FBT001, FBT002
        mapping = {}
        for key_node, value_node in node.value:
            key = re.sub(r"[ -]", "_", str(key_node.value).lower())
            if key in mapping:
                raise yaml.MarkedYAMLError(
                    problem=f"{key} is set twice", problem_mark=key_node.start_mark
                )
            try:
                value = self.construct_object(value_node, deep=True)
            except _UNBUILDABLE:
                # Such as 2026-13-45, which YAML takes for a date, or a number of 5,000 digits.
                raise yaml.MarkedYAMLError(
                    problem=f"{key} cannot be read; put it in quotes if it is text",
                    problem_mark=key_node.start_mark,
                ) from None
            # As text, `yes` cannot pass for 1, nor a serial number with a leading 0 for octal.
            as_text = isinstance(value, int) and key != "format"
            mapping[key] = value_node.value if as_text else value
        return mapping
