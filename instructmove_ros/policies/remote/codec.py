"""The array encodings. Nothing here unpickles, and every size is checked before it is trusted."""

import base64
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any

import msgpack
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.policies.remote.errors import (
    MalformedError,
    OversizedError,
    PickledError,
    WireError,
    quoted,
)

_MAX_DEPTH = 16
MAX_VALUES = 200_000
"""The most values outside arrays. A byte on the wire can become sixty in memory."""
_MAX_LIST = 20_000
_NUMERIC = (int, float, list)

Encoder = Callable[[Array], dict[Any, Any]]


def openpi_array(array: Array) -> dict[bytes, Any]:
    """Encodes an array for openpi. With keys of text, it would be taken for a plain map."""
    data, dtype = array.tobytes(), array.dtype.str
    return {b"__ndarray__": True, b"data": data, b"dtype": dtype, b"shape": array.shape}


def groot_array(array: Array) -> dict[bytes, Any]:
    """Encodes an array as the msgpack-numpy package does, which GR00T N1.7 uses."""
    data, dtype = array.tobytes(), array.dtype.str
    return {b"nd": True, b"type": dtype, b"kind": b"", b"shape": array.shape, b"data": data}


def groot_npy_array(array: Array) -> dict[str, Any]:
    """Encodes an array for GR00T N1.6."""
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(array), allow_pickle=False)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def robofollow_array(array: Array) -> dict[str, Any]:
    data = base64.b64encode(array.tobytes()).decode()
    return {"__numpy_array__": True, "data": data, "dtype": array.dtype.name, "shape": array.shape}


def pack(message: object, encoder: Encoder) -> bytes:
    return msgpack.packb(message, default=encoder, unicode_errors="replace")


def unpack(data: bytes) -> Any:
    """Decodes a msgpack message, with arrays in any of the three encodings."""
    refuse_pickle(data)
    values = 0

    def counted(container: Any) -> Any:
        nonlocal values
        values += len(container) + 1
        if values > MAX_VALUES:
            raise OversizedError(f"{MAX_VALUES:,} values outside arrays")
        return container

    with _parsing("msgpack"):
        message = msgpack.unpackb(
            data,
            object_hook=lambda fields: _from_msgpack(counted(fields)),
            list_hook=counted,
            max_array_len=_MAX_LIST,
            max_map_len=_MAX_LIST,
        )
    return _shallow(message)


def parse_json(data: bytes, hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    refuse_pickle(data)
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        raise OversizedError(f"{MAX_VALUES:,} values outside arrays")
    with _parsing("JSON"):
        return _shallow(json.loads(data, object_hook=hook))


def from_robofollow(fields: dict[str, Any]) -> Any:
    if "__numpy_array__" not in fields:
        return fields
    return array_from(base64.b64decode(fields["data"]), fields["dtype"], fields["shape"])


def array_from(data: bytes, dtype: object, shape: Any) -> Array:
    """A read-only view of the bytes."""
    element = _dtype(dtype)
    if len(shape) > _MAX_DEPTH or not all(type(side) is int and side >= 0 for side in shape):
        raise MalformedError(f"an array has the shape {quoted(shape)}")
    if math.prod(shape) * element.itemsize != len(data):
        raise MalformedError(
            f"an array of {element.name} with shape {quoted(tuple(shape))} has {len(data)} bytes"
        )
    return np.frombuffer(data, element).reshape(shape)


def numbers(value: object, what: str) -> Array:
    """A new array of floats, from an array or from nested lists."""
    refuse_pickle(value)
    if isinstance(value, list) and _all_numeric(value):
        try:
            value = np.array(value)
        except ValueError:
            raise WireError(f"the rows of {what} differ in shape") from None
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        raise WireError(f"{what} is not an array of numbers")
    if max(value.size, *value.shape, 0) > MAX_VALUES:
        raise OversizedError(f"{MAX_VALUES:,} numbers in {what}")
    return value.astype(float)


def field(message: Any, *path: str) -> Any:
    """The value under these nested keys."""
    for key in path:
        if not isinstance(message, dict) or key not in message:
            keys = ", ".join(map(str, message)) if isinstance(message, dict) else ""
            raise WireError(f"missing key {key!r}: the message has {quoted(keys) or 'no keys'}")
        message = message[key]
    return message


def refuse_pickle(data: object) -> None:
    """Raises on the two bytes that begin every pickle that Python 3 writes by default."""
    if isinstance(data, bytes) and re.match(rb"\x80[\x02-\x05]", data):
        raise PickledError


def _from_msgpack(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:
        return array_from(fields[b"data"], fields[b"dtype"], fields[b"shape"])
    if b"__npgeneric__" in fields:
        _dtype(fields[b"dtype"])
        return fields[b"data"]
    if b"nd" in fields or ("nd" in fields and "kind" in fields):
        if fields.get(b"kind", fields.get("kind")) in (b"O", "O"):
            raise PickledError
        array = array_from(fields[b"data"], fields[b"type"], fields.get(b"shape", ()))
        return array if fields[b"nd"] else array.item()
    if "__ndarray_class__" in fields:
        return _from_npy(fields["as_npy"])
    return fields


def _from_npy(data: bytes) -> Array:
    """Decodes a `.npy` file. `np.load` would allocate whatever the header claims."""
    refuse_pickle(data)
    file, npy = io.BytesIO(data), np.lib.format
    first = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    if dtype.hasobject:
        raise PickledError
    array = array_from(file.read(), dtype.str, shape[::-1] if fortran else shape)
    return array.T if fortran else array


def _dtype(name: object) -> np.dtype:
    if isinstance(name, str) and re.fullmatch(r"[<>|=]?O\d*|object_?", name):
        raise PickledError
    plain = r"[<>|=]?[biufSU]\d{1,4}|bool|(u?int|float)\d\d?"
    if not isinstance(name, str) or not re.fullmatch(plain, name):
        raise WireError(f"an array has the type {quoted(name)}; send plain numbers, as float32")
    return np.dtype(name)


def _levels(message: object) -> Iterator[list[Any]]:
    level = [message]
    while level:
        yield level
        lists = [list(part.values()) if isinstance(part, dict) else part for part in level]
        level = [value for part in lists if isinstance(part, list) for value in part]


def _all_numeric(rows: list[Any]) -> bool:
    """Whether all are numbers. NumPy would pad every element to the longest string's length."""
    return all(
        value.dtype.kind in "iuf" if isinstance(value, np.ndarray) else type(value) in _NUMERIC
        for level in _levels(rows)
        for value in level
    )


def _shallow(message: Any) -> Any:
    if sum(1 for _ in _levels(message)) > _MAX_DEPTH:
        raise MalformedError(f"it is nested more than {_MAX_DEPTH} deep")
    return message


@contextmanager
def _parsing(encoding: str) -> Iterator[None]:
    try:
        yield
    except (RecursionError, msgpack.StackError):
        raise MalformedError(f"it is nested more than {_MAX_DEPTH} deep") from None
    except (ValueError, TypeError, LookupError, OverflowError, SyntaxError, TokenError) as error:
        reason = quoted(f"{type(error).__name__}: {error}").removesuffix(":")
        raise MalformedError(f"it is not {encoding} of the expected form ({reason})") from None
