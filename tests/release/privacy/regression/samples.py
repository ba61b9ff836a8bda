"""Skewed amounts under loose bounds, with several rows a person."""

import numpy as np

from release.privacy import sql
from release.privacy.regression.ordinary import fit
from release.privacy.regression.units import Units
from release.tables.schema import Schema
from tests.release.privacy.tables import PERSON, category, frame, integer, number

FIELDS = (
    number("amount", 0, 10**6),
    integer("staff", 0, 10**5, required=False),
    category("field", ["farming", "medicine", "physics", "rare", "unused"]),
    integer("year", 1990, 2050),
    category("won", ["no", "yes"]),
)
SCHEMA = Schema((PERSON, *FIELDS), unit="person", max_rows=20)


def grants(people, seed=3):
    random = np.random.default_rng(seed)
    person = np.arange(people).repeat(random.geometric(0.55, people).clip(max=20))
    size, talent = len(person), random.normal(size=people)[person]
    staff = np.ceil(np.exp(random.normal(2, 0.9, people)))[person]
    field = random.choice(4, people, p=[0.5, 0.35, 0.149, 0.001])[person]
    year = random.integers(2015, 2025, size)
    logs = 2 + 0.5 * np.log(staff) + 0.4 * field + 0.05 * (year - 2020) + 0.5 * talent
    odds = -2 + 0.7 * np.log(staff) - 0.5 * (field == 1) + 0.5 * talent
    table = frame(
        SCHEMA,
        person=person,
        amount=np.exp(logs + random.normal(0, 0.7, size)),
        staff=staff,
        field=np.array(FIELDS[2].categories)[field].tolist(),
        year=year,
        won=np.where(random.logistic(odds) > 0, "yes", "no").tolist(),
    )
    return table, SCHEMA


def ordinary(model, table):
    return fit(model, Units.of_prepared(model, sql.prepare(table, model.schema)))
