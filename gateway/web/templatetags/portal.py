"""Filters that every template has."""

from datetime import datetime
from decimal import Decimal

from django import template
from django.templatetags.static import static
from django.utils import timezone

from gateway.translation import say

register = template.Library()
register.filter("say", say)
register.simple_tag(static, name="static")


@register.filter
def moment(value: datetime | None) -> str:
    return f"{timezone.localtime(value):%Y-%m-%d %H:%M}" if value else "—"


@register.filter
def amount(value: Decimal | str) -> str:
    """An ε or δ as people write it: 0.5, 10, 1e-6."""
    exact = Decimal(value).normalize()
    return format(exact, "e" if 0 < exact < Decimal("0.0001") else "f")


@register.filter
def grouped(value: int | str) -> str:
    return f"{int(value):,}"


@register.filter
def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


@register.filter
def figure(value: float | str | None) -> str:
    """Four significant digits, or all of a whole part."""
    if not isinstance(value, int | float):
        return value or "—"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
