"""The only way to noise. Each draw states its sensitivity and price, and none may pass the charge.

A plan divides its cost into `Price`s, from public facts. While it runs, `Accountant.at` makes each a
`Mechanism`, which books its price and then draws. tests/audits checks the sensitivities that callers state.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from release.privacy import noise
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.domain import Ints

RISK = 0.05
# Past this scale, Gaussian noise on the integers is as good as continuous.
_WIDE = 100


class Overspent(RuntimeError):
    """A fault in a method, which the rows cannot cause: prices follow from public and noisy figures."""


@dataclass(frozen=True)
class Price:
    """What a draw costs one person: the ρ of zCDP if `concentrated`, and otherwise an ε. Either adds up.

    It buys Gaussian or Laplace noise. A `bound` is the most that one row moves the values: in Euclidean
    length for the first, and in all for the second.
    """

    amount: Fraction
    concentrated: bool = False
    # The most rows that one person has.
    rows: int = 1
    # The chance that a draw shows a value which only one person holds.
    delta: Fraction = Fraction(0)

    @classmethod
    def of(cls, cost: Cost, rows: int = 1) -> Self:
        """All of a cost. Its δ, if any, goes to converting zCDP."""
        epsilon, delta = Fraction(cost.epsilon), Fraction(cost.delta)
        return cls(noise.concentrated_budget(epsilon, delta) if delta else epsilon, bool(delta), rows)

    def part(self, share: Fraction) -> Self:
        return replace(self, amount=self.amount * share, delta=self.delta * share)

    @property
    def _group(self) -> int:
        """How many times one row's price a person pays."""
        return self.rows**2 if self.concentrated else self.rows

    @property
    def per_row(self) -> Fraction:
        return self.amount / self._group

    def with_per_row(self, amount: Fraction) -> Self:
        return replace(self, amount=amount * self._group)

    @property
    def scale(self) -> float:
        """Of the noise, for a bound of 1."""
        return 1 / math.sqrt(2 * self.per_row) if self.concentrated else float(1 / self.per_row)

    def deviation(self, bound: float = 1) -> float:
        """The standard deviation of the noise on a fine grid."""
        return bound * self.scale * (1 if self.concentrated else math.sqrt(2))

    def reach(self, risk: float = RISK) -> float:
        """What noise on a fine grid exceeds, either way, with chance `risk`, in bounds.

        At risks of 5% and less, that also serves for a sum of draws whose weights have length 1.
        """
        return self.scale * float(-special.ndtri(risk / 2) if self.concentrated else -math.log(risk))

    def margin(self, bound: int = 1, risk: float = RISK) -> int:
        """The least whole number that the noise exceeds, either way, with chance at most `risk`."""
        scale = self.scale * bound
        if not self.concentrated:
            return max(0, math.ceil(scale * math.log(2 / (risk * (1 + math.exp(-1 / scale))))) - 1)
        if scale > _WIDE:
            return math.ceil(self.reach(risk) * bound - 0.5)
        weights = np.exp(-((np.arange(10 * _WIDE) / scale) ** 2) / 2)
        within = 2 * weights.cumsum() - 1
        return int(np.searchsorted(within, (1 - risk) * within[-1]))


class Accountant:
    def __init__(self, limit: Price) -> None:
        self.limit = limit
        # The prices paid, by the name of the step.
        self.spent: dict[str, Fraction] = defaultdict(Fraction)
        self.left, self._delta_left = limit.amount, limit.delta

    @classmethod
    def of(cls, paid: Spend) -> Self:
        """Holds the draws to what the ledger counted: a ρ, or an ε and a δ."""
        cost = paid.cost
        if paid.concentrated:
            return cls(Price.of(cost))
        return cls(Price(Fraction(cost.epsilon), delta=Fraction(cost.delta)))

    def at(self, price: Price, step: str = "") -> "Mechanism":
        terms = price.amount, price.concentrated, price.rows, price.delta
        return Mechanism(*terms, accountant=self, step=step)

    def spend(self, price: Price, step: str = "") -> None:
        if price.concentrated and not self.limit.concentrated:
            raise Overspent("A draw under zCDP needs a charge that was counted as zCDP.")
        # ε-DP implies ε²/2-zCDP.
        amount = price.amount if price.concentrated == self.limit.concentrated else price.amount**2 / 2
        if not (price.amount >= 0 and amount <= self.left and 0 <= price.delta <= self._delta_left):
            raise Overspent("A draw asked for more than is left of the charge.")
        self.spent[step] += price.amount
        self.left -= amount
        self._delta_left -= price.delta


@dataclass(frozen=True, kw_only=True)
class Mechanism(Price):
    """A price that each call below pays anew, before it draws."""

    accountant: Accountant = field(compare=False)
    step: str

    def pay(self) -> None:
        """Alone, for a loss that a proof counts and that is not one draw here."""
        self.accountant.spend(self, self.step)

    def add_noise(self, values: ArrayLike, bound: int = 1) -> Ints:
        self.pay()
        if self.concentrated:
            return noise.gaussian(values, sensitivity=bound, rho=self.per_row)
        return noise.laplace(values, sensitivity=bound, epsilon=self.per_row)

    def choose_each(self, groups: Iterable[ArrayLike], bound: int = 1) -> list[int]:
        """The position of a high score in each group. A row moves one group's scores, each by `bound`.

        A person with r of their `rows` rows in a group pays r/`rows` of the ε there, or its square of the ρ.
        So all the choices together cost the price once.
        """
        self.pay()
        charge, concentrated = self.per_row, self.concentrated
        return [
            noise.choose(scores, sensitivity=bound, charge=charge, concentrated=concentrated)
            for scores in groups
        ]

    def choose(self, scores: ArrayLike, bound: int = 1) -> int:
        return self.choose_each([scores], bound)[0]

    def respond(self, answers: Ints, choices: int) -> Ints:
        """Randomized response, on one answer for each row."""
        if self.concentrated:
            raise ValueError("Randomized response is priced in ε.")
        self.pay()
        return noise.randomized_response(answers, choices=choices, epsilon=self.per_row)

    def series(self, draws: int, *, paid: int) -> "Mechanism":
        """Pays now for `draws` draws, over which the caller lets no row use more than `paid` full bounds."""
        self.pay()
        each = self.part(Fraction(1, paid))
        return Accountant(each.part(Fraction(draws))).at(each)
