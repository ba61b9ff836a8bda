from datetime import date
from operator import attrgetter
from typing import cast

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow, require
from release.access.listings.models import (
    WORDING,
    Assessment,
    ColumnMap,
    Listing,
    Resource,
    SharingClass,
    about,
)
from release.access.listings.permissions import SHEET_EDITORS, check_maintainer, check_may_write
from release.access.listings.terms import check_shared, latest_assessments, live_listing
from release.data.datasets.models import Dataset
from release.exits.catalogue import sheet
from release.exits.catalogue.entries import CatalogueEntry, declaration_of
from release.exits.catalogue.wording import checked, defaults, in_words, title_of

State = Listing.State
WORKFLOW = Workflow(
    "listing.",
    {
        "published": Transition([State.PENDING], State.LIVE),
        "rejected": Transition([State.PENDING], State.REJECTED, logged=False),
        "withdrawn": Transition([State.PENDING], State.WITHDRAWN),
        "superseded": Transition([State.LIVE], State.SUPERSEDED, logged=False),
    },
)


@transaction.atomic
def assess(*, actor: User, resource: Resource, assessed_on: date, **stated: str) -> Assessment:
    """`stated` are its `kind`, `assessor`, `conclusion` and `findings`."""
    check_may_write(actor, resource)
    if assessed_on > timezone.localdate():
        message = Message("An assessment cannot be dated in the future.")
        raise Invalid("assessed_in_future", message, field="assessed_on")
    outcome = {"kind": stated["kind"], "conclusion": stated["conclusion"]}
    assessment = Assessment.objects.create(author=actor, assessed_on=assessed_on, **stated, **about(resource))
    log.record(
        actor, "listing.assessed", assessment, resource=resource.slug, assessed_on=str(assessed_on), **outcome
    )
    return assessment


def check_assessed(resource: Resource) -> tuple[Assessment, Assessment]:
    secrecy, impact = latest_assessments(resource).values()
    if secrecy is None or impact is None:
        raise Conflict(
            "assessments_first",
            Message("Record a secrecy assessment and a personal-information impact assessment first."),
        )
    return secrecy, impact


def _check_may_go_live(listing: Listing) -> None:
    """Asked again at approval, since another listing or a later assessment may have come in between."""
    resource = listing.resource
    listing.secrecy, listing.impact = check_assessed(resource)
    if listing.sharing_class != SharingClass.NOT_SHARED:
        if not (listing.secrecy.allows_sharing and listing.impact.allows_sharing):
            raise Conflict(
                "assessed_as_not_shareable",
                Message(
                    "An assessment concludes that this may not be shared, so it cannot be listed as shared."
                ),
                field="sharing_class",
            )
        for source in resource.sources.all() if isinstance(resource, Dataset) else ():
            check_shared(source)
    if Listing.objects.filter(state=State.LIVE, code=listing.code).exclude(**about(resource)).exists():
        raise _code_taken()


def _code_taken() -> Conflict:
    return Conflict("code_taken", Message("Another resource is listed under this code."), field="code")


def _withdraw_pending(actor: User, resource: Resource) -> Listing | None:
    pending = Listing.objects.select_for_update().filter(state=State.PENDING, **about(resource)).first()
    if pending:
        approvals.withdraw(pending)
        WORKFLOW.take(actor, pending, "withdrawn", resource=resource.slug)
    return pending


@transaction.atomic
def propose(*, actor: User, resource: Resource, **wording: str) -> Listing:
    """Fields that are left out keep their `defaults`. It replaces a wording that is still waiting."""
    check_may_write(actor, resource)
    check_assessed(resource)
    listing = Listing(author=actor, **about(resource), **checked(defaults(resource) | wording))
    _check_may_go_live(listing)
    _withdraw_pending(actor, resource)
    live = live_listing(resource)
    content = attrgetter("wording", "secrecy", "impact")
    if live and content(live) == content(listing):
        raise Invalid("nothing_changed", Message("The catalogue already says exactly this."))
    try:
        listing.save(force_insert=True)
    except IntegrityError:
        raise Conflict(
            "listing_pending", Message("Another wording was sent at the same moment. Look at it first.")
        ) from None
    log.record(
        actor, "listing.proposed", listing, resource=resource.slug, sharing_class=listing.sharing_class
    )
    approvals.submit(LISTING, listing, requester=actor, summary=listing.name)
    return listing


@transaction.atomic
def withdraw(*, actor: User, resource: Resource) -> Listing:
    """Takes back the wording that waits. The live one stays."""
    check_maintainer(actor, resource)
    withdrawn = _withdraw_pending(actor, resource)
    require(withdrawn, Message("No wording of this listing awaits a decision."))
    return cast(Listing, withdrawn)


def _publish(actor: User, listing: Listing) -> None:
    _check_may_go_live(listing)
    resource = listing.resource
    today, earlier = timezone.localdate(), live_listing(resource)
    if earlier:
        WORKFLOW.move(earlier, "superseded")
    listing.effective_on, listing.published_on = today, earlier.published_on if earlier else today
    try:
        WORKFLOW.take(
            actor, listing, "published", resource=resource.slug, sharing_class=listing.sharing_class
        )
    except IntegrityError:
        raise _code_taken() from None


def _facts(listing: Listing) -> Facts:
    """Beside each field that a pending wording changes stands what it replaces."""
    resource, pending = listing.resource, listing.state == State.PENDING
    live = live_listing(resource) if pending else None

    def line(name: str) -> str:
        new = in_words(listing, name)
        old = in_words(live, name) if live else new
        return new if old == new else f"{old or '—'} → {new or '—'}"

    entry = CatalogueEntry(resource, listing, shows_items=True, declaration=declaration_of(resource))
    rests_on = check_assessed(resource) if pending else (listing.secrecy, listing.impact)
    return [
        (entry.kind.label, f"{resource} ({resource.slug})"),
        *((title_of(name), line(name)) for name in WORDING),
        (_("Data items"), ", ".join(item.title for item in entry.items)),
        (_("Conditions of use"), " ".join(entry.conditions)),
        *(
            (made.get_kind_display(), " · ".join(filter(None, [str(made), made.findings])))
            for made in rests_on
        ),
    ]


LISTING = Kind(
    name="listing",
    title=_("Publish a listing"),
    advice=_(
        "Once you approve, this wording is in the catalogue and its sharing class applies. "
        "What is not shared can no longer be applied for, or used under a grant."
    ),
    role=Role.APPROVER,
    model=Listing,
    facts=_facts,
    keeps_facts=True,
    approve=_publish,
    reject=lambda actor, listing, reason: WORKFLOW.move(listing, "rejected", reason=reason),
)


@transaction.atomic
def map_columns(*, actor: User, columns: list[sheet.Column] | None) -> None:
    """None restores the standard columns."""
    require_role(actor, *SHEET_EDITORS)
    if columns is None:
        ColumnMap.objects.all().delete()
    else:
        sheet.check_columns(columns)
        ColumnMap.objects.update_or_create(id=1, defaults={"columns": [vars(column) for column in columns]})
    log.record(actor, "listing.columns_mapped", headings=[column.heading for column in sheet.columns()])
