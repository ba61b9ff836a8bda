"""Applying, inviting and leaving. It takes both the person and the organization to make a member."""

import re
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.approvals.models import Approval
from accounts.membership.actions import MEMBERSHIP
from accounts.membership.delegation import lock_member, longest_held, strip
from accounts.membership.units import lock_tree
from accounts.organizations.models import (
    ANCESTORS,
    Appointment,
    Invitation,
    JoinRequest,
    Membership,
    Organization,
    OrgRole,
)
from accounts.organizations.permissions import (
    check_verified,
    holders_of,
    is_caretaker,
    live_memberships,
    organizations_of,
    require_org_role,
    since_leaving,
)
from accounts.people import names
from accounts.people.login import fold_username
from accounts.people.models import Standing, User
from gateway import identifiers, keys, mail
from gateway.audit import log
from gateway.errors import Conflict, Invalid, blaming, passes
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.rotation import rows
from gateway.web import rates

INVITATION_LASTS = timedelta(days=14)
INVITATIONS_A_DAY, REQUESTS_A_DAY = 500, 20


def _with_roles(memberships: QuerySet[Membership]) -> QuerySet[Membership]:
    held = Appointment.objects.unexpired().select_related("source__membership__user").order_by("role")
    return (
        memberships.select_related("user", f"organization__{ANCESTORS}")
        .prefetch_related(Prefetch("appointments", held, to_attr="held"))
        .order_by("created_at", "id")
    )


def memberships_of(user: User) -> QuerySet[Membership]:
    return _with_roles(live_memberships().filter(user=user))


def members(*, actor: User, organization: Organization, text: str = "") -> QuerySet[Membership]:
    if not is_caretaker(actor, organization):
        require_org_role(actor, organization, OrgRole.ADMIN)
    found = live_memberships().filter(organization=organization)
    return _with_roles(found.filter(user__username__contains=fold_username(text)) if text else found)


def with_roles(membership: Membership) -> Membership:
    return _with_roles(Membership.objects.all()).get(id=membership.id)


@transaction.atomic
def end_membership(*, actor: User, membership: Membership) -> None:
    """Leaving, or removal by an administrator who could withdraw each of the member's roles."""
    lock_member(membership)
    if membership.user != actor:
        require_org_role(actor, membership.organization, OrgRole.ADMIN)
    strip(actor, membership, membership.appointments.all())
    approvals.withdraw(membership)
    MEMBERSHIP.move(membership, "ended")
    # One that was hidden while they belonged would let them straight back in.
    invitations_to(membership.user).filter(organization=membership.organization).delete()
    log.record(
        actor, "organization.membership_ended", membership.organization, member=membership.user.username
    )


def requests_of(user: User) -> QuerySet[Approval]:
    return Approval.objects.filter(kind_name=JOINING.name, requester_id=user.actor_id).order_by("-created_at")


def _waiting(user: User, organization: Organization) -> Approval | None:
    return requests_of(user).filter(organization=organization, state=Approval.State.PENDING).first()


def _ask(user: User, organization: Organization, note: str) -> Approval:
    asked = JoinRequest.objects.create(user=user, organization=organization, note=note)
    summary = f"{user.username} · {organization.full_name}"
    return approvals.submit(JOINING, asked, requester=user, summary=summary, organization=organization)


@transaction.atomic
def apply(*, actor: User, organization: Organization, note: str = "") -> Approval:
    check_verified(actor)
    lock_tree(organization)
    if organizations_of(actor).contains(organization):
        raise Conflict("already_a_member", Message("You are a member there already."), field="organization")
    if requests_of(actor).filter(approvals.UNDECIDED, organization=organization).exists():
        raise Conflict("already_asked", Message("You have asked to join already."), field="organization")
    if not holders_of(organization, OrgRole.ADMIN).exclude(id=actor.id).exists():
        raise Conflict(
            "nobody_to_decide",
            Message("It has no administrator who could decide your request."),
            field="organization",
        )
    too_many = Message("You have asked to join too many organizations today.")
    rates.take(actor.actor_id, rates.Limit(REQUESTS_A_DAY, rates.DAY, "too_many_join_requests", too_many))
    log.record(actor, "organization.join_requested", organization)
    return _ask(actor, organization, note)


def _admit(actor: User, asked: JoinRequest) -> None:
    Membership.objects.get_or_create(
        user=asked.user, organization=asked.organization, standing=Standing.VERIFIED
    )
    log.record(actor, "organization.member_admitted", asked.organization, member=asked.user.username)


JOINING = Kind(
    name="membership",
    title=_("Join an organization"),
    advice=_("Approve only someone whom you know to belong here. A new member holds no role."),
    org_role=OrgRole.ADMIN,
    model=JoinRequest,
    facts=lambda asked: [
        (_("Applicant"), f"{asked.user.name} ({asked.user.username})"),
        (_("Organization"), asked.organization.full_name),
        (_("Message to the administrators"), asked.note),
    ],
    keeps_facts=True,
    since=lambda asked: since_leaving(asked.user, asked.organization),
    approve=_admit,
)


def _address(account: str) -> tuple[str, tuple[str, ...]]:
    """A username, or else the forms of an ID number's index."""
    username = fold_username(account)
    if username[:1].isdigit():
        with blaming("account"):
            return "", keys.forms_of(identifiers.RESIDENT_ID, identifiers.resident_id(account))
    if not re.fullmatch(r"[a-z][a-z0-9._-]{2,39}", username) or re.search(r"([0-9][._-]*){11}", username):
        raise Invalid(
            "invalid_account", Message("This is neither a username nor an ID number."), field="account"
        )
    return username, ("",)


def _standing_invitations() -> QuerySet[Invitation]:
    in_force = Appointment.objects.in_force().filter(id=OuterRef("authority"))
    return Invitation.objects.filter(Exists(in_force), expires_at__gt=timezone.now()).select_related(
        f"organization__{ANCESTORS}", "authority__membership__user"
    )


def invitations_from(*, actor: User, organization: Organization) -> QuerySet[Invitation]:
    """A declined one looks like any other, since a refusal would show that there is an account."""
    require_org_role(actor, organization, OrgRole.ADMIN)
    return _standing_invitations().filter(organization=organization)


def invitations_to(user: User) -> QuerySet[Invitation]:
    """Only once the name and number are verified, so that typing another's captures nothing."""
    if not user.is_verified:
        return Invitation.objects.none()
    id_forms = keys.forms_of(identifiers.RESIDENT_ID, user.id_number)
    addressed = Q(username=user.username) | Q(username="", id_index__in=id_forms)
    found = _standing_invitations().filter(addressed, name_index__in=names.forms(user.name), declined=False)
    return found.exclude(organization__in=organizations_of(user))


@transaction.atomic
def invite(*, actor: User, organization: Organization, name: str, account: str) -> Invitation:
    """Looks up nobody, so neither its answer nor its time depends on who has an account."""
    lock_tree(organization)
    require_org_role(actor, organization, OrgRole.ADMIN)
    authority: Any = longest_held(actor, organization, OrgRole.ADMIN)
    (username, id_forms), name_forms = _address(account), names.forms(name)
    too_many = Message("You have sent too many invitations today.")
    rates.take(actor.actor_id, rates.Limit(INVITATIONS_A_DAY, rates.DAY, "too_many_invitations", too_many))
    invitation, created = Invitation.objects.update_or_create(
        organization=organization,
        username=username,
        name_index__in=name_forms,
        id_index__in=id_forms,
        defaults={
            "name_index": name_forms[0],
            "id_index": id_forms[0],
            "name": name,
            "authority": authority,
            "expires_at": timezone.now() + INVITATION_LASTS,
            "declined": False,
        },
    )
    log.record(actor, "organization.invited", organization, invitation=invitation.id)
    if created and mail.is_set_up():
        jobs.enqueue(NOTIFYING.name, invitation.id)
    return invitation


def _notify(invitation_id: UUID, progress: jobs.Progress) -> None:
    if invitation := Invitation.objects.filter(id=invitation_id).first():
        users = User.objects.filter(standing=Standing.VERIFIED, is_active=True)
        if invitation.username:
            named = users.filter(username=invitation.username)
        else:
            named = rows.matching(users, "id_index", invitation.id_index)
        for user in named:
            if invitations_to(user).contains(invitation):
                body = Message(
                    "%(where)s invites you to join it. Log in and open Organizations to answer.",
                    where=invitation.organization.full_name,
                )
                mail.send(user, _("Invitation to an organization"), body)


NOTIFYING = jobs.Kind("invitation", _notify, lambda invitation_id: None, long=False)


def _lock_own(actor: User, invitation: Invitation) -> None:
    lock_tree(invitation.organization)
    if not invitations_to(actor).contains(invitation):
        raise Conflict("invitation_gone", Message("This invitation is no longer open."))


@transaction.atomic
def accept(*, actor: User, invitation: Invitation) -> Approval:
    """It counts as the inviter's approval and no more, so it skips no other level of the chain."""
    _lock_own(actor, invitation)
    organization, inviter = invitation.organization, invitation.inviter
    log.record(actor, "organization.invitation_accepted", organization, invitation=invitation.id)
    approval = _waiting(actor, organization) or _ask(actor, organization, "")
    invitation.delete()
    if passes(approvals.check_may_decide, inviter, approval):
        approvals.approve(actor=inviter, approval=approval)
    approval.refresh_from_db()
    return approval


@transaction.atomic
def decline(*, actor: User, invitation: Invitation) -> None:
    _lock_own(actor, invitation)
    invitation.declined = True
    invitation.save(update_fields=["declined"])
    log.record(actor, "organization.invitation_declined", invitation.organization, invitation=invitation.id)


@transaction.atomic
def cancel(*, actor: User, invitation: Invitation) -> None:
    lock_tree(invitation.organization)
    require_org_role(actor, invitation.organization, OrgRole.ADMIN)
    log.record(actor, "organization.invitation_cancelled", invitation.organization, invitation=invitation.id)
    invitation.delete()
