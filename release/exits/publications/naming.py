"""A result as people read it: columns by their titles, and headings in their language.

Programs get the names as they are stored, from the API and from a package's own tables.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import polars as pl
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from release.exits.publications.genres import Genre
from release.privacy.method import Method
from release.tables.schema import Field, Schema

_HEADINGS = {
    "column": _("Column"),
    "value": _("Value"),
    "by": _("Split by"),
    "category": _("Category"),
    "count": _("Noisy count"),
    "low": _("Lower end of the interval"),
    "high": _("Upper end of the interval"),
    "statistic": _("Estimated figure"),
    "class": _("Predicted class"),
    "coefficient": _("Coefficient"),
    "items": _("Itemset"),
    "if": _("If a basket has"),
    "then": _("Then it also has"),
    "support": _("Rule support"),
    "confidence": _("Rule confidence"),
    "lift": _("Lift"),
    "feature": _("Feature"),
    "centre": _("Centre"),
    "scale": _("Divisor"),
    "origin": _("Origin of the curve"),
    "knee": _("Knee of the curve"),
    "table": _("Table number"),
    "title": _("Title"),
    "group": _("Group"),
    "figure": _("Indicator"),
    "mark": _("Mark"),
}
# What the columns `statistic`, `feature` and `mark` hold.
_KINDS = {
    "share": _("Share of rows"),
    "missing": _("(missing)"),
    "mean": _("Mean"),
    "mean_days_since_1970": _("Mean, in days since 1970"),
    "category": _("Category"),
    "value": _("Value"),
    "asinh": _("Inverse hyperbolic sine of the value"),
    "noisy": _("Mostly noise"),
    "hidden": _("Hidden"),
}


def _heading(name: str) -> str:
    stem, _mark, end = name.rpartition("_")
    if stem == "axis":
        return gettext("Axis %(number)s") % {"number": end}
    if stem in _HEADINGS and end in _HEADINGS:
        return f"{_HEADINGS[stem]} · {_HEADINGS[end]}"
    return str(_HEADINGS.get(name, name))


def item_titler(schema: Schema) -> Callable[[str], str]:
    """For an item such as `age=30`, or several joined by ` & `."""
    titles = {field.name: field.label for field in schema.fields}
    names = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    pattern = re.compile(f"(^| & )({names})=")
    return lambda items: pattern.sub(lambda found: f"{found[1]}{titles[found[2]]}=", items)


def _headed(table: pl.DataFrame, headings: list[str]) -> pl.DataFrame:
    """Columns that share a title are told apart by their names."""
    if len(set(headings)) < len(headings):
        times = Counter(headings)
        pairs = zip(headings, table.columns, strict=True)
        headings = [title if times[title] == 1 else f"{title} ({name})" for title, name in pairs]
    headed = table.clone()
    headed.columns = headings if len(set(headings)) == len(headings) else table.columns
    return headed


def figures(table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """A table that a method lays out itself, such as counts, rules, coefficients or estimates."""
    wording: dict[str, Callable[[str], str]] = {
        "column": schema.label,
        **dict.fromkeys(("items", "if", "then"), item_titler(schema)),
        **dict.fromkeys(("statistic", "feature", "mark"), lambda kind: str(_KINDS.get(kind, kind))),
    }
    worded = table.with_columns(
        pl.Series(name, [cell and word(cell) for cell in table[name]], pl.String)
        for name, word in wording.items()
        if name in table.columns
    )
    return _headed(worded, [*map(_heading, table.columns)])


def result(table: pl.DataFrame, method: Method | Genre, schema: Schema) -> pl.DataFrame:
    """A release's main table."""
    if method.aggregate:
        return figures(table, schema)
    return _headed(table, [*map(schema.label, table.columns)])


def fields(columns: Iterable[Field], method: Method | Genre) -> list[Field]:
    """Those of a release's main table."""
    return [replace(field, title=_heading(field.name)) if method.aggregate else field for field in columns]
