from django.conf import settings
from django.db import models

from gateway.fields import EncryptedField


class Factor(models.Model):
    """An authenticator app that has shown a right code."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="factor"
    )
    secret = EncryptedField(context="factor.secret")
    # The time step of the last code accepted. No code of this step or an earlier one works again.
    last_step = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.pk)


class RecoveryCode(models.Model):
    """Deleted as it is used."""

    factor = models.ForeignKey(Factor, models.CASCADE, related_name="recovery_codes")
    code_index = models.CharField(max_length=40)

    def __str__(self) -> str:
        return str(self.pk)
