"""The fingerprint of an object in memory, from all that it holds and all that its code refers to.

Unlike a class that a command loads, it may have no file, and it may change between two runs.
"""

import dis
import hashlib
import sys
import types
import weakref
from array import array
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, Self
from uuid import uuid4

import numpy as np

from instructmove_ros.data.policy_fingerprint import Fingerprint, digest, file_digests
from instructmove_ros.policies.weights import FILE_SUFFIXES, array_digest, is_array
from instructmove_ros.utils.source_files import OUR_PACKAGES, existing_file, is_installed

_MAX_ITEMS = 1_000_000
_PLAIN = (str, bytes, int, float, complex, type(None), PurePath, range, slice, Enum, np.dtype)
_CONNECTIONS = {"_socket", "subprocess", "mmap", "_ctypes", "ctypes", "multiprocessing"}
_WEIGHTLESS = {
    *("_abc", "_io", "_thread", "datetime", "logging", "random", "re", "threading", "typing"),
    *("pydantic_core", "sentencepiece", "tokenizers", "tqdm", "ipykernel"),
}
"""Packages whose objects hold no weights."""
_INERT = (
    *(object, type(...), type(NotImplemented), types.UnionType, types.GenericAlias),
    *(MemberDescriptorType, types.GetSetDescriptorType, types.MethodDescriptorType),
    types.WrapperDescriptorType,
)
_READS_A_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
_NUMPY_TOOLS = ("Generator", "RandomState", "ufunc", "_ArrayFunctionDispatcher")
_TORCH_SETTINGS = ("dtype", "device", "layout", "memory_format", "finfo", "Generator")


class ObjectState:
    """Hashes of all that an object holds and refers to now. None of its methods is called."""

    def __init__(self, policy: object) -> None:
        self.modules: list[Any] = []
        """The torch modules that were found."""
        self.hidden = ""
        """The first thing that could not be looked into, and that may hold weights."""
        self._own_package = _module_of(type(policy)).partition(".")[0]
        self._code, self._values = hashlib.sha256(), hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # Each is kept, so that its id stays its.
        self._arrays: dict[int, str] = {}
        waiting = deque([policy])
        for _ in range(_MAX_ITEMS):
            if not waiting:
                return
            value = waiting.popleft()
            try:
                inside = list(self._visit(value))
            except Exception:  # It may be anything, such as a sparse tensor or a dead proxy.
                inside = []
                self._hide(f"a {type(value).__name__}")
            self._note(len(inside))
            waiting += inside
        self._hide(f"more than {_MAX_ITEMS:,} values")

    @property
    def fingerprint(self) -> Fingerprint:
        """The object's fingerprint. If anything is `hidden`, that equals no other."""
        return Fingerprint(code=digest(self._code.digest()), weights=digest(self._values.digest()))

    def has_overwritten(self, earlier: Self) -> bool:
        """Whether an array that it held then too has other numbers now."""
        return any(self._arrays.get(key, was) != was for key, was in earlier._arrays.items())

    def _note(self, *facts: object) -> None:
        self._values.update(ascii(facts).encode())

    def _hide(self, what: str) -> None:
        self.hidden = self.hidden or what
        self._note(uuid4())

    def _is_users(self, module: str) -> bool:
        top = module.partition(".")[0]
        is_own = top == self._own_package and top not in sys.stdlib_module_names
        return is_own or not _is_library(module)

    def _visit(self, value: Any) -> Iterator[object]:
        """Notes one value, and yields those that it holds."""
        kind = type(value)
        if issubclass(kind, _PLAIN):
            is_named = isinstance(value, str | Path) and str(value).endswith(tuple(FILE_SUFFIXES))
            file = existing_file(Path(value)) if is_named else None
            self._note(value, file_digests([file] if file else []))
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            if issubclass(kind, type | FunctionType | CodeType | ModuleType):
                yield from self._definition(value)
            elif not (is_array(value) and self._note_array(value)):
                yield kind
                yield from self._contents(value)

    def _note_array(self, value: Any) -> bool:
        """Hashes an array of numbers. Returns False for one of objects."""
        if found := array_digest(value):
            self._arrays[id(value)] = found
            self._note(found, tuple(value.shape), str(value.dtype))
        return bool(found)

    def _definition(self, value: Any) -> Iterator[object]:
        if isinstance(value, CodeType):
            self._code.update(value.co_code + ascii(value.co_names).encode())
            for each in value.co_consts:
                if isinstance(each, CodeType | frozenset | str):  # A text may name a file.
                    yield each
                if not isinstance(each, CodeType | frozenset):
                    self._code.update(ascii(each).encode())
            return
        self._note(_module_of(value), value.__name__)
        is_users = self._is_users(_module_of(value))
        if isinstance(value, type) and is_users:
            yield from value.__bases__
            own = vars(value).items()
            yield {key: each for key, each in own if key[:2] != "__" or callable(each)}
        elif isinstance(value, FunctionType):
            for cell in value.__closure__ or ():  # A library's decorator holds the user's function.
                with suppress(ValueError):
                    yield cell.cell_contents
            if self._is_users(str(value.__globals__.get("__name__"))):
                yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
                names = list(_names_in(value.__code__))
                read = [each.argval for each in names if each.opname in _READS_A_GLOBAL]
                yield from self._named(read, value.__globals__, [each.argval for each in names])

    def _named(self, names: list[str], scope: dict[str, Any], inner: list[str]) -> Iterator[object]:
        """The globals of these names. Of a user's module, also its attributes among `inner`."""
        for name in filter(scope.__contains__, dict.fromkeys(names)):
            yield (value := scope[name])
            if isinstance(value, ModuleType) and self._is_users(value.__name__):
                rest = [each for each in inner if each != name]
                yield from self._named(inner, vars(value), rest)

    def _contents(self, value: Any) -> Iterator[object]:
        kind, torch = type(value), sys.modules.get("torch")
        attributes = _attributes(value)
        if torch and issubclass(kind, torch.nn.Module):
            self.modules.append(value)
            attributes.pop("training", None)  # It is evaluated in one mode, whichever it is in.
            if "_orig_mod" in value._modules:  # noqa: SLF001  What `torch.compile` has wrapped.
                attributes = dict(value._modules)  # noqa: SLF001
        if (items := _items(value)) is not None:
            yield from (*items, attributes) if attributes else items
        elif _is_weightless(kind):
            return
        elif any(map(_is_opaque, kind.__mro__)) or not (attributes or _has_attributes(kind)):
            self._hide(f"a {_module_of(kind)}.{kind.__name__}")
        else:
            yield attributes


def _items(value: Any) -> list[object] | None:
    """What one of Python's own containers or wrappers holds, or None for any other value."""
    if isinstance(value, dict):
        return [each for item in dict.items(value) for each in item]
    if isinstance(value, list | tuple | deque):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=ascii)
    if isinstance(value, np.ndarray | np.generic):  # A scalar, or an array of objects.
        return [value.tolist()]
    if isinstance(value, bytearray | memoryview | array):
        return [bytes(value)]
    if isinstance(value, types.MappingProxyType):
        return [dict(value)]
    if isinstance(value, types.BuiltinMethodType):
        return [value.__name__, value.__self__]
    if isinstance(value, weakref.ref):
        return [value()]
    return None


def _attributes(value: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with suppress(AttributeError):
        found |= object.__getattribute__(value, "__dict__")
    for kind in type(value).__mro__:
        for name, member in vars(kind).items():
            if isinstance(member, MemberDescriptorType):
                with suppress(AttributeError):
                    found[name] = member.__get__(value)
    return found


def _has_attributes(kind: type) -> bool:
    return any("__dict__" in vars(each) or "__slots__" in vars(each) for each in kind.__mro__)


def _is_weightless(kind: type) -> bool:
    """Whether it is a log, a file, a lock, a generator of random numbers or the like."""
    package = _module_of(kind).partition(".")[0]
    is_setting = package == "torch" and kind.__name__ in _TORCH_SETTINGS
    is_numpys = package == "numpy" and kind.__name__ in _NUMPY_TOOLS
    return is_setting or is_numpys or package in _WEIGHTLESS or kind in _INERT


def _is_opaque(kind: type) -> bool:
    """Whether it is compiled, or leads out of this process."""
    module = _module_of(kind)
    if (package := module.partition(".")[0]) in sys.stdlib_module_names:
        return package in _CONNECTIONS
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return file.endswith(tuple(EXTENSION_SUFFIXES))


@cache
def _is_library(module: str) -> bool:
    top = module.partition(".")[0]
    file = getattr(sys.modules.get(module) or sys.modules.get(top), "__file__", None)
    if top in sys.stdlib_module_names or top in OUR_PACKAGES:
        return True
    return top != "__main__" and bool(file and is_installed(Path(file)))


def _module_of(value: Any) -> str:
    return str(value.__name__ if isinstance(value, ModuleType) else value.__module__)


def _names_in(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opcode in dis.hasname)
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        yield from _names_in(inner)
