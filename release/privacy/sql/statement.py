"""Reads one statement: what it needs measured, and the SQL that turns those figures into its answer."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.sql import needs, text
from release.privacy.sql.casts import alike
from release.privacy.sql.measures import Grid
from release.privacy.sql.needs import Need
from release.privacy.sql.refusals import refuse, too_complex
from release.privacy.sql.relations import Context, Select
from release.privacy.sql.selects import Compiler
from release.privacy.sql.sources import Catalogue, Scan, Source
from release.privacy.sql.terms import Type

MAX_ROWS, MAX_CHARACTERS = 250_000, 200_000_000


@dataclass(frozen=True, eq=False)
class Statement:
    text: str
    scans: tuple[Scan, ...]
    # None for SQL on public tables that is beyond the compiler, for the reason in `refusal`.
    select: Select | None
    refusal: Invalid | None = None
    # For each grouping set of a grid, a need for each of its measures.
    grids: tuple[tuple[Grid, list[list[Need]]], ...] = ()
    notes: tuple[Message, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """Empty if only the answer tells them."""
        return self.select.names if self.select else ()

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(alike([term])[0].type for term in self.select.terms) if self.select else ()

    @property
    def figures(self) -> tuple[bool, ...]:
        """Which columns carry noise."""
        return tuple(term.figure for term in self.select.terms) if self.select else ()

    @cached_property
    def needs(self) -> list[Need]:
        return [need for _, sets in self.grids for each in sets for need in each]

    @property
    def is_public(self) -> bool:
        return not self.grids

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(scan.source for scan in self.scans))

    @property
    def subjects(self) -> set[str]:
        return {need.rows.subject for need in self.needs}

    @cached_property
    def key(self) -> str:
        """The same for the same question about the same rows, whatever its spacing, case and aliases."""
        asked = [
            [need.rows.subject, sorted(need.rows.filters), need.rows.spell(need.measure.key)]
            + [need.rows.spell(key.sql) for key in need.keys.values()]
            for need in self.needs
        ]
        sources = [[scan.source.name, scan.source.stamp] for scan in self.scans]
        return needs.digest(self.select.sql if self.select else self.text, self.columns, asked, sources)


def _compiled(plain: str, catalogue: Catalogue, limit: int | None) -> Statement:
    context = Context(catalogue, limit)
    try:
        select = Compiler(context).query(text.parse(plain))
        grids = tuple((grid, needs.of(grid, context)) for grid in context.grids)
    except RecursionError:
        raise too_complex() from None
    if select.inner.is_private:
        raise refuse(
            "Rows about single people or organizations are not released. Sum them up, such as with COUNT(*) "
            "or SUM(x), and group them by columns that identify nobody."
        )
    width = sum(term.high if term.type is Type.TEXT else 8 for term in select.terms)
    if min(select.inner.rows, MAX_ROWS) * width > MAX_CHARACTERS:
        raise refuse("The answer could pass %(limit)s characters. Select less.", limit=f"{MAX_CHARACTERS:,}")
    notes = [
        Message("“%(value)s” is not among the categories of “%(name)s”.", name=name, value=value)
        for name, value in dict.fromkeys(context.unknown)
    ]
    return Statement(plain, tuple(context.scans), select, None, grids, tuple(notes[:10]))


def read(sql: object, catalogue: Catalogue, limit: int | None = None) -> Statement:
    """Under `limit`, each unit weighs as at most so many of its rows."""
    words = text.words(sql)
    named = [source for name, source in catalogue.items() if text.folded(name) in words]
    headings = {
        label for source in named for each in source.schema.fields for label in (each.name, each.label)
    }
    plain = text.spelled(sql, catalogue, headings)
    try:
        return _compiled(plain, catalogue, limit)
    except Invalid as refusal:
        with suppress(Invalid):
            if named and all(source.public_rows for source in named):
                scans = (Scan(each, "", {field.name for field in each.schema.fields}) for each in named)
                return Statement(text.standard(plain), tuple(scans), None, refusal)
        raise
