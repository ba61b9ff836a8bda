"""The home page: one section for each thing that concerns the user, from whichever package knows of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway import manifests
from gateway.web.access import LOGGED_IN, admit


@dataclass(frozen=True)
class Section:
    """`context` returns None for a user whom the section does not concern."""

    position: int
    template: str
    context: Callable[[User], dict[str, Any] | None]


@admit(LOGGED_IN)
def home(request: UserRequest) -> HttpResponse:
    shown = [
        {"template": section.template, "data": data}
        for section in sorted(manifests.declared(Section), key=lambda section: section.position)
        if (data := section.context(request.user)) is not None
    ]
    return render(request, "home/home.html", {"sections": shown})
