"""Asking is two steps, because the charge must be committed before any row is read."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say
from gateway.workflow import require
from release.access.grants.scope import grant_for
from release.data.datasets.permissions import is_trusted_with
from release.data.datasets.snapshots import read_rows
from release.exits.queries import (
    batch_quotes,
    measurements,
    pacing,
    quotes,
    reading,
    regression_quotes,
    results,
    uses,
)
from release.exits.queries.models import Answer, Inquiry, Measurement
from release.exits.queries.quotes import Quote, SqlQuote
from release.exits.queries.reading import Reading
from release.exits.queries.regression_results import Checked
from release.exits.queries.results import Result
from release.exits.queries.tables import Asker, Rights
from release.privacy import regression, sql
from release.privacy.accountant import Accountant
from release.privacy.queries import batches
from release.privacy.regression import findings


def _gone() -> Conflict:
    message = Message("The tables or figures that this answer came from are no longer served. Ask again.")
    return Conflict("answer_gone", message)


def visible_inquiries(actor: Asker) -> QuerySet[Inquiry]:
    inquiries = Inquiry.objects.select_related(
        "answer__version__dataset", "answer__charge", "user", "partner"
    )
    seen = Q(**Inquiry.by(actor))
    if isinstance(actor, User) and Role.STEWARD in actor.roles:
        seen |= Q(answer__in=Answer.objects.filter(versions__dataset__steward=actor))
    return inquiries.filter(seen)


def visible_batches(actor: Asker) -> QuerySet[Inquiry]:
    return visible_inquiries(actor).filter(sql__isnull=True, regression__isnull=True)


def visible_regressions(actor: Asker) -> QuerySet[Inquiry]:
    return visible_inquiries(actor).filter(regression__isnull=False)


def admit(*, actor: Asker, quote: Quote) -> None:
    """Before `ask`, outside a transaction. What needs no charge is worked out now, since that may fail."""
    if not quote.is_free:
        pacing.count_question(actor)
    # Public rows come out exactly beside noisy figures too, and as their labels.
    for opened in filter(None, (table.opened for table in quote.read.tables)):
        opened.count()
    quote.work_out()


def _answer_to(actor: Asker, quote: Quote) -> tuple[Answer, bool]:
    """And whether it has just been charged for."""
    # Askers of one dataset take turns, so that two with the same question cannot both draw.
    bill, versions = quote.bill and quote.bill.locked(), [table.version for table in quote.read.tables]
    first, charge = next(iter(versions), None), bill and partial(bill.take, actor=actor)
    fields = {"version": first, "charge": charge, "pins": quote.read.versions, **quote.for_answer()}
    answer, created = Answer.objects.get_or_create(question=quote.question, defaults=fields)
    if created:
        Answer.versions.through.objects.bulk_create(
            Answer.versions.through(answer=answer, version=version) for version in versions
        )
    return answer, created and bill is not None


@transaction.atomic
def ask(*, actor: Asker, quote: Quote) -> Inquiry:
    """Charges every budget or none, unless the answer is there already or needs no charge."""
    answer, paid = (quote.stored, False) if quote.stored else _answer_to(actor, quote)
    inquiry = Inquiry.objects.create(answer=answer, paid=paid, **quote.for_inquiry(), **Inquiry.by(actor))
    inquiry.quote = quote
    if paid and isinstance(quote, batch_quotes.BatchQuote):
        answer.plan = quote.plan
    log.record(actor, "query.asked", inquiry, **quote.for_log(), charged=paid)
    return inquiry


def submit(*, actor: Asker, quote: Quote) -> Inquiry:
    """All the steps, outside a transaction."""
    admit(actor=actor, quote=quote)
    inquiry = ask(actor=actor, quote=quote)
    if inquiry.paid:
        settle(actor=actor, inquiry=inquiry)
    return inquiry


def _read_again(actor: Asker, inquiry: Inquiry) -> Reading:
    if inquiry.quote:
        return inquiry.quote.read
    pacing.count_question(actor, free=True)
    try:
        read = reading.read(actor, [inquiry.sql], inquiry.answer.pins)
    except Invalid:
        raise _gone() from None
    if read.versions != inquiry.answer.pins:
        raise _gone()
    return read


def _measurements(answer: Answer, read: Reading, plan: sql.Plan) -> list[sql.Measurement]:
    """Whoever stores first has drawn. Any other attempt, also one after a crash, uses those.

    They are stored before the answer is made of them, which may fail for what they hold.
    """
    kept = Measurement.objects.filter(charge=answer.payment)
    if not kept.exists():
        fitted = sql.fit(pacing.measured(answer.payment, plan))
        with transaction.atomic():
            unanswered = Answer.objects.select_for_update(no_key=True).filter(
                id=answer.id, tables__isnull=True
            )
            if unanswered.exists() and not kept.exists():
                measurements.keep(answer.payment, read, fitted, serves=True)
                return fitted
    if not (found := measurements.of(answer.payment)):
        raise _gone()
    return found


def _draw_batch(actor: Asker, answer: Answer) -> list[Any]:
    plan, rights = answer.plan, Rights(actor)
    read = Reading(rights, plan.engine.statements, rights.private([answer.sole_version], granted=False))
    return batches.tabulate(plan, _measurements(answer, read, plan.engine))


def _draw_statement(actor: Asker, inquiry: Inquiry) -> list[Any]:
    answer, read = inquiry.answer, _read_again(actor, inquiry)
    if quotes.question_of(read, answer.payment.cost) != answer.question:
        raise _gone()
    plan = (inquiry.quote and inquiry.quote.plan) or sql.plan(read.statements, answer.payment.cost)
    (statement,) = read.statements
    return [results.as_stored(statement, sql.answer(statement, _measurements(answer, read, plan)))]


def _draw_regression(answer: Answer) -> list[Any]:
    plan, charge, name = regression_quotes.plan_of(answer), answer.payment, answer.sole_version.dataset.slug
    found = pacing.paced(
        charge, plan.seconds, lambda tables: regression.draw(tables[name], plan, Accountant.of(charge.spend))
    )
    return findings.coefficients(plan.model, found)


def settle(*, actor: Asker, inquiry: Inquiry) -> None:
    answer = inquiry.answer
    if not answer.is_undrawn:
        return
    if inquiry.regression:
        tables = _draw_regression(answer)
    else:
        tables = _draw_statement(actor, inquiry) if inquiry.sql else _draw_batch(actor, answer)
    if Answer.objects.filter(id=answer.id, tables__isnull=True).update(tables=tables):
        answer.tables = tables
    else:
        answer.refresh_from_db(fields=["tables"])


def _tables(actor: Asker, inquiry: Inquiry) -> list[dict[str, Any]]:
    if inquiry.answer.is_undrawn:
        pacing.count_question(actor)
        settle(actor=actor, inquiry=inquiry)
    if not inquiry.answer.tables:
        raise _gone()
    return inquiry.answer.tables


def read(*, actor: Asker, inquiry: Inquiry) -> list[dict[str, Any]]:
    """For each query of a batch, as it was asked, its `columns` and `rows`."""
    grant_for(actor, inquiry.dataset, batch_quotes.uses(inquiry.answer.batch))
    tables = _tables(actor, inquiry)
    log.record(actor, "query.answered", inquiry, answer=inquiry.answer_id)
    return [tables[place] for place in inquiry.order]


def read_regression(*, actor: Asker, inquiry: Inquiry) -> Checked:
    """If the reader's grants cover it now."""
    uses.check(Rights(actor), inquiry.answer.uses)
    checked = Checked.of(inquiry, _tables(actor, inquiry))
    log.record(actor, "query.answered", inquiry, answer=inquiry.answer_id)
    return checked


def _worked_out(actor: Asker, inquiry: Inquiry) -> SqlQuote:
    """An answer with no charge, from what the reader may use today."""
    if inquiry.quote:
        return inquiry.quote
    answer, read = inquiry.answer, _read_again(actor, inquiry)
    quote = SqlQuote(read=read, question=answer.question, sql=inquiry.sql)
    if not quote.is_exact:
        if (derived := measurements.again(read.rights, quote.statement, answer.derived_from)) is None:
            raise _gone()
        quote = replace(quote, derived=derived)
    admit(actor=actor, quote=quote)
    return quote


def read_result(*, actor: Asker, inquiry: Inquiry) -> Result:
    """The answer to a statement, if the reader's grants cover it now."""
    answer = inquiry.answer
    if answer.charge_id:
        rights = inquiry.quote.read.rights if inquiry.quote else Rights(actor)
        uses.check(rights, answer.uses)
        table, notes = _tables(actor, inquiry)[0], [*map(say, answer.notes)]
        public = [rights.opened(rights.dataset(use["dataset"])) for use in uses.public(answer.uses)]
        versions = [table.version for table in inquiry.quote.read.tables] if inquiry.quote else []
        versions = versions or list(answer.versions.select_related("dataset"))
    else:
        quote = _worked_out(actor, inquiry)
        table, notes = results.as_stored(quote.statement, quote.free_answer), [*map(say, quote.notes)]
        public, versions = (
            [getattr(each, name) for each in quote.read.tables] for name in ("opened", "version")
        )
    opened = {each.version: each for each in public if each}.values()
    if not answer.pins:
        notes = list(dict.fromkeys([*(note for each in opened for note in each.notes()), *notes]))
    with transaction.atomic():
        for each in opened:
            each.record(sql=inquiry.sql)
        log.record(actor, "query.answered", inquiry, answer=inquiry.answer_id)
    return Result.of(inquiry, table, notes, versions)


def read_losses(*, actor: User, inquiry: Inquiry) -> list[dict[str, Any]]:
    """What the limit on rows, and clamping at import, took off each query. True figures."""
    if not is_trusted_with(actor, inquiry.dataset):
        raise Forbidden(
            "forbidden", Message("Only the dataset's steward and approvers may see its true figures.")
        )
    answer = inquiry.answer
    require(answer.sole_version.snapshot, Message("The rows of this version are no longer kept."))
    losses = batches.losses(read_rows(answer.payment), answer.batch)
    imported = report["columns"] if (report := answer.sole_version.report) else []
    clamped = {column["name"]: column["clamped_off"] for column in imported}
    log.record(actor, "query.losses_read", inquiry)
    return [
        losses[place] | {"clamped_off": clamped.get(answer.specs[place].get("column"))}
        for place in inquiry.order
    ]
