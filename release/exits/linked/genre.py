"""A linked release, as the workflow of publications knows it."""

from typing import Any

from release.data.datasets.models import Dataset
from release.exits.linked import permissions, quotes
from release.exits.publications.genres import Genre
from release.privacy import linked


def _datasets(options: dict[str, Any]) -> list[Dataset]:
    found = {each.slug: each for each in Dataset.objects.filter(slug__in=options["tables"])}
    return [found[slug] for slug in options["tables"]]


def _in_words(options: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (each.title, ", ".join(map(each.schema.label, options["columns"][each.slug])) or "—")
        for each in _datasets(options)
    ]


LINKED = Genre(
    name=linked.NAME,
    title=linked.TITLE,
    exact=False,
    quote=quotes.quote,
    check_may_read=permissions.check_may_read,
    check_trusted_may_read=permissions.check_trusted_may_read,
    headline=lambda options: " + ".join(each.title for each in _datasets(options))[:150],
    in_words=_in_words,
    document="",
    aggregate=False,
)
