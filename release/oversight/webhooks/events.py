"""Who is told of what. An event holds an id and a state, and goes only to those who may see its object."""

from collections.abc import Iterable
from uuid import UUID

from django.db import models

from accounts.partners.models import Partner
from accounts.sso.models import BusinessRequest
from release.access.grants.models import Grant, Held
from release.exits.publications.models import Publication, State
from release.exits.publications.permissions import visible_publications
from release.exits.rosters.models import Roster
from release.exits.series.models import Series
from release.oversight.webhooks.delivering import dispatch_on_commit
from release.oversight.webhooks.models import Delivery, EventType, Webhook

# A partner's id, and the department that it relays for, if any.
Listener = tuple[UUID, str]


_STATES = {
    EventType.GRANT: Grant.State,
    EventType.ROSTER: Grant.State,
    EventType.PUBLICATION: State,
    EventType.SERIES: Series.State,
    EventType.REQUEST: BusinessRequest.State,
    EventType.TEST: Webhook.State,
}


def state_title(delivery: Delivery) -> object:
    return dict(_STATES[EventType(delivery.type)].choices).get(delivery.object_state, "")


def _tell(
    listeners: Iterable[Listener], type: EventType, about: Grant | Publication | Series | BusinessRequest
) -> None:
    listeners = set(listeners)
    webhooks = Webhook.objects.filter(state=Webhook.State.ACTIVE, partner__in=[id for id, _ in listeners])
    facts = {"type": type, "object_id": about.id, "object_state": about.state}
    if Delivery.objects.bulk_create(
        Delivery(webhook=webhook, end_department=department, **facts)
        for webhook in webhooks.select_related("partner").only("partner__relay")
        for partner_id, department in listeners
        # One that is no longer a platform no longer speaks for any department.
        if partner_id == webhook.partner_id and (webhook.partner.is_platform or not department)
    ):
        dispatch_on_commit()


def _holder(held: Held) -> list[Listener]:
    return [(held.partner_id, held.end_department)] if held.partner_id else []


def _readers(publication: Publication) -> Iterable[Listener]:
    """Those besides its requester who can see it, now that it is published."""
    listening = Webhook.objects.filter(state=Webhook.State.ACTIVE).values("partner")
    grants = Grant.objects.filter(dataset=publication.dataset, partner__in=listening)
    candidates = set(grants.values_list("partner", "end_department"))
    if publication.is_extract:
        named = publication.recipient_partner_id
        candidates = {(named, "")} if named and named != publication.partner_id else set()
    partners = Partner.objects.in_bulk([id for id, _ in candidates])
    for partner_id, department in candidates:
        if visible_publications(partners[partner_id].relaying_for(department)).contains(publication):
            yield partner_id, department


def _already_told(publication: Publication) -> Iterable[Listener]:
    told = Delivery.objects.filter(object_id=publication.id, object_state=State.PUBLISHED)
    return told.values_list("webhook__partner", "end_department")


def grant_changed(grant: Grant, **_: object) -> None:
    _tell(_holder(grant), EventType.GRANT, grant)


def publication_stepped(publication: Publication, **_: object) -> None:
    # Nothing is decided or ready at review.
    if publication.state == State.REVIEW:
        return
    listeners = _holder(publication)
    if publication.state == State.PUBLISHED:
        listeners += _readers(publication)
    elif publication.state == State.WITHDRAWN:
        listeners += _already_told(publication)
    _tell(listeners, EventType.PUBLICATION, publication)


def series_closed(series: Series, **_: object) -> None:
    _tell(_holder(series), EventType.SERIES, series)


def business_request_stepped(request: BusinessRequest, **_: object) -> None:
    _tell([(request.partner_id, "")], EventType.REQUEST, request)


def request_decided(target: models.Model, **_: object) -> None:
    """Grants and publications tell of their own steps, and a series of its end."""
    if isinstance(target, Series) and target.state not in (Series.State.STOPPED, Series.State.ENDED):
        _tell(_holder(target), EventType.SERIES, target)
    # A roster goes by its grant's id. Rejecting it ends the grant, which says so.
    elif isinstance(target, Roster) and target.approval_id:
        _tell(_holder(target.grant), EventType.ROSTER, target.grant)
