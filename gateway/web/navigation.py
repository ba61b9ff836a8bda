"""The menu. It names pages, and shows each to those whom the page admits."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import resolve, reverse
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext_lazy as _

from gateway import manifests
from gateway.errors import passes
from gateway.installation.models import Installation
from gateway.web.access import gate_of


@dataclass(frozen=True)
class MenuItem:
    """`concerns` hides it from users whom the page admits but has nothing for.

    `position` also puts it in one of the `GROUPS`.
    """

    position: int
    page: str
    title: Any
    concerns: Callable[[Any], bool] = lambda user: True


MENU = manifests.declared(MenuItem)
# By the first position of each. One with a single item for the user is shown as that item.
GROUPS = {
    0: _("Home"),
    5: _("My data"),
    10: _("Data resources"),
    20: _("Analyze and release"),
    40: _("Approvals and grants"),
    55: _("Organizations and systems"),
    70: _("Administration"),
    80: _("Oversight"),
}


def _menu(request: HttpRequest) -> list[dict[str, Any]]:
    groups: dict[int, list[dict[str, Any]]] = defaultdict(list)
    menu = sorted(MENU, key=lambda item: item.position)
    for entry in menu if request.user.is_authenticated else ():
        url = reverse(entry.page)
        if passes(gate_of(resolve(url).func).check_caller, request.user) and entry.concerns(request.user):
            current = request.path == url or request.path.startswith(f"{url}/")
            start = max(first for first in GROUPS if first <= entry.position)
            groups[start].append({"url": url, "title": entry.title, "current": current})
    return [
        {"title": GROUPS[start], "pages": pages, "current": any(page["current"] for page in pages)}
        for start, pages in groups.items()
    ]


def context(request: HttpRequest) -> dict[str, Any]:
    return {
        "menu": SimpleLazyObject(lambda: _menu(request)),
        "is_demo": Installation.objects.filter(is_demo=True).exists,
    }
