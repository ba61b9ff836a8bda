from django.db import models

from gateway.fields import EncryptedField


class Counter(models.Model):
    """How often something happened in one window of time. Kept here so that all processes share it."""

    key = models.CharField(max_length=120, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key


class StoredResponse(models.Model):
    """An answer kept to be given again: to an Idempotency-Key, a form sent twice, or a secret's page."""

    actor_id = models.CharField(max_length=64)
    key = models.CharField(max_length=200)
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(default=0)
    body = EncryptedField(context="stored_response.body", null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # An Idempotency-Key has none, and lasts for `IDEMPOTENCY_KEYS_KEPT`.
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["actor_id", "key"], name="one_answer_for_a_key")]

    def __str__(self) -> str:
        return self.key
