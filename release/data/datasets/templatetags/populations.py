from typing import Any

from django import template

from release.data.datasets import overlaps
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import is_trusted_with

register = template.Library()


@register.simple_tag(takes_context=True)
def compare(context: Any, dataset: Dataset) -> overlaps.Comparison | None:
    """Checks the reader itself, so that no page that includes it can show the figures to a requester."""
    return overlaps.comparison(dataset) if is_trusted_with(context["request"].user, dataset) else None
