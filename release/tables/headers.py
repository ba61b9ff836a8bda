"""Which row names the columns, among the titles and export details that offices put above a table."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from release.tables.words import fold, is_placeholder

Row = tuple[str, ...]

SAMPLE_ROWS = 200
_SEARCHED_ROWS = 50
# A number, a date or a numeric code.
_FIGURE = re.compile(r"[-+−(¥￥$]?\d[\d\s.,/:年月日-]*(?:[eE][-+]?\d+|[%)Xx])?")
_LABELLED = re.compile(r"[^:：]{1,20}(?:：|:(?:\s|$)|(?<=[\u4e00-\u9fff]):)")
_UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|单位:?.*|units?|[%‰°¥$€£-]|°c|[十百千万亿]*(?:美?元|人次?|人年|个|家|项|件|次|吨|亩|岁|年|月|天|台|户)"
    r"|平方米|公里|千克|[kmc]?[gmlsw]|kwh|h|min|years?|days?|usd|eur|cny|rmb|yuan|pcs|count|percent|yyyy.*"
)


@dataclass(frozen=True)
class Header:
    """Positions count within the rows given. `position` is None where the table has no header."""

    position: int | None
    names: Row
    first: int  # The first row that belongs to the header.
    body: int  # The first row after it.
    units: bool = False  # Whether the row at `body` only gives units.


def find_header(rows: list[Row], expected: Collection[str]) -> Header:
    """`rows` are the file's first rows that are not blank."""
    figures = _figure_columns(rows)
    position = _by_names(rows, {fold(name) for name in expected} - {""})
    if position is not None:
        return _assemble(rows, position, figures, set(map(fold, expected)))
    position = _by_shape(rows, figures)
    if not expected and _is_data(rows, position, figures):
        return Header(None, (), position, position)
    return _assemble(rows, position, figures, set())


def header_at(rows: list[Row], position: int) -> Header:
    """The user has named the header. `rows` begin with it."""
    units = len(rows) > 1 and _is_units(rows[1], _figure_columns(rows))
    return Header(position, rows[0], position, position + 1, units)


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


def _filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row) if cell}


def _figure_columns(rows: list[Row]) -> set[int]:
    # The later rows, because the first may be anything.
    body = [row for row in rows if len(_filled(row)) > 1] or rows
    columns = set()
    for index, cells in enumerate(zip(*body[len(body) // 2 :], strict=True)):
        values = [cell for cell in cells if not is_placeholder(cell)]
        if sum(bool(_FIGURE.fullmatch(cell)) for cell in values) * 2 > len(values):
            columns.add(index)
    return columns


def _has_figures(row: Row, figures: set[int]) -> bool:
    return any(_FIGURE.fullmatch(row[index]) for index in figures)


def _has_labels(row: Row, figures: set[int]) -> bool:
    """Words above figures are what sets a header apart from data."""
    return any(not is_placeholder(row[index]) and not _FIGURE.fullmatch(row[index]) for index in figures)


def _by_names(rows: list[Row], expected: set[str]) -> int | None:
    if not expected:
        return None
    scores = [
        (len(expected.intersection(map(fold, row))), len(_filled(row))) for row in rows[:_SEARCHED_ROWS]
    ]
    best = max(names for names, _ in scores)
    if best == 0:
        return None
    # A lone name may also be a label among the export details, which are narrower than the header.
    return scores.index(max(scores)) if best == 1 else [names for names, _ in scores].index(best)


def _by_shape(rows: list[Row], figures: set[int]) -> int:
    wide = [position for position, row in enumerate(rows) if len(_filled(row)) > 1]
    if not wide:
        return 0
    later = wide[len(wide) // 2 :]
    use = Counter(index for position in later for index in _filled(rows[position]))
    usual = {index for index, count in use.items() if count * 2 > len(later)}

    def fits(row: Row) -> bool:
        cells = [cell for cell in row if cell]
        labelled = _LABELLED.match(cells[0]) or cells[0].startswith("#")
        # A header's first name can look like a label too ("#", "年龄：岁"), but then every column has a name.
        whole = usual <= _filled(row) and not cells[0].endswith((":", "："))
        details = labelled and (not whole or all(map(_LABELLED.match, cells)))
        repeated_title = len(cells) > 2 and len(set(cells)) == 1
        return not details and not repeated_title and len(_filled(row) & usual) * 2 > len(usual)

    position = next((p for p in wide if p < _SEARCHED_ROWS and fits(rows[p])), wide[0])
    # Details and group names give way to a fuller row of names before the figures begin.
    for below in range(position + 1, min(position + 8, len(rows))):
        row = rows[below]
        if _has_labels(row, figures) and not _has_figures(row, figures):
            if len(set(row) - {""}) > len(set(rows[position]) - {""}):
                position = below
        elif _has_labels(rows[position], figures) or len(_filled(row)) >= len(usual):
            break
    return position


def _is_data(rows: list[Row], position: int, figures: set[int]) -> bool:
    """Years and ranks can be names, so figures alone do not show that the header is absent."""
    row = rows[position]
    if _has_labels(row, figures) or not _has_figures(row, figures):
        return False
    others = [other for other in rows[position + 1 :] if other != row]
    words = _filled(row) - figures
    if any(other[index] == row[index] for other in others for index in words):
        return True
    numbers = [row[index] for index in sorted(figures) if row[index]]
    if any(re.fullmatch(r"\d{11,}[Xx]?", number) for number in numbers):
        return True
    counting = all(n.isdecimal() for n in numbers) and all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
    return not words and not counting


def _is_units(row: Row, figures: set[int]) -> bool:
    cells = [cell for cell in row if cell]
    if set(cells) == {"-"}:  # "No unit" under the figures, and nothing that a record would have.
        return _filled(row) <= figures and len(cells) < len(row)
    return _has_labels(row, figures) and all(_UNIT.fullmatch(fold(cell)) for cell in cells)


def _assemble(rows: list[Row], position: int, figures: set[int], expected: set[str]) -> Header:
    """Joins a header that is written in two tiers."""
    names, first, body = rows[position], position, position + 1
    gaps = {index for row in rows[body:] for index in _filled(row)} - _filled(names)
    above = rows[position - 1] if position else None
    if body < len(rows) and _is_lower_tier(names, rows[body], gaps, figures):
        names, body = _join(names, rows[body], expected), body + 1
    elif above and len(_filled(above)) > 1 and _is_upper_tier(above, names, gaps):
        names, first = _join(above, names, expected), position - 1
    return Header(position, names, first, body, body < len(rows) and _is_units(rows[body], figures))


def _is_lower_tier(upper: Row, lower: Row, gaps: set[int], figures: set[int]) -> bool:
    if not gaps or not gaps <= _filled(lower) or 0 in gaps:
        return False
    # Under a name that spans both tiers, the lower cell is blank or the same.
    grouped = gaps | {index - 1 for index in gaps}
    if any(lower[index] != upper[index] for index in _filled(lower) - grouped):
        return False
    years = all(re.fullmatch(r"(19|20)\d\d年?", lower[index]) for index in grouped)
    return years or (_has_labels(lower, figures) and not _has_figures(lower, figures))


def _is_upper_tier(upper: Row, lower: Row, gaps: set[int]) -> bool:
    if any(_LABELLED.match(cell) for cell in upper):
        return False
    repeats = len(set(lower) - {""}) < len(_filled(lower))
    if repeats or (gaps and gaps <= _filled(upper)):
        return True
    return any(a and a == b for a, b in zip(upper, lower, strict=True))


def _join(upper: Row, lower: Row, expected: set[str]) -> Row:
    """The lower name, led by its group's where it would not be enough alone."""
    counts = Counter(lower)
    names, group = [], ""
    for top, name in zip(upper, lower, strict=True):
        group = top or group
        qualified = f"{group} {name}".strip()
        if name and name != top and (counts[name] > 1 or fold(qualified) in expected):
            names.append(qualified)
        else:
            names.append(name or top)
    return tuple(names)
