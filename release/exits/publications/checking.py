"""A release of made-up or noised rows points to the check of a finding on the true ones."""

from gateway.messages import Message
from release.exits.publications import parts
from release.exits.publications.models import Draw, Publication
from release.privacy.method import Method


def can_be_explored(publication: Publication) -> bool:
    """Whether it is one table like the dataset's, to which the gateway can fit a finding itself."""
    method = publication.method
    return isinstance(method, Method) and not (method.exact or method.aggregate)


def address(publication: Publication, draw: Draw) -> str | None:
    is_of_rows = can_be_explored(publication) or parts.made_up_rows(draw)
    return f"/api/v1/datasets/{publication.dataset.slug}/regressions" if is_of_rows else None


def notes(publication: Publication, draw: Draw) -> list[Message]:
    warning = Message(
        "Tests and regressions on these rows find false effects, and miss true ones. Before you rely on a "
        "finding, check it on the true rows: press “Check a regression” on this release's page."
    )
    return [warning] if address(publication, draw) else []
