from rest_framework import serializers

from accounts.people.models import SECOND_FACTOR
from accounts.registration.serializers import BothFactors, OwnPassword
from accounts.self_service import factors
from accounts.self_service.account_api import OwnAccount
from gateway.web.access import LOGGED_IN
from gateway.web.api import operation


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
