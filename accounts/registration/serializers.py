"""A person's particulars and secrets, as the API and the portal take them."""

from rest_framework import serializers


def password_text() -> serializers.CharField:
    return serializers.CharField(max_length=200, trim_whitespace=False)


class OwnPassword(serializers.Serializer):
    password = password_text()


class BothFactors(OwnPassword):
    otp = serializers.CharField(max_length=40, help_text="A code from the app, or a recovery code.")


class Person(serializers.Serializer):
    username = serializers.CharField(max_length=100)
    password = password_text()
    name = serializers.CharField(max_length=60)
    id_number = serializers.CharField(max_length=40)
    phone = serializers.CharField(max_length=30, allow_blank=True, default="")
