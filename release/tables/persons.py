"""Whose each row is, as far as its identifiers show. The arguments are in docs/privacy/accounting.md."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

import polars as pl

from gateway import identifiers
from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import id_spelling
from release.tables.fields import CONTACT_FORMATS, identifier_format
from release.tables.schema import Field, Schema
from release.tables.words import fold, is_placeholder

_MAX_DETAILS, _ROWS_LISTED = 50, 5
_ID_HEADING = r"身份证|身份号|证件号|护照|passport|resident.?id|id.?(card|number)"
_CODE_HEADING = r"信用代码|credit.?code|uscc"
_KEY_HEADING = r"编号|编码|代码|工号|学号|id$"
# What different people can have in common.
_SHARED_HEADING = (
    r"name|名称|姓名|名字|单位|机构|公司|学校|部门|employer|址|address|邮|mail|zip|postcode|电话|手机|联系|phone|mobile"
    r"|(?<![a-z])tel(?![a-z])|(?:负责人|申请人|代表人|法人|专家)$|出生|生日|birth|备注|remark|note|标题|title"
)
_LONGEST_PLACEHOLDER = 9
_THERE = Message("The dataset has a row with this identifier already.")


def _headed(field: Field, pattern: str) -> bool:
    return any(re.search(pattern, fold(heading)) for heading in (field.name, field.title))


def is_id_number(field: Field) -> bool:
    declared = identifier_format(field)
    return declared == identifiers.RESIDENT_ID if declared else _headed(field, _ID_HEADING)


def is_credit_code(field: Field) -> bool:
    declared = identifier_format(field)
    return declared == identifiers.USCC if declared else _headed(field, _CODE_HEADING)


def _is_key(field: Field) -> bool:
    """Whether two rows with one value are about the same subject, as two with one name need not be."""
    if identifier_format(field) in CONTACT_FORMATS:
        return False
    numbered = is_id_number(field) or is_credit_code(field) or _headed(field, _KEY_HEADING)
    return numbered or not _headed(field, _SHARED_HEADING)


def taken_for(field: Field) -> tuple[bool, bool, bool]:
    """All that this module reads into an identifier's heading."""
    return is_id_number(field), is_credit_code(field), _is_key(field)


def beside_unit(schema: Schema) -> list[Field]:
    """The identifiers that may show a person in several units. None can if the unit is itself a subject."""
    unit = schema.field(schema.unit) if schema.unit else None
    if unit and (is_id_number(unit) or is_credit_code(unit)):
        return []
    return [field for field in schema.identifiers if field != unit]


def may_show_people(schema: Schema) -> bool:
    """Whether a column beside the unit is one for numbers, and not for names or contacts."""
    return any(_is_key(field) and not is_credit_code(field) for field in beside_unit(schema))


def _known(cells: pl.Series) -> pl.Series:
    """Null for "none", and for a number with digits starred out, which many people may share."""
    short = cells.filter(cells.str.len_chars() <= _LONGEST_PLACEHOLDER).unique()
    # A digit rules a placeholder out, and spares a million serial numbers the closer look.
    blanks = [cell for cell in short.filter(~short.str.contains("[0-9]")) if is_placeholder(cell)]
    unknown = cells.is_in(blanks) | cells.str.contains(r"[*＊]|^0+$")
    return cells.set(unknown.fill_null(False), None)


def _only(cells: pl.Series, wanted: pl.Series) -> pl.Series:
    return cells.set(~wanted, None)


def _sole(columns: list[pl.Series]) -> pl.Series:
    """For each row its one value, or null if it has none or several."""
    frame = pl.DataFrame({str(place): cells for place, cells in enumerate(columns)})
    least, most = pl.min_horizontal(pl.all()), pl.max_horizontal(pl.all())
    return frame.select(pl.when(least == most).then(least)).to_series()


def _people(table: pl.DataFrame, fields: list[Field]) -> pl.Series:
    """From a lone column of ID numbers or, if the schema names none, from a row's one valid number."""
    if numbered := [field for field in fields if is_id_number(field)]:
        cells = _known(table[numbered[0].name])
        return cells if len(numbered) == 1 else cells.clear(len(cells))
    columns = [table[field.name] for field in fields]
    return _sole([_only(cells, id_spelling.is_resident_id(cells)) for cells in columns])


def _is_firm(cells: pl.Series) -> pl.Series:
    """The first two characters keep out serial numbers that pass the check by chance."""
    return id_spelling.is_credit_code(cells) & cells.str.contains("^[1-9ANY][1-9]").fill_null(False)


def owners(table: pl.DataFrame, schema: Schema) -> pl.Series | None:
    """Each row's subject, where the unit does not give it. It depends on that row alone."""
    if not (fields := beside_unit(schema)):
        return None
    found = _people(table, fields)
    if schema.unit:
        found = _only(found, ~(id_spelling.is_resident_id(table[schema.unit]) | _is_firm(table[schema.unit])))
    elif not any(map(is_id_number, fields)):
        columns = [table[field.name] for field in fields]
        found = found.fill_null(_sole([_only(cells, _is_firm(cells)) for cells in columns]))
    return found if found.is_not_null().any() else None


def spans(units: pl.Series, people: pl.Series) -> pl.Series:
    """For each row, whether its person is in more than one unit."""
    pairs = pl.DataFrame({"unit": units, "person": people}).drop_nulls().unique()["person"]
    return people.is_in(pairs.filter(pairs.is_duplicated()).implode()).fill_null(False)


def bounded_units(units: pl.Series, people: pl.Series | None) -> pl.Series:
    """A person who is in several units leaves them, and is one unit. Nobody else's rows are affected."""
    return units if people is None else people.zip_with(spans(units, people), units).alias(units.name)


def bounded_together(tables: Sequence[tuple[pl.Series, pl.Series | None]]) -> list[pl.Series]:
    """`bounded_units` for tables whose units are the same ones, each given as its units and its people."""
    people = [units if known is None else known.fill_null(units) for units, known in tables]
    bounded = bounded_units(pl.concat([units for units, _ in tables]), pl.concat(people))
    starts = accumulate((len(units) for units, _ in tables), initial=0)
    return [bounded.slice(start, len(units)) for start, (units, _) in zip(starts, tables, strict=False)]


def sharing(units: pl.Series, people: pl.Series) -> pl.Series:
    """For each row, whether its person is bounded together with rows that are not theirs."""
    bounded = bounded_units(units, people)
    pairs = pl.DataFrame({"unit": bounded, "person": people}).unique()["unit"]
    return bounded.is_in(pairs.filter(pairs.is_duplicated()).implode()) & people.is_not_null()


def _keys(table: pl.DataFrame, schema: Schema) -> Iterator[tuple[str, pl.Series]]:
    """With no unit: the cells that must not repeat. Different people may share an employer's code."""
    if not (fields := list(schema.identifiers)):
        return
    unnumbered = _people(table, fields).is_null()
    # With no unit to inherit, a link leads to what many have in common, such as a town.
    linking = {name for link in schema.links for name in link.columns}
    for field in fields:
        cells = _known(table[field.name])
        if not is_id_number(field):
            cells = _only(
                cells,
                id_spelling.is_resident_id(cells)
                | (unnumbered & (_is_key(field) and field.name not in linking)),
            )
        yield field.label, cells


def _unstored_keys(others: pl.DataFrame, unowned: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    """Leaving the ID numbers out of the schema does not make their rows different people."""
    for cells in others:
        if (long := cells.str.contains(r"\d{6}\s?\d{8}") & unowned).any():
            numbers = id_spelling.unify(_only(cells, long), "")[0]
            yield cells.name, _only(numbers, id_spelling.is_resident_id(numbers))


def _unowned(table: pl.DataFrame, schema: Schema, others: pl.DataFrame) -> pl.Series:
    owned = owners(table, schema)
    return pl.repeat(True, others.height, eager=True) if owned is None else owned.is_null()


def _all_keys(table: pl.DataFrame, schema: Schema, others: pl.DataFrame) -> list[tuple[str, pl.Series]]:
    """`others` are the file's columns that the schema does not name."""
    return [*_keys(table, schema), *_unstored_keys(others, _unowned(table, schema, others))]


def repeats(table: pl.DataFrame, schema: Schema, others: pl.DataFrame | None = None) -> pl.Series:
    """With no unit: for each row, whether an earlier one is about the same subject."""
    found = pl.repeat(False, table.height, eager=True)
    for _label, cells in _keys(table, schema) if others is None else _all_keys(table, schema, others):
        found |= cells.is_not_null() & ~cells.is_first_distinct()
    return found


def check_rows_are_people(table: pl.DataFrame, schema: Schema, rows: pl.Series, others: pl.DataFrame) -> None:
    """`rows` are the file's row numbers."""
    if schema.unit or schema.is_list:
        return
    for label, cells in _all_keys(table, schema, others):
        if (repeated := cells.is_not_null() & cells.is_duplicated()).any():
            raise _refusal(label, pl.DataFrame({"key": cells, "row": rows}).filter(repeated))


def check_new_people(table: pl.DataFrame, schema: Schema, rows: pl.Series) -> None:
    """With no unit: the last rows of `table`, which the file numbers `rows`, are about nobody above them."""
    repeated = rows.filter(repeats(table, schema).tail(len(rows)))
    if len(repeated):
        details = [
            Message("Row %(row)s: %(cause)s", row=row, cause=_THERE) for row in repeated[:_MAX_DETAILS]
        ]
        message = Message(
            "The schema names no unit, so each row must be a different person or organization. "
            "Rows about one that the dataset has already: %(count)s. %(first)s",
            count=f"{len(repeated):,}",
            first=details[0],
        )
        raise Invalid("repeated_identifier", message, field="file", details=details)


def check_people_are_stored(table: pl.DataFrame, schema: Schema, others: pl.DataFrame) -> None:
    """For rows that join a table's others. ID numbers that are not stored cannot be compared with theirs."""
    if schema.unit:
        return
    for label, cells in _unstored_keys(others, _unowned(table, schema, others)):
        if cells.is_not_null().any():
            message = Message(
                "“%(column)s” holds ID numbers that the dataset does not store, so a person could be added "
                "twice unnoticed. Replace all the rows instead, or add that column as an identifier first.",
                column=label,
            )
            raise Invalid("repeated_identifier", message, field="file")


def _refusal(label: str, repeated: pl.DataFrame) -> Invalid:
    """It gives rows and never values, since it is stored and no deletion would find them there."""
    groups = repeated.group_by("key", maintain_order=True).agg("row")["row"]
    details = [
        Message(
            "Rows %(rows)s have the same value.",
            rows=", ".join(map(str, rows.head(_ROWS_LISTED))) + (", …" if len(rows) > _ROWS_LISTED else ""),
        )
        for rows in groups.head(_MAX_DETAILS)
    ]
    message = Message(
        "The schema names no unit, so each row must be a different person or organization. "
        "Values of “%(column)s” that stand in several rows: %(count)s. %(first)s "
        "Keep one row of each, or import it with a schema that names the unit.",
        column=label,
        count=f"{len(groups):,}",
        first=details[0],
    )
    return Invalid("repeated_identifier", message, field="file", details=details)
