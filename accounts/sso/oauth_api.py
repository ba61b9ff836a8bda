"""The OAuth endpoints that a system calls from its server."""

import base64
from functools import cached_property
from typing import Any
from urllib.parse import unquote_plus

from django.conf import settings
from django.db import transaction
from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.exceptions import APIException, MethodNotAllowed, ValidationError
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from accounts.partners.networks import check_address
from accounts.sso import disclosures, registering, server, signing_in
from accounts.tokens import actions as tokens
from accounts.tokens import codec
from accounts.tokens.api import AccessToken
from accounts.tokens.authentication import bearer_token
from gateway.errors import Invalid, Refusal, Unauthenticated
from gateway.messages import Message
from gateway.web.access import ANYONE
from gateway.web.api import AnonymousEndpoint, Endpoint, JSONParser, operation

GRANT_TYPES = ("client_credentials", "authorization_code", "refresh_token")
# The gateway's refusals that OAuth has a name for.
OAUTH_ERRORS = {
    "invalid_client": "invalid_client",
    "address_not_allowed": "unauthorized_client",
    "not_a_business_system": "unauthorized_client",
    "unsupported_grant_type": "unsupported_grant_type",
    "invalid_token": "invalid_grant",
    "membership_ended": "invalid_grant",
}


def _optional(help_text: str, max_length: int = 2000) -> serializers.CharField:
    return serializers.CharField(max_length=max_length, required=False, allow_blank=True, help_text=help_text)


class ClientCredentials(serializers.Serializer):
    client_id = _optional("Or both by HTTP Basic authentication.", 200)
    client_secret = _optional("", 200)


class TokenGrant(ClientCredentials):
    grant_type = serializers.CharField(help_text=", ".join(f"`{name}`" for name in GRANT_TYPES))
    code = _optional("For `authorization_code`.")
    redirect_uri = _optional("For `authorization_code`.")
    code_verifier = _optional("For `authorization_code`.")
    refresh_token = _optional("For `refresh_token`.")


class TokenQuestion(ClientCredentials):
    token = serializers.CharField(max_length=2000)


class IssuedTokens(AccessToken):
    refresh_token = serializers.CharField(
        required=False, help_text="For a person who signed in. It works once."
    )
    scope = serializers.CharField(required=False, help_text="For a person who signed in.")


class Introspection(serializers.Serializer):
    active = serializers.BooleanField(help_text="If false, nothing else is said.")
    iss = serializers.CharField(required=False)
    client_id = serializers.CharField(required=False)
    sub = serializers.CharField(required=False)
    token_type = serializers.CharField(required=False, help_text="`Bearer` or `refresh_token`")
    scope = serializers.CharField(required=False)
    iat = serializers.IntegerField(required=False)
    exp = serializers.IntegerField(required=False)


class OAuthError(serializers.Serializer):
    error = serializers.CharField()
    error_description = serializers.CharField()


class ActingOrganization(serializers.Serializer):
    id = serializers.UUIDField()
    name = serializers.CharField()
    full_name = serializers.CharField(help_text="With the units above it.")
    credit_code = serializers.CharField(help_text="Of the legal person that it is, or is a unit of.")
    roles = serializers.ListField(child=serializers.CharField())


class SignedInPerson(serializers.Serializer):
    sub = serializers.CharField(help_text="The account's id, which never changes.")
    name = serializers.CharField(required=False, help_text="Scope `profile`.")
    preferred_username = serializers.CharField(required=False, help_text="Scope `profile`.")
    phone_number = serializers.CharField(required=False, allow_null=True, help_text="Scope `contact`.")
    email = serializers.CharField(required=False, allow_null=True, help_text="Scope `contact`.")
    organization = ActingOrganization(required=False, allow_null=True, help_text="Scope `organization`.")
    staff_roles = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Scope `staff`."
    )


REFUSALS = {400: OAuthError, 401: OAuthError}


def _basic_credentials(request: Request) -> dict[str, str]:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return {}
    try:
        client_id, _, secret = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        raise Invalid("invalid_request", Message("The Basic credentials are not Base64 text.")) from None
    # RFC 6749 §2.3.1. No id or secret holds % or +, so one that was sent unencoded reads the same.
    return {"client_id": unquote_plus(client_id), "client_secret": unquote_plus(secret)}


class ClientEndpoint(Endpoint):
    """The caller sends its id and secret, and errors come in OAuth's own form, whose text must be ASCII."""

    authentication_classes = []
    parser_classes = [FormParser, JSONParser, MultiPartParser]

    def check_sent(self, request: Request) -> None:
        """RFC 6749 has a server ignore the parameters that it does not know."""

    @cached_property
    def body(self) -> dict[str, Any]:
        sent = dict(self.request.data.items()) if isinstance(self.request.data, dict) else {}
        return self.valid(self.operation.body, sent | _basic_credentials(self.request))

    def client(self) -> tuple[Partner, int]:
        sent = self.body
        if not (sent.get("client_id") and sent.get("client_secret")):
            raise partners.invalid_client()
        return partners.authenticate(client_id=sent["client_id"], client_secret=sent["client_secret"])

    def handle_exception(self, exc: Exception) -> HttpResponse:  # type: ignore[override]
        if isinstance(exc, Refusal) and (error := OAUTH_ERRORS.get(exc.code)):
            body = {"error": error, "error_description": str(exc)}
            if error == "invalid_client":
                return Response(body, 401, headers={"WWW-Authenticate": 'Basic realm="shuzha"'})
            return Response(body, 400)
        if not isinstance(exc, Refusal | APIException):
            raise exc
        advice = "POST a form, with client_id and client_secret in it or by HTTP Basic authentication."
        if isinstance(exc, ValidationError):
            advice = f"Missing or malformed: {', '.join(map(str, exc.detail))}. {advice}"
        status = 405 if isinstance(exc, MethodNotAllowed) else 400
        return Response({"error": "invalid_request", "error_description": advice}, status)


class Token(ClientEndpoint):
    @operation(ANYONE, body=TokenGrant, response={200: IssuedTokens} | REFUSALS)
    def post(self) -> Response:
        """OAuth 2 (RFC 6749): a partner's own token, or those of a person who signs in to it."""
        sent = self.body
        if sent["grant_type"] not in GRANT_TYPES:
            message = Message("The grant type must be one of: %(types)s.", types=", ".join(GRANT_TYPES))
            raise Invalid("unsupported_grant_type", message)
        partner, serial = self.client()
        if sent["grant_type"] == "client_credentials":
            return Response(tokens.log_in_partner(partner=partner, secret_serial=serial))
        registration = registering.registration_of(partner)
        if sent["grant_type"] == "refresh_token":
            if not sent.get("refresh_token"):
                raise ValidationError({"refresh_token": []})
            return Response(tokens.refresh_sign_in(partner=partner, refresh_token=sent["refresh_token"]))
        with transaction.atomic():
            answer = server.exchange_code(registration, sent)
        return Response(answer.body, answer.status)


class Introspect(ClientEndpoint):
    @operation(ANYONE, body=TokenQuestion, response={200: Introspection} | REFUSALS)
    def post(self) -> Response:
        """Whether a token works now (RFC 7662). One that was not issued to the caller is never active."""
        partner, _ = self.client()
        if not (token := tokens.own_token(partner, self.body["token"])):
            return Response({"active": False})
        known = {
            "active": True,
            "iss": settings.PUBLIC_URL,
            "client_id": partner.client_id,
            "token_type": "refresh_token" if token.kind == codec.SIGN_IN_REFRESH else "Bearer",
            "scope": token.family.scope,
        }
        return Response(known | {name: token.claims[name] for name in ("sub", "iat", "exp")})


class Revoke(ClientEndpoint):
    @operation(ANYONE, body=TokenQuestion, response={200: None} | REFUSALS)
    def post(self) -> Response:
        """End a token of yours, and the others of the same sign-in (RFC 7009). Any other is ignored."""
        partner, _ = self.client()
        tokens.revoke_own(partner=partner, token=self.body["token"])
        return Response()


class UserInfo(AnonymousEndpoint):
    @operation(ANYONE, response=SignedInPerson, auth=[{"bearer": []}])
    def get(self) -> Response:
        """Who signed in. Only this call takes that person's token as its bearer. Each reading is logged."""
        if (text := bearer_token(self.request)) is None:
            raise Unauthenticated("not_authenticated", Message("Send a bearer token."))
        partner, user, scopes = signing_in.signed_in(text)
        check_address(partner)
        return Response(disclosures.disclose(actor=partner, user=user, scopes=scopes))
