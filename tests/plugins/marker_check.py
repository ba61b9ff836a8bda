"""Fails a test that lacks the marker by which `make test-postgresql` would choose it."""

import inspect
import re
from functools import cache
from types import CodeType

import pytest

CONCURRENT = {"at_once", "Thread", "Timer", "ThreadPoolExecutor", "ProcessPoolExecutor", "multiprocessing"}
OURS = re.compile(r"^tests\.|\b(test_\w+|conftest)$")
DATABASE_MARKERS = ("race", "postgresql", "sqlite")


def _names(code):
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))


def _functions(thing):
    """Itself, or its methods, if the tests define it."""
    if not (inspect.isfunction(thing) or inspect.isclass(thing)) or not OURS.search(thing.__module__):
        return []
    members = vars(thing).values() if inspect.isclass(thing) else [thing]
    return [inspect.unwrap(each) for each in members if inspect.isfunction(each)]


@cache
def names_reached(start):
    """Those used by a function, and by the helpers that it names. A mock server's thread is no race."""
    found, seen, waiting = set(), set(), _functions(start)
    while waiting:
        seen.add(function := waiting.pop())
        names = _names(function.__code__)
        if "serve_forever" not in names:
            found |= names
        named = [function.__globals__.get(name) for name in names]
        named += [vars(module).get(name) for module in filter(inspect.ismodule, named) for name in names]
        waiting += [each for thing in named for each in _functions(thing) if each not in seen]
    return found


@cache
def _looks_at_the_vendor(module):
    return ".vendor" in inspect.getsource(module)


def _check(item, function):
    names = names_reached(function)
    if (used := names & CONCURRENT) and not item.get_closest_marker("race"):
        pytest.fail(f"It uses {min(used)}, so mark it `@pytest.mark.race`.", pytrace=False)
    may_skip = item.get_closest_marker("skipif") or "skip" in names
    by_database = "vendor" in names or _looks_at_the_vendor(item.module)
    if may_skip and by_database and not any(map(item.get_closest_marker, DATABASE_MARKERS)):
        pytest.fail("It may skip by database, so mark it `postgresql` or `sqlite`.", pytrace=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    _check(item, item.function)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef, request):
    value = yield
    if request.scope == "function":
        _check(request.node, fixturedef.func)
    return value
