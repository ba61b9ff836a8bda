"""Rows among the data that are not data: banners, totals, notes and repeats of the header.

Being sparse is never enough. A row is set aside only for what it says or for how it is merged.
"""

from collections.abc import Sequence

import polars as pl

from gateway.messages import Message
from release.tables.totals import find_totals
from release.tables.words import is_placeholder

REASONS = {
    "title": Message("A title or other text above the table."),
    "tier": Message("Part of the header."),
    "units": Message("A row of units."),
    "header": Message("A repeat of the header."),
    "continued": Message("A line that says that the table continues."),
    "total": Message("A total."),
    "note": Message("A note."),
    "banner": Message("A banner that heads a group of rows."),
}
_KIND = pl.Enum(list(REASONS))

_CONTINUED = (
    r"(?i)^(?:.{0,40}(?:续\s*表|[(（]\s*续\s*\d*[)）])|[续接]上[表页]|(?:table.{0,40})?\(?continued)"
    r"(?:\P{Han}{0,20}|[一二三四五六七八九十])(?:\s*[(（]?(?:金额|计量)?单\s*位\s*[:：].{1,20})?$"
)
_NOTE = (
    r"(?i)^[(（]?(?:(?:备\s*注|附?注\s*\d*|注释|(?:填表)?说\s*明|(?:数据|资料)?来源|(?:单位)?负责人|联系人"
    r"|(?:填表|填报|制表|审核|导出|打印)(?:人|单位|日期|时间)?|notes?|sources?|remarks?)\s*[:：]"
    r"|(?:金额|计量)?单\s*位\s*[:：]\s*[十百千万亿]*(?:美?元|%)|摘编?自|[*#]\s|※|```)"
)
_FOOTER = (
    r"(?i)^(?:共\s*\d+\s*[条页行家项人].*|第\s*\d+\s*页.*|.*以下空白.*"
    r"|\(?\d+ (?:rows?|records?)\b.*|page \d+.*)$"
)
_BANNER = (
    r"^(?:[一二三四五六七八九十]+、|[(（][一二三四五六七八九十]+[)）])"
    r"|[(（]\s*共?\s*\d+\s*[所家个项人名户条]\s*[)）]$"
)
_CODE = r"^[\x21-\x7e]*\d[\x21-\x7e]*$"
_SENTENCE = r"[，。；：]|(?:\S+\s){6}"
_SAMPLE = 2_000


def find_non_data(cells: pl.DataFrame, above: Sequence[Sequence[str]], spanning: pl.Series) -> pl.Series:
    """For each row, none of them blank, a key of REASONS or null.

    `above` are the rows that a new page may repeat. `spanning` marks rows merged across.
    """
    if cells.width < 2 or cells.is_empty():
        return pl.repeat(None, cells.height, dtype=_KIND, eager=True)
    columns = [pl.col(name) for name in cells.columns]
    facts = cells.select(
        filled=pl.sum_horizontal(column != "" for column in columns),
        leftmost=columns[0] != "",
        spanning=spanning,
        repeat=_repeats(cells, above),
    )
    # Where no row starts with a blank, the first column serves as it is and need not be copied.
    first = pl.coalesce(pl.when(column != "").then(column) for column in columns)
    leads = cells.to_series() if facts["leftmost"].all() else cells.select(first).to_series()
    facts = facts.hstack([leads.alias("lead")])
    filled, lead = pl.col("filled"), pl.col("lead")
    lone = filled == 1
    usual = facts["filled"].median()
    sparse = lone | (filled < usual)

    note = sparse & (lead.str.contains(_NOTE) | (lone & lead.str.contains(_FOOTER)))
    continued = _is_continuation(leads, facts.select(sparse).to_series())
    records = cells.filter(facts["filled"] > 1).head(_SAMPLE) if facts["filled"].min() == 1 else cells.clear()
    banner, prose = _misfits(records, facts)
    banner = lone & (pl.col("spanning") | banner)
    # Below the last record, a note runs on through the rows that follow it.
    closing = (lone | note).reverse().cum_min().reverse()
    note = note | (closing & (closing & (note | banner | (lone & prose))).cum_max())
    return facts.select(
        pl.when(continued)
        .then(pl.lit("continued", _KIND))
        .when("repeat")
        .then(pl.lit("header", _KIND))
        .when(find_totals(cells, leads, facts.select(sparse).to_series()))
        .then(pl.lit("total", _KIND))
        .when(note)
        .then(pl.lit("note", _KIND))
        .when(banner)
        .then(pl.lit("banner", _KIND))
    ).to_series()


def _is_continuation(leads: pl.Series, sparse: pl.Series) -> pl.Series:
    rows = sparse.arg_true()
    return sparse.clone().scatter(rows, leads.gather(rows).str.contains(_CONTINUED)) if len(rows) else sparse


def _repeats(cells: pl.DataFrame, above: Sequence[Sequence[str]]) -> pl.Series:
    repeats = pl.repeat(False, cells.height, eager=True)
    for row in filter(any, above):
        # One cell finds the few rows that are worth comparing whole.
        place = next(place for place, cell in enumerate(row) if cell)
        found = (cells.to_series(place) == row[place]).arg_true()
        pairs = zip(cells.columns, row, strict=True)
        same = (pl.col(name).str.replace_all(r"\s", "") == "".join(cell.split()) for name, cell in pairs)
        if len(found):
            repeats = repeats.scatter(
                found.filter(cells[found].select(pl.all_horizontal(same)).to_series()), True
            )
    return repeats


def _misfits(records: pl.DataFrame, facts: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    """Whether a row's only cell reads as a heading, or as prose, beside the first column's values."""
    values = [value for value in records.to_series() if not is_placeholder(value)]
    if not values:
        return pl.lit(False), pl.lit(False)
    column, lead = pl.Series(values), pl.col("lead")
    heading = lead.str.contains(_BANNER) & (column.str.contains(_BANNER).sum() * 2 < len(column))
    if column.str.contains(_CODE).sum() >= 0.9 * len(column):
        texts = facts.filter(pl.col("filled") == 1)["lead"].unique()
        words = texts.filter(~texts.str.contains(_CODE) & texts.str.contains(r"\p{L}{2}"))
        if column.str.contains(r"^[A-Za-z]").any():  # Such codes may also come without a digit.
            words = words.filter(~words.str.contains(r"^[\x21-\x7e]+$"))
        # With two columns, a stray word beside one blank is likelier to be a record.
        if records.width > 2:
            heading |= lead.is_in([word for word in words if not is_placeholder(word)])
    prose = lead.str.contains(_SENTENCE) & (lead.str.len_chars() > max(10, 2 * max(map(len, values))))
    return pl.col("leftmost") & heading, pl.col("leftmost") & prose
