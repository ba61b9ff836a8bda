"""Small generated tables, and a short way to run a method on one."""

from datetime import date

import numpy as np
import polars as pl

from release.privacy.cost import Cost
from release.privacy.registry import METHODS, get_method
from release.tables.schema import Field, Kind, Role, Schema

# The private methods that take any table with no options. The others have tests of their own.
GENERAL = [
    name
    for name, method in METHODS.items()
    if not method.exact and not method.aggregate and all(option.name != "label" for option in method.options)
]
PERSON = Field("person", Kind.TEXT, role=Role.IDENTIFIER)


def number(name, low=0, high=1, *, required=True):
    return Field(name, Kind.NUMBER, required=required, minimum=low, maximum=high)


def integer(name, low=0, high=100, *, required=True):
    return Field(name, Kind.INTEGER, required=required, minimum=low, maximum=high)


def category(name, categories="ab", *, required=True):
    return Field(name, Kind.CATEGORY, required=required, categories=tuple(categories))


def frame(schema, **columns):
    return pl.DataFrame(
        [pl.Series(name, values).cast(schema.field(name).dtype) for name, values in columns.items()]
    )


def method_of(method):
    """A method by its name in the registry, or the method itself."""
    return get_method(method) if isinstance(method, str) else method


def make_plan(method, schema, epsilon=1, delta=0, **options):
    return method_of(method).plan(schema, Cost.parse(epsilon, delta), options)


def release(method, table, schema, epsilon=1, **options):
    return method_of(method).run(table, make_plan(method, schema, epsilon, **options))


MIXED = Schema(
    (
        PERSON,
        integer("age", 18, 90),
        number("income", -500, 20_000, required=False),
        Field("joined", Kind.DATE, required=True, minimum=date(2000, 1, 1), maximum=date(2024, 12, 31)),
        category("field", ["农业", "医学", "工程", "unused"]),
        category("funded", ["yes", "no"], required=False),
        integer("constant", 7, 7),
        number("fixed", 2.5, 2.5, required=False),
        category("only", ["one"]),
    ),
    unit="person",
    max_rows=2,
)


def mixed_table(size):
    """Every kind of column, two rows a person, and blanks even in the required columns."""
    random = np.random.default_rng(1)
    age = random.integers(18, 91, size)
    table = frame(
        MIXED,
        person=np.arange(size) // 2,
        age=age,
        income=np.clip(100 * age + random.normal(0, 900, size), -500, 20_000),
        joined=random.integers(11_000, 20_000, size),
        field=np.array(["农业", "医学", "工程"])[(age + random.integers(0, 30, size)) // 41].tolist(),
        funded=random.choice(["yes", "no"], size).tolist(),
        constant=[7] * size,
        fixed=[2.5] * size,
        only=["one"] * size,
    )
    return table.with_columns(
        pl.when(pl.Series(random.random(size) > (0.01 if field.required else 0.2))).then(pl.col(field.name))
        for field in MIXED.attributes
    )


def correlated(size, columns, *, rank=3):
    """Bell-shaped numbers from 0 to 100 that follow `rank` hidden factors, with a spread of about 10."""
    random = np.random.default_rng(2)
    values = random.normal(size=(size, rank)) @ random.normal(size=(rank, columns))
    values += 0.8 * random.normal(size=(size, columns))
    values = np.clip(50 + 10 * values / values.std(), 0, 100).round(2)
    schema = Schema(tuple(number(f"x{position}", 0, 100) for position in range(columns)))
    return pl.DataFrame(values, schema=[field.name for field in schema.fields], orient="row"), schema


def covariance_error(true, released):
    """Relative, in the Frobenius norm, over the numeric columns."""
    names = [name for name in released.columns if released[name].dtype.is_numeric()]
    before, after = (np.cov(table.select(names).to_numpy().T) for table in (true, released))
    return float(np.linalg.norm(after - before) / np.linalg.norm(before))
