"""Who may read a linked release. It holds true rows of its public tables, as they were when it was drawn."""

from typing import Any

from gateway.errors import Forbidden
from gateway.messages import Message
from release.data.datasets.models import Version
from release.data.datasets.permissions import is_trusted_with
from release.exits.exact.models import Declaration
from release.exits.publications.models import Publication
from release.exits.queries import uses
from release.exits.queries.tables import Asker, Rights


def _was_closed(use: dict[str, Any], publication: Publication) -> bool:
    """Whether any version that it may hold has lost its declaration. A later version's does not make up."""
    first = Version.objects.filter(id=use["version"]).values("number")
    held = Version.objects.filter(
        dataset=use["dataset"], number__gte=first, created_at__lte=publication.published_at
    )
    revoked = held.filter(declarations__state=Declaration.State.REVOKED, declarations__approval__isnull=False)
    return revoked.exclude(declarations__state=Declaration.State.ACTIVE).exists()


def _check(rights: Rights, publication: Publication, reads: uses.Uses) -> None:
    uses.check(rights, reads)
    for use in uses.public(reads):
        if publication.published_at and _was_closed(use, publication):
            message = Message(
                "This used columns or rows of “%(name)s” that are not open to you now.",
                name=rights.dataset(use["dataset"]).title,
            )
            raise Forbidden("outside_grant", message)


def check_may_read(actor: Asker, publication: Publication) -> None:
    _check(Rights(actor), publication, publication.reads)


def check_trusted_may_read(actor: Asker, publication: Publication) -> None:
    """A public table may be another steward's."""
    rights, public = Rights(actor), uses.public(publication.reads)
    others = [use for use in public if not is_trusted_with(actor, rights.dataset(use["dataset"]))]
    _check(rights, publication, others)
