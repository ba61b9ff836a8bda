"""ε and δ in the API."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from release.ledger import actions as ledger
from release.ledger.models import Budget
from release.privacy.cost import plain


@extend_schema_field({"type": "string", "format": "decimal", "example": "0.5"})
class Amount(serializers.Field):
    """Sent as a decimal string. What arrives is checked by `Cost.parse`."""

    def to_internal_value(self, data: Any) -> Any:
        return data

    def to_representation(self, value: Decimal) -> str:
        return plain(value)


class Balance(serializers.Serializer):
    total = Amount()
    spent = Amount()
    remaining = Amount()


class Available(serializers.Serializer):
    epsilon = Amount()
    delta = Amount()


class Balances(serializers.Serializer):
    """Of several budgets that all apply, the one with least left."""

    epsilon = Balance(
        help_text="With a `rho`, `spent` is the ε of one release of the ρ spent. It is no bound: see `loss`."
    )
    delta = Balance()
    rho = Balance(allow_null=True, help_text="Under zCDP or Rényi accounting, this is what adds up.")
    loss = Amount(help_text="An upper bound on the ε lost so far, under the most used of them.")
    available = Available(help_text="The dearest single charge that would be taken today.")
    lasts_until = serializers.DateField(allow_null=True, help_text="The end of its horizon.")

    def to_representation(self, budgets: Sequence[Budget]) -> dict[str, Any]:
        def tightest(name: str, among: Sequence[Budget]) -> Any:
            pairs = [(getattr(budget, name), getattr(budget, f"{name}_spent")) for budget in among]
            total, spent = min(pairs, key=lambda pair: pair[0] - pair[1])
            return Balance({"total": total, "spent": spent, "remaining": total - spent}).data

        in_rho = [budget for budget in budgets if budget.in_rho]
        return {
            "epsilon": tightest("epsilon", budgets),
            "delta": tightest("delta", budgets),
            "rho": tightest("rho", in_rho) if in_rho else None,
            "loss": plain(max(budget.bound.epsilon for budget in budgets)),
            "available": ledger.available(budgets).to_json(),
            "lasts_until": max((str(b.lasts_until) for b in budgets if b.has_horizon), default=None),
        }
