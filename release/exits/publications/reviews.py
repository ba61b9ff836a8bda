"""What the steward and approvers see of a result beside the true rows."""

from typing import Any

import polars as pl
from django.db.models import Q, QuerySet

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.translation import say
from gateway.workflow import require
from release.data import stored_tables
from release.exits.publications import naming, packages, parts
from release.exits.publications.models import Draw, Publication, State
from release.exits.publications.permissions import is_trusted_with_all

SAMPLE_ROWS = 12


def check_may_review(actor: User, publication: Publication) -> None:
    if not is_trusted_with_all(actor, publication):
        raise Forbidden(
            "forbidden", Message("Only the dataset's steward and approvers may see its true figures.")
        )
    draw = publication.draw
    require(draw and draw.state == Draw.State.STORED, Message("There is no result to review."))


def read_comparison(*, actor: User, publication: Publication) -> dict[str, Any] | None:
    """None if the evidence could not be computed."""
    check_may_review(actor, publication)
    log.record(actor, "publication.comparison_read", publication)
    return _worded(publication.draw.comparison)  # type: ignore[union-attr]


def _worded(stored: Any) -> Any:
    if isinstance(stored, list):
        return [*map(_worded, stored)]
    if not isinstance(stored, dict):
        return stored
    return say(stored) if "template" in stored else {key: _worded(value) for key, value in stored.items()}


def as_sample(
    publication: Publication, table: pl.DataFrame, size: int = SAMPLE_ROWS, part: str = ""
) -> dict[str, Any]:
    if part and publication.draw:
        shown = parts.headed(table.head(size), publication.draw, part)
    else:
        shown = naming.result(table.head(size), publication.method, publication.version.schema)
    return {"columns": shown.columns, "rows": shown.cast(pl.String).rows()}


def sample(*, actor: User, publication: Publication) -> dict[str, Any]:
    """The first released rows, so that nobody signs for a file unseen."""
    check_may_review(actor, publication)
    return as_sample(publication, stored_tables.get(publication.draw.rows))  # type: ignore[union-attr]


def samples(*, actor: User, publication: Publication, draw: Draw) -> list[tuple[str, dict[str, Any]]]:
    """The same for each made-up table, with its title. A public one may not be open to them."""
    check_may_review(actor, publication)
    stored = stored_tables.get(draw.rows)
    return [
        (part["title"], as_sample(publication, parts.unpacked(stored, draw, name), SAMPLE_ROWS // 2, name))
        for name, part in parts.of(draw).items()
        if not part["public"]
    ]


def document(*, actor: User, publication: Publication) -> dict[str, Any]:
    check_may_review(actor, publication)
    return packages.read_document(publication.draw)  # type: ignore[arg-type]


def earlier_extracts(publication: Publication) -> QuerySet[Publication]:
    """Real rows about the same people that have left or may yet leave. Two extracts can be intersected."""
    extracts = Publication.objects.filter(
        kind=Publication.Kind.EXTRACT, version__dataset__population=publication.dataset.population_id
    )
    live = Q(state__in=[State.SUBMITTED, State.COMPUTING, State.REVIEW]) | Q(published_at__isnull=False)
    return extracts.filter(live).exclude(id=publication.id)
