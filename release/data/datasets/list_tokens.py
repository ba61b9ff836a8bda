"""How a deletion knows a public list's rows, which have no ID numbers: by keyed tokens of what they say."""

from collections.abc import Collection

import polars as pl

from gateway import keys

_CREDIT_CODE, _LONGEST_NAME = r"^[0-9A-Z]{18}$", 40


def _are_among(texts: pl.Series, tokens: Collection[str]) -> pl.Series:
    distinct = texts.drop_nulls().unique()
    found = pl.Series(keys.subject_tokens(distinct.to_list()), dtype=pl.String).is_in(list(tokens))
    return texts.is_in(distinct.filter(found).implode()).fill_null(False)


def _any(table: pl.DataFrame, marks: list[pl.Series]) -> pl.Series:
    found = pl.repeat(False, table.height, eager=True)
    for mark in marks:
        found |= mark
    return found


def _spelled(table: pl.DataFrame) -> pl.Series:
    cells = pl.DataFrame({str(place): column.cast(pl.String) for place, column in enumerate(table)})
    joined = pl.concat_str(pl.lit("row"), pl.all(), separator="\x1f", ignore_nulls=True)
    return cells.select(joined).to_series()


def of_rows(table: pl.DataFrame) -> list[str]:
    return keys.subject_tokens(_spelled(table).to_list())


def about(table: pl.DataFrame, tokens: Collection[str]) -> pl.Series:
    """For each row, whether `tokens` has its own, or that of a credit code in it."""
    if not tokens:
        return _any(table, [])
    texts = (cells.str.strip_chars().str.to_uppercase() for cells in table if cells.dtype == pl.String)
    codes = [cells.set(~cells.str.contains(_CREDIT_CODE).fill_null(False), None) for cells in texts]
    return _any(table, [_are_among(each, tokens) for each in (_spelled(table), *codes)])


def _compact(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.replace_all(r"\s", "")


def _as_name(slug: str, names: pl.Series) -> pl.Series:
    return f"name\x1f{slug}\x1f" + names


def of_name(slug: str, name: str) -> str:
    """In this list alone, so that no other is held for a namesake."""
    return keys.subject_token(_as_name(slug, _compact(pl.Series([name]))).item())


def naming(slug: str, table: pl.DataFrame, tokens: Collection[str]) -> pl.Series:
    """For each row, whether it has a name that `of_name` gives one of `tokens`, alone or among others."""
    marks = []
    for cells in table if tokens else ():
        # Spaces may lie within one name, or between two.
        for text in (cells.str.normalize("NFKC"), _compact(cells)) if cells.dtype == pl.String else ():
            words = text.str.extract_all(r"[\p{L}·]+").to_frame("word").with_row_index("row").explode("word")
            words = words.filter(pl.col("word").str.len_chars() <= _LONGEST_NAME)
            rows = words["row"].filter(_are_among(_as_name(slug, words["word"]), tokens))
            marks.append(pl.int_range(table.height, dtype=pl.UInt32, eager=True).is_in(rows.implode()))
    return _any(table, marks)


def are_new(table: pl.DataFrame, before: pl.DataFrame) -> pl.Series:
    """For each row, whether `before` lacks it. Only the columns of `before` count."""
    return ~_spelled(pl.DataFrame([table[name] for name in before.columns])).is_in(_spelled(before).implode())
