"""Taking bounds and categories from a draft's rows: by a paid search, or by declaring them public."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction

from accounts.people.models import User
from gateway.errors import Invalid
from gateway.jobs import actions as jobs
from gateway.messages import Message
from release.data.drafts import searches
from release.data.drafts.actions import lock_for_editing, open_population
from release.data.drafts.columns import Source
from release.data.drafts.models import DRAFTS, Draft, Finding
from release.ledger import actions as ledger
from release.privacy.accounting import Spend
from release.privacy.cost import Cost

FIND_JOB = "draft.find"


def take_finding(draft: Draft, finding: Finding) -> None:
    """The caller holds the lock on `draft`."""
    found = finding.domains
    if empty := [column.label for column in draft.columns if found.get(column.name) == {}]:
        message = Message(
            "Nothing could be settled for: %(columns)s. Type the values, or leave the column out.",
            columns=", ".join(empty),
        )
        draft.problem = Invalid("nothing_found", message).to_json()
    draft.columns = [
        replace(column.with_domain(found[column.name], finding.source), from_rows=False)
        if found.get(column.name)
        else column
        for column in draft.columns
    ]
    DRAFTS.take(None, draft, "search_ended")


def _start(finding: Finding) -> None:
    finding.save()
    jobs.enqueue(FIND_JOB, finding.id)


@transaction.atomic
def discover(*, actor: User, draft: Draft, names: Collection[str], cost: Cost) -> None:
    """Charges the population, like any other reading of its rows. Asking the same again is free."""
    lock_for_editing(actor, draft)
    if not draft.unit and any(column.link for column in draft.columns):
        message = Message(
            "A private search cannot follow a link to tell whose each row is. "
            "Choose that column on the first page, or type the values."
        )
        raise Invalid("invalid_unit", message)
    question = searches.question(draft, names)
    plan = searches.plan(question, cost)
    cost = plan.cost
    for earlier in draft.findings.exclude(charge=None).exclude(domains=None).select_related("charge"):
        if earlier.question == question and earlier.charge and earlier.charge.cost == cost:
            take_finding(draft, earlier)
            return
    searches.check_promising(plan, draft.approximate_rows)
    population = open_population(actor, draft)
    ledger.check_affordable(draft.budgets, Spend(cost))
    charge = ledger.charge(
        actor=actor, requester=actor, budgets=[population.budget], spend=Spend(cost), version_id=draft.id
    )
    DRAFTS.take(actor, draft, "search_begun")
    _start(Finding(draft=draft, source=Source.DISCOVERED, question=question, charge=charge))


@transaction.atomic
def declare_public(*, actor: User, draft: Draft, names: Collection[str], reason: str) -> None:
    """The true extremes and every category go into the public schema, and the steward's reason is logged."""
    lock_for_editing(actor, draft)
    question = searches.question(draft, names)
    for column in draft.columns:
        if column.looks_identifying and column.name in question["columns"]:
            message = Message(
                "The values of “%(name)s” seem to identify people, so they cannot be declared public. "
                "Type its categories, find them privately, or make it an identifier.",
                name=column.label,
            )
            raise Invalid("identifying_column", message)
    if not reason.strip():
        message = Message("Say where these values are already public.")
        raise Invalid("reason_required", message, field="reason")
    DRAFTS.take(actor, draft, "domains_declared_public", columns=list(question["columns"]), reason=reason)
    _start(Finding(draft=draft, source=Source.DECLARED, question=question))
