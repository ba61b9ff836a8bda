from collections.abc import Iterable
from dataclasses import asdict, replace

import polars as pl

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Invalid
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.workflow import refusing_duplicates
from release.data import staging
from release.data.datasets import actions as datasets
from release.data.datasets import snapshots
from release.data.datasets.importing import IMPORTING, fail
from release.data.datasets.members import OWNER
from release.data.datasets.models import VERSIONS, Dataset, Version
from release.data.datasets.permissions import check_not_list, check_not_view, check_steward, ready_version
from release.data.datasets.schemas import announce
from release.data.joins import stacking
from release.data.joins.models import Join
from release.data.joins.recipes import CodeTable, key_field, unit_join, unit_join_schema
from release.data.uploads import Upload
from release.tables.descriptor import describe
from release.tables.schema import Schema

NEEDS_CODES = Message("This goes with a code table. Add one, or leave it blank.")


def _rebuild(view: Dataset) -> None:
    jobs.enqueue(BUILD.name, Version.objects.create(dataset=view, needs_preview=False).id)


def create_view(
    *,
    actor: User,
    base: Dataset,
    slug: str,
    title: str,
    other: Dataset | None = None,
    codes: Upload | None = None,
    on: str = "",
    stack: Iterable[Dataset] = (),
    common_unit: bool = False,
) -> Dataset:
    """Every charge on the view is a charge on each of its sources."""
    stacked = list(dict.fromkeys(stack))
    sources = [base, *([other] if other else []), *stacked]
    for source in sources:
        check_steward(actor, source)
        check_not_view(source)
        check_not_list(source)
        ready_version(source)
    if on and codes is None:
        raise Invalid("invalid_join", NEEDS_CODES, field="on")
    if common_unit and not stacked:
        message = Message("This goes with datasets to stack. Choose some, or leave it blank.")
        raise Invalid("invalid_join", message, field="common_unit")
    if stacked:
        if other or codes or base in stacked:
            message = Message("Stack this dataset with others, and leave the ways of joining blank.")
            raise Invalid("invalid_join", message, field="stack")
        schemas = {source.slug: source.schema for source in sources}
        table, schema = None, stacking.stack_schema(schemas, common_unit=common_unit)
    elif other and other != base and codes is None:
        table, schema = None, unit_join_schema(base.schema, other.schema, other.slug, other.title)
    elif codes and other is None:
        field = key_field(base.schema, on)
        table = CodeTable.read(codes.read(), field)
        schema = table.schema(base.schema)
    else:
        raise Invalid(
            "invalid_join",
            Message("Choose either another dataset, a code table, or datasets to stack."),
            field="other",
        )
    with refusing_duplicates(datasets.slug_taken()):
        view = Dataset.objects.create(
            slug=slug.lower(),
            title=title,
            steward=actor,
            descriptor=describe(schema),
            population=base.population,
            schema_on_hold=any(source.schema_on_hold for source in sources),
        )
        view.sources.set(sources)
        Join.objects.create(
            view=view, base=base, other=other, code_table=table and asdict(table), stacked=bool(stacked)
        )
        log.record(actor, "dataset.view_created", view, sources=[source.slug for source in sources])
        _rebuild(view)
    return view


def follow_source(dataset: Dataset, **_: object) -> None:
    for view in dataset.views.all():
        _rebuild(view)


def _as_joined(version: Version, view: Dataset) -> Schema:
    """A view follows its sources' bounds, categories and limits, and takes none of their new columns."""
    schema = version.schema
    if not version.schema_number:
        return schema
    then = version.dataset.versions.filter(ready_at__lte=view.created_at).latest("number").schema
    kept = {field.name for field in schema.fields}
    return _with_only(schema, [field.name for field in then.fields if field.name in kept])


def _with_only(schema: Schema, names: list[str]) -> Schema:
    fields = [*map(schema.field, names), *(field for field in schema.identifiers if field.name not in names)]
    impossible = (each for each in schema.impossible if all(part.column in names for part in each))
    return replace(schema, fields=tuple(fields), impossible=tuple(impossible), primary_key=(), links=())


def _followed(view: Dataset, sources: dict[str, Schema]) -> Schema:
    join, (base, *others) = view.join, sources.values()
    if join.stacked:
        return stacking.stack_schema(
            {join.base.slug: sources[join.base.slug]} | sources, common_unit=view.schema.max_units == 1
        )
    if join.other:
        return unit_join_schema(base, others[0], join.other.slug, join.other.title)
    table = CodeTable(**join.code_table)  # type: ignore[arg-type]
    if table.on not in (field.name for field in base.fields):
        message = Message(
            "“%(column)s” was dropped, so this view keeps the rows that it has.", column=table.on
        )
        raise Invalid("invalid_join", message)
    return table.schema(base)


def _build(version: Version, progress: jobs.Progress) -> None:
    view, join = version.dataset, version.dataset.join
    origins = view.origins if join.stacked else [source for source in (join.base, join.other) if source]
    sources = [ready_version(source) for source in origins]
    schemas = {source.dataset.slug: _as_joined(source, view) for source in sources}
    if any(source.schema_number for source in sources):
        if join.stacked:  # A column that one of them has dropped leaves the stack.
            common = set.intersection(*({field.name for field in each.fields} for each in schemas.values()))
            schemas = {
                slug: _with_only(each, [field.name for field in each.fields if field.name in common])
                for slug, each in schemas.items()
            }
        version.revised = describe(replace(_followed(view, schemas), approximate_rows=None))

    def combine(whole: list[pl.DataFrame]) -> pl.DataFrame:
        parts = list(schemas.values())
        tables = [
            table.drop({field.name for field in source.schema.attributes if field not in part.fields})
            for table, source, part in zip(whole, sources, parts, strict=True)
        ]
        if join.stacked:
            return stacking.stack(tables, parts, version.schema, OWNER)
        if join.other:
            return unit_join(tables, parts[0], parts[1], version.schema, OWNER)
        return CodeTable(**join.code_table).join(tables[0], version.schema)  # type: ignore[arg-type]

    snapshot = snapshots.derive(version, sources, combine)
    with staging.storing(VERSIONS, version, "read") as locked:
        if locked:
            locked.snapshot, locked.revised = snapshot, version.revised
            announce(locked)
            datasets.make_current(None, locked)


BUILD = staging.job("view.build", IMPORTING, _build, fail)
