"""One's own account, and getting back into it."""

from typing import Any
from uuid import UUID

from rest_framework import serializers
from rest_framework.request import Request

from accounts.people import emails
from accounts.people.models import NEW_PASSWORD, SECOND_FACTOR, Standing, User
from accounts.registration import actions, personal_details, verification
from accounts.registration.serializers import BothFactors, OwnPassword, password_text
from accounts.self_service import factors, logins
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.web.access import ANYONE, LOGGED_IN
from gateway.web.api import AnonymousEndpoint, Endpoint, Paged, operation


class NewEmail(OwnPassword):
    email = serializers.CharField(max_length=254)


class PasswordChange(serializers.Serializer):
    current_password = password_text()
    new_password = password_text()


class Particulars(OwnPassword):
    name = serializers.CharField(max_length=60, required=False)
    id_number = serializers.CharField(max_length=40, required=False, help_text="Only until it is verified.")
    phone = serializers.CharField(max_length=30, required=False, allow_blank=True)


class EmailedToken(serializers.Serializer):
    token = serializers.CharField(max_length=100, help_text="The last part of the emailed link.")


class PasswordReset(EmailedToken):
    new_password = password_text()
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
        return personal_details.awaited_name(user)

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
    @operation(LOGGED_IN, response=AccountSecurity, despite=[NEW_PASSWORD, SECOND_FACTOR])
    def get(self) -> object:
        """Your particulars, and how your account is protected."""
        return self.actor


class ChangeParticulars(OwnAccount):
    @operation(LOGGED_IN, body=Particulars, response=AccountSecurity)
    def post(self) -> object:
        """Change your name, ID number or phone. After a refusal, sending a name or number asks again."""
        personal_details.change(actor=self.actor, **self.body)
        return self.actor


class ChangePassword(OwnAccount):
    @operation(LOGGED_IN, body=PasswordChange, despite=[NEW_PASSWORD])
    def post(self) -> None:
        """Change your password. Every session and token ends, this one included."""
        actions.change_password(actor=self.actor, **self.body)


class Email(OwnAccount):
    @operation(LOGGED_IN, body=NewEmail, status=202)
    def post(self) -> None:
        """Send a link to an address, which becomes yours once the link is followed."""
        emails.propose_address(actor=self.actor, **self.body)


class RemoveEmail(OwnAccount):
    @operation(LOGGED_IN, body=OwnPassword)
    def post(self) -> None:
        """Remove your email address."""
        emails.remove_address(actor=self.actor, **self.body)


class Logins(OwnAccount):
    @operation(LOGGED_IN, response=Paged(OpenLogin))
    def get(self) -> object:
        """Your portal sessions, API logins and sign-ins to business systems."""
        return logins.of(self.actor)


class EndLogins(OwnAccount):
    @operation(LOGGED_IN)
    def post(self, id: UUID | None = None) -> None:
        """End one of your logins, or without an id all of them, this one included."""
        if id:
            logins.end(actor=self.actor, id=id)
        else:
            logins.end_all(actor=self.actor)


class ConfirmEmail(AnonymousEndpoint):
    @operation(ANYONE, body=EmailedToken)
    def post(self) -> None:
        """Confirm an email address."""
        emails.confirm_address(**self.body)


class Forgot(AnonymousEndpoint):
    @operation(ANYONE, body=ForgottenPassword, status=202)
    def post(self) -> None:
        """Ask for a reset link. The answer is the same whether or not one is sent."""
        emails.ask_for_reset(**self.body)


class ResetPassword(AnonymousEndpoint):
    @operation(ANYONE, body=PasswordReset)
    def post(self) -> None:
        """Choose a new password with an emailed link. Every session and token ends."""
        emails.reset_password(**self.body)


class FactorOffer(serializers.Serializer):
    secret = serializers.CharField(help_text="Base32, for TOTP with SHA-1, 6 digits and 30 seconds.")
    uri = serializers.CharField(help_text="The same as an `otpauth://` address, for a QR code.")
    ticket = serializers.CharField()


class FactorEnrolment(OwnPassword):
    ticket = serializers.CharField(max_length=200)
    code = serializers.CharField(max_length=40, help_text="From the new secret.")
    otp = serializers.CharField(max_length=40, required=False, help_text="From the factor being replaced.")


class RecoveryCodes(serializers.Serializer):
    recovery_codes = serializers.ListField(child=serializers.CharField())


class Offer(OwnAccount):
    @operation(LOGGED_IN, response=FactorOffer, despite=[SECOND_FACTOR])
    def post(self) -> object:
        """Draw a secret for an authenticator app. Nothing changes until it is enrolled."""
        return factors.offer(self.actor)


class Enrol(OwnAccount):
    @operation(LOGGED_IN, body=FactorEnrolment, response=RecoveryCodes, status=201, despite=[SECOND_FACTOR])
    def post(self) -> object:
        """Set up or replace your second factor. Every token ends, so log in again, with the next code."""
        return {"recovery_codes": factors.enrol(actor=self.actor, **self.body)}


class Renew(OwnAccount):
    @operation(LOGGED_IN, body=BothFactors, response=RecoveryCodes)
    def post(self) -> object:
        """Replace all your recovery codes."""
        codes = factors.renew_recovery_codes(actor=self.actor, **self.body)
        return {"recovery_codes": codes}


class Remove(OwnAccount):
    @operation(LOGGED_IN, body=BothFactors)
    def post(self) -> None:
        """Remove your second factor. Staff cannot."""
        factors.remove(actor=self.actor, **self.body)
