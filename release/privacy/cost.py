"""The price of a release, as exact decimals."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Self

from gateway.errors import Invalid
from gateway.messages import Message

# Few enough places that every sum in the ledger is an exact 64-bit integer of the smallest unit.
EPSILON_PLACES = 9
DELTA_PLACES = 18
MIN_EPSILON = Decimal("0.000001")
LEAST_CHARGE = Decimal("0.001")
MAX_EPSILON = Decimal(1_000_000)
MAX_DELTA = Decimal("0.001")


def plain(amount: Decimal) -> str:
    """`0.5`, never `0.500000000` or `5E-1`."""
    return format(amount.normalize(), "f")


def _parse(value: object, *, field: str, low: Decimal, high: Decimal, places: int) -> Decimal:
    try:
        amount = Decimal(str(value))
    except InvalidOperation:
        amount = Decimal("NaN")
    if not amount.is_finite() or not low <= amount <= high or amount != round(amount, places):
        raise Invalid(
            f"invalid_{field}",
            Message(
                "%(name)s must be a number from %(low)s to %(high)s with at most %(places)s decimal places.",
                name=field,
                low=plain(low),
                high=plain(high),
                places=places,
            ),
            field=field,
        )
    return abs(round(amount, places))


@dataclass(frozen=True)
class Cost:
    epsilon: Decimal
    delta: Decimal = Decimal(0)

    @classmethod
    def parse(cls, epsilon: object, delta: object = 0) -> Self:
        return cls(
            _parse(epsilon, field="epsilon", low=MIN_EPSILON, high=MAX_EPSILON, places=EPSILON_PLACES),
            _parse(delta, field="delta", low=Decimal(0), high=MAX_DELTA, places=DELTA_PLACES),
        )

    def check_chargeable(self) -> None:
        """Or a question could be asked afresh, and timed, almost without end."""
        if self.epsilon < LEAST_CHARGE:
            message = Message("The least that can be charged is ε %(least)s.", least=plain(LEAST_CHARGE))
            raise Invalid("invalid_epsilon", message, field="epsilon")

    def at_least(self, other: "Cost") -> "Cost":
        return Cost(max(self.epsilon, other.epsilon), max(self.delta, other.delta))

    def to_json(self) -> dict[str, str]:
        return {"epsilon": plain(self.epsilon), "delta": plain(self.delta)}
