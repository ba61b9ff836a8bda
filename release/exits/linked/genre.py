"""A linked release, as the workflow of publications knows it."""

from typing import Any

from release.data.datasets.models import Dataset
from release.data.datasets.permissions import is_trusted_with
from release.exits.linked import quotes
from release.exits.publications.genres import Genre
from release.exits.publications.models import Publication
from release.exits.queries import uses
from release.exits.queries.tables import Asker, Rights
from release.privacy import linked


def _datasets(options: dict[str, Any]) -> list[Dataset]:
    found = {each.slug: each for each in Dataset.objects.filter(slug__in=options["tables"])}
    return [found[slug] for slug in options["tables"]]


def _in_words(options: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (each.title, ", ".join(map(each.schema.label, options["columns"][each.slug])) or "—")
        for each in _datasets(options)
    ]


def _check_others_tables(actor: Asker, publication: Publication) -> None:
    """A public table may be another steward's."""
    rights = Rights(actor)
    public = uses.public(publication.reads)
    uses.check(rights, [use for use in public if not is_trusted_with(actor, rights.dataset(use["dataset"]))])


LINKED = Genre(
    name=linked.NAME,
    title=linked.TITLE,
    exact=False,
    quote=quotes.quote,
    check_may_read=lambda actor, publication: uses.check(Rights(actor), publication.reads),
    check_trusted_may_read=_check_others_tables,
    headline=lambda options: " + ".join(each.title for each in _datasets(options))[:150],
    in_words=_in_words,
    document="",
    aggregate=False,
)
