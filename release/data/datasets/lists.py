"""Public lists: datasets that are served as they are, and have no budget to spend."""

from dataclasses import asdict, replace
from decimal import Decimal

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.cost import Cost
from release.privacy.masked import fragments
from release.tables import fit, personal_numbers, persons
from release.tables.conform import Conformed
from release.tables.schema import Field, Kind, Schema

NO_BUDGET = Cost(Decimal(0))


def population_of(slug: str) -> str:
    """Its own, so that no private dataset's people are ever counted under it."""
    return f"list:{slug}"


def is_personal(cells: pl.Series) -> bool:
    """Whether a column is one for ID or phone numbers, by its heading or by its cells."""
    field = Field(cells.name, Kind.TEXT)
    return persons.is_id_number(field) or fragments.kind(field) == "phone" or personal_numbers.abound(cells)


def left_out(others: pl.DataFrame, schema: Schema) -> dict[str, list[str]]:
    """For the report, which tells the approvers. `others` are the columns that the schema does not name."""
    return (
        {"personal_columns": [cells.name for cells in others if is_personal(cells)]} if schema.is_list else {}
    )


def checked(conformed: Conformed, schema: Schema) -> Conformed:
    """A later file is served with no further look, so it must be exact and hold nobody's numbers."""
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
