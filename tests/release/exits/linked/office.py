"""Linked datasets in the gateway: people at public institutes, with their grants and papers."""

import polars as pl

from release.operations.demo.exact import declare
from tests.release.privacy.linked.packages import key, researchers

TITLES = {"rank": "职称", "age": "年龄", "field": "领域", "amount": "经费（万元）", "tier": "期刊级别"}


def load(world, size=300, names=("institutes", "people", "grants", "papers"), *, coded=False):
    """If `coded`, institutes are known by an identifier, which snapshots hold as a token."""
    tables, found = researchers(size, most=20), {}
    for name in names:
        schema, columns = tables[name]
        schema["fields"] = [
            key("所") if coded and field["name"] == "所" else field | {"title": TITLES.get(field["name"], "")}
            for field in schema["fields"]
        ]
        schema["privacy"].pop("public", None)
        found[name] = world.dataset(name, rows=pl.DataFrame(columns).write_csv(), schema=schema, epsilon="10")
        if name == "institutes":
            declare(found[name], ["所", "地区"], [world.approver, world.staff("second", "approver")])
    return found
