"""Generated grants with heavy tails, and rehearsals on them beside the truth."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from release.privacy import sql
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.sql.rehearsal import Package
from release.tables.descriptor import load_schema
from release.tables.packages import Resource

COST = Cost.parse("1", "1e-9")
TAILS = {
    "lognormal, σ 1": lambda random, size: random.lognormal(3, 1, size),
    "lognormal, σ 2": lambda random, size: random.lognormal(2, 2, size),
    "Pareto, α 1.2": lambda random, size: 10 * (1 + random.pareto(1.2, size)),
    "Pareto, α 2": lambda random, size: 10 * (1 + random.pareto(2, size)),
    "nine in ten are 0": lambda random, size: random.lognormal(4, 1.2, size) * (random.random(size) < 0.1),
}


@cache
def grants(tail="lognormal, σ 1", size=20_000, seed=0):
    """Generated. The rarest kinds pay most, and bounds are a thousand times the usual amount."""
    random, kinds, places = np.random.default_rng(seed), list("abcdefgh"), [f"p{each}" for each in range(20)]
    people = np.arange(size).repeat(random.geometric(0.6, size).clip(1, 20))[:size]
    kind = random.choice(8, size, p=(chances := 0.55 ** np.arange(8)) / chances.sum())
    place = random.choice(20, size, p=(chances := 1 / np.arange(1, 21)) / chances.sum())[people]
    fields = [
        {"name": "person", "role": "identifier"},
        {"name": "kind", "constraints": {"required": True, "enum": kinds}},
        {"name": "place", "constraints": {"required": True, "enum": places}},
        {
            "name": "year",
            "type": "integer",
            "constraints": {"required": True, "minimum": 2011, "maximum": 2020},
        },
        {
            "name": "amount",
            "type": "number",
            "constraints": {"required": True, "minimum": 0, "maximum": 10**6},
        },
    ]
    privacy = {"unit": "person", "maxRows": 20, "approximateRows": size}
    schema = load_schema(json.dumps({"fields": fields, "privacy": privacy}).encode())
    columns = {
        "person": people.astype(str),
        "kind": pl.Series(kinds, dtype=pl.Enum(kinds)).gather(kind),
        "place": pl.Series(places, dtype=pl.Enum(places)).gather(place),
        "year": 2011 + random.binomial(9, 0.6, size),
        "amount": (TAILS[tail](random, size) * 1.5**kind).clip(0, 10**6).round(2),
    }
    return Package({"grants": Resource("grants", schema, pl.DataFrame(columns), False, "grants")})


def by(figure, table, keys=""):
    return (
        f"SELECT {keys}, {figure} FROM {table} GROUP BY {keys}" if keys else f"SELECT {figure} FROM {table}"
    )


def last(rows):
    return np.array([row[-1] for row in rows], dtype=float)


@dataclass
class Runs:
    """Of one statement's last column: the truth, and a row for each run."""

    truth: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def errors(self):
        return np.nansum(np.abs(self.value - self.truth), axis=1) / np.nansum(np.abs(self.truth))

    @property
    def covered(self):
        return np.mean(~((self.truth < self.low - 1e-9) | (self.truth > self.high + 1e-9)))

    @property
    def width(self):
        """The median half-width, in median errors."""
        return (
            np.nanmedian(self.high - self.low) / 2 / max(np.nanmedian(np.abs(self.value - self.truth)), 1e-9)
        )


def rehearse(package, texts, runs, cost=COST):
    statements = [sql.read(text, package.catalogue) for text in texts]
    plan, tables = sql.plan(statements, cost), package.tables(statements)
    drawn = zip(*(sql.run(tables, plan) for _ in range(runs)), strict=True)
    return [
        Runs(
            last(truth.rows),
            *(np.array([last(getattr(each, part)) for each in own]) for part in ("rows", "low", "high")),
        )
        for truth, own in zip(sql.truth(tables, plan), drawn, strict=True)
    ]


def planned(package, *texts, cost=COST, weights=None):
    return sql.plan([sql.read(text, package.catalogue) for text in texts], cost, weights)


def measured(package, *texts, cost=COST):
    """As they come back from the store."""
    plan = planned(package, *texts, cost=cost)
    found = sql.fit(sql.measure(package.tables(plan.statements), plan, Spend(plan.cost, plan.concentrated)))
    return [
        sql.Measurement.from_json(json.loads(json.dumps(each.to_json(), allow_nan=False))) for each in found
    ]


def true(package, text):
    plan = planned(package, text)
    return sql.truth(package.tables(plan.statements), plan)[0]
