"""A small package of linked tables, and plain DuckDB's answers on it."""

import math
import random
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, lru_cache

import duckdb
import polars as pl

from release.privacy import sql
from release.privacy.cost import Cost
from release.tables.schema import Field, Kind, Link, Role, Schema
from tests.audits import replay

HUGE = Cost.parse(1_000_000)
REGIONS = ("north", "south", "西部")
KINDS = ("basic", "applied", "it's {0} t1")


def _identifier(name):
    return Field(name, Kind.TEXT, Role.IDENTIFIER)


def _category(name, *categories, **more):
    return Field(name, Kind.CATEGORY, categories=categories, **more)


def _number(name, low, high, **more):
    kind = {int: Kind.INTEGER, float: Kind.NUMBER, date: Kind.DATE}[type(low)]
    return Field(name, kind, minimum=low, maximum=high, **more)


def _boolean(name):
    return _category(name, "false", "true", spellings=(("no", "false"), ("yes", "true")))


SCHEMAS = {
    "schools": Schema(
        (
            Field("code", Kind.TEXT),
            Field("no", Kind.INTEGER),
            Field("name", Kind.TEXT),
            _category("province", "A", "B", "C"),
            _number("tier", 1, 3),
            _number("founded", date(1950, 1, 1), date(1955, 1, 1)),
            _number("budget", 0.0, 90.0),
        ),
        primary_key=("code",),
    ),
    "firms": Schema(
        (_identifier("fid"), _category("size", "small", "large"), _number("revenue", 0.0, 900.0)),
        unit="fid",
        primary_key=("fid",),
    ),
    "people": Schema(
        (
            _identifier("pid"),
            _identifier("phone"),
            _category("sex", "f", "m", required=True, title="性别"),
            _category("region", *REGIONS),
            _category("grade", "1", "2", "10"),
            _number("age", 20, 60, required=True),
            _number("born", date(1979, 6, 1), date(1982, 6, 1)),
            _boolean("member"),
            _number("income", -100.0, 1000.0, title="收入（元）"),
            _identifier("school"),
        ),
        unit="pid",
        primary_key=("pid",),
        links=(Link(("school",), "schools", ("code",)),),
    ),
    "projects": Schema(
        (
            _identifier("id"),
            _identifier("pid"),
            _number("year", 2019, 2022, required=True),
            _category("kind", *KINDS),
            _number("amount", -50.0, 500.0),
            _number("began", date(2019, 1, 1), date(2020, 12, 31)),
            _number("ended", date(2019, 1, 1), date(2022, 12, 31)),
            _boolean("done"),
            _number("host", 1, 9),
            _identifier("firm"),
        ),
        unit="pid",
        max_rows=4,
        primary_key=("id",),
        links=(
            Link(("pid",), "people", ("pid",), inherits=True),
            Link(("host",), "schools", ("no",)),
            Link(("firm",), "firms", ("fid",)),
        ),
    ),
    "payments": Schema(
        (
            _identifier("project"),
            _number("fee", 0, 30),
            _category("way", "cash", "bank"),
            _number("paid", date(2020, 1, 1), date(2020, 12, 31)),
            _identifier("pid"),
        ),
        unit="pid",
        max_rows=12,
        links=(Link(("project",), "projects", ("id",), inherits=True),),
    ),
    "census": Schema((_category("region", *REGIONS), _number("rooms", 0, 5), _number("rent", 0.0, 50.0))),
}
KINDS_OF_UNIT = {"people": "person", "projects": "person", "payments": "person", "firms": "firm"}


def _value(field, dice):
    if field.kind is Kind.TEXT or (not field.required and dice.random() < 0.12):
        return None
    if field.categories:
        return dice.choice(field.categories)
    if field.kind is Kind.DATE:
        return field.minimum + timedelta(dice.randint(0, (field.maximum - field.minimum).days))
    if field.kind is Kind.INTEGER:
        return dice.randint(field.minimum or 0, field.maximum or 0)
    # Quarters add up exactly, in any order.
    return dice.randint(int(4 * field.minimum), int(4 * field.maximum)) / 4


def frame(table, rows, dice):
    """Each row gives some of its values, and the dice the rest."""
    fields = SCHEMAS[table].fields
    filled = [{each.name: _value(each, dice) for each in fields} | row for row in rows]
    return pl.DataFrame(filled, schema={each.name: each.dtype for each in fields})


@cache
def raw():
    dice = random.Random(1)
    codes = [f"S{each}" for each in range(1, 9)]
    people = [
        {"pid": f"P{at}", "phone": f"139{at}", "school": dice.choice([*codes[1:], None])} for at in range(90)
    ]
    projects = [
        {"id": f"{person['pid']}-{at}", "pid": person["pid"], "firm": f"F{dice.randrange(20)}"}
        for person in people
        for at in range(dice.randrange(5))
    ]
    rows = {
        "schools": [{"code": code, "no": int(code[1]), "name": f"School {code}"} for code in codes],
        "firms": [{"fid": f"F{at}"} for at in range(20)],
        "people": people,
        "projects": projects,
        "payments": [
            {"project": each["id"], "pid": each["pid"]} for each in projects for _ in range(dice.randrange(4))
        ],
        "census": [{}] * 70,
    }
    return {name: frame(name, each, dice) for name, each in rows.items()}


def catalogue(most_rows=5000):
    return {
        name: sql.Source(
            name,
            schema,
            KINDS_OF_UNIT.get(name, ""),
            most_rows,
            public_rows=raw()[name].clone if name == "schools" else None,
        )
        for name, schema in SCHEMAS.items()
    }


CATALOGUE = catalogue()


def prepared(tables):
    return {name: sql.prepare(rows, SCHEMAS[name]) for name, rows in tables.items() if name != "schools"}


@cache
def tables():
    return prepared(raw())


@lru_cache(16)
def read(text):
    return sql.read(text, CATALOGUE)


@lru_cache(1)
def planned(*texts, cost=HUGE):
    return sql.plan([*map(read, texts)], cost)


def answers(plan):
    """With every draw at its likeliest."""
    return replay.record(lambda each: sql.run(each, plan), tables())[0]


def ask(text):
    return answers(planned(text))[0]


class _Stream:
    def __init__(self, rows):
        self.__arrow_c_stream__ = lambda requested_schema=None: rows.__arrow_c_stream__()


@cache
def _plain():
    database = duckdb.connect(config={"threads": 1})
    for name, rows in raw().items():
        truths = [pl.col(each.name) == "true" for each in SCHEMAS[name].fields if each.spellings]
        database.register("rows", _Stream(rows.with_columns(truths).cast({pl.Enum: pl.String})))
        database.execute(f"CREATE TABLE {name} AS FROM rows")
    return database


def truth(text):
    def plain(value):
        if isinstance(value, date):
            return value.isoformat()[:10]
        if isinstance(value, float | Decimal):
            return float(value) if math.isfinite(value) else None
        return value

    return [[*map(plain, row)] for row in _plain().execute(text).fetchall()]


def _same(found, wanted, is_figure):
    if isinstance(found, int | float) and isinstance(wanted, int | float):
        return math.isclose(
            found, wanted, rel_tol=1e-3 if is_figure else 1e-9, abs_tol=0.02 if is_figure else 1e-9
        )
    # A sum of nothing is 0 here, and null there.
    return found == wanted or (is_figure and wanted is None and _same(found, 0, is_figure))


def assert_equal(answer, text, reference=None, *, ordered=False):
    """Rows that the reference lacks must be empty groups."""
    figures = read(text).figures or [False] * len(answer.columns)
    left, places = dict(enumerate(answer.rows)), []
    for wanted in truth(reference or text):
        same = (at for at, row in left.items() if all(map(_same, row, wanted, figures)))
        place = next(same, None)
        near = [
            row
            for row in left.values()
            if all(a == b or c for a, b, c in zip(row, wanted, figures, strict=True))
        ]
        assert place is not None, f"{text}\nlacks {wanted}, and has {near[:3]}"
        places.append(place)
        del left[place]
    for row in left.values():
        is_empty = any(figures) and all(
            _same(value, None, True) for value, each in zip(row, figures, strict=True) if each
        )
        assert is_empty, f"{text}\nhas {row} as well"
    assert not ordered or places == sorted(places), f"{text}\nis out of order"
