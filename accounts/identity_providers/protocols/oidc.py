"""OpenID Connect: the code flow, with discovery and a signed ID token."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import Any

import jwt
from cachetools import TTLCache, cached

from accounts.identity_providers import transport
from accounts.identity_providers.attempts import Attempt
from accounts.identity_providers.models import Provider
from accounts.identity_providers.protocols import oauth2
from accounts.identity_providers.transport import ProviderFault
from gateway.messages import Message

# Never `none`, nor an HMAC, for which a public key could be passed off as the secret.
ALGORITHMS = [f"{family}{size}" for family in ("RS", "PS", "ES") for size in (256, 384, 512)] + ["EdDSA"]
CLOCK_SKEW_SECONDS = 120
_DISCOVERED = {
    "login_url": "authorization_endpoint",
    "token_url": "token_endpoint",
    "keys_url": "jwks_uri",
    "profile_url": "userinfo_endpoint",
}


@cached(TTLCache(maxsize=32, ttl=300), key=lambda provider: provider.id, lock=threading.Lock())
def _located(provider: Provider) -> Provider:
    """A copy, with the addresses that were left blank filled in by discovery."""
    if provider.login_url and provider.token_url and provider.keys_url:
        return provider
    found = oauth2.fetch(f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration", {})
    if found.get("issuer") != provider.issuer:
        raise oauth2.wrong_issuer()
    located = copy(provider)
    for field, name in _DISCOVERED.items():
        url = getattr(provider, field) or found.get(name) or ""
        if (url or field != "profile_url") and not (isinstance(url, str) and transport.is_usable(url)):
            message = Message("The identity provider's %(field)s is not an https address.", field=name)
            raise ProviderFault("discovery_invalid", message)
        setattr(located, field, url)
    return located


def login_url(provider: Provider, attempt: Attempt) -> str:
    scopes = dict.fromkeys(["openid", *(provider.scope or "profile").split()])
    return oauth2.login_url(_located(provider), attempt, nonce=attempt.nonce, scope=" ".join(scopes))


def _bad_token(check: str) -> ProviderFault:
    message = Message("The identity provider's ID token failed a check (%(check)s).", check=check)
    return ProviderFault("id_token_invalid", message)


def _signing_keys(provider: Provider, header: dict[str, Any]) -> list[jwt.PyJWK]:
    """Fetched for each login, so that a key works once it is published and stops once it is withdrawn."""
    published, found = oauth2.fetch(provider.keys_url, {}).get("keys"), []
    for key in published[:20] if isinstance(published, list) else ():
        with suppress(jwt.PyJWTError, AttributeError, LookupError, TypeError, ValueError):
            named = header.get("kid") in (None, key.get("kid"))
            if named and key.get("use", "sig") == "sig" and key.get("alg", header["alg"]) == header["alg"]:
                found.append(jwt.PyJWK(key, header["alg"]))
    return found


def _verified(provider: Provider, token: Any) -> dict[str, Any]:
    try:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in ALGORITHMS:
            raise _bad_token("alg")
        for key in _signing_keys(provider, header):
            with suppress(jwt.InvalidSignatureError):
                return jwt.decode(
                    token,
                    key,
                    ALGORITHMS,
                    audience=provider.client_id,
                    issuer=provider.issuer,
                    leeway=CLOCK_SKEW_SECONDS,
                    options={"require": ["exp", "iat", "sub"], "enforce_minimum_key_length": True},
                )
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise _bad_token(type(error).__name__.removesuffix("Error")) from None
    raise _bad_token("InvalidSignature")


def answer(provider: Provider, attempt: Attempt, query: Mapping[str, str]) -> dict[str, Any]:
    provider = _located(provider)
    tokens = oauth2.redeem(provider, attempt, query)
    claims = _verified(provider, tokens.get("id_token"))
    if claims.get("nonce") != attempt.nonce:
        raise _bad_token("nonce")
    is_ours_alone = claims["aud"] in (provider.client_id, [provider.client_id])
    if claims.get("azp", provider.client_id if is_ours_alone else None) != provider.client_id:
        raise _bad_token("azp")
    if not provider.profile_url:
        return claims
    profile = oauth2.profile(provider, tokens)
    if profile.get("sub") != claims["sub"]:
        raise _bad_token("sub")
    return profile | claims
