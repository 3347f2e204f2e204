"""YAML that cannot expand to much more than its text, or take long to read."""

from pathlib import Path
from typing import Any

import yaml

from instructmove_ros.errors import InstructMoveError

_MAX_DEPTH = 8
_MAX_VALUES = 100_000  # PyYAML reads about 60,000 a second, and 2 MB can hold a million.


class PlainLoader(yaml.SafeLoader):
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


def in_one_line(path: Path, error: Exception) -> InstructMoveError:
    problem = " ".join(line for line in str(error).splitlines() if not line.startswith(" "))
    mark = getattr(error, "problem_mark", None)
    return InstructMoveError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}")
