"""What a front table needs, to go from the rows that it holds to the rows that it should."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from gateway.crypto import sm3

HELD = {"id": pl.String, "digest": pl.String}


def _digests(texts: pl.Series) -> pl.Series:
    return pl.Series([sm3.digest(text.encode())[:16].hex() for text in texts], dtype=pl.String)


def _spelled(table: pl.DataFrame) -> pl.Series:
    """Each cell after its length, so that no two rows read alike."""
    cells = [pl.nth(place).cast(pl.String) for place in range(table.width)]
    parts = [pl.concat_str(cell.str.len_bytes(), cell, separator=":").fill_null("-") for cell in cells]
    return table.select(pl.concat_str(parts)).to_series()


def identify(rows: pl.DataFrame, key: Sequence[int]) -> pl.DataFrame:
    """An id and a digest for each row, from its own cells alone: from those at `key`, or else from all."""
    whole = _spelled(rows)
    named = (_spelled(rows[:, list(key)]) if key else whole).to_frame("name")
    # Rows that are alike are told apart by their turn.
    turn = pl.int_range(pl.len()).over("name")
    ids = _digests(named.select(pl.concat_str(turn, "name", separator="#")).to_series())
    return pl.DataFrame({"id": ids, "digest": _digests(whole) if key else ids}, HELD)


@dataclass(frozen=True)
class Changes:
    # Each has `id`, and then the cells. A deleted row has its id alone, since it may have been erased.
    inserted: pl.DataFrame
    updated: pl.DataFrame
    deleted: pl.DataFrame
    # The ids and digests of all the rows, once these are applied.
    held: pl.DataFrame

    @classmethod
    def between(cls, held: pl.DataFrame, rows: pl.DataFrame, key: Sequence[int]) -> "Changes":
        """The columns of `rows` are named by their places."""
        wanted = identify(rows, key)
        both = wanted.hstack(rows).join(held, "id", how="left", suffix="_held", maintain_order="left")
        return cls(
            both.filter(pl.col("digest_held").is_null()).select("id", *rows.columns),
            both.filter(pl.col("digest_held") != pl.col("digest")).select("id", *rows.columns),
            held.join(wanted, "id", how="anti", maintain_order="left").select("id"),
            wanted,
        )

    @property
    def counts(self) -> dict[str, int]:
        return {"inserted": len(self.inserted), "updated": len(self.updated), "deleted": len(self.deleted)}


def adopting(held: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """Takes in batches that are there but not on record: `id` and `is_deleted`, the oldest first."""
    last = entries.unique("id", keep="last", maintain_order=True)
    found = last.filter(~pl.col("is_deleted")).select("id", digest="id")
    return pl.concat([held.join(last, "id", how="anti", maintain_order="left"), found])
