"""What two approvers should see before a file of a public list is served."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from gateway.messages import Message
from release.tables import id_spelling
from release.tables.personal_numbers import WITHHELD
from release.tables.schema import Schema

_EMAIL = r"[A-Za-z0-9_.+-]+\s*[@#]\s*[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}"
_CARD = r"^(3[0-9]|4[0-9]|5[0-9]|6[0-9]|9[4-9])[0-9]{14,17}$"
_ID_LENGTH, _LONGEST_RUN = 18, 64
# A column in which this share of the cells are addresses is one for addresses.
_USUAL = 0.2
# Fewer cells or rows than these are an ordinary month's change.
_FEW_CELLS, _FEW_ROWS = 5, 10
_RARE, _SIZE_CHANGE, _SCALE_CHANGE, _YEARS_MOVED = 0.01, 0.25, 10, 10
# The first that fits is a cell's shape: figures, Latin letters, as short as a person's name, a phrase.
_SHAPES = (r"^\P{L}+$", r"^\P{Han}+$", r"^.{1,3}$", r"^.{1,40}$")


@dataclass(frozen=True)
class Finding:
    reason: Message
    # For each row, whether it is one to look at.
    rows: pl.Series | None = None


def _runs(text: pl.Series) -> Iterator[pl.DataFrame]:
    """Each long run of figures and letters with its `row`: as written, and with its separators gone."""
    for form in (text, text.str.replace_all(r"[\s\p{Cf}._/·—-]", "")):
        runs = form.str.to_uppercase().str.extract_all(r"[0-9A-Z]{16,}").to_frame("run")
        yield runs.with_row_index("row").explode("run").drop_nulls()


def _among(text: pl.Series, rows: list[pl.Series]) -> pl.Series:
    return pl.int_range(len(text), dtype=pl.UInt32, eager=True).is_in(pl.concat(rows).implode())


def _passes_luhn(digits: pl.Series) -> pl.Series:
    padded = pl.col("digits").str.zfill(19)
    each = (padded.str.slice(place, 1).cast(pl.Int32) * (1 + place % 2) for place in range(19))
    total = pl.sum_horizontal(value % 10 + value // 10 for value in each)
    return digits.to_frame("digits").select(total % 10 == 0).to_series()


def _cards(text: pl.Series) -> pl.Series:
    runs = pl.concat(_runs(text)).filter(pl.col("run").str.contains(_CARD))
    # One credit code in ten passes the same check.
    cards = _passes_luhn(runs["run"]) & ~id_spelling.is_credit_code(runs["run"])
    return _among(text, [runs["row"].filter(cards)])


def _id_numbers(text: pl.Series) -> pl.Series:
    """Valid ones that other figures or odd separators hide from `personal_numbers`."""
    runs, found = pl.concat(_runs(text)), []
    for start in range(_LONGEST_RUN):
        runs = runs.filter(pl.col("run").str.len_bytes() >= start + _ID_LENGTH)
        found.append(runs["row"].filter(id_spelling.is_resident_id(runs["run"].str.slice(start, _ID_LENGTH))))
        if runs.is_empty():
            break
    return _among(text, found)


def _emails(text: pl.Series) -> pl.Series:
    return text.str.contains(_EMAIL).fill_null(False)


def _is_new(cells: pl.Series, before: pl.Series) -> pl.Series:
    return cells.is_not_null() & ~cells.is_in(before.drop_nulls().implode()).fill_null(False)


def _personal(cells: pl.Series, before: pl.Series, label: str) -> Iterator[Finding]:
    """Values that the version in use has were agreed to."""
    text, was = (each.cast(pl.String).str.normalize("NFKC") for each in (cells, before))
    starred = text.eq_missing(WITHHELD)
    if (more := int(starred.sum()) - int(was.eq_missing(WITHHELD).sum())) > 0:
        said = Message(
            "New cells of “%(column)s” with an ID or phone number, which are stored as ***: %(count)s. "
            "This may be an internal copy.",
            column=label,
            count=f"{more:,}",
        )
        yield Finding(said, starred)
    new = text.set(~_is_new(text, was), None)
    if (rows := _id_numbers(new)).any():
        facts = {"column": label, "count": f"{rows.sum():,}"}
        yield Finding(Message("Cells of “%(column)s” with an ID number inside: %(count)s.", **facts), rows)
    if (rows := _cards(new)).any():
        facts = {"column": label, "count": f"{rows.sum():,}"}
        yield Finding(Message("Cells of “%(column)s” that look like a bank card: %(count)s.", **facts), rows)
    is_for_addresses = was.count() >= _FEW_CELLS and _emails(was).sum() >= _USUAL * len(was)
    if (rows := _emails(new)).any() and not is_for_addresses:
        facts = {"column": label, "count": f"{rows.sum():,}"}
        yield Finding(Message("Cells of “%(column)s” with an email address: %(count)s.", **facts), rows)


def _shapes(text: pl.Series) -> pl.Series:
    cell = pl.col("cell")
    fitting = (pl.when(cell.str.contains(shape)).then(place) for place, shape in enumerate(_SHAPES))
    return (
        text.to_frame("cell").select(pl.coalesce(*fitting, pl.when(cell.is_not_null()).then(-1))).to_series()
    )


def _other_text(cells: pl.Series, before: pl.Series, label: str) -> Iterator[Finding]:
    new = _is_new(cells, before)
    # Such as the number of the batch.
    is_constant = before.count() and before.n_unique() == cells.n_unique() == 1
    if new.sum() < _FEW_CELLS:
        return
    if 2 * new.sum() > cells.count() and not is_constant:
        yield Finding(Message("Most values of “%(column)s” are not in the list in use.", column=label), new)
        return
    known = _shapes(before).drop_nulls().to_frame("shape").group_by("shape").len()
    usual = known.filter(pl.col("len") >= _RARE * len(before))["shape"]
    odd = new & _is_new(_shapes(cells), usual)
    if odd.sum() >= max(_FEW_CELLS, _RARE * len(cells)):
        facts = {"column": label, "count": f"{odd.sum():,}"}
        yield Finding(Message("Cells of “%(column)s” with a new kind of content: %(count)s.", **facts), odd)


def _other_figures(cells: pl.Series, before: pl.Series, label: str) -> Iterator[Finding]:
    def typical(values: pl.Series) -> Any:
        sizes = values.dt.year() if values.dtype == pl.Date else values.abs()
        return sizes.filter(sizes != 0).median()

    now, was = typical(cells), typical(before)
    if now is None or cells.count() < _FEW_CELLS:
        return
    if was is None:
        differs = True
    elif cells.dtype == pl.Date:
        differs = abs(now - was) > _YEARS_MOVED
    else:
        differs = max(now / was, was / now) >= _SCALE_CHANGE
    if differs:
        said = Message("The figures or dates of “%(column)s” are far from those in use.", column=label)
        yield Finding(said, _is_new(cells, before))


def _size(rows: int, before: int) -> Iterator[Finding]:
    # Any dataset is held for losing over half.
    if 2 * rows >= before and abs(rows - before) > max(_FEW_ROWS, _SIZE_CHANGE * before):
        sizes = {"rows": f"{rows:,}", "before": f"{before:,}"}
        yield Finding(Message("The list would go from %(before)s rows to %(rows)s.", **sizes))


def screen(table: pl.DataFrame, before: pl.DataFrame, schema: Schema) -> list[Finding]:
    """`before` is the version in use. It has no columns if there is none."""
    found = [*_size(table.height, before.height)] if before.width else []
    for cells in table:
        label, was = schema.label(cells.name), before.get_column(cells.name, default=cells.clear())
        if cells.name in before:
            found += (_other_text if cells.dtype == pl.String else _other_figures)(cells, was, label)
        elif before.width:
            found.append(Finding(Message("“%(column)s” is a new column.", column=label), cells.is_not_null()))
        found += _personal(cells, was, label)
    return found
