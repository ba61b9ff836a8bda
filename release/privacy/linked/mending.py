"""Columns in which siblings were found never to differ, or never to agree. No true row comes here."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from release.privacy.domain import Ints
from release.privacy.linked.measuring import Targets

_TRIES = 30


def mended(
    rows: pl.DataFrame, names: Collection[str], parents: Ints, targets: Targets, random: np.random.Generator
) -> Iterator[pl.Series]:
    """Those of `names` that are like a person's sex in a panel, or like its year."""
    for likeness, shares in targets.likenesses:
        if likeness.column in names and likeness.groups.exact and shares[0] in (0, 1):
            mend = _agreeing if shares[0] else _differing
            yield mend(rows[likeness.column], parents, random)


def _agreeing(column: pl.Series, parents: Ints, random: np.random.Generator) -> pl.Series:
    """Each family takes its commonest value. Ties fall at random, so that no value is favoured."""
    cells = pl.DataFrame({"value": column, "family": parents, "luck": random.random(len(column))})
    cells = cells.with_columns(votes=pl.len().over("family", "value") + pl.col("luck"))
    commonest = pl.col("value").get(pl.col("votes").arg_max()).over("family")
    return cells.select(commonest).to_series().alias(column.name)


def _differing(column: pl.Series, parents: Ints, random: np.random.Generator) -> pl.Series:
    """A child who repeats a sibling's value takes that of some other row, until it is new to the family."""
    codes = column.rank("dense").fill_null(0).to_numpy()
    families, sources = parents * (int(codes.max()) + 1), np.arange(len(codes))
    repeats = np.flatnonzero(~pl.Series(families + codes).is_first_distinct().to_numpy())
    for _ in range(_TRIES):
        offers = random.integers(len(codes), size=len(repeats))
        wanted = pl.Series(families[repeats] + codes[offers])
        taken = pl.Series(families + codes[sources]).implode()
        free = (wanted.is_first_distinct() & ~wanted.is_in(taken)).to_numpy()
        sources[repeats[free]] = offers[free]
        repeats = repeats[~free]
    return column.gather(sources)
