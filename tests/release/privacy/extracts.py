"""A generated list of experts, and a short way to mask a table."""

from datetime import date
from decimal import Decimal

import numpy as np

from release.privacy import masked
from release.privacy.cost import Cost
from release.tables.schema import Field, Kind, Role, Schema
from tests.release.privacy.tables import PERSON, category, frame, number

FREE = Cost(Decimal(0))
EXPERTS = Schema(
    (
        PERSON,
        Field("姓名", Kind.TEXT, Role.IDENTIFIER),
        Field("mobile", Kind.TEXT, Role.IDENTIFIER),
        Field("passport", Kind.TEXT, Role.IDENTIFIER),
        Field("age", Kind.INTEGER, Role.QUASI, minimum=18, maximum=90),
        Field("joined", Kind.DATE, Role.QUASI, minimum=date(2000, 1, 1), maximum=date(2024, 12, 31)),
        Field("city", Kind.CATEGORY, Role.QUASI, categories=("贵阳", "遵义", "安顺", "毕节")),
        number("income", 0, 20_000),
        category("grade", "abc"),
    ),
    unit="person",
    max_rows=3,
)


def experts(size, *, people=None):
    random = np.random.default_rng(7)
    person = random.integers(0, people, size) if people else np.arange(size)
    age = random.integers(18, 91, size)
    return frame(
        EXPERTS,
        person=[f"id{n}" for n in person],
        姓名=["张王李"[n % 3] + "小明" for n in person],
        mobile=[f"138{n:08}" for n in person],
        passport=[f"E{n}" for n in person],
        age=age,
        joined=random.integers(11_000, 20_000, size),
        city=random.choice(EXPERTS.field("city").categories, size).tolist(),
        income=np.clip(100 * age + random.normal(3000, 900, size), 0, 20_000),
        grade=random.choice(list("abc"), size).tolist(),
    )


def mask(table, schema, **options):
    """The rows, with each unit as its own pseudonym so that a test can follow it."""
    return masked.METHOD.run(table, masked.plan(schema, FREE, options), pseudonyms=lambda units: units).rows
