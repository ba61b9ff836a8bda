"""Asking is two steps, because the charge must be committed before any row is read."""

from functools import partial
from typing import Any

import polars as pl
from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role
from release.access.grants.permissions import budgets_for
from release.access.grants.scope import grant_for
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import is_trusted_with
from release.exits.queries import pacing
from release.exits.queries.models import Answer, Inquiry
from release.exits.queries.quotes import Quote, uses
from release.ledger import actions as ledger
from release.privacy import queries
from release.privacy.queries import effort


def visible_inquiries(actor: User | Partner) -> QuerySet[Inquiry]:
    inquiries = Inquiry.objects.select_related(
        "answer__version__dataset", "answer__charge", "user", "partner"
    )
    own = Q(**Inquiry.by(actor))
    return inquiries.filter(
        own | Q(answer__version__dataset__steward=actor) if Role.STEWARD in actor.roles else own
    )


@transaction.atomic
def ask(*, actor: User | Partner, quote: Quote) -> Inquiry:
    """Charges for the whole batch or for none of it, unless it has been asked before."""
    # Askers of one dataset take turns, so that two with the same question cannot both draw.
    dataset = Dataset.objects.select_for_update(no_key=True).get(id=quote.dataset.id)
    answer = Answer.objects.filter(question=quote.question).first()
    paid = answer is None
    if answer is None:
        # Found under the lock, because the dataset may have moved to another population since the quote.
        version, budgets = quote.version, budgets_for(dataset, quote.grant)
        spend = version.priced(quote.spend)
        charge = ledger.charge(
            actor=actor, requester=actor, budgets=budgets, spend=spend, version_id=version.id
        )
        answer = Answer.objects.create(
            question=quote.question,
            version=version,
            charge=charge,
            specs=quote.specs,
            official_rows=version.official_rows,
        )
        answer.plan = quote.plan
    inquiry = Inquiry.objects.create(answer=answer, order=quote.order, paid=paid, **Inquiry.by(actor))
    log.record(actor, "query.asked", inquiry, dataset=dataset.slug, queries=quote.specs, charged=paid)
    return inquiry


def as_stored(table: pl.DataFrame) -> dict[str, Any]:
    return {"columns": table.columns, "rows": table.with_columns(pl.col(pl.Date).cast(pl.String)).rows()}


def settle(answer: Answer) -> None:
    """Whoever stores first has drawn. Any other attempt, also one after a crash, shows that result."""
    if answer.tables is not None:
        return
    plan, paid = answer.plan, answer.charge.spend
    noisy = pacing.measured(
        answer.charge,
        lambda table: queries.measure(table, plan, paid),
        partial(effort.measuring_seconds, plan),
    )
    tables = [as_stored(table) for table in queries.tabulate(noisy, plan)]
    if Answer.objects.filter(id=answer.id, tables__isnull=True).update(tables=tables):
        answer.tables = tables
    else:
        answer.refresh_from_db(fields=["tables"])


def read(*, actor: User | Partner, inquiry: Inquiry) -> list[dict[str, Any]]:
    """For each query as it was asked, its `columns` and `rows`."""
    grant_for(actor, inquiry.dataset, uses(inquiry.answer.plan))
    if inquiry.answer.tables is None:
        pacing.count_question(actor)
        settle(inquiry.answer)
    log.record(actor, "query.answered", inquiry, answer=inquiry.answer_id)
    return [inquiry.answer.tables[place] for place in inquiry.order]  # type: ignore[index]


def read_losses(*, actor: User, inquiry: Inquiry) -> list[dict[str, Any]]:
    """What the limit on rows, and clamping at import, took off each query. True figures."""
    if not is_trusted_with(actor, inquiry.dataset):
        raise Forbidden(
            "forbidden", Message("Only the dataset's steward and approvers may see its true figures.")
        )
    answer = inquiry.answer
    losses = queries.losses(pacing.for_steward(answer.charge), answer.plan)
    imported = answer.version.report["columns"] if answer.version.report else []
    clamped = {column["name"]: column["clamped_off"] for column in imported}
    log.record(actor, "query.losses_read", inquiry)
    return [
        losses[place] | {"clamped_off": clamped.get(answer.specs[place].get("column"))}
        for place in inquiry.order
    ]
