"""A spec or a verdict as an info that a vector environment can batch."""

from typing import Any

from instructmove_ros.utils.schema import StrictModel

# Null under some tasks and conditions, and a dictionary or an integer under others.
_OPTIONAL = {
    "": ("meaning", "original", "any_object"),
    "meaning": ("place",),
    "variation": ("light", "table"),
}


class _Sparse(dict[str, Any]):
    """A dictionary whose `items` passes over its absent parts.

    Gymnasium batches infos by their items. It fails on a null beside a dictionary or an integer,
    whereas it marks an item that one environment lacks in a mask.
    """

    def __init__(self, fields: dict[str, Any], absent: list[str]) -> None:
        super().__init__(fields)
        self._absent = absent

    def items(self) -> Any:
        return {k: self[k] for k in self if self[k] is not None or k not in self._absent}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Sparse, (dict(self), self._absent)


def info_of(document: StrictModel) -> dict[str, Any]:
    """A model as an info dictionary, equal to its JSON form."""
    return _batchable(document.model_dump(mode="json"), "")


def _batchable(value: Any, name: str) -> Any:
    if not isinstance(value, dict):
        return value
    fields = {key: _batchable(part, key) for key, part in value.items()}
    absent = [key for key in _OPTIONAL.get(name, ()) if key in fields and fields[key] is None]
    return _Sparse(fields, absent) if absent else fields
