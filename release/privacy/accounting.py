"""How charges add up. The arguments are in docs/privacy/accounting.md."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from enum import StrEnum
from fractions import Fraction
from typing import Self

from scipy import optimize

from release.privacy import noise
from release.privacy.cost import DELTA_PLACES, EPSILON_PLACES, Cost

RHO_PLACES = 12
ZERO = Decimal(0)
# Fixed beforehand, which is what lets `running_bound` hold however the prices were chosen.
_SLOPES = tuple(2 ** (step / 2) for step in range(-4, 28))
# A budget that converts its ρ only at this Rényi order or above can count a large ε as ε/order, not ε²/2.
LEAST_ORDER = 6


def _down(amount: Decimal, places: int) -> Decimal:
    return amount.quantize(Decimal(1).scaleb(-places), ROUND_FLOOR)


def _rho(exact: Fraction, *, up: bool) -> Decimal:
    return Decimal((math.ceil if up else math.floor)(exact * 10**RHO_PLACES)).scaleb(-RHO_PLACES)


@dataclass(frozen=True)
class Load:
    """What adds up in a budget: ε and δ or, under zCDP, ρ and δ."""

    amount: Decimal = ZERO
    delta: Decimal = ZERO

    def __add__(self, other: Self) -> "Load":
        return Load(self.amount + other.amount, self.delta + other.delta)

    def __sub__(self, other: Self) -> "Load":
        """Never below nothing."""
        return Load(max(self.amount - other.amount, ZERO), max(self.delta - other.delta, ZERO))

    def __le__(self, other: Self) -> bool:
        return self.amount <= other.amount and self.delta <= other.delta

    def __mul__(self, times: int) -> "Load":
        return Load(self.amount * times, self.delta * times)

    def part(self, above: int, below: int) -> "Load":
        return Load(
            _down(self.amount * above / below, RHO_PLACES), _down(self.delta * above / below, DELTA_PLACES)
        )


@dataclass(frozen=True)
class Reach:
    """The cohorts whose rows a charge buys, of a division in which a unit counts in at most `limit`."""

    division: str
    cohorts: Sequence[int]
    limit: int


def for_group(cost: Cost, size: int) -> Cost:
    """What an (ε, δ) guarantee for one unit gives when `size` of them are added or removed."""
    if size == 1 or not cost.delta or not cost.epsilon:
        return Cost(cost.epsilon * size, cost.delta * size)
    # Past this δ is 1 anyway, and the power would overflow.
    step = min(cost.epsilon, Decimal(50))
    growth = (min(step * size, Decimal(1000)).exp() - 1) / (step.exp() - 1)
    delta = min(cost.delta * growth, Decimal(1))
    return Cost(cost.epsilon * size, delta.quantize(Decimal(1).scaleb(-DELTA_PLACES), ROUND_CEILING))


class Neighbour(StrEnum):
    """The tables that a charge must keep an observer from telling apart."""

    ADDED = "added"
    # Once the exact size is public, a person is absent only if another stands in: a removal and an addition.
    REPLACED = "replaced"
    # The difference of the two, for what was asked before the size became public.
    REST = "rest"


@dataclass(frozen=True)
class Spend:
    """A price, with what a budget must know to count it no higher than it is."""

    cost: Cost
    # Whether the mechanism is ρ-zCDP, for the ρ that `noise.concentrated_budget` gives for its cost.
    concentrated: bool = False
    reach: Reach | None = None
    # An edition of a standing publication may use what is reserved for those.
    standing: bool = False
    neighbour: Neighbour = Neighbour.ADDED

    @property
    def charged(self) -> Cost:
        """What a budget that adds up ε bears. The mechanism itself runs at `cost`."""
        load = self.load(in_rho=False)
        return Cost(load.amount, load.delta)

    def load(self, *, in_rho: bool, least_order: int = 0) -> Load:
        one = self._load(1, in_rho, least_order)
        if self.neighbour is Neighbour.ADDED:
            return one
        both = self._load(2, in_rho, least_order)
        return both if self.neighbour is Neighbour.REPLACED else both - one

    def _load(self, units: int, in_rho: bool, least_order: int) -> Load:
        cost = for_group(self.cost, units)
        if not in_rho:
            return Load(cost.epsilon, cost.delta)
        if self.concentrated and cost.delta:
            rho = noise.concentrated_budget(Fraction(self.cost.epsilon), Fraction(self.cost.delta))
            return Load(_rho(units**2 * rho, up=True))
        epsilon = Fraction(cost.epsilon)
        rho = min(epsilon**2 / 2, epsilon / least_order) if least_order else epsilon**2 / 2
        return Load(_rho(rho, up=True), cost.delta)


def conversion_delta(total: Cost) -> Decimal:
    """Half of a zCDP budget's δ turns its ρ into ε. The rest is for mechanisms that have a δ of their own."""
    return _down(total.delta / 2, DELTA_PLACES)


def _least(figure: Callable[[float, float], float], delta: Decimal, least_order: int) -> float:
    """Over the orders. `figure` gets one, and what Canonne, Kamath and Steinke's conversion adds there."""

    def at(log_excess: float) -> float:
        excess = math.exp(log_excess)
        order = 1 + excess
        return figure(order, math.log(excess / order) - math.log(float(delta) * order) / excess)

    lowest = math.log(least_order - 1) if least_order else -12
    return float(optimize.minimize_scalar(at, bounds=(lowest, 20), args=(), method="bounded").fun)


def rho_limit(epsilon: Decimal, delta: Decimal, least_order: int = 0) -> Decimal:
    rho = noise.concentrated_budget(Fraction(epsilon), Fraction(delta))
    if least_order:
        most = -_least(lambda order, added: (added - float(epsilon)) / order, delta, least_order)
        # Shaved by far more than a float's error.
        rho = min(rho, Fraction(max(most, 0) * (1 - 1e-9)))
    return _rho(rho, up=False)


def epsilon_of(rho: Decimal, delta: Decimal, least_order: int = 0) -> Decimal:
    """The ε of one release that costs this ρ.

    It measures how much of a budget is used. Only `running_bound` bounds a total that was not fixed ahead.
    """
    least = _least(lambda order, added: float(rho) * order + added, delta, least_order) if rho else 0
    return Decimal(max(least, 0)).quantize(Decimal("0.001"), ROUND_CEILING)


def running_bound(rho: Decimal, delta: Decimal, least_order: int = 0) -> Decimal:
    """Except with chance `delta`, the privacy loss never passes this at any time, for the ρ spent by then."""
    if not rho:
        return ZERO
    surprise = math.log(len(_SLOPES) / float(delta))
    least = min((1 + slope) * float(rho) + surprise / slope for slope in _SLOPES if 1 + slope >= least_order)
    return Decimal(least).quantize(Decimal("0.001"), ROUND_CEILING)


def largest_cost(room: Load, *, in_rho: bool, least_order: int = 0) -> Cost:
    """The dearest single charge that fits, whatever its mechanism."""
    if in_rho:
        return Cost(_down(max((2 * room.amount).sqrt(), least_order * room.amount), 4), room.delta)
    return Cost(_down(room.amount, EPSILON_PLACES), room.delta)


Year = Sequence[tuple[Spend, int]]
# Two bulletins, four synthetic releases, one of them without δ, and 300 questions, half at the form's ε.
USUAL_YEAR: Year = (
    (Spend(Cost.parse("1", "1e-9"), concentrated=True), 5),
    (Spend(Cost.parse("1")), 1),
    (Spend(Cost.parse("0.05")), 90),
    (Spend(Cost.parse("0.1")), 150),
    (Spend(Cost.parse("0.2")), 45),
    (Spend(Cost.parse("0.5")), 15),
)


def years_paid(total: Cost, year: Year = USUAL_YEAR, *, in_rho: bool, least_order: int = 0) -> Decimal:
    """How long the ε of a budget lasts."""
    capacity = rho_limit(total.epsilon, conversion_delta(total), least_order) if in_rho else total.epsilon
    loads = (spend.load(in_rho=in_rho, least_order=least_order) * times for spend, times in year)
    return capacity / sum(loads, Load()).amount


def lasts_longer_in_rho(total: Cost) -> bool:
    if not conversion_delta(total):
        return False
    return years_paid(total, in_rho=True, least_order=LEAST_ORDER) > years_paid(total, in_rho=False)


# For each cohort of one division, the `amount` and `delta` charged to it, as text.
Tally = Mapping[str, Sequence[str]]


def _worst(tally: Tally, limit: int) -> Load:
    """The most that a unit in `limit` cohorts bears."""
    amounts, deltas = (sorted(Decimal(borne[place]) for borne in tally.values()) for place in (0, 1))
    return Load(sum(amounts[-limit:], ZERO), sum(deltas[-limit:], ZERO))


def in_parallel(tally: Tally, reach: Reach, load: Load) -> tuple[Tally, Load]:
    """The tally after a charge, and how much more the worst-placed unit then bears."""
    after = dict(tally)
    for cohort in map(str, reach.cohorts):
        borne = Load(*map(Decimal, tally.get(cohort, ()))) + load
        after[cohort] = [str(borne.amount), str(borne.delta)]
    rise = _worst(after, reach.limit) - _worst(tally, reach.limit)
    # One charge costs a unit once, in however many of its cohorts, so it may also count against everyone.
    return (after, rise) if rise <= load else (tally, load)
