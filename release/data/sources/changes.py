"""Finding what has changed in a source, by fingerprints of the rows that were last read.

A remembered "last time" would miss a row that commits late under an earlier one. So each sync reads the key
and the stamp of every row, and fetches rows from the earliest stamp that it has not seen with its key.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from gateway.crypto import sm3
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.data.sources.holders import Holders
from release.data.sources.models import Into, Mode, Source
from release.data.sources.reading import Reader
from release.tables.deliveries import Delivery

# Polars may hash otherwise in another release. Everything then looks new, and is sent once more.
FORMAT = 2, pl.__version__
DELETING = ["d", "del", "delete", "删除"]
KEEPING = ["i", "a", "u", "insert", "add", "update", "新增", "插入", "修改", "更新"]
_NOTHING = pl.DataFrame(
    schema=dict.fromkeys(["key", "stamp", "row"], pl.UInt64)
    | {"holder": pl.String, "newest": pl.Boolean, "sent": pl.Boolean}
)


@dataclass(frozen=True)
class Found:
    delivery: Delivery
    # For each key: hashes of it, its stamp and its row; in a registry, its `holder`; whether the stamp is the
    # `newest`, and so may be used again; and whether it was `sent` in this delivery. None if there is no key.
    seen: pl.DataFrame | None
    # Of all the source's rows, in any order.
    digest: str
    read_all: bool = True


def to_bytes(seen: pl.DataFrame) -> bytes:
    stored = io.BytesIO()
    seen.write_ipc(stored, compression="lz4")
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


def _whole(source: Source, rows: pl.DataFrame, seen: pl.DataFrame | None = None) -> Found:
    kept = _without_flags(source, rows.filter(~_deletions(source, rows)))
    return Found(Delivery(kept), seen, _digest(kept.hash_rows() if seen is None else seen["row"]))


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
    return hashes.select("key", "stamp", "row", "holder", newest=newest, sent=sent)


def _with_holders(
    hashes: pl.DataFrame, rows: pl.DataFrame, seen: pl.DataFrame, holders: Holders | None
) -> pl.DataFrame:
    if holders is None:
        return hashes.with_columns(holder=pl.lit(None, pl.String))
    hashes = hashes.join(seen.select("key", "holder"), "key", "left", maintain_order="left")
    new = hashes["holder"].is_null()
    return hashes.with_columns(hashes["holder"].scatter(new.arg_true(), holders.indexes(rows.filter(new))))


def _by_subject(
    source: Source, rows: pl.DataFrame, hashes: pl.DataFrame, seen: pl.DataFrame, holders: Holders
) -> Found | None:
    """All the rows of those who have gained, lost or changed one. None if all must be sent."""
    both = ["key", "row"]
    touched = pl.concat(
        [hashes.join(seen, both, "anti")["holder"], seen.join(hashes, both, "anti")["holder"]]
    )
    theirs = hashes["holder"].is_in(touched.implode())
    stays = theirs & ~_deletions(source, rows)
    cells = _without_flags(source, rows.filter(stays))
    left = touched.filter(~touched.is_in(hashes["holder"].filter(stays).implode())).unique()
    if (deleted := holders.as_deleted(left, cells)) is None:
        return None
    delivery = Delivery(cells, False, deleted=deleted, by_subject=True)
    return Found(delivery, _remembered(hashes, theirs), _digest(hashes["row"]))


def _check_none_lost(owed: pl.DataFrame, present: pl.DataFrame) -> None:
    if not _among(owed, present, ["key"]).all():
        message = Message(
            "Entries were removed from the exchange table before they had been applied. Accept the held sync "
            "if there is one. Otherwise have them written again, or load a file and save this source anew."
        )
        raise Conflict("entries_lost", message)


def _repeats_a_key(hashes: pl.DataFrame) -> bool:
    return hashes["key"].n_unique() < hashes.height


def _read_recent(
    source: Source, reader: Reader, key: Sequence[str], seen: pl.DataFrame, taken: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame] | None:
    """The rows that may have changed, their hashes, and those of all keys. None if all must be read."""
    order = source.order_column
    stamps, listed = _latest(source, reader.rows([*dict.fromkeys([*key, order])]), key)
    if source.mode == Mode.CHANGED_AT and (_repeats_a_key(listed) or not _among(seen, listed, ["key"]).all()):
        return None
    wanted = ~_among(listed, taken.filter(~pl.col("newest")), ["key", "stamp"])
    if (earliest := listed["order"].filter(wanted).arg_min()) is None:
        return None
    since = stamps[order].filter(wanted)[earliest]
    rows, hashes = _latest(source, reader.rows(reader.columns, column=order, since=since), key)
    # The server may order this column otherwise.
    return (rows, hashes, listed) if _among(listed.filter(wanted), hashes, ["key", "stamp"]).all() else None


def find(
    source: Source,
    reader: Reader,
    key: Sequence[str],
    seen: pl.DataFrame | None,
    *,
    holders: Holders | None,
    in_step: bool,
    read_all: bool,
) -> Found:
    """`in_step` says that the target holds what was `seen`, but for any delivery that it still owes."""
    if source.mode == Mode.WHOLE or not key:
        return _whole(source, reader.rows(reader.columns))
    is_log, in_step = source.mode == Mode.EXCHANGE, in_step and seen is not None
    seen = _NOTHING if seen is None else seen
    taken = seen.filter(~pl.col("sent")) if source.is_owed else seen
    recent = _read_recent(source, reader, key, seen, taken) if in_step and not read_all else None
    if recent:
        rows, hashes, present = recent
    else:
        rows, hashes = _latest(source, reader.rows(reader.columns), key)
        present = hashes
    if source.into == Into.NEW_DATASET or (not recent and _repeats_a_key(hashes)):
        return _whole(source, rows)
    if is_log and source.is_owed:
        _check_none_lost(seen.filter("sent"), present)
    hashes = _with_holders(hashes, rows, seen, holders)
    # A hash cannot name a row that is gone, so then all its holder's others are sent, or else all the others.
    if not (is_log or recent or (in_step and _among(seen, hashes, ["key"]).all())):
        some = (
            _by_subject(source, rows, hashes, seen, holders)
            if holders and in_step and not source.is_owed
            else None
        )
        return some or _whole(source, rows, _remembered(hashes, True))
    changed = ~_among(hashes, taken, ["key", "row"])
    rest = taken.join(present, "key", "semi").join(hashes, "key", "anti")
    remembered = pl.concat([_remembered(hashes, changed), rest.with_columns(newest=False, sent=False)])
    rows = rows.filter(changed) if in_step else rows
    gone, cells = _deletions(source, rows), _without_flags(source, rows)
    delivery = Delivery(cells.filter(~gone), False, tuple(key), cells.filter(gone))
    return Found(delivery, remembered, _digest(remembered["row"]), read_all=not recent)
