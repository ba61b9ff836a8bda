"""What every row-by-row release does before it noises a record.

Noise on each record does not hide how many there are, so the size is a noisy count. Given that size, the
rows that `resize` takes from two neighbouring tables can be paired so that at most `max_rows` differ: each
row of the extra person stands where the other table has a row that was passed over, or padding. Noise that
hides any change to one row at ε / `max_rows` therefore hides the person at ε.
"""

from collections.abc import Sequence
from fractions import Fraction

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import noise
from release.privacy.accountant import Mechanism, Price
from release.privacy.domain import Ints
from release.tables.schema import Field, Schema

# Public limits that keep a very noisy count from filling the memory with padding.
MAX_COUNT_SCALE = 20_000
MAX_RELEASED_ROWS = 20_000_000


def count_epsilon(schema: Schema, epsilon: Fraction) -> Fraction:
    """The count's part of ε: 3%, or from 1% to 10% to miss a declared size by about 1 in 200."""
    least = Fraction(schema.max_rows, MAX_COUNT_SCALE)
    if least > epsilon / 2:
        raise Invalid(
            "invalid_epsilon",
            Message(
                "At this ε even the number of rows would be lost in noise. "
                "This method needs ε of at least %(least)s.",
                least=f"{float(2 * least):g}",
            ),
            field="epsilon",
        )
    if not schema.approximate_rows:
        return max(least, epsilon * Fraction(3, 100))
    wanted = Fraction(200 * schema.max_rows, schema.approximate_rows)
    return max(least, epsilon / 100, min(wanted, epsilon / 10))


def count_margin(schema: Schema, epsilon: Fraction, *, risk: float = 0.05) -> int:
    """The noisy count misses by more than this with probability at most `risk`."""
    return Price(epsilon, rows=schema.max_rows).margin(risk=risk)


def truncate(table: pl.DataFrame, schema: Schema, columns: Sequence[Field]) -> pl.DataFrame:
    """At most `max_rows` rows of each unit, chosen at random for each on its own, without identifiers."""
    kept = table.select(field.name for field in columns)
    if schema.unit is None:
        return kept
    return kept[_within_limit(table[schema.unit], schema.max_rows)]


def limit(table: pl.DataFrame, unit: str | None, max_rows: int) -> pl.DataFrame:
    """As `truncate`, but with every column, for a step that comes before a method."""
    return table if unit is None else table[_within_limit(table[unit], max_rows)]


def _within_limit(units: pl.Series, max_rows: int) -> Ints:
    order = noise.permutation(len(units))
    turn = units.gather(order).to_frame("unit").select(pl.int_range(pl.len()).over("unit")).to_series()
    return order[turn.to_numpy() < max_rows]


def noisy_count(truncated: pl.DataFrame, mechanism: Mechanism) -> int:
    return min(max(int(mechanism.add_noise([truncated.height])[0]), 0), MAX_RELEASED_ROWS)


def resize(truncated: pl.DataFrame, size: int) -> pl.DataFrame:
    """`size` rows in random order: a sample without replacement, or all rows and some blank ones."""
    padded = pl.concat([truncated, truncated.clear(max(size - truncated.height, 0))])
    return padded[noise.permutation(padded.height)[:size]]


def count_note(margin: int) -> Message:
    return Message(
        "The number of rows carries noise too: 19 times in 20 it is within %(margin)s of the true number. "
        "Rows were left out at random, or made up, to reach it.",
        margin=f"{margin:,}",
    )


def limit_notes(schema: Schema) -> list[Message]:
    if schema.unit is None:
        return []
    return [
        Message(
            "For each value of “%(unit)s”, rows beyond the first %(limit)s in a random order are left out. "
            "The release does not show which rows belong together.",
            unit=schema.label(schema.unit),
            limit=schema.max_rows,
        )
    ]
