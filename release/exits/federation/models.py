from decimal import Decimal
from fractions import Fraction
from functools import cached_property

from django.db import models

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.models import UUIDModel
from release.exits.federation.states import State
from release.ledger.models import Charge, Population, Priced
from release.privacy.accounting import Spend, epsilon_of, running_bound
from release.privacy.federated.terms import Terms, agree
from release.tables.descriptor import parse_schema


class Run(Priced, UUIDModel):
    """Its price bounds the loss of a person whom as many as `overlap` parties hold."""

    title = models.CharField(max_length=120)
    purpose = models.CharField(max_length=500)
    requester = models.ForeignKey(User, models.PROTECT, related_name="+")
    population = models.ForeignKey(Population, models.PROTECT, related_name="+")
    schema = models.JSONField()
    options = models.JSONField()
    overlap = models.PositiveSmallIntegerField()
    quorum = models.PositiveSmallIntegerField()
    join_seconds = models.PositiveIntegerField()
    round_seconds = models.PositiveIntegerField()

    state = models.CharField(max_length=10, choices=State, default=State.SUBMITTED)
    reason = models.CharField(max_length=2000, blank=True)
    charge = models.OneToOneField(Charge, models.PROTECT, null=True, related_name="+")
    # The open round, and when it stops waiting for anyone beyond the quorum.
    round = models.PositiveSmallIntegerField(default=0)
    deadline = models.DateTimeField(null=True)
    # The noisy accuracy of each closed round after the introduction.
    progress = models.JSONField(default=list)
    # The vault's name for the signed package, which holds the model.
    package = models.CharField(max_length=120, blank=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(charge__isnull=False) | models.Q(deadline=None),
                name="no_round_opens_before_the_charge",
            ),
            models.CheckConstraint(
                condition=~models.Q(package="", state__in=["review", "published"]),
                name="a_finished_run_has_a_model",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @cached_property
    def terms(self) -> Terms:
        return agree(parse_schema(self.schema), self.cost, self.options, overlap=self.overlap)

    @property
    def spend(self) -> Spend:
        return Spend(self.cost, concentrated=True)

    @property
    def folder(self) -> str:
        return f"federation/{self.id}"


class Checkpoint(models.Model):
    """The `Coordinator` of a run's open round. Apart from the run, because it is large."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    body = EncryptedField(context="federation.checkpoint")

    def __str__(self) -> str:
        return str(self.run_id)


class Party(models.Model):
    run = models.ForeignKey(Run, models.PROTECT, related_name="parties")
    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+")
    # Rounds wait for it. Missing one ends that, and its next update, even a late one, brings it back.
    is_awaited = models.BooleanField(default=True)
    # Every round that it sent an update for, and those of them that had closed by then.
    sent = models.JSONField(default=list)
    late = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "partner"], name="a_partner_takes_part_once")]

    def __str__(self) -> str:
        return self.partner.name

    @property
    def rounds_trained(self) -> int:
        """Those in which its update went into the model."""
        return sum(0 < number <= self.run.terms.rounds for number in {*self.sent} - {*self.late})

    @property
    def rho_spent(self) -> float:
        """What its people have lost to the gateway. A late update costs as much as one that was used."""
        return float(sum(map(self.run.terms.price_of, self.sent), Fraction(0)))

    @property
    def epsilon_spent(self) -> Decimal:
        return min(epsilon_of(Decimal(self.rho_spent), self.run.delta), self.run.epsilon)

    @property
    def loss(self) -> Decimal:
        """Holds although the rounds that it answered may have depended on earlier ones."""
        run = self.run
        # Its part of the run was fixed beforehand, so the plain conversion of that holds too.
        whole = epsilon_of(Decimal(float(run.terms.rho)), run.delta)
        return min(running_bound(Decimal(self.rho_spent), run.delta), whole, run.epsilon)


class Update(models.Model):
    party = models.ForeignKey(Party, models.PROTECT, related_name="updates")
    round = models.PositiveSmallIntegerField()
    digest = models.CharField(max_length=64)
    # Kept only while the coordinator needs it.
    body = EncryptedField(context="federation.update", null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["party", "round"], name="one_update_for_a_round")]

    def __str__(self) -> str:
        return self.digest
