"""Ledger, results and log must tell one story.

Nothing here takes a lock or holds a snapshot. Each comparison is one statement, or reads in an order that
makes what commits meanwhile harmless.
"""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.fields.json import KT

from gateway.audit import expiry
from gateway.audit.models import MAX_ID, Event
from gateway.messages import Message
from release.data.drafts.models import Finding
from release.exits.federation.models import Run
from release.exits.lookups import receipts
from release.exits.lookups.models import Receipt
from release.exits.publications.models import Draw, Publication
from release.exits.queries.models import Answer
from release.exits.surveys.models import Participation, Respondent, Round
from release.ledger.models import Budget, Charge, Entry
from release.privacy.accounting import epsilon_of
from release.privacy.cost import plain

CHUNK = 2000


def budgets() -> Iterator[Message]:
    summed = Budget.objects.annotate(amounts=Sum("entries__amount"), deltas=Sum("entries__delta"))
    for budget in summed.iterator(CHUNK):
        amount, delta = budget.amounts or Decimal(0), budget.conversion_delta + (budget.deltas or 0)
        spent = budget.rho_spent if budget.in_rho else budget.epsilon_spent
        least_epsilon = (
            min(budget.epsilon, epsilon_of(spent, budget.conversion_delta)) if budget.in_rho and spent else 0
        )
        if (spent, budget.delta_spent) != (amount, delta) or budget.epsilon_spent < least_epsilon:
            yield Message(
                "Budget %(id)s shows %(spent)s and δ %(delta_spent)s as spent, which is not what its entries "
                "come to (%(amount)s and δ %(delta)s).",
                id=budget.id,
                spent=plain(spent),
                delta_spent=plain(budget.delta_spent),
                amount=plain(amount),
                delta=plain(delta),
            )
        if max(amount, spent) > budget.capacity or max(delta, budget.delta_spent) > budget.delta:
            yield Message("Budget %(id)s is overspent.", id=budget.id)


def entries() -> Iterator[Message]:
    for id in Charge.objects.filter(entries=None).values_list("id", flat=True):
        yield Message("No budget bears charge %(id)s.", id=id)
    # Under plain addition, and outside cohorts, an entry is at least the price. A write-off has no price.
    whole = Entry.objects.filter(budget__conversion_delta=0, charge__reach__isnull=True).exclude(
        charge__version_id=UUID(int=0)
    )
    for budget, id, amount, epsilon in whole.values_list(
        "budget", "charge", "amount", "charge__epsilon"
    ).iterator(CHUNK):
        if amount < epsilon:
            yield Message(
                "Budget %(budget)s bears less than the price of charge %(id)s.", budget=budget, id=id
            )


def _price(epsilon: object, delta: object) -> tuple[str, str] | None:
    try:
        return plain(Decimal(str(epsilon))), plain(Decimal(str(delta)))
    except InvalidOperation:
        return None


def _logged_charges() -> tuple[dict[str, Any], set[str]]:
    """The price in the log for each target, and the targets that it has twice."""
    prices, repeated = {}, set()
    rows = Event.objects.filter(action=expiry.CHARGED).values_list(
        "target", KT("detail__epsilon"), KT("detail__delta")
    )
    for target, *price in rows.iterator(CHUNK):
        if target in prices:
            repeated.add(target)
        prices[target] = _price(*price)
    # Second, since that is where an entry goes when it expires.
    return prices | {target: _price(*price) for target, *price in expiry.expired_charges()}, repeated


def charges() -> Iterator[Message]:
    logged, repeated = _logged_charges()
    doubted = {}
    for id, *price in Charge.objects.order_by().values_list("id", "epsilon", "delta").iterator(CHUNK):
        if logged.pop(f"charge:{id}", None) != _price(*price):
            doubted[id] = _price(*price)
    for target in logged:
        yield Message("The log records %(target)s, which the ledger does not have.", target=target)
    for target in repeated:
        yield Message("The log records %(target)s more than once.", target=target)
    # Those made since the first reading are in the second.
    logged = _logged_charges()[0] if doubted else {}
    for id, paid in doubted.items():
        if f"charge:{id}" not in logged:
            yield Message("Charge %(id)s has no entry in the log.", id=id)
        elif logged[f"charge:{id}"] != paid:
            yield Message("Charge %(id)s has another price in the log.", id=id)


def _unpaid() -> Iterator[QuerySet[Any]]:
    """Results with no charge, or with one that paid for reading something else."""

    def paid(**terms: Any) -> Exists:
        return Exists(Charge.objects.filter(id=OuterRef("charge_id"), **terms))

    yield Answer.objects.exclude(paid(version_id=OuterRef("version_id")))
    yield Draw.objects.exclude(paid()).exclude(charge=None, approval__state="approved")
    yield Publication.objects.filter(
        Q(draw=None, state__in=["review", "published"])
        | Q(draw__isnull=False, draw__charge=None, epsilon__gt=0)
        | Q(draw__charge__isnull=False) & ~Q(draw__charge__version_id=F("version_id"))
    )
    yield Finding.objects.exclude(source="declared").exclude(paid(version_id=OuterRef("draft_id")))
    yield Run.objects.exclude(package="", round=0, charge=None).exclude(paid(version_id=OuterRef("id")))


def results() -> Iterator[Message]:
    for unpaid in _unpaid():
        for id in unpaid.values_list("id", flat=True):
            yield Message(
                "The result %(target)s has no charge of its own.",
                target=f"{unpaid.model._meta.model_name}:{id}",
            )
    first, *others = (
        model._default_manager.exclude(charge=None).order_by().values_list("charge_id", flat=True)
        for model in (Answer, Draw, Finding, Run)
    )
    for id, count in Counter(first.union(*others, all=True).iterator(CHUNK)).items():
        if count > 1:
            yield Message("Charge %(id)s paid for %(count)s results.", id=id, count=count)


def _respondents() -> Counter[str]:
    return Counter(
        {
            f"survey:{id}": count
            for id, count in Round.objects.order_by().values_list("survey").annotate(Sum("respondents"))
        }
    )


def surveys() -> Iterator[Message]:
    """A person's spending outlasts the deletion of their part in a survey, so it may exceed those parts."""
    people = Respondent.objects.annotate(parts=Sum("participations__spent"))
    for subject in people.filter(Q(spent__lt=F("parts")) | Q(spent__gt=F("limit"))).values_list(
        "subject", flat=True
    ):
        yield Message(
            "What respondent %(token)s has spent does not agree with their surveys.", token=subject[:12]
        )
    for id in Participation.objects.filter(last_round__gt=0, spent=0).values_list("id", flat=True):
        yield Message("The result %(target)s has no charge of its own.", target=f"participation:{id}")
    before = _respondents()
    logged = Counter(
        dict(Event.objects.filter(action="survey.responded").values_list("target").annotate(Count("id")))
    )
    for target, counted in Event.objects.filter(action="survey.collected").values_list(
        "target", "detail__counted"
    ):
        logged[target] += counted if isinstance(counted, int) else 0
    after = _respondents()
    # Once its first entry has expired, some of a survey's responses may have too.
    begun = set(Event.objects.filter(action="survey.submitted").values_list("target", flat=True))
    all_kept = not expiry.boundary()[0]
    for target in sorted(before | logged):
        if logged[target] > after[target] or (
            logged[target] < before[target] and (all_kept or target in begun)
        ):
            yield Message(
                "%(target)s counts %(count)s responses, and the log %(logged)s.",
                target=target,
                count=after[target],
                logged=logged[target],
            )


def lookups(after_id: int = 0, last_id: int | None = None) -> Iterator[Message]:
    last_id = last_id or Event.objects.order_by("id").values_list("id", flat=True).last() or MAX_ID
    answered = Event.objects.filter(action="lookup.answered", id__gt=after_id, id__lte=last_id)
    for id in answered.filter(receipt=None).values_list("id", flat=True).iterator(CHUNK):
        yield Message("The lookup in entry %(id)s has no receipt.", id=id)
    kept = Receipt.objects.filter(event_id__lte=last_id).order_by("event_id")
    bare = kept.filter(event_id__gt=after_id).exclude(Exists(Event.objects.filter(id=OuterRef("event_id"))))
    for id in bare.values_list("event_id", flat=True).iterator(CHUNK):
        yield Message("A receipt names entry %(id)s, which is not in the log.", id=id)
    while ids := list(kept.filter(event_id__gt=after_id).values_list("event_id", flat=True)[:CHUNK]):
        for receipt in kept.filter(event_id__gte=ids[0], event_id__lte=ids[-1]).select_related("event"):
            if not (isinstance(receipt.event.detail, dict) and receipts.is_whole(receipt)):
                yield Message("Entry %(id)s does not say what its receipt says.", id=receipt.event_id)
        after_id = ids[-1]
