from typing import Any

from django.db.models import Q, QuerySet

from gateway.errors import NotFound
from gateway.messages import Message
from gateway.roles import Actor, Role, require_role
from release.access.listings.models import Listing, Resource, ResourceKind
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_steward, dataset_named, is_known, ready_version
from release.data.registries.models import CredentialType

REVIEWERS = (Role.APPROVER, Role.AUDITOR, Role.SECURITY)
SHEET_EDITORS = (Role.STEWARD, Role.ADMIN)


def visible_registries(actor: Any) -> QuerySet[CredentialType]:
    """One that is neither loaded nor listed offers nothing yet, so only staff see it."""
    registries = CredentialType.objects.all()
    if not is_known(actor):
        return registries.none()
    if actor.roles:
        return registries
    listed = Listing.objects.filter(state=Listing.State.LIVE).values("credential_type")
    return registries.filter(Q(updated_at__isnull=False) | Q(id__in=listed))


def resource_named(actor: Any, kind: str, slug: str) -> Resource:
    if kind == ResourceKind.DATASET:
        return dataset_named(actor, slug)
    if kind == ResourceKind.REGISTRY and (
        found := visible_registries(actor).filter(slug=slug.lower()).first()
    ):
        return found
    raise NotFound("unknown_resource", Message("The catalogue has no such resource."))


def check_maintainer(actor: Actor, resource: Resource) -> None:
    """A dataset has one steward; the registries are kept by all of them."""
    require_role(actor, Role.STEWARD)
    if isinstance(resource, Dataset):
        check_steward(actor, resource)


def check_may_write(actor: Actor, resource: Resource) -> None:
    check_maintainer(actor, resource)
    if isinstance(resource, Dataset):
        ready_version(resource)


def check_may_review(actor: Actor, resource: Resource) -> None:
    """Assessments, and wordings that are not live, stay inside the department."""
    if actor.roles.isdisjoint(REVIEWERS):
        check_maintainer(actor, resource)


def resource_to_write(actor: Any, kind: str, slug: str) -> Resource:
    check_may_write(actor, resource := resource_named(actor, kind, slug))
    return resource


def resource_to_review(actor: Any, kind: str, slug: str) -> Resource:
    check_may_review(actor, resource := resource_named(actor, kind, slug))
    return resource
