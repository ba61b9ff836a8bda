"""A header that is written in several rows, with the names of groups above those of their columns."""

from collections import Counter

from release.tables.row_kinds import LABELLED, YEAR, Row, filled, has_figures, has_labels, is_units
from release.tables.units import Unit, split_heading, unit_in
from release.tables.words import fold

_MOST = 6
# A column's names, from its widest group's down to its own.
Path = tuple[str, ...]


def extent(rows: list[Row], position: int, figures: set[int]) -> tuple[int, int]:
    """The first row of the header that the row at `position` belongs to, and the first after it."""
    for top in range(max(0, position - _MOST + 1), position):
        if _may_group(rows[top]) and (body := _below_groups(rows, top, figures)) > position:
            return top, _below_remarks(rows, top, body, figures)
    first, body = position, _below_groups(rows, position, figures)
    used = _used(rows[body:])
    while first and body - first < _MOST and _is_upper(rows[first - 1], rows[first:body], used):
        first -= 1
    return first, _below_remarks(rows, first, body, figures)


def _used(rows: list[Row]) -> set[int]:
    return {index for row in rows for index in filled(row)}


def _may_group(row: Row) -> bool:
    return len(filled(row)) > 1 and not any(LABELLED.match(cell) for cell in row)


def _below_groups(rows: list[Row], top: int, figures: set[int]) -> int:
    """A group's name leaves gaps beside it. The header ends with the tier that fills the last of them."""
    upper = rows[top]
    gaps = _used(rows[top + 1 :]) - filled(upper)
    grouped = gaps | {index - 1 for index in gaps}
    if not gaps or 0 in gaps:
        return top + 1
    for position, lower in enumerate(rows[top + 1 : top + _MOST], top + 1):
        # Under a name that spans the tiers, the lower cell is blank or the same.
        if any(lower[index] != upper[index] for index in filled(lower) - grouped):
            break
        own = {index for index in filled(lower) if lower[index] != upper[index]}
        years = {index for index in own if YEAR.fullmatch(lower[index])}
        if has_figures(lower, figures - years) or not (own == years or has_labels(lower, figures)):
            break
        gaps -= own
        if not gaps:
            return position + 1
    return top + 1


def _is_upper(upper: Row, tiers: list[Row], used: set[int]) -> bool:
    if not _may_group(upper):
        return False
    named = [path for path in paths(tiers) if path]
    gaps = used - _used(tiers)
    if len(set(named)) < len(named) or (gaps and gaps <= filled(upper)):
        return True
    return any(a and a == b for a, b in zip(upper, tiers[0], strict=True))


def _below_remarks(rows: list[Row], first: int, body: int, figures: set[int]) -> int:
    """Rows with only words above the figures carry the names on: their second lines, or their English."""
    while body < min(len(rows) - 1, first + _MOST):
        row, above = rows[body], rows[first:body]
        own = {index for index in filled(row) if all(row[index] != tier[index] for tier in above)}
        words = has_labels(row, figures) and not has_figures(row, figures)
        # A record or a banner would have a first cell of its own.
        if not words or not own <= figures - {0} or len(own) * 2 <= len(figures - {0}):
            break
        if is_units(row, figures) and has_figures(rows[body + 1], figures):
            break
        body += 1
    return body


def paths(tiers: list[Row]) -> list[Path]:
    """A blank cell with a name below it belongs to the group on its left, within the group above both."""
    found: list[Path] = []
    left: list[str] = []
    for cells in zip(*tiers, strict=True):
        column = list(cells)
        for depth in range(len(column) if left else 0):
            if not column[depth] and any(cells[depth + 1 :]) and column[:depth] == left[:depth]:
                column[depth] = left[depth]
        found.append(tuple(dict.fromkeys(filter(None, column))))
        left = column if any(column) else left
    return found


def unit(path: Path) -> Unit | None:
    """The nearest. A column that is simply named 年 or 人 has none."""
    return unit_in(*reversed(path[1:])) or (split_heading(path[0])[1] if path else None)


def names(columns: list[Path], expected: set[str]) -> Row:
    """A column's own name, led by as many of its groups' as it takes to tell it from the others."""
    ends = Counter(path[start:] for path in columns for start in range(len(path)))
    parts = Counter(part for path in columns for part in path)
    tops = Counter(path[:stop] for path in columns for stop in range(1, len(path) + 1))

    def name(path: Path) -> str:
        # A name that no other column stands under is no group's, and what follows it is its second line.
        own = next((depth for depth in range(len(path)) if tops[path[: depth + 1]] == 1), len(path) - 1)
        endings = [path[start:] for start in reversed(range(len(path)))]
        distinct = [ending for ending in endings if ends[ending] == 1]
        choices = [" ".join(ending) for ending in distinct]
        choices += [part for part in path[own : own + 1] if parts[part] == 1]
        usual = next((ending for ending in distinct if len(ending) >= len(path) - own), path)
        return next((choice for choice in choices if fold(choice) in expected), " ".join(usual))

    return tuple(map(name, columns))
