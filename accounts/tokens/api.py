from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import serializers
from rest_framework.response import Response

from accounts.tokens import actions
from gateway.web.access import ANYONE, LOGGED_IN
from gateway.web.api import AnonymousEndpoint, Endpoint, operation


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "accounts.tokens.authentication.BearerAuthentication"
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}


class Password(serializers.Serializer):
    username = serializers.CharField(max_length=100)
    password = serializers.CharField(max_length=200, trim_whitespace=False)
    otp = serializers.CharField(
        max_length=40, allow_blank=True, default="", help_text="A one-time or recovery code, if enrolled."
    )
    organization = serializers.UUIDField(
        allow_null=True,
        default=None,
        help_text="The id of the one to act for. Without it, you act for yourself.",
    )


class RefreshToken(serializers.Serializer):
    refresh_token = serializers.CharField(max_length=2000)


class NewOrganization(RefreshToken):
    organization = serializers.UUIDField(allow_null=True, help_text="`null` to act for yourself.")


class AnyToken(serializers.Serializer):
    token = serializers.CharField(max_length=2000)


class AccessToken(serializers.Serializer):
    access_token = serializers.CharField()
    token_type = serializers.CharField()
    expires_in = serializers.IntegerField()


class TokenPair(AccessToken, RefreshToken):
    organization = serializers.UUIDField(allow_null=True, help_text="The one that these tokens act for.")


class Login(AnonymousEndpoint):
    @operation(ANYONE, body=Password, response=TokenPair)
    def post(self) -> Response:
        """Log in as a person."""
        return Response(actions.log_in(**self.body))


class Refresh(AnonymousEndpoint):
    @operation(ANYONE, body=RefreshToken, response=TokenPair)
    def post(self) -> Response:
        """Trade a refresh token for a new pair. Using one twice revokes every token of that login."""
        return Response(actions.refresh(**self.body))


class SwitchOrganization(AnonymousEndpoint):
    @operation(ANYONE, body=NewOrganization, response=TokenPair)
    def post(self) -> Response:
        """Trade a refresh token for a pair that acts for another of your organizations."""
        return Response(actions.switch(**self.body))


class Revoke(AnonymousEndpoint):
    @operation(ANYONE, body=AnyToken)
    def post(self) -> None:
        """Revoke an access or refresh token, and every other token of the same login."""
        actions.revoke(**self.body)


class Logout(Endpoint):
    @operation(LOGGED_IN)
    def post(self) -> None:
        """Revoke the bearer token, and every other token of the same login."""
        actions.revoke(token=str(self.request.auth))
