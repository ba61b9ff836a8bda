"""Handing over declared data. Nothing is charged; each read is counted, and logged before it is returned."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.downloads import building
from gateway.downloads.actions import fetch
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.translation import say
from gateway.web import rates
from gateway.web.files import Content
from release.access.grants.models import Grant
from release.access.grants.scope import Use
from release.data.datasets import cache
from release.data.datasets.models import Dataset
from release.data.datasets.snapshots import read_declared
from release.exits.exact import columns, files
from release.exits.exact.models import Declaration, Ground
from release.exits.exact.permissions import Access, access_for, access_to, in_regions
from release.exits.publications.downloads import Filters, check_format, row_condition, writing_seconds
from release.privacy import queries
from release.privacy.queries import batches, exact, shaping
from release.tables import limits
from release.tables.schema import Field, Kind, Role, Schema

READS_PER_MINUTE, READS_PER_DAY = 120, 10_000
# Text with more values than this is looked for, not chosen or grouped by.
_MOST_OFFERED = 500
# The query object has one kind of quantile and of variance. Noise hides the difference; here it would show.
_NEAR_MISSES = {
    "(percentile|quantile)_disc": Message("Exact quantiles are interpolated. Ask for PERCENTILE_CONT."),
    "(var|variance)_samp": Message(
        "An exact variance is that of all the rows, not of a sample. Ask for VAR_POP."
    ),
}


def notes(access: Access) -> list[str]:
    declaration = access.declaration
    facts = {"dataset": str(declaration), "evidence": declaration.evidence}
    sentences = [
        Message(
            "These data are exact. They carry no noise, are not differential privacy, and cost no budget."
        ),
        Message("Two approvers agreed that %(dataset)s is already public: %(evidence)s", **facts)
        if declaration.ground == Ground.PUBLIC
        else Message("Two approvers agreed that %(dataset)s is not personal data: %(evidence)s", **facts),
    ]
    if declaration.stands:  # They may not have seen this version.
        sentences[-1] = Message(
            "Two approvers agreed that %(dataset)s is a public list, whose later files are served as they "
            "come: %(evidence)s",
            dataset=declaration.dataset.title,
            evidence=declaration.evidence,
        )
    if access.regions:
        regions = ", ".join(access.regions)
        sentences.append(
            Message("Only the rows of your grant's regions count: %(regions)s.", regions=regions)
        )
    return [*map(say, sentences)]


def count_against(access: Access) -> None:
    reader, declaration = access.reader, access.declaration
    too_fast = Message("Exact data can be read %(limit)s times a minute.", limit=READS_PER_MINUTE)
    too_many = Message("Exact data can be read %(limit)s times a day.", limit=READS_PER_DAY)
    take = partial(
        rates.take,
        f"exact:{reader.actor_id}:{log.end_department_of(reader)}",
        on_excess=lambda code: log.record(reader, "exact.refused", declaration, code=code),
    )
    take(rates.Limit(READS_PER_MINUTE, rates.MINUTE, "rate_limited", too_fast))
    take(rates.Limit(READS_PER_DAY, rates.DAY, "quota_exceeded", too_many))


def _read(declaration: Declaration, identifiers: Sequence[str] = ()) -> pl.DataFrame:
    return read_declared(declaration.approval, identifiers)  # type: ignore[arg-type]


def as_served(declaration: Declaration, names: Sequence[str]) -> pl.DataFrame:
    """Kept, or every page would check each cell and sort each row again."""

    def load() -> pl.DataFrame:
        table = columns.shown(_read(declaration, names), names, phones=True)
        return table[columns.order(table)]

    return cache.remembered((declaration.version.snapshot, ("served", tuple(names))), load)


def record(access: Access, action: str, **detail: Any) -> None:
    log.record(
        access.reader,
        action,
        access.declaration,
        dataset=access.declaration.dataset.slug,
        version=access.declaration.version_id,
        columns=access.columns,
        grants=[grant.id for grant in access.grants],
        differential_privacy=False,
        **detail,
    )


def _filtered(
    declaration: Declaration, names: list[str], grants: Sequence[Grant], filters: Filters
) -> pl.DataFrame:
    types = {name: declaration.version.schema.field(name).dtype for name in names}
    conditions = [row_condition(types, key, texts) for key, texts in filters.items()]
    # Numbers are withheld before the filter, which could otherwise be used to guess them.
    table = in_regions(as_served(declaration, names), grants)
    return table.filter(conditions) if conditions else table


def _matching(access: Access, filters: Filters) -> pl.DataFrame:
    count_against(access)
    return _filtered(access.declaration, access.columns, access.grants, filters)


def rows(*, access: Access, filters: Filters) -> pl.DataFrame:
    table = _matching(access, filters)
    record(access, "exact.rows_read", filtered_by=list(filters))
    return table


def _build(
    *,
    id: str,
    snapshot: str,
    names: list[str],
    regions: list[Any],
    filters: Filters,
    titled: bool,
    **written: Any,
) -> bytes:
    declaration = Declaration.objects.get(id=id)
    # It follows new versions, and the file is named, logged and erased as of this one.
    if declaration.version.snapshot != snapshot:
        raise building.outdated()
    grants = [Grant(region_column=column, regions=codes) for column, codes in regions]
    table = _filtered(declaration, names, grants, filters)
    if titled:
        table = table.rename(declaration.dataset.schema.headings(), strict=False)
    return files.write(table, stem="", titled=titled, **written)[0]


FILE = building.Builder("exact", _build)


def download(*, access: Access, filters: Filters, format: str, titled: bool = False) -> tuple[Content, str]:
    check_format(format, files.FORMATS)
    declaration, cells = access.declaration, math.prod(_matching(access, filters).shape)
    regions = [(grant.region_column, grant.regions) for grant in access.grants if access.regions]
    rows = {"id": str(declaration.id), "names": access.columns, "regions": regions, "filters": dict(filters)}
    snapshot = declaration.version.snapshot
    content = fetch(
        actor=access.reader,
        builder=FILE,
        recipe=rows | {"snapshot": snapshot, "format": format, "titled": titled, "notes": notes(access)},
        seconds=writing_seconds(cells, format),
        owner_id=declaration.id,
        source=snapshot,
        depends_on=declaration.dataset.schema.headings(),
    )
    # During the wait the declaration may have lapsed or moved on, or it or a grant been revoked.
    now = access_to(access.reader, Dataset.objects.get(id=declaration.dataset.id))
    if now != access or now.declaration.version_id != declaration.version_id:
        raise building.outdated()
    record(access, "exact.downloaded", filtered_by=list(filters), format=format, sm3=content.sm3)
    stem = declaration.version.named(declaration.dataset.slug, "-")
    return content, files.name_for(format, stem=stem, titled=titled)


@dataclass(frozen=True)
class Question:
    access: Access
    queries: list[queries.Query]


def categories_in(cells: pl.Series) -> list[str]:
    """Empty if its text could not be a column's categories."""
    names = cells.drop_nulls().unique().sort()
    fits = len(names) <= limits.MAX_CATEGORIES and (names.str.len_chars() <= limits.MAX_NAME_LENGTH).all()
    return names.to_list() if fits else []


def _with_domain(field: Field, cells: pl.Series) -> Field:
    if field.kind is not Kind.TEXT and cells.count():
        return replace(field, minimum=cells.min(), maximum=cells.max())  # type: ignore[arg-type]
    if field.kind is Kind.TEXT and 0 < len(names := categories_in(cells)) <= _MOST_OFFERED:
        return replace(field, kind=Kind.CATEGORY, categories=tuple(names))
    return replace(field, kind=Kind.TEXT, role=Role.IDENTIFIER)


def true_schema(declaration: Declaration) -> Schema:
    """A private answer has no group for blanks in a required column. An exact one must count them.

    A public list has no domains, so those that forms and queries need come from its rows.
    """
    if declaration.dataset.schema.is_list:
        table = as_served(declaration, declaration.columns)
        return Schema(tuple(_with_domain(field, table[field.name]) for field in declaration.fields))
    schema, imported = declaration.version.schema, declaration.version.report["columns"]
    blank = {column["name"] for column in imported if column["missing"]} & set(declaration.columns)
    fields = (replace(field, required=False) if field.name in blank else field for field in schema.fields)
    return replace(schema, fields=tuple(fields))


def question(
    *,
    actor: User | Partner,
    dataset: Dataset,
    specs: Sequence[Mapping[str, Any]] = (),
    sql: str = "",
    **_price: Any,
) -> Question:
    """Takes what a private query takes, and has no use for its ε, δ or accuracy."""
    declaration = access_to(actor, dataset).declaration
    schema = true_schema(declaration)
    if bool(specs) == bool(sql):
        raise Invalid("invalid_query", Message("Give either a statistic or SQL."), field="sql")
    asked = queries.parse_sql(schema, sql, dataset.slug) if sql else [queries.parse(schema, s) for s in specs]
    batches.check_size(asked)
    access = access_for(actor, declaration, [Use(query.columns, query.where) for query in asked])
    for function, message in _NEAR_MISSES.items():
        if re.search(rf"(?i)\b{function}\b", sql):
            raise Invalid("invalid_query", message, field="sql")
    return Question(access, list(asked))


def covered(**asked: Any) -> Question | None:
    """As `question`, but None where the answer has to be a private one."""
    try:
        return question(**asked)
    except (Conflict, Forbidden):
        return None


def spec(query: queries.Query) -> dict[str, Any]:
    return {key: value for key, value in query.to_json().items() if key != "max_rows"}


def answer(asked: Question) -> list[shaping.Table]:
    count_against(asked.access)
    declaration = asked.access.declaration
    table = asked.access.narrow(_read(declaration))
    if declaration.dataset.schema.is_list:
        table = pl.DataFrame([table[each.name].cast(each.dtype) for each in true_schema(declaration).fields])
    answers = [exact.answer(table, query) for query in asked.queries]
    record(asked.access, "exact.answered", queries=[*map(spec, asked.queries)])
    return answers
