"""A pytest plugin that marks tests `slow` where it can tell, for `make test-fast` to leave out."""

import inspect
from functools import cache

import pytest

from sim_bridge.renderer import Renderer
from sim_bridge.rollout import play
from support.batches import run_batch
from support.commands import COMMAND, instructmove
from support.paths import TESTS

# They run the command, play whole episodes, or draw.
_SLOW = (COMMAND, instructmove, run_batch, play, Renderer)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(_is_slow, items):
        item.add_marker("slow")


def _is_slow(item):
    if item.path.is_relative_to(TESTS / "system") or item.get_closest_marker("real_time"):
        return True
    fixtures = item._fixtureinfo.name2fixturedefs.values()  # noqa: SLF001
    return any(map(_leads_to_slow, [item.function, *(each[-1].func for each in fixtures)]))


@cache
def _leads_to_slow(function):
    """Whether it names something slow, itself or through other helpers of the tests."""
    seen, pending = set(), [function]
    while pending:
        value = pending.pop()
        if any(value is slow for slow in _SLOW):
            return True
        if id(value) not in seen:
            seen.add(id(value))
            pending += _named_by(value)
    return False


def _named_by(value):
    value = inspect.unwrap(value) if callable(value) else None
    if inspect.isclass(value):
        return [member for member in vars(value).values() if inspect.isfunction(member)]
    if inspect.isfunction(value) and value.__code__.co_filename.startswith(str(TESTS)):
        return [value.__globals__.get(name) for name in _names_in(value.__code__)]
    return []


def _names_in(code):
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)
