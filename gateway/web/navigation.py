"""The menu. It names pages, and shows each to those whom the page admits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import resolve, reverse
from django.utils.functional import SimpleLazyObject

from gateway import manifests
from gateway.errors import passes
from gateway.installation.models import Installation
from gateway.web.access import gate_of


@dataclass(frozen=True)
class MenuItem:
    """`concerns` hides it from users whom the page admits but has nothing for."""

    position: int
    page: str
    title: Any
    concerns: Callable[[Any], bool] = lambda user: True


MENU = manifests.declared(MenuItem)


def _menu(request: HttpRequest) -> list[dict[str, Any]]:
    items = []
    menu = sorted(MENU, key=lambda item: item.position)
    for entry in menu if request.user.is_authenticated else ():
        url = reverse(entry.page)
        if passes(gate_of(resolve(url).func).check_caller, request.user) and entry.concerns(request.user):
            current = request.path == url or request.path.startswith(f"{url}/")
            items.append({"url": url, "title": entry.title, "current": current})
    return items


def context(request: HttpRequest) -> dict[str, Any]:
    return {
        "menu": SimpleLazyObject(lambda: _menu(request)),
        "is_demo": Installation.objects.filter(is_demo=True).exists,
    }
