"""Models and rules as their pages show them."""

from typing import Any

import numpy as np
from django import template

from release.exits.publications import naming
from release.ledger import lifetime
from release.privacy.learning.model import from_document
from release.tables.schema import Schema

register = template.Library()
register.filter("lifetime_in_words", lifetime.in_words)

_COLUMNS = 24
_BARS = 12
_HALF = 500


@register.filter
def effects(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The strongest columns first. Each value is measured from the average of its column's coefficients.

    With many classes, a bar shows the class that the value favours most, over the average class. What is
    added to every class's score alike changes no prediction, so it is taken off first.
    """
    model = from_document(document)
    weights = model.coefficients
    if len(weights) > 1:
        weights = weights - weights.mean(axis=0)
    parts = [weights[:, span] for span in model.encoding.spans]
    parts = [part - part.mean(axis=1, keepdims=True) for part in parts]
    longest = max(np.abs(part.max(axis=0)).max() for part in parts) or 1
    charts: list[dict[str, Any]] = []
    for column, part in zip(model.encoding.columns, parts, strict=True):
        sizes, favoured, values = part.max(axis=0), part.argmax(axis=0), column.values
        lengths = np.rint(sizes / longest * _HALF).astype(int).tolist()
        bars = [
            {
                "value": values[place],
                "effect": float(sizes[place]),
                "favours": model.label.categories[favoured[place]] if len(part) > 1 else None,
                "x": _HALF + min(lengths[place], 0),
                "width": abs(lengths[place]),
            }
            for place in sorted(np.argsort(-np.abs(sizes))[:_BARS])
        ]
        charts.append({"title": column.field.label, "bars": bars, "strength": float(np.abs(sizes).max())})
    return sorted(charts, key=lambda chart: -chart["strength"])[:_COLUMNS]


@register.filter
def titled(items: list[str], schema: Schema) -> list[str]:
    """Items such as `age=30`, with each column by its title."""
    return [*map(naming.item_titler(schema), items)]


@register.filter
def column_title(name: str, schema: Schema) -> str:
    return schema.label(name)
