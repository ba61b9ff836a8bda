"""Generated packages of linked tables, written as a steward would hand them in."""

import json

import numpy as np
import polars as pl

from release.privacy import adaptive, linked
from release.privacy.cost import Cost
from release.privacy.linked import dealing
from release.tables.packages import read_package


def key(name, **more):
    return {"name": name, "type": "string", "role": "identifier", **more}


def category(name, values, required=True):
    return {"name": name, "type": "string", "constraints": {"required": required, "enum": list(values)}}


def number(name, low, high, kind="integer"):
    return {"name": name, "type": kind, "constraints": {"required": True, "minimum": low, "maximum": high}}


def link(columns, table, references=None):
    return {"fields": columns, "reference": {"resource": table, "fields": references or columns}}


def write(folder, tables):
    """`tables` has a schema and columns for each name."""
    folder.mkdir(exist_ok=True)
    resources = []
    for name, (schema, columns) in tables.items():
        path = f"{len(resources)}.csv"
        pl.DataFrame(columns).write_csv(folder / path)
        resources.append({"name": name, "path": path, "schema": schema})
    (folder / "datapackage.json").write_text(json.dumps({"name": "test", "resources": resources}))
    return folder / "datapackage.json"


def released(path, epsilon=1, delta=0, **options):
    resources = read_package(path)
    plan = linked.plan(linked.sources_of(resources), Cost.parse(epsilon, delta), options)
    return resources, plan, linked.rehearse(resources, plan)


def hurry(monkeypatch):
    """For tests of anything but accuracy: it shortens only the work that comes after the noise."""
    monkeypatch.setattr(dealing, "sweeps_for", lambda rows: 3)
    monkeypatch.setattr(adaptive, "_STEPS", 1)
    monkeypatch.setattr(adaptive, "_FINAL_STEPS", 10)


def _named(prefix, numbers):
    return [f"{prefix}{each}" for each in numbers]


def researchers(size=2000, most=100, seed=0):
    """People at 60 public institutes, with grants (often none), awards, and papers from their grants.

    Seniors and northerners have more grants, a person's grants share a field, and seniors get more money.
    """
    random = np.random.default_rng(seed)
    institutes = _named("所", range(60))
    regions = np.where(np.arange(60) % 3 == 0, "北", "南")
    at = random.choice(60, size, p=(odds := 1 / np.arange(3, 63)) / odds.sum())
    senior = random.random(size) < 0.35
    grants = random.poisson(np.where(senior, 2.2, 0.7) * np.where(regions[at] == "北", 1.6, 0.7))
    holder = np.repeat(np.arange(size), grants)
    own_field = random.integers(4, size=size)
    field = np.where(
        random.random(len(holder)) < 0.85, own_field[holder], random.integers(4, size=len(holder))
    )
    amount = np.exp(3 + senior[holder] + 0.4 * field + random.normal(0, 0.5, len(holder))).round(1)
    source = np.repeat(np.arange(len(holder)), random.poisson(np.where(amount > 60, 1.6, 0.4)))
    winner = np.flatnonzero(random.random(size) < np.where(senior, 0.5, 0.05))
    return {
        "institutes": (
            {
                "fields": [category("所", institutes), category("地区", "北南")],
                "primaryKey": ["所"],
                "privacy": {"public": True},
            },
            {"所": institutes, "地区": regions},
        ),
        "people": (
            {
                "fields": [
                    key("person"),
                    category("所", institutes),
                    category("rank", ["junior", "senior"]),
                    number("age", 18, 90),
                ],
                "primaryKey": ["person"],
                "foreignKeys": [link(["所"], "institutes")],
                "privacy": {"unit": "person", "approximateRows": size},
            },
            {
                "person": _named("P", range(size)),
                "所": np.array(institutes)[at],
                "rank": np.where(senior, "senior", "junior"),
                "age": (34 + 15 * senior + random.normal(0, 5, size)).clip(18, 90).astype(int),
            },
        ),
        "grants": (
            {
                "fields": [
                    key("grant"),
                    key("person"),
                    category("field", "abcd"),
                    number("amount", 0, 10_000, "number"),
                ],
                "primaryKey": ["grant"],
                "foreignKeys": [link(["person"], "people")],
                "privacy": {"maxRows": most, "approximateRows": len(holder)},
            },
            {
                "grant": _named("G", range(len(holder))),
                "person": _named("P", holder),
                "field": np.array(list("abcd"))[field],
                "amount": amount,
            },
        ),
        "papers": (
            {
                "fields": [key("grant"), category("tier", ["top", "other"])],
                "foreignKeys": [link(["grant"], "grants")],
                "privacy": {"maxRows": most, "approximateRows": len(source)},
            },
            {
                "grant": _named("G", source),
                "tier": np.where(random.random(len(source)) < 0.1 + 0.2 * field[source], "top", "other"),
            },
        ),
        "awards": (
            {
                "fields": [key("person"), number("year", 2000, 2025)],
                "primaryKey": ["person"],
                "foreignKeys": [link(["person"], "people")],
                "privacy": {"approximateRows": len(winner)},
            },
            {"person": _named("P", winner), "year": random.integers(2000, 2026, len(winner))},
        ),
    }


def patents(size=5000, most=1000, seed=0):
    """Firms with a heavy-tailed number of patents. Those with many file more inventions."""
    random = np.random.default_rng(seed)
    large = random.random(size) < 0.2
    counts = np.minimum(random.pareto(1.8, size) * np.where(large, 8, 2), most).astype(int)
    owner = np.repeat(np.arange(size), counts)
    invention = random.random(len(owner)) < np.where(counts[owner] > 5, 0.7, 0.3)
    return {
        "firms": (
            {
                "fields": [key("firm"), category("scale", ["small", "large"])],
                "primaryKey": ["firm"],
                "privacy": {"approximateRows": size},
            },
            {"firm": _named("F", range(size)), "scale": np.where(large, "large", "small")},
        ),
        "patents": (
            {
                "fields": [key("firm"), category("kind", ["invention", "utility"]), number("claims", 1, 200)],
                "foreignKeys": [link(["firm"], "firms")],
                "privacy": {"maxRows": most, "approximateRows": len(owner)},
            },
            {
                "firm": _named("F", owner),
                "kind": np.where(invention, "invention", "utility"),
                "claims": 1 + random.poisson(4 + 6 * invention + 4 * large[owner]),
            },
        ),
    }


def subsidies(size=12_000, most=20, seed=0):
    """Firms with subsidies, whose amounts follow their programme. The rarest programmes pay the most."""
    random = np.random.default_rng(seed)
    large = random.random(size) < 0.25
    owner = np.repeat(np.arange(size), np.minimum(random.geometric(np.where(large, 0.25, 0.45)) - 1, most))
    programme = random.choice(8, len(owner), p=[0.4, 0.25, 0.15, 0.1, 0.05, 0.03, 0.015, 0.005])
    usual = np.array([10, 25, 5, 40, 15, 120, 200, 400])[programme] * np.where(large[owner], 1.4, 1)
    return {
        "firms": (
            {
                "fields": [key("firm"), category("scale", ["small", "large"]), category("city", "abcdef")],
                "primaryKey": ["firm"],
                "privacy": {"approximateRows": size},
            },
            {
                "firm": _named("F", range(size)),
                "scale": np.where(large, "large", "small"),
                "city": random.choice(list("abcdef"), size),
            },
        ),
        "subsidies": (
            {
                "fields": [
                    key("firm"),
                    category("programme", "abcdefgh"),
                    category("office", "vwxyz"),
                    number("year", 2015, 2025),
                    number("amount", 0, 20_000, "number"),
                ],
                "foreignKeys": [link(["firm"], "firms")],
                "privacy": {"maxRows": most, "approximateRows": len(owner)},
            },
            {
                "firm": _named("F", owner),
                "programme": np.array(list("abcdefgh"))[programme],
                "office": random.choice(list("vwxyz"), len(owner)),
                "year": random.integers(2015, 2026, len(owner)),
                "amount": (usual * random.lognormal(0, 0.5, len(owner))).round(1),
            },
        ),
    }


def panel(size=1500, seed=0):
    """One table: a row for each person and year. Sex never changes, and income changes little."""
    random = np.random.default_rng(seed)
    person, year = np.nonzero(random.random((size, 5)) < 0.6)
    income = random.normal(50, 12, size)[person] + random.normal(0, 4, len(person))
    schema = {
        "fields": [
            key("person"),
            number("year", 2020, 2024),
            category("sex", "fm"),
            number("income", 0, 200),
        ],
        "primaryKey": ["person", "year"],
        "privacy": {"unit": "person", "maxRows": 5, "approximateRows": len(person)},
    }
    columns = {
        "person": _named("P", person),
        "year": 2020 + year,
        "sex": np.array(list("fm"))[person % 2],
        "income": income.clip(0, 200).astype(int),
    }
    return {"visits": (schema, columns)}
