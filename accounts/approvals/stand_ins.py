"""Naming someone to decide in one's place for some days."""

from datetime import date

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions, notifications
from accounts.approvals.deputies import may_deputize, places_of
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import StandIn
from accounts.organizations.models import Organization, OrgRole
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people.login import fold_username
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow

LONGEST_DAYS = 90
State = StandIn.State
OPEN = (State.PENDING, State.ACTIVE)
WORKFLOW = Workflow(
    "stand_in.",
    {
        "allowed": Transition([State.PENDING], State.ACTIVE, logged=False),
        "rejected": Transition([State.PENDING], State.REJECTED, logged=False),
        "ended": Transition(OPEN, State.ENDED, Message("This stand-in is already over.")),
    },
)


def visible(actor: User | Partner) -> QuerySet[StandIn]:
    """One's own, either way round, and those that one oversees. Whoever sees one may end it."""
    if not isinstance(actor, User):
        return StandIn.objects.none()
    seen = Q(principal=actor) | Q(deputy=actor) | Q(organization__in=organizations_of(actor, OrgRole.ADMIN))
    if Role.SECURITY in actor.roles:
        seen |= Q(organization=None)
    return StandIn.objects.filter(seen).select_related("principal", "deputy", "organization")


def _deputy(actor: User, username: str, organization: Organization | None) -> User:
    deputy = (
        User.objects.filter(username=fold_username(username), is_active=True).exclude(id=actor.id).first()
    )
    if deputy and may_deputize(deputy, organization):
        return deputy
    # The same words whether or not the account exists.
    message = Message("Name another steward or approver, who is none of the three administrators.")
    if organization:
        message = Message("Name another verified member of this organization.")
    raise Invalid("invalid_deputy", message, field="deputy")


def _check_dates(starts_on: date, ends_on: date) -> None:
    if starts_on < timezone.localdate():
        raise Invalid("invalid_period", Message("The first day cannot be in the past."), field="starts_on")
    if not 0 <= (ends_on - starts_on).days < LONGEST_DAYS:
        message = Message("A stand-in serves for 1 to %(most)s days.", most=LONGEST_DAYS)
        raise Invalid("invalid_period", message, field="ends_on")


@transaction.atomic
def name(
    *, actor: User, deputy: str, starts_on: date, ends_on: date, organization: Organization | None = None
) -> StandIn:
    """Lending an approver's power is as good as granting the role, so a security administrator must agree."""
    if organization is None:
        require_role(actor, Role.APPROVER)
    elif organization not in places_of(actor):
        raise Forbidden(
            "role_required", Message("You hold no role that decides requests."), field="organization"
        )
    _check_dates(starts_on, ends_on)
    # Locked, so that a form sent twice at once names one.
    User.objects.select_for_update(no_key=True).get(id=actor.id)
    named = StandIn.objects.filter(principal=actor, organization=organization)
    if named.filter(state__in=OPEN, starts_on__lte=ends_on, ends_on__gte=starts_on):
        raise Conflict(
            "overlap", Message("You already have a stand-in on some of these days."), field="starts_on"
        )
    stand_in = StandIn.objects.create(
        principal=actor,
        deputy=_deputy(actor, deputy, organization),
        organization=organization,
        starts_on=starts_on,
        ends_on=ends_on,
        state=State.ACTIVE if organization else State.PENDING,
    )
    log.record(
        actor,
        "stand_in.named",
        stand_in,
        deputy=stand_in.deputy.actor_id,
        starts_on=starts_on,
        ends_on=ends_on,
    )
    if organization:
        notifications.tell_deputy(stand_in)
    else:
        actions.submit(
            STAND_IN, stand_in, requester=actor, beneficiary=stand_in.deputy, summary=str(stand_in)
        )
    return stand_in


@transaction.atomic
def end(*, actor: User, stand_in: StandIn) -> None:
    if not visible(actor).contains(stand_in):
        raise Forbidden("forbidden", Message("This stand-in is not yours to end."))
    WORKFLOW.begin(stand_in, "ended")
    actions.withdraw(stand_in)
    WORKFLOW.take(actor, stand_in, "ended")


def _allow(actor: User, stand_in: StandIn) -> None:
    WORKFLOW.move(stand_in, "allowed")
    notifications.tell_deputy(stand_in)


def _facts(stand_in: StandIn) -> Facts:
    deputy = stand_in.deputy
    return [
        (_("Stand-in"), f"{deputy.name} ({deputy.username}) · {', '.join(deputy.role_titles)}"),
        (_("Days of standing in"), f"{stand_in.starts_on} ~ {stand_in.ends_on}"),
    ]


STAND_IN = Kind(
    name="stand_in",
    title=_("Allow an approver's stand-in"),
    advice=_("On these days the stand-in can approve grants, releases and budgets in the approver's name."),
    role=Role.SECURITY,
    model=StandIn,
    facts=_facts,
    keeps_facts=True,
    approve=_allow,
    reject=lambda actor, stand_in, reason: WORKFLOW.move(stand_in, "rejected"),
)
