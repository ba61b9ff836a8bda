"""A person's side of signing in: what they allow, the code that stands for it, and taking it back."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils import timezone

from accounts.organizations.models import Organization
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people.models import User
from accounts.sso import disclosures, registering
from accounts.sso.models import Code, Permission, Registration, Scope
from accounts.tokens import actions as tokens
from accounts.tokens import codec
from accounts.tokens.models import TokenFamily
from gateway.audit import log
from gateway.crypto import sm3
from gateway.errors import Forbidden
from gateway.messages import Message

CODE_LIFE = timedelta(minutes=1)
# The session's list of the sign-ins that began in it.
SESSION_KEY, SESSION_REMEMBERS = "sign_ins", 100


def check_may_sign_in(user: User) -> None:
    """A system takes the gateway's word for who this is."""
    if not user.is_verified:
        raise Forbidden(
            "not_verified", Message("You can enter business systems once your identity is verified.")
        )


def launchable(user: User) -> QuerySet[Registration]:
    given = Permission.objects.filter(user=user, partner=OuterRef("partner"))
    systems = registering.in_force().annotate(allowed_at=Subquery(given.values("given_at")))
    return systems if user.is_verified else systems.none()


def has_launcher(user: User) -> bool:
    return user.is_verified and registering.in_force().exists()


def allowed_by(user: User) -> QuerySet[Partner]:
    return Partner.objects.filter(id__in=Permission.objects.filter(user=user).values("partner"))


def involves_organization(scopes: list[str]) -> bool:
    return Scope.ORGANIZATION in scopes or Scope.REQUESTS in scopes


def is_allowed(user: User, partner: Partner, scopes: list[str], organization: Organization | None) -> bool:
    given = Permission.objects.filter(user=user, partner=partner).first()
    if given is None or not set(scopes) <= set(given.scopes):
        return False
    return not involves_organization(scopes) or given.organization_id == (organization and organization.id)


def last_entered_for(user: User, partner: Partner) -> Organization | None:
    given = Permission.objects.filter(user=user, partner=partner).first()
    return given.organization if given else None


@transaction.atomic
def allow(*, actor: User, partner: Partner, scopes: list[str], organization: Organization | None) -> None:
    check_may_sign_in(actor)
    Permission.objects.update_or_create(
        user=actor, partner=partner, defaults={"scopes": scopes, "organization": organization}
    )
    log.record(actor, "entrance.allowed", partner, scopes=scopes)


def keep_code(
    *,
    actor: User,
    code: str,
    registration: Registration,
    organization: Organization | None,
    scope: str,
    redirect_uri: str,
    code_challenge: str,
) -> Code:
    check_may_sign_in(actor)
    return Code.objects.create(
        digest=sm3.hex_digest(code),
        registration=registration,
        user=actor,
        user_stamp=actor.stamp,
        organization=organization,
        scope=scope,
        redirect_uri=redirect_uri,
        code_challenge=code_challenge,
        expires_at=timezone.now() + CODE_LIFE,
    )


def find_code(text: str, registration: Registration) -> Code | None:
    """Locked, so that of two exchanges at once the second finds it used."""
    code = (
        Code.objects.select_for_update()
        .filter(digest=sm3.hex_digest(text), registration=registration)
        .first()
    )
    if code and code.is_used:
        if TokenFamily.objects.filter(id=code.id).delete()[0]:
            log.record(registration.partner, "entrance.code_reused", code.user)
        return None
    return code if code and code.expires_at > timezone.now() else None


def person_of(code: Code) -> User | None:
    """None if the account or the membership has ended since the code was given."""
    user = code.user
    user.acting_for = code.organization
    is_member = code.organization is None or organizations_of(user).contains(code.organization)
    return user if user.is_active and user.stamp == code.user_stamp and is_member else None


@transaction.atomic
def redeem(*, code: Code) -> dict[str, Any]:
    partner = code.registration.partner
    code.is_used = True
    code.save(update_fields=["is_used"])
    disclosures.record(partner, disclosures.SIGNED_IN, code.user, scopes=[])
    return tokens.begin(
        code.user, id=code.id, audience=partner, audience_stamp=partner.stamp, scope=code.scope
    )


def signed_in(access_token: str) -> tuple[Partner, User, list[str]]:
    """The system that holds the token, the person whom it stands for, and its scopes."""
    family = tokens.read(access_token, codec.SIGN_IN).family
    if not (family.audience and family.user and family.user.is_verified):
        raise codec.invalid_token()
    # The registration may have ended or narrowed while the code was being exchanged.
    registered = registering.registration_of(family.audience).scopes
    return family.audience, family.user, [scope for scope in family.scope.split() if scope in registered]


@transaction.atomic
def disconnect(*, actor: User, partner: Partner) -> None:
    Permission.objects.filter(user=actor, partner=partner).delete()
    Code.objects.filter(user=actor, registration__partner=partner).delete()
    TokenFamily.objects.filter(user=actor, audience=partner).delete()
    log.record(actor, "entrance.disconnected", partner)


def remember(request: HttpRequest, code: Code) -> None:
    request.session[SESSION_KEY] = [*request.session.get(SESSION_KEY, []), str(code.id)][-SESSION_REMEMBERS:]


@transaction.atomic
def end_with_session(request: HttpRequest, **_: object) -> None:
    """Logging out of the portal also signs out of the business systems entered from it."""
    if ids := request.session.get(SESSION_KEY):
        Code.objects.filter(id__in=ids).delete()
        TokenFamily.objects.filter(id__in=ids).delete()
