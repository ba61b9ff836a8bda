"""Authlib's authorization server, which checks the protocol, joined to the gateway's records."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from authlib.oauth2 import rfc6749, rfc7636, rfc9207
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from django.conf import settings
from django.http import QueryDict

from accounts.organizations.models import Organization
from accounts.people.models import User
from accounts.sso import registering, signing_in
from accounts.sso.models import Code, Registration, Scope


@dataclass(frozen=True)
class Answer:
    status: int | None
    body: Any
    location: str


class Client(rfc6749.ClientMixin):
    def __init__(self, registration: Registration) -> None:
        self.registration = registration

    def get_client_id(self) -> str:
        return self.registration.partner.client_id

    def get_default_redirect_uri(self) -> None:
        """None, so that every request names its address and every code is bound to one."""

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return redirect_uri in self.registration.redirect_uris

    def get_allowed_scope(self, scope: str | None) -> str | None:
        registered = self.registration.scopes
        asked = set(scope.split() if scope else registered)
        return " ".join(name for name in registered if name in asked) if asked <= set(registered) else None

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in ("authorization_code", "refresh_token")


class Query(rfc6749.OAuth2Payload):
    """Keeps repeated parameters, which Authlib then refuses."""

    def __init__(self, query: QueryDict) -> None:
        self.query = query

    @cached_property
    def data(self) -> Mapping[str, Any]:
        return self.query.dict()

    @cached_property
    def datalist(self) -> Mapping[str, list[str]]:
        return dict(self.query.lists())


class Request(rfc6749.OAuth2Request):
    # What the person chose to act for, and the code that they were then given.
    organization: Organization | None = None
    kept: Code | None = None

    def __init__(self, method: str, payload: rfc6749.OAuth2Payload, client: Client | None = None) -> None:
        # Authlib refuses a gateway that is on neither https nor loopback.
        super().__init__(method, settings.PUBLIC_URL)
        self.payload, self.client = payload, client

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


class CodeGrant(rfc6749.AuthorizationCodeGrant):
    def save_authorization_code(self, code: str, request: Any) -> None:
        request.kept = signing_in.keep_code(
            actor=request.user,
            code=code,
            registration=request.client.registration,
            organization=request.organization,
            scope=request.scope or "",
            redirect_uri=request.payload.redirect_uri,
            code_challenge=request.payload.data["code_challenge"],
        )

    def authenticate_token_endpoint_client(self) -> Client:
        """The token endpoint has checked the secret and the address, as it does for every grant."""
        return self.request.client

    def query_authorization_code(self, code: str, client: Client) -> Code | None:
        return signing_in.find_code(code, client.registration)

    def authenticate_user(self, authorization_code: Code) -> User | None:
        return signing_in.person_of(authorization_code)

    def generate_token(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return signing_in.redeem(code=self.request.authorization_code)

    def save_token(self, token: dict[str, Any]) -> None:
        """`redeem` has saved it already."""

    def delete_authorization_code(self, authorization_code: Code) -> None:
        """`redeem` has marked it used. It stays, so that a second use is noticed."""


class AlwaysS256(rfc7636.CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: rfc6749.OAuth2Request) -> bool:
        return True


class Issuer(rfc9207.IssuerParameter):
    def get_issuer(self) -> str:
        return settings.PUBLIC_URL


class Server(rfc6749.AuthorizationServer):
    def query_client(self, client_id: str) -> Client | None:
        registration = registering.in_force().filter(partner__client_id=client_id).first()
        return Client(registration) if registration else None

    def create_oauth2_request(self, request: Request) -> Request:
        return request

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> Answer:
        return Answer(status, body, dict(headers).get("Location", ""))


server = Server(Scope.values)
server.register_grant(CodeGrant, [AlwaysS256()])
server.register_extension(Issuer())


def exchange_code(registration: Registration, sent: Mapping[str, str]) -> Answer:
    """Call it in a transaction. A refusal is an answer, so a revocation for reuse is not undone."""
    try:
        asked = Request("POST", BasicOAuth2Payload(sent), Client(registration))
    except rfc6749.InsecureTransportError as error:
        return server.handle_error_response(None, error)
    return server.create_token_response(asked)


def metadata() -> dict[str, Any]:
    """RFC 8414."""
    api, methods = f"{settings.PUBLIC_URL}/api/v1/oauth", ["client_secret_basic", "client_secret_post"]
    return {
        "issuer": settings.PUBLIC_URL,
        "authorization_endpoint": f"{settings.PUBLIC_URL}/oauth/authorize",
        "token_endpoint": f"{api}/token",
        "userinfo_endpoint": f"{api}/userinfo",
        "introspection_endpoint": f"{api}/introspect",
        "revocation_endpoint": f"{api}/revoke",
        "scopes_supported": Scope.values,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
        "code_challenge_methods_supported": AlwaysS256.SUPPORTED_CODE_CHALLENGE_METHOD,
        "token_endpoint_auth_methods_supported": methods,
        "introspection_endpoint_auth_methods_supported": methods,
        "revocation_endpoint_auth_methods_supported": methods,
        "authorization_response_iss_parameter_supported": True,
    }
