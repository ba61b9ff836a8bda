"""Requesting, changing, approving, publishing, rejecting and withdrawing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.amendments import check_can_change
from accounts.approvals.kinds import Changes, Kind
from accounts.approvals.models import Approval
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say
from gateway.workflow import lock
from release.access.grants.permissions import applicant
from release.data.datasets import actions as datasets
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import is_trusted_with
from release.exits.publications import pacing, quotes
from release.exits.publications.genres import method_titled
from release.exits.publications.models import CHOSEN_GROUNDS, Draw, Ground, Publication, State
from release.exits.publications.permissions import check_may_amend, check_may_withdraw
from release.exits.publications.states import WORKFLOW
from release.privacy.cost import Cost
from release.privacy.evidence import minimum_size
from release.privacy.method import Size
from release.tables.descriptor import describe


def _record(
    actor: User | Partner | None, holder: User | Partner, quote: quotes.Quote, **more: Any
) -> Publication:
    publication = Publication.objects.create(
        kind=quote.kind,
        version=quote.version,
        grant=quote.grant,
        reads=quote.reads,
        **quote.terms(holder) | (Publication.to(quote.recipient) if quote.recipient else {}),
        **more,
    )
    publication.further.add(*quote.further)
    detail = {"dataset": publication.dataset.slug, "method": quote.method_name, **quote.plan.cost.to_json()}
    recipient = quote.recipient and quote.recipient.actor_id
    log.record(actor, "publication.requested", publication, recipient=recipient, **detail)
    return publication


def _request_kind(publication: Publication) -> Kind:
    if publication.is_exact:
        return FIRST if publication.is_extract else OFFICIAL
    return SPEND


def _ask(kind: Kind, publication: Publication, note: str = "") -> None:
    holder, summary = publication.holder, str(publication)
    approvals.submit(
        kind, publication, requester=holder, beneficiary=publication.recipient, summary=summary, note=note
    )


def request(*, actor: User | Partner, purpose: str, **question: Any) -> Publication:
    """Takes the arguments of `quotes.quote`. It pins the version and spends nothing."""
    quote = quotes.quote(actor=actor, **question)
    quote.check_affordable()
    with transaction.atomic():
        publication = _record(actor, actor, quote, purpose=purpose)
        _ask(_request_kind(publication), publication)
    return publication


def check_can_amend(publication: Publication) -> None:
    WORKFLOW.check(publication, "amended")
    if approval := approvals.latest(publication):
        check_can_change(approval)


@transaction.atomic
def amend(
    *,
    actor: User | Partner,
    publication: Publication,
    purpose: str,
    cost: Cost,
    options: dict[str, Any],
    note: str = "",
) -> None:
    """Asks again, of the present version. The dataset, the method and an extract's recipient stay."""
    check_may_amend(actor, publication)
    lock(publication)
    check_can_amend(publication)
    quote = requote(actor, publication, cost, options)
    quote.check_affordable()
    changed = quote.terms(actor) | {"version": quote.version, "grant": quote.grant, "purpose": purpose}
    for name, value in changed.items():
        setattr(publication, name, value)
    publication.revision, publication.reason, publication.reads = publication.revision + 1, "", quote.reads
    publication.further.set(quote.further)
    WORKFLOW.take(actor, publication, "amended")
    _ask(_request_kind(publication), publication, note=note)


def requote(
    actor: User | Partner, publication: Publication, cost: Cost, options: dict[str, Any]
) -> quotes.Quote:
    quote = quotes.quote(
        actor=actor, dataset=publication.dataset, method=publication.method_name, cost=cost, options=options
    )
    return replace(quote, recipient=publication.recipient)


def issue(
    *, actor: User | None, holder: User | Partner, quote: quotes.Quote, purpose: str, reviewed: bool
) -> Publication:
    """An edition that an approved plan has already allowed. `actor` is None for the scheduler."""
    publication = _record(actor, holder, quote, purpose=purpose, needs_review=reviewed)
    _start(actor, publication)
    return publication


def turned_down(publication: Publication) -> QuerySet[Publication]:
    """Earlier publications of the very same result that were rejected or withdrawn."""
    twins = Publication.objects.filter(draw__in=[publication.draw_id]).exclude(id=publication.id)
    return twins.filter(state__in=[State.REJECTED, State.WITHDRAWN])


def _singles_out(publication: Publication) -> bool:
    """Whether its filter may fit one person, of whom even what an approver already knows could tell."""
    size = Draw.objects.values_list("size", flat=True).get(publications=publication)
    if size is None or "where" not in publication.options:
        return False
    return minimum_size.looks_too_small(Size(**size), publication.plan)


def deliver(publication: Publication) -> None:
    """Its result is stored, and its deadline has come."""
    WORKFLOW.take(None, publication, "computed")
    if _singles_out(publication):
        publication.ground = Ground.TOO_FEW
        WORKFLOW.take(None, publication, "rejected")
    elif publication.needs_review or turned_down(publication).exists():
        _ask(REVIEW, publication)
    else:
        _publish(None, publication)


def _renew_authority(publication: Publication) -> quotes.Quote:
    """The grant, or the requester, may have lapsed while the request waited."""
    lapsed = Conflict("requester_lapsed", Message("The requester no longer has the right to this dataset."))
    if not publication.holder.is_active:
        raise lapsed
    requester = applicant(publication, publication.grant)
    try:
        quote = quotes.Quote.of(publication).under_grant_of(requester)
    except Forbidden:
        raise lapsed from None
    publication.grant = quote.grant
    return quote


def _queue(quote: quotes.Quote, **permit: Any) -> Draw:
    draw = Draw.objects.create(
        question=quote.question,
        descriptor=describe(quote.plan.schema),
        starts_at=pacing.next_turn(),
        allowed=quote.allowed,
        **permit,
    )
    jobs.enqueue(quote.JOB, draw.id)
    return draw


def _start(actor: User | None, publication: Publication) -> None:
    # Approvals on one dataset take turns, so that two of the same question cannot both draw.
    read = sorted((version.dataset for version in publication.versions), key=lambda dataset: dataset.id)
    for dataset in read:
        dataset.refresh_from_db(from_queryset=Dataset.objects.select_for_update(no_key=True))
    quote = _renew_authority(publication)
    if actor:
        for dataset in read:
            datasets.confirm(actor=actor, dataset=dataset)
    draw = quote.earlier_draws.select_for_update().first()
    if draw is None:
        # The size may have been declared since the request.
        quote.check_room()
    if draw is None and quote.is_exact:
        draw = _queue(quote, approval=approvals.latest(publication, _request_kind(publication).second))
    elif draw is None:
        draw, publication.paid = _queue(quote, charge=quote.charge(actor, publication.holder)), True
    # A size declared since the request may have made its δ needless.
    publication.draw, publication.delta = draw, quote.plan.cost.delta
    WORKFLOW.take(actor, publication, "approved")
    if draw.state == Draw.State.STORED:
        deliver(publication)


def _agree(actor: User, publication: Publication) -> None:
    """The first of two approvals."""
    _renew_authority(publication)


def _publish(actor: User | None, publication: Publication) -> None:
    publication.published_at = timezone.now()
    WORKFLOW.take(actor, publication, "published")


def _give_reason(publication: Publication, reason: str) -> None:
    """Once there is a result, free text could tell what it, or the true rows, looked like."""
    if publication.draw_id:
        publication.ground = reason if reason in CHOSEN_GROUNDS else Ground.OTHER
    publication.reason = "" if reason == publication.ground else reason


def _reject(actor: User, publication: Publication, reason: str) -> None:
    _give_reason(publication, reason)
    WORKFLOW.take(actor, publication, "rejected")


def _return(actor: User, publication: Publication, reason: str) -> None:
    publication.reason = reason
    WORKFLOW.take(actor, publication, "returned")


def _decide(
    decide: Callable[..., None],
    step: str,
    *,
    actor: User,
    publication: Publication,
    reason: str = "",
    revision: int = 1,
) -> None:
    """`revision` is the one that the approver read. If the terms change after this, the approval is void."""
    WORKFLOW.check(publication, step)
    first = _request_kind(publication)
    approval = approvals.pending(REVIEW if publication.state == State.REVIEW else first, publication)
    if approval.kind is first:
        approvals.check_revision(revision, approval.revision)
    decide(actor=actor, approval=approval, reason=reason)


approve = partial(_decide, approvals.approve, "approved")
publish = partial(_decide, approvals.approve, "published")
reject = partial(_decide, approvals.reject, "rejected")
send_back = partial(_decide, approvals.send_back, "returned")


@transaction.atomic
def withdraw(*, actor: User | Partner, publication: Publication, reason: str) -> None:
    check_may_withdraw(actor, publication)
    approvals.check_reason(reason)
    # Others may share its result. They are locked with it, in one order.
    twins = Q(draw=publication.draw_id, state=State.PUBLISHED) if publication.draw_id else Q()
    locked = list(Publication.objects.select_for_update().filter(Q(id=publication.id) | twins).order_by("id"))
    publication.refresh_from_db()
    # When staff take back a published result, it must not stay available under another id.
    recalled = publication.state == State.PUBLISHED and is_trusted_with(actor, publication.dataset)
    for each in [publication, *(twin for twin in locked if recalled and twin != publication)]:
        if actor == each.holder:
            each.reason = reason
        else:
            _give_reason(each, reason)
        WORKFLOW.take(actor, each, "withdrawn")
        approvals.withdraw(each)


def headline(approval: Approval) -> str:
    """Its summary ends with the method's name, for programs."""
    title, mark, name = approval.summary.rpartition(" · ")
    return f"{title}{mark}{say(titled)}" if (titled := method_titled(name)) else approval.summary


SPEND = Kind(
    name="publication",
    title=_("Approve a release"),
    headline=headline,
    role=Role.APPROVER,
    model=Publication,
    page="publication",
    approve=_start,
    reject=_reject,
    changes=Changes(page="amend_publication", returned=_return),
)
FIRST = replace(
    SPEND,
    name="extract",
    title=_("Approve real rows (first of two)"),
    approve=_agree,
)
SECOND = replace(
    SPEND, follows=FIRST, name="extract_second", title=_("Approve real rows (second of two)"), changes=None
)
OFFICIAL = replace(FIRST, name="official", title=_("Approve official tables (first of two)"))
OFFICIAL_SECOND = replace(
    SECOND, follows=OFFICIAL, name="official_second", title=_("Approve official tables (second of two)")
)
REVIEW = replace(
    SPEND,
    name="publication_review",
    title=_("Review a result"),
    approve=_publish,
    changes=None,
    confidential=True,
)
