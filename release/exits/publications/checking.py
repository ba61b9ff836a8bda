"""A release of made-up or noised rows points to the check of a finding on the true ones."""

from gateway.messages import Message
from release.exits.publications.models import Publication
from release.privacy.method import Method


def can_be_explored(publication: Publication) -> bool:
    method = publication.method
    return isinstance(method, Method) and not (method.exact or method.aggregate)


def notes(publication: Publication) -> list[Message]:
    warning = Message(
        "Tests and regressions on these rows find false effects, and miss true ones. Before you rely on a "
        "finding, check it on the true rows: press “Check a regression” on this release's page, or call "
        "POST /api/v1/datasets/%(slug)s/regressions.",
        slug=publication.dataset.slug,
    )
    return [warning] if can_be_explored(publication) else []
