"""Making a partner a business system, which takes a system administrator and a security administrator."""

from collections.abc import Collection
from typing import Any

from authlib.common.security import is_secure_transport
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.partner_admin.actions import managed_by
from accounts.partners.models import Partner, check_may_read
from accounts.people.models import User
from accounts.sso.models import Permission, Registration, Scope
from accounts.tokens.models import TokenFamily
from gateway.audit import log
from gateway.errors import Forbidden, Invalid
from gateway.http_client import MAX_URL_LENGTH, is_plain_url
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow, lock, require

MAX_REDIRECTS, MAX_TYPES, MAX_TYPE_LENGTH = 10, 30, 60
State = Registration.State
WORKFLOW = Workflow(
    "entrance.",
    {
        "confirmed": Transition([State.PROPOSED], State.ACTIVE),
        "rejected": Transition([State.PROPOSED], State.REJECTED, logged=False),
        # `end` logs it once, though it may end both a registration and a proposal.
        "ended": Transition(Registration.OPEN, State.ENDED, logged=False),
    },
    about=lambda registration: (registration.partner, {}),
)


def in_force() -> QuerySet[Registration]:
    found = Registration.objects.filter(state=State.ACTIVE, partner__is_active=True)
    return found.select_related("partner__organization").order_by("partner__name", "id")


def registration_of(caller: User | Partner) -> Registration:
    if isinstance(caller, Partner) and (registration := in_force().filter(partner_id=caller.id).first()):
        return registration
    raise Forbidden("not_a_business_system", Message("Only a registered business system may do this."))


def overseen_by(user: User) -> QuerySet[Partner]:
    return Partner.objects.all() if Role.SECURITY in user.roles else managed_by(user)


def _check_url(text: str, field: str) -> None:
    if not is_plain_url(text):
        message = Message(
            "“%(text)s” must be a whole http or https address of up to %(limit)s ASCII characters, "
            "with no user name or wildcard.",
            text=text[:80],
            limit=MAX_URL_LENGTH,
        )
        raise Invalid("invalid_address", message, field=field)


def _check_redirects(uris: Collection[str]) -> None:
    field = "redirect_uris"
    if not 0 < len(uris) <= MAX_REDIRECTS:
        message = Message("Give 1 to %(limit)s redirect addresses.", limit=MAX_REDIRECTS)
        raise Invalid("invalid_address", message, field=field)
    for uri in uris:
        _check_url(uri, field)
        if "#" in uri or not is_secure_transport(uri):
            message = Message(
                "“%(text)s” must use https, unless it is on loopback, and have no #.", text=uri[:80]
            )
            raise Invalid("invalid_address", message, field=field)


def _check_types(types: Collection[str], scopes: Collection[str]) -> None:
    if len(types) > MAX_TYPES or not all(
        0 < len(name) <= MAX_TYPE_LENGTH and name.isprintable() for name in types
    ):
        message = Message(
            "Give at most %(count)s types, each of up to %(length)s characters.",
            count=MAX_TYPES,
            length=MAX_TYPE_LENGTH,
        )
        raise Invalid("invalid_request_types", message, field="request_types")
    if bool(types) != (Scope.REQUESTS in scopes):
        message = Message("A system that may submit requests needs their types, and no other has any.")
        raise Invalid("invalid_request_types", message, field="request_types")


def _end(partner: Partner, *states: str) -> int:
    ending = list(Registration.objects.select_for_update().filter(partner=partner, state__in=states))
    for registration in ending:
        approvals.withdraw(registration)
        WORKFLOW.move(registration, "ended")
    return len(ending)


def _lock(partner: Partner) -> None:
    lock(partner)
    # The proposal first, as a decision on it does.
    Registration.objects.select_for_update().filter(partner=partner, state=State.PROPOSED).first()


@transaction.atomic
def propose(
    *,
    actor: User,
    partner: Partner,
    home_url: str,
    redirect_uris: Collection[str],
    scopes: Collection[str],
    request_types: Collection[str] = (),
    description: str = "",
) -> Registration:
    """It replaces any earlier proposal. What is in force stays so until this is confirmed."""
    require_role(actor, Role.ADMIN)
    check_may_read(partner)
    _check_url(home_url, "home_url")
    _check_redirects(redirect_uris)
    _check_types(request_types, scopes)
    _lock(partner)
    _end(partner, State.PROPOSED)
    terms: dict[str, Any] = {
        "home_url": home_url,
        "redirect_uris": list(dict.fromkeys(redirect_uris)),
        "scopes": [scope for scope in Scope.values if scope in scopes],
        "request_types": list(dict.fromkeys(request_types)),
    }
    registration = Registration.objects.create(partner=partner, description=description, **terms)
    approvals.submit(REGISTRATION, registration, requester=actor, beneficiary=partner, summary=partner.name)
    log.record(actor, "entrance.proposed", partner, **terms)
    return registration


@transaction.atomic
def end(*, actor: User, partner: Partner) -> None:
    """Stopping needs no second person. Everyone is signed out, and would be asked afresh."""
    require_role(actor, Role.ADMIN, Role.SECURITY)
    _lock(partner)
    require(_end(partner, *Registration.OPEN), Message("This system is not registered as a business system."))
    TokenFamily.objects.filter(audience=partner).delete()
    Permission.objects.filter(partner=partner).delete()
    log.record(actor, "entrance.ended", partner)


def _confirm(actor: User, registration: Registration) -> None:
    partner = registration.partner
    before = Registration.objects.filter(partner=partner, state=State.ACTIVE).first()
    _end(partner, State.ACTIVE)
    if before and not set(before.scopes) <= set(registration.scopes):
        TokenFamily.objects.filter(audience=partner).delete()
    WORKFLOW.take(actor, registration, "confirmed")


def facts(registration: Registration) -> Facts:
    return [
        (_("Description"), registration.description),
        (_("Start address"), registration.home_url),
        *((_("Redirect address"), uri) for uri in registration.redirect_uris),
        (_("It may ask for"), " · ".join(registration.scope_titles) or _("The account's id alone")),
        (_("Types of request"), " · ".join(registration.request_types)),
    ]


REGISTRATION = Kind(
    name="business_system",
    title=_("Confirm a business system"),
    advice=_(
        "Check that each address belongs to this system, and that it needs all that it may ask for. "
        "Whoever answers at a redirect address receives people who sign in."
    ),
    role=Role.SECURITY,
    model=Registration,
    facts=lambda registration: [
        (_("Partner system"), registration.partner.name),
        (_("Organization"), registration.partner.organization.name),
        *facts(registration),
    ],
    approve=_confirm,
    reject=lambda actor, registration, reason: WORKFLOW.move(registration, "rejected"),
)
