"""A bulletin as one workbook, ready to print: a cover, the contents, and a sheet for each table."""

import io
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import xlsxwriter
from django.utils.translation import gettext

from gateway.messages import Message
from gateway.translation import say
from release.exits.bulletins import layout
from release.exits.bulletins.layout import Cell, Line, Table
from release.tables import figures
from release.tables.writing import write_text

NAVY, GREY, RED, WASH = "#0F2F5C", "#6B7686", "#B8232F", "#E9F0FA"
A4 = 9
# In characters: what fits across an upright page, and across one on its side in smaller type.
UPRIGHT, SIDEWAYS = 88, 170
LINE_HEIGHT, TALLEST = 15, 409
# A table with more columns has its intervals below it, and not beside each figure.
MOST_BESIDE = 3
Traits = dict[str, Any]
TITLE: Traits = {"font_name": "黑体", "font_color": NAVY, "align": "center", "text_wrap": True}
HEADING: Traits = {
    "bold": True,
    "align": "center",
    "text_wrap": True,
    "bg_color": WASH,
    "top": 1,
    "bottom": 1,
}
NOTE: Traits = {"font_size": 9, "text_wrap": True, "valign": "top"}
LINK: Traits = {"font_color": "#17529F", "underline": 1}


def _width(text: object) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WFA") for each in str(text or ""))


def _height(text: str, width: float, line: float = LINE_HEIGHT) -> float:
    """Spreadsheets do not fit a row to merged cells by themselves."""
    lines = sum(math.ceil(1.05 * _width(each) / width) or 1 for each in text.split("\n"))
    return min(TALLEST, line * lines + 5)


def warning(official: bool) -> str:
    """What no reader should miss, so it is on every sheet."""
    if official:
        return gettext(
            "Official tables: the figures are exact. They are not protected by differential privacy."
        )
    return gettext(
        "The figures carry random noise, added by differential privacy. Quote them with their intervals."
    )


class _Book:
    def __init__(self, out: io.BytesIO) -> None:
        font = {"font_name": "宋体", "font_size": 10, "valign": "vcenter"}
        self.file = xlsxwriter.Workbook(out, {"in_memory": True})
        self._font, self._styles = font, dict[frozenset[Any], Any]()

    def style(self, **traits: Any) -> Any:
        key = frozenset(traits.items())
        if key not in self._styles:
            self._styles[key] = self.file.add_format(self._font | traits)
        return self._styles[key]


class _Sheet:
    """Is written from the top down."""

    def __init__(self, book: _Book, name: str, widths: Sequence[float], title: str) -> None:
        self.book, self.widths, self.row = book, widths, 0
        self.page = page = book.file.add_worksheet(name)
        for place, width in enumerate(widths):
            page.set_column(place, place, width)
        page.hide_gridlines(2)
        page.set_paper(A4)
        page.center_horizontally()
        page.set_margins(0.6, 0.6, 0.8, 0.8)
        page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        page.fit_to_pages(math.ceil(sum(widths) / SIDEWAYS), 0)
        if sum(widths) > UPRIGHT * 1.2:
            page.set_landscape()
        # In a footer & begins a command, and so would a digit after the size.
        page.set_footer(f"&L&9 {title[:80].replace('&', '&&')}&R&9 &P / &N")

    def put(self, column: int, value: Any, *, width: int = 1, height: int = 1, **traits: Any) -> None:
        style = self.book.style(**traits)
        if width * height > 1:
            self.page.merge_range(self.row, column, self.row + height - 1, column + width - 1, "", style)
        if figures.is_number(value):
            self.page.write_number(self.row, column, value, style)
        elif value is None:
            self.page.write_blank(self.row, column, None, style)
        else:
            write_text(self.page, self.row, column, str(value), style)

    def link(self, column: int, sheet: str, text: str, **traits: Any) -> None:
        self.page.write_url(self.row, column, f"internal:'{sheet}'!A1")
        self.put(column, text, **LINK, **traits)

    def advance(self, height: float) -> None:
        self.page.set_row(self.row, height)
        self.row += 1

    def banner(self, text: str, **traits: Any) -> None:
        """Across the sheet, or as much of it as is printed on one page."""
        ends = range(1, len(self.widths) + 1)
        width = max(end for end in ends if end == 1 or sum(self.widths[:end]) <= SIDEWAYS)
        size = traits.get("font_size", 10)
        self.put(0, text, width=width, **traits)
        self.advance(_height(text, sum(self.widths[:width]) * 10 / size, 1.5 * size))


def _cover(book: _Book, document: Mapping[str, Any], about: Sequence[tuple[str, str]]) -> None:
    sheet = _Sheet(book, gettext("Cover"), (18, UPRIGHT - 18), document["title"])
    sheet.advance(50)
    sheet.banner(document["title"], **TITLE, font_size=24)
    if document["year"]:
        sheet.banner(gettext("Reference year: %(year)s") % document, align="center", font_size=12)
    sheet.advance(24)
    colour = RED if document["official"] else NAVY
    framed = {"bold": True, "align": "center", "text_wrap": True, "top": 2, "bottom": 2}
    sheet.banner(warning(document["official"]), **framed, font_color=colour, font_size=11)
    sheet.advance(16)
    remarks = [(gettext("Notes"), document["notes"])] if document["notes"] else []
    last = None
    for title, text in (*remarks, *about):
        rule: Traits = {"top": 7 * (title != last), "top_color": GREY, "text_wrap": True}
        sheet.put(0, title if title != last else None, bold=True, **rule)
        sheet.put(1, text, **rule)
        sheet.advance(max(_height(text, sheet.widths[1], 13), _height(title, sheet.widths[0], 13)))
        last = title


def _contents(book: _Book, title: str, tables: Sequence[Table]) -> None:
    sheet = _Sheet(book, gettext("Contents"), (10, UPRIGHT - 10), title)
    sheet.banner(gettext("Contents"), **TITLE, font_size=18)
    sheet.advance(8)
    rule: Traits = {"bottom": 7, "bottom_color": GREY}
    for table in tables:
        sheet.put(0, table.name, **rule)
        sheet.link(1, table.name, table.title, text_wrap=True, **rule)
        sheet.advance(_height(table.title, sheet.widths[1]) + 2)


def _end(cell: Cell, end: str) -> Cell:
    return Cell(getattr(cell, end), places=cell.places, hidden=cell.hidden)


def _beside(table: Table) -> Table:
    """With each figure's interval in two further columns."""
    parts = (gettext("Estimate"), say(Message("95%% lower")), say(Message("95%% upper")))

    def widened(line: Line) -> Line:
        cells = (each for cell in line.cells for each in (cell, _end(cell, "low"), _end(cell, "high")))
        return replace(line, cells=tuple(cells))

    paths = tuple((*path, part) for path in table.paths for part in parts)
    return replace(table, paths=paths, lines=tuple(map(widened, table.lines)))


def _ends(table: Table, end: str, word: str) -> list[Line]:
    """Each line says what it holds, since a printed page may begin among them."""
    return [
        replace(
            line,
            labels=tuple(label if place else f"{label} {word}" for place, label in enumerate(line.labels)),
            cells=tuple(_end(cell, end) for cell in line.cells),
        )
        for line in table.lines
    ]


def _widths(table: Table) -> list[float]:
    stub = [
        min(40, max(8, _width(title), *(_width(line.labels[place]) for line in table.lines)) + 3)
        for place, title in enumerate(table.stub)
    ]
    longest = max((_width(cell.text) for cell in table.cells()), default=0)
    lowest = [next(filter(None, reversed(path)), "") for path in table.paths]
    # Headings wrap, to two lines if they can.
    width = max(
        9, longest + 3, *(min(16, _width(each) + 2, max(12, _width(each) / 2 + 3)) for each in lowest)
    )
    widths = [*stub, *[width] * len(table.paths)]
    stretch = max(1, 0.85 * UPRIGHT / sum(widths))
    return [round(each * stretch, 1) for each in widths]


def _head(sheet: _Sheet, table: Table) -> None:
    tiers, left = table.head, len(table.stub)
    for place, title in enumerate(table.stub):
        sheet.put(place, title, height=len(tiers), **HEADING | {"top": 2, "left": int(place > 0)})
    for level, tier in enumerate(tiers):
        heights = [20.0]
        for heading in tier:
            start = left + heading.start
            rules = {"top": 1 if level else 2, "left": int(start > 0)}
            sheet.put(start, heading.text, width=heading.width, height=heading.height, **HEADING | rules)
            room = sum(sheet.widths[start : start + heading.width]) - 1
            heights.append(_height(heading.text, room, 13) / heading.height)
        sheet.advance(max(heights))


def _body(sheet: _Sheet, lines: Sequence[Line], *, faint: Sequence[int] = ()) -> None:
    for number, line in enumerate(lines, 1):
        left = len(line.labels)
        shared: Traits = {
            "bold": line.is_total,
            "bottom": 2 * (number == len(lines)),
            "top": 7 * (line.opens and left > 1),
        }
        for place, label in enumerate(line.labels):
            sheet.put(place, label, align="left", indent=1, text_wrap=True, **shared)
        for place, cell in enumerate(line.cells):
            digits = "#,##0" + "." * bool(cell.places) + "0" * cell.places
            traits: Traits = {
                "num_format": digits + (f'"{layout.NOISY}"' if cell.noisy else "_ "),
                "font_color": GREY if cell.noisy or place in faint else "black",
                "italic": cell.noisy,
                "left": int(left + place > 0),
            }
            value = (
                cell.value if figures.is_number(cell.value) else cell.text + layout.NOISY * cell.noisy + " "
            )
            sheet.put(left + place, value, align="right", **traits, **shared)
        labels = zip(line.labels, sheet.widths, strict=False)
        sheet.advance(max((_height(str(label), width - 1, 13) for label, width in labels), default=22))


def _table(book: _Book, document: Mapping[str, Any], table: Table, source: str) -> None:
    is_narrow = table.has_intervals and len(table.paths) <= MOST_BESIDE
    shown = _beside(table) if is_narrow else table
    below = {}
    if table.has_intervals and not is_narrow:
        below = {
            say(Message("Lower end of the 95%% interval")): _ends(table, "low", gettext("(lower)")),
            say(Message("Upper end of the 95%% interval")): _ends(table, "high", gettext("(upper)")),
        }
    widths = _widths(replace(shown, lines=tuple(chain(shown.lines, *below.values()))))
    sheet = _Sheet(book, table.name, widths, document["title"])
    sheet.banner(f"{table.name}　{table.title}", **TITLE, font_size=14)
    sheet.banner(table.caption, align="right", font_size=9)
    _head(sheet, shown)
    sheet.page.freeze_panes(sheet.row, len(table.stub) * (sum(sheet.widths) > UPRIGHT))
    sheet.page.repeat_rows(0, sheet.row - 1)
    if table.stub and sum(sheet.widths) > SIDEWAYS:
        sheet.page.repeat_columns(0, len(table.stub) - 1)
    _body(sheet, shown.lines, faint=[place for place in range(len(shown.paths)) if is_narrow and place % 3])
    notes = [warning(document["official"]), *table.notes]
    if below:
        notes.append(say(Message("The 95%% intervals are below, in the same columns.")))
    listed = "\n".join(f"{number}. {note}" for number, note in enumerate(notes, 1))
    sheet.banner(gettext("Notes:") + f"\n{listed}\n{source}", **NOTE)
    for title, lines in below.items():
        sheet.advance(12)
        sheet.banner(title, **HEADING | {"align": "left", "top": 2})
        _body(sheet, lines, faint=range(len(table.paths)))
    sheet.page.print_area(0, 0, sheet.row - 1, len(sheet.widths) - 1)
    sheet.link(0, gettext("Contents"), gettext("Back to the contents"))


def build(document: Mapping[str, Any], about: Sequence[tuple[str, str]]) -> bytes:
    """`about` is the lines of the privacy label. Those titled like the first name the sources."""
    out = io.BytesIO()
    tables = [layout.lay_out(stored, number) for number, stored in enumerate(document["tables"], 1)]
    sources = "; ".join(text for title, text in about if title == about[0][0])
    book = _Book(out)
    with book.file:
        book.file.set_properties({"title": document["title"]})
        _cover(book, document, about)
        _contents(book, document["title"], tables)
        for table in tables:
            _table(book, document, table, gettext("Source: %(source)s") % {"source": sources})
    return out.getvalue()
