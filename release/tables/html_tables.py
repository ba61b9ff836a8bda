"""Web pages that hold a table, which many government sites offer for download as `.xls`."""

import re
from collections.abc import Iterable
from html.parser import HTMLParser

from gateway.errors import Invalid, TooLarge
from gateway.messages import Message
from release.tables import limits
from release.tables.grid import Grid, cells_from_rows

_MARKUP = re.compile(rb"\s*(<(!|\?xml|html|head|body|meta|style|table|div)|MIME-Version:)", re.IGNORECASE)
_PIECE = 2**17


def is_markup(text: bytes) -> bool:
    return _MARKUP.match(text) is not None


def read_webpage(blocks: Iterable[bytes], size: int) -> Grid:
    """Reads the page's largest table: the others hold its title, its notes or its layout."""
    if size > limits.MAX_PAGE_BYTES:
        raise _too_intricate()
    parser, text = _TableParser(), b"".join(blocks).decode()
    # A web archive wraps its page in an encoding of its own.
    if text.lstrip()[:4].upper() != "MIME":
        try:
            parser.read(text)
        except (AssertionError, ValueError):  # A broken declaration, or a character's number without end.
            parser.largest = _Table()
    table = parser.largest
    if not table.filled:
        message = Message(
            "The file is a web page or an XML document, and no table can be read from it. "
            "Open it in a spreadsheet program and save it as XLSX or CSV."
        )
        raise Invalid("unreadable_file", message, field="file")
    cells = cells_from_rows(table.rows, min(limits.MAX_PAGE_CELLS, limits.text_cells(size)))
    return Grid(cells, copies=table.copies)


def _too_intricate() -> TooLarge:
    return limits.too_large(
        "The web page is too large or too deeply nested to be read. "
        "Open it in a spreadsheet program and save it as XLSX or CSV."
    )


class _Table:
    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        self.filled = 0
        self.text: list[str] | None = None
        self.span = (1, 1)
        self.carried: dict[int, tuple[int, str]] = {}  # Column: the last row of a merged cell, its text.
        self.copies: dict[int, list[int]] = {}

    def end_cell(self) -> int:
        """Returns how many cells the table grew by. Long text counts as several, since merging copies it."""
        if self.text is None:
            return 0
        text, self.text = " ".join("".join(self.text).split()), None
        self.filled += bool(text)
        row, (height, width) = self.rows[-1], self.span
        before = len(row)
        self.carry()
        for part in [text] + [""] * (width - 1):
            if height > 1:
                self.carried[len(row)] = (len(self.rows) + height - 1, part)
            row.append(part)
        self.carry()
        limits.check_extent(1, len(row), limits.MAX_PAGE_CELLS)
        return sum(1 + len(cell) // 100 for cell in row[before:])

    def carry(self) -> None:
        row = self.rows[-1]
        while (above := self.carried.get(len(row))) and above[0] >= len(self.rows):
            self.copies.setdefault(len(row), []).append(len(self.rows) - 1)
            row.append(above[1])


class _TableParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.largest = _Table()
        self.open: list[_Table] = []
        self.size = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            if len(self.open) == limits.MAX_PAGE_DEPTH:
                raise _too_intricate()
            self.open.append(_Table())
        elif tag in ("br", "p"):
            self.handle_data(" ")
        elif self.open and tag in ("tr", "td", "th"):
            table = self.open[-1]
            self._end_cell()
            if tag == "tr" or not table.rows:
                table.rows.append([])
                self.size += 1
            if tag != "tr":
                table.text, table.span = [], (_span(attrs, "rowspan"), _span(attrs, "colspan"))

    def handle_endtag(self, tag: str) -> None:
        if self.open and tag in ("table", "tr", "td", "th"):
            self._end_cell()
            if tag == "table":
                self.largest = max(self.largest, self.open.pop(), key=lambda table: table.filled)

    def handle_data(self, data: str) -> None:
        if self.open and self.open[-1].text is not None and self.cdata_elem is None:
            self.open[-1].text.append(data)

    def read(self, text: str) -> None:
        """Never calls `close`, which takes quadratic time over tags that do not end."""
        for start in range(0, len(text), _PIECE):
            self.feed(text[start : start + _PIECE])
            if len(self.rawdata) > limits.MAX_TAG_LENGTH:
                raise _too_intricate()
        self.feed("\n")  # Lets go of text that could have been the start of an entity.
        while self.open:
            self.handle_endtag("table")

    def _end_cell(self) -> None:
        self.size += self.open[-1].end_cell()
        if self.size > limits.MAX_PAGE_CELLS:
            raise limits.too_many_cells(limits.MAX_PAGE_CELLS)


def _span(attrs: list[tuple[str, str | None]], name: str) -> int:
    value = dict(attrs).get(name) or ""
    return max(1, int(value)) if re.fullmatch(r"[0-9]{1,5}", value) else 1
