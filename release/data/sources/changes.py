"""Finding what has changed in a source, by fingerprints of the rows that were last read.

A remembered "last time" would miss a row that commits late under an earlier one. So each sync reads the key
and the stamp of every row, and fetches rows from the earliest stamp that it has not seen with its key.

Polars may hash otherwise in another release. Everything then looks new, and is sent once more.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from gateway.crypto import sm3
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.data.sources.models import Mode, Source
from release.data.sources.reading import Reader
from release.tables.deliveries import Delivery

DELETING = ["d", "del", "delete", "删除"]
KEEPING = ["i", "a", "u", "insert", "add", "update", "新增", "插入", "修改", "更新"]
_ROW = ["key", "row"]


@dataclass(frozen=True)
class Found:
    delivery: Delivery
    # For each key: hashes of it, its stamp and its row; whether the stamp is the `newest`, and so may be used
    # again; and whether it was `sent` in this delivery. None for a source that is always read whole.
    seen: pl.DataFrame | None
    # Of all the source's rows, in any order.
    digest: str
    read_all: bool = True


def to_bytes(seen: pl.DataFrame) -> bytes:
    stored = io.BytesIO()
    seen.write_ipc(stored)
    return stored.getvalue()


def _digest(hashes: pl.Series) -> str:
    return sm3.digest(hashes.sort().to_numpy().tobytes()).hex()


def _deletions(source: Source, rows: pl.DataFrame) -> pl.Series:
    if not source.flag_column:
        return pl.repeat(False, rows.height, eager=True)
    flags = rows[source.flag_column].str.to_lowercase()
    if source.delete_flag:
        return flags == source.delete_flag.lower()
    if not flags.is_in(DELETING + KEEPING).all():
        message = Message(
            "The column “%(column)s” holds flags other than I, U and D. Say which value marks a deletion.",
            column=source.flag_column,
        )
        raise Invalid("unknown_flag", message, field="delete_flag")
    return flags.is_in(DELETING)


def _without_flags(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop(source.flag_column) if source.flag_column else rows


def _whole(source: Source, rows: pl.DataFrame) -> Delivery:
    return Delivery(_without_flags(source, rows.filter(~_deletions(source, rows))))


def _order(stamps: pl.Series) -> pl.Series:
    """Numbers by their value. Dates and times, as servers write them, sort as text."""
    stamps = stamps.set(stamps == "", None)
    for kind in (pl.Int64, pl.Float64):
        if (numbers := stamps.cast(kind, strict=False)).null_count() == stamps.null_count():
            return numbers
    return stamps


def _latest(source: Source, rows: pl.DataFrame, key: Sequence[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row for each key, and their hashes. In an exchange table it is the key's last entry."""
    stamps = rows[source.order_column]
    hashes = pl.DataFrame(
        {
            "key": rows.select(key).hash_rows(),
            "stamp": stamps.hash(),
            "row": rows.hash_rows(),
            "order": _order(stamps),
        }
    )
    if source.mode == Mode.CHANGED_AT:
        if hashes["key"].n_unique() < hashes.height and rows.select(key).is_duplicated().any():
            message = Message(
                "Several rows have the same key (%(columns)s). Name key columns that tell them apart.",
                columns=", ".join(key),
            )
            raise Invalid("repeated_key", message, field="key_columns")
        return rows, hashes
    last = hashes.select(pl.col("order") == pl.col("order").max().over("key")).to_series()
    kept = last & hashes["row"].is_first_distinct()
    if last.has_nulls() or hashes["key"].filter(kept).is_duplicated().any():
        message = Message(
            "The column “%(column)s” does not tell which entry for a key is the last. Use a serial number.",
            column=source.order_column,
        )
        raise Invalid("unordered_entries", message, field="order_column")
    return rows.filter(kept), hashes.filter(kept)


def _among(hashes: pl.DataFrame, others: pl.DataFrame, on: list[str]) -> pl.Series:
    found = others.select(*on, found=True).unique()
    return hashes.select(on).join(found, on, "left", maintain_order="left")["found"].is_not_null()


def _remembered(hashes: pl.DataFrame, sent: pl.Series | bool) -> pl.DataFrame:
    newest = (pl.col("order") == pl.col("order").max()).fill_null(True)
    return hashes.select("key", "stamp", "row", newest=newest, sent=sent)


def _since(stamps: pl.Series, hashes: pl.DataFrame, wanted: pl.Series) -> str:
    place = hashes["order"].filter(wanted).arg_min()
    return "" if place is None else stamps.filter(wanted)[place]


def _check_none_lost(owed: pl.DataFrame, present: pl.DataFrame) -> None:
    if not _among(owed, present, ["key"]).all():
        message = Message(
            "Entries were removed from the exchange table before they had been applied. Accept the held sync "
            "if there is one. Otherwise have them written again, or load a file and save this source anew."
        )
        raise Conflict("entries_lost", message)


def find(
    source: Source,
    reader: Reader,
    key: Sequence[str],
    seen: pl.DataFrame | None,
    *,
    in_step: bool,
    read_all: bool,
    may_be_partial: bool = True,
) -> Found:
    """`in_step` says that the target holds what was `seen`, but for any delivery that it still owes."""
    if source.mode == Mode.WHOLE or not key:
        whole = _whole(source, reader.rows(reader.columns))
        return Found(whole, None, _digest(whole.rows.hash_rows()))
    is_log, order = source.mode == Mode.EXCHANGE, source.order_column
    trusted = None if seen is None or not in_step else seen.filter(~pl.col("sent") | (not source.is_owed))
    since, listed, wanted = "", None, None
    if trusted is not None and seen is not None and not read_all:
        stamps, listed = _latest(source, reader.rows([*dict.fromkeys([*key, order])]), key)
        wanted = ~_among(listed, trusted.filter(~pl.col("newest")), ["key", "stamp"])
        # A fingerprint cannot name a row that is gone, so then all the others are sent.
        if is_log or _among(seen, listed, ["key"]).all():
            since = _since(stamps[order], listed, wanted)
    rows, hashes = _latest(source, reader.rows(reader.columns, column=order, since=since), key)
    if since and listed is not None and not _among(listed.filter(wanted), hashes, ["key", "stamp"]).all():
        # The server orders this column otherwise.
        since, (rows, hashes) = "", _latest(source, reader.rows(reader.columns), key)
    present = listed if since and listed is not None else hashes
    if is_log and seen is not None and source.is_owed:
        _check_none_lost(seen.filter("sent"), present)
    is_gone = not is_log and not since and seen is not None and not _among(seen, hashes, ["key"]).all()
    if not may_be_partial or (not is_log and (trusted is None or is_gone)):
        return Found(_whole(source, rows), _remembered(hashes, True), _digest(hashes["row"]))
    changed = pl.repeat(True, rows.height, eager=True) if trusted is None else ~_among(hashes, trusted, _ROW)
    remembered = _remembered(hashes, changed)
    if since and trusted is not None:
        rest = trusted.join(present, "key", "semi").join(hashes, "key", "anti")
        remembered = pl.concat([remembered, rest.with_columns(newest=False, sent=False)])
    rows = rows.filter(changed)
    gone, cells = _deletions(source, rows), _without_flags(source, rows)
    delivery = Delivery(cells.filter(~gone), False, tuple(key), cells.filter(gone))
    return Found(delivery, remembered, _digest(remembered["row"]), read_all=not since)
