"""How far a release is from the truth, and the yardstick that it must beat."""

import itertools
import math

import numpy as np
import polars as pl

from release.privacy import domain, rows
from release.tables.schema import Schema
from tests.release.privacy.tables import PERSON, category, frame, integer, number


def bin_starts(field):
    """Each value of a whole-numbered column with up to 101 of them; otherwise at most 32 round bins."""
    width = domain.width(field)
    if domain.is_whole(field) and width <= 100:
        return np.arange(width + 1)
    return domain.round_starts(field, width / 32)


def coded(table, field):
    """Each row's bin, and the number of bins. The last is for blanks."""
    if not domain.is_numeric(field):
        return domain.to_codes(table[field.name], field), len(field.categories) + 1
    offsets, starts = domain.to_offsets(table[field.name], field), bin_starts(field)
    bins = np.searchsorted(starts, offsets, side="right") - 1
    return np.where(np.isnan(offsets), len(starts), bins), len(starts) + 1


def distance(true, released, fields, ways):
    """Total variation, averaged over all sets of `ways` columns."""

    def shares(columns):
        codes, sizes = zip(*columns, strict=True)
        counts = np.bincount(np.ravel_multi_index(codes, sizes), minlength=math.prod(sizes))
        return counts / max(counts.sum(), 1)

    sides = ([coded(table, field) for field in fields] for table in (true, released))
    sets = zip(*(itertools.combinations(side, ways) for side in sides), strict=True)
    return float(np.mean([abs(shares(first) - shares(second)).sum() / 2 for first, second in sets]))


def independent_columns(table, schema, epsilon):
    """Each column drawn from its own noisy histogram on the bins above. It uses ordinary noise."""
    random, fields, columns = np.random.default_rng(), schema.attributes, []
    kept = rows.truncate(table, schema, fields)
    for field in fields:
        codes, size = coded(kept, field)
        counts = np.bincount(codes, minlength=size)[: size - field.required]
        scale = len(fields) * schema.max_rows / epsilon
        counts = np.maximum(counts + random.laplace(0, scale, len(counts)), 1e-9)
        drawn = random.choice(len(counts), kept.height, p=counts / counts.sum())
        if domain.is_numeric(field):
            # A hair past the bin's start, so that rounding leaves the value in its bin.
            offsets = np.append(
                bin_starts(field) + 1e-6 * domain.width(field) * (not domain.is_whole(field)), np.nan
            )
            columns.append(domain.from_offsets(offsets[drawn], field))
        else:
            columns.append(domain.from_codes(drawn, field))
    return pl.DataFrame(columns)


def k_marginal(true, released, fields, across, ranked):
    """NIST's score over all pairs of columns, each crossed with `across`. Those `ranked` take 20 bins."""

    def codes(field):
        if not domain.is_numeric(field):
            return [domain.to_codes(table[field.name], field) for table in (true, released)]
        values = [domain.to_offsets(table[field.name], field) for table in (true, released)]
        known = values[0][~np.isnan(values[0])]
        cuts = np.unique(np.quantile(known, np.arange(1, 20) / 20) if field.name in ranked else known)
        return [np.where(np.isnan(each), len(cuts) + 1, np.searchsorted(cuts, each)) for each in values]

    columns = {field.name: codes(field) for field in fields}
    sizes = {name: 1 + max(each.max(initial=0) for each in sides) for name, sides in columns.items()}

    def shares(names, side):
        shape = [sizes[name] for name in names]
        cells = np.ravel_multi_index([columns[name][side] for name in names], shape)
        return np.bincount(cells, minlength=math.prod(shape)) / max(len(cells), 1)

    sets = [
        (across, *pair) for pair in itertools.combinations([name for name in columns if name != across], 2)
    ]
    return 1000 * (1 - float(np.mean([abs(shares(each, 0) - shares(each, 1)).sum() / 2 for each in sets])))


def sums_error(true, released, amount, by):
    """Σ|released − true| / Σ|true|, over the groups of `by`."""
    sides = (table.group_by(by).agg(pl.col(amount).sum()) for table in (true, released))
    both = next(sides).join(next(sides), on=by, how="full", coalesce=True).fill_null(0)
    return (both[amount] - both[f"{amount}_right"]).abs().sum() / both[amount].abs().sum()


def amounts(shape, size):
    """An amount of this shape far inside its bounds, a kind that it may follow, and two unrelated columns."""
    random = np.random.default_rng(3)
    kind = random.choice(6, size, p=[0.45, 0.3, 0.15, 0.06, 0.03, 0.01])
    people = np.arange(size)
    if shape == "many rows each":
        people = np.repeat(people, np.ceil(random.lognormal(2, 0.8, size)).astype(int))[:size]
    spread = random.lognormal(0, 1, size)
    values = {
        "lognormal": 20 * 1.2**kind * spread**1.2,
        "Pareto": 10 * (1 + random.pareto(1.7, size)),
        "mostly zero": 55 * spread * (random.random(size) < 0.1 + 0.05 * kind),
        "signed": 55 * spread * np.where(random.random(size) < 0.25, -1, 1),
        "by kind": np.array([20, 35, 60, 150, 400, 1000])[kind] * spread**0.5,
        "bell": random.normal(5000, 800, size),
        "many rows each": 20 * 1.35**kind * spread**0.8 * random.lognormal(0, 0.5, size)[people],
    }[shape]
    amount = number("amount", -1e7 * (shape == "signed"), 1e7)
    fields = PERSON, category("kind", "abcdef"), amount, integer("age", 18, 90), category("sex")
    schema = Schema(fields, "person", 500 if shape == "many rows each" else 1, size)
    columns = {
        "kind": np.array(list("abcdef"))[kind].tolist(),
        "sex": random.choice(["a", "b"], size).tolist(),
    }
    return frame(schema, person=people, amount=values, age=random.integers(25, 60, size), **columns), schema
