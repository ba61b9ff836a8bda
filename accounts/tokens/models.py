import uuid

from django.db import models

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.models import DatedModel


class TokenFamily(DatedModel):
    """All the tokens that descend from one login. Deleting it revokes them."""

    user = models.ForeignKey(User, models.CASCADE, null=True)
    partner = models.ForeignKey(Partner, models.CASCADE, null=True)
    holder_stamp = models.UUIDField()
    # Which of a partner's secrets they were issued for.
    secret_serial = models.PositiveIntegerField(null=True)
    # The business system that has signed the user in and holds the tokens, and what it may learn.
    audience = models.ForeignKey(Partner, models.CASCADE, null=True, related_name="+")
    audience_stamp = models.UUIDField(null=True)
    scope = models.CharField(max_length=100, blank=True)
    address = models.CharField(max_length=45, blank=True)
    # The one refresh token that has not been used yet.
    refresh_id = models.UUIDField(default=uuid.uuid4)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(user=None) ^ models.Q(partner=None), name="a_token_has_one_holder"
            ),
            models.CheckConstraint(
                condition=models.Q(audience=None) | models.Q(partner=None), name="only_a_person_is_signed_in"
            ),
        ]

    @property
    def holder(self) -> User | Partner:
        return self.user or self.partner  # type: ignore[return-value]

    @property
    def is_live(self) -> bool:
        if self.partner and self.secret_serial not in self.partner.working_secrets:
            return False
        if self.audience and not (self.audience.is_active and self.audience.stamp == self.audience_stamp):
            return False
        return self.holder.is_active and self.holder.stamp == self.holder_stamp

    def is_issued_to(self, partner: Partner) -> bool:
        return partner.id in (self.partner_id, self.audience_id)
