"""Single pages in a real browser, in Chinese, over the test's `world`. `run_jobs` is the worker."""

import pytest

from tests.journeys.conftest import browser  # noqa: F401
from tests.journeys.visitor import Visitor
from tests.world import PASSWORD


@pytest.fixture(scope="module", autouse=True)
def _queries_beside_playwright():
    """Playwright keeps an event loop running, in which Django would refuse to query."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


@pytest.fixture
def visit(browser, live_server, world):  # noqa: F811
    """`visit(user, "/path")` gives a `Visitor` who has logged in and gone there."""
    visitors = []

    def arrive(user=None, path="/"):
        visitors.append(visitor := Visitor(browser, live_server.url, "zh-CN"))
        if user:
            visitor.log_in(user.username, PASSWORD)
        visitor.page.goto(path)
        return visitor

    yield arrive
    for visitor in visitors:
        visitor.look()
        visitor.page.context.close()
