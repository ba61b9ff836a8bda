"""What the markers do. pyproject.toml lists them."""

import pytest
from django.db import connection

# A test that needs one of these is slow without saying so.
SLOW_FIXTURES = {"browser", "s3"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would skip")


def pytest_itemcollected(item):
    if not SLOW_FIXTURES.isdisjoint(item.fixturenames):
        item.add_marker("slow")
    only_postgresql = any(mark.kwargs.get("only") for mark in item.iter_markers("postgresql"))
    if only_postgresql and connection.vendor != "postgresql":
        item.add_marker(pytest.mark.skip(reason="needs DATABASE_URL to name PostgreSQL"))
    if item.get_closest_marker("sqlite") and connection.vendor != "sqlite":
        item.add_marker(pytest.mark.skip(reason="needs SQLite"))


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that none is left running alone at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # The public data is no part of the repository, so it may be absent anywhere.
    if report.skipped and item.config.getoption("--no-skips") and "shared" not in item.fixturenames:
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]}, but --no-skips was given."
    return report
