"""The tree below a legal person."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.approvals.actions import UNDECIDED
from accounts.approvals.models import Approval
from accounts.organizations.models import LEVELS, JoinRequest, Organization, OrgRole
from accounts.organizations.permissions import (
    check_verified,
    live_memberships,
    open_units,
    require_org_role,
    with_units,
)
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden
from gateway.messages import Message

# A tree is shown whole, on one page and in one list box.
MAX_UNITS = 1000


def lock_tree(unit: Organization) -> None:
    """Changes to one tree take turns. Check who may act after this: they may just have lost the role."""
    Organization.objects.select_for_update(no_key=True).get(id=unit.root.id)
    if not open_units().contains(unit):
        raise Conflict("unit_dissolved", Message("This unit has been dissolved."))


def _below(top: Organization) -> QuerySet[Organization]:
    return with_units(Organization.objects.filter(id=top.id)).filter(dissolved_at=None)


def tree(top: Organization) -> list[Organization]:
    """It and its units, each before its own. Their lineages need no further query."""
    children: dict[object, list[Organization]] = {}
    for unit in _below(top).order_by("created_at"):
        children.setdefault(unit.parent_id, []).append(unit)

    def branch(parent: Organization) -> list[Organization]:
        found = [parent]
        for unit in children.get(parent.id, []):
            unit.parent = parent
            found += branch(unit)
        return found

    return branch(top)


def directory(*, actor: User, text: str) -> QuerySet[Organization]:
    """Legal persons on record, by part of a name or a whole credit code. It names no people."""
    check_verified(actor)
    matching = Q(name__contains=text) | Q(credit_code=text.upper())
    return open_units().select_related(None).filter(matching, parent=None).order_by("name", "id")


def _check_name_free(parent: Organization, name: str, unit: Organization | None = None) -> None:
    if parent.units.filter(name=name, dissolved_at=None).first() not in (None, unit):
        raise Conflict("name_taken", Message("Another unit here has this name."), field="name")


@transaction.atomic
def add_unit(*, actor: User, parent: Organization, name: str) -> Organization:
    lock_tree(parent)
    require_org_role(actor, parent, OrgRole.ADMIN)
    if len(parent.lineage) >= LEVELS or _below(parent.root).count() > MAX_UNITS:
        raise Conflict(
            "tree_too_large",
            Message(
                "An organization has at most %(levels)s levels and %(units)s units.",
                levels=LEVELS,
                units=MAX_UNITS,
            ),
        )
    _check_name_free(parent, name)
    unit = Organization.objects.create(parent=parent, name=name, kind=parent.kind, standing=parent.standing)
    log.record(actor, "organization.unit_added", unit, parent=parent.id)
    return unit


def check_governs(actor: User, unit: Organization) -> Organization:
    """A unit is renamed or dissolved from above. Returns its parent."""
    if unit.parent is None:
        raise Forbidden("not_a_unit", Message("Only a unit can be renamed or dissolved."))
    require_org_role(actor, unit.parent, OrgRole.ADMIN)
    return unit.parent


@transaction.atomic
def rename(*, actor: User, unit: Organization, name: str) -> None:
    lock_tree(unit)
    _check_name_free(check_governs(actor, unit), name, unit)
    log.record(actor, "organization.unit_renamed", unit, before=unit.name, after=name)
    unit.name = name
    unit.save(update_fields=["name"])


@transaction.atomic
def dissolve(*, actor: User, unit: Organization) -> None:
    lock_tree(unit)
    check_governs(actor, unit)
    asking = JoinRequest.objects.filter(organization=unit).values("id")
    # Requests before members, so that one approved between the two looks is still seen.
    if (
        Approval.objects.filter(UNDECIDED, target_id__in=asking).exists()
        or live_memberships().filter(organization=unit).exists()
        or unit.units.filter(dissolved_at=None).exists()
    ):
        raise Conflict("unit_not_empty", Message("This unit still has members, units or requests to join."))
    unit.invitations.all().delete()
    unit.dissolved_at = timezone.now()
    unit.save(update_fields=["dissolved_at"])
    log.record(actor, "organization.unit_dissolved", unit)
