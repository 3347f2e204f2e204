"""Shows a function's `**options` one by one, in `help()` and in a notebook's completions."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from instructmove_ros.api.keywords import Keyword, keywords_of

_Function = TypeVar("_Function", bound=Callable[..., Any])

_WIDTH = 92
_CLUSTER = re.compile(r", or with --ray[^.]*")


def documenting_options(group: type) -> Callable[[_Function], _Function]:
    """Adds the keywords of a class in `keywords.py` to a function's signature and docstring."""

    def decorate(function: Any) -> Any:
        signature, keywords = inspect.signature(function), keywords_of(group)
        *own, _ = (each.replace(annotation=each.empty) for each in signature.parameters.values())
        added = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_default(keyword))
            for name, keyword in keywords.items()
        )
        function.__signature__ = signature.replace(parameters=[*own, *added])
        lines = (_describe(*each) for each in keywords.items())
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return function

    return decorate


def _default(keyword: Keyword) -> object:
    text = keyword.option.default
    if keyword.kind is bool:
        return text == "true"
    return int(text) if text.isdecimal() else text or None


def _describe(name: str, keyword: Keyword) -> str:
    text = _CLUSTER.sub("", keyword.option.description)
    text = text.replace("May be repeated.", "A list of them, or a dict.")
    return textwrap.fill(text, _WIDTH, initial_indent=f"    {name}: ", subsequent_indent=" " * 8)
