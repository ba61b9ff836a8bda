from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from accounts.membership.actions import represented_by
from accounts.partners.models import Partner
from accounts.people.models import HeldRole, RoleRequest, User
from gateway.roles import Role
from release.access.grants.models import Grant
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import visible_datasets
from release.data.drafts.models import Draft
from release.data.registries.models import Change, CredentialType
from release.exits.publications.permissions import visible_publications
from release.exits.series.actions import editions_left
from release.exits.series.models import Series
from release.exits.series.permissions import visible_series

NOTICE_SHOWN = timedelta(days=30)


def _checklist(user: User) -> dict[str, Any] | None:
    """From a new installation to a first lookup. Each step says who takes it."""
    if not user.roles:
        return None
    staffed = set(HeldRole.objects.values_list("role", flat=True))
    proposed = staffed | set(RoleRequest.objects.values_list("role", flat=True))
    working = {Role.STEWARD, Role.APPROVER}
    grants = Grant.objects.exclude(partner=None)
    loaded = (
        CredentialType.objects.exclude(updated_at=None).exists()
        or Dataset.objects.exclude(current=None).exists()
    )
    steps = [
        (_("Add a data steward and an approver"), Role.ADMIN, "new_staff", working <= proposed),
        (_("Grant their roles"), Role.SECURITY, "approvals", working <= staffed),
        (_("Import a registry or a dataset"), Role.STEWARD, "registries", loaded),
        (_("Add a partner system"), Role.ADMIN, "new_partner", Partner.objects.exists()),
        (_("Apply for the partner's grant"), Role.ADMIN, "apply_for_lookups", grants.exists()),
        (
            _("Approve the grant"),
            Role.APPROVER,
            "approvals",
            grants.filter(state__in=["active", "suspended", "ended"]).exists(),
        ),
    ]
    if all(done for *_step, done in steps):
        return None
    return {
        "steps": [
            {"title": title, "role": role.label, "url": role in user.roles and reverse(page), "done": done}
            for title, role, page, done in steps
        ]
    }


def _stewards_work(user: User) -> dict[str, Any] | None:
    if Role.STEWARD not in user.roles:
        return None
    return {
        "datasets": visible_datasets(user).filter(steward=user)[:6],
        "versions": Version.objects.filter(dataset__steward=user, state__in=Version.OPEN).select_related(
            "dataset"
        ),
        "drafts": Draft.objects.filter(steward=user, state__in=Draft.OPEN),
        "changes": Change.objects.filter(state=Change.State.PREVIEW).select_related("credential_type"),
    }


def _publications(user: User) -> dict[str, Any] | None:
    publications = visible_publications(user)[:5]
    return {"publications": publications} if publications else None


def _series_notices(user: User) -> dict[str, Any] | None:
    own = visible_series(user).filter(
        Q(user=user) | Q(dataset__steward=user) | Q(partner__organization__in=represented_by(user))
    )
    stopped = own.filter(state=Series.State.STOPPED, closed_at__gte=timezone.now() - NOTICE_SHOWN)
    ending = [series for series in own.filter(state=Series.State.ACTIVE) if editions_left(series) == 1]
    return {"stopped": stopped, "ending": ending} if stopped or ending else None


MANIFEST = [
    Section(15, "staff_home/notices_section.html", _series_notices),
    Section(10, "staff_home/checklist_section.html", _checklist),
    Section(50, "staff_home/steward_section.html", _stewards_work),
    Section(60, "staff_home/recent_section.html", _publications),
]
