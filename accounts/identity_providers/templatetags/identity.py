from typing import Any

from django import template

from accounts.identity_providers import providers
from accounts.people.models import User

register = template.Library()


@register.inclusion_tag("identity_providers/login_links.html", takes_context=True)
def provider_logins(context: template.RequestContext) -> dict[str, Any]:
    return {"providers": providers.in_force(), "next": context.request.GET.get("next", "")}


@register.inclusion_tag("identity_providers/bindings.html")
def provider_bindings(user: User) -> dict[str, Any]:
    return {"providers": providers.in_force(), "bindings": user.bindings.all()}
