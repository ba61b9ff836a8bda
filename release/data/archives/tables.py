"""The archives as tables for datasets. Every bound and category is fixed here, whatever the rows hold."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from django.db.models import Min, QuerySet
from django.utils import timezone

from release.data.archives import indexes
from release.data.archives.columns import FIRST_YEAR, Choice, Column, Number, Words, Year
from release.data.archives.models import Record
from release.data.archives.sections import ARCHIVES, ORGANIZATION, PERSON, SECTIONS, Archive, Section

# Every year that an archive accepts, or its record would be counted under none.
YEARS = (FIRST_YEAR, 2040)
MOST_COUNTED = {PERSON.name: 50, ORGANIZATION.name: 200}
MAX_ROWS = 10


def _field(name: str, title: Words, kind: str, required: bool = True, **rules: Any) -> dict[str, Any]:
    return {
        "name": name,
        "title": title.chinese,
        "type": kind,
        "constraints": {"required": required, **rules},
    }


def _described(column: Column) -> dict[str, Any]:
    if isinstance(column, Choice):
        return _field(column.name, column.title, "string", enum=[o.title.chinese for o in column.options])
    low, high = column.bounds if isinstance(column, Number) else YEARS
    kind = "number" if isinstance(column, Number) and not column.whole else "integer"
    return _field(column.name, column.title, kind, column.required, minimum=low, maximum=high)


@dataclass(frozen=True)
class Table:
    """A row for each record of a section; or, with no section, a row for each subject of the archive."""

    archive: Archive
    section: Section | None = None

    @property
    def name(self) -> str:
        return (self.section or self.archive).name

    @property
    def title(self) -> Words:
        return self.section.full_title if self.section else self.archive.title

    @property
    def records(self) -> QuerySet[Record]:
        sections = [self.section] if self.section else self.archive.sections
        return Record.objects.filter(section_name__in=[section.name for section in sections]).counted()

    @property
    def _columns(self) -> list[Column]:
        """Free text never reaches a dataset."""
        every = self.section.columns if self.section else ()
        return [column for column in every if isinstance(column, Choice | Number | Year)]

    @property
    def descriptor(self) -> dict[str, Any]:
        archive = self.archive
        unit = {"name": "subject", "title": archive.subject_title.chinese, "type": "string"}
        unit |= {"role": "identifier", "identifierFormat": archive.subject_type}
        if self.section:
            fields = [_described(column) for column in self._columns]
        else:
            first = Words("最早记录年度", "First year")
            fields = [
                _field("index", archive.index_title, "number", minimum=0, maximum=100),
                _field("first_year", first, "integer", minimum=YEARS[0], maximum=YEARS[1]),
            ]
            for section in archive.sections:
                title = Words(f"{section.title.chinese}记录数", section.title.english)
                name = section.name.partition("-")[2]
                fields.append(_field(name, title, "integer", minimum=0, maximum=MOST_COUNTED[archive.name]))
        privacy = {"unit": "subject", "maxRows": MAX_ROWS if self.section else 1}
        return {"fields": [unit, *fields], "privacy": privacy}

    def rows(self) -> pl.DataFrame:
        """With true numbers, from which the import makes the same tokens as in any other dataset."""
        rows = self._record_rows() if self.section else self._subject_rows()
        names = [field["name"] for field in self.descriptor["fields"]]
        texts = ([None if cell is None else str(cell) for cell in row] for row in rows)
        return pl.DataFrame(texts, dict.fromkeys(names, pl.String), orient="row")

    def _record_rows(self) -> list[list[Any]]:
        columns, rows = self._columns, []
        for held in self.records.values_list("particulars", flat=True).iterator():
            cells = ((column, held["values"][column.name]) for column in columns)
            shown = (c.named[value].title.chinese if isinstance(c, Choice) else value for c, value in cells)
            rows.append([held["subject"], *shown])
        return rows

    def _subject_rows(self) -> list[list[Any]]:
        archive, weights, year = self.archive, indexes.weights_of(self.archive), timezone.localdate().year
        one_each = self.records.values("subject").annotate(one=Min("id")).values("one")
        held = Record.objects.filter(id__in=one_each).values_list("subject", "particulars")
        numbers = {token: particulars["subject"] for token, particulars in held.iterator()}
        return [
            [numbers[token], indexes.index(archive, tally, weights, year), tally.first_year]
            + [tally.counts[section.name] for section in archive.sections]
            for token, tally in indexes.tallies(self.records)
            if token in numbers  # Else first fed between the two queries.
        ]


TABLES = {
    table.name: table
    for table in [*map(Table, ARCHIVES.values()), *(Table(each.archive, each) for each in SECTIONS.values())]
}
