"""Applying for a roster. The grant's own approval is the first of two."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, passes
from gateway.messages import Message
from gateway.roles import Role
from release.access.grants import actions as grants
from release.access.grants.models import Basis, Grant, Step
from release.access.grants.states import check_can
from release.access.subjects import recipients
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import ready_version
from release.exits.exact.columns import chosen
from release.exits.rosters.models import Outdated, Roster
from release.exits.rosters.permissions import check_names_people, granted

DEFAULT_PER_MINUTE, DEFAULT_PER_DAY = 30, 500


@transaction.atomic
def apply(
    *,
    actor: User | Partner,
    holder: User | Partner,
    dataset: Dataset,
    columns: Collection[str],
    expires_on: date,
    per_minute: int = DEFAULT_PER_MINUTE,
    per_day: int = DEFAULT_PER_DAY,
    **terms: Any,
) -> Roster:
    ready_version(dataset)
    check_names_people(dataset)
    grant = grants.apply(
        actor,
        holder,
        dataset=dataset,
        columns=chosen(dataset.schema, columns, phones=False),
        basis_kind=Basis.CONSENT,
        per_minute=per_minute,
        per_day=per_day,
        expires_on=expires_on,
        **terms,
    )
    return Roster.objects.create(grant=grant)


@dataclass(frozen=True)
class _Named:
    """An actor as an approval remembers them."""

    actor_id: str
    actor_name: str
    roles: frozenset[str] = frozenset()


def ask_second(approval: Approval, target: Any, **_: object) -> None:
    if (
        approval.kind_name == grants.GRANT.name
        and approval.state == Approval.State.APPROVED
        and target.is_roster
    ):
        approvals.submit(
            SECOND,
            target.roster,
            requester=_Named(approval.requester_id, approval.requester_name),
            beneficiary=target.holder,
            summary=approval.summary,
            after=_Named(approval.decider_id, approval.decider_name),
        )


def second_approval(roster: Roster) -> Approval | None:
    return Approval.objects.filter(kind_name=SECOND.name, target_id=roster.id).first()


def follow_grant(grant: Grant, **_: object) -> None:
    if grant.is_roster and grant.state == Grant.State.ENDED:
        # One that is locked is being decided. Waiting for it could deadlock with its rejection.
        for roster in Roster.objects.order_by().select_for_update(skip_locked=True).filter(grant=grant):
            approvals.withdraw(roster)


def outdate(datasets: QuerySet[Dataset]) -> None:
    """For a restore. Their rosters would name people who have since been taken off, and miss the rest."""
    current = datasets.exclude(current=None).values_list("current", flat=True)
    Outdated.objects.bulk_create([Outdated(version_id=id) for id in current], ignore_conflicts=True)


def _approve(actor: User, roster: Roster) -> None:
    if not Roster.objects.filter(granted(), id=roster.id).exists():
        raise Conflict("wrong_state", Message("The grant is not in force, so its roster cannot be approved."))
    roster.approval = second_approval(roster)
    roster.save()
    log.record(actor, "roster.approved", roster.grant, columns=roster.grant.columns)


def _reject(actor: User, roster: Roster, reason: str) -> None:
    if passes(check_can, Step.Kind.ENDED, roster.grant):
        grants.end(actor=actor, grant=roster.grant, reason=reason)


def _facts(roster: Roster) -> Facts:
    grant = roster.grant
    return [
        (_("Recipient"), recipients.name_of(grant)),
        (_("Organization"), recipients.organization_of(grant)),
        (_("End department"), f"{grant.end_department_name} {grant.end_department}".strip()),
        (_("Dataset"), roster.dataset),
        (_("Purpose"), grant.purpose),
        (_("Scenario of use"), grant.scenario),
        (_("Scope of use"), grant.use_scope),
        (_("Legal basis"), grant.basis),
        (_("Columns"), ", ".join(grant.column_labels)),
        (_("Region"), ", ".join(grant.regions)),
        (_("Last day"), grant.expires_on.isoformat()),
    ]


SECOND = Kind(
    name="roster_second",
    title=_("Approve a roster (second of two)"),
    advice=_(
        "A roster gives real rows of the people who consent, and is not differential privacy. "
        "Check that the purpose needs every one of these columns. Rejecting ends the grant."
    ),
    role=Role.APPROVER,
    model=Roster,
    facts=_facts,
    approve=_approve,
    reject=_reject,
)
