"""How a legal person comes to be on record, and who first speaks for it."""

from dataclasses import replace

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.membership.delegation import install
from accounts.organizations.models import Membership, Organization, OrgRole
from accounts.organizations.permissions import live_memberships, organizations_of, principals, since_leaving
from accounts.people.models import Standing, User
from accounts.registration import actions as registration
from accounts.registration import verification
from gateway import identifiers
from gateway.audit import log
from gateway.errors import Conflict, blaming
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow

State = Membership.State
MEMBERSHIP = Workflow(
    "membership.",
    {
        "verified": Transition([State.UNVERIFIED], State.VERIFIED, logged=False),
        "refused": Transition([State.UNVERIFIED], State.REFUSED, logged=False),
        "ended": Transition([State.UNVERIFIED, State.VERIFIED], State.ENDED, logged=False),
    },
    field="standing",
)


def _checked_code(text: str) -> str:
    with blaming("credit_code"):
        return identifiers.credit_code(text)


def _on_record(credit_code: str) -> Organization | None:
    return Organization.objects.filter(credit_code=credit_code, standing=Standing.VERIFIED).first()


def represented_by(user: User) -> QuerySet[Organization]:
    """Those whose records the user may see, with what their systems were given."""
    return organizations_of(user, OrgRole.AGENT)


def _claims_of(user: User, credit_code: str) -> QuerySet[Membership]:
    return user.memberships.filter(standing=Standing.UNVERIFIED, organization__credit_code=credit_code)


@transaction.atomic
def admit_legal_representative(user: User, credit_code: str, name: str, kind: str) -> Organization:
    """An identity provider has vouched that the user speaks for this legal person.

    Its word outranks what anyone typed: the record takes its name, and nobody else can remove the user.
    """
    code = _checked_code(credit_code)
    for superseded in _claims_of(user, code).select_for_update(of=["self"]):
        approvals.withdraw(superseded)
        MEMBERSHIP.move(superseded, "ended")
    organization, _created = Organization.objects.select_for_update(no_key=True).get_or_create(
        credit_code=code, standing=Standing.VERIFIED, defaults={"name": name, "kind": kind}
    )
    membership, _created = Membership.objects.get_or_create(
        user=user, organization=organization, standing=Standing.VERIFIED
    )
    if not membership.is_legal_representative or (organization.name, organization.kind) != (name, kind):
        organization.name, organization.kind = name, kind
        organization.save(update_fields=["name", "kind"])
        for former in organization.membership_set.filter(is_legal_representative=True):
            former.is_legal_representative = False
            former.save(update_fields=["is_legal_representative"])
        membership.is_legal_representative = True
        membership.save()
        install(membership)
        log.record(user, "organization.vouched_for", organization)
    return organization


@transaction.atomic
def claim(*, actor: User, organization_name: str, kind: str, credit_code: str) -> Membership:
    """Each claim gets an organization row of its own, so a false one blocks and reveals nothing."""
    # Locked, so that a form sent twice at once makes one claim.
    User.objects.select_for_update(no_key=True).get(id=actor.id)
    organization = Organization.objects.create(
        name=organization_name, kind=kind, credit_code=_checked_code(credit_code)
    )
    code = organization.credit_code
    waiting = Approval.objects.filter(
        state=Approval.State.PENDING, target_id__in=_claims_of(actor, code).values("id")
    )
    if waiting or principals().filter(membership__user=actor, membership__organization__credit_code=code):
        raise Conflict(
            "already_claimed",
            Message("You have already registered for this organization."),
            field="credit_code",
        )
    membership = Membership.objects.create(user=actor, organization=organization)
    log.record(actor, "organization.claimed", organization)
    approvals.submit(REPRESENTATIVE, membership, requester=actor, summary=organization.name)
    return membership


def register_organization(*, organization_name: str, kind: str, credit_code: str, **person: str) -> User:
    _checked_code(credit_code)
    user = registration.applicant(**person)
    with transaction.atomic():
        registration.enrol(user)
        claim(actor=user, organization_name=organization_name, kind=kind, credit_code=credit_code)
    return user


@transaction.atomic
def enter(*, actor: User, organization_name: str, kind: str, credit_code: str) -> Organization:
    """An organization that an administrator vouches for, such as a partner's."""
    require_role(actor, Role.ADMIN)
    code = _checked_code(credit_code)
    organization, created = Organization.objects.get_or_create(
        credit_code=code, standing=Standing.VERIFIED, defaults={"name": organization_name, "kind": kind}
    )
    if created:
        log.record(actor, "organization.entered", organization)
    elif organization.name != organization_name:
        raise Conflict(
            "name_differs",
            Message("This credit code is on record under the name %(name)s.", name=organization.name),
            field="organization_name",
        )
    return organization


def _check_open_to_claims(credit_code: str) -> None:
    on_record = Organization.objects.filter(credit_code=credit_code, standing=Standing.VERIFIED)
    members = live_memberships().filter(organization=on_record.select_for_update(no_key=True).first())
    if members.filter(is_legal_representative=True, user__is_active=True).exists():
        raise Conflict(
            "has_legal_representative",
            Message("This organization's legal representative has an account, and admits its members."),
        )


def _not_verified() -> Conflict:
    return Conflict("not_verified", Message("Verify this person's own identity first."))


def _check_claim(actor: User, membership: Membership) -> None:
    if not (membership.user.is_verified or verification.is_half_done(membership.user)):
        raise _not_verified()
    _check_open_to_claims(membership.organization.credit_code)


def _verify(actor: User, membership: Membership) -> None:
    if not membership.user.is_verified:
        raise _not_verified()
    claimed = membership.organization
    claimed.standing = Standing.VERIFIED
    # The constraint says whether it is on record already; a look first would miss a decision taken at once.
    try:
        with transaction.atomic():
            claimed.save()
    except IntegrityError:
        _merge(membership)
    else:
        MEMBERSHIP.move(membership, "verified")
        install(membership)


def _merge(membership: Membership) -> None:
    """Moves a claim to the organization that is on record under its code."""
    claimed = membership.organization
    _check_open_to_claims(claimed.credit_code)
    organization = Organization.objects.get(credit_code=claimed.credit_code, standing=Standing.VERIFIED)
    earlier = live_memberships().filter(organization=organization, user=membership.user).first()
    MEMBERSHIP.move(membership, "ended" if earlier else "verified", organization=organization)
    install(earlier or membership)
    claimed.delete()


def ask_again(*, user: User, **_: object) -> None:
    """What was approved of a claim was approved of the person whom the account named then."""
    for membership in user.memberships.filter(standing=Standing.UNVERIFIED).select_for_update(of=["self"]):
        approvals.submit(REPRESENTATIVE, membership, requester=user, summary=membership.organization.name)


def _facts(membership: Membership) -> Facts:
    organization, user = membership.organization, membership.user
    on_record = _on_record(organization.credit_code)
    return [
        (_("Organization"), organization.name),
        (_("Kind of organization"), organization.get_kind_display()),
        (_("Credit code"), organization.credit_code),
        (_("Already on record as"), on_record != organization and on_record),
        (_("Person who acts for it"), f"{user.name} ({user.username})"),
        (_("That person's identity"), not user.is_verified and user.get_standing_display()),
        *(_since(membership) if membership.standing == State.ENDED else []),
    ]


def _since(membership: Membership) -> Facts:
    return since_leaving(membership.user, membership.organization)


REPRESENTATIVE = Kind(
    name="organization",
    title=_("Verify an organization"),
    advice=_(
        "Approve only after seeing the organization's licence and its authority for this person to act."
    ),
    role=Role.ADMIN,
    model=Membership,
    facts=_facts,
    keeps_facts=True,
    since=_since,
    approve=_check_claim,
    reject=lambda actor, membership, reason: MEMBERSHIP.move(membership, "refused"),
)
# Or one administrator could hand any firm's records and its systems' grants to an account of theirs.
CONFIRMATION = replace(
    REPRESENTATIVE,
    follows=REPRESENTATIVE,
    name="further_principal",
    title=_("Confirm who acts for an organization"),
    role=Role.SECURITY,
    approve=_verify,
)
