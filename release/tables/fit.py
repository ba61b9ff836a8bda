"""Whether an imported table still says what its file said. For its steward alone: it tells of true rows."""

from collections.abc import Collection, Mapping
from typing import Any

from gateway.messages import Message
from release.tables.conform import other_category
from release.tables.schema import Field, Schema

MAX_CLAMPED_SHARE = 0.01

# An `ImportReport` or a `ColumnReport` as it is stored, by `dataclasses.asdict`.
Stored = Mapping[str, Any]


def misfits(report: Stored, schema: Schema) -> list[Message]:
    """Why answers from this table would mislead. Empty if it fits its schema."""
    columns = {column["name"]: column for column in report.get("columns", ())}
    found = (_misfit(columns[field.name], field) for field in schema.fields if field.name in columns)
    return [reason for reason in found if reason]


def misfits_of_part(report: Stored, schema: Schema, key: Collection[str]) -> list[Message]:
    """For rows that join a table's others, and replace those with their `key`."""
    reasons = misfits(report, schema)
    for column in report["columns"]:
        field = schema.field(column["name"])
        if _misfit(column, field):
            continue
        if column["unreadable"] and column["unreadable"] + column["missing"] >= report["rows"]:
            reasons.append(Message("No value in “%(column)s” can be read.", column=field.label))
        elif field.name in key and altered(column):
            message = Message(
                "Keys in “%(column)s” that the schema does not allow: %(count)s. "
                "They could replace the wrong rows.",
                column=field.label,
                count=f"{altered(column):,}",
            )
            reasons.append(message)
    return reasons


def blanked(report: Stored, schema: Schema, names: Collection[str]) -> list[str]:
    """Those of `names` in which values were lost that a wider schema would keep."""
    columns = (column for column in report["columns"] if column["name"] in names)
    return [
        column["name"]
        for column in columns
        if column["outside"] or (column["undeclared"] and not other_category(schema.field(column["name"])))
    ]


def altered(column: Stored) -> int:
    """How many cells are not stored as the file had them."""
    return sum(column.get(key, 0) for key in ("outside", "clamped", "undeclared", "unreadable"))


def _misfit(column: Stored, field: Field) -> Message | None:
    facts = {"column": field.label, "low": bound_text(field.minimum), "high": bound_text(field.maximum)}
    # Reports without "outside" counted such years and dates as clamped.
    if field.is_time and (count := column.get("outside", column["clamped"])):
        return Message(
            "Years or dates in “%(column)s” that are not from %(low)s to %(high)s: %(count)s. "
            "No answer would count them under their own time.",
            count=f"{count:,}",
            **facts,
        )
    if column["undeclared"] and not other_category(field):
        return Message(
            "Values in “%(column)s” that are not among its categories: %(count)s. "
            "The schema has no “other” for them, so they would count as missing.",
            column=field.label,
            count=f"{column['undeclared']:,}",
        )
    if (share := column.get("clamped_share", 0)) > MAX_CLAMPED_SHARE:
        return Message(
            "Values in “%(column)s” that are not from %(low)s to %(high)s: %(count)s. "
            "Moving them to the bounds changes the column's total by %(share)s.",
            count=f"{column['clamped']:,}",
            share=f"{share:.1%}",
            **facts,
        )
    return None


def bound_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
