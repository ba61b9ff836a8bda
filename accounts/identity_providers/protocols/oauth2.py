"""The authorization code flow with PKCE, and the liberties that providers take with it."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, quote

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from accounts.identity_providers import paths, transport
from accounts.identity_providers.attempts import Attempt
from accounts.identity_providers.models import Provider
from accounts.identity_providers.transport import ProviderFault
from gateway.messages import Message

RENAMABLE = (
    "client_id",
    "client_secret",
    "redirect_uri",
    "response_type",
    "grant_type",
    "scope",
    "state",
    "code",
    "access_token",
)
_ERROR_FIELDS = ("error", "errcode", "errCode", "error_code", "errorCode")
_NO_ERROR = {"", "0", "200", "false", "ok", "success"}


def name_for(provider: Provider, parameter: str) -> str:
    return dict(re.findall(r"(\w+) *= *([\w.-]+)", provider.renamed)).get(parameter, parameter)


def _renamed(provider: Provider, parameters: dict[str, str]) -> dict[str, str]:
    return {name_for(provider, name): value for name, value in parameters.items() if value}


def login_url(provider: Provider, attempt: Attempt, **more: str) -> str:
    parameters = {
        "response_type": "code",
        "client_id": provider.client_id,
        "redirect_uri": provider.callback_url,
        "scope": provider.scope,
        "state": attempt.state,
        "code_challenge": create_s256_code_challenge(attempt.verifier),
        "code_challenge_method": "S256",
    }
    return transport.with_query(provider.login_url, _renamed(provider, parameters | more))


def one_time_code(query: Mapping[str, str], name: str) -> str:
    if "error" in query:
        raise transport.declined(query["error"])
    if not re.fullmatch(r"[ -~]{1,4096}", code := query.get(name, "")):
        raise ProviderFault("no_code", Message("The identity provider sent back no usable code or ticket."))
    return code


def fetch(url: str, parameters: dict[str, str], *, success_when: str = "", **how: str) -> dict[str, Any]:
    """An answer that reports no error, whether by its status or inside HTTP 200."""
    status, text = transport.call(url, parameters, **how)
    try:
        is_form = re.fullmatch(r"\w+=\S*", text.strip())
        found = dict(parse_qsl(text.strip())) if is_form else json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise transport.unreadable(status)
    errors = [paths.read(found, name) or "?" for name in _ERROR_FIELDS if found.get(name)]
    errors = [code for code in errors if code.lower() not in _NO_ERROR]
    if success_when and (code := paths.tested_by(found, success_when)):
        # The administrator's condition says what that field means.
        errors = [error for error in errors if error != code] if paths.holds(found, success_when) else [code]
    if errors or not 200 <= status < 300 or paths.read(found, "success") == "false":
        words = paths.read(found, "error_description | message | msg | errmsg | error.message")
        raise transport.declined(errors[0] if errors else paths.read(found, "code") or str(status), words)
    return found


def redeem(provider: Provider, attempt: Attempt, query: Mapping[str, str]) -> dict[str, Any]:
    # RFC 9207: a provider that names itself must be the one that the browser was sent to.
    if query.get("iss", provider.issuer) != provider.issuer:
        raise wrong_issuer()
    parameters = {
        "grant_type": "authorization_code",
        "code": one_time_code(query, name_for(provider, "code")),
        "redirect_uri": provider.callback_url,
        "code_verifier": attempt.verifier,
    }
    if provider.token_request == Provider.TokenRequest.BASIC:
        pair = f"{quote(provider.client_id, safe='')}:{quote(provider.client_secret, safe='')}"
        how = {"style": "form", "login": f"Basic {base64.b64encode(pair.encode()).decode()}"}
    else:
        parameters |= {"client_id": provider.client_id, "client_secret": provider.client_secret}
        how = {"style": provider.token_request}
    return fetch(
        provider.token_url, _renamed(provider, parameters), success_when=provider.success_when, **how
    )


def wrong_issuer() -> ProviderFault:
    return ProviderFault("wrong_issuer", Message("The answer names another issuer than the one set up here."))


def profile(provider: Provider, tokens: dict[str, Any]) -> dict[str, Any]:
    path = provider.token_field or "access_token"
    if not re.fullmatch(r"[!-~]{1,16000}", token := paths.read(tokens, path)):
        message = Message("The identity provider sent no access token in %(field)s.", field=path)
        raise ProviderFault("no_access_token", message)
    if provider.profile_request == Provider.ProfileRequest.HEADER:
        parameters, how = {}, {"login": f"Bearer {token}"}
    else:
        parameters = _renamed(provider, {"access_token": token, "client_id": provider.client_id})
        how = {"style": provider.profile_request}
    return fetch(provider.profile_url, parameters, success_when=provider.success_when, **how)


def answer(provider: Provider, attempt: Attempt, query: Mapping[str, str]) -> dict[str, Any]:
    """Without an address for user information, the person's details come with the token."""
    tokens = redeem(provider, attempt, query)
    found = profile(provider, tokens) if provider.profile_url else tokens
    # A token's answer often has no envelope, but the one that names a person must say that it succeeded.
    if provider.success_when and not paths.holds(found, provider.success_when):
        raise transport.declined("")
    return found
