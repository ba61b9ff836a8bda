"""How a schema may change: every row stored under it must still fit, and be the same unit's."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import persons
from release.tables.amounts import unit_of
from release.tables.fields import identifier_format
from release.tables.fit import bound_text
from release.tables.schema import Field, Kind, Role, Schema


def refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_revision", Message(template, **values), field="schema")


def follow_calendar(schema: Schema, year: int) -> Schema:
    """A highest value that follows the calendar only ever rises."""

    def followed(field: Field) -> Field:
        if field.years_ahead is None:
            return field
        last = year + field.years_ahead
        highest = date(last, 12, 31) if field.kind is Kind.DATE else last
        return replace(field, maximum=max(field.maximum, highest))  # type: ignore[type-var]

    return replace(schema, fields=tuple(map(followed, schema.fields)))


def _check_field(old: Field, new: Field) -> None:
    column = old.label
    respelled = old.role is Role.IDENTIFIER and identifier_format(old) != identifier_format(new)
    if respelled or (old.kind, old.role) != (new.kind, new.role):
        raise refuse("A revision cannot change the type or the role of “%(column)s”.", column=column)
    if lost := set(old.categories) - set(new.categories):
        raise refuse("“%(column)s” must keep its category “%(value)s”.", column=column, value=min(lost))
    if old.minimum is None:
        return
    if new.minimum > old.minimum or new.maximum < old.maximum:  # type: ignore[operator]
        raise refuse(
            "The bounds of “%(column)s” can only widen, from %(low)s to %(high)s.",
            column=column,
            **_span(old),
        )
    if unit_of(old.title, old.name) != unit_of(new.title, new.name):
        raise refuse("The new name of “%(column)s” must state the same unit of measure.", column=column)


def may_drop(schema: Schema, field: Field) -> bool:
    tells_people = field.role is Role.IDENTIFIER and any(persons.taken_for(field))
    return not (tells_people or field.name == schema.unit or field in schema.keys)


def check_revision(old: Schema, new: Schema) -> None:
    if not new.attributes:
        raise refuse("The schema has only identifiers, so nothing could be released.")
    if (old.unit, old.unit_link, old.looked_up) != (new.unit, new.unit_link, new.looked_up):
        raise refuse("A revision cannot change whose each row is. That takes a new dataset.")
    now = {field.name: field for field in new.fields}
    for field in old.fields:
        if field.name not in now:
            if not may_drop(old, field):
                raise refuse(
                    "“%(column)s” tells rows or people apart, so it cannot be dropped.", column=field.label
                )
            continue
        _check_field(field, now[field.name])
        if now[field.name].required and not field.required:
            raise refuse(
                "Stored rows may have no “%(column)s”, so it cannot be required.", column=field.label
            )
    if lost := [link for link in old.links if link not in new.links]:
        raise refuse("A revision cannot remove the link to “%(table)s”.", table=lost[0].table)
    if old.primary_key and old.primary_key != new.primary_key:
        raise refuse("A revision can add a primary key, but cannot change one.")


def _span(field: Field) -> dict[str, str]:
    return {"low": bound_text(field.minimum), "high": bound_text(field.maximum)}


def _added(field: Field) -> Message:
    if field.role is Role.IDENTIFIER:
        return Message("New identifier “%(column)s”, which no private release holds.", column=field.label)
    if field.categories:
        return Message(
            "New column “%(column)s”, with the categories: %(values)s.",
            column=field.label,
            values=", ".join(field.categories),
        )
    return Message("New column “%(column)s”, from %(low)s to %(high)s.", column=field.label, **_span(field))


def _dropped(field: Field) -> Message:
    return Message(
        "“%(column)s” is dropped for good. A standing publication that cannot do without it stops, and a "
        "grant that is limited to some of its values covers nothing more.",
        column=field.label,
    )


def _calendar(field: Field) -> Message:
    if field.years_ahead is None:
        return Message("“%(column)s” no longer follows the calendar.", column=field.label)
    if not field.years_ahead:
        return Message(
            "The highest “%(column)s” will rise to each new year, with no further approval.",
            column=field.label,
        )
    return Message(
        "The highest “%(column)s” will rise with the calendar, with no further approval. "
        "Years beyond the present one: %(years)s.",
        column=field.label,
        years=field.years_ahead,
    )


def _floor(field: Field, schema: Schema) -> Message:
    if not field.not_below:
        return Message("“%(column)s” will no longer keep an order with another column.", column=field.label)
    return Message(
        "In made-up rows, “%(column)s” will never be below “%(other)s”.",
        column=field.label,
        other=schema.label(field.not_below),
    )


def _changed(old: Field, new: Field) -> Iterator[Message]:
    column, known = old.label, set(old.categories)
    if (old.minimum, old.maximum) != (new.minimum, new.maximum):
        before = {f"old_{name}": text for name, text in _span(old).items()}
        yield Message(
            "“%(column)s” will run from %(low)s to %(high)s, and not from %(old_low)s to %(old_high)s.",
            column=column,
            **_span(new),
            **before,
        )
    if more := [name for name in new.categories if name not in known]:
        yield Message("“%(column)s” gains the categories: %(values)s.", column=column, values=", ".join(more))
    elif old.categories != new.categories:
        yield Message("The categories of “%(column)s” are put in another order.", column=column)
    if column != new.label:
        yield Message("“%(column)s” will be called “%(title)s”.", column=column, title=new.label)
    if old.required != new.required:
        yield Message("“%(column)s” may be blank in releases.", column=column)
    if old.decimals != new.decimals:
        yield Message("Made-up values of “%(column)s” will have other decimal places.", column=column)
    spelled = [(f.format, f.decimal_comma, f.missing_values, f.spellings, f.year) for f in (old, new)]
    if spelled[0] != spelled[1]:
        yield Message("Later files may write “%(column)s” in another way.", column=column)


def differences(old: Schema, new: Schema) -> list[Message]:
    """In plain words, for the approver."""
    said: list[Message] = []
    before = {field.name: field for field in old.fields}
    for field in new.fields:
        was = before.get(field.name)
        said += _changed(was, field) if was else [_added(field)]
        if field.years_ahead != (was.years_ahead if was else None):
            said.append(_calendar(field))
        if field.not_below != (was.not_below if was else ""):
            said.append(_floor(field, new))
    kept = {field.name for field in new.fields}
    said += [_dropped(field) for field in old.fields if field.name not in kept]
    if old.max_rows != new.max_rows:
        message = Message(
            "Rows used of each person or organization: at most %(after)s, and not %(before)s. "
            "The protection stays the same, and more rows mean more noise.",
            before=old.max_rows,
            after=new.max_rows,
        )
        said.append(message)
    if old.primary_key != new.primary_key:
        said.append(
            Message("The primary key will be: %(key)s.", key=", ".join(map(new.label, new.primary_key)))
        )
    for link in (link for link in new.links if link not in old.links):
        columns = ", ".join(map(new.label, link.columns))
        said.append(Message("“%(column)s” will refer to “%(table)s”.", column=columns, table=link.table))
    if new.approximate_rows not in (None, old.approximate_rows):
        said.append(Message("The rough number of rows will be %(rows)s.", rows=f"{new.approximate_rows:,}"))
    if old.impossible != new.impossible:
        said.append(Message("Other combinations of values are ruled out of synthetic rows."))
    if old.missing_values != new.missing_values:
        said.append(Message("Later files may write a blank in another way."))
    return said
