"""What a row near the top of a table looks like: names, units or figures."""

import re

from release.tables.units import parse_unit
from release.tables.words import fold, is_placeholder

Row = tuple[str, ...]

# A number, a date or a numeric code.
FIGURE = re.compile(r"[-+−(¥￥$]?\d[\d\s.,/:年月日-]*(?:[eE][-+]?\d+|[%)Xx]|[万亿]?[元人]|[万亿])?")
LABELLED = re.compile(r"[^:：]{1,20}(?:：|:(?:\s|$)|(?<=[\u4e00-\u9fff]):)")
_UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|单位:?.*|units?|[%‰°¥$€£-]|°c|[十百千万亿]*(?:美?元|人次?|人年|个|家|项|件|次|吨|亩|岁|年|月|天|台|户)"
    r"|平方米|公里|千克|[kmc]?[gmlsw]|kwh|h|min|years?|days?|usd|eur|cny|rmb|yuan|pcs|count|percent|yyyy.*"
)
YEAR = re.compile(r"(?:19|20)\d\d(?:年度?)?")


def filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row) if cell}


def figure_columns(rows: list[Row]) -> set[int]:
    # The later rows, because the first may be anything.
    body = [row for row in rows if len(filled(row)) > 1] or rows
    columns = set()
    for index, cells in enumerate(zip(*body[len(body) // 2 :], strict=True)):
        values = [cell for cell in cells if not is_placeholder(cell)]
        if sum(bool(FIGURE.fullmatch(cell)) for cell in values) * 2 > len(values):
            columns.add(index)
    return columns


def has_figures(row: Row, figures: set[int]) -> bool:
    return any(FIGURE.fullmatch(row[index]) for index in figures)


def has_labels(row: Row, figures: set[int]) -> bool:
    """Words above figures are what sets a header apart from data."""
    return any(not is_placeholder(row[index]) and not FIGURE.fullmatch(row[index]) for index in figures)


def is_units(row: Row, figures: set[int]) -> bool:
    cells = [cell for cell in row if cell]
    if set(cells) == {"-"}:  # "No unit" under the figures, and nothing that a record would have.
        return filled(row) <= figures and len(cells) < len(row)
    if any(FIGURE.fullmatch(cell) for cell in cells):  # (3) is a negative number.
        return False
    return has_labels(row, figures) and all(_UNIT.fullmatch(fold(cell)) or parse_unit(cell) for cell in cells)
