"""Public lists: datasets that are served as they are, and have no budget to spend."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from decimal import Decimal
from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.data.datasets import list_tokens
from release.data.datasets.models import Mode, Version
from release.data.suppression.models import Part, Suppression
from release.privacy.cost import Cost
from release.privacy.masked import fragments
from release.tables import fit, personal_numbers, persons
from release.tables.conform import Conformed
from release.tables.headers import UNNAMED
from release.tables.schema import Field, Kind, Schema
from release.tables.screening import Finding, screen

NO_BUDGET = Cost(Decimal(0))
# Of each finding, and in all.
_ROWS_SHOWN, _MOST_SHOWN = 10, 50
# Longer figures, and those with a leading zero, are codes.
_WHOLE = r"-?(0|[1-9][0-9]{0,8})"


def population_of(slug: str) -> str:
    """Its own, so that no private dataset's people are ever counted under it."""
    return f"list:{slug}"


def is_personal(cells: pl.Series) -> bool:
    """Whether a column is one for ID or phone numbers, by its heading or by its cells."""
    field = Field(cells.name, Kind.TEXT)
    return persons.is_id_number(field) or fragments.kind(field) == "phone" or personal_numbers.abound(cells)


def _type_of(cells: pl.Series) -> str:
    if cells.str.contains(f"^{_WHOLE}$").all():
        return "integer"
    if cells.str.contains(rf"^{_WHOLE}(\.[0-9]{{1,6}})?$").all():
        return "number"
    is_date = cells.str.contains(r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}$").all()
    return "date" if is_date and not cells.str.to_date("%Y-%m-%d", strict=False).has_nulls() else "string"


def left_out(others: pl.DataFrame, version: Version) -> dict[str, Any]:
    """For the report, which tells the approvers. `others` are the columns that the schema does not name."""
    if not version.schema.is_list:
        return {}
    personal, new = [cells.name for cells in others if is_personal(cells)], {}
    # Once its steward has chosen among them, it has a schema of its own.
    if (current := version.dataset.current) and version.mode == Mode.REPLACE and not version.revised:
        declined = [] if version.needs_preview else current.report["ignored_columns"]
        for cells in others:
            filled = cells.filter(cells != "")
            if len(filled) and cells.name not in (*personal, *declined) and not UNNAMED.fullmatch(cells.name):
                new[cells.name] = _type_of(filled)
    return {"personal_columns": personal, "new_columns": new}


def checked(conformed: Conformed, schema: Schema) -> Conformed:
    """A later file may be served with no further look, so it must be exact and hold nobody's numbers."""
    if not schema.is_list:
        return conformed
    for column in conformed.report.columns:
        facts = {"column": schema.label(column.name), "rows": ", ".join(map(str, column.first_rows))}
        cells = conformed.table[column.name]
        if personal_numbers.abound(cells) or personal_numbers.among_figures(cells):
            message = Message(
                "Column “%(column)s” holds ID or phone numbers, which a public list cannot have. "
                "Clear them, or upload the file as data about people.",
                column=facts["column"],
            )
            raise Invalid("personal_data", message, field="file")
        if fit.altered(asdict(column)):
            message = Message(
                "Column “%(column)s” has cells that are not of its type, first in rows %(rows)s. "
                "A public list is served exactly, so correct them.",
                **facts,
            )
            raise Invalid("unreadable_column", message, field="file")
    stray_withheld = [personal_numbers.withheld(cells, phones=True) for cells in conformed.table]
    return replace(conformed, table=pl.DataFrame(stray_withheld))


def were_removed(version: Version, rows: pl.DataFrame, tokens: Collection[str]) -> pl.Series:
    """A row's token is of the columns that the list had at the time, so each set of those is tried."""
    dataset, theirs = version.dataset, list_tokens.about(rows, tokens)
    for descriptor in (*dataset.former, dataset.descriptor):
        names = {field["name"] for field in descriptor["fields"]}
        if len(then := [cells for cells in rows if cells.name in names]) < rows.width:
            theirs |= list_tokens.about(pl.DataFrame(then), tokens)
    return theirs


def _since(
    version: Version, table: pl.DataFrame, before: pl.DataFrame, report: dict[str, Any]
) -> Iterator[Finding]:
    if (current := version.dataset.current) is None:
        return
    named = list_tokens.naming(version.dataset.slug, table, Suppression.tokens(Part.DATASETS))
    if named.any() and (rows := named & list_tokens.are_new(table, before)).any():
        said = Message(
            "New or changed rows with the name of someone who had theirs removed from this list: %(count)s. "
            "Only a namesake's may stay.",
            count=f"{rows.sum():,}",
        )
        yield Finding(said, rows)
    if names := [
        name for name in report["personal_columns"] if name not in current.report["personal_columns"]
    ]:
        said = Message(
            "New columns of ID or phone numbers, which are not stored: %(columns)s. "
            "This may be an internal copy.",
            columns=", ".join(names),
        )
        yield Finding(said)
    if names := list(report["new_columns"]):
        yield Finding(
            Message("Columns that the list does not have yet: %(columns)s.", columns=", ".join(names))
        )


def screened(
    version: Version, table: pl.DataFrame, before: pl.DataFrame, report: dict[str, Any]
) -> tuple[list[Message], dict[str, Any]]:
    """Why approvers should see it, and its report with the rows to look at in the place of the first ones."""
    findings = [*screen(table, before, version.schema), *_since(version, table, before, report)]
    reasons = [finding.reason for finding in findings]
    if places := [each.rows.arg_true().head(_ROWS_SHOWN) for each in findings if each.rows is not None]:
        picked = table[pl.concat(places).unique().sort().head(_MOST_SHOWN)]
        # A first file's approvers have seen no other row of it.
        picked = picked if before.width else pl.concat([picked, table.head(_ROWS_SHOWN)])
        report = report | {
            "sample": picked.unique(maintain_order=True).cast(pl.String).rows(),
            "is_picked": True,
        }
    return reasons, report | ({} if before.width else {"cautions": [each.to_json() for each in reasons]})
