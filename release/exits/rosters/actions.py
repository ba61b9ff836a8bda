"""Applying for a roster. The grant's own approval is the first of two."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.messages import Message
from gateway.roles import Role
from gateway.workflow import require
from release.access.grants import actions as grants
from release.access.grants.models import Basis, Grant, Step
from release.access.grants.states import WORKFLOW as GRANT_WORKFLOW
from release.access.subjects import recipients
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import ready_version
from release.exits.exact.columns import chosen
from release.exits.rosters.models import Roster
from release.exits.rosters.permissions import check_names_people

DEFAULT_PER_MINUTE, DEFAULT_PER_DAY = 30, 500


@transaction.atomic
def apply(*, actor: User | Partner, holder: User | Partner, dataset: Dataset, **terms: Any) -> Roster:
    ready_version(dataset)
    check_names_people(dataset)
    terms["columns"] = chosen(dataset.schema, terms["columns"], phones=False)
    terms = {"per_minute": DEFAULT_PER_MINUTE, "per_day": DEFAULT_PER_DAY} | terms
    grant = grants.apply(actor, holder, Grant.Kind.ROSTER, dataset=dataset, basis_kind=Basis.CONSENT, **terms)
    return Roster.objects.create(grant=grant)


def follow_grant(grant: Grant, **_: object) -> None:
    if grant.is_roster and grant.state == Grant.State.ENDED:
        # One that is locked is being decided. Waiting for it could deadlock with its rejection.
        for roster in Roster.objects.order_by().select_for_update(skip_locked=True).filter(grant=grant):
            approvals.withdraw(roster)


def _approve(actor: User, roster: Roster) -> None:
    # One whose first day is still to come counts too.
    active = Grant.objects.filter(state=Grant.State.ACTIVE, expires_on__gte=timezone.localdate())
    in_force = active.filter(id=roster.grant_id).exists()
    require(in_force, Message("The grant is not in force, so its roster cannot be approved."))
    roster.approval = approvals.latest(roster, SECOND)
    roster.save()
    log.record(actor, "roster.approved", roster.grant, columns=roster.grant.columns)


def _reject(actor: User, roster: Roster, reason: str) -> None:
    if GRANT_WORKFLOW.allows(roster.grant, Step.Kind.ENDED):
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
    follows=grants.GRANT,
    target_from=lambda grant: grant.roster if grant.is_roster else None,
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
