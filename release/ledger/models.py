import bisect
from dataclasses import astuple
from datetime import date
from decimal import Decimal
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.models import DatedModel
from release.ledger.fields import ExactField
from release.privacy.accounting import (
    LEAST_ORDER,
    RHO_PLACES,
    ZERO,
    Load,
    Neighbour,
    Reach,
    Spend,
    Tally,
    conversion_delta,
    epsilon_of,
    in_parallel,
    largest_cost,
    lasts_longer_in_rho,
    rho_limit,
    running_bound,
)
from release.privacy.cost import DELTA_PLACES, EPSILON_PLACES, Cost, plain


class Accounting(models.TextChoices):
    BASIC = "basic", _("Add up ε: best for a few large releases")
    ZCDP = "zcdp", _("zCDP: best for many small queries")
    RENYI = "renyi", _("Rényi: best for questions and releases together")

    @classmethod
    def best_for(cls, total: Cost) -> "Accounting":
        return cls.RENYI if lasts_longer_in_rho(total) else cls.BASIC


class Priced(models.Model):
    epsilon = ExactField(places=EPSILON_PLACES)
    delta = ExactField(places=DELTA_PLACES)

    class Meta:
        abstract = True

    @property
    def cost(self) -> Cost:
        return Cost(self.epsilon, self.delta)


def _months(start: date, end: date) -> int:
    return 12 * (end.year - start.year) + end.month - start.month


class Budget(Priced):
    """A limit on privacy loss: a population's for life, or a dataset's or a grant's share of that."""

    epsilon_spent = ExactField(places=EPSILON_PLACES, default=ZERO)
    delta_spent = ExactField(places=DELTA_PLACES, default=ZERO)
    # Under zCDP it is ρ that adds up, and `epsilon_spent` is what that comes to at `conversion_delta`.
    conversion_delta = ExactField(places=DELTA_PLACES, default=ZERO)
    rho = ExactField(places=RHO_PLACES, default=ZERO)
    rho_spent = ExactField(places=RHO_PLACES, default=ZERO)
    # Under Rényi accounting, the lowest order at which ρ may be turned into ε. Otherwise 0.
    least_order = models.PositiveSmallIntegerField(default=0)
    # There too, the plain sum of the prices, which is the tighter bound at first. Null once it is no bound.
    summed_epsilon = ExactField(places=EPSILON_PLACES, null=True)
    summed_delta = ExactField(places=DELTA_PLACES, default=ZERO)
    # For each division into cohorts, what each cohort has borne.
    tallies = models.JSONField(default=dict)

    # A horizon frees `paced` month by month, and keeps what is left of `reserved` for standing publications.
    planned_on = models.DateField(null=True)
    lasts_until = models.DateField(null=True)
    paced_amount = ExactField(places=RHO_PLACES, default=ZERO)
    paced_delta = ExactField(places=DELTA_PLACES, default=ZERO)
    reserved_amount = ExactField(places=RHO_PLACES, default=ZERO)
    reserved_delta = ExactField(places=DELTA_PLACES, default=ZERO)

    # What `bear` changes.
    BORNE = (
        *("epsilon_spent", "delta_spent", "rho_spent", "summed_epsilon", "summed_delta"),
        *("tallies", "reserved_amount", "reserved_delta"),
    )

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(
                    epsilon_spent__lte=models.F("epsilon"),
                    delta_spent__lte=models.F("delta"),
                    rho_spent__lte=models.F("rho"),
                ),
                name="a_budget_is_never_overspent",
            )
        ]

    def __str__(self) -> str:
        return f"ε {self.epsilon_spent} of {self.epsilon}"

    @classmethod
    def of(cls, total: Cost, accounting: str = Accounting.BASIC) -> "Budget":
        """Not yet saved."""
        budget = cls()
        if accounting in (Accounting.ZCDP, Accounting.RENYI):
            budget.conversion_delta = budget.delta_spent = conversion_delta(total)
        if accounting == Accounting.RENYI:
            budget.least_order, budget.summed_epsilon = LEAST_ORDER, ZERO
        budget.set_total(total)
        return budget

    def set_total(self, total: Cost) -> None:
        self.epsilon, self.delta = total.epsilon, total.delta
        if self.in_rho:
            self.rho = max(self.rho, rho_limit(self.epsilon, self.conversion_delta, self.least_order))

    @property
    def in_rho(self) -> bool:
        return bool(self.conversion_delta)

    @property
    def accounting(self) -> Accounting:
        if self.least_order:
            return Accounting.RENYI
        return Accounting.ZCDP if self.in_rho else Accounting.BASIC

    def accounting_for(self, share: Cost) -> Accounting:
        """A share counts as its whole does, if it has the δ to. Under Rényi accounting, only if it gains."""
        if self.least_order:
            return Accounting.best_for(share)
        return self.accounting if conversion_delta(share) else Accounting.BASIC

    @property
    def remaining(self) -> Cost:
        return Cost(self.epsilon - self.epsilon_spent, self.delta - self.delta_spent)

    @property
    def bound(self) -> Cost:
        """The most privacy that has been lost so far, though each price was chosen after earlier answers."""
        if not self.in_rho:
            return Cost(self.epsilon_spent, self.delta_spent)
        # Where the plain sum stands beside it, each of the two may fail with half the chance.
        chance = self.conversion_delta / 2 if self.least_order else self.conversion_delta
        epsilon = min(self.epsilon, running_bound(self.rho_spent, chance, self.least_order))
        if self.summed_epsilon is not None:
            epsilon = min(epsilon, self.summed_epsilon)
        return Cost(epsilon, self.delta if epsilon else ZERO)

    @property
    def capacity(self) -> Decimal:
        return self.rho if self.in_rho else self.epsilon

    @property
    def unspent(self) -> Load:
        left = self.remaining
        return Load(self.rho - self.rho_spent if self.in_rho else left.epsilon, left.delta)

    @property
    def share_left(self) -> float:
        return float(self.unspent.amount / (self.capacity or 1))

    @property
    def has_horizon(self) -> bool:
        return self.lasts_until is not None and timezone.localdate() <= self.lasts_until

    @property
    def reserved(self) -> Load:
        return Load(self.reserved_amount, self.reserved_delta) if self.has_horizon else Load()

    @property
    def for_later_months(self) -> Load:
        if not (self.planned_on and self.lasts_until and self.has_horizon):
            return Load()
        later, months = (_months(day, self.lasts_until) for day in (timezone.localdate(), self.planned_on))
        return Load(self.paced_amount, self.paced_delta).part(later, months + 1)

    def plan(self, *, until: date | None, reserved_percent: int) -> None:
        """Divides what is unspent today."""
        reserved = self.unspent.part(reserved_percent, 100)
        self.planned_on, self.lasts_until = timezone.localdate(), until
        self.reserved_amount, self.reserved_delta = astuple(reserved)
        self.paced_amount, self.paced_delta = astuple(self.unspent - reserved)

    def room(self, *, standing: bool = False) -> Load:
        """What can be spent today."""
        return self.unspent - self.for_later_months - (Load() if standing else self.reserved)

    @property
    def available(self) -> Cost:
        return largest_cost(self.room(), in_rho=self.in_rho, least_order=self.least_order)

    def _price(self, spend: Spend) -> Load:
        return spend.load(in_rho=self.in_rho, least_order=self.least_order)

    def _weigh(self, spend: Spend, times: int = 1) -> tuple[dict[str, Tally], Load]:
        load = self._price(spend) * times
        if spend.reach is None:
            return self.tallies, load
        tally, load = in_parallel(self.tallies.get(spend.reach.division, {}), spend.reach, load)
        return self.tallies | {spend.reach.division: tally}, load

    def load_of(self, spend: Spend) -> Load:
        return self._weigh(spend)[1]

    def covers(self, spend: Spend) -> bool:
        return self.load_of(spend) <= self.room(standing=spend.standing)

    def times(self, spend: Spend) -> int:
        """How often what is unspent pays for it. A cohort that has borne less than others catches up free."""
        most = int(self.capacity / self._price(spend).amount)
        return bisect.bisect(
            range(1, most + 1), False, key=lambda times: not self._weigh(spend, times)[1] <= self.unspent
        )

    def bear(self, spend: Spend) -> Load:
        """Counts a charge, without saving."""
        self.tallies, load = self._weigh(spend)
        self.add(load)
        if self.summed_epsilon is not None:
            self.summed_delta += spend.charged.delta
            is_bound = self.summed_delta <= self.conversion_delta / 2
            self.summed_epsilon = self.summed_epsilon + spend.charged.epsilon if is_bound else None
        if spend.standing:
            self.reserved_amount, self.reserved_delta = astuple(self.reserved - load)
        return load

    def add(self, load: Load) -> None:
        self.delta_spent += load.delta
        if self.in_rho:
            self.rho_spent += load.amount
            used = epsilon_of(self.rho_spent, self.conversion_delta, self.least_order)
            self.epsilon_spent = min(self.epsilon, used)
        else:
            self.epsilon_spent += load.amount


class Population(models.Model):
    """The people, or firms, whom a budget belongs to."""

    slug = models.SlugField(max_length=80, unique=True, allow_unicode=True)
    budget = models.OneToOneField(Budget, models.PROTECT)
    # Null if a restore brought it back from the journal.
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Its people turned out to be those of another population, which its name now stands for.
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="aliases")

    class Meta:
        ordering = ["slug"]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(confirmed_by=models.F("created_by")), name="a_second_person_confirms"
            )
        ]

    def __str__(self) -> str:
        return self.slug

    @property
    def is_confirmed(self) -> bool:
        return self.confirmed_by_id is not None

    @property
    def allowed(self) -> Decimal:
        """The ε of all its allowances."""
        return sum((allowance.epsilon for allowance in self.allowances.all()), ZERO)


class Allowance(DatedModel):
    """ε past the ceiling, which its population's total includes. It has the id of the request for it."""

    population = models.ForeignKey(Population, models.PROTECT, related_name="allowances")
    year = models.PositiveSmallIntegerField()
    epsilon = ExactField(places=EPSILON_PLACES)

    class Meta:
        ordering = ["year"]
        constraints = [
            models.UniqueConstraint(fields=["population", "year"], name="one_allowance_a_year"),
            models.CheckConstraint(condition=models.Q(epsilon__gt=0), name="an_allowance_is_positive"),
        ]

    def __str__(self) -> str:
        return f"{self.year}: ε {plain(self.epsilon)}"


class Charge(Priced, DatedModel):
    """Never changed or refunded. It pays for reading a version or a staged file, and any `further` ones."""

    budgets = models.ManyToManyField(Budget, related_name="charges", through="Entry")
    version_id = models.UUIDField()
    concentrated = models.BooleanField(default=False)
    # A `Reach`, if it buys only the rows of some cohorts.
    reach = models.JSONField(null=True)
    # A `Neighbour`. Blank for a charge whose rows were bounded by unit alone, and not yet by person.
    neighbour = models.CharField(max_length=10, blank=True, default="")
    requester_id = models.CharField(max_length=64)
    requester_name = models.CharField(max_length=200)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(epsilon__gt=0, delta__gte=0), name="a_charge_is_positive"
            )
        ]

    def __str__(self) -> str:
        return f"ε {self.epsilon}"

    @property
    def spend(self) -> Spend:
        reach = Reach(**self.reach) if self.reach else None
        return Spend(self.cost, self.concentrated, reach, neighbour=Neighbour(self.neighbour or "added"))

    @property
    def version_ids(self) -> list[UUID]:
        return [self.version_id, *self.further.order_by("id").values_list("version_id", flat=True)]


class FurtherVersion(models.Model):
    """A version of another dataset that a charge pays for too, where a question names several."""

    charge = models.ForeignKey(Charge, models.PROTECT, related_name="further")
    version_id = models.UUIDField(db_index=True)

    def __str__(self) -> str:
        return str(self.version_id)


def reads(version_id: object, lookup: str = "exact") -> models.Q:
    """The charges that pay for this version. One may be found more than once."""
    return models.Q((f"version_id__{lookup}", version_id)) | models.Q(
        (f"further__version_id__{lookup}", version_id)
    )


class Entry(models.Model):
    """The `Load` that one charge put on one budget."""

    charge = models.ForeignKey(Charge, models.PROTECT, related_name="entries")
    budget = models.ForeignKey(Budget, models.PROTECT, related_name="entries")
    amount = ExactField(places=RHO_PLACES)
    delta = ExactField(places=DELTA_PLACES)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["budget", "charge"], name="a_charge_is_borne_once")]

    def __str__(self) -> str:
        return str(self.amount)
