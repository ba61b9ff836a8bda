"""Generated baskets."""

import numpy as np

from release.tables.schema import Schema
from tests.release.privacy.tables import PERSON, category, frame


def as_table(held):
    names = [f"i{item}" for item in range(held.shape[1])]
    schema = Schema((PERSON, category("item", names)), unit="person", max_rows=len(names))
    people, items = np.nonzero(held)
    return frame(schema, person=people, item=np.array(names)[items].tolist()), schema


def skewed(size, items=300):
    """Items follow Zipf's law, and some people take far more than others."""
    random = np.random.default_rng(3)
    appetite = random.gamma(2, 0.5, (size, 1))
    return as_table(random.random((size, items)) < appetite * 0.4 / np.arange(1, items + 1) ** 0.8)


def bundles(size, items=120):
    """The commonest itemsets are made of items that are not the commonest, so they must be searched for."""
    random = np.random.default_rng(4)
    held = random.random((size, items)) < np.where(np.arange(items) < 20, 0.1, 0.01)
    for place, share in enumerate(np.linspace(0.06, 0.025, 8)):
        held[random.random(size) < share, 20 + 3 * place : 23 + 3 * place] = True
    return as_table(held)


def dense(size, commonest, *, kinds=6, bond=0.5, seed=0):
    """One row a unit. `commonest` is each column's largest share, and `bond` how far kinds of row differ."""
    random = np.random.default_rng(seed)
    kind, fields, columns = random.choice(kinds, size, p=random.dirichlet([3] * kinds)), [], {}
    for place, share in enumerate(commonest):
        names = np.array([f"v{code}" for code in range(random.integers(2, 4 if share > 0.8 else 9))])
        leaning = bond * random.normal(size=kinds)[kind] + (1 - bond) * random.normal(size=size)
        usual = leaning <= np.quantile(leaning, share)
        columns[f"c{place}"] = names[np.where(usual, 0, random.integers(1, len(names), size))].tolist()
        fields.append(category(f"c{place}", names.tolist()))
    schema = Schema(tuple(fields))
    return frame(schema, **columns), schema


# Rows, each column's largest share, and the bond.
DENSE = {
    "few constant": (5600, [0.999, 0.997, 0.97, 0.87, 0.82, *np.linspace(0.67, 0.3, 18)], 0.7),
    "tied": (5600, [1, 0.998, 0.99, 0.83, 0.82, 0.815, 0.8, 0.79, *np.linspace(0.75, 0.3, 15)], 0.5),
    "many constant": (3200, 1 - np.linspace(0.03, 0.8, 36) ** 2, 0.4),
    "sloping": (5600, np.linspace(0.95, 0.3, 23), 0.5),
    "level": (5600, np.linspace(0.75, 0.55, 23), 0.3),
    "clustered": (5600, np.linspace(0.65, 0.3, 23), 0.75),
    "wide": (10_000, np.linspace(0.9, 0.2, 60), 0.5),
}
