"""A field's `notBelow`: the column whose value it never falls below, as an end never precedes its start."""

from collections.abc import Iterator, Sequence

from release.tables.fields import invalid_schema
from release.tables.schema import Field, Kind

_SCALES = ({Kind.INTEGER, Kind.NUMBER}, {Kind.DATE})


def comparable(first: Field, second: Field) -> bool:
    return any({first.kind, second.kind} <= kinds for kinds in _SCALES)


def floors(field: Field, fields: Sequence[Field]) -> Iterator[Field]:
    """The column that `field` is not below, the one that that is not below, and so on."""
    waiting = {each.name: each for each in fields}
    while field.not_below in waiting:
        field = waiting.pop(field.not_below)
        yield field


def check_order(fields: Sequence[Field]) -> None:
    for field in (each for each in fields if each.not_below):
        below = list(floors(field, fields))
        if not below or not comparable(field, below[0]):
            raise invalid_schema(
                "“%(field)s” cannot be compared with “%(other)s”. Name another column of the same kind: "
                "both numbers, or both dates.",
                field=field.label,
                other=field.not_below,
            )
        for other in below:
            if other is field:
                raise invalid_schema(
                    "The order of the columns leads from “%(field)s” back to itself. Remove one step.",
                    field=field.label,
                )
            bounded = comparable(field, other) and None not in (field.maximum, other.minimum)
            if bounded and field.maximum < other.minimum:  # type: ignore[operator]
                raise invalid_schema(
                    "“%(field)s” is never to be below “%(other)s”, but its bounds lie wholly below that "
                    "column's.",
                    field=field.label,
                    other=other.label,
                )
