"""What a steward writes in a listing: where it starts from, and the rules that it must meet."""

from collections.abc import Mapping
from typing import Any

from gateway import identifiers
from gateway.errors import Invalid, blaming
from gateway.messages import Message
from release.access.listings.models import (
    WORDING,
    DataClass,
    Format,
    Frequency,
    Grade,
    Listing,
    Openness,
    Resource,
    SharingClass,
    SharingMethod,
    about,
)
from release.access.listings.terms import live_listing
from release.data.datasets.models import Dataset

Wording = dict[str, str]

CREDIT_CODE_LENGTH = 18
# The fields that each class must fill. Those of the other classes are left blank.
STATED_BY = {
    SharingClass.UNCONDITIONAL: {"sharing_method"},
    SharingClass.CONDITIONAL: {"sharing_method", "scope", "purpose"},
    SharingClass.NOT_SHARED: {"legal_basis"},
}
BY_CLASS = set().union(*STATED_BY.values())


def title_of(name: str) -> Any:
    return Listing._meta.get_field(name).verbose_name  # type: ignore[union-attr]


def in_words(listing: Listing, name: str) -> str:
    display = getattr(listing, f"get_{name}_display", None)
    return display() if display else getattr(listing, name)


def _stated(listing: Listing) -> Wording:
    unused = _unused(listing.wording)
    return {name: text for name, text in listing.wording.items() if name not in unused}


def defaults(resource: Resource) -> Wording:
    """The live wording. Before there is one: the cautious choices, and the provider as last written."""
    start: Wording = {
        "name": resource.title,
        "update_frequency": Frequency.IRREGULAR,
        "data_class": DataClass.PERSONAL,
        "grade": Grade.GENERAL,
        "sharing_class": SharingClass.CONDITIONAL,
        "openness": Openness.CLOSED,
    }
    if isinstance(resource, Dataset):
        start |= {"format": Format.SPREADSHEET, "sharing_method": SharingMethod.API_AND_FILE}
        start["abstract"] = resource.description
        subjects = {
            field.format for field in resource.schema.identifiers if field.name == resource.schema.unit
        }
    else:
        start |= {"format": Format.DATABASE, "sharing_method": SharingMethod.API}
        subjects = {resource.subject_type}
    if identifiers.USCC in subjects:
        start["data_class"] = DataClass.ORGANIZATIONS
    if live := live_listing(resource):
        return start | _stated(live)
    current = Listing.objects.filter(state__in=[Listing.State.LIVE, Listing.State.PENDING])
    last: Any = current.values("provider", "provider_code", "classification").first()
    return start | (last or {})


def resumed(resource: Resource) -> Wording:
    """What is waiting, or was turned down, is what a steward who opens the form has come to put right."""
    latest = Listing.objects.filter(**about(resource)).first()
    if latest and latest.state in (Listing.State.PENDING, Listing.State.REJECTED):
        return defaults(resource) | _stated(latest)
    return defaults(resource)


def _unused(wording: Wording) -> set[str]:
    return BY_CLASS - STATED_BY[SharingClass(wording["sharing_class"])]


def check_all_used(sent: Wording, before: Mapping[str, Any]) -> None:
    """What an earlier sharing class needed falls away with it. What was written anew is never dropped."""
    for name in sorted(_unused({**before, **sent})):
        if sent.get(name, "").strip() not in ("", before.get(name)):
            message = Message("This sharing class has no use for it. Clear it, or choose another class.")
            raise Invalid("invalid", message, field=name)


def lacking(wording: Wording) -> list[str]:
    optional = _unused(wording) | {"further_conditions"}
    return [name for name in WORDING if name not in optional and not wording.get(name, "").strip()]


def checked(wording: Wording) -> Wording:
    """The whole wording, with what its sharing class has no use for left blank."""
    # A browser's line ends would otherwise show to the approver as a change.
    whole = {name: wording.get(name, "").replace("\r\n", "\n").strip() for name in WORDING}
    whole |= dict.fromkeys(_unused(wording), "")
    if missing := lacking(whole):
        raise Invalid(
            "incomplete_listing",
            Message("The listing must state: %(fields)s.", fields=", ".join(missing)),
            field=missing[0],
        )
    most_open = {SharingClass.NOT_SHARED: Openness.CLOSED, SharingClass.CONDITIONAL: Openness.CONDITIONAL}
    limit = most_open.get(SharingClass(whole["sharing_class"]), Openness.OPEN)
    if Openness.values.index(whole["openness"]) > Openness.values.index(limit):
        raise Invalid(
            "more_open_than_shared",
            Message("A resource cannot be more open to the public than it is to other departments."),
            field="openness",
        )
    code = whole["provider_code"]
    if len(code) == CREDIT_CODE_LENGTH and code.isalnum():
        with blaming("provider_code"):
            whole["provider_code"] = identifiers.credit_code(code)
    return whole
