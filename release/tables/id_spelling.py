"""One spelling for each value of an identifier column, so that one person is never counted as two."""

from contextlib import suppress

import polars as pl

from gateway import identifiers
from gateway.errors import Invalid
from gateway.messages import Message
from release.tables.progress import Progress, in_slices, unreported

_CAUSES = 1_000
_DAMAGED = r"^\d(?:[.,]\d+)?[eE]\+\d+$"
_PADDING = r"[\s\u200b-\u200f\u202a-\u202e\ufeff'‘’]"


def unify(
    cells: pl.Series, kind: str, progress: Progress = unreported
) -> tuple[pl.Series, dict[str, Message]]:
    """The values in one spelling, null where refused; and, by their text, why the first refused cells were.

    With no `kind`, only valid ID numbers and credit codes are respelled: "a1" and "A1" may be two people.
    """
    parts = []
    causes: dict[str, Message] = {}
    for part in in_slices(cells, progress):
        values, found = _unify(part, kind)
        parts.append(values)
        if len(causes) < _CAUSES:
            causes |= found
    return pl.concat(parts, rechunk=False), causes


def _unify(cells: pl.Series, kind: str) -> tuple[pl.Series, dict[str, Message]]:
    distinct = cells.drop_nulls().unique()
    spellings: dict[str, str | None] = {}
    causes: dict[str, Message] = {}
    damaged = distinct.str.contains(_DAMAGED)
    if kind:
        settled = is_resident_id(distinct) if kind == identifiers.RESIDENT_ID else is_credit_code(distinct)
        checked = distinct.filter(~settled)
    else:
        checked = distinct.filter(damaged)
        spellings |= _respell(distinct.filter(~damaged))
    shared: dict[str, Message] = {}  # A wholly wrong column has one cause, not a million.
    for text in checked:
        try:
            spellings[text] = identifiers.normalize(kind or identifiers.CODE, text.replace(",", "."))
        except Invalid as error:
            spellings[text] = None
            causes[text] = shared.setdefault(error.message.template, error.message)
    if spellings:
        cells = cells.replace(list(spellings), pl.Series(list(spellings.values()), dtype=pl.String))
    is_ascii = cells.str.len_bytes().sum() == cells.str.len_chars().sum()
    return cells if is_ascii else cells.str.normalize("NFC"), causes


def _respell(distinct: pl.Series) -> dict[str, str]:
    compact = distinct.str.normalize("NFKC").str.replace_all(_PADDING, "").str.to_uppercase()
    known = (compact != distinct) & (is_resident_id(compact) | is_credit_code(compact))
    spellings = dict(zip(distinct.filter(known), compact.filter(known), strict=True))
    for text in distinct.filter(compact.str.contains(r"^[1-9][0-9]{7}[01][0-9][0-3][0-9]{4}$")):
        with suppress(Invalid):
            spellings[text] = identifiers.resident_id(text)
    return spellings


# These two pass, a column at a time, the values that gateway.identifiers would return unchanged.


def is_resident_id(text: pl.Series) -> pl.Series:
    weights = [2 ** (17 - place) % 11 for place in range(18)]
    checked = _weighted_sum(text, r"^[0-9]{6}[12][0-9]{10}[0-9X]$", "0123456789X", weights) % 11 == 1
    born = text.str.slice(6, 8).str.to_date("%Y%m%d", strict=False).is_not_null()
    return checked.fill_null(False) & born


def is_credit_code(text: pl.Series) -> pl.Series:
    alphabet = "0123456789ABCDEFGHJKLMNPQRTUWXY"
    weights = [3**place % 31 for place in range(17)] + [1]
    return (_weighted_sum(text, f"^[{alphabet}]{{18}}$", alphabet, weights) % 31 == 0).fill_null(False)


def _weighted_sum(text: pl.Series, shape: str, alphabet: str, weights: list[int]) -> pl.Series:
    """Null where the text does not have the shape."""
    rows = text.str.contains(shape).arg_true()
    sums = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    if rows.is_empty():
        return sums
    import numpy as np  # Here, so that a command that reads a file without such numbers starts sooner.

    values = np.zeros(128, np.uint8)
    values[list(alphabet.encode())] = range(len(alphabet))
    codes = np.frombuffer(text.gather(rows).str.join().item().encode(), np.uint8).reshape(-1, len(weights))
    return sums.scatter(rows, values[codes] @ np.array(weights))
