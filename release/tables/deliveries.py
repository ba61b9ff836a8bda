"""Rows from a database, packed so that they travel and rest as an uploaded file does.

Their header is known and none of them is a title or a total, so reading them back guesses nothing.
"""

import io
from dataclasses import dataclass

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import limits

MARK = b"\x1eshuzha rows 1\x1e"
CELL_END, ROW_END = "\x1f", "\x1e"
# A last column, in changes that remove something. It is "1" in the rows to remove, and otherwise blank.
DELETED = "#deleted"
FEW = 20


@dataclass(frozen=True)
class Delivery:
    """Both frames have the source's columns, as trimmed text with "" for blank."""

    rows: pl.DataFrame
    # Whether these are all the rows. If not, each is added or replaces the one with its key.
    whole: bool = True
    key: tuple[str, ...] = ()
    # Only their key is sure to be filled in.
    deleted: pl.DataFrame | None = None
    # For a registry: the rows are all that their subjects have, and `deleted` names those who have none.
    by_subject: bool = False

    def pack(self) -> bytes:
        frame = self.rows
        if self.deleted is not None and self.deleted.height:
            flagged = ((self.rows, ""), (self.deleted, "1"))
            frame = pl.concat(rows.with_columns(pl.lit(flag).alias(DELETED)) for rows, flag in flagged)
        packed = io.BytesIO()
        packed.write(MARK)
        frame.write_csv(packed, separator=CELL_END, line_terminator=ROW_END, quote_style="never")
        return packed.getvalue()


def is_mass_loss(lost: int, held: int) -> bool:
    """Whether so many of a list's records are missing that its source is more likely at fault than right."""
    return 2 * lost > held or (lost > FEW and 10 * lost > held)


def is_packed(data: bytes) -> bool:
    return data.startswith(MARK)


def unpack(data: bytes) -> pl.DataFrame:
    """Anyone may upload such a file, so it meets the limits of any other."""
    width = data.count(CELL_END.encode(), 0, data.find(ROW_END.encode(), len(MARK))) + 1
    limits.check_extent(data.count(ROW_END.encode()), width, limits.text_cells(len(data)))
    try:
        cells = pl.read_csv(
            data, separator=CELL_END, eol_char=ROW_END, quote_char=None, skip_lines=2, infer_schema=False
        ).fill_null("")
    except pl.exceptions.PolarsError:
        message = Message("The file is empty. Export or save it again.")
        raise Invalid("empty_file", message, field="file") from None
    limits.check_rows(cells.height)
    long = cells.select(pl.any_horizontal(pl.all().str.len_bytes() > limits.MAX_CELL_LENGTH)).to_series()
    for row in long.arg_true():
        if max(map(len, cells.row(row))) > limits.MAX_CELL_LENGTH:
            raise limits.cell_too_long(row + 1)
    return cells
