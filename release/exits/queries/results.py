"""The answer to a statement, as it is shown and as a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import polars as pl
from django.utils.translation import gettext

from release.data.datasets.models import Version
from release.exits.publications.downloads import check_format, workbook
from release.exits.queries.models import Inquiry
from release.exits.queries.quotes import NOTHING
from release.privacy import sql
from release.privacy.cost import Cost
from release.tables.writing import to_csv, to_json

FORMATS = ("csv", "xlsx", "json")
# Written while the caller waits, at about 100,000 cells a second.
MAX_XLSX_CELLS = 500_000
Rows = list[list[Any]]


def _type_of(cells: Iterable[Any]) -> str:
    found = {type(cell) for cell in cells if cell is not None}
    return "boolean" if found == {bool} else "number" if found and found <= {int, float} else "text"


def as_stored(statement: sql.Statement, answer: sql.Answer) -> dict[str, Any]:
    """Of some SQL on public tables, only the answer tells the columns."""
    places = range(len(answer.columns))
    types = [*map(str, statement.types)] or [_type_of(row[at] for row in answer.rows) for at in places]
    figures = [*statement.figures] or [False for _ in places]
    return answer.to_json() | {"types": types, "figures": figures, "margin": answer.margin}


def describe(versions: Iterable[Version]) -> list[dict[str, Any]]:
    return [version.describe() for version in sorted(versions, key=lambda version: version.dataset.slug)]


@dataclass(frozen=True)
class Result:
    id: UUID
    sql: str
    columns: list[str]
    types: list[str]
    # For each column, whether it carries noise.
    figures: list[bool]
    rows: Rows
    low: Rows
    high: Rows
    noisy: list[list[bool]]
    exact: bool
    # What it was drawn under. None if it is exact, or follows from other charges.
    cost: Cost | None
    charged: Cost
    notes: list[str]
    versions: list[dict[str, Any]]

    @classmethod
    def of(
        cls, inquiry: Inquiry, table: dict[str, Any], notes: list[str], versions: Iterable[Version]
    ) -> "Result":
        charge = inquiry.answer.charge
        return cls(
            inquiry.id,
            inquiry.sql,
            **{name: table[name] for name in ("columns", "types", "figures", "rows", "low", "high", "noisy")},
            exact=not inquiry.answer.pins,
            cost=charge.cost if charge else None,
            charged=charge.cost if charge and inquiry.paid else NOTHING,
            notes=notes,
            versions=describe(versions),
        )

    def to_json(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "charged"}
        return (
            plain | self.charged.to_json() | {"id": str(self.id), "cost": self.cost and self.cost.to_json()}
        )


def _series(cells: Sequence[Any], type: str) -> pl.Series:
    if type == "number":
        whole = all(cell is None or (isinstance(cell, int) and abs(cell) < 2**63) for cell in cells)
        return pl.Series(cells if whole else [cell if cell is None else float(cell) for cell in cells])
    if type == "boolean":
        return pl.Series(cells, dtype=pl.Boolean)
    texts = pl.Series([cell if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return texts.str.to_date("%Y-%m-%d", strict=False) if type == "date" else texts


def _table(result: Result) -> pl.DataFrame:
    """Each figure has three further columns: the ends of its interval, and whether it is mostly noise."""
    columns: dict[str, pl.Series] = {}

    def add(heading: str, cells: Sequence[Any], type: str) -> None:
        while heading in columns:
            heading += "′"
        columns[heading] = _series(cells, type)

    mark = gettext("Mostly noise")
    for at, (name, type) in enumerate(zip(result.columns, result.types, strict=True)):
        add(name, [row[at] for row in result.rows], type)
        if result.figures[at]:
            add(f"{name} · {gettext('Lower end of the interval')}", [row[at] for row in result.low], type)
            add(f"{name} · {gettext('Upper end of the interval')}", [row[at] for row in result.high], type)
            add(f"{name} · {gettext('Note')}", [mark if row[at] else None for row in result.noisy], "text")
    return pl.DataFrame(columns)


def _about(result: Result) -> list[tuple[str, str]]:
    about = [
        (
            gettext("Dataset"),
            "{title} (v{version}, {date})".format(**each) if each["version"] else each["title"],
        )
        for each in result.versions
    ]
    about.append((gettext("Question"), result.sql))
    if result.cost:
        about.append(
            (gettext("Differential privacy"), "ε = {epsilon}, δ = {delta}".format(**result.cost.to_json()))
        )
    heading = gettext("Not differential privacy") if result.exact else gettext("How to read it")
    return about + [(heading, note) for note in result.notes]


def download(result: Result, format: str) -> tuple[bytes, str]:
    """The file and its name, which is all the label that CSV has."""
    check_format(format, FORMATS)
    if format == "json":
        content = to_json(result.to_json())
    elif format == "csv":
        content = to_csv(_table(result))
    else:
        content = workbook(_table(result), _about(result), MAX_XLSX_CELLS, titled=True)
    stem = [
        each["dataset"] + (f"-v{each['version']}" if each["version"] else "") for each in result.versions[:3]
    ]
    return content, "-".join([*stem, result.id.hex[:8], *["EXACT-NOT-DP"] * result.exact]) + f".{format}"
