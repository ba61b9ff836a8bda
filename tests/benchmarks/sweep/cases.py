"""The table of cases, and the generated tables that they run on."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tests.benchmarks.datasets import resident_ids


@dataclass(frozen=True)
class Shape:
    """People with `rows_each` rows, of a `kind` among `categories`. Further columns lean on `amount`."""

    people: int = 1000
    rows_each: int = 1
    columns: int = 6
    categories: int = 8

    @property
    def rows(self):
        return self.people * self.rows_each

    @property
    def kinds(self):
        return [f"类别{n}" for n in range(self.categories)]

    @property
    def further(self):
        return [f"c{n}" for n in range(self.columns - 4)]

    def schema(self, **privacy):
        def choice(name, values):
            return {"name": name, "role": "quasi", "constraints": {"enum": list(values)}}

        def number(name, most, kind="integer"):
            return {"name": name, "type": kind, "constraints": {"minimum": 0, "maximum": most}}

        fields = [
            {"name": "person", "role": "identifier", "format": "resident_id"},
            choice("kind", self.kinds),
            {"name": "passed", "constraints": {"required": True, "enum": ["是", "否"]}},
            number("amount", 1000, "number"),
            *(
                number(name, 100) if at % 2 else choice(name, "甲乙丙丁")
                for at, name in enumerate(self.further)
            ),
        ]
        usual = {"unit": "person", "maxRows": self.rows_each, "approximateRows": self.rows}
        return {"fields": fields, "privacy": usual | privacy}

    def table(self, seed=0):
        random = np.random.default_rng(seed)
        level = random.beta(2, 5, self.rows)

        def leaning(most):
            return (most * (level + random.random(self.rows)) / 2).astype(int)

        return pl.DataFrame(
            {
                "person": resident_ids(np.arange(self.rows) % self.people),
                # A few are common, and most are rare.
                "kind": pl.Series(self.kinds).gather(
                    (self.categories * random.random(self.rows) ** 3).astype(int)
                ),
                "passed": np.where(leaning(10) > 3, "是", "否"),
                "amount": (1000 * level).round(2),
                **{
                    name: leaning(100) if at % 2 else pl.Series(list("甲乙丙丁")).gather(leaning(4))
                    for at, name in enumerate(self.further)
                },
            }
        )

    def write(self, folder):
        """The table, its schema, and a data package of it."""
        paths = [folder / name for name in ("people.csv", "schema.json", "datapackage.json")]
        self.table().write_csv(paths[0])
        paths[1].write_text(json.dumps(self.schema()))
        resource = {"name": "people", "path": "people.csv", "schema": self.schema()}
        paths[2].write_text(json.dumps({"name": "people", "resources": [resource]}))
        return paths


# What each dimension leaves as it is.
BESIDE = {
    "people": Shape(),
    "rows_each": Shape(people=200),
    "columns": Shape(people=500),
    "categories": Shape(people=5000),
}
USUAL = {"people": 5000, "rows_each": 20, "columns": 30, "categories": 1000}


@dataclass(frozen=True)
class Case:
    """A story of timed steps, and what grows in it: a dimension of a `Shape`, or else a plain count."""

    feature: str
    story: Callable
    dimension: str
    count: int
    # For any one step at the larger size.
    slow_seconds: float

    @property
    def name(self):
        return f"{self.feature}/{self.dimension}"

    @property
    def tiny(self):
        return Shape(people=300) if self.dimension in BESIDE else 2

    def size(self, times):
        if self.dimension in BESIDE:
            return replace(BESIDE[self.dimension], **{self.dimension: times * self.count})
        return times * self.count


CASES = []


def cases(feature, *, slow_seconds=3, **counts):
    """Adds a case for each dimension, at its usual count."""

    def add(story):
        CASES.extend(Case(feature, story, *each, slow_seconds) for each in counts.items())
        return story

    return add
