from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.people.legacy_hashes import RECIPES
from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.messages import Message
from gateway.models import DatedModel
from gateway.workflow import Transition, Workflow


class Move(DatedModel):
    """One import of accounts, named as the audit log has it. They all appear at once, at its end."""

    class State(models.TextChoices):
        WRAPPING = "wrapping", _("Protecting passwords")
        DONE = "done", _("Imported")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    # Null from the command line.
    started_by = models.ForeignKey(User, models.PROTECT, null=True)
    recipe = models.CharField(max_length=40)
    state = models.CharField(max_length=10, choices=State, default=State.WRAPPING)
    accounts = models.PositiveIntegerField()
    wrapped = models.PositiveIntegerField(default=0)
    # What was left out of the file, as stored messages.
    notes = models.JSONField(default=list)
    problem = models.JSONField(null=True)

    @property
    def percent(self) -> int:
        return 100 * self.wrapped // self.accounts

    @property
    def formula(self) -> str:
        return RECIPES[self.recipe].formula


IMPORTS = Workflow(
    "move.",
    {
        "done": Transition([Move.State.WRAPPING], Move.State.DONE),
        "failed": Transition([Move.State.WRAPPING], Move.State.FAILED),
        "cancelled": Transition(
            [Move.State.WRAPPING], Move.State.CANCELLED, Message("This import has already ended.")
        ),
    },
)


class Newcomer(models.Model):
    """An account on its way in. The row goes when the import ends, however it ends."""

    move = models.ForeignKey(Move, models.CASCADE, related_name="newcomers")
    row = models.PositiveIntegerField()
    # The fields of the account to be.
    details = EncryptedField(context="newcomer.details")
    # Never the old digest itself: see `accounts.people.legacy_hashes`.
    blinded = EncryptedField(context="newcomer.blinded", null=True)
    password = models.CharField(max_length=128, blank=True)

    class Meta:
        indexes = [models.Index(fields=["move", "password"])]

    def __str__(self) -> str:
        return str(self.row)
