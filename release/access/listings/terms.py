"""What a listing means for those who apply."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from gateway.errors import Conflict, Forbidden
from gateway.messages import Message
from gateway.prepared import Prepared
from release.access.listings.models import Assessment, Listing, Resource, SharingClass, about


def live_listing(resource: Resource) -> Listing | None:
    return Listing.objects.filter(state=Listing.State.LIVE, **about(resource)).first()


def sharing_class(resource: Resource) -> SharingClass:
    """What has no listing is shared on conditions. Unconditional means any department, not the public."""
    listing = live_listing(resource)
    return SharingClass(listing.sharing_class) if listing else SharingClass.CONDITIONAL


def not_shared_by(*, dataset: Any = None, credential_type: Any = None) -> QuerySet[Listing]:
    """The listings that forbid sharing it: its own and, for a view, its sources'."""
    listings = Listing.objects.filter(state=Listing.State.LIVE, sharing_class=SharingClass.NOT_SHARED)
    if credential_type is not None:
        return listings.filter(credential_type=credential_type)
    return listings.filter(Q(dataset=dataset) | Q(dataset__views=dataset))


def is_not_shared() -> Q:
    """`check_shared`, as a filter on rows that name a `dataset` or a `credential_type`."""
    dataset = not_shared_by(dataset=OuterRef("dataset"))
    registry = not_shared_by(credential_type=OuterRef("credential_type"))
    return Q(Exists(dataset)) | Q(Exists(registry))


_FORBIDDING = {
    "dataset": Prepared(Listing, lambda id: not_shared_by(dataset=id)),
    "credential_type": Prepared(Listing, lambda id: not_shared_by(credential_type=id)),
}


def check_shared(resource: Resource) -> None:
    """Refuses, with the legal basis, what is listed as not shared."""
    (kind,) = about(resource)
    if found := _FORBIDDING[kind](resource.pk):
        name, basis = found[0].name, found[0].legal_basis
        raise Forbidden(
            "not_shared",
            Message("“%(name)s” is listed as not shared. Legal basis: %(basis)s", name=name, basis=basis),
        )


def latest_assessments(resource: Resource) -> dict[Assessment.Kind, Assessment | None]:
    return {kind: Assessment.objects.filter(kind=kind, **about(resource)).first() for kind in Assessment.Kind}


def check_not_assessed_against(resource: Resource) -> None:
    """For new sharing, listed or not. What is shared already stops once a listing says so."""
    if any(made and not made.allows_sharing for made in latest_assessments(resource).values()):
        raise Conflict(
            "assessed_as_not_shareable", Message("An assessment concludes that this may not be shared.")
        )
