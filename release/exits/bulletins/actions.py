"""What a bulletin adds to the actions of publications."""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.translation import say
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_steward
from release.exits.bulletins.compiling import schemas_for
from release.exits.bulletins.permissions import check_may_rerun
from release.exits.publications import actions as publications
from release.exits.publications.genres import moved_on
from release.exits.publications.models import Publication, State
from release.exits.queries import measurements
from release.privacy.bulletins import proposals


def propose(
    *, actor: User | Partner, dataset: Dataset, year: int | None = None, columns: Sequence[Any] = ()
) -> dict[str, Any]:
    """The yearly bulletin, of last year unless another is given. With `columns`, the ready one."""
    check_steward(actor, dataset)
    schemas = schemas_for(actor, dataset)
    if columns:
        return proposals.ready(dataset.slug, schemas, columns, say)
    return proposals.yearly(dataset.slug, schemas, year or timezone.localdate().year - 1, say)


def rerun(*, actor: User | Partner, publication: Publication, year: int | None = None) -> Publication:
    """A new request for the same tables, of the present versions and, by default, the next year."""
    check_may_rerun(actor, publication)
    return publications.request(
        actor=actor,
        dataset=Dataset.objects.get(id=publication.dataset.id),
        method=publication.method_name,
        cost=publication.cost,
        options=publication.options | {"year": year} if year else moved_on(publication.options, 1),
        purpose=publication.purpose,
    )


def follow(publication: Publication, **_: object) -> None:
    """Its measurements answer questions for as long as some publication of them stands."""
    if not (publication.is_bulletin and publication.draw and publication.draw.charge):
        return
    if publication.state == State.PUBLISHED:
        measurements.publish(publication.draw.charge)
    elif (
        publication.published_at and not publication.draw.publications.filter(state=State.PUBLISHED).exists()
    ):
        measurements.withdraw(publication.draw.charge)
