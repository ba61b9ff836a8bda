"""What a steward asks for: a title, a reference year and tables. It is stored as a release's options."""

import re
from dataclasses import asdict, dataclass, fields
from typing import Any

from release.privacy.bulletins import pivots, reading
from release.privacy.bulletins.lookups import Schemas
from release.privacy.bulletins.pivots import Pivot
from release.privacy.bulletins.reading import refuse

FORMAT = 1
MAX_TABLES = 200
MAX_SQL = 20_000
_YEAR = re.compile(r"\{year(-\d{1,2})?\}")


def dated(text: str, year: int | None) -> str:
    """With `{year}` and `{year-1}` filled in."""
    if year is None and _YEAR.search(text):
        raise refuse("“{year}” is used, so the bulletin needs a year.")
    return _YEAR.sub(lambda found: str((year or 0) + int(found[1] or 0)), text)


@dataclass(frozen=True)
class Table:
    title: str
    notes: str
    unit: str
    # How much its accuracy counts against the others'.
    weight: float
    # Either SQL, with the result's column whose values are laid out as columns, or a pivot.
    sql: str
    across: str
    pivot: Pivot | None


@dataclass(frozen=True)
class Bulletin:
    title: str
    year: int | None
    notes: str
    # That of the headings which the gateway words itself.
    language: str
    # The settings of official tables, which their own rules read.
    official: dict[str, Any]
    tables: list[Table]

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    def statements(self, schemas: Schemas, *, exact: bool = False) -> list[str]:
        """The SQL of each table. Exact ones add up as they are, and read no more years than they show."""
        beside = [each.pivot for each in self.tables if each.pivot and not exact]
        return [
            pivots.to_sql(each.pivot, schemas, self.year, beside)
            if each.pivot
            else dated(each.sql, self.year)
            for each in self.tables
        ]


def _dated_text(given: dict[str, Any], name: str, year: int | None, most: int, least: int = 0) -> str:
    text = reading.text(given.get(name, ""), name, most, least)
    dated(text, year)
    return text


def _table(value: Any, schemas: Schemas, year: int | None) -> Table:
    given = reading.parts(value, "tables", [each.name for each in fields(Table)])
    if bool(given.get("sql")) == ("pivot" in given):
        raise refuse("A table is either SQL or a pivot.")
    return Table(
        title=_dated_text(given, "title", year, 200, 1),
        notes=_dated_text(given, "notes", year, 1000),
        unit=reading.text(given.get("unit", ""), "unit", 20),
        weight=reading.number(given.get("weight", 1), "weight", 0.01, 100),
        sql=_dated_text(given, "sql", year, MAX_SQL),
        across=reading.text(given.get("across", ""), "across", 200),
        pivot=pivots.read(given["pivot"], schemas, next(iter(schemas)), year) if "pivot" in given else None,
    )


def read(value: Any, schemas: Schemas) -> Bulletin:
    """The first of `schemas` is that of the bulletin's own dataset."""
    given = reading.parts(value, "options", ["format", *(each.name for each in fields(Bulletin))])
    reading.whole(given.get("format", FORMAT), "format", FORMAT, FORMAT)
    year = reading.whole(given["year"], "year", 1900, 2200) if "year" in given else None
    if not isinstance(official := given.get("official", {}), dict):
        raise refuse("“official” must be an object of settings.")
    tables = []
    for place, table in enumerate(reading.listed(given.get("tables"), "tables", MAX_TABLES, 1)):
        with reading.about_table(place, table.get("title") if isinstance(table, dict) else ""):
            tables.append(_table(table, schemas, year))
    return Bulletin(
        title=_dated_text(given, "title", year, 100, 1),
        year=year,
        notes=_dated_text(given, "notes", year, 5000),
        language=reading.text(given.get("language", ""), "language", 10),
        official=official,
        tables=tables,
    )
