from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.people.models import SECOND_FACTOR
from accounts.self_service import factors
from accounts.self_service.account_api import OwnAccount, OwnPassword
from gateway.web.access import LOGGED_IN, admit


class FactorOffer(serializers.Serializer):
    secret = serializers.CharField(help_text="Base32, for TOTP with SHA-1, 6 digits and 30 seconds.")
    uri = serializers.CharField(help_text="The same as an `otpauth://` address, for a QR code.")
    ticket = serializers.CharField()


class BothFactors(OwnPassword):
    otp = serializers.CharField(max_length=40, help_text="A code from the app, or a recovery code.")


class FactorEnrolment(OwnPassword):
    ticket = serializers.CharField(max_length=200)
    code = serializers.CharField(max_length=40, help_text="From the new secret.")
    otp = serializers.CharField(max_length=40, required=False, help_text="From the factor being replaced.")


class RecoveryCodes(serializers.Serializer):
    recovery_codes = serializers.ListField(child=serializers.CharField())


class Offer(OwnAccount):
    @admit(LOGGED_IN, despite=[SECOND_FACTOR])
    @extend_schema(request=None, responses=FactorOffer)
    def post(self, request: Request) -> Response:
        """Draw a secret for an authenticator app. Nothing changes until it is enrolled."""
        return self.show(FactorOffer, factors.offer(self.actor))


class Enrol(OwnAccount):
    @admit(LOGGED_IN, despite=[SECOND_FACTOR])
    @extend_schema(request=FactorEnrolment, responses={201: RecoveryCodes})
    def post(self, request: Request) -> Response:
        """Set up or replace your second factor. Every token ends, so log in again, with the next code."""
        return Response(
            {"recovery_codes": factors.enrol(actor=self.actor, **self.valid(FactorEnrolment))}, 201
        )


class Renew(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(request=BothFactors, responses=RecoveryCodes)
    def post(self, request: Request) -> Response:
        """Replace all your recovery codes."""
        codes = factors.renew_recovery_codes(actor=self.actor, **self.valid(BothFactors))
        return Response({"recovery_codes": codes})


class Remove(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(request=BothFactors, responses={204: None})
    def post(self, request: Request) -> Response:
        """Remove your second factor. Staff cannot."""
        factors.remove(actor=self.actor, **self.valid(BothFactors))
        return Response(status=204)
