import logging
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from gateway.messages import Message
from gateway.roles import Role
from gateway.workflow import Transition, Workflow, lock
from release.access.grants.permissions import applicant
from release.exits.publications import actions as publications
from release.exits.publications import quotes
from release.exits.publications.genres import moved_on
from release.exits.publications.models import Publication, State
from release.exits.publications.permissions import check_may_withdraw
from release.exits.series.models import INTERVALS, Pace, Series
from release.ledger import actions as ledger
from release.privacy.method import Forecast, Method, OptionKind, Quality

logger = logging.getLogger(__name__)
OUT_OF_BUDGET = Message(
    "It has stopped, because what remains of the budget would not pay for another edition."
)
NOT_RELEASED = Message("It has stopped, because its last edition was rejected, withdrawn or failed.")
LAPSED = Message("It has stopped, because the requester no longer has the right to this dataset.")
REFUSED = Message("It has stopped, because its next edition was refused.")
WAITING = Message("Its next edition is waiting for more of the budget to be freed.")
ENDED_BY_STAFF = Message("The department decided to end it.")

# Sent with `series`, in the transaction in which it stops or is ended. A rejection is `approvals.decided`.
closed = Signal()

_OPEN = (Series.State.REQUESTED, Series.State.ACTIVE)
WORKFLOW = Workflow(
    "publication.series_",
    {
        "issued": Transition(_OPEN, Series.State.ACTIVE, logged=False),
        "rejected": Transition([Series.State.REQUESTED], Series.State.REJECTED),
        "stopped": Transition([Series.State.ACTIVE], Series.State.STOPPED),
        "ended": Transition(_OPEN, Series.State.ENDED, Message("This standing publication is already over.")),
    },
)


def request(*, actor: User | Partner, purpose: str, pace: str, **question: Any) -> Series:
    """Takes the arguments of `quotes.quote`."""
    quote = quotes.quote(actor=actor, is_edition=True, **question)
    if quote.is_exact:
        message = Message(
            "Exact data need two approvers each time, so they cannot be released on a schedule."
        )
        raise Invalid("exact_method", message, field="pace")
    quote.check_affordable()
    with transaction.atomic():
        series = Series.objects.create(
            dataset=quote.version.dataset, purpose=purpose, pace=pace, **quote.terms(actor)
        )
        series.further.add(*(version.dataset for version in quote.further))
        log.record(actor, "publication.series_requested", series, pace=pace, **quote.plan.cost.to_json())
        approvals.submit(SERIES, series, requester=actor, summary=str(series))
    return series


def _without_dropped(series: Series) -> dict[str, Any]:
    """Its editions go on with the columns that are left. With none, an empty list would mean all."""
    options, kept = dict(series.options), {field.name for field in series.dataset.schema.fields}
    for option in series.method.options if isinstance(series.method, Method) else ():
        value = options.get(option.name)
        if value and option.kind is OptionKind.COLUMNS:
            options[option.name] = [name for name in value if name in kept] or value
        elif value and option.kind is OptionKind.WEIGHTS:
            options[option.name] = {name: weight for name, weight in value.items() if name in kept}
    return options


def _options(series: Series, *, is_next: bool) -> dict[str, Any]:
    """A bulletin's year moves on: with each yearly edition, or else with the calendar."""
    last = series.editions.order_by("created_at").last() if series.is_bulletin else None
    if last is None:
        return dict(series.options) if series.is_bulletin else _without_dropped(series)
    passed = timezone.localdate().year - timezone.localdate(last.created_at).year
    return moved_on(last.options, (1 if series.pace == Pace.YEARLY else passed) if is_next else 0)


def quote_for(series: Series, *, is_next: bool = False) -> quotes.Quote:
    """For the dataset's present version and balance."""
    series = Series.objects.get(id=series.id)
    if not series.holder.is_active:
        raise Conflict("requester_lapsed", LAPSED)
    question: dict[str, Any] = {
        "dataset": series.dataset,
        "method": series.method_name,
        "options": _options(series, is_next=is_next),
    }
    quote = quotes.quote(actor=applicant(series), cost=series.cost, is_edition=True, **question)
    # Such as a table that is no longer public. No chain was chosen for it, and nobody confirmed it.
    for dataset in {version.dataset for version in quote.further} - {*series.datasets}:
        message = Message(
            "“%(name)s” was not among the private datasets that this was requested for. Request it anew.",
            name=dataset.title,
        )
        raise Conflict("terms_changed", message)
    return quote


def editions_left(series: Series) -> int:
    """If nobody else spends."""
    try:
        quote = quote_for(series)
    except Refusal:
        return 0
    return min(budget.times(quote.spend) for budget in quote.budgets)


def forecast(series: Series) -> Forecast:
    method = series.method
    try:
        if isinstance(method, Method):
            plan = method.plan(series.dataset.schema, series.cost, _without_dropped(series))
            return quotes.forecast_for(method, plan)
        return quote_for(series).forecast
    except Refusal:
        return Forecast(Quality.UNKNOWN, ())


def _stored(notice: Message, cause: Refusal | None) -> dict[str, Any]:
    return notice.to_json() | ({"cause": cause.message.to_json()} if cause else {})


def _close(
    actor: User | Partner | None, series: Series, step: str, notice: Message, cause: Refusal | None = None
) -> None:
    series.notice, series.closed_at = _stored(notice, cause), timezone.now()
    WORKFLOW.take(actor, series, step)
    if step != "rejected":
        closed.send(sender=None, series=series)


def _issue(actor: User | None, series: Series) -> None:
    # An approver sees the evidence for the first edition; later ones rest on that and on the plan.
    # A bulletin is of another year each time, which its rows may not yet cover.
    reviewed = series.is_bulletin or not series.editions.exclude(published_at=None).exists()
    quote = quote_for(series, is_next=True)
    series.editions.add(
        publications.issue(
            actor=actor, holder=series.holder, quote=quote, purpose=series.purpose, reviewed=reviewed
        )
    )
    series.due_at, series.notice = timezone.now() + INTERVALS[series.pace], None
    WORKFLOW.take(actor, series, "issued")
    # Said now, while the last edition is still fresh, and not when the next one fails to come.
    _look_ahead(series)


def _log_refusal(series: Series, refusal: Refusal) -> None:
    log.record(None, "budget.refused", series, code=refusal.code)


def _stop(series: Series, refusal: Refusal) -> None:
    notice = REFUSED
    if refusal.code == ledger.EXHAUSTED:
        notice = OUT_OF_BUDGET
        _log_refusal(series, refusal)
    elif refusal.code == "requester_lapsed" or isinstance(refusal, Forbidden):
        notice = LAPSED
    _close(None, series, "stopped", notice, None if notice is LAPSED else refusal)


def _wait(series: Series, refusal: Refusal) -> None:
    """A later month frees more. It is logged once, though the scheduler asks twice a minute."""
    if not series.notice:
        _log_refusal(series, refusal)
    series.notice = _stored(WAITING, refusal)
    series.save(update_fields=["notice"])


def _look_ahead(series: Series) -> None:
    try:
        quote = quote_for(series)
        ledger.check_affordable(quote.budgets, quote.spend)
    except Refusal as refusal:
        if refusal.code != ledger.HELD_BACK:
            _stop(series, refusal)


@transaction.atomic
def _advance(series: Series) -> None:
    lock(series)
    if series.state != Series.State.ACTIVE:
        return
    last = series.editions.latest("created_at")
    due = series.due_at is not None and series.due_at <= timezone.now()
    if last.state in (State.REJECTED, State.WITHDRAWN, State.FAILED):
        _close(None, series, "stopped", NOT_RELEASED)
    elif due and last.state == State.PUBLISHED and last.version_id != series.dataset.current_id:
        try:
            with transaction.atomic():
                _issue(None, series)
        except Refusal as refusal:
            (_wait if refusal.code == ledger.HELD_BACK else _stop)(series, refusal)
    elif not series.genre:  # Planning one is too much work to repeat twice a minute.
        _look_ahead(series)


def advance_all(**_: object) -> None:
    """Run by the scheduler. Safe to run twice, or at once."""
    for series in Series.objects.filter(state=Series.State.ACTIVE).order_by("created_at"):
        try:
            _advance(series)
        except Exception:  # One that is stuck must not hold up the rest.
            logger.exception("Standing publication %s could not be advanced.", series.id)


@transaction.atomic
def end(*, actor: User | Partner, series: Series) -> None:
    """Its editions stay published."""
    check_may_withdraw(actor, series)
    WORKFLOW.begin(series, "ended")
    approvals.withdraw(series)
    notice = Message("The requester ended it.") if actor == series.holder else ENDED_BY_STAFF
    _close(actor, series, "ended", notice)


def latest_edition(series: Series) -> Publication:
    if edition := series.editions.filter(state=State.PUBLISHED).order_by("-version__number").first():
        return edition
    raise NotFound("no_edition", Message("No edition has been published yet."))


def _reject(actor: User, series: Series, reason: str) -> None:
    _close(actor, series, "rejected", Message("Rejected: %(reason)s", reason=reason))


SERIES = Kind(
    name="series",
    title=_("Approve a standing publication"),
    role=Role.APPROVER,
    model=Series,
    page="series",
    headline=publications.headline,
    approve=_issue,
    reject=_reject,
)
