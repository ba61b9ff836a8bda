import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from accounts.organizations.models import Organization
from accounts.organizations.permissions import acting_for
from accounts.partners.models import Partner
from accounts.people.login import authenticate
from accounts.people.models import User
from accounts.tokens import codec
from accounts.tokens.models import TokenFamily
from gateway.audit import log
from gateway.errors import Forbidden, Unauthenticated
from gateway.messages import Message
from gateway.prepared import Prepared, Row
from gateway.sharing import Shared

ISSUED_TO_PARTNERS = (codec.ACCESS, codec.SIGN_IN, codec.SIGN_IN_REFRESH)


@dataclass(frozen=True)
class Token:
    """A token whose signature is valid, and that has neither expired nor been revoked."""

    family: TokenFamily
    kind: str
    claims: dict[str, Any]


def _tokens(family: TokenFamily) -> dict[str, Any]:
    now = timezone.now()
    ends = min(now + settings.ACCESS_TOKEN_LIFE, family.expires_at)
    organization_id = family.user.acting_for.id if family.user and family.user.acting_for else None
    access, refresh = (
        (codec.SIGN_IN, codec.SIGN_IN_REFRESH) if family.audience_id else (codec.ACCESS, codec.REFRESH)
    )
    common: dict[str, Any] = {
        "subject": family.holder.actor_id,
        "family_id": family.id,
        "organization_id": organization_id,
    }
    tokens = {
        "access_token": codec.encode(access, token_id=uuid.uuid4(), expires_at=ends, **common),
        "token_type": "Bearer",
        "expires_in": round((ends - now).total_seconds()),
    }
    if family.user_id:
        tokens["refresh_token"] = codec.encode(
            refresh, token_id=family.refresh_id, expires_at=family.expires_at, **common
        )
        tokens |= {"scope": family.scope} if family.audience_id else {"organization": organization_id}
    return tokens


def begin(user: User, **family: Any) -> dict[str, Any]:
    """The first tokens of a login, which act for `user.acting_for`."""
    return _tokens(
        TokenFamily.objects.create(
            user=user,
            holder_stamp=user.stamp,
            address=log.client_address.get(),
            expires_at=timezone.now() + settings.REFRESH_TOKEN_LIFE,
            **family,
        )
    )


def _chosen(user: User, organization: uuid.UUID | str | None) -> Organization | None:
    return acting_for(user, organization) if organization else None


def log_in(
    *, username: str, password: str, otp: str = "", organization: uuid.UUID | None = None
) -> dict[str, Any]:
    user = authenticate(username=username, password=password, otp=otp)
    if user.must_change_password:
        raise Forbidden(
            "password_change_required", Message("Replace your one-time password in the portal first.")
        )
    user.acting_for = _chosen(user, organization)
    return begin(user)


@transaction.atomic
def log_in_partner(*, partner: Partner, secret_serial: int) -> dict[str, Any]:
    expires_at = timezone.now() + settings.ACCESS_TOKEN_LIFE
    if secret_serial != partner.secret_serial and partner.overlap_ends_at:
        expires_at = min(expires_at, partner.overlap_ends_at)
    log.record(partner, "login.succeeded", partner, secret=secret_serial)
    family = TokenFamily.objects.create(
        partner=partner,
        holder_stamp=partner.stamp,
        secret_serial=secret_serial,
        address=log.client_address.get(),
        expires_at=expires_at,
    )
    return _tokens(family)


_families = Prepared(
    TokenFamily, lambda id: TokenFamily.objects.filter(id=id), related=["user", "partner", "audience"]
)
# Calls that arrive together with one token share a query, and each makes instances of its own from it.
_family_rows: Shared[str, None, list[Row]] = Shared(
    lambda id, calls: [_families.rows(uuid.UUID(id))] * len(calls)
)


def _live(text: str, *kinds: str) -> Token:
    kind, claims = codec.decode(text, *kinds)
    found = _families.instances(_family_rows(claims["sid"], None))
    if not (found and found[0].is_live):
        raise codec.invalid_token()
    return Token(found[0], kind, claims)


def _recheck_organization(token: Token) -> None:
    if user := token.family.user:
        try:
            user.acting_for = _chosen(user, token.claims.get("org"))
        except Forbidden:
            message = Message(
                "This token acts for an organization of which its holder is no longer a member."
            )
            raise Unauthenticated("membership_ended", message) from None


def read(text: str, *kinds: str) -> Token:
    """A person who holds it comes with `acting_for` set."""
    token = _live(text, *kinds)
    _recheck_organization(token)
    return token


def holder_of(access_token: str) -> User | Partner:
    family = read(access_token, codec.ACCESS).family
    if family.partner:
        family.partner.token_serial = family.secret_serial or 0
    return family.holder


def _renew(token: Token, *, action: str = "") -> dict[str, Any]:
    """A refresh token works once. A second use means that it was copied, so its whole family ends."""
    family = token.family
    family.refresh_id = uuid.uuid4()
    with transaction.atomic():
        if TokenFamily.objects.filter(id=family.id, refresh_id=token.claims["jti"]).update(
            refresh_id=family.refresh_id
        ):
            if action:
                log.record(family.holder, action, family.holder)
            return _tokens(family)
        log.record(None, "login.refresh_token_reused", family.holder)
        family.delete()
    raise codec.invalid_token()


def refresh(*, refresh_token: str) -> dict[str, Any]:
    return _renew(read(refresh_token, codec.REFRESH))


def refresh_sign_in(*, partner: Partner, refresh_token: str) -> dict[str, Any]:
    token = read(refresh_token, codec.SIGN_IN_REFRESH)
    if token.family.audience_id != partner.id:
        raise codec.invalid_token()
    return _renew(token)


def switch(*, refresh_token: str, organization: uuid.UUID | None) -> dict[str, Any]:
    """It takes the refresh token, so that an access token reaches one organization and no other."""
    token = _live(refresh_token, codec.REFRESH)
    if user := token.family.user:
        user.acting_for = _chosen(user, organization)
    return _renew(token, action="login.switched")


@transaction.atomic
def revoke_family(*, actor: User | Partner, family: TokenFamily) -> None:
    log.record(actor, "login.revoked", family.holder)
    family.delete()


def revoke(*, token: str) -> None:
    family = _live(token, codec.ACCESS, codec.REFRESH).family
    revoke_family(actor=family.holder, family=family)


def own_token(partner: Partner, text: str) -> Token | None:
    """One issued to this system, for itself or for a person whom it signed in, that would work now."""
    try:
        token = read(text, *ISSUED_TO_PARTNERS)
    except Unauthenticated:
        return None
    family = token.family
    spent = token.kind == codec.SIGN_IN_REFRESH and token.claims["jti"] != str(family.refresh_id)
    return token if family.is_issued_to(partner) and not spent else None


def revoke_own(*, partner: Partner, token: str) -> None:
    with suppress(Unauthenticated):
        family = _live(token, *ISSUED_TO_PARTNERS).family
        if family.is_issued_to(partner):
            revoke_family(actor=partner, family=family)
