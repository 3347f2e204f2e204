"""The one loader for YAML that users write: as plain data, or as nodes that know their lines.

It refuses aliases and bounds nesting and size, so no file can expand or take long to read.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import read_bounded

_MAX_BYTES = 100_000
_MAX_DEPTH = 8
_MAX_KEYS = 256
_MAX_VALUES = 100_000  # PyYAML reads about 60,000 a second, and 2 MB can hold a million.
_NO_BREAK_SPACE = "\u00a0"  # Text copied from a web page has them.
_CONSTRUCTOR_ERRORS = (ValueError, LookupError, TypeError, AttributeError)


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a file of settings. Keys come back in lower case, with `_` for a space or a hyphen."""
    text = read_bounded(path, _MAX_BYTES)
    try:
        data = yaml.load(text.replace(_NO_BREAK_SPACE.encode(), b" "), _Loader)
    except yaml.YAMLError as error:
        raise _user_error(path, error) from None
    except _CONSTRUCTOR_ERRORS:  # The loader reports those under a key, so this is no mapping.
        data = text
    if not isinstance(data, dict | None):
        raise InstructMoveError(f"{path}: expected lines of the form 'key: value'")
    return data or {}


@contextmanager
def yaml_nodes(path: Path, text: str) -> Iterator[yaml.Node | None]:
    """Parse a file's text to its root node. Errors raised inside the block name the file.

    In nodes, digits and `on` stay text, and a repeated key is not lost.
    """
    try:
        yield yaml.compose(text.replace(_NO_BREAK_SPACE, " "), _Loader)
    except (yaml.YAMLError, InstructMoveError) as error:
        raise _user_error(path, error) from None


def node_items(node: yaml.Node | None, key_of: Callable[[str], str]) -> list[tuple[str, yaml.Node]]:
    """The keys and values of a mapping node, with each key normalised by `key_of`."""
    if not isinstance(node, yaml.MappingNode) or not all(
        isinstance(key, yaml.ScalarNode) for key, _ in node.value
    ):
        raise error_at(node, "expected 'key: value'")
    if len(node.value) > _MAX_KEYS:
        raise error_at(node, f"there are over {_MAX_KEYS} keys; remove some")
    return [(key_of(key.value), value) for key, value in node.value]


def error_at(node: yaml.Node | None, problem: str) -> yaml.YAMLError:
    """An error that will be reported with the node's line."""
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark if node else None)


def _user_error(path: Path, error: Exception) -> InstructMoveError:
    problem = " ".join(line for line in str(error).splitlines() if not line.startswith(" "))
    mark = getattr(error, "problem_mark", None)
    return InstructMoveError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}")


class _Loader(yaml.SafeLoader):
    _depth = _values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._depth += 1
        if self._depth > _MAX_DEPTH or self.check_event(yaml.AliasEvent):
            problem = f"aliases, and nesting deeper than {_MAX_DEPTH}, are not allowed"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        self._values += 1
        if self._values > _MAX_VALUES:
            problem = f"there are over {_MAX_VALUES:,} keys and values; remove some"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:  # noqa: FBT001, FBT002
        mapping = {}
        for key_node, value_node in node.value:
            key = re.sub(r"[ -]", "_", str(key_node.value).lower())
            if key in mapping:  # YAML would let it silently replace a safety limit.
                raise error_at(key_node, f"{key} is set twice")
            try:
                value = self.construct_object(value_node, deep=True)
            except _CONSTRUCTOR_ERRORS:
                # Such as 2026-13-45, which YAML takes for a date, or a number of 5,000 digits.
                problem = f"{key} cannot be read; put it in quotes if it is text"
                raise error_at(key_node, problem) from None
            # As text, `yes` cannot pass for 1, nor a serial number with a leading 0 for octal.
            as_text = isinstance(value, int) and key != "format"
            mapping[key] = value_node.value if as_text else value
        return mapping
