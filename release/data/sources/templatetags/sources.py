from typing import Any

from django import template

from gateway.roles import Role
from release.data.sources.models import Into, Source
from release.data.sources.views import shown

register = template.Library()


@register.inclusion_tag("sources/card.html", takes_context=True)
def source_card(context: Any, into: str, target: str) -> dict[str, Any]:
    """Its stewards see how it fares. Everyone else sees one date."""
    user, sources = context["user"], Source.following(into, target)
    if not (context.get("is_steward") if into == Into.DATASET else Role.STEWARD in user.roles):
        return {"scheduled_on": sources.values_list("scheduled_on", flat=True).first()}
    listed = [*map(shown, sources)]
    may_add = into == Into.ARCHIVE or not listed
    return {"into": into, "slug": target, "sources": listed, "may_add": may_add}
