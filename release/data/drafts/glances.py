"""What a draft's steward is shown of its rows, to tell the columns by. None of it enters a schema."""

from typing import Any

import polars as pl

from release.data.drafts.columns import Column, Use
from release.data.drafts.proposals import sample_of
from release.tables.personal_numbers import WITHHELD, withheld
from release.tables.reading import Sheet

_SHOWN, _LONGEST = 3, 40


def _values(cells: pl.Series, column: Column) -> list[str]:
    """The commonest. Of what identifies someone, only the first character."""
    counted = cells.filter(cells != "").alias("cell").to_frame().group_by("cell", maintain_order=True).len()
    common = counted.sort("len", descending=True, maintain_order=True)["cell"].head(_SHOWN)
    if column.looks_identifying and column.use != Use.CODE:
        return [cell[0] + WITHHELD for cell in common]
    return withheld(common, phones=True).str.head(_LONGEST).to_list()


def of(sheet: Sheet, columns: list[Column], about: str) -> dict[str, Any]:
    sample, named = sample_of(sheet), (sheet.frame[each.name] for each in columns if each.is_identifier)
    return {
        # To return to, if another sheet cannot be read.
        "read_as": {"sheet": sheet.name or "", "header_row": sheet.header_row, "about": about},
        "rows": sheet.frame.height,
        "skipped": len(sheet.skipped),
        "other_sheets": [name for name in sheet.sheets if name != sheet.name],
        "values": {column.name: _values(sample[column.name], column) for column in columns},
        "repeating": [cells.name for cells in named if cells.filter(cells != "").is_duplicated().any()],
    }
