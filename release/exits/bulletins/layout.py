"""An answer as a statistical table, for the page and the workbook alike. Totals come first."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import groupby
from typing import Any

from django.utils.translation import gettext

from release.exits.bulletins import subtotals
from release.tables import figures, units

HIDDEN, NOISY = "×", "*"
# A wider table is listed downwards.
MOST_COLUMNS = 300
# A column's headings from the top. None continues the heading above it.
Path = tuple[str | None, ...]
Key = tuple[Any, ...]


class _Special(Enum):
    TOTAL = "total"


TOTAL = _Special.TOTAL


@dataclass(frozen=True)
class Cell:
    value: Any = None
    low: Any = None
    high: Any = None
    places: int = 0
    noisy: bool = False
    hidden: bool = False

    @property
    def text(self) -> str:
        return HIDDEN if self.hidden else figures.text(self.value, self.places)

    @property
    def is_nil(self) -> bool:
        return not (self.value or self.low or self.high or self.hidden)

    @property
    def has_interval(self) -> bool:
        return self.value is not None and (self.low, self.high) != (self.value, self.value)

    @property
    def interval(self) -> str:
        return " ~ ".join(figures.text(end, self.places) for end in (self.low, self.high))


@dataclass(frozen=True)
class Line:
    labels: tuple[Any, ...]
    cells: tuple[Cell, ...]
    is_total: bool
    # Whether its first label differs from that of the line above.
    opens: bool


@dataclass(frozen=True)
class Heading:
    text: str
    start: int
    width: int
    height: int


@dataclass(frozen=True)
class Table:
    number: int
    title: str
    caption: str
    # The headings of the rows' labels, and of the figures.
    stub: tuple[str, ...]
    paths: tuple[Path, ...]
    lines: tuple[Line, ...]
    remarks: str

    @property
    def name(self) -> str:
        return gettext("Table %(number)s") % {"number": self.number}

    @property
    def head(self) -> list[list[Heading]]:
        return headings(self.paths)

    def cells(self) -> Iterator[Cell]:
        return (cell for line in self.lines for cell in line.cells)

    @property
    def has_intervals(self) -> bool:
        return any(cell.has_interval for cell in self.cells())

    @property
    def notes(self) -> list[str]:
        """The steward's own, and one for each mark that the table has."""
        notes = [line.strip() for line in self.remarks.splitlines() if line.strip()]
        if any(cell.noisy for cell in self.cells()):
            notes.append(gettext("A figure marked * is mostly noise. Do not quote it or compare it."))
        if any(cell.hidden for cell in self.cells()):
            notes.append(
                gettext("× is hidden, so that no single unit's figure can be worked out. Totals include it.")
            )
        if any(cell.value is None and not cell.hidden for cell in self.cells()):
            notes.append(gettext("— means that there is no figure, or too little data to give one."))
        is_rounded = any(cell.has_interval or cell.places for cell in self.cells())
        if is_rounded and any(line.is_total for line in self.lines):
            notes.append(gettext("Because of rounding, parts may not add up to their total."))
        return notes


def headings(paths: Sequence[Path]) -> list[list[Heading]]:
    """Tier by tier. Neighbours that begin alike share a heading."""

    def tier(level: int) -> Iterator[Heading]:
        def shared(place: int) -> object:
            return paths[place][: level + 1] if any(paths[place][level + 1 :]) else place

        for _, group in groupby(range(len(paths)), shared):
            start, *rest = group
            text, *below = paths[start][level:]
            height = 1 + next((at for at, each in enumerate(below) if each is not None), len(below))
            if text is not None:
                yield Heading(text, start, 1 + len(rest), height)

    return [list(tier(level)) for level in range(len(paths[0]) if paths else 1)]


def _ordered(keys: Sequence[Key]) -> list[Key]:
    """Each once, as they first came, but with every total before its parts."""
    ranks: dict[Key, int] = {}
    for key in sorted(keys, key=lambda key: TOTAL in key):
        for end in range(1, len(key) + 1):
            ranks.setdefault(key[:end], -1 if key[end - 1] is TOTAL else len(ranks))
    return sorted(set(keys), key=lambda key: [ranks[key[: end + 1]] for end in range(len(key))])


def _worded(key: Key, null: str) -> tuple[Any, ...]:
    """A run of totals at its end is named once, and the rest of the run is None."""
    end = max((at + 1 for at, label in enumerate(key) if label is not TOTAL), default=0)
    words = {TOTAL: gettext("Total"), None: null}
    parts = [words.get(label, label) for label in key[:end]]
    closing = [gettext("Subtotal") if end else words[TOTAL], *[None] * len(key)]
    return (*parts, *closing)[: len(key)]


def _is_share(heading: str) -> bool:
    unit = units.unit_in(heading)
    return unit is not None and unit.base == units.SHARE


def _column(stored: Mapping[str, Any], place: int) -> list[Cell]:
    parts = list(
        zip(*([row[place] for row in stored[name]] for name in ("rows", "low", "high")), strict=True)
    )
    places = 1 if _is_share(stored["columns"][place]) else figures.places(parts)
    hidden = stored.get("hidden")
    return [
        Cell(value, low, high, places, value is not None and marks[place], bool(hidden and hidden[at][place]))
        for at, ((value, low, high), marks) in enumerate(zip(parts, stored["noisy"], strict=True))
    ]


def _paths(key: Key, null: str, over: str, names: Sequence[str]) -> list[Path]:
    """Of the columns under one value of what runs across. A lone figure is named beside the unit."""
    if not key:
        return [(name,) for name in names]
    labels = [None if label is None else str(label) for label in _worded(key, null)]
    top = (*labels, None) if {*key} == {TOTAL} else (over, *labels)
    return [(*top, name) for name in names] if len(names) > 1 else [top]


def _caption(unit: str, titles: Sequence[str], *, is_crossed: bool) -> str:
    """Above the table on the right, as in 单位：万元，%."""
    parts = []
    if is_crossed and len(titles) == 1:
        name = re.sub(rf"\s*[(（]{re.escape(unit)}[)）]$", "", titles[0])
        parts.append(gettext("Indicator: %(name)s") % {"name": name})
    if unit:
        has_shares = unit != "%" and any(map(_is_share, titles))
        parts.append(gettext("Unit: %(unit)s") % {"unit": f"{unit}，%" if has_shares else unit})
    return "　".join(parts)


def title_of(stored: Mapping[str, Any]) -> str:
    """With the years that it keeps to, unless it names them."""
    years = "—".join(map(str, dict.fromkeys(stored["years"] or ())))
    if years[-4:] in stored["title"]:
        return stored["title"]
    return gettext("%(title)s (%(years)s)") % {"title": stored["title"], "years": years}


def subtotals_in(stored: Mapping[str, Any]) -> subtotals.Subtotals:
    if stored["totals"] is not None:
        return subtotals.Subtotals(stored["totals"])
    return subtotals.of(stored["sql"], stored["rows"], stored["figures"])


def lay_out(stored: Mapping[str, Any], number: int) -> Table:
    """Takes a table of a bulletin's result."""
    names, rows, found = stored["columns"], stored["rows"], subtotals_in(stored)
    null = gettext("(missing)") if found.over is not None else gettext("(total or missing)")
    measures = [place for place, is_figure in enumerate(stored["figures"]) if is_figure]
    labels = [place for place in range(len(names)) if place not in (*measures, *found.flags)]
    columns = [_column(stored, place) for place in measures]
    filled = [at for at in range(len(rows)) if not columns or any(not each[at].is_nil for each in columns)]

    def keys(places: Sequence[int]) -> list[Key]:
        return [
            tuple(TOTAL if found.over and place in found.over[at] else row[place] for place in places)
            for at, row in enumerate(rows)
        ]

    def shown(every: Sequence[Key]) -> list[Key]:
        """A missing value that certainly nobody has gets no line or column."""
        used = {every[at] for at in filled}
        return [key for key in _ordered(every) if None not in key or key in used]

    across = [place for place in labels if names[place] in stored["across"]]
    is_keyed = len({*keys(labels)}) == len(rows)
    if not is_keyed or not 0 < len(shown(keys(across))) * len(measures) <= MOST_COLUMNS:
        across = []
    down = [place for place in labels if place not in across]
    sides, tops = keys(down), keys(across)
    top_keys = shown(tops) or [()]
    listed: list[tuple[Key, list[int | None]]] = [(key, [at]) for at, key in enumerate(sides)]
    if is_keyed and (across or stored["totals"] or any(found.over or ())):
        where = {pair: at for at, pair in enumerate(zip(sides, tops, strict=True))}
        listed = [(key, [where.get((key, top)) for top in top_keys]) for key in shown(sides)]

    lines = [
        Line(
            _worded(key, null),
            tuple(Cell() if at is None else column[at] for at in sources for column in columns),
            is_total=TOTAL in key,
            opens=not place or key[:1] != listed[place - 1][0][:1],
        )
        for place, (key, sources) in enumerate(listed)
    ]
    titles = [names[place] for place in measures]
    over = gettext("By %(columns)s") % {"columns": " × ".join(names[place] for place in across)}
    return Table(
        number=number,
        title=title_of(stored),
        caption=_caption(stored["unit"], titles, is_crossed=bool(across)),
        stub=tuple(names[place] for place in down),
        paths=tuple(path for top in top_keys for path in _paths(top, null, over, titles)),
        lines=tuple(lines),
        remarks=stored["notes"],
    )
