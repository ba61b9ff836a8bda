"""Resident ID and phone numbers, told by their look."""

import polars as pl

WITHHELD = "***"
_BIRTHDAY = r"[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]"
# 91 to 93 begin the credit codes of businesses, and are no province.
_ID_NUMBER = rf"([1-8][0-9]|9[04-9])[0-9]{{4}}((19|20){_BIRTHDAY}[0-9]{{3}}[0-9xX]|{_BIRTHDAY}[0-9]{{3}})"
_MOBILE, _LANDLINE = r"((00)?86)?1[3-9][0-9]{9}", r"0[1-9][0-9]{1,2}[)\s-]+[0-9]{7,8}"
# Less may be a stray remark, or figures that look like such numbers by chance.
_PLAINLY = 0.2


def _contains(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.contains(f"(^|[^0-9])({pattern})($|[^0-9])").fill_null(False)


def telling(cells: pl.Series, *, phones: bool) -> pl.Series:
    text = cells.str.normalize("NFKC")
    pattern = f"{_ID_NUMBER}|{_MOBILE}|{_LANDLINE}" if phones else _ID_NUMBER
    # Spaces may lie within one number, or between two.
    return _contains(text, pattern) | _contains(text.str.replace_all(r"[\s\p{Cf}-]", ""), pattern)


def withheld(cells: pl.Series, *, phones: bool) -> pl.Series:
    """Less any cell with such a number in it."""
    return cells.set(telling(cells, phones=phones), WITHHELD) if cells.dtype == pl.String else cells


def abound(cells: pl.Series) -> bool:
    """Whether the column plainly holds ID or phone numbers."""
    text = cells.cast(pl.String).drop_nulls()
    text = text.filter(text != "")
    return bool(text.len()) and telling(text, phones=True).sum() >= _PLAINLY * text.len()


def among_figures(cells: pl.Series) -> bool:
    """Whether a column of numbers has an ID number, which `withheld` could not star out there."""
    if not cells.dtype.is_numeric():
        return False
    return telling(cells.cast(pl.Int64, strict=False).cast(pl.String), phones=False).any()
