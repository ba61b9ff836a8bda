"""One's own account, and getting back into it."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.people import emails
from accounts.people.models import NEW_PASSWORD, SECOND_FACTOR, Standing, User
from accounts.registration import actions, particulars, verification
from accounts.self_service import logins
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of


def _password() -> serializers.CharField:
    return serializers.CharField(max_length=200, trim_whitespace=False)


class OwnPassword(serializers.Serializer):
    password = _password()


class NewEmail(OwnPassword):
    email = serializers.CharField(max_length=254)


class PasswordChange(serializers.Serializer):
    current_password = _password()
    new_password = _password()


class Particulars(OwnPassword):
    name = serializers.CharField(max_length=60, required=False)
    id_number = serializers.CharField(max_length=40, required=False, help_text="Only until it is verified.")
    phone = serializers.CharField(max_length=30, required=False, allow_blank=True)


class EmailedToken(serializers.Serializer):
    token = serializers.CharField(max_length=100, help_text="The last part of the emailed link.")


class PasswordReset(EmailedToken):
    new_password = _password()
    otp = serializers.CharField(
        max_length=40, required=False, help_text="If the account has a second factor."
    )


class ForgottenPassword(serializers.Serializer):
    username = serializers.CharField(max_length=100)


class AccountSecurity(serializers.Serializer):
    username = serializers.CharField()
    name = serializers.CharField()
    awaited_name = serializers.SerializerMethodField(help_text="A new name that awaits approval, or blank.")
    phone = serializers.CharField()
    standing = serializers.ChoiceField(Standing.choices)
    refusal = serializers.SerializerMethodField(help_text="Why the verification was refused, or blank.")
    email = serializers.CharField(help_text="Blank until one is confirmed.")
    unconfirmed_email = serializers.CharField()
    has_factor = serializers.BooleanField()
    recovery_codes_left = serializers.IntegerField(source="factor.recovery_codes.count", allow_null=True)
    password_expires_at = serializers.DateTimeField(allow_null=True)
    duty = serializers.ChoiceField(
        [NEW_PASSWORD.code, SECOND_FACTOR.code],
        source="duty.code",
        allow_null=True,
        help_text="What must be done before any other call works.",
    )

    def get_awaited_name(self, user: User) -> str:
        return particulars.awaited_name(user)

    def get_refusal(self, user: User) -> str:
        return verification.refusal_of(user)


class OpenLogin(serializers.Serializer):
    id = serializers.UUIDField()
    kind = serializers.ChoiceField(["portal", "api", "business_system"])
    started_at = serializers.DateTimeField()
    active_at = serializers.DateTimeField(allow_null=True)
    expires_at = serializers.DateTimeField()
    address = serializers.CharField()
    device = serializers.CharField(help_text="The browser, or the business system's name.")


class OwnAccount(Endpoint):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not isinstance(request.user, User):
            raise Forbidden("forbidden", Message("Only a person has an account."))


class Security(OwnAccount):
    @admit(LOGGED_IN, despite=[NEW_PASSWORD, SECOND_FACTOR])
    @extend_schema(responses=AccountSecurity)
    def get(self, request: Request) -> Response:
        """Your particulars, and how your account is protected."""
        return self.show(AccountSecurity, self.actor)


class ChangeParticulars(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(request=Particulars, responses=AccountSecurity)
    def post(self, request: Request) -> Response:
        """Change your name, ID number or phone. After a refusal, sending a name or number asks again."""
        particulars.change(actor=self.actor, **self.valid(Particulars))
        return self.show(AccountSecurity, self.actor)


class ChangePassword(OwnAccount):
    @admit(LOGGED_IN, despite=[NEW_PASSWORD])
    @extend_schema(request=PasswordChange, responses={204: None})
    def post(self, request: Request) -> Response:
        """Change your password. Every session and token ends, this one included."""
        actions.change_password(actor=self.actor, **self.valid(PasswordChange))
        return Response(status=204)


class Email(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(request=NewEmail, responses={202: None})
    def post(self, request: Request) -> Response:
        """Send a link to an address, which becomes yours once the link is followed."""
        emails.propose_address(actor=self.actor, **self.valid(NewEmail))
        return Response(status=202)


class RemoveEmail(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(request=OwnPassword, responses={204: None})
    def post(self, request: Request) -> Response:
        """Remove your email address."""
        emails.remove_address(actor=self.actor, **self.valid(OwnPassword))
        return Response(status=204)


class Logins(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(OpenLogin(), "OpenLogin"))
    def get(self, request: Request) -> Response:
        """Your portal sessions, API logins and sign-ins to business systems."""
        return self.paged(logins.of(self.actor), OpenLogin)


class EndLogins(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, id: UUID | None = None) -> Response:
        """End one of your logins, or without an id all of them, this one included."""
        if id:
            logins.end(actor=self.actor, id=id)
        else:
            logins.end_all(actor=self.actor)
        return Response(status=204)


class ConfirmEmail(Endpoint):
    authentication_classes = []

    @admit(ANYONE)
    @extend_schema(request=EmailedToken, responses={204: None})
    def post(self, request: Request) -> Response:
        """Confirm an email address."""
        emails.confirm_address(**self.valid(EmailedToken))
        return Response(status=204)


class Forgot(Endpoint):
    authentication_classes = []

    @admit(ANYONE)
    @extend_schema(request=ForgottenPassword, responses={202: None})
    def post(self, request: Request) -> Response:
        """Ask for a reset link. The answer is the same whether or not one is sent."""
        emails.ask_for_reset(**self.valid(ForgottenPassword))
        return Response(status=202)


class ResetPassword(Endpoint):
    authentication_classes = []

    @admit(ANYONE)
    @extend_schema(request=PasswordReset, responses={204: None})
    def post(self, request: Request) -> Response:
        """Choose a new password with an emailed link. Every session and token ends."""
        emails.reset_password(**self.valid(PasswordReset))
        return Response(status=204)
