from typing import Any

from django import template
from django.urls import reverse

from gateway.errors import passes
from gateway.roles import Role
from release.data.datasets.models import Dataset
from release.exits.deliveries import actions
from release.exits.deliveries.models import FrontDelivery

register = template.Library()


@register.inclusion_tag("deliveries/card.html", takes_context=True)
def delivery_card(context: Any, what: actions.Deliverable) -> dict[str, Any]:
    user = context["user"]
    if not user.roles & {*actions.READERS}:
        return {}
    name = what.slug if isinstance(what, Dataset) else what.id
    may_add = Role.STEWARD in user.roles and passes(actions.check_may_deliver, user, what)
    return {
        "deliveries": actions.visible(user).filter(**actions.naming(what), state__in=FrontDelivery.OPEN),
        "new": may_add and reverse(f"deliver_{type(what).__name__.lower()}", args=[name]),
    }
