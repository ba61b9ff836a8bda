from typing import Any

from django import template

from release.oversight import verifying

register = template.Library()


@register.inclusion_tag("oversight/verification.html")
def verification_state() -> dict[str, Any]:
    return verifying.state()
