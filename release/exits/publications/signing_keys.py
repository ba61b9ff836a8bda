"""Every public key that has signed for this gateway, for partners who check old packages."""

from rest_framework import serializers

from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.rotation import status
from gateway.web.access import ANYONE
from gateway.web.api import AnonymousEndpoint, operation
from release.tables.manifest import fingerprint, to_pem


class SigningKeyShape(serializers.Serializer[object]):
    id = serializers.CharField()
    status = serializers.CharField(help_text="staged, announced, current, old or retired.")
    since = serializers.DateTimeField(allow_null=True, help_text="When it took that status.")
    leaked = serializers.BooleanField(help_text="If true, others may have signed with it too.")
    fingerprint = serializers.CharField(help_text="The SM3 digest of the PEM text.")
    pem = serializers.CharField()


class SigningKeysShape(serializers.Serializer[object]):
    keys = SigningKeyShape(many=True)


class SigningKeys(AnonymousEndpoint):
    @operation(ANYONE, response=SigningKeysShape)
    def get(self) -> object:
        """Every SM2 public key that has signed packages and checkpoints or is about to, oldest first."""
        listed = []
        for each in status.of(Purpose.SIGNING):
            public = keys.public_key(keys.held().find(Purpose.SIGNING, each.id))
            listed.append(vars(each) | {"fingerprint": fingerprint(public), "pem": to_pem(public)})
        return {"keys": listed}
