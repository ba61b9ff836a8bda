"""The pages on which an archive is read."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import page
from gateway.web.navigation import MenuItem
from release.data.archives import indexes, permissions, permits, reading
from release.data.archives.charts import trend_chart
from release.data.archives.sections import SECTIONS, archive_named, section_named

SHOWN_AT_HOME = 5


def _has_own(user: User) -> bool:
    return passes(permissions.oneself, user)


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    user = request.user
    context = {
        "has_own": _has_own(user),
        "unverified": not user.is_verified,
        "page": page(request, permissions.administered(user).order_by("name", "id")),
        "oversees": not user.roles.isdisjoint(permits.OVERSEERS),
    }
    if Role.STEWARD in user.roles:
        context |= {"sections": SECTIONS.values(), "feeds": permissions.visible_feeds(user)[:8]}
    return render(request, "archives/index.html", context)


@admit(LOGGED_IN)
def archive(request: UserRequest, **whose: UUID) -> HttpResponse:
    subject = permissions.subject_at(request.user, **whose)
    if name := request.GET.get("section"):
        section = section_named(name)
        records = page(request, reading.read_records(actor=request.user, subject=subject, section=section))
        return render(
            request, "archives/section.html", {"subject": subject, "section": section, "page": records}
        )
    overview, latest = reading.read_front_page(actor=request.user, subject=subject)
    context = {"subject": subject, "overview": overview, "chart": trend_chart(overview.trend)}
    return render(
        request, "archives/archive.html", context | {"cards": zip(overview.parts, latest, strict=True)}
    )


@admit(LOGGED_IN)
def formula(request: UserRequest, name: str) -> HttpResponse:
    archive = archive_named(name)
    context = {
        "archive": archive,
        "sections": zip(archive.sections, indexes.weights_of(archive).values(), strict=True),
        "may_set": Role.STEWARD in request.user.roles,
    }
    return render(request, "archives/formula.html", context)


def _own(user: User) -> dict[str, Any] | None:
    if not _has_own(user):
        return None
    return {"organizations": permissions.administered(user).order_by("name")[:SHOWN_AT_HOME]}


SECTION = Section(35, "archives/own_section.html", _own)
MENU = MenuItem(
    12,
    "archives",
    _("Archives"),
    lambda user: bool(user.id_number or user.roles.intersection(permits.OVERSEERS)),
)
