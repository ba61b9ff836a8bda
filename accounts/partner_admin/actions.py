import hmac
import secrets
import uuid
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.membership import actions as organizations
from accounts.organizations.models import Organization, OrgRole
from accounts.organizations.permissions import organizations_of, roles_in
from accounts.partners.models import MessageSeed, Partner
from accounts.partners.networks import check_address, parse_networks
from accounts.people.models import User
from gateway.audit import log
from gateway.crypto import sm3
from gateway.errors import Conflict, Forbidden, Invalid, Unauthenticated, blaming
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.envelopes import Protection
from gateway.workflow import lock, require

MAX_OVERLAP_HOURS = 30 * 24


def managed_by(user: User) -> QuerySet[Partner]:
    partners = Partner.objects.select_related("organization")
    if Role.ADMIN in user.roles:
        return partners
    return partners.filter(organization__in=organizations_of(user, OrgRole.ADMIN))


def check_manages(actor: User, organization: Organization) -> None:
    if Role.ADMIN not in actor.roles and OrgRole.ADMIN not in roles_in(actor, organization):
        raise Forbidden(
            "not_representative",
            Message("Only a system administrator or an administrator of its organization may do this."),
        )


def _issue_secret(actor: User, partner: Partner) -> str:
    secret = secrets.token_urlsafe(32)
    partner.secret_digest = sm3.hex_digest(secret)
    partner.secret_serial += 1
    partner.save()
    partner.secret_holders.add(actor)
    MessageSeed.objects.get_or_create(partner=partner, defaults={"secret": secrets.token_hex(32)})
    return secret


def message_key_of(partner: Partner, secret: str) -> str:
    """To be shown beside a secret that has just been issued."""
    return partner.message_key(sm3.hex_digest(secret)).hex()


@transaction.atomic
def create(
    *, actor: User, organization: Organization, name: str, only_pushes: bool = False
) -> tuple[Partner, str]:
    """Returns the secret too, this once. The partner can reach nothing until a grant is approved."""
    check_manages(actor, organization)
    partner = Partner(
        organization=organization, name=name, only_pushes=only_pushes, client_id=f"sz_{secrets.token_hex(10)}"
    )
    secret = _issue_secret(actor, partner)
    log.record(actor, "partner.created", partner)
    return partner, secret


@transaction.atomic
def create_with_organization(
    *, actor: User, name: str, only_pushes: bool = False, **organization: str
) -> tuple[Partner, str]:
    entered = organizations.enter(actor=actor, **organization)
    return create(actor=actor, organization=entered, name=name, only_pushes=only_pushes)


def _lock(actor: User, partner: Partner) -> None:
    check_manages(actor, partner.organization)
    lock(partner)


def _forget_old_secret(partner: Partner) -> None:
    partner.old_secret_digest, partner.overlap_ends_at = "", None


def _begin_overlap(partner: Partner, hours: int) -> None:
    if not 0 < hours <= MAX_OVERLAP_HOURS:
        message = Message("An overlap lasts at most %(hours)s hours.", hours=MAX_OVERLAP_HOURS)
        raise Invalid("invalid_overlap", message, field="overlap_hours")
    if partner.in_overlap:
        raise Conflict("overlap_running", Message("Two secrets are in use already. Stop the old one first."))
    # Or replacing twice would put to work a secret that no second person has allowed.
    require(not partner.secret_on_hold, Message("This system has no working secret to keep."))
    partner.old_secret_digest = partner.secret_digest
    partner.overlap_ends_at = timezone.now() + timedelta(hours=hours)


@transaction.atomic
def replace_secret(*, actor: User, partner: Partner, overlap_hours: int = 0) -> str:
    """With no overlap, every earlier secret and token stops at once.

    An administrator alone must not be able to take over what the system was granted.
    """
    _lock(actor, partner)
    if overlap_hours:
        _begin_overlap(partner, overlap_hours)
    else:
        _forget_old_secret(partner)
        partner.stamp = uuid.uuid4()
    approvals.withdraw(partner, NEW_SECRET)
    partner.secret_on_hold = OrgRole.ADMIN not in roles_in(actor, partner.organization)
    if partner.secret_on_hold:
        approvals.submit(NEW_SECRET, partner, requester=actor, beneficiary=partner, summary=partner.name)
    log.record(actor, "partner.secret_replaced", partner, overlap_hours=overlap_hours)
    return _issue_secret(actor, partner)


@transaction.atomic
def end_overlap(*, actor: User, partner: Partner) -> None:
    _lock(actor, partner)
    require(partner.in_overlap, Message("This system has no old secret that still works."))
    _forget_old_secret(partner)
    partner.save()
    log.record(actor, "partner.overlap_ended", partner)


def _keep_old_secret(actor: User, partner: Partner, reason: str) -> None:
    """A refused secret must not stop a system whose old one still works."""
    if partner.in_overlap:
        partner.secret_digest, partner.secret_on_hold = partner.old_secret_digest, False
        partner.secret_serial -= 1
        _forget_old_secret(partner)
        partner.save()


def _release_secret(actor: User, partner: Partner) -> None:
    partner.secret_on_hold = False
    partner.save(update_fields=["secret_on_hold"])


NEW_SECRET = Kind(
    name="partner_secret",
    title=_("Allow a partner's new secret"),
    advice=_(
        "Check with the partner that it asked for a new secret. Whoever holds it can use all its grants."
    ),
    role=Role.SECURITY,
    model=Partner,
    facts=lambda partner: [
        (_("Partner system"), partner.name),
        (_("Organization"), partner.organization.name),
    ],
    approve=_release_secret,
    reject=_keep_old_secret,
)


@transaction.atomic
def set_active(*, actor: User, partner: Partner, active: bool) -> None:
    check_manages(actor, partner.organization)
    # Otherwise an organization could undo an administrator's stop.
    if active and Role.ADMIN not in actor.roles:
        raise Forbidden("role_required", Message("Only an administrator can enable a partner system again."))
    partner.is_active, partner.stamp = active, uuid.uuid4()
    partner.save(update_fields=["is_active", "stamp"])
    log.record(actor, "partner.enabled" if active else "partner.disabled", partner)


@transaction.atomic
def set_networks(*, actor: User, partner: Partner, networks: Iterable[str]) -> None:
    check_manages(actor, partner.organization)
    partner.allowed_networks = parse_networks(networks)
    partner.save(update_fields=["allowed_networks"])
    log.record(actor, "partner.networks_set", partner, networks=partner.allowed_networks)


@transaction.atomic
def set_protection(*, actor: User, partner: Partner, protection: str) -> None:
    _lock(actor, partner)
    # Otherwise an organization could undo what an administrator requires of it.
    if Protection.values.index(protection) < Protection.values.index(partner.protection):
        if Role.ADMIN not in actor.roles:
            message = Message("Only a system administrator can ask less of a system's calls.")
            raise Forbidden("role_required", message, field="protection")
    elif protection != Protection.NONE:
        with blaming("protection"):
            partner.message_key(partner.secret_digest)
    partner.protection = protection
    partner.save(update_fields=["protection"])
    log.record(actor, "partner.protection_set", partner, protection=protection)


def invalid_client() -> Unauthenticated:
    return Unauthenticated("invalid_client", Message("The client id or secret is wrong."))


def authenticate(*, client_id: str, client_secret: str) -> tuple[Partner, int]:
    """Returns the serial of the secret too."""
    if partner := Partner.objects.filter(client_id=client_id).first():
        given = sm3.hex_digest(client_secret)
        for serial, digest in partner.working_secrets.items():
            if hmac.compare_digest(given, digest) and partner.is_active:
                check_address(partner)
                return partner, serial
        log.record(None, "login.failed", partner)
    raise invalid_client()
