import numpy as np
import polars as pl
import pytest

from release.privacy import discovery
from release.privacy.cost import Cost
from release.tables.schema import Kind


@pytest.mark.parametrize("spread", [0.01, 1.2])
def test_the_forecast_is_about_the_size_at_which_bounds_are_found(spread):
    plan = discovery.plan(
        [discovery.Request("x", Kind.NUMBER)], cost=Cost.parse("0.2"), unit=None, max_rows=1
    )

    def found(size):
        table = pl.DataFrame({"x": np.random.default_rng(1).lognormal(4, spread, size)})
        return sum(bool(discovery.run(table, plan)["x"]) for _ in range(20))

    assert found(plan.least_rows) >= 18
    assert found(plan.least_rows // 15) <= 4
