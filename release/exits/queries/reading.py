"""SQL text into statements on the tables that its asker may use. No private row is read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from django.db.models import QuerySet, Value
from django.db.models.functions import Replace

from gateway.errors import Invalid
from gateway.messages import Message
from gateway.prepared import Among, Prepared
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import is_known, ready_version
from release.exits.queries import uses
from release.exits.queries.tables import Asker, Rights, Table
from release.exits.queries.uses import Uses
from release.privacy import sql

MAX_TABLES = 30
# Ways of taking partly declared tables as public or as private, before the SQL is refused.
_MAX_ATTEMPTS = 8
_UNREAD = ("report", "problem", "overlaps")
Pins = Mapping[str, int | Version]


@dataclass(frozen=True)
class Reading:
    rights: Rights
    statements: Sequence[sql.Statement]
    # Those that are scanned: the private ones first, and then by name.
    tables: Sequence[Table]

    @property
    def actor(self) -> Asker:
        return self.rights.actor

    @property
    def private(self) -> list[Table]:
        return [table for table in self.tables if not table.is_public]

    @property
    def versions(self) -> dict[str, int]:
        return {table.name: table.version.number or 0 for table in self.private}

    @property
    def catalogue(self) -> dict[str, sql.Source]:
        return {table.name: table.source for table in self.tables}

    def scans(self, places: Iterable[int] | None = None) -> Iterator[tuple[Table, sql.Statement, sql.Scan]]:
        named = {table.name: table for table in self.tables}
        for statement in self.statements if places is None else (self.statements[at] for at in places):
            yield from ((named[scan.source.name], statement, scan) for scan in statement.scans)

    def uses(self, places: Iterable[int] | None = None) -> Uses:
        """Of the statements in those places, or of all."""
        found = [uses.of_scan(*each) for each in self.scans(places)]
        return [use for place, use in enumerate(found) if use not in found[:place]]

    def granted_uses(self) -> Uses:
        """As much of `uses` as decides which of the asker's own grants cover it."""
        return [
            uses.of_scan(table, statement, scan, {grant.region_column for grant in table.grants})
            for table, statement, scan in self.scans()
            if table.grants
        ]


def _ready() -> QuerySet[Dataset]:
    datasets = Dataset.objects.filter(current__isnull=False).select_related("current")
    return datasets.defer(*(f"current__{name}" for name in _UNREAD)).order_by("slug")


_called = Prepared(
    Dataset,
    lambda words: _ready().filter(Among(Replace("slug", Value("-"), Value("_")), words)),
    related=["current"],
    defer=[f"current__{name}" for name in _UNREAD],
)


def datasets_named(actor: Asker, words: set[str]) -> list[Dataset]:
    return _called(Among.listed([word for word in words if word.isascii()] if is_known(actor) else []))


def _version(dataset: Dataset, pin: int | Version | None) -> Version:
    version = pin if isinstance(pin, Version) else ready_version(dataset)
    if isinstance(pin, int) and pin != version.number:
        earlier = dataset.versions.filter(number=pin, state=Version.State.READY).defer(*_UNREAD).first()
        if earlier is None:
            message = Message("“%(name)s” has no version %(number)s.", name=dataset.slug, number=pin)
            raise Invalid("unknown_version", message, field="versions")
        version = earlier
    version.dataset = dataset
    return version


def tables_for(actor: Asker) -> list[Table]:
    """A dataset with some columns declared public is there twice: as private, and with only those."""
    rights, datasets = Rights(actor), list(_ready()) if is_known(actor) else []
    public = rights.public(datasets)
    whole = {each.dataset for each in public if each.source.complete and not _undeclared(each)}
    private = [_version(each, None) for each in datasets if each not in whole and rights.may_ask(each)]
    return sorted([*rights.private(private), *public], key=lambda table: table.name)


def _undeclared(table: Table) -> list[str]:
    """The names and titles of the columns that a public table leaves out."""
    shown = table.source.schema.fields
    return [
        name for each in table.dataset.schema.fields if each not in shown for name in (each.name, each.label)
    ]


def _compiled(rights: Rights, texts: Sequence[str], tables: list[Table]) -> Reading:
    catalogue = {table.name: table.source for table in tables}
    statements = [sql.read(text, catalogue) for text in texts]
    scanned = {scan.source.name for statement in statements for scan in statement.scans}
    return Reading(rights, statements, [table for table in tables if table.name in scanned])


def _attempt(
    rights: Rights, texts: Sequence[str], versions: list[Version], public: list[Table], granted: bool
) -> Reading:
    read = _compiled(rights, texts, [*rights.private(versions, granted=granted), *public])
    if 1 < len(read.private) < len(versions):
        # A table that is only named must not decide which of the others share a unit.
        return _attempt(rights, texts, [table.version for table in read.private], public, granted)
    return read


def read(
    actor: Asker,
    texts: Sequence[str],
    versions: Pins | None = None,
    *,
    public: bool = True,
    settled: bool = False,
) -> Reading:
    """Refuses what their grants do not cover. A table that they may not use is one that does not exist.

    A table in `versions` is private, and of that version. Otherwise one with declared columns is public,
    unless the statements need its others. Once `settled`, those in `versions` need no grant.
    """
    rights, pins = Rights(actor), {sql.folded(name): pin for name, pin in (versions or {}).items()}
    words = {word for text in texts for word in sql.words(text)}
    pinned = {each: pins.get(sql.folded(each.slug)) for each in datasets_named(actor, words)}
    opened = rights.public(each for each, pin in pinned.items() if public and pin is None)
    usable = [each for each, pin in pinned.items() if (pin is not None if settled else rights.may_ask(each))]
    if len({*usable, *(table.dataset for table in opened)}) > MAX_TABLES:
        message = Message("A question may name at most %(limit)s tables.", limit=MAX_TABLES)
        raise Invalid("invalid_query", message, field="sql")
    either = [
        table
        for table in opened
        if table.dataset in usable and any(sql.words(name) <= words for name in _undeclared(table))
    ]
    ways = (way for size in range(len(either)) for way in combinations(either, size))
    for closed in (*islice(ways, _MAX_ATTEMPTS - 1), either):
        still_open = [table for table in opened if table not in closed]
        shown = {table.dataset for table in still_open}
        private = [_version(each, pinned[each]) for each in usable if each not in shown]
        try:
            found = _attempt(rights, texts, private, still_open, granted=not settled)
        except Invalid:
            if closed is either:
                raise
        else:
            # The engine leaves a fault in SQL on public tables for DuckDB to find.
            if not any(statement.refusal for statement in found.statements):
                break
    if unused := sorted(pins.keys() - {sql.folded(table.name) for table in found.private}):
        message = Message("“versions” names “%(name)s”, which the SQL does not read.", name=unused[0][:100])
        raise Invalid("unknown_version", message, field="versions")
    uses.check(rights, found.granted_uses())
    return found
