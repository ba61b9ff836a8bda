"""Cells merged down several rows. A name or a year belongs to each of them, but an amount only to one."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from release.tables.units import COUNT, Stated
from release.tables.words import fold

_ADDED_UP = re.compile(
    r"金|费|额|款|收入|支出|[投出工]资|投入|资助|补[助贴]|[预决]算|利润|产值|[合总]计|数量|面积|[人个件项次家台篇员]数"
    r"|(?:平台|申请|产品)数|amount|fund|grant|budget|cost|spending|revenue|income|total|quantity"
)
_SHARED = re.compile(
    r"[均率龄%]|占比|比[例重]|比$|[得评总]分|分数|成绩|[指系]数|排名|名次|[等级]级?$|序号|编[号码]"
    r"|[代号]码|[账文证]号|电话|(?<!\d)(?:年[份度限]?|月份?)$|日期|时间"
    r"|(?<![a-z])(?:age|rate|ratio|share|score|rank|year|date|code|id|no)(?![a-z])"
)
_FIGURE = r"^[-+−(¥￥$]*\s*\d"


def is_shared(*names: str) -> bool:
    """Whether a column of these names holds what is true of each row, and is not added up."""
    return any(_SHARED.search(fold(name)) for name in names)


def _is_amount(name: str, stated: Stated) -> bool:
    measured = stated.own is not None and (stated.own.is_money or stated.own.base == COUNT)
    return not is_shared(name) and (measured or _ADDED_UP.search(fold(name)) is not None)


def count_amounts_once(
    cells: pl.DataFrame, numbers: pl.Series, copies: Mapping[str, Sequence[int]], units: Mapping[str, Stated]
) -> tuple[pl.DataFrame, dict[str, int]]:
    """`copies` are, by column, the numbers of the rows that only repeat a merged cell above them.

    Also gives, for each column in which a figure is still repeated, the first such row.
    """
    repeated = {}
    for name, rows in copies.items():
        column = cells[name]
        # If a merge began in a row that was skipped, the first record under it keeps the value.
        copied = numbers.is_in(rows) & (column == column.shift(1)).fill_null(False)
        copied &= column.str.contains(_FIGURE)
        if not copied.any():
            continue
        if _is_amount(name, units[name]):
            cells = cells.with_columns(column.set(copied, ""))
        else:
            repeated[name] = numbers.filter(copied)[0]
    return cells, repeated
