"""The option `where`: any method, on the rows that pass a filter.

Each row passes or not by its own values, so tables that differ in one person still do after the filter. The
method then truncates what has passed, and its promise carries over. It gets a schema narrowed by the filter
alone, so it can release nothing outside the filter.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, filters
from release.privacy.cost import Cost
from release.privacy.filters import Where
from release.privacy.method import Forecast, Method, Option, OptionKind, Plan, Quality, Result
from release.tables.schema import Condition, Field, Kind, Schema

WHERE = Option(
    "where",
    OptionKind.FILTER,
    Message("Rows"),
    Message("Only the rows that meet these conditions, such as year=2024;field=a|b;age>=30. All by default."),
)


@dataclass(frozen=True)
class SelectedPlan(Plan):
    """`schema` and `columns` are the dataset's own; those of `inner` are narrowed."""

    inner: Plan
    # Released columns in which the filter leaves one value. They are filled in afterwards, at no cost.
    fixed: dict[str, Any]

    @property
    def narrowed(self) -> Plan:
        return self.inner


def with_filter(method: Method) -> Method:
    """The method with the further option `where`. Without a filter, it is that method exactly."""
    review = method.review
    return replace(
        method,
        options=(*method.options, WHERE),
        plan=partial(_plan, method),
        draw=partial(_draw, method),
        review=(lambda true, released, plan: review(true, released, plan.narrowed)) if review else None,
    )


def _plan(method: Method, schema: Schema, cost: Cost, options: Mapping[str, Any]) -> Plan:
    offered = (*method.options, WHERE)
    asked = choosing.by_name(schema, choosing.given(options, offered), offered)
    where = filters.parse(schema, asked.pop("where", None))
    if not where:
        return method.plan(schema, cost, asked)
    fields = tuple(
        _narrow(field, where[field.name], exact=method.exact) if field.name in where else field
        for field in schema.fields
    )
    narrowed = replace(schema, fields=fields, approximate_rows=None)
    if not method.exact:
        narrowed = replace(narrowed, impossible=_impossible(schema, narrowed, where))
    fixed: dict[str, Any] = {}
    if not method.exact and choosing.COLUMNS in method.options:
        chosen = _chosen(method, narrowed, asked)
        fixed = {
            field.name: filters.listed(schema.field(field.name), where[field.name])[0]
            for field in chosen
            if field.name in where and not isinstance(where[field.name], list | dict)
        }
        asked = _without(method, fixed, chosen, asked)
    inner = method.plan(narrowed, cost, asked)

    widened = {(name, narrowed.field(name).kind): schema.field(name) for name in where}
    columns = [widened.get((field.name, field.kind), field) for field in inner.columns]
    spelled = inner.options | {"where": where}
    if fixed:
        names = {*fixed, *(field.name for field in columns)}
        columns = [field for field in schema.fields if field.name in names]
        spelled["columns"] = [field.name for field in columns]
    forecast = _forecast(method, inner, asked, schema.approximate_rows)
    return SelectedPlan(schema, inner.cost, tuple(columns), spelled, forecast, inner, fixed)


def _chosen(method: Method, schema: Schema, asked: dict[str, Any]) -> tuple[Field, ...]:
    """A column that an option names, such as a label, is released whether or not it is listed."""
    listed = choosing.columns(schema, asked.get("columns"))
    named = [asked.get(option.name) for option in method.options if option.kind is OptionKind.COLUMN]
    return tuple(field for field in schema.attributes if field in listed or field.name in named)


def _forecast(method: Method, inner: Plan, asked: dict[str, Any], declared: int | None) -> Forecast:
    """How many rows pass is not public, but it is no more than the dataset has."""
    quality, sentences = inner.forecast.quality, [*inner.forecast.sentences, _caution(method)]
    if declared:
        size = f"{declared:,}"
        lead = Message(
            "The dataset has about %(size)s rows. How many of them pass the filter is not public.",
            size=size,
        )
        whole = method.plan(replace(inner.schema, approximate_rows=declared), inner.cost, asked)
        if quality is Quality.UNKNOWN and whole.forecast.quality is Quality.POOR:
            quality = Quality.POOR
            lead = Message(
                "The result would be poor even if all the dataset's %(size)s rows passed the filter.",
                size=size,
            )
        sentences.insert(0, lead)
    return Forecast(quality, tuple(sentences))


def _caution(method: Method) -> Message:
    if method.exact:
        return Message(
            "The recipient learns that every row passes the filter, even in columns that are left out. "
            "Masking does not hide that."
        )
    return Message(
        "Only rows that pass the filter count. The fewer they are, the more the noise weighs, and the "
        "charge is the same even if there are none. If their noisy number is too small for one person "
        "to be lost among them, the result is not released."
    )


def _without(
    method: Method, fixed: Where, chosen: tuple[Field, ...], asked: dict[str, Any]
) -> dict[str, Any]:
    """The options for the columns that still vary. One always stays, to carry the number of rows."""
    kept = [field.name for field in chosen if field.name not in fixed] or [chosen[0].name]
    asked = asked | {"columns": kept}
    for option in method.options:
        value = asked.get(option.name)
        if option.kind is OptionKind.WEIGHTS and value is not None:
            weights = choosing.weights(chosen, value)
            asked[option.name] = {name: weights[name] for name in kept}
        if option.kind is OptionKind.COLUMN and isinstance(value, str) and value in fixed:
            raise choosing.refuse(
                "The filter leaves “%(name)s” one value, so it cannot be the “%(option)s”.",
                name=next(field.label for field in chosen if field.name == value),
                option=option.name,
            )
    return asked


def _draw(method: Method, table: pl.DataFrame, plan: Plan, *args: Any, **kwargs: Any) -> Result:
    if not isinstance(plan, SelectedPlan):
        return method.draw(table, plan, *args, **kwargs)
    schema, narrowed, where = plan.schema, plan.inner.schema, plan.options["where"]
    table = filters.apply(table, schema, where)
    table = table.with_columns(
        _recode(table[name], schema.field(name), narrowed.field(name)) for name in where
    )
    result = method.draw(table, replace(plan.inner, most_rows=plan.most_rows), *args, **kwargs)

    # An exact method may have turned a column into text, such as ranges. That stays as it is.
    released = result.rows.with_columns(
        _recode(result.rows[name], narrowed.field(name), schema.field(name))
        for name in where
        if result.rows.schema.get(name) == narrowed.field(name).dtype
    )
    if plan.fixed:
        released = released.with_columns(
            pl.lit(value, schema.field(name).dtype).alias(name) for name, value in plan.fixed.items()
        ).select(field.name for field in plan.columns)
    note = Message(
        "This release covers only the rows where %(filter)s.", filter=filters.describe(schema, where)
    )
    return replace(result, rows=released, notes=(*result.notes, note))


def _narrow(field: Field, condition: Any, *, exact: bool) -> Field:
    if isinstance(condition, dict):
        low, high = filters.between(field, condition)
        return replace(field, minimum=low, maximum=high, required=True)
    values = filters.listed(field, condition)
    present = [value for value in values if value is not None]
    if not present:
        return field
    field = replace(field, required=None not in values)
    if not domain.is_numeric(field):
        return replace(field, categories=tuple(present))
    if exact or len(present) == 1:
        return replace(field, minimum=present[0], maximum=present[-1])
    # Bounds would let in the values between those listed.
    return replace(field, kind=Kind.CATEGORY, minimum=None, maximum=None, categories=tuple(map(str, present)))


def _impossible(schema: Schema, narrowed: Schema, where: Where) -> tuple[tuple[Condition, ...], ...]:
    """The combinations among the rows that pass. Each still holds where a filtered column is left out."""
    kept = []
    for combination in schema.impossible:
        restated = [
            _restate(each, schema.field(each.column), narrowed.field(each.column), where[each.column])
            if each.column in where
            else each
            for each in combination
        ]
        if False in restated:
            continue
        kept.append(tuple(each for each in restated if isinstance(each, Condition)))
        if not kept[-1]:
            raise choosing.refuse(
                "The filter asks for a combination of %(names)s that the schema declares impossible.",
                names=", ".join(schema.label(each.column) for each in combination),
            )
    return tuple(kept)


def _restate(condition: Condition, field: Field, narrow: Field, passing: Any) -> Condition | bool:
    """True or False if the filter settles the condition; otherwise the condition on the narrowed field."""
    low: Any = field.minimum if condition.minimum is None else condition.minimum
    high: Any = field.maximum if condition.maximum is None else condition.maximum
    if isinstance(passing, dict):
        least, most = filters.between(field, passing)
        if low <= least and most <= high:
            return True
        low, high = max(low, least), min(high, most)
        return bool(low <= high) and replace(condition, minimum=low, maximum=high)
    values = filters.listed(field, passing)
    met = [
        value
        for value in values
        if value is not None
        and (low <= value <= high if domain.is_numeric(field) else value in condition.categories)
    ]
    if len(met) in (0, len(values)):
        return bool(met)
    if domain.is_numeric(narrow):
        return replace(condition, minimum=met[0], maximum=met[-1])
    return Condition(field.name, tuple(map(str, met)))


def _recode(column: pl.Series, old: Field, new: Field) -> pl.Series:
    if old.kind is new.kind:
        return column if domain.is_numeric(new) else column.cast(pl.String).cast(new.dtype)
    numeric, named = (old, new) if domain.is_numeric(old) else (new, old)
    values = pl.Series(named.categories)
    values = values.str.to_date() if numeric.kind is Kind.DATE else values.cast(numeric.dtype)
    if numeric is new:
        return values.gather(column.to_physical()).alias(column.name)
    codes = values.search_sorted(column).to_numpy().copy()
    codes[column.is_null().to_numpy()] = len(values)
    return domain.from_codes(codes, new)
