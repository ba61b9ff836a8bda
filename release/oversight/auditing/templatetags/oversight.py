from typing import Any

from django import template

from release.oversight import verifying

register = template.Library()


@register.inclusion_tag("auditing/verification.html")
def verification_state() -> dict[str, Any]:
    return verifying.state()
