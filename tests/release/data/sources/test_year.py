"""A year of daily syncs from a real server, on a moved clock."""

from contextlib import contextmanager, nullcontext
from datetime import date, timedelta
from random import Random

import pytest
from django.utils import timezone

from tests.release.data.datasets.changes import revise, stored, wider
from tests.release.data.sources.business import SCHEMA, dataset, follow, on_server
from tests.world import fresh

pytestmark = pytest.mark.slow
# Days of the year that begins on 1 July 2027. The schema's last year is 2027.
NEW_CATEGORY, DIES, NEW_YEAR, DROPPED, REVISED = 40, 130, 184, 250, 252
BUSY = {*range(0, 365, 30), NEW_CATEGORY, NEW_CATEGORY + 1, DROPPED + 1, DIES, NEW_YEAR, NEW_YEAR + 1}


def work(business, day, random):
    """Adds three rows and corrects one. Some commit late, and now and then a row is deleted."""
    today, codes = timezone.localdate(), business.run("SELECT code FROM projects ORDER BY code")
    stamp = today - timedelta(random.choice([0, 0, 0, 45]))
    field = "航天" if day >= NEW_CATEGORY else "信息"
    amount = f"{day}, " if day < DROPPED else ""
    for n in range(3):
        business.run(
            f"INSERT INTO projects VALUES ('D{day}-{n}', {today.year}, '{field}', {amount}'{stamp}')"
        )
    (corrected,), (gone,) = random.sample(codes, 2)
    business.run(f"UPDATE projects SET year = year - 1, changed = '{stamp}' WHERE code = '{corrected}'")
    if day % 120 == 0:
        business.run(f"DELETE FROM projects WHERE code = '{gone}'")


def in_source(business, schema):
    return sorted(
        business.run(f"SELECT {', '.join(field['name'] for field in schema['fields'])} FROM projects")
    )


@contextmanager
def dying(business):
    """The server ends the gateway's session when it comes to the newest rows."""
    dies = f"CASE WHEN amount = {DIES} THEN pg_terminate_backend(pg_backend_pid()) ELSE true END"
    business.run(
        "ALTER TABLE projects RENAME TO kept", f"CREATE VIEW projects AS SELECT * FROM kept WHERE {dies}"
    )
    yield
    business.run("DROP VIEW projects", "ALTER TABLE kept RENAME TO projects")


def test_a_year_loses_and_doubles_nothing(world, clock):
    clock.ahead = date(2027, 6, 30) - timezone.localdate()
    clock.ahead += timedelta(hours=12 - timezone.localtime().hour)
    with on_server("postgresql") as business:
        business.connect(world)
        business.projects()
        projects, source = dataset(world), follow(world, mode="changed_at", order_column="changed")
        random, schema, served, troubles = Random(16), SCHEMA, in_source(business, SCHEMA), {}
        for day in range(365):
            clock.ahead += timedelta(days=1)
            if day == DROPPED:
                business.run("ALTER TABLE projects DROP amount")
            if day in BUSY:
                work(business, day, random)
            with dying(business) if day == DIES else nullcontext():
                clock.run(days=0)
            if trouble := fresh(source).trouble:
                troubles[day] = trouble, (source.syncs.first().problem or {}).get("code")
            if trouble or day in BUSY or day - 1 in troubles:
                served = served if trouble else in_source(business, schema)
                assert stored(projects, [field["name"] for field in schema["fields"]]) == served, day
            if day == NEW_CATEGORY + 1:
                revise(
                    world, projects, schema := wider(schema=schema, field={"enum": ["农业", "信息", "航天"]})
                )
            if day == NEW_YEAR + 1:
                revise(world, projects, schema := wider(schema=schema, year={"maximum": 2028}))
            if day == REVISED:
                revise(world, projects, schema := schema | {"fields": schema["fields"][:-1]})
        assert stored(projects, ["code", "year", "field"]) == in_source(business, schema)
    assert troubles == {
        **dict.fromkeys([NEW_CATEGORY, NEW_CATEGORY + 1, NEW_YEAR, NEW_YEAR + 1], ("held", None)),
        **dict.fromkeys(range(DROPPED, REVISED + 1), ("failed", "missing_column")),
        DIES: ("failed", "source_failed"),
    }
    assert source.syncs.filter(is_scheduled=True).count() == 365
    # The file, the first sync, three revisions, and at most one for each day of work.
    assert fresh(projects).current.number <= 5 + len(BUSY)
