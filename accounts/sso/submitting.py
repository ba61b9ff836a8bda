"""A business system's requests to the approval engine. Each is the signed-in person's own request."""

import json
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals import amendments
from accounts.approvals.kinds import Changes, Facts, Kind, Topic
from accounts.approvals.models import Approval, Party
from accounts.partners.models import Partner
from accounts.people.models import User
from accounts.sso import registering, signing_in
from accounts.sso.models import BusinessRequest, Scope
from gateway import keys
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid, Unauthenticated
from gateway.messages import Message
from gateway.roles import Role
from gateway.web import rates
from gateway.workflow import Transition, Workflow, lock

PER_PERSON_PER_HOUR = 100
State = BusinessRequest.State
Details = list[dict[str, str]]
# Sent with `request`, in the transaction of each change of state after its submission.
stepped = Signal()
OPEN = (State.PENDING, State.RETURNED)
WORKFLOW = Workflow(
    "entrance.request_",
    {
        "approved": Transition([State.PENDING], State.APPROVED, logged=False),
        "rejected": Transition([State.PENDING], State.REJECTED, logged=False),
        "returned": Transition([State.PENDING], State.RETURNED, logged=False),
        "amended": Transition(OPEN, State.PENDING, logged=False),
        "withdrawn": Transition(OPEN, State.WITHDRAWN, logged=False),
    },
    after=lambda request: stepped.send(sender=None, request=request),
)


def submitted_by(caller: User | Partner) -> QuerySet[BusinessRequest]:
    partner = registering.registration_of(caller).partner
    return BusinessRequest.objects.filter(partner=partner).select_related("user")


def person_behind(partner: Partner, access_token: str) -> User:
    """The system's word is not enough: the person must be signed in to it, and have allowed this."""
    # Not a 401, which would tell the system to renew its own token.
    refusal = Forbidden(
        "not_signed_in", Message("Send a working access token of a person who signed in to this system.")
    )
    try:
        holder, user, scopes = signing_in.signed_in(access_token)
    except Unauthenticated:
        raise refusal from None
    if holder.id != partner.id:
        raise refusal
    if Scope.REQUESTS not in scopes:
        raise Forbidden(
            "insufficient_scope", Message("The person has not allowed this system to submit requests.")
        )
    return user


def approvals_of(request: BusinessRequest) -> QuerySet[Approval]:
    return Approval.objects.filter(kind_name=REQUEST.name, target_id=request.id)


def _bar_secret_holders(request: BusinessRequest, approval: Approval) -> None:
    """Whoever has had the secret could have sent it. Other members may decide: they are the department."""
    holders = request.partner.secret_holders.all()
    parties = (
        Party(approval=approval, actor_id=user.actor_id, part=Party.Part.INTERESTED) for user in holders
    )
    Party.objects.bulk_create(parties, ignore_conflicts=True)


def _record(actor: Partner, action: str, request: BusinessRequest) -> None:
    log.record(
        actor, action, request, person=request.user.actor_id, type=request.type, revision=request.revision
    )


@transaction.atomic
def submit(
    *, actor: Partner, person: User, reference: str, type: str, title: str, details: Details
) -> tuple[BusinessRequest, bool]:
    """The same again under the same reference makes nothing new, and the second value says which happened."""
    if type not in (types := registering.registration_of(actor).request_types):
        message = Message("This system's types of request are: %(types)s.", types=", ".join(types))
        raise Invalid("unknown_request_type", message, field="type")
    organization = person.acting_for
    sent = [person.actor_id, organization and str(organization.id), type, title, details]
    # Keyed, since an ID number in the details could be guessed from a plain hash.
    digests = keys.forms_of("request", json.dumps(sent, sort_keys=True))
    terms = {"user": person, "organization": organization, "type": type, "title": title, "details": details}
    request, is_new = BusinessRequest.objects.get_or_create(
        partner=actor, reference=reference, defaults=terms | {"digest": digests[0]}
    )
    if not is_new:
        if request.digest not in digests:
            raise Conflict(
                "reference_used", Message("This reference belongs to a different request."), field="reference"
            )
        return request, False
    too_many = Message(
        "A system submits at most %(limit)s requests an hour for one person.", limit=PER_PERSON_PER_HOUR
    )
    rates.take(
        f"{actor.actor_id}:{person.actor_id}",
        rates.Limit(PER_PERSON_PER_HOUR, rates.HOUR, "rate_limited", too_many),
    )
    approval = approvals.submit(
        REQUEST, request, requester=person, summary=str(request), organization=organization, subtype=type
    )
    _bar_secret_holders(request, approval)
    _record(actor, "entrance.request_submitted", request)
    return request, True


def _lock(request: BusinessRequest) -> Approval:
    lock(request)
    return approvals_of(request).latest("revision")


@transaction.atomic
def amend(*, actor: Partner, person: User, request: BusinessRequest, note: str = "", **terms: Any) -> None:
    """`terms` are `title`, `details` or neither. What was approved so far is void."""
    approval = _lock(request)
    if person != request.user or person.acting_for != request.organization:
        message = Message(
            "Only the person who made this request can change it, acting for the same organization."
        )
        raise Forbidden("not_the_applicant", message)
    _bar_secret_holders(request, amendments.amend(actor=person, approval=approval, terms=terms, note=note))
    request.refresh_from_db()
    _record(actor, "entrance.request_amended", request)


@transaction.atomic
def withdraw(*, actor: Partner, request: BusinessRequest) -> None:
    """It needs no signed-in person, since the system may have closed the matter at its own end."""
    amendments.check_can_give_up(_lock(request))
    approvals.withdraw(request, REQUEST)
    WORKFLOW.move(request, "withdrawn", reason="")
    _record(actor, "entrance.request_withdrawn", request)


def _apply(
    actor: User, request: BusinessRequest, title: str | None = None, details: Details | None = None
) -> None:
    request.title = title or request.title
    request.details = request.details if details is None else details
    request.revision, request.reason = request.revision + 1, ""
    WORKFLOW.take(actor, request, "amended")


def _facts(request: BusinessRequest) -> Facts:
    # Marked, so that a system's own line cannot pass for one that the gateway vouches for.
    told = [(f"› {detail['name']}", detail["value"]) for detail in request.details]
    return [
        (_("Business system"), request.partner.name),
        (_("Full name"), request.user.name),
        (_("Organization"), request.organization and request.organization.full_name),
        (_("Type of request"), request.type),
        (_("The system's reference"), request.reference),
        (_("Subject of the request"), request.title),
        *told,
    ]


REQUEST = Kind(
    name="business_request",
    title=_("A business system's request"),
    advice=_(
        "The gateway vouches for the applicant and the organization. The rest is the business system's word, "
        "and that system acts on your decision."
    ),
    role=Role.APPROVER,
    model=BusinessRequest,
    facts=_facts,
    approve=lambda actor, request: WORKFLOW.move(
        request, "approved", reason=approvals_of(request).latest("revision").reason
    ),
    reject=lambda actor, request, reason: WORKFLOW.move(request, "rejected", reason=reason),
    changes=Changes(
        returned=lambda actor, request, reason: WORKFLOW.move(request, "returned", reason=reason),
        apply=_apply,
        withdrawn=lambda actor, request: WORKFLOW.move(request, "withdrawn", reason=""),
    ),
)
TOPIC = Topic(
    name="business_request", title=_("Business systems' requests"), kinds=[REQUEST.name], has_subtypes=True
)
