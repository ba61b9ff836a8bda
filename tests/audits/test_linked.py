"""Linked tables: the choices, tables and likenesses along each link, and all the steps together."""

import itertools
from collections import Counter

import numpy as np
import polars as pl
import pytest

from release.privacy import linked
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.linked import dealing, layout, measuring
from release.privacy.synthetic.mixture import Mixture
from release.tables.packages import read_package
from tests.audits.bounds import assert_spends, assert_within, charge_of
from tests.audits.replay import ROUNDING, replay
from tests.release.privacy.linked.packages import category, key, link, write

pytestmark = pytest.mark.slow
STEPS = {
    "LinkCurator.strongest": "link_choices",
    "LinkCurator.cross": "links",
    "LinkCurator.likeness": "likeness",
}


def package(size=240):
    """People in public towns, their visits, and notes on those. The few rows with a `b` go together."""
    random = np.random.default_rng(0)
    rare = random.random(size) < 0.2
    visitor = np.repeat(np.arange(size), random.integers(0, 3, size) + 2 * rare)
    visit = np.repeat(np.arange(len(visitor)), random.integers(0, 3, len(visitor)))

    def like(flags):
        return np.where(flags ^ (random.random(len(flags)) < 0.1), "b", "a")

    def child(own, above, table, **more):
        fields = [*map(key, own), key(above), category("x", "ab")]
        return {"fields": fields, "foreignKeys": [link([above], table)], "privacy": {"maxRows": 8}, **more}

    towns = {"fields": [category("town", "ab"), category("coast", "ab")], "primaryKey": ["town"]}
    people = {
        "fields": [key("person"), category("town", "ab"), category("x", "ab")],
        "primaryKey": ["person"],
    }
    return {
        "towns": (towns | {"privacy": {"public": True}}, {"town": ["a", "b"], "coast": ["a", "b"]}),
        "people": (
            people | {"foreignKeys": [link(["town"], "towns")], "privacy": {"unit": "person"}},
            {"person": np.arange(size), "town": like(rare), "x": random.choice(["a", "b"], size)},
        ),
        "visits": (
            child(["visit"], "person", "people", primaryKey=["visit"]),
            {"visit": np.arange(len(visitor)), "person": visitor, "x": like(rare[visitor])},
        ),
        "notes": (child([], "visit", "visits"), {"visit": visit, "x": like(rare[visitor][visit])}),
    }


def with_person(tables, town, own, below, visits):
    """One more person, with as many notes on each visit. At 4 they pass the limit on notes."""
    ids = [f"new{place}" for place in range(visits)]
    added = {
        "people": {"town": [town], "x": [own]},
        "visits": {"visit": ids, "x": [below] * visits},
        "notes": {"visit": ids * visits, "x": [below] * visits**2},
    }
    return {
        name: pl.concat(
            [rows, pl.DataFrame(added[name]).with_columns(person=pl.lit("new")).cast(dict(rows.schema))],
            how="diagonal",
        )
        for name, rows in tables.items()
    }


@pytest.mark.parametrize("price", [(200, 0), (30, "0.001")], ids=["laplace", "gaussian"])
def test_each_step(price, tmp_path, monkeypatch):
    # Two towns stand for a long list. The rest only shortens work that comes after the noise.
    monkeypatch.setattr(layout, "_FEW_KEYS", 1)
    monkeypatch.setattr(measuring, "MOST_CROSSES", 1)
    monkeypatch.setattr(dealing, "sweeps_for", lambda rows: 2)
    monkeypatch.setattr(Mixture, "fit", lambda *given, **named: None)
    monkeypatch.setattr(linked.planning, "_quieter", lambda cost, columns: cost)
    resources = read_package(write(tmp_path, package()))
    plan = linked.plan(linked.sources_of(resources), Cost.parse(*price), {})
    assert set(plan.deals) == {("people", "town"), ("visits", ""), ("notes", "")}

    def run(tables):
        named = {name: linked.with_unit(rows, "person") for name, rows in tables.items()}
        return linked.draw(named, plan, Accountant(plan.price))

    tables = {name: each.rows for name, each in resources.items() if not each.public}
    people = [*itertools.product("ab", "ab", "ab", [4]), ("a", "a", "b", 1), ("b", "b", "a", 1)]
    found = replay(run, tables, [with_person(tables, *each) for each in people])
    found.assert_kind(plan.cost)

    stated = found.result.facts["rho_split" if plan.cost.delta else "epsilon_split"]
    lost = Counter()
    for draw, loss in zip(found.draws, found.losses.max(axis=0), strict=True):
        lost[next((STEPS[caller] for caller in draw.callers if caller in STEPS), "engine")] += loss
    for step in STEPS.values():
        assert_spends(lost[step], stated.pop(step) * (1 + ROUNDING), nearly=0.99)
    assert_within(lost["engine"], sum(stated.values()), rounding=ROUNDING)
    assert lost["engine"] > 0.5 * sum(stated.values())
    assert_within(sum(lost.values()), charge_of(plan.cost))
