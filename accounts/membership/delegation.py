"""Handing roles down and taking them back.

Every role in a tree descends from a principal, who holds all of them at its root, without end.
"""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.approvals.models import Approval
from accounts.membership.units import lock_tree
from accounts.organizations.models import Appointment, Membership, Organization, OrgRole
from accounts.organizations.permissions import (
    is_caretaker,
    is_in_care,
    live_memberships,
    principals,
    reaching,
    require_org_role,
    since_leaving,
)
from accounts.people.models import User
from gateway import mail
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.roles import Actor, Role, check_other

LONGEST = timedelta(days=5 * 366)


def install(membership: Membership) -> None:
    """Makes the member a principal. What they had delegated already stands."""
    for role in OrgRole:
        Appointment.objects.update_or_create(
            membership=membership, role=role, defaults={"source": None, "authority": None, "ends_at": None}
        )


def lock_member(membership: Membership) -> None:
    lock_tree(membership.organization)
    if not live_memberships().select_for_update(no_key=True).filter(id=membership.id):
        raise Conflict("not_a_member", Message("This person is no longer a member."))


def longest_held(user: User, organization: Organization, role: str) -> Appointment | None:
    held = reaching(organization).filter(membership__user=user, role=role)
    return held.order_by(F("ends_at").desc(nulls_first=True), "created_at").first()


def _with_descendants(tops: QuerySet[Appointment]) -> QuerySet[Appointment]:
    found = level = set(tops.values_list("id", flat=True))
    while level:
        following = Appointment.objects.filter(Q(source__in=level) | Q(authority__in=level))
        level = set(following.values_list("id", flat=True)) - found
        found = found | level
    return Appointment.objects.filter(id__in=found)


def _record(actor: Actor | None, appointment: Appointment, *, lost: bool = False) -> None:
    membership = appointment.membership
    detail: dict[str, Any] = {
        "member": membership.user.username,
        "role": appointment.role,
        "until": appointment.until,
    }
    if not lost:
        log.record(actor, "organization.role_delegated", membership.organization, **detail)
    elif appointment.ends_at and appointment.ends_at <= timezone.now():
        log.record(None, "organization.role_lapsed", membership.organization, **detail)
    else:
        log.record(actor, "organization.role_withdrawn", membership.organization, **detail)
    role, where = OrgRole(appointment.role).label, membership.organization.full_name
    if lost:
        body = Message("Your role %(role)s in %(where)s has ended.", role=role, where=where)
    else:
        body = Message(
            "You hold the role %(role)s in %(where)s until %(day)s.",
            role=role,
            where=where,
            day=str(appointment.until),
        )
    mail.send(membership.user, _("Your roles have changed"), body)


def _take_back(actor: User | None, tops: QuerySet[Appointment]) -> None:
    doomed = _with_descendants(tops)
    for appointment in doomed.select_related("membership__user", "membership__organization"):
        _record(actor, appointment, lost=True)
    doomed.delete()


def _end_of(until: date, *limits: Appointment | None) -> datetime:
    today = timezone.localdate()
    if not today <= until <= today + LONGEST:
        raise Invalid("invalid_date", Message("Choose a day from today to five years ahead."), field="until")
    latest = min((limit.until for limit in limits if limit and limit.until), default=until)
    if until > latest:
        raise Invalid(
            "longer_than_held",
            Message("You cannot delegate it beyond your own last day, %(day)s.", day=str(latest)),
            field="until",
        )
    return datetime.combine(until, time.max, timezone.get_default_timezone()).astimezone(UTC)


def check_may_delegate(actor: User, membership: Membership) -> None:
    require_org_role(actor, membership.organization, OrgRole.ADMIN)
    check_other(actor, membership.user)


@transaction.atomic
def delegate(*, actor: User, membership: Membership, role: str, until: date) -> Appointment:
    """Delegating a role again moves its last day, and pulls in whatever would outlast it."""
    lock_member(membership)
    check_may_delegate(actor, membership)
    source = longest_held(actor, membership.organization, role)
    if source is None:
        raise Forbidden("not_held", Message("You can delegate only a role that you hold."), field="role")
    _take_back(None, membership.appointments.filter(role=role, ends_at__lte=timezone.now()))
    appointment = membership.appointments.filter(role=role).first() or Appointment(
        membership=membership,
        role=role,
        source=source,
        authority=longest_held(actor, membership.organization, OrgRole.ADMIN),
    )
    # An existing delegation keeps its source. Each descends from older ones only, so no cycle forms.
    if not appointment.source or appointment.source.membership.user != actor:
        raise Conflict(
            "already_held", Message("This member holds that role from someone else already."), field="role"
        )
    appointment.ends_at = _end_of(until, appointment.source, appointment.authority)
    appointment.save()
    _record(actor, appointment)
    dependent = _with_descendants(Appointment.objects.filter(id=appointment.id))
    for shortened in dependent.filter(ends_at__gt=appointment.ends_at):
        shortened.ends_at = appointment.ends_at
        shortened.save(update_fields=["ends_at"])
        _record(actor, shortened)
    return appointment


def _descends_from(appointment: Appointment, user: User) -> bool:
    seen: set[Any] = set()
    level: set[Any] = {appointment.source_id, appointment.authority_id}
    while level:
        seen |= level
        above = Appointment.objects.filter(id__in=level).values_list("source", "authority")
        level = {parent for pair in above for parent in pair} - seen
    return Appointment.objects.filter(id__in=seen, membership__user=user).exists()


def check_may_withdraw(actor: User, appointment: Appointment) -> None:
    """Its holder may, and those above it. Two deputies cannot unseat each other, or their principal."""
    membership = appointment.membership
    if membership.user == actor:
        return
    require_org_role(actor, membership.organization, OrgRole.ADMIN)
    if membership.is_legal_representative and membership.user.is_active:
        raise Forbidden("outranked", Message("Nobody else can remove the legal representative."))
    own = reaching(membership.organization).filter(membership__user=actor, role=OrgRole.ADMIN)
    senior = own.filter(Q(source=None) | ~Q(membership__organization=membership.organization))
    if not (senior.exists() or _descends_from(appointment, actor)):
        raise Forbidden(
            "outranked", Message("Only whoever delegated this role, or someone above them, can withdraw it.")
        )


def _check_not_last(membership: Membership) -> None:
    others = principals().filter(membership__organization=membership.organization)
    if not others.exclude(membership=membership).exists():
        raise Conflict(
            "last_administrator",
            Message("The organization would have no principal administrator. Appoint another first."),
        )


def strip(actor: User, membership: Membership, appointments: QuerySet[Appointment]) -> None:
    """The caller holds `lock_member`."""
    for appointment in appointments.unexpired():  # type: ignore[attr-defined]
        check_may_withdraw(actor, appointment)
    # A principal's roles go together, so that there is always someone to delegate each.
    if appointments.filter(source=None).exists() and membership.organization.parent is None:
        _check_not_last(membership)
        appointments = membership.appointments.all()
        membership.is_legal_representative = False
        membership.save(update_fields=["is_legal_representative"])
    _take_back(actor, appointments)


@transaction.atomic
def withdraw(*, actor: User, membership: Membership, role: str) -> None:
    """Whatever was delegated from it, or by its authority, goes too."""
    lock_member(membership)
    if membership.user != actor:
        require_org_role(actor, membership.organization, OrgRole.ADMIN)
    held = membership.appointments.unexpired().filter(role=role)
    if not held:
        raise Conflict("not_held", Message("This member does not hold that role."), field="role")
    strip(actor, membership, held)


def forget_lapsed(**_: object) -> None:
    """A role stops at its last moment whether or not this has run. This logs it and tells the holder."""
    lapsed = Appointment.objects.filter(ends_at__lte=timezone.now())
    for unit in Organization.objects.filter(id__in=lapsed.values("membership__organization")):
        with transaction.atomic():
            Organization.objects.select_for_update(no_key=True).get(id=unit.root.id)
            _take_back(None, lapsed.filter(membership__organization=unit))


def _check_eligible(membership: Membership) -> None:
    if membership.organization.parent or not membership.user.is_active:
        raise Conflict(
            "not_eligible",
            Message("A principal must be a member of the organization itself, with an enabled account."),
        )


def check_may_appoint(actor: User, membership: Membership) -> None:
    organization = membership.organization
    leading = principals().filter(membership__organization=organization.root)
    if not (leading.filter(membership__user=actor).exists() or is_caretaker(actor, organization)):
        raise Forbidden("not_principal", Message("Only a principal administrator can appoint another."))
    check_other(actor, membership.user)
    _check_eligible(membership)


@transaction.atomic
def appoint_principal(*, actor: User, membership: Membership, step_down: bool = False) -> bool:
    """Stepping down leaves what the actor delegated standing, under the successor.

    False if it waits for a security administrator, as a caretaker's choice does.
    """
    lock_member(membership)
    check_may_appoint(actor, membership)
    if is_caretaker(actor, membership.organization):
        if not Approval.objects.filter(target_id=membership.id, state=Approval.State.PENDING).exists():
            log.record(actor, "organization.successor_proposed", membership)
            approvals.submit(
                SUCCESSOR, membership, requester=actor, beneficiary=membership.user, summary=str(membership)
            )
        return False
    _appoint(actor, membership)
    if step_down:
        own = live_memberships().get(user=actor, organization=membership.organization)
        for heir in membership.appointments.all():
            former = own.appointments.filter(role=heir.role)
            Appointment.objects.filter(source__in=former).update(source=heir)
            Appointment.objects.filter(authority__in=former).update(authority=heir)
        strip(actor, own, own.appointments.all())
    return True


def _appoint(actor: User, membership: Membership) -> None:
    install(membership)
    organization = membership.organization
    log.record(actor, "organization.principal_appointed", organization, member=membership.user.username)
    body = Message("You are now a principal administrator of %(where)s.", where=organization.name)
    mail.send(membership.user, _("Your roles have changed"), body)


def _confirm_successor(actor: User, membership: Membership) -> None:
    if not is_in_care(membership.organization):
        raise Conflict("not_in_care", Message("This organization has a principal administrator again."))
    _check_eligible(membership)
    _appoint(actor, membership)


SUCCESSOR = Kind(
    name="organization_successor",
    title=_("Appoint an organization's principal"),
    advice=_(
        "Every principal administrator's account is disabled. Check with the organization that this "
        "member is to take over."
    ),
    role=Role.SECURITY,
    model=Membership,
    facts=lambda membership: [
        (_("Organization"), membership.organization.name),
        (_("Member"), f"{membership.user.name} ({membership.user.username})"),
    ],
    keeps_facts=True,
    since=lambda membership: since_leaving(membership.user, membership.organization),
    approve=_confirm_successor,
)
