"""Made-up projects, their leaders and a public list of institutions."""

import numpy as np
import polars as pl

from release.tables.writing import to_csv

CITIES, FIELDS = ["贵阳", "遵义", "O'Brien"], ["农业", "信息", "医药"]


def _field(name, type="string", title="", **constraints):
    return {"name": name, "type": type, "constraints": constraints} | ({"title": title} if title else {})


def _key(name):
    return {"name": name, "type": "string", "role": "identifier"}


def _link(column, table):
    return [{"fields": column, "reference": {"resource": table, "fields": column}}]


SCHEMAS = {
    "places": {"fields": [_key("place"), _field("city", enum=CITIES, required=True)], "primaryKey": "place"},
    "leaders": {
        "fields": [_key("leader"), _key("place"), _field("age", "integer", minimum=20, maximum=80)],
        "primaryKey": "leader",
        "foreignKeys": _link("place", "places"),
        "privacy": {"unit": "leader", "maxRows": 1, "approximateRows": 600},
    },
    "grant-list": {
        "fields": [
            _key("leader"),
            _field("year", "integer", minimum=2020, maximum=2025, required=True),
            _field("begun", "date", minimum="2020-01-01", maximum="2025-12-31"),
            _field("field", title="领域", enum=FIELDS),
            _field("key", "boolean"),
            _field("money", "number", title="金额（万元）", minimum=0, maximum=100),
        ],
        "foreignKeys": _link("leader", "leaders"),
        "privacy": {"maxRows": 2, "approximateRows": 1200},
    },
}


def _rows():
    random = np.random.default_rng(15)
    leaders, years = [f"L{each}" for each in range(600)], random.integers(2020, 2026, 1200)
    return {
        "places": pl.DataFrame({"place": [f"P{each}" for each in range(6)], "city": CITIES * 2}),
        "leaders": pl.DataFrame(
            {
                "leader": leaders,
                "place": [f"P{each}" for each in random.integers(6, size=600)],
                "age": random.integers(20, 81, 600),
            }
        ),
        "grant-list": pl.DataFrame(
            {
                "leader": leaders * 2,
                "year": years,
                "begun": [f"{year}-03-01" for year in years],
                "field": [[*FIELDS, None][each] for each in random.integers(4, size=1200)],
                "key": random.random(1200) < 0.3,
                "money": random.integers(1, 100, 1200),
            }
        ),
    }


ROWS = _rows()
JOINED = ROWS["grant-list"].join(ROWS["leaders"], on="leader").join(ROWS["places"], on="place")


def csv(name):
    return to_csv(ROWS[name]).decode("utf-8-sig")


def bulletin(*pivots, **more):
    tables = [{"title": f"T{at}", "pivot": each} for at, each in enumerate(pivots)]
    return {"title": "{year}年公报", "year": 2024, "tables": tables} | more
