"""Which row names the columns, among the titles and export details that offices put above a table."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from release.tables import header_tiers
from release.tables.row_kinds import (
    FIGURE,
    LABELLED,
    YEAR,
    Row,
    figure_columns,
    filled,
    has_figures,
    has_labels,
    is_units,
)
from release.tables.units import Unit, unit_in
from release.tables.words import fold, is_placeholder

SAMPLE_ROWS = 200
_SEARCHED_ROWS = 50
UNNAMED = re.compile(r"column_(\d+)")
# What only a record holds: an ID number or a credit code, or a firm's name.
_PARTICULARS = [re.compile(each) for each in (r"\w{2}\d{6}[0-9A-Z]{10}", r".+有限(?:责任)?公司")]
_NAME = re.compile(
    r".*(?:名称|姓名|年份|年度|类别|类型|指标|name)|地区|省份|市州|城市|单位|企业|项目|产品|行业|region|id|item"
)


@dataclass(frozen=True)
class Header:
    """Positions count within the rows given. `position` is None where the table has no header."""

    position: int | None
    names: Row
    first: int  # The first row that belongs to the header.
    body: int  # The first row after it.
    units: bool = False  # Whether the row at `body` only gives units.
    # By column, the unit that any row of the header gives.
    stated: tuple[Unit | None, ...] = ()


def find_header(rows: list[Row], expected: Collection[str]) -> Header:
    """`rows` are the file's first rows that are not blank."""
    figures, names = figure_columns(rows), set(map(fold, expected)) - {""}
    position = _by_names(rows, names)
    if position is None:
        position = _by_shape(rows, figures)
        # Default names in the schema mean that the first file had no header, so the next likely has none.
        unnamed = any(map(UNNAMED.fullmatch, names)) and not has_labels(rows[position], figures)
        if unnamed or _is_data(rows, position, figures):
            return Header(None, (), position, position)
    return _assemble(rows, position, *header_tiers.extent(rows, position, figures), names)


def header_at(rows: list[Row], position: int, expected: Collection[str]) -> Header:
    """The user has named the header's row. Tiers above it are joined only to give expected names."""
    names = set(map(fold, expected))
    first, body = header_tiers.extent(rows, position, figure_columns(rows[position:]))
    readings = (_assemble(rows, position, top, body, names) for top in (position, first))
    return max(readings, key=lambda header: len(names.intersection(map(fold, header.names))))


def is_another_header(row: Row, names: Row, figures: set[int]) -> bool:
    """Whether a row among the records has names, or other years than the header, above the figures."""
    if has_labels(row, figures):
        return not has_figures(row, figures)
    return bool(figures) and all(
        YEAR.fullmatch(row[index]) and YEAR.fullmatch(names[index]) for index in figures
    )


def _assemble(rows: list[Row], position: int, first: int, body: int, expected: set[str]) -> Header:
    units = body < len(rows) and is_units(rows[body], figure_columns(rows[first:]))
    paths = header_tiers.paths(rows[first:body])
    below = rows[body] if units else [""] * len(paths)
    stated = tuple(unit_in(cell) or header_tiers.unit(path) for cell, path in zip(below, paths, strict=True))
    return Header(position, header_tiers.names(paths, expected), first, body, units, stated)


def column_names(cells: Row) -> list[str]:
    """Every column gets a name of its own, since a frame allows no others."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = base = " ".join(filter(None, map(str.strip, re.split(r"[\r\n]", cell)))) or f"column_{number}"
        copy = 1
        while name in names:
            copy += 1
            name = copy_name(base, copy)
        names[name] = None
    return list(names)


def copy_name(name: str, copy: int) -> str:
    return f"{name} ({copy})"


def _by_names(rows: list[Row], expected: set[str]) -> int | None:
    if not expected:
        return None
    scores = [(len(expected.intersection(map(fold, row))), len(filled(row))) for row in rows[:_SEARCHED_ROWS]]
    best = max(names for names, _ in scores)
    if best == 0:
        return None
    # A lone name may also be a label among the export details, which are narrower than the header.
    return scores.index(max(scores)) if best == 1 else [names for names, _ in scores].index(best)


def _by_shape(rows: list[Row], figures: set[int]) -> int:
    wide = [position for position, row in enumerate(rows) if len(filled(row)) > 1]
    if not wide:
        return 0
    later = wide[len(wide) // 2 :]
    use = Counter(index for position in later for index in filled(rows[position]))
    usual = {index for index, count in use.items() if count * 2 > len(later)}

    def fits(row: Row) -> bool:
        cells = [cell for cell in row if cell]
        labelled = LABELLED.match(cells[0]) or cells[0].startswith("#")
        # A header's first name can look like a label too ("#", "年龄：岁"), but then every column has a name.
        whole = usual <= filled(row) and not cells[0].endswith((":", "："))
        details = labelled and (not whole or all(map(LABELLED.match, cells)))
        repeated_title = len(cells) > 2 and len(set(cells)) == 1
        return not details and not repeated_title and len(filled(row) & usual) * 2 > len(usual)

    position = next((p for p in wide if p < _SEARCHED_ROWS and fits(rows[p])), wide[0])
    # Details and group names give way to a fuller row of names before the figures begin.
    for below in range(position + 1, min(position + 8, len(rows))):
        row = rows[below]
        if has_labels(row, figures) and not has_figures(row, figures):
            if len(set(row) - {""}) > len(set(rows[position]) - {""}):
                position = below
        elif has_labels(rows[position], figures) or len(filled(row)) >= len(usual):
            break
    return position


def _is_data(rows: list[Row], position: int, figures: set[int]) -> bool:
    """Years and ranks can be names, so figures alone do not show that the header is absent."""
    row = rows[position]
    if has_labels(row, figures):
        return False
    others = [other for other in rows[position + 1 :] if other != row]
    for index in filled(row):
        below = [other[index] for other in others]
        if any(each.fullmatch(row[index]) and any(map(each.fullmatch, below)) for each in _PARTICULARS):
            return True
    if any(re.fullmatch(r"\d{11,}[Xx]?", row[index]) for index in figures):
        return True
    words = filled(row) - figures
    if not has_figures(row, figures) or any(_NAME.fullmatch(fold(row[index])) for index in words):
        return False
    if any(other[index] == row[index] for other in others for index in words):
        return True
    columns = [[each[index] for each in (row, *others)] for index in sorted(figures & filled(row))]
    if any(len(column) > 2 and _counts_up(column[:5]) for column in columns):
        return True
    if len(columns) > 1 and _counts_up([column[0] for column in columns]):
        return False
    return not words or all(
        _form(top) in map(_form, below) for top, *below in columns if not is_placeholder(top)
    )


def _counts_up(cells: list[str]) -> bool:
    whole = all(cell.isdecimal() and len(cell) < 20 for cell in cells)
    return whole and all(int(b) - int(a) == 1 for a, b in pairwise(cells))


def _form(figure: str) -> str:
    """The same for two years, two amounts or two dates, but not for 2019, 0-14 or 1月 above amounts."""
    if YEAR.fullmatch(figure) or re.fullmatch(r"(?:19|20)\d\d[01]\d(?:[0-3]\d)?", figure):
        return "time"
    return re.sub(r"^[-+−(]|[\d\s.,)]", "", figure) if FIGURE.fullmatch(figure) else "word"
