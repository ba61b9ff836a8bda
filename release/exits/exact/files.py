"""Exact rows as a file that says what it is."""

import json
from collections.abc import Sequence

import polars as pl
from django.utils.translation import gettext

from release.exits.publications.downloads import workbook
from release.tables import writing

FORMATS = ("csv", "xlsx", "parquet")
# The caller waits while it is written, and public data is open to every account.
MAX_XLSX_CELLS = 500_000


def name_for(format: str, *, stem: str, titled: bool) -> str:
    return f"{stem}-{gettext('Not differential privacy') if titled else 'EXACT-NOT-DP'}.{format}"


def write(
    table: pl.DataFrame, format: str, *, stem: str, notes: Sequence[str], titled: bool = False
) -> tuple[bytes, str]:
    """The file and its name, worded for people if `titled`. A CSV file has only its name for the label."""
    warning, name = gettext("Not differential privacy"), name_for(format, stem=stem, titled=titled)
    if format == "csv":
        return writing.to_csv(table), name
    if format == "parquet":
        label = {"exact": True, "differential_privacy": False, "notes": notes}
        return writing.to_parquet(table, {"privacy": json.dumps(label, ensure_ascii=False)}), name
    return workbook(table, [(warning, note) for note in notes], MAX_XLSX_CELLS, titled=titled), name
